"""The layouts that questions come in: nested as in SQuAD and MRQA, Label Studio's tasks, columns, and flat rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bidaf.data.answers import as_text, holds_spans, is_blank, stated_answers
from bidaf.data.example import StatedAnswer, check_lengths
from bidaf.data.json_text import is_json, json_values
from bidaf.data.keys import CONTEXT_KEYS, QUESTION_KEYS, Layout, layout_of
from bidaf.data.tables import Content, table_rows
from bidaf.errors import BidafError

Record = dict[str, Any]
_COLUMNS = {"question": QUESTION_KEYS, "context": CONTEXT_KEYS}
_INHERITED = ("title", "context", "source_dataset", "source_passage")
_TRUTH = dict.fromkeys(["true", "yes", "y", "1"], True) | dict.fromkeys(["false", "no", "n", "0"], False)
_QUAC_NO_ANSWER = "CANNOTANSWER"


class Row(NamedTuple):
    """One question as its file states it, unchecked."""

    id: str
    question: str
    context: str
    article: str
    dataset: str
    source_passage: str
    answers: list[StatedAnswer] | None  # None: blank or absent, which says less than an empty list does
    aliases: list[str]  # MRQA's other accepted spellings, which need not be in the passage
    impossible: bool | None
    unread_labels: list[str]  # keys


def read_rows(content: Content, *, needs_passages: bool = True) -> Iterator[Row]:
    nodes: Iterator[tuple[str, Any]]
    if isinstance(content, str) and (is_json(content) or not content or content.isspace()):
        nodes = (("", value) for value in json_values(content))
    else:
        nodes = table_rows(content, _COLUMNS if needs_passages else {"question": QUESTION_KEYS})
    above: Record = {"unread_labels": []} if needs_passages else {"unread_labels": [], "context": ""}
    questions = ((place, found) for place, node in nodes for found in _questions(node, above))
    for number, (place, (fields, record, layout)) in enumerate(questions, 1):
        try:
            yield _row(fields, record, layout)
        except BidafError as error:
            known_as = f" (id {fields['id']})" if fields.get("id") else ""
            raise BidafError(f"{place or f'question {number}'}{known_as} {error}") from error


def _questions(node: Any, inherited: Record) -> Iterator[tuple[Record, Record, Layout]]:
    """Each question however deep it lies: its fields with those of the levels above, its record, and its layout."""
    if isinstance(node, list):
        for child in node:
            yield from _questions(child, inherited)
        return
    if not isinstance(node, dict):
        raise BidafError(f"expected an object with 'data', 'paragraphs', 'qas' or 'question'; got {node!r:.40}.")
    layout = layout_of(tuple(node), "context" in inherited)
    fields = {field: node[key] for field, key in layout.fields.items()}
    if "question" in fields and not isinstance(fields["question"], list | dict):
        yield inherited | fields, node, layout
    elif "question" in fields and _is_by_column(fields):
        yield from _questions(_by_row(node, layout), inherited)
    elif isinstance(node.get("data"), dict) and "annotations" in node:
        yield from _questions(_label_studio_task(node), inherited)
    elif layout.level:
        labels = _filled(node, [*layout.other_labels, *(key for key, _ in layout.answers)])
        shared = {field: fields[field] for field in _INHERITED if field in fields}
        shared["unread_labels"] = inherited["unread_labels"] + labels
        yield from _questions(_with_column_names(node[layout.level], node.get("columns")), inherited | shared)
    elif "question" in fields:
        yield inherited | fields, node, layout  # to be refused with its id
    elif node.keys() != {"header"}:  # MRQA's first line
        wanted = "'qas'" if "context" in fields else "'data', 'paragraphs', 'qas'"
        raise BidafError(f"an object with the keys {list(node)[:8]} is missing {wanted} or 'question'.")


def _is_by_column(fields: Record) -> bool:
    """As pandas writes by default, with an object a column, or as `datasets` does, with a list."""
    questions = fields["question"]
    if isinstance(questions, dict):
        return isinstance(fields.get("context"), dict)
    return bool(questions) and all(isinstance(question, str) for question in questions)


def _by_row(table: Record, layout: Layout) -> list[Record]:
    questions = table[layout.fields["question"]]
    indices = list(questions) if isinstance(questions, dict) else range(len(questions))
    rows: list[Record] = [{} for _ in indices]
    for key, column in table.items():
        is_column = isinstance(column, list | dict)
        if is_column and (type(column) is not type(questions) or len(column) != len(questions)):
            raise BidafError(f"it is laid out by column, but {key!r} does not have one value for each question.")
        for row, index in zip(rows, indices, strict=True):
            row[key] = column.get(index) if isinstance(column, dict) else column[index] if is_column else column
    return rows


def _with_column_names(rows: Any, columns: Any) -> Any:
    """pandas' orient="split" names the columns once, beside rows that are lists."""
    if isinstance(columns, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, columns), row, strict=False)) for row in rows]
    return rows


