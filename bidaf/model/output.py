"""Output layers: from an encoder's states to a loss, and to a score for every span."""

import torch
from torch import Tensor, nn

from bidaf.features.batches import Batch
from bidaf.model.encoder import Encoding
from bidaf.model.layers import masked

_PAIR_WIDTH = 32
_LENGTHS = 32  # longer spans share one length bias


class IndependentOutput(nn.Module):
    """P(start) · P(end)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = nn.Linear(width, 1)
        self.end = nn.Linear(width, 1)

    def span_losses(self, encoding: Encoding, batch: Batch, starts: Tensor, ends: Tensor) -> Tensor:
        """The negative log-likelihood of each span; all three are (windows, spans)."""
        of_starts = self.start_logits(encoding, batch).log_softmax(1).gather(1, starts)
        of_ends = self.end_logits(encoding, batch, starts).log_softmax(2).expand(-1, starts.shape[1], -1)
        return -of_starts - of_ends.gather(2, ends[..., None])[..., 0]

    def span_scores(self, encoding: Encoding, batch: Batch, longest: int) -> tuple[Tensor, Tensor]:
        """(windows, start slot, length - 1) for the spans, legal or not, and (windows,) for no answer."""
        windows, slots = batch.passage.shape
        slot = torch.arange(slots, device=batch.passage.device)
        end_slots = (slot[:, None] + slot[:longest]).clamp(max=slots - 1).expand(windows, -1, -1)
        end_logits = self.end_logits(encoding, batch, slot[None]).expand(-1, slots, -1)
        scores = self.start_logits(encoding, batch)[..., None] + end_logits.gather(2, end_slots)
        return scores, scores[:, 0, 0]

    def start_logits(self, encoding: Encoding, batch: Batch) -> Tensor:
        return masked(self.start(encoding.start_states)[..., 0], batch.passage_mask)

    def end_logits(self, encoding: Encoding, batch: Batch, starts: Tensor) -> Tensor:
        """(windows, starts, end slots) for `starts` of (windows or 1, starts). Here one row serves them all."""
        return masked(self.end(encoding.end_states)[..., 0], batch.passage_mask)[:, None]


class ConditionalOutput(IndependentOutput):
    """P(start) · P(end | start): an end's logit gains a bilinear term with the start, and a length bias."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.start_query = nn.Linear(width, _PAIR_WIDTH)
        self.end_key = nn.Linear(width, _PAIR_WIDTH, bias=False)
        self.length_bias = nn.Parameter(-torch.arange(1.0, _LENGTHS + 1).log())

    def end_logits(self, encoding: Encoding, batch: Batch, starts: Tensor) -> Tensor:
        """log P(end | start). An answer ends at or after its start; "no answer" ends where it starts."""
        distance = torch.arange(batch.passage.shape[1], device=starts.device) - starts[..., None]
        legal = (distance == 0) | ((distance > 0) & (starts[..., None] > 0))
        length_bias = masked(self.length_bias[distance.clamp(0, _LENGTHS - 1)], legal)
        logits = super().end_logits(encoding, batch, starts) + length_bias

        window = torch.arange(logits.shape[0], device=starts.device)[:, None]
        queries = self.start_query(encoding.start_states[window, starts])  # (windows, starts, pair width)
        keys = self.end_key(encoding.end_states)  # (windows, end slots, pair width)
        return logits.baddbmm_(queries, keys.mT, alpha=_PAIR_WIDTH**-0.5).log_softmax(2)


OUTPUT_LAYERS = {"independent": IndependentOutput, "conditional": ConditionalOutput}
