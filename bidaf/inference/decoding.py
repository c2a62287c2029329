"""The one decoder: an exact search over every legal span of every window."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from bidaf.features.batches import Batch
from bidaf.features.corpus import Corpus
from bidaf.features.layout import BEGINS_ITEM
from bidaf.features.windows import Windows
from bidaf.inference.spans import CANDIDATE, LEADERS, Span, spans_of
from bidaf.model.encoder import Encoding
from bidaf.model.network import Network
from bidaf.settings.decoding import Decoding


def span_table(network: Network, encoding: Encoding, batch: Batch, decoding: Decoding) -> Tensor:
    """(windows, start slot, length - 1) for every span, legal or not, with no answer at (0, 0)."""
    scores, no_answer = network.output.span_scores(encoding, batch, decoding.max_ans_len)
    return scores - no_answer[:, None, None] if decoding.abstain else scores


def legal_table(scores: Tensor, batch: Batch) -> Tensor:
    """(windows, start slot, length - 1), with -inf for spans that leave the passage or an item, or split a word."""
    longest = scores.shape[2]
    can_end = pad(batch.can_end.byte(), (0, longest - 1)).unfold(1, longest, 1) > 0  # not every ONNX runtime pads bools
    item = (batch.layout & BEGINS_ITEM).cumsum(1)
    same_item = item[..., None] == pad(item, (0, longest - 1)).unfold(1, longest, 1)
    return scores.masked_fill(~(batch.can_start[..., None] & can_end & same_item), -math.inf)


def top_spans(table: Tensor, batch: Batch, windows: Windows, corpus: Corpus, k: int) -> Iterator[list[Span]]:
    """Each window's best legal spans: `k`, or enough to find its leaders among."""
    entries = legal_table(table, batch).flatten(1)
    best = entries.topk(min(max(k, LEADERS), entries.shape[1]))
    slot, extra = np.divmod(best.indices.cpu().numpy(), table.shape[2])
    tokens, first = corpus.tokens, windows.first[:, None] + slot - 1
    starts, ends = tokens.starts.take(first, mode="clip"), tokens.ends.take(first + extra, mode="clip")
    rows = zip(best.values.tolist(), starts.tolist(), ends.tolist(), strict=True)
    for row, example, no_answer in zip(rows, windows.example, table[:, 0, 0].tolist(), strict=True):
        yield spans_of(corpus.examples[example].context, zip(*row, strict=True), no_answer)


def candidate_spans(table: Tensor, batch: Batch, windows: Windows, corpus: Corpus) -> Iterator[np.ndarray]:
    """Each window's legal spans that hold no better one. `without_overlap` could never choose any other."""
    scores = legal_table(table, batch)
    kept, best_inside = scores > -math.inf, scores[..., 0]
    for extra in range(1, scores.shape[2]):
        best_inside = torch.maximum(best_inside, pad(best_inside[:, 1:], (0, 1), value=-math.inf))
        kept[..., extra] &= scores[..., extra] >= best_inside
        best_inside = torch.maximum(best_inside, scores[..., extra])
    row, slot, extras = kept.nonzero().cpu().numpy().T
    first, found = windows.first[row] + slot - 1, np.empty(len(row), CANDIDATE)
    found["score"] = scores[kept].float().cpu().numpy()
    found["start"], found["end"] = corpus.tokens.starts[first], corpus.tokens.ends[first + extras]
    yield from np.split(found, row.searchsorted(np.arange(1, len(windows))))
