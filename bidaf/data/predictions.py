"""Files of answers: the leaderboard's CSV, and JSON from id to exact text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bidaf.data.tables import is_json, json_values, table_rows
from bidaf.errors import BidafError, some_of
from bidaf.files import read_text, write_json, write_text

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS_ID = re.compile(r"-[\w-]+")  # Natural Questions has negative ids, which a leaderboard needs unchanged


def write_predictions(path: Path, answers: Mapping[str, str]) -> None:
    if path.suffix.lower() == ".json":
        write_json(path, dict(answers))
    else:
        write_submission(path, answers)


def write_submission(path: Path, answers: Mapping[str, str]) -> None:
    write_text(path, _table(["Id", "Predicted"], answers.items()))


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """With the byte order mark that Excel needs to read UTF-8, and that a leaderboard would trip over."""
    write_text(path, "\ufeff" + _table(header, rows))


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Each row begins with its id."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(header)
    for name, *cells in rows:
        writer.writerow([name if _HARMLESS_ID.fullmatch(name) else _as_text(name), *map(_as_text, map(str, cells))])
    return table.getvalue()


def read_predictions(path: Path) -> dict[str, str]:
    return _read_by_id(path, str, "text")


def read_no_answer_scores(path: Path) -> dict[str, float]:
    return _read_by_id(path, int | float, "a number")


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _read_by_id(path: Path, kind: Any, kind_name: str) -> dict[str, Any]:
    text = read_text(path)
    try:
        pairs = _pairs(text)
        if wrong := [name for name, value in pairs if not isinstance(value, kind)]:
            raise BidafError(f"each id should map to {kind_name}, but these do not: {some_of(wrong, 3)}.")
        if torn := [name for name, count in Counter(name for name, _ in set(pairs)).items() if count > 1]:
            raise BidafError(f"these ids are listed twice with different values: {some_of(sorted(torn))}.")
    except BidafError as error:
        raise BidafError(f"{path}: {error}") from error
    return dict(pairs)


def _pairs(text: str) -> list[tuple[str, Any]]:
    if not is_json(text):
        rows = table_rows(text, ["id", "predicted"])
        return [(_unguarded(row["id"].strip()), _unguarded(row["predicted"])) for _, row in rows]
    objects = json_values(text, object_pairs_hook=tuple)  # as pairs, because a dict would hide a repeated id
    if not all(isinstance(pairs, tuple) for pairs in objects):
        raise BidafError('expected one JSON object that maps ids to values, like {"id": "answer"}.')
    return [(name.strip(), value) for pairs in objects for name, value in pairs]
