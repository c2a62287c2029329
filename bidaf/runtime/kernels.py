"""Faster forms of plain operations. Each gives what torch's own does, and a test holds it to that.

On a CPU, torch draws dropout masks one number at a time, and its fused attention multiplies at float32's
speed even in bfloat16. Together they take half of a DistilBERT step.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

# Each worker draws from a generator of its own, since the order in which threads reach a shared one varies.
dropout_generator: ContextVar[torch.Generator | None] = ContextVar("dropout_generator", default=None)

_MASKED = -1e30  # not -inf, whose gradient is NaN


def mask_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """What to add to scores so that a softmax passes over the masked ones. A sum is faster than a fill."""
    return torch.where(mask, 0.0, _MASKED).to(dtype)


def dropped(states: Tensor, mask_shape: Sequence[int], rate: float) -> Tensor:
    if states.is_cpu:  # where torch would draw one number at a time
        size, seed = math.prod(mask_shape), int(torch.randint(2**62, (), generator=dropout_generator.get()))
        bits = np.random.SFC64(seed).random_raw(size // 4 + 1).view(np.uint16)[:size]
        kept = torch.from_numpy((bits >= int(rate * 2**16)).view(np.uint8)).view(mask_shape)
    else:
        kept = torch.rand(mask_shape, device=states.device) >= rate
    return states * kept.to(states.dtype).div_(1 - rate)


def run_lstm(lstm: nn.LSTM, steps: Tensor) -> Tensor:
    """Over (slots, windows, features)."""
    if not steps.is_cuda:
        return lstm(steps)[0]
    # Autocast runs cuDNN's LSTM in float16 even when asked for bfloat16, and small gradients vanish there.
    with torch.autocast("cuda", enabled=False):
        return lstm(steps.to(next(lstm.parameters()).dtype))[0]


def trilinear(left: Tensor, right: Tensor, of_left: Tensor, of_right: Tensor, of_product: Tensor) -> Tensor:
    """The three weights times [l; r; l∘r] for every pair of rows, without building the pairs."""
    return left @ (right * of_product + of_left).mT + (right * of_right).sum(2)[:, None].to(left.dtype)


def stretches(vectors: Tensor, width: int) -> Tensor:
    """Every `width` neighbouring vectors, joined. A linear layer over them is a convolution."""
    count = vectors.shape[1] - width + 1
    return torch.cat([vectors[:, shift : shift + count] for shift in range(width)], dim=2)


class FastKernels(TorchFunctionMode):
    """Swaps in the two functions below, whichever model calls torch's."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if function is functional.dropout:
            function = dropout
        elif function is functional.scaled_dot_product_attention and not options.get("is_causal"):
            function = attention
        return function(*args, **options)


def dropout(states: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if not training or not p:
        return states
    return dropped(states, states.shape, p)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    bias = query.new_zeros(()) if attn_mask is None else attn_mask
    bias = mask_bias(bias, query.dtype) if bias.dtype == torch.bool else bias.to(query.dtype)
    bias = torch.atleast_2d(bias).expand(*query.shape[:-2], -1, -1)  # for every head
    bias, queries, keys, values = (each.flatten(0, -3).contiguous() for each in (bias, query, key, value))
    scores = bias.baddbmm(queries, keys.mT, alpha=scale or query.shape[-1] ** -0.5)
    return (dropout(scores.softmax(-1), dropout_p) @ values).unflatten(0, query.shape[:-2])
