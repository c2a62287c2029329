"""Where sentences begin and end."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bidaf.features.layout import item_edges

Stretch = tuple[int, int]  # character offsets

_CLOSERS = "\"'”’)\\]」』）*_"
_END = re.compile(
    r"[.!?।؟。！？\n]"  # by itself first, so that the search can skip to it
    rf"(?:(?<=\n)[ \t\r]*\n|(?<=[。！？])[。！？{_CLOSERS}]*|(?<!\n)[{_CLOSERS}]*+(?=\s++(\S))"
    r"|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z]))"  # where paragraphs were joined with no blank
)
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'’°])(?:[A-Za-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Rev|Sen|Inc|Ltd|Co|Corp|No|no|Fig|vs|al|cf|pp|approx"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Ph\.D)|(?m:^)[ \t]*\d{1,3})\Z"  # the last is a list's number
)
_LONGEST = 600  # characters; text with no full stops is cut here, at a blank if it has any
_PIECE = re.compile(rf"\S(?:.{{0,{_LONGEST}}}\S(?!\S)|\S{{0,{_LONGEST}}})", re.DOTALL)
_REACH = 1000  # characters on each side of a span that are searched for its sentence's ends


def sentences(text: str) -> list[Stretch]:
    """A sentence ends at a blank line, a list item, a table's row, or a stop that is not an abbreviation's."""
    items = item_edges(text) if "\n" in text or "\r" in text else ()
    line_edges = (edge for edge in items if text[edge - 1] in "\r\n" or text[edge : edge + 1] in "\r\n")
    edges = sorted({0, *_stops(text), *line_edges, len(text)})
    return [piece.span() for start, end in pairwise(edges) for piece in _PIECE.finditer(text, start, end)]


def _stops(text: str) -> Iterator[int]:
    for found in _END.finditer(text):
        shortened = found[0] == "." and _ABBREVIATION.search(text, max(0, found.start() - 8), found.start())
        if not shortened and not (found[1] or "").islower():
            yield found.end()


def sentence_around(text: str, start: int, end: int) -> Stretch:
    """The sentences that a span touches."""
    low = max(0, start - _REACH)
    touched = [(low + a, low + b) for a, b in sentences(text[low : end + _REACH]) if low + a < end and start < low + b]
    return min(start, *(first for first, _ in touched), end), max(end, *(last for _, last in touched), start)
