"""From the spans that were found to an answer, or none, with its confidence."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

from bidaf.checkpoint import Calibration
from bidaf.inference.calibration import Contest, Evidence, chance
from bidaf.inference.decoding import LEADERS, Reading


@dataclass(frozen=True)
class Answer:
    """`context[start:end] == text`, always; no answer is the empty text at 0."""

    text: str
    start: int
    end: int
    confidence: float  # the chance that this is an exact match, or that there really is no answer
    calibrated: bool  # if not, `confidence` is only the network's own probability
    score: float  # of the span, or where the reader abstains of the best one; the threshold applies to it
    passage: int = 0

    def __bool__(self) -> bool:
        return bool(self.text)


class Findings:
    """One question's best spans over one or more passages; false if they are all blank."""

    def __init__(self, contexts: Sequence[str], readings: Sequence[Reading], k: int = 1) -> None:
        placed = ((span, passage) for passage, reading in enumerate(readings) for span in reading.spans)
        self._spans = heapq.nlargest(max(k, LEADERS), placed, key=lambda each: each[0].score)
        self._texts = [contexts[passage][span.start : span.end] for span, passage in self._spans]
        self._k = k
        self.best_text, self.best_score = "", -math.inf
        if self:
            self.best_text, self.best_score = self._texts[0], self._spans[0][0].score
            leaders = zip(self._texts[:LEADERS], (span.score for span, _ in self._spans), strict=False)
            self._contest = Contest(leaders, self._spans[0][0].no_answer)

    def __bool__(self) -> bool:
        return bool(self._spans)

    def for_span(self, rank: int = 0) -> Evidence:
        return self._contest.evidence(self._texts[rank], self._spans[rank][0].score)

    def for_no_answer(self) -> Evidence:
        return self._contest.evidence("", self._spans[0][0].no_answer)

    def answer(self, threshold: float, calibration: Calibration | None) -> Answer:
        if self and self.best_score >= threshold:
            return self._as_answer(0, calibration)
        confidence = chance(self.for_no_answer(), calibration, answering=False) if self else 1.0
        return Answer("", 0, 0, confidence, calibration is not None, self.best_score)

    def top_answers(self, calibration: Calibration | None) -> list[Answer]:
        answers = [self._as_answer(rank, calibration) for rank in range(min(self._k, len(self._spans)))]
        return sorted(answers, key=lambda answer: -answer.confidence)

    def _as_answer(self, rank: int, calibration: Calibration | None) -> Answer:
        span, passage = self._spans[rank]
        confidence = chance(self.for_span(rank), calibration, answering=True)
        return Answer(self._texts[rank], span.start, span.end, confidence, calibration is not None, span.score, passage)
