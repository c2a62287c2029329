"""From a trained network to answers and their scores."""

from bidaf.inference.judging import Answer
from bidaf.inference.reader import Reader

__all__ = ["Answer", "Reader"]
