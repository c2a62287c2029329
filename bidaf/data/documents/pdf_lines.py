"""The lines of one page of a PDF, which holds only placed characters and shapes."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from math import isclose
from typing import Any, NamedTuple

from pypdfium2 import raw

from bidaf.data.documents.document import SUPERSCRIPTS

_WIDE_GAP = 0.5  # in heights of the line
_MOST_SHAPES = 2000  # more are a drawing
_BLANKS = re.compile(r"\s+")
# PDFium marks a hyphen that only breaks a word. Word draws bullets with private characters.
_CLEANED = str.maketrans({"\x02": "", "\ufffe": "", "\0": "", "\uf0b7": "•", "\uf0a7": "•", "●": "•"})


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom


class Run(NamedTuple):
    """Words with no wide gap or ruled line between them."""

    text: str
    left: float
    gap_before: float  # infinite for a ruled line


class Line(NamedTuple):
    runs: list[Run]
    page: int
    top: float
    bottom: float
    height: float  # of its smallest type

    @property
    def text(self) -> str:
        return " ".join(run.text for run in self.runs)


def lines_of(page: Any, number: int) -> Iterator[Line]:
    characters = page.get_textpage()
    shapes = [Box(*each.get_bounds()) for each in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MOST_SHAPES)]

    def box(at: int) -> Box:
        return Box(*characters.get_charbox(at, loose=True))

    def raised(digits: re.Match[str]) -> str:
        for at in range(*digits.span()):
            before, own = box(at - 1), box(at)
            if own.height < 0.9 * before.height and own.bottom > before.bottom + 0.2 * before.height:
                return text[digits.start() : at] + text[at : digits.end()].translate(SUPERSCRIPTS)
        return digits[0]

    def gap_at(blank: re.Match[str], beside: list[Box]) -> float:
        before, after = box(blank.start() - 1), box(blank.end())
        if any(before.right <= shape.left and shape.right <= after.left and shape.width < 2 for shape in beside):
            return float("inf")
        gap = after.left - before.right
        return 0 if isclose(gap, before.width, rel_tol=0.02) else gap  # a typewriter's blank is as wide as a letter

    # A character at a time, since the offsets of PDFium's whole text are not those of its boxes.
    codes = (raw.FPDFText_GetUnicode(characters, at) for at in range(characters.count_chars()))
    text = "".join(chr(min(code, 0x10FFFF)) for code in codes)
    text = re.sub(r"(?<=\S)\d+", raised, text)
    for line in re.finditer(r"\S(?:[^\r\n]*\S)?", text):
        first, last = box(line.start()), box(line.end() - 1)
        height, middle = min(first.height, last.height), (first.top + first.bottom) / 2
        beside = [shape for shape in shapes if shape.bottom - height / 5 < middle < shape.top + height / 5]
        walls = [shape for shape in beside if shape.height > height]
        gaps = {blank.end(): gap_at(blank, walls) for blank in _BLANKS.finditer(text, *line.span())}
        edges = [line.start(), *(at for at, gap in gaps.items() if gap > _WIDE_GAP * height), line.end()]
        runs = [Run(_cleaned(text[start:end]), box(start).left, gaps.get(start, 0)) for start, end in pairwise(edges)]
        if any(_is_bullet(shape, first) for shape in beside):
            runs[0] = runs[0]._replace(text=f"• {runs[0].text}")
        yield Line(runs, number, first.top, last.bottom, height)


def _is_bullet(shape: Box, letter: Box) -> bool:
    """Browsers draw them."""
    is_dot = 1 < shape.width < letter.height / 2 and isclose(shape.width, shape.height, rel_tol=0.2)
    return is_dot and 0 < letter.left - shape.right < 2 * letter.height


def _cleaned(text: str) -> str:
    """With surrogates, which PDFium gives one by one, joined."""
    return text.strip().translate(_CLEANED).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
