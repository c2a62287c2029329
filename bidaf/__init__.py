"""Extractive reading comprehension: point at the answer in a passage, or say that there is none."""

from importlib import import_module
from typing import TYPE_CHECKING

from bidaf.errors import BidafError

if TYPE_CHECKING:
    from bidaf.inference import Answer, Reader

__all__ = ["Answer", "BidafError", "Reader"]


def __getattr__(name: str) -> object:
    # These two need torch, which `--help`, `score` and `check` should not wait for.
    if name in ("Answer", "Reader"):
        return getattr(import_module("bidaf.inference"), name)
    raise AttributeError(f"module 'bidaf' has no attribute {name!r}")
