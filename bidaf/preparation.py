"""What `setup` does, and `train` and `test` lean on: find the data, check it, and fill the cache.

`setup` leaves a note of the files that it was given. Later commands read those files again and find the
rest in the cache by content, so a file edited in between is never stale.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bidaf.data import Example, Label, read_examples, splits
from bidaf.data.downloads import download
from bidaf.data.tables import json_values
from bidaf.errors import BidafError
from bidaf.features.cache import cached, unpack_words
from bidaf.features.corpus import Corpus
from bidaf.features.vectors import WordVectors, read_vectors
from bidaf.features.words import WordTokenizer
from bidaf.files import content_key, file_hash, read_text, write_json
from bidaf.settings import (
    NO_VECTORS,
    SPLITS,
    DataSettings,
    LabelSettings,
    Values,
    VectorSettings,
    build,
    flatten,
    only,
    with_paths,
)

log = logging.getLogger(__name__)

_NOTE = "bidaf-setup.json"


@dataclass(frozen=True)
class Sources:
    data: DataSettings
    labels: LabelSettings
    vectors: VectorSettings

    @classmethod
    def of(cls, values: Values) -> "Sources":
        return cls(build(DataSettings, values), build(LabelSettings, values), build(VectorSettings, values))

    @classmethod
    def after_setup(cls, values: Values) -> "Sources":
        """What `setup` was given, under `values`. One's own data files replace all of its splits."""
        noted = _read_note(Path(build(DataSettings, values).data_dir))
        if "train_file" in values:
            noted = only(noted, VectorSettings)
        if "glove_file" in values or "glove_url" in values:
            noted = only(noted, DataSettings, LabelSettings)
        return cls.of({**noted, **values})

    @property
    def data_dir(self) -> Path:
        return Path(self.data.data_dir)

    def files(self, split: str) -> tuple[str, ...]:
        return getattr(self.data, f"{split}_file")

    def read(self, split: str) -> list[Example]:
        examples = read_examples(self.files(split), self.labels.blank_answers)
        if not self.data.use_squad_v2:
            kept = [example for example in examples if example.label is not Label.UNANSWERABLE]
            log.info(f"{split}: --use_squad_v2 false leaves out {len(examples) - len(kept):,} questions")
            examples = kept
        if examples:
            splits.report(split, examples)
        return examples

    def read_all(self) -> dict[str, list[Example]]:
        examples = {split: self.read(split) for split in SPLITS}
        if examples["train"] and not self.files("dev"):
            examples["train"], examples["dev"] = splits.hold_out(examples["train"])
            log.info(f"No --dev_file, so {len(examples['dev']):,} training questions are held out as dev.")
        for split in ("dev", "test"):
            splits.warn_of_shared_passages(examples["train"], split, examples[split])
        return examples

    def word_tokenizer(self, split_examples: Sequence[Sequence[Example]]) -> WordTokenizer:
        """With vectors for the data's words and the commonest others."""
        plain = WordTokenizer(WordVectors.none())
        corpora = [Corpus.build(examples, plain, self.data_dir) for examples in split_examples if examples]
        wanted = self.vectors
        if (wanted.glove_file or "").lower() == NO_VECTORS:
            log.info("No pretrained vectors: word vectors will be learnt from the training data.")
            return plain
        path = Path(wanted.glove_file or download(wanted.glove_url, self.data_dir))
        words = sorted({word for corpus in corpora for word in unpack_words(corpus.tokens.words)})
        arrays = cached(
            self.data_dir,
            "vectors",
            content_key(file_hash(path), wanted.common_words, wanted.glove_dim, words),
            ["words", "table"],
            lambda: vars(read_vectors(path, words, wanted.common_words, wanted.glove_dim)),
        )
        vectors = WordVectors(**arrays)
        log.info(
            f"Vectors: {len(vectors.table):,} of width {vectors.width}, "
            f"for {(vectors.rows(words) >= 0).sum():,} of the data's {len(words):,} words"
        )
        return WordTokenizer(vectors)

    def hashes(self) -> dict[str, list[str]]:
        """Of the files that training reads."""
        return {split: [file_hash(Path(path)) for path in self.files(split)] for split in ("train", "dev")}

    def record(self, relative_to: Path | None = None) -> dict[str, Any]:
        """These settings with paths that work from any folder; relative ones for files inside `relative_to`."""

        def portable(name: str) -> str:
            path = Path(name).resolve()
            inside = relative_to is not None and path.is_relative_to(relative_to.resolve())
            return str(path.relative_to(relative_to.resolve()) if relative_to and inside else path)

        values = with_paths(flatten(self.data, self.labels, self.vectors), portable)
        return values | {"data_dir": str(self.data_dir.resolve())}

    def write_note(self) -> None:
        record = self.record(relative_to=self.data_dir)
        del record["data_dir"]
        write_json(self.data_dir / _NOTE, record)


def _read_note(data_dir: Path) -> dict[str, Any]:
    path = data_dir / _NOTE
    if not path.exists():
        return {}
    try:
        return with_paths(dict(*json_values(read_text(path))), lambda name: str(data_dir / name))
    except (ValueError, TypeError) as error:
        raise BidafError(f"{path} is damaged; run setup again.") from error
