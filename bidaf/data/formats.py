"""The layouts that questions come in: nested SQuAD, MRQA, and flat rows in JSON or a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bidaf.data.example import Gold, check_lengths
from bidaf.data.tables import MAX_NESTING, TOO_DEEP, is_json, json_values, table_rows
from bidaf.errors import BidafError

Record = dict[str, Any]
_ANSWER_KEYS = ("answers", "answer", "answer_text")
_TRUTH = dict.fromkeys(["true", "yes", "1"], True) | dict.fromkeys(["false", "no", "0"], False)


class Row(NamedTuple):
    """One question as its file states it, unchecked."""

    id: str
    question: str
    context: str
    article: str
    dataset: str
    source_passage: str
    answers: list[Gold] | None  # None: blank or absent, which says less than an empty list does
    aliases: list[str]  # MRQA's other accepted spellings, which need not be in the passage
    impossible: bool | None


def read_rows(text: str) -> Iterator[Row]:
    if is_json(text):
        records = _flatten(json_values(text), {})
        located = ((f"question {number}", record) for number, record in enumerate(records, 1))
    else:
        located = ((f"line {line}", cells) for line, cells in table_rows(text, ["question", "context"]))
    for place, record in located:
        try:
            yield _row(record)
        except BidafError as error:
            known_as = f" (id {record['id']})" if record.get("id") else ""
            raise BidafError(f"{place}{known_as} {error}") from error


def _flatten(node: Any, inherited: Record, depth: int = 0) -> Iterator[Record]:
    """One record a question, however deep it lies, with the title and passage of the levels above."""
    if depth > MAX_NESTING:
        raise BidafError(TOO_DEEP)
    if isinstance(node, list):
        for child in node:
            yield from _flatten(child, inherited, depth + 1)
    elif not isinstance(node, dict):
        raise BidafError(f"expected an object with 'data', 'paragraphs', 'qas' or 'question'; got {node!r:.40}.")
    elif isinstance(node.get("question"), dict):
        raise BidafError('it is laid out by column; write one object a question (in pandas, orient="records").')
    elif "question" in node:
        yield inherited | node
    elif level := next((key for key in ("data", "paragraphs", "qas", "rows", "row") if key in node), None):
        shared = {key: node[key] for key in ("title", "context", "source_dataset", "source_passage") if key in node}
        yield from _flatten(node[level], inherited | shared, depth + 1)
    elif node.keys() != {"header"}:  # MRQA's first line
        wanted = "'qas'" if "context" in node else "'data', 'paragraphs', 'qas'"
        raise BidafError(f"an object with the keys {list(node)[:8]} is missing {wanted} or 'question'.")


def _row(record: Record) -> Row:
    record = _without_nan(record)
    if not (_text(record, "question").strip() or _text(record, "context").strip()):
        raise BidafError("has neither a question nor a passage.")
    answers = _answers(record)
    aliases = []
    if detected := record.get("detected_answers"):
        aliases = [answer.text for answer in answers or ()]
        answers = [_gold(answer) for answer in _as_list(detected)]
    question, context = _text(record, "question"), _text(record, "context")
    check_lengths(question, context)
    identifier = record.get("qid", record.get("id"))
    return Row(
        id="" if identifier is None else str(identifier).strip(),
        question=question,
        context=context,
        article=str(record.get("title") or ""),
        dataset=str(record.get("source_dataset") or ""),
        source_passage=str(record.get("source_passage") or ""),
        answers=answers,
        aliases=aliases,
        impossible=_truth(record.get("is_impossible")),
    )


def _answers(record: Record) -> list[Gold] | None:
    stated = next((record[key] for key in _ANSWER_KEYS if key in record), None)
    if isinstance(stated, str) and stated.startswith("{") and "answer_start" in stated:
        raise BidafError("has a whole object in its answer cell; use the columns answer and answer_start.")
    if isinstance(stated, dict) and isinstance(texts := stated.get("text"), list):  # Hugging Face's columns
        starts = _as_list(stated.get("answer_start", [None] * len(texts)))
        if len(starts) != len(texts):
            raise BidafError(f"has {len(texts)} answer texts but {len(starts)} offsets.")
        stated = [{"text": text, "answer_start": start} for text, start in zip(texts, starts, strict=True)]
    elif not isinstance(stated, list | dict):
        stated = {"text": stated, "answer_start": record.get("answer_start")}
    golds = [_gold(answer) for answer in _as_list(stated)]
    filled = [gold for gold in golds if gold.text.strip()]
    return filled if filled or not golds else None


def _gold(answer: Any) -> Gold:
    answer = _without_nan(answer if isinstance(answer, dict) else {"text": answer})
    text = "" if answer.get("text", 0) is None else _text(answer, "text")
    start = answer.get("answer_start")
    try:
        if spans := answer.get("char_spans"):
            start = spans[0][0]
        return Gold(text, None if start is None or not str(start).strip() else int(float(start)))
    except (ValueError, TypeError, OverflowError, LookupError) as error:
        raise BidafError(f"has an answer offset that is not a number: {start!r}.") from error


def _text(record: Record, key: str) -> str:
    if key not in record:
        raise BidafError(f"is missing the key {key!r}.")
    if isinstance(record[key], bool) or not isinstance(record[key], str | int | float):
        raise BidafError(f"has {record[key]!r:.40} for {key!r}, which should be text.")
    return str(record[key])


def _truth(value: Any) -> bool | None:
    if value is None or not (spelling := str(value).strip().lower()):
        return None
    if spelling not in _TRUTH:
        raise BidafError(f"has {value!r} for 'is_impossible', which should be true or false.")
    return _TRUTH[spelling]


def _without_nan(record: Record) -> Record:
    """pandas writes a blank cell as NaN."""
    return {key: None if value != value else value for key, value in record.items()}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
