"""From the spans that were found to an answer, or none, with its confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bidaf.inference.calibration import Evidence, chance
from bidaf.inference.spans import LEADERS, Reading, Span, leading, without_overlap
from bidaf.settings.decoding import Calibration

SURE = 20.0  # log odds; a lone candidate's would otherwise be infinite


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
    closest: Answer | None = None  # where the reader abstains, the best span, which fell short of the threshold

    def __bool__(self) -> bool:
        return bool(self.text)


class Prediction:
    """One question's best spans over one or more passages; false if it is blank, or they all are."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        placed = (span._replace(passage=number) for number, each in enumerate(readings) for span in each.spans)
        self._readings = readings
        self._spans = readings[0].spans if len(readings) == 1 else leading(placed, 1)
        self.best = self._spans[0] if self else Span(-math.inf, 0, 0, "", 0.0)
        self._rivals: dict[str, float] = {}
        for span in self._spans:  # a text counts once, so that finding an answer twice does not halve its odds
            if len(self._rivals) < LEADERS:
                self._rivals.setdefault(span.text.casefold(), span.score)
        self._rivals[""] = self.best.no_answer

    def __bool__(self) -> bool:
        return bool(self._spans)

    def evidence(self, span: Span | None) -> Evidence:
        """For a span, or with None for no answer."""
        own, score = (span.text.casefold(), span.score) if span else ("", self.best.no_answer)
        odds_against = sum(math.exp(min(rival - score, SURE)) for text, rival in self._rivals.items() if text != own)
        return Evidence(-math.log(odds_against + math.exp(-SURE)), self.best.score)

    def answer(self, threshold: float, calibration: Calibration | None) -> Answer:
        best = self._as_answer(self.best, calibration) if self else None
        if best and best.score >= threshold:
            return best
        confidence = chance(self.evidence(None), calibration, answering=False) if self else 1.0
        return Answer("", 0, 0, confidence, calibration is not None, self.best.score, closest=best)

    def top_answers(self, contexts: Sequence[str], k: int, calibration: Calibration | None) -> list[Answer]:
        """The best answer, then by confidence. The readings must hold their candidates."""
        spans = without_overlap(self.best, self._readings, contexts, k) if self else []
        answers = [self._as_answer(span, calibration) for span in spans]
        return answers[:1] + sorted(answers[1:], key=lambda answer: -answer.confidence)

    def _as_answer(self, span: Span, calibration: Calibration | None) -> Answer:
        confidence = chance(self.evidence(span), calibration, answering=True)
        return Answer(span.text, span.start, span.end, confidence, calibration is not None, span.score, span.passage)


def decide(readings: Sequence[Reading], threshold: float, calibration: Calibration | None) -> list[Answer]:
    """An answer for each reading."""
    return [Prediction([reading]).answer(threshold, calibration) for reading in readings]
