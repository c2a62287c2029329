"""Opening the folders that a command was given."""

from collections.abc import Sequence

from bidaf.errors import BidafError, some_of
lazy from bidaf.retrieval.index import Index


def open_index(names: Sequence[str], encoding: str | None) -> Index:
    """With nothing to read, every question would get no answer, as if the documents lacked it."""
    index = Index.open(*names, encoding=encoding)
    if not index.passage_count:
        raise BidafError(f"There is no text to read in {some_of(names)}.")
    return index
