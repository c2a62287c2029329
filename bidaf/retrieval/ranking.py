"""BM25, by SQLite's FTS5, over each passage's words, its headings and its file's name."""

import math
import sqlite3
from typing import NamedTuple

import regex

_WORD = regex.compile(r"[\p{Letter}\p{Number}][\p{Letter}\p{Number}\p{Mark}]*")
_MOST_TERMS = 64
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


def best_matches(connection: sqlite3.Connection, question: str, count: int, passage_count: int) -> list[Match]:
    words = dict.fromkeys(_WORD.findall(question.lower()))
    terms = [f'"{word}"' for word in [word for word in words if word not in _STOP] or words][:_MOST_TERMS]
    if not terms:
        return []
    query = "SELECT rowid, -bm25(words) FROM words WHERE words MATCH ? ORDER BY 2 DESC LIMIT ?"
    scores = dict(connection.execute(query, [" OR ".join(terms), count]))

    covered, total = dict.fromkeys(scores, 0.0), 0.0
    among_best = f"group_concat(rowid) FILTER (WHERE rowid IN ({','.join(map(str, scores))}))"
    for term in terms:
        uses, holders = connection.execute(f"SELECT count(*), {among_best} FROM words(?)", [term]).fetchone()
        total += (rarity := math.log((passage_count + 2) / (uses + 1)))
        for passage in holders.split(",") if holders else ():
            covered[int(passage)] += rarity
    return [Match(passage, score, covered[passage] / total) for passage, score in scores.items()]
