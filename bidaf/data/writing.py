"""Writing made-up questions as an ordinary SQuAD 2.0 file that says how each was made."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from bidaf.data.example import Example, Label
from bidaf.files import content_key, write_json


class Made(NamedTuple):
    example: Example
    how: str
    source_id: str | None  # None for a new question


def derived(source: Example, how: str, tag: str, **changes: Any) -> Made:
    """A changed copy that remembers its source, so that it is held out and grouped with it."""
    passage = source.source_passage or content_key(source.context)
    return Made(replace(source, id=f"{source.id}-{tag}", source_passage=passage, **changes), how, source.id)


def write_squad(path: Path, questions: Iterable[Made]) -> None:
    articles: dict[tuple[str, str], dict[tuple[str, str], list[Any]]] = defaultdict(lambda: defaultdict(list))
    for example, how, source_id in questions:
        articles[example.article, example.dataset][example.context, example.source_passage].append(
            {
                "id": example.id,
                "question": example.question,
                "answers": [{"text": text, "answer_start": at} for text, at in example.answers if at is not None],
                "is_impossible": example.label is Label.UNANSWERABLE,
                "made_by": how,
            }
            | ({"source_id": source_id} if source_id else {})
        )
    data = [
        {
            "title": title,
            "source_dataset": dataset,
            "paragraphs": [
                {"context": context, "source_passage": source, "qas": qas}
                for (context, source), qas in passages.items()
            ],
        }
        for (title, dataset), passages in articles.items()
    ]
    write_json(path, {"version": "v2.0", "data": data})
