"""Extractive reading comprehension: point at the answer in a passage, or say that there is none."""

from bidaf.errors import BidafError
lazy from bidaf.inference import Answer, Reader  # lazy, since `--help`, `score` and `check` should not wait for torch
lazy from bidaf.retrieval.index import Index
lazy from bidaf.settings.config import Config
lazy from bidaf.training.launch import Run, train

__all__ = ["Answer", "BidafError", "Config", "Index", "Reader", "Run", "train"]
