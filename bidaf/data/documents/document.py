"""A document's text, and the page or line on which each part of it stands."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from bidaf.errors import BidafError

MAX_DOCUMENT_BYTES = 200_000_000
_LINE_END = re.compile(r"\r\n?|\n")
SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")  # or ten cubed would be read as 103

type Unit = Literal["line", "page"]
type Anchor = tuple[int, int]  # an offset into the text, and the page or line that begins there


class Document(NamedTuple):
    """Other formats become Markdown, whose headings, list items and table rows the reader keeps apart."""

    text: str
    unit: Unit
    anchors: list[Anchor]
    left_out: str = ""  # what could not be read, for a warning

    @classmethod
    def plain(cls, text: str) -> Document:
        starts = [0, *(found.end() for found in _LINE_END.finditer(text))]
        return cls(text, "line", [(start, number) for number, start in enumerate(starts, 1)])

    @classmethod
    def joined(cls, pieces: Iterable[tuple[str, int]], unit: Unit, left_out: str = "") -> Document:
        """From pieces of text, each with its page or line."""
        texts, length = [], 0
        anchors: list[Anchor] = []
        for text, number in pieces:
            if not anchors or anchors[-1][1] != number:
                anchors.append((length, number))
            texts.append(text)
            length += len(text)
        return cls("".join(texts), unit, anchors, left_out)


def table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(' '.join(cell.split()) for cell in cells)} |"


def check_size(size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise BidafError(f"it holds {size / 1e6:,.0f} MB, and the limit is {MAX_DOCUMENT_BYTES / 1e6:,.0f}")
