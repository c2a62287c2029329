"""How each token stands on the page: what tokenisers throw away with the white space, as bit flags."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bidaf.features.tokens import Tokens, running_total

# What a network may be shown.
BEGINS_LINE, ENDS_LINE, CAPITALISED, ATTACHED = 1, 2, 4, 8
SHOWN_COMBINATIONS = 16
# What the decoder obeys: an answer stays within one item, and neither begins nor ends with markup.
BEGINS_ITEM, MARKUP = 16, 32
_INLINE = 64  # bold, code and link marks, which no reader is shown: one that never saw them shuns the words inside

_IS_CAPITAL = np.array([chr(code).isupper() for code in range(256)])
_MAY_HAVE_STRUCTURE = "\n\r*_`~#•|["
_LINE = r"(?<![^\r\n])[ \t]*"
_BULLET = re.compile(rf"{_LINE}([-*+•◦▪‣–](?: \[[ xX]\])?)[ \t]")
_NUMBERED = re.compile(rf"{_LINE}((\d{{1,3}})[.)])[ \t]")
_HEADING = re.compile(rf"{_LINE}(#{{1,6}})[ \t][^\r\n]*")
_TABLE_ROW = re.compile(rf"{_LINE}\|[^\r\n]*\|")
_FIELD = re.compile(rf"{_LINE}[*_]{{0,2}}[^\W\d_][\w#/'’.-]*(?: [\w#/'’.()-]+){{0,3}}[*_]{{0,2}}:[*_]{{0,2}}[ \t]")
# Not `__init__` or `*.log`, which are names.
_EMPHASIS = re.compile(
    r"(?<![\w*])(\*{1,3}|_{1,3}|`{1,3}|~~)(?![\s*_`.]|(?<=__)[a-z_]+__).{0,300}?[^\s*](\1)(?![\w*])", re.DOTALL
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n(?=\S)")
_LINK = re.compile(r"(\[)[^\[\]\n]{1,200}(\]\([^()\s]{1,500}\))")


def with_layout(texts: Sequence[str], **columns: np.ndarray) -> Tokens:
    """From a tokeniser's columns of `Tokens`, which are all but `layout`."""
    columns["layout"] = _flags(texts, columns["starts"], columns["ends"], columns["bounds"])
    if (hidden := (columns["layout"] & _INLINE) > 0).any():
        columns |= {name: column[~hidden] for name, column in columns.items() if name not in ("bounds", "words")}
        columns["bounds"] = running_total(~hidden)[columns["bounds"]]
    return Tokens(**columns)


def _flags(texts: Sequence[str], starts: np.ndarray, ends: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    flags = np.zeros(len(starts), np.uint8)
    if not len(starts):
        return flags
    # One byte a character, with "?" for the rest of Unicode, so that offsets hold.
    characters = np.frombuffer("\n".join([*texts, ""]).encode("latin-1", errors="replace"), np.uint8)
    text_starts = running_total(np.array([len(text) + 1 for text in texts]))
    positions: np.ndarray = starts + np.repeat(text_starts[:-1], np.diff(bounds))
    flags[_IS_CAPITAL[characters[positions]]] = CAPITALISED
    flags[starts == np.roll(ends, 1)] |= ATTACHED

    items, markup = [], []
    for text, offset in zip(texts, text_starts.tolist(), strict=False):
        if any(sign in text for sign in _MAY_HAVE_STRUCTURE):
            items += [offset + place for place in item_edges(text)]
            markup += [(offset + start, offset + end, MARKUP) for start, end in _block_markup(text)]
            markup += [(offset + start, offset + end, _INLINE) for start, end in _inline_markup(text)]
    for start, end, flag in markup:
        first, stop = positions.searchsorted([start, end])
        # A token that reaches past the mark, such as "`Mira", holds text too.
        flags[first:stop][positions[first:stop] + (ends[first:stop] - starts[first:stop]) <= end] |= flag
    if not len(shown := np.flatnonzero((flags & _INLINE) == 0)):
        return flags

    # A token stands where it would if the hidden marks were not there.
    flags[shown[1:]] &= flags[shown[:-1] + 1] | ~np.uint8(ATTACHED)
    breaks = np.flatnonzero((characters == ord("\n")) | (characters == ord("\r")))
    line_firsts = positions[shown].searchsorted(np.append(breaks, 0)) % len(shown)
    flags[shown[line_firsts]] |= BEGINS_LINE
    flags[shown[line_firsts - 1]] |= ENDS_LINE
    flags[shown[line_firsts]] &= ~np.uint8(ATTACHED)
    following = positions[shown].searchsorted(items)
    flags[shown[following[following < len(shown)]]] |= BEGINS_ITEM
    return flags


def item_edges(text: str) -> Iterator[int]:
    """Where a list item, heading, table cell or `key: value` line begins, or the text after one does."""
    if markers := [marker.start() for marker in _list_markers(text)]:
        yield from markers
        yield from (found.end() for found in _PARAGRAPH_BREAK.finditer(text, min(markers)))
    yield from (edge for heading in _HEADING.finditer(text) for edge in heading.span())
    yield from (start for start, _ in _cell_walls(text))
    if len(fields := [field.start() for field in _FIELD.finditer(text)]) > 1:  # one alone may be wrapped prose
        yield from fields


def _block_markup(text: str) -> Iterator[tuple[int, int]]:
    yield from (marker.span(1) for marker in (*_list_markers(text), *_HEADING.finditer(text)))
    yield from _cell_walls(text)


def _inline_markup(text: str) -> Iterator[tuple[int, int]]:
    yield from (pair.span(side) for pattern in (_EMPHASIS, _LINK) for pair in pattern.finditer(text) for side in (1, 2))


def _list_markers(text: str) -> list[re.Match[str]]:
    """Wrapped prose can begin a line with "12. Then" or a dash, so one such line alone is no list."""
    bullets, numbered = list(_BULLET.finditer(text)), list(_NUMBERED.finditer(text))
    if len(bullets) == 1 and bullets[0][1] in "-–+" and text[: bullets[0].start()].rstrip()[-1:].isalnum():
        bullets = []
    numbers = {int(found[2]) for found in numbered}
    return [*bullets, *(each for each in numbered if numbers & {int(each[2]) - 1, int(each[2]) + 1})]


def _cell_walls(text: str) -> Iterator[tuple[int, int]]:
    for row in _TABLE_ROW.finditer(text):
        yield from ((at, at + 1) for at, character in enumerate(row[0], row.start()) if character == "|")
