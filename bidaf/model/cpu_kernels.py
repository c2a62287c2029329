"""The same dropout and attention, at a fraction of what torch's own cost on a CPU.

torch draws its masks one number at a time, and its fused attention multiplies at float32's speed even in
bfloat16. Together they take half of a DistilBERT step.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from bidaf.model.layers import dropped, mask_bias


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
    bias = bias + query.new_zeros(*query.shape[:-2], 1, 1)  # for every head
    bias, queries, keys, values = (each.flatten(0, -3) for each in (bias, query, key, value))
    scores = bias.baddbmm(queries, keys.mT, alpha=scale or query.shape[-1] ** -0.5)
    return (dropout(scores.softmax(-1), dropout_p) @ values).unflatten(0, query.shape[:-2])
