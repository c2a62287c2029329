"""Scored spans, and choosing among them. Nothing here needs torch."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

LEADERS = 10  # texts kept for every question: an answer's confidence is its standing among them
CANDIDATE = np.dtype([("score", np.float32), ("start", np.int32), ("end", np.int32)])  # a book has millions


class Span(NamedTuple):
    score: float
    start: int  # characters
    end: int
    text: str
    no_answer: float  # what no answer scores in its window
    passage: int = 0


@dataclass
class Reading:
    """What was found for one question, before any threshold."""

    spans: list[Span] = field(default_factory=list)  # distinct, the best first
    losses: list[float] = field(default_factory=list)  # of its labelled windows, if they were asked for
    candidates: list[np.ndarray] = field(default_factory=list)  # see `candidate_spans`; if they were asked for

    def raised(self, bonus: float) -> Reading:
        """With `bonus` added to every span's score."""
        candidates = [each.copy() for each in self.candidates]
        for each in candidates:
            each["score"] += bonus
        return Reading([span._replace(score=span.score + bonus) for span in self.spans], self.losses, candidates)


def without_overlap(best: Span, readings: Sequence[Reading], contexts: Sequence[str], k: int) -> list[Span]:
    """`best`, then again and again the best candidate that shares no character with those before, up to `k` spans."""
    by_passage = [np.concatenate([np.empty(0, CANDIDATE), *reading.candidates]) for reading in readings]
    candidates, passages = np.concatenate(by_passage), np.repeat(np.arange(len(readings)), [*map(len, by_passage)])
    chosen, taken = [best], defaultdict[int, set[int]](set)
    taken[best.passage].update(range(best.start, best.end))
    for row in np.argsort(-candidates["score"], kind="stable"):
        if len(chosen) == k:
            break
        (score, start, end), passage = candidates[row].item(), int(passages[row])
        if taken[passage].isdisjoint(range(start, end)):
            taken[passage].update(range(start, end))
            chosen.append(Span(score, start, end, contexts[passage][start:end], best.no_answer, passage))
    return chosen


def spans_of(context: str, scored: Iterable[tuple[float, int, int]], no_answer: float) -> list[Span]:
    return [Span(score, start, end, context[start:end], no_answer) for score, start, end in scored if score > -math.inf]


def leading(spans: Iterable[Span], k: int) -> list[Span]:
    """The best `k` spans, then whichever bring the distinct texts up to LEADERS. A span keeps its best window."""
    kept: dict[tuple[int, int, int], Span] = {}
    texts: set[str] = set()
    for span in sorted(spans, key=lambda span: (-span.score, span.passage, span.start, span.end)):
        leads = len(texts) < LEADERS and span.text.casefold() not in texts
        if leads:
            texts.add(span.text.casefold())
        if leads or len(kept) < k:
            kept.setdefault((span.passage, span.start, span.end), span)
    return list(kept.values())
