"""A PDF holds only placed characters, so its headings, paragraphs and table cells are told by size and spacing."""

import io
import re
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import isclose
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from bidaf.data.documents.document import Document, table_row
from bidaf.errors import BidafError, some_of

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe
_HEADING_HEIGHT, _LONGEST_HEADING = 1.12, 120  # against the commonest height; characters
_PARAGRAPH_GAP, _WIDE_GAP, _SURE_CELL_GAP = 0.6, 0.5, 2.0  # in heights of the line
_LIST_MARKER = re.compile(r"[^\w\s]|o|[\d.]+[.)]|[a-z][.)]")
# PDFium marks a hyphen that only breaks a word. Word draws bullets with private characters.
_CLEANED = str.maketrans({"\x02": "", "\ufffe": "", "\0": "", "\uf0b7": "•", "\uf0a7": "•", "●": "•"})


class _Run(NamedTuple):
    """Words with no wide gap between them."""

    text: str
    left: float
    gap_before: float


class _Line(NamedTuple):
    runs: list[_Run]
    page: int
    top: float
    bottom: float
    height: float  # of its smallest type


def pdf_document(content: bytes) -> Document:
    lines: list[_Line] = []
    scanned = []
    try:
        with _ONE_AT_A_TIME, pypdfium2.PdfDocument(io.BytesIO(content)) as pdf:
            for number, page in enumerate(pdf, 1):
                lines += (found := [*_lines(page.get_textpage(), number)])
                if not found and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(str(number))
                page.close()
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise BidafError("it is encrypted; save a copy with no password") from error
        raise
    left_out = f"pages with only a picture or a scan are not read: {some_of(scanned)}" if scanned else ""
    return Document.joined(_as_markdown(lines) if lines else (), "page", left_out)


def _lines(text_page: Any, page: int) -> Iterator[_Line]:
    # A character at a time, since the offsets of PDFium's whole text are not those of its boxes.
    text = "".join(chr(min(raw.FPDFText_GetUnicode(text_page, at), 0x10FFFF)) for at in range(text_page.count_chars()))

    def box(at: int) -> tuple[float, float, float, float]:
        return text_page.get_charbox(at, loose=True)  # left, bottom, right, top

    def gap_at(blank: re.Match[str]) -> float:
        left, _, right, _ = box(blank.start() - 1)
        gap = box(blank.end())[0] - right
        return 0 if isclose(gap, right - left, rel_tol=0.02) else gap  # a typewriter's blank is as wide as a letter

    for line in re.finditer(r"\S(?:[^\r\n]*\S)?", text):
        first, last = box(line.start()), box(line.end() - 1)
        height = min(first[3] - first[1], last[3] - last[1])
        blanks = re.compile(r"\s+").finditer(text, *line.span())
        gaps = {blank.end(): gap_at(blank) for blank in blanks}
        edges = [line.start(), *(at for at, gap in gaps.items() if gap > _WIDE_GAP * height), line.end()]
        runs = [_Run(_cleaned(text[start:end]), box(start)[0], gaps.get(start, 0)) for start, end in pairwise(edges)]
        yield _Line(runs, page, first[3], last[1], height)


def _cells(line: _Line, neighbours: list[_Line]) -> list[str]:
    """Justified prose has wide gaps too, but they are not in line with those above or below."""
    columns = {round(run.left) for other in neighbours if other is not line for run in other.runs[1:]}
    cells = [line.runs[0].text]
    for text, left, gap in line.runs[1:]:
        after_marker = len(cells) == 1 and _LIST_MARKER.fullmatch(cells[0])
        if not after_marker and (round(left) in columns or gap > _SURE_CELL_GAP * line.height):
            cells.append(text)
        else:
            cells[-1] += f" {text}"
    return cells


def _cleaned(text: str) -> str:
    """With surrogates, which PDFium gives one by one, joined."""
    return text.strip().translate(_CLEANED).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _as_markdown(lines: list[_Line]) -> Iterator[tuple[str, int]]:
    heights: Counter[float] = Counter()
    for line in lines:
        heights[round(line.height, 1)] += sum(len(run.text) for run in line.runs)
    usual = heights.most_common(1)[0][0]
    larger = sorted((height for height in heights if height > _HEADING_HEIGHT * usual), reverse=True)
    levels = {height: "#" * min(level, 6) for level, height in enumerate(larger, 1)}
    # Double-spaced text has a wide gap after every line.
    gaps = sorted(above.bottom - below.top for above, below in pairwise(lines) if above.bottom > below.bottom)
    usual_gap = min(gaps[len(gaps) // 4], 1.5 * usual) if len(gaps) > 10 else 0

    above, mark_above = lines[0], ""
    for number, line in enumerate(lines):
        cells = _cells(line, lines[max(0, number - 1) : number + 2])
        text = " ".join(cells)
        mark = levels.get(round(line.height, 1), "") if len(text) <= _LONGEST_HEADING else ""
        apart = line.page == above.page and above.bottom - line.top > usual_gap + _PARAGRAPH_GAP * line.height
        if mark and mark == mark_above and line.page == above.page and not apart:
            yield f" {text}", line.page
        else:
            shown = f"{mark} {text}" if mark else table_row(cells) if len(cells) > 1 else text
            yield ("" if line is above else "\n\n" if apart or mark or mark_above else "\n") + shown, line.page
        above, mark_above = line, mark
