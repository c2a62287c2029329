"""Answers that say where they come from, and choosing among the passages that an index returns."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from bidaf.features.sentences import sentence_around
from bidaf.inference.prediction import Answer, Prediction
from bidaf.retrieval.index import Index
from bidaf.retrieval.passages import Passage
from bidaf.settings.decoding import Calibration

_FEWEST_PASSAGES, _MOST_PASSAGES = 2, 5
_LEAST_BM25 = 0.5  # of the best passage's. One with less hardly ever gives the answer
_COVERAGE_WEIGHT, _NEUTRAL_COVERAGE = 6.0, 0.6
_BM25_WEIGHT = 4.0
_TRUSTED_PASSAGES = 1000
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


def worth_reading(index: Index, question: str) -> list[tuple[Passage, float]]:
    """Passages, each with the ranker's part of its answers' scores.

    BM25 orders one question's passages, and coverage compares between questions. In a small folder BM25 counts for
    less, since it ignores any word that is in half of the passages.
    """
    hits = index.search(question, _MOST_PASSAGES)
    trust = min(1, math.log(max(1, index.passage_count), _TRUSTED_PASSAGES))
    shares = [hit.bm25 / hits[0].bm25 if hits[0].bm25 else 1 for hit in hits]
    return [
        (hit.passage, trust * _BM25_WEIGHT * (share - 1) + _COVERAGE_WEIGHT * (hit.coverage - _NEUTRAL_COVERAGE))
        for rank, (hit, share) in enumerate(zip(hits, shares, strict=True))
        if rank < _FEWEST_PASSAGES or trust * (1 - share) <= 1 - _LEAST_BM25
    ]


def distinct_answers(
    prediction: Prediction, passages: Sequence[Passage], k: int, threshold: float, calibration: Calibration | None
) -> list[SourcedAnswer]:
    """Up to `k` different answers that reach the threshold, or else no answer."""
    best = SourcedAnswer.of(prediction.answer(threshold, calibration if passages else None), passages)
    if not best:
        return [replace(best, closest_passages=tuple(passages))]
    if k == 1:
        return [best]
    distinct: dict[str, Answer] = {}
    for answer in prediction.top_answers([each.text for each in passages], _SPARE_ANSWERS * k, calibration):
        if answer.score >= threshold:
            distinct.setdefault(_INESSENTIAL.sub("", answer.text.casefold()), answer)
    return [SourcedAnswer.of(answer, passages) for answer in [*distinct.values()][:k]]
