"""The one decoder: an exact search over every legal span of every window."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from bidaf.features.batches import Batch
from bidaf.features.tokens import Tokens
from bidaf.features.windows import Windows


@dataclass(frozen=True)
class Answer:
    """`context[start:end] == text`, always; no answer is the empty text at 0."""

    text: str
    start: int
    end: int
    confidence: float  # the model's own probability for this outcome, not calibrated
    score: float  # of the best span, even where the reader abstains; the threshold applies to it
    passage: int = 0

    def __bool__(self) -> bool:
        return bool(self.text)


class Span(NamedTuple):
    score: float
    start: int  # characters
    end: int
    rivals: float  # log of the summed odds of all the spans in its window, itself included


@dataclass
class Reading:
    """What was found for one question, before any threshold."""

    spans: list[Span] = field(default_factory=list)  # distinct, the best first
    losses: list[float] = field(default_factory=list)  # of its labelled windows

    @property
    def best(self) -> Span:
        return self.spans[0] if self.spans else Span(-math.inf, 0, 0, -math.inf)


def legal_table(scores: Tensor, batch: Batch) -> Tensor:
    """(windows, start slot, length - 1), with -inf for spans that leave the passage or split a word."""
    longest = scores.shape[2]
    can_end = pad(batch.can_end, (0, longest - 1)).unfold(1, longest, 1)
    return scores.masked_fill(~(batch.can_start[..., None] & can_end), -math.inf)


def top_spans(table: Tensor, windows: Windows, tokens: Tokens, k: int) -> Iterator[list[Span]]:
    """Each window's best `k` legal spans."""
    entries = table.flatten(1)
    best = entries.topk(min(k, entries.shape[1]))
    slot, extra = np.divmod(best.indices.cpu().numpy(), table.shape[2])
    first = windows.first[:, None] + slot - 1
    starts, ends = tokens.starts.take(first, mode="clip"), tokens.ends.take(first + extra, mode="clip")
    rows = zip(best.values.tolist(), starts.tolist(), ends.tolist(), strict=True)
    for row, rivals in zip(rows, entries.logsumexp(1).tolist(), strict=True):
        yield [Span(score, start, end, rivals) for score, start, end in zip(*row, strict=True) if score > -math.inf]


def best_distinct(spans: Iterable[Span], k: int) -> list[Span]:
    """A span that several windows hold keeps its best score."""
    distinct: dict[tuple[int, int], Span] = {}
    for span in sorted(spans, key=lambda span: (-span.score, span.start, span.end)):
        distinct.setdefault((span.start, span.end), span)
    return list(distinct.values())[:k]


def decide(span: Span, context: str, threshold: float, passage: int = 0, *, forced: bool = False) -> Answer:
    """The span as an answer, or no answer if it is under the threshold and not `forced`."""
    if span.score == -math.inf:
        return Answer("", 0, 0, 1.0, span.score, passage)
    total = float(np.logaddexp(span.rivals, threshold))
    if span.score < threshold and not forced:
        return Answer("", 0, 0, math.exp(threshold - total), span.score, passage)
    confidence = min(1.0, math.exp(span.score - total))
    return Answer(context[span.start : span.end], span.start, span.end, confidence, span.score, passage)
