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

LEADERS = 10  # spans kept for every question: an answer's confidence is its standing among them


class Span(NamedTuple):
    score: float
    start: int  # characters
    end: int
    no_answer: float  # what no answer scores in its window


@dataclass
class Reading:
    """What was found for one question, before any threshold."""

    spans: list[Span] = field(default_factory=list)  # distinct, the best first
    losses: list[float] = field(default_factory=list)  # of its labelled windows


def legal_table(scores: Tensor, batch: Batch) -> Tensor:
    """(windows, start slot, length - 1), with -inf for spans that leave the passage or split a word."""
    longest = scores.shape[2]
    can_end = pad(batch.can_end, (0, longest - 1)).unfold(1, longest, 1)
    return scores.masked_fill(~(batch.can_start[..., None] & can_end), -math.inf)


def top_spans(table: Tensor, batch: Batch, windows: Windows, tokens: Tokens, k: int) -> Iterator[list[Span]]:
    """Each window's best `k` legal spans."""
    entries = legal_table(table, batch).flatten(1)
    best = entries.topk(min(k, entries.shape[1]))
    slot, extra = np.divmod(best.indices.cpu().numpy(), table.shape[2])
    first = windows.first[:, None] + slot - 1
    starts, ends = tokens.starts.take(first, mode="clip"), tokens.ends.take(first + extra, mode="clip")
    rows = zip(best.values.tolist(), starts.tolist(), ends.tolist(), strict=True)
    for row, no_answer in zip(rows, table[:, 0, 0].tolist(), strict=True):
        yield [Span(score, start, end, no_answer) for score, start, end in zip(*row, strict=True) if score > -math.inf]


def best_distinct(spans: Iterable[Span], k: int) -> list[Span]:
    """A span that several windows hold keeps its best score."""
    distinct: dict[tuple[int, int], Span] = {}
    for span in sorted(spans, key=lambda span: (-span.score, span.start, span.end)):
        distinct.setdefault((span.start, span.end), span)
    return list(distinct.values())[:k]