def _label_studio_task(task: Record) -> Record:
    """A task of the full export, as a flat row."""
    record, spans = {"id": task.get("id"), **task["data"]}, []
    try:
        finished = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
        for result in (result for annotation in finished for result in annotation["result"]):
            match result.get("value"):
                case {"start": _} as span:
                    spans.append(span)
                case {"text": [*entered]} | {"choices": [*entered]}:
                    record[str(result["from_name"])] = entered[0] if len(entered) == 1 else entered
    except (TypeError, KeyError, AttributeError) as error:
        raise BidafError(f"the annotations of task {task.get('id')} are not as Label Studio exports them.") from error
    return record | {"answers": spans} if spans else record


def _row(fields: Record, record: Record, layout: Layout) -> Row:
    question, context = _text(fields, "question"), _text(fields, "context")
    if not (question.strip() or context.strip()):
        raise BidafError("has neither a question nor a passage.")
    check_lengths(question, context)
    answers, unread = _answers(record, layout, context)
    aliases, impossible = [], _impossible(fields)
    if (detected := fields.get("detected_answers")) and not is_blank(detected):
        spans = stated_answers(detected, None, context)
        aliases = list(dict.fromkeys(answer.text for answer in answers or spans))
        answers = [span for span in spans if span.text.strip()] or answers
    if answers and (spans := [answer for answer in answers if answer.text != _QUAC_NO_ANSWER]) != answers:
        # QuAC's scorer goes by the majority of the annotators, and a tie is unanswerable.
        answers, impossible = spans, 2 * len(spans) <= len(answers)
    return Row(
        id=_name(fields.get("id")).strip(),
        question=question,
        context=context.removesuffix(f" {_QUAC_NO_ANSWER}"),
        article=_name(fields.get("title")),
        dataset=_name(fields.get("source_dataset")),
        source_passage=_name(fields.get("source_passage")),
        answers=answers,
        aliases=aliases,
        impossible=impossible,
        unread_labels=fields["unread_labels"] + unread,
    )


def _answers(record: Record, layout: Layout, context: str) -> tuple[list[StatedAnswer] | None, list[str]]:
    """The answers, and the keys that seem to hold labels but gave none."""
    keys, unread = layout.answers, layout.other_labels and _filled(record, layout.other_labels)
    if not keys and (marked := next((key for key in unread if holds_spans(record[key])), None)):
        keys, unread = [(marked, None)], [key for key in unread if key != marked]
    found = [stated_answers(record[text], start and record[start], context) for text, start in keys]
    filled = [answer for answers in found for answer in answers if answer.text.strip()]
    return (filled if filled or [] in found else None), unread


def _filled(record: Record, keys: list[str]) -> list[str]:
    return [key for key in keys if not is_blank(record[key]) and record[key] != []]


def _impossible(fields: Record) -> bool | None:
    for key, means_impossible in (("is_impossible", True), ("is_answerable", False)):
        if key in fields and not is_blank(value := fields[key]):
            truth = _TRUTH.get(str(value).strip().lower().removesuffix(".0"))
            if truth is None:
                raise BidafError(f"has {value!r:.40} for {key!r}, which should be true or false.")
            return truth == means_impossible
    return None


def _text(fields: Record, key: str) -> str:
    if key not in fields:
        raise BidafError(f"is missing the key {key!r}.")
    return as_text(fields[key], key)


def _name(value: Any) -> str:
    return "" if value is None or value != value else str(value)
