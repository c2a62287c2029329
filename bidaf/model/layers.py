"""Dropout, masking and recurrence. No real position ever depends on padding or on its batch mates."""

import torch
from torch import Tensor, nn

from bidaf.runtime.kernels import dropped, mask_bias, run_lstm


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    """The scores, with those of padding so low that a softmax or a maximum passes over them."""
    return scores + mask_bias(mask, scores.dtype)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Dropout(nn.Module):
    """`per_sequence` drops the same features at every position, which makes the mask nearly free to draw."""

    def __init__(self, rate: float, *, per_sequence: bool = False) -> None:
        super().__init__()
        self.rate, self.per_sequence = rate, per_sequence

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return states
        shape = (len(states), 1, states.shape[2]) if self.per_sequence else states.shape
        return dropped(states, shape, self.rate)


class BiLSTM(nn.Module):
    """One LSTM from left to right, and one over each sequence's real tokens reversed."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_size, hidden_size)
        self.leftward = nn.LSTM(input_size, hidden_size)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        steps = states.transpose(0, 1).contiguous()  # (slots, windows, features)
        rightward = run_lstm(self.rightward, steps)
        leftward = _reversed(run_lstm(self.leftward, _reversed(steps, mask)), mask)
        return torch.cat([rightward.transpose(0, 1), leftward.transpose(0, 1)], dim=2)  # (windows, slots, 2 * hidden)


def _reversed(steps: Tensor, mask: Tensor) -> Tensor:
    """Each window's real tokens in reverse, with its padding still after them."""
    window, slot = (torch.arange(size, device=mask.device) for size in mask.shape)
    mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - slot, slot)
    return steps.flatten(0, 1).index_select(0, (mirrored.T * window.shape[0] + window).flatten()).view(steps.shape)
