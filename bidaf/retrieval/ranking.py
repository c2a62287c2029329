"""BM25, by SQLite's FTS5, over each passage's words, its headings and its file's name."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import regex

_WORD = regex.compile(r"[\p{Letter}\p{Number}][\p{Letter}\p{Number}\p{Mark}]*")
_MOST_TERMS = 64
_CANDIDATES_A_MATCH, _SPARES = 200, 20
_STOP_WORDS = """
    a an the of in on at to for by with from as into about and or but if than then so that this these those there
    what which who whom whose when where why how many much is are was were be been being am do does did has have had
    can could would should will may might must i you he she it we they me my your his her its our their them s t
"""
_STOP = frozenset(_STOP_WORDS.split())


class Match(NamedTuple):
    passage: int
    bm25: float
    coverage: float  # the share of the question's words that it has, each weighted by its rarity


def best_matches(connection: sqlite3.Connection, question: str, count: int, passage_count: int) -> Iterator[Match]:
    """The best first, with spares for copies. If there are only `count` passages, even those that share no word."""
    words = dict.fromkeys(_WORD.findall(question.lower()))
    terms = [f'"{word}"' for word in [word for word in words if word not in _STOP] or words][:_MOST_TERMS]
    uses = {term: connection.execute("SELECT count(*) FROM words(?)", [term]).fetchone()[0] for term in terms}
    if not terms:
        return
    # The + keeps SQLite from looking each candidate up by itself, which would count the terms' uses again.
    query = """SELECT rowid, -bm25(words) FROM words(?) WHERE +rowid IN (SELECT rowid FROM words(?))
        ORDER BY 2 DESC LIMIT ?"""
    scores = dict(connection.execute(query, [" OR ".join(terms), " OR ".join(_rarest(uses, count)), _SPARES * count]))
    if passage_count <= count:
        scores |= {passage: scores.get(passage, 0.0) for (passage,) in connection.execute("SELECT id FROM passages")}

    rarity = {term: math.log((passage_count + 2) / (uses[term] + 1)) for term in terms}

    def coverage(passage: int) -> float:
        has = "SELECT 1 FROM words(?) WHERE rowid = ?"
        held = (term for term in terms if uses[term] and connection.execute(has, [term, passage]).fetchall())
        return sum(map(rarity.__getitem__, held)) / sum(rarity.values())

    yield from (Match(passage, score, coverage(passage)) for passage, score in scores.items())


def _rarest(uses: dict[str, int], count: int) -> Iterator[str]:
    """Terms that between them bring enough candidates. A passage with none of them would hardly be among the best."""
    brought = 0
    for term in sorted(uses, key=uses.__getitem__):
        yield term
        if (brought := brought + uses[term]) >= _CANDIDATES_A_MATCH * count:
            return
