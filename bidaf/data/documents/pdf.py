"""A PDF as Markdown. Its headings, paragraphs and table cells are told by size and spacing."""

import io
import re
import threading
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

from bidaf.data.documents.document import Document, table_row
from bidaf.data.documents.pdf_lines import Box, Line, lines_of
from bidaf.errors import BidafError, some_of

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe
_HEADING_HEIGHT, _LONGEST_HEADING = 1.12, 120  # against the commonest height; characters
_PARAGRAPH_GAP, _SURE_CELL_GAP = 0.6, 2.0  # in heights of the line
_MARGIN = 0.08  # of a page's height
_SCAN_AREA, _SCAN_CHARACTERS = 0.3, 200  # a scanner or a browser may have added a few words
_LIST_MARKER = re.compile(r"[^\w\s]|o|[\d.]+[.)]|[a-z][.)]")


def pdf_document(content: bytes) -> Document:
    lines: list[Line] = []
    scanned = []
    in_margins: set[tuple[int, str]] = set()
    try:
        with _ONE_AT_A_TIME, pypdfium2.PdfDocument(io.BytesIO(content)) as pdf:
            for number, page in enumerate(pdf, 1):
                found = [*lines_of(page, number)]
                if _is_scan(page, found):
                    scanned.append(str(number))
                lines += _without_running_heads(found, page.get_height(), in_margins)
                page.close()
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise BidafError("it is encrypted; save a copy with no password") from error
        raise
    left_out = f"pages that are a picture or a scan are not read: {some_of(scanned)}" if scanned else ""
    return Document.joined(_as_markdown(lines) if lines else (), "page", left_out)


def _without_running_heads(lines: list[Line], page_height: float, seen: set[tuple[int, str]]) -> Iterator[Line]:
    """A line in the top or bottom margin is kept only the first time, whatever page number it holds."""
    for line in lines:
        if line.top < _MARGIN * page_height or line.bottom > (1 - _MARGIN) * page_height:
            if (key := (round(line.top), re.sub(rf"\b{line.page}\b", "", line.text, count=1))) in seen:
                continue
            seen.add(key)
        yield line


def _is_scan(page: Any, lines: list[Line]) -> bool:
    if sum(len(line.text) for line in lines) > _SCAN_CHARACTERS:
        return False
    pictures = [Box(*each.get_bounds()) for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    least_area = _SCAN_AREA * page.get_width() * page.get_height() if lines else 0
    return sum(picture.width * picture.height for picture in pictures) > least_area


def _cells(line: Line, neighbours: list[Line]) -> list[str]:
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


def _as_markdown(lines: list[Line]) -> Iterator[tuple[str, int]]:
    heights: Counter[float] = Counter()
    for line in lines:
        heights[round(line.height, 1)] += len(line.text)
    usual = heights.most_common(1)[0][0]
    larger = sorted((height for height in heights if height > _HEADING_HEIGHT * usual), reverse=True)
    levels = {height: "#" * min(level, 6) for level, height in enumerate(larger, 1)}
    # Double-spaced text has a wide gap after every line.
    gaps = sorted(above.bottom - below.top for above, below in pairwise(lines) if above.bottom > below.bottom)
    usual_gap = min(gaps[len(gaps) // 4], 1.5 * usual) if len(gaps) > 10 else 0

    above, mark_above, was_row = lines[0], "", False
    for number, line in enumerate(lines):
        cells = _cells(line, lines[max(0, number - 1) : number + 2])
        text = " ".join(cells)
        mark = levels.get(round(line.height, 1), "") if len(text) <= _LONGEST_HEADING else ""
        apart = line.page == above.page and above.bottom - line.top > usual_gap + _PARAGRAPH_GAP * line.height
        apart |= was_row != (len(cells) > 1)
        if mark and mark == mark_above and line.page == above.page and not apart:
            yield f" {text}", line.page
        else:
            shown = f"{mark} {text}" if mark else table_row(cells) if len(cells) > 1 else text
            yield ("" if line is above else "\n\n" if apart or mark or mark_above else "\n") + shown, line.page
        above, mark_above, was_row = line, mark, len(cells) > 1
