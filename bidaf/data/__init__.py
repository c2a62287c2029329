"""From users' files to checked examples, and from answers back to files."""

from bidaf.data.example import Example, Gold, Label
from bidaf.data.loading import read_examples

__all__ = ["Example", "Gold", "Label", "read_examples"]
