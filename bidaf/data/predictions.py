"""Files of answers: the leaderboard's CSV, and JSON from id to exact text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bidaf.data.json_text import is_json, json_values
from bidaf.data.keys import ID_KEYS, find_key
from bidaf.data.tables import Content, read_content, table_rows
from bidaf.errors import BidafError, some_of
from bidaf.files import shown_name, write_json, write_text

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS_ID = re.compile(r"-[\w-]+")  # Natural Questions has negative ids, which a leaderboard needs unchanged
_COLUMNS = {
    "id": ID_KEYS,
    "predicted": ("predicted", "prediction", "predictiontext", "predictedanswer", "predictedtext"),
}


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
        texts = (_as_text(cell) if isinstance(cell, str) else cell for cell in cells)
        writer.writerow([name if _HARMLESS_ID.fullmatch(name) else _as_text(name), *texts])
    return table.getvalue()


def read_predictions(path: Path, encoding: str | None = None) -> dict[str, str]:
    return _read_by_id(path, encoding, str, "text")


def read_no_answer_scores(path: Path, encoding: str | None = None) -> dict[str, float]:
    return _read_by_id(path, encoding, int | float, "a number")


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _read_by_id(path: Path, encoding: str | None, kind: Any, kind_name: str) -> dict[str, Any]:
    content = read_content(path, encoding)
    try:
        pairs = _pairs(content)
        if wrong := [name for name, value in pairs if not isinstance(value, kind)]:
            raise BidafError(f"each id should map to {kind_name}, but these do not: {some_of(wrong, 3)}.")
        if torn := [name for name, count in Counter(name for name, _ in set(pairs)).items() if count > 1]:
            raise BidafError(f"these ids are listed twice with different values: {some_of(sorted(torn))}.")
    except BidafError as error:
        raise BidafError(f"{shown_name(path)}: {error}") from error
    return dict(pairs)


def _pairs(content: Content) -> list[tuple[str, Any]]:
    if not (isinstance(content, str) and is_json(content)):
        cells = (_id_and_answer(row) for _, row in table_rows(content, _COLUMNS))
        return [(_unguarded(name), _unguarded(text) if isinstance(text, str) else text) for name, text in cells]
    values = json_values(content, object_pairs_hook=tuple)  # as pairs, because a dict would hide a repeated id
    objects = [each for value in values for each in (value if isinstance(value, list) else [value])]
    if not all(isinstance(pairs, tuple) for pairs in objects):
        raise BidafError('expected one JSON object that maps ids to values, like {"id": "answer"}.')
    if isinstance(values[0], list) or all(_is_row(dict(pairs)) for pairs in objects):
        return [_id_and_answer(dict(pairs)) for pairs in objects]
    return [(name.strip(), value) for pairs in objects for name, value in pairs]


def _is_row(record: Mapping[str, Any]) -> bool:
    return all(find_key(record, spellings) for spellings in _COLUMNS.values())


def _id_and_answer(row: Mapping[str, Any]) -> tuple[str, Any]:
    name, answer = (find_key(row, spellings) for spellings in _COLUMNS.values())
    if not (name and answer):
        raise BidafError(f"each row needs the keys 'id' and 'predicted', but one has {list(row)[:8]}.")
    return str(row[name]).strip(), row[answer]
