"""Building a network whose weights are about to be loaded."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_FILLS = {"uniform_", "normal_", "kaiming_uniform_"}


class Undrawn(TorchFunctionMode):
    """Zeros in place of random weights, in this thread alone. It saves seconds, and spares the caller's seed."""

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        if getattr(function, "__name__", "") in _FILLS:
            tensor = args[0] if args else options["tensor"]
            tensor.detach().zero_()
            return tensor
        return (torch.zeros if function is torch.randn else function)(*args, **options)
