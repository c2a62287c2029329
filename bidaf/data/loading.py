"""The one file reader: settles each question's label, answers and id."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bidaf.data.alignment import align, is_guess
from bidaf.data.example import Example, Gold, Label
from bidaf.data.formats import Row, read_rows
from bidaf.data.keys import QUESTION_KEYS, find_key
from bidaf.data.tables import Content, read_content
from bidaf.errors import BidafError, some_of
from bidaf.files import content_key, shown_name

log = logging.getLogger(__name__)

_NOT_DATA = re.compile(r"^\.|^~\$|^readme|^licen[cs]e|_encodings\.pt$|^thumbs\.db$|^desktop\.ini$", re.IGNORECASE)
_ENDING = re.compile(r"(?<=.)\.(jsonl?|[ct]sv|txt|md|parquet|xls[xmb]?|ods)$", re.IGNORECASE)


def read_examples(
    paths: Iterable[str | Path], blank_answers: str | None = None, encoding: str | None = None
) -> list[Example]:
    """The questions of several files, in order, each with an id of its own."""
    blank = Label[blank_answers.upper()] if blank_answers else Label.BLANK
    return _with_unique_ids([example for path in data_files(paths) for example in _read_file(path, blank, encoding)])


def read_questions(paths: Iterable[str | Path], encoding: str | None = None) -> list[Example]:
    """Only the questions, and their ids, of data files that need no passages, or of text with one on each line."""
    examples = []
    for path in data_files(paths):
        content = read_content(path, encoding)
        if isinstance(content, str) and (lines := _question_lines(path, content)):
            examples += [Example(question=line, context="") for line in lines]
        else:
            rows = _rows(path, content, needs_passages=False)
            examples += [Example(id=row.id, question=row.question, context="") for row in rows]
    return _with_unique_ids(examples)


def _question_lines(path: Path, text: str) -> list[str]:
    if path.suffix.lower() not in ("", ".txt") or re.match(r"\s*(\[\s*)?\{", text):  # JSON
        return []
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    header = re.split(r"[,;\t|]", lines[0]) if lines else []
    if not find_key(header, QUESTION_KEYS):
        return lines
    return lines[1:] if len(header) == 1 else []


def data_files(paths: Iterable[str | Path]) -> list[Path]:
    """A folder stands for its files, but not for hidden ones, notes, Excel's locks or the RobustQA kit's caches."""
    files = []
    for path in map(Path, paths):
        inside = [path]
        if path.is_dir():
            inside = [file for file in sorted(path.iterdir()) if file.is_file() and not _NOT_DATA.search(file.name)]
        if not inside:
            raise BidafError(f"There are no data files in the folder {path}.")
        files += inside
    return files


def dataset_name(path: str | Path) -> str:
    return _ENDING.sub("", Path(path).name.removesuffix(".gz"))


def _rows(path: Path, content: Content, *, needs_passages: bool = True) -> list[Row]:
    try:
        rows = list(read_rows(content, needs_passages=needs_passages))
    except BidafError as error:
        raise BidafError(f"{shown_name(path)}: {error}") from error
    if not rows:
        raise BidafError(f"{shown_name(path)}: there are no questions in it.")
    return rows


def _read_file(path: Path, blank: Label, encoding: str | None) -> list[Example]:
    rows, name, dataset = _rows(path, read_content(path, encoding)), shown_name(path), dataset_name(path)
    if unread := sorted({key for row in rows for key in row.unread_labels}):
        log.warning(
            f"{name}: what is under {some_of([*map(repr, unread)])} looks like labels, but is not read. "
            "Answers go under the key or column `answers` or `answer`, as text."
        )
    has_labels = any(row.answers or row.impossible is not None for row in rows)
    return [_example(row, _label(row, blank) if has_labels else Label.UNLABELLED, dataset) for row in rows]


def _label(row: Row, blank: Label) -> Label:
    if row.impossible:
        return Label.UNANSWERABLE
    if row.answers:
        return Label.ANSWERABLE
    if row.impossible is False:
        return Label.UNLABELLED  # it has an answer, but the file does not give it
    return blank if row.answers is None else Label.UNANSWERABLE


def _example(row: Row, label: Label, dataset: str) -> Example:
    stated = (row.answers or []) if label is Label.ANSWERABLE else []
    golds = [align(row.context, *answer) for answer in stated]
    changed = [
        (answer, gold)
        for answer, gold in zip(stated, golds, strict=True)
        if gold.start is None or gold.start != answer.start or gold.text != answer.text
    ]
    aliases = [Gold(text, None) for text in row.aliases if golds and all(text != gold.text for gold in golds)]
    return Example(
        id=row.id,
        question=row.question,
        context=row.context,
        label=label,
        answers=(*golds, *aliases),
        article=row.article,
        dataset=row.dataset or dataset,
        source_passage=row.source_passage,
        repaired=any(None not in (answer.start, gold.start) for answer, gold in changed),
        unplaced=any(gold.start is None for _, gold in changed),
        guessed=any(is_guess(row.context, answer, gold) for answer, gold in changed),
    )


def _with_unique_ids(examples: Sequence[Example]) -> list[Example]:
    stated = {example.id for example in examples}
    uses: Counter[str] = Counter()
    unique, renamed = [], []
    for example in examples:
        name = stem = example.id or content_key(example.question, example.context)
        uses[stem] += 1
        if uses[stem] > 1:
            while (name := f"{stem}-{uses[stem]}") in stated:
                uses[stem] += 1
            if example.id:
                renamed.append(name)
        unique.append(example if name == example.id else replace(example, id=name))
    if renamed:
        log.warning(f"{len(renamed):,} repeated ids were given a suffix: {some_of(renamed)}")
    return unique
