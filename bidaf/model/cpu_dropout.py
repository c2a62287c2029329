"""The same dropout, and attention with it, at a fraction of what torch's own cost on a CPU.

torch draws its masks one number at a time, and runs attention with dropout in float32. Together they
take half of a DistilBERT step.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from bidaf.model.layers import masked


class FastDropout(TorchFunctionMode):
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
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(states.numel() // 4 + 1)
    kept = bits.view(np.uint16)[: states.numel()] >= int(p * 2**16)
    return states * torch.from_numpy(kept.view(np.uint8)).view(states.shape).to(states.dtype).div_(1 - p)


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        bias = masked(scores.new_zeros(attn_mask.shape), attn_mask) if attn_mask.dtype == torch.bool else attn_mask
        scores = scores.add_(bias)
    return dropout(scores.softmax(-1), dropout_p) @ value
