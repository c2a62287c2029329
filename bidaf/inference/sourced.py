"""Answers that say where they come from, and choosing among the passages that an index returns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bidaf.features.sentences import sentence_around
from bidaf.inference.prediction import Answer, Prediction
from bidaf.inference.spans import Reading
from bidaf.retrieval.index import Hit, Index
from bidaf.retrieval.passages import Passage
from bidaf.settings.decoding import Calibration

_FEWEST_PASSAGES, _MOST_PASSAGES = 2, 5
_LEAST_BM25 = 0.5  # of the best passage's. One with less hardly ever gives the answer
_COVERAGE_WEIGHT, _NEUTRAL_COVERAGE = 6.0, 0.6
_BM25_WEIGHT = 4.0
_SPARE_ANSWERS = 4  # times as many are found as are wanted, since duplicates go
_INESSENTIAL = re.compile(r"^(?:the|an?)\s|\s|[.,;:!?]+$")  # to telling two answers apart


@dataclass(frozen=True)
class SourcedAnswer(Answer):
    """`source.text[start:end] == text`. No answer has no source, file, page, line or sentence."""

    closest: SourcedAnswer | None = None
    source: Passage | None = None
    closest_passages: tuple[Passage, ...] = ()  # where there is no answer, those that were read

    @classmethod
    def of(cls, answer: Answer, passages: Sequence[Passage]) -> SourcedAnswer:
        if answer:
            return cls(**vars(answer), source=passages[answer.passage])
        closest = cls.of(answer.closest, passages) if answer.closest else None
        return replace(cls(**vars(answer)), closest=closest)

    @property
    def file(self) -> str | None:
        return self.source.file if self.source else None

    @property
    def heading(self) -> str | None:
        return self.source.heading if self.source else None

    @property
    def page(self) -> int | None:
        return self.source.place("page", self.start) if self.source else None

    @property
    def line(self) -> int | None:
        return self.source.place("line", self.start) if self.source else None

    @property
    def sentence(self) -> str | None:
        return (
            self.source.text[slice(*sentence_around(self.source.text, self.start, self.end))] if self.source else None
        )

    def record(self) -> dict[str, Any]:
        """For JSON, where offsets count from the start of the document."""
        names = ("text", "start", "end", "confidence", "calibrated", "file", "page", "line", "heading", "sentence")
        record = {name: getattr(self, name) for name in names} | {"sentence_start": None}
        if source := self.source:
            sentence_start = sentence_around(source.text, self.start, self.end)[0]
            offsets = {"start": self.start, "end": self.end, "sentence_start": sentence_start}
            record |= {name: source.offset + at for name, at in offsets.items()}
        record["closest"] = self.closest.record() if self.closest else None
        return record | {"closest_passages": [passage.record() for passage in self.closest_passages]}


def worth_reading(index: Index, question: str) -> list[Hit]:
    hits = index.search(question, _MOST_PASSAGES)
    return hits[:_FEWEST_PASSAGES] + [hit for hit in hits[_FEWEST_PASSAGES:] if hit.bm25 >= _LEAST_BM25 * hits[0].bm25]


def across_hits(
    hits: Sequence[Hit], readings: Sequence[Reading], k: int, threshold: float, calibration: Calibration | None
) -> list[SourcedAnswer]:
    """Up to `k` different answers that reach the threshold, or else no answer."""
    passages = [hit.passage for hit in hits]
    prediction = Prediction([each.raised(_bonus(hit, hits[0])) for hit, each in zip(hits, readings, strict=True)])
    best = SourcedAnswer.of(prediction.answer(threshold, calibration), passages)
    if not best:
        return [replace(best, closest_passages=tuple(passages))]
    if k == 1:
        return [best]
    distinct: dict[str, Answer] = {}
    for answer in prediction.top_answers([each.text for each in passages], _SPARE_ANSWERS * k, calibration):
        if answer.score >= threshold:
            distinct.setdefault(_INESSENTIAL.sub("", answer.text.casefold()), answer)
    return [SourcedAnswer.of(answer, passages) for answer in [*distinct.values()][:k]]


def _bonus(hit: Hit, first: Hit) -> float:
    """The ranker's part of a score. BM25 orders one question's passages; coverage compares between questions."""
    return _BM25_WEIGHT * (hit.bm25 / first.bm25 - 1) + _COVERAGE_WEIGHT * (hit.coverage - _NEUTRAL_COVERAGE)
