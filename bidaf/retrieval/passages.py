"""Cutting a document into passages, each under one heading."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import Any

from bidaf.data.documents.document import Anchor, Document, Unit
from bidaf.features.sentences import Stretch, sentences

_LONGEST = 1100  # characters: about 180 words
_SHORT = 400  # a passage of fewer takes in the next paragraph too
_LONGEST_HEADING = 200
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_HEADING_OR_CODE = re.compile(
    r"(?<![^\r\n])(?:(?P<fence>```)`*+[^`\r\n]*+(?!`)"
    r"|(?P<hashes>#{1,6})[ \t](?P<title>[^\r\n]*)"
    r"|(?P<underlined>\w[^\r\n:]*+)(?:\r\n?|\n)(?P<rule>={3,}|-{3,})[ \t]*+(?![^\r\n]))"
)


@dataclass(frozen=True)
class Passage:
    text: str
    file: str | None  # None for text that was given directly
    heading: str  # with those above it, as in "Workshop > Kiln"
    offset: int  # in its document's text
    unit: Unit = field(repr=False)
    anchors: tuple[Anchor, ...] = field(repr=False)  # with the document's offsets

    @classmethod
    def whole(cls, text: str, file: str | None = None) -> Passage:
        return cls(text, file, "", 0, "line", tuple(Document.plain(text).anchors))

    @property
    def page(self) -> int | None:
        return self.place("page", 0)

    @property
    def line(self) -> int | None:
        return self.place("line", 0)

    def place(self, unit: Unit, at: int) -> int | None:
        """The page or the line of a character of `text`. A document has one or the other."""
        if unit != self.unit:
            return None
        return self.anchors[bisect_right(self.anchors, self.offset + at, key=itemgetter(0)) - 1][1]

    def record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("text", "file", "heading", "page", "line", "offset")}


def passages_of(document: Document, file: str) -> Iterator[Passage]:
    """Slices of its text, which leave out nothing but white space."""
    text, anchors = document.text, document.anchors
    for heading, (low, high) in _sections(text):
        for start, end in _packed(text[low:high]):
            first = bisect_right(anchors, low + start, key=itemgetter(0)) - 1
            own = tuple(anchors[first : bisect_left(anchors, low + end, key=itemgetter(0))])
            yield Passage(text[low + start : low + end], file, heading, low + start, document.unit, own)


def _sections(text: str) -> Iterator[tuple[str, Stretch]]:
    """A heading stays with the text below it, and with a subheading that follows at once."""
    titles: dict[int, str] = {}  # by level
    start, body, in_code = 0, 0, False
    for found in _HEADING_OR_CODE.finditer(text):
        if found["fence"]:
            in_code = not in_code
        elif not in_code:
            level = len(found["hashes"]) if found["hashes"] else 1 + found["rule"].startswith("-")
            if text[body : found.start()].strip() or level <= max(titles, default=0):
                yield " > ".join(titles.values()), (start, found.start())
                start = found.start()
            title = (found["title"] or found["underlined"] or "").strip(" \t#*_")[:_LONGEST_HEADING]
            titles, body = (
                {above: each for above, each in titles.items() if above < level} | {level: title},
                found.end(),
            )
    yield " > ".join(titles.values()), (start, len(text))


def _packed(section: str) -> Iterator[Stretch]:
    held: Stretch | None = None
    for start, end in _pieces(section):
        if held and (held[1] - held[0] >= _SHORT or end - held[0] > _LONGEST + _SHORT):
            yield held
            held = None
        held = (held[0] if held else start, end)
    if held:
        yield held


def _pieces(section: str) -> Iterator[Stretch]:
    """Paragraphs. A long one is cut between sentences, list items or rows, into parts of like length."""
    for low, high in pairwise([0, *(found.end() for found in _BLANK_LINE.finditer(section)), len(section)]):
        if not (paragraph := section[low:high].strip()):
            continue
        low = section.index(paragraph[0], low)
        start, share = 0, len(paragraph) / -(-len(paragraph) // _LONGEST)
        if len(paragraph) > _LONGEST:
            for (_, end), (following, following_end) in pairwise(sentences(paragraph)):
                is_due = (following + following_end) / 2 - start > share and len(paragraph) - following > _SHORT / 2
                if is_due or following_end - start > _LONGEST + _SHORT:
                    yield low + start, low + end
                    start = following
        yield low + start, low + len(paragraph)
