"""Where sentences begin and end."""

import re

from bidaf.features.vectors import WordVectors
from bidaf.features.words import WordTokenizer

Stretch = tuple[int, int]  # character offsets

_CLOSERS = set(".!?\"'”’)]")
_LONGEST = 120  # tokens; text with no full stops is cut here


def sentences(text: str) -> list[Stretch]:
    """A sentence ends at a blank line, or at a stop that spaCy does not keep with an abbreviation."""
    tokens = WordTokenizer(WordVectors.none()).tokenize([text])
    found: list[Stretch] = []
    stopped, length = False, 0
    for start, end in zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True):
        gap = text[found[-1][1] : start] if found else ""
        closes = not gap and text[start] in _CLOSERS
        if (
            not found
            or length == _LONGEST
            or re.search(r"\n\s*\n", gap)
            or (stopped and not closes and not text[start].islower())
        ):
            found.append((start, end))
            length = 0
        found[-1], length = (found[-1][0], end), length + 1
        stopped = text[start:end] in (".", "!", "?") or (stopped and closes)
    return found
