"""The syntax of data files: JSON, JSON lines, and tables as spreadsheets save them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import ujson

from bidaf.errors import BidafError
from bidaf.files import MAX_TEXT_BYTES

MAX_NESTING = 100
TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep, which no data file is; is it the right file?"
_NOT_BLANK = re.compile(r"\S")
_ROWS_ABOVE_HEADER = 20


def is_json(text: str) -> bool:
    return re.match(r"\s*[\[{]", text) is not None


def json_values(text: str, **hooks: Any) -> list[Any]:
    """The one value of a JSON file, or the many of a JSON lines file."""
    if not hooks:
        try:
            return [ujson.loads(text)]
        except ValueError:
            pass  # ujson reads only a single value, and does not say where a fault is
    decoder, values, position = json.JSONDecoder(strict=False, **hooks), [], 0
    while found := _NOT_BLANK.search(text, position):
        try:
            value, position = decoder.raw_decode(text, found.start())
        except RecursionError as error:
            raise BidafError(TOO_DEEP) from error
        except json.JSONDecodeError as error:
            cut_off = error.msg.startswith("Unterminated") or not _NOT_BLANK.search(text, error.pos)
            remedy = "It seems to be cut off; copy or download it again" if cut_off else "Mend it there"
            place = f"line {error.lineno:,}, column {error.colno:,}"
            raise BidafError(f"not valid JSON at {place} ({error.msg.removesuffix(' at')}). {remedy}.") from error
        except ValueError as error:
            raise BidafError("it holds a number with thousands of digits; is it the right file?") from error
        values.append(value)
    return values


def table_rows(text: str, columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells. The header is the first row that names all of `columns`."""
    csv.field_size_limit(MAX_TEXT_BYTES)
    dialect, header_row, header = _find_header(text, columns)
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise BidafError(f"the header has two columns called {repeated[0]!r}.")
    # Programs often write a TSV with no quoting at all, so that a quote which opens a cell is only text.
    lines = islice(io.StringIO(text, newline=""), header_row, None)
    bare = dialect["delimiter"] == "\t" and all(line.count("\t") == len(header) - 1 for line in lines if line.strip())
    dialect["quoting"] = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    rows = csv.reader(io.StringIO(text, newline=""), strict=True, **dialect)
    try:
        for cells in islice(rows, header_row + 1, None):
            cells = [*map(_unquoted, cells)] if bare else cells
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BidafError(f"line {rows.line_num} has more cells than the header; is a quote missing?")
            if any(cell.strip() for cell in cells) and _names(cells) != header:
                yield rows.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise BidafError(f"line {rows.line_num} has a stray or unclosed quote ({error}).") from error


def _unquoted(cell: str) -> str:
    inside = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else cell


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower()) for cell in cells]


def _find_header(text: str, columns: Collection[str]) -> tuple[dict[str, Any], int, list[str]]:
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter)
        for number, cells in enumerate(islice(rows, _ROWS_ABOVE_HEADER)):
            if set(columns) <= set(_names(cells)):
                spaced = all(cell.startswith(" ") for cell in cells[1:])  # typed as "a, b, c"
                return {"delimiter": delimiter, "skipinitialspace": spaced}, number, _names(cells)
    opening = text[:200].strip().partition("\n")[0].strip()
    raise BidafError(
        f"neither JSON nor a table whose header names the columns {' and '.join(columns)}; it begins {opening!r:.80}."
    )
