"""Pretrained word vectors: reading the text formats, and finding a word's row."""

import codecs
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
lazy import pyarrow  # type: ignore[import-untyped]
lazy import torch
lazy from pyarrow import compute

from bidaf.errors import BidafError
from bidaf.features.cache import pack_words, unpack_words
from bidaf.files import open_unpacked
from bidaf.progress import progress_bar

_ROWS_AT_ONCE, _PARSERS = 1000, 2  # small blocks stay in the cache
_TAB, _LINE_FEED = b"\t\n"


class Bags(NamedTuple):
    """For each of some words, the rows of a table whose mean is its vector."""

    rows: np.ndarray  # of all the words, one after the other
    sizes: np.ndarray
    ranks: np.ndarray  # by frequency; -1 for a word that is too rare to have one


@dataclass(frozen=True)
class WordVectors:
    words: np.ndarray  # packed, commonest first
    table: np.ndarray  # (words, width), float16
    scale = 1.0

    @classmethod
    def none(cls) -> WordVectors:
        return cls(pack_words([]), np.zeros((0, 0), np.float16))

    @property
    def width(self) -> int:
        return self.table.shape[1]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(unpack_words(self.words))}

    def rows(self, words: Sequence[str]) -> np.ndarray:
        """Each word's row under the first of its spellings that has one; -1 if none has."""
        row_of = self._row_of
        found = (next((row_of[form] for form in _spellings(word) if form in row_of), -1) for word in words)
        return np.fromiter(found, np.int64, len(words))

    def bags(self, words: Sequence[str]) -> Bags:
        rows = self.rows(words)
        return Bags(rows[rows >= 0], (rows >= 0).astype(np.int64), rows)

    def state(self) -> dict[str, Any]:
        return {"words": torch.from_numpy(self.words), "vectors": torch.from_numpy(self.table)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> WordVectors:
        return cls(state["words"].numpy(), state["vectors"].numpy())


def _spellings(word: str) -> tuple[str, ...]:
    return word, word.lower(), word.capitalize(), word.upper()


def read_vectors(path: Path, data_words: Collection[str], common_words: int, width: int | None) -> WordVectors:
    """The file's first `common_words` rows, and the rows that `data_words` need from further down."""
    wanted = {form for word in data_words for form in _spellings(word)}
    kept: dict[str, None] = {}
    blocks: list[Future[np.ndarray]] = []
    pending: dict[int, bytes] = {}
    with _open_vectors(path, width) as file, ThreadPoolExecutor(_PARSERS) as parser:
        lines = progress_bar("Reading vectors", file, unit=" words")
        for rank, (line, word, numbers) in enumerate(_entries(lines, path, common_words, wanted)):
            if rank == 0 or ((rank < common_words or word in wanted) and word not in kept):
                if len(pending) == _ROWS_AT_ONCE:
                    blocks.append(parser.submit(_parse, pending, path))
                    wait(blocks[-_PARSERS - 2 : -_PARSERS - 1])  # so that unparsed rows do not pile up
                    pending = {}
                kept[word], pending[line] = None, numbers
    if not kept:
        raise BidafError(f"{path} holds no word vectors.")
    found = WordVectors(pack_words(kept), np.concatenate([*map(Future.result, blocks), _parse(pending, path)]))
    if width not in (None, found.width):
        raise BidafError(f"{path} holds vectors of width {found.width}, but --glove_dim is {width}.")

    needed = found.rows(list(data_words))  # of a rare word's spellings, only one is ever looked up
    rows = np.union1d(np.arange(min(max(common_words, 1), len(kept))), needed[needed >= 0])
    words = list(kept)
    return WordVectors(pack_words(words[row] for row in rows), found.table[rows])


@contextmanager
def _open_vectors(path: Path, width: int | None) -> Iterator[IO[bytes]]:
    with open_unpacked(path) as file:
        if file.read(4) != b"PK\x03\x04":
            file.seek(0)
            yield file
            return
        try:
            with zipfile.ZipFile(file) as archive, archive.open(_member(archive, path, width)) as member:
                yield BufferedReader(cast(Any, member), 1 << 20)  # a zip member's own readline is slow
        except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError) as error:
            raise BidafError(f"{path} is cut off or unreadable ({error}). Unpack it, or copy it again.") from error


def _member(archive: zipfile.ZipFile, path: Path, width: int | None) -> str:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not Path(name).name.lower().startswith((".", "readme", "licen"))
    ]
    chosen = names if len(names) == 1 else [name for name in names if f".{width or 300}d" in name]
    if len(chosen) != 1:
        raise BidafError(f"{path} holds {', '.join(names) or 'nothing'}. Pick one with --glove_dim, or unpack it.")
    return chosen[0]


def _entries(lines: Iterable[bytes], path: Path, first: int, wanted: Set[str]) -> Iterator[tuple[int, str, bytes]]:
    """The line number, word and unparsed numbers of the `first` rows, and of later ones that may be `wanted`.

    Lines are bytes, so that no odd character ends one.
    """
    width, promised, rows, openings = 0, None, 0, {word.encode() for word in wanted}
    for line, content in enumerate(lines, 1):
        # A line with no end is always looked at, because that is where a file is cut off.
        opening = content[: max(0, content.find(b" "))]
        if rows > first and opening and opening not in openings and content[-1] == _LINE_FEED and _TAB not in opening:
            rows += 1
            continue
        row = content.rstrip().replace(b"\t", b" ")
        if not width:
            if row.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\r" in row:
                raise BidafError(f"{path} should be UTF-8 text whose lines end in a line feed.")
            row = row.removeprefix(codecs.BOM_UTF8)
            cells = row.split()
            if re.fullmatch(rb" *\d{1,18} +\d{1,18}", row):  # fastText's and word2vec's header
                promised, width = map(int, cells)
                continue
            width = sum(1 for _ in takewhile(_is_number, reversed(cells[1:])))
            if cells and not width:
                raise BidafError(f"{path}, line {line}: expected a word and then its numbers, as text.")
        if not row:
            continue
        blanks_in_word = row.count(b" ") - width  # GloVe 840B has words like ". . ."
        *word, numbers = row.split(b" ", max(blanks_in_word, 0) + 1)
        if blanks_in_word < 0 or (blanks_in_word and all(map(_is_fraction, word[1:]))):
            raise BidafError(f"{path}, line {line}: expected {width} numbers, found {width + blanks_in_word}.")
        rows += 1
        yield line, b" ".join(word).rstrip(b" ").decode(errors="replace"), numbers
    if promised is not None and rows < promised:
        raise BidafError(f"{path} is cut off: its header promises {promised:,} words, but it has {rows:,}.")


def _is_number(cell: bytes) -> bool:
    return re.fullmatch(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", cell) is not None


def _is_fraction(cell: bytes) -> bool:
    return b"." in cell and _is_number(cell)


def _parse(rows: dict[int, bytes], path: Path) -> np.ndarray:
    with suppress(ValueError):
        # Unlike numpy's parser, pyarrow's lets other threads run.
        cells = compute.split_pattern(pyarrow.array(rows.values(), pyarrow.large_binary()), " ").flatten()
        block = cells.cast(pyarrow.float32()).to_numpy().reshape(len(rows), -1)
        if (np.abs(block) <= np.finfo(np.float16).max).all():
            return block.astype(np.float16)
    if len(rows) > 1:  # one row at a time, to name the line
        return np.concatenate([_parse({line: numbers}, path) for line, numbers in rows.items()])
    raise BidafError(f"{path}, line {next(iter(rows))}: a value is not a number that half precision can hold.")
