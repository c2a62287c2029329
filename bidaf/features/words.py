"""spaCy's English tokens, split further where spaCy leaves two words joined.

spaCy splits each run of non-blank characters by itself, so it is asked about each distinct run only once
and numpy lays out the rest. Tokens are numbered within the texts at hand, not by a training vocabulary,
so a word first seen at prediction time still gets its characters and its vector.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from itertools import count
from typing import Any

import numpy as np
import regex
lazy import spacy

from bidaf.features.cache import pack_words
from bidaf.features.layout import with_layout
from bidaf.features.piece_vectors import PieceVectors
from bidaf.features.tokens import COMBINING, UNSPACED, Tokens, as_unicode, ranges, running_total
from bidaf.features.vectors import WordVectors

# Bounded, because spaCy's time is quadratic in the length of a run of punctuation.
# A longer run, as of Chinese or Thai, is cut before a letter, which leaves its numbers and accents in place.
_RUN = re.compile(r"\S{1,100}(?:\s+|\Z|(?=[^\W\d\N{THAI CHARACTER SARA AM}]))|\S{1,100}|\s+")
_WORD_AND_STOP = re.compile(r"[A-Za-z]+[a-z][.,;?]")
_INVISIBLE = "\u200b\u200e\u200f\ufeff"  # zero-width spaces and direction marks
# Each of these is a token wherever it stands. Numbers such as -4, 1,000, 3.5, 1/3 and 12:30 stay whole.
_JOIN = regex.compile(
    rf"""
      (?: -{{2,}} | [\p{{Dash_Punctuation}}--\-] | (?<=[\w%\-])[\-−]     # 1911–1913, mid-1990s
        | [\p{{Open_Punctuation}}\p{{Close_Punctuation}}"“”«»]           # Chopin[1]
        | [\p{{Terminal_Punctuation}}--[.,:]] | (?<!\d)[,:] | [,:](?!\d)
        | (?<=\p{{Letter}})/(?=\d) | (?<={COMBINING})[./]
        | [\p{{Currency_Symbol}}\p{{Math_Symbol}}--[+−⁄]]                # US$5, 1024×768
        | {UNSPACED}
      ) {COMBINING}* | [{_INVISIBLE}]
    """,
    regex.VERBOSE | regex.VERSION1,
)
_INSIDE_WORD = regex.compile(rf"(?V1){COMBINING}|(?<=[\p{{Letter}}--{UNSPACED}])[\p{{Letter}}--{UNSPACED}]")
_RULES_VERSION = 3  # raise it when the same text gives other tokens
_MOST_SPACY_WORDS = 500_000
_SPACY_LOCK = threading.Lock()  # its tokeniser writes to a vocabulary and a cache as it reads


@dataclass(frozen=True)
class WordTokenizer:
    vectors: WordVectors | PieceVectors
    marks = 1  # the no-answer slot

    @cached_property
    def fingerprint(self) -> str:
        return f"spacy {version('spacy')}, rules {_RULES_VERSION}"

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        run_ids: dict[str, int] = defaultdict(count().__next__)
        by_text = [np.fromiter(map(run_ids.__getitem__, _RUN.findall(text)), np.int32) for text in texts]
        runs: np.ndarray = np.concatenate([np.empty(0, np.int32), *by_text])

        word_ids: dict[str, int] = defaultdict(count().__next__)
        splits = [_split(run.rstrip()) for run in run_ids]
        pieces = [(word_ids[word], start, len(word), inside) for split in splits for word, start, inside in split]
        ids, offsets, lengths, inside_word = np.array(pieces, np.int32).reshape(-1, 4).T
        pieces_in: np.ndarray = np.fromiter(map(len, splits), np.int64)
        piece = ranges(running_total(pieces_in)[runs], pieces_in[runs])

        # The runs tile each text, so a run begins where the lengths before it add up to.
        run_starts = running_total(np.fromiter(map(len, run_ids), np.int64)[runs])
        text_bounds = running_total(np.fromiter(map(len, by_text), np.int64))
        text_starts = run_starts.take(text_bounds[:-1])
        run_starts = run_starts[:-1] - text_starts.repeat(np.diff(text_bounds))
        starts: np.ndarray = run_starts.astype(np.int32).repeat(pieces_in[runs]) + offsets[piece]
        ends: np.ndarray = starts + lengths[piece]
        bounds = running_total(pieces_in[runs]).take(text_bounds)
        columns = {"ids": ids[piece], "starts": starts, "ends": ends, "inside_word": inside_word.astype(bool)[piece]}
        return with_layout(texts, **columns, bounds=bounds, words=pack_words(word_ids))

    def as_read(self, question: str) -> str:
        """People often leave the mark out, and a reader that has always seen one is then far less accurate."""
        has_mark = any(mark in question for mark in "?？؟") or question.rstrip()[-1:] in ("", ".", "。")
        return question if has_mark else f"{question.rstrip()}?"

    def state(self) -> dict[str, Any]:
        return {"kind": "words"} | self.vectors.state()


@cache
def _english() -> Any:

    english: Any = spacy.blank("en")
    english.vocab.lex_attr_getters = {}  # shapes and stop words, which would be worked out for every new word
    return english.tokenizer


@lru_cache(maxsize=1 << 16)
def _split(run: str) -> tuple[tuple[str, int, bool], ...]:
    """Each token of a run, its offset, and whether it begins inside a word, as "n't" does."""
    with _SPACY_LOCK:
        if run.isascii() and run.isalpha() and run not in _english().rules:  # most runs; spaCy would not split them
            return ((run, 0, False),)
        if _WORD_AND_STOP.fullmatch(run) and run not in _english().rules and run[:-1] not in _english().rules:
            return (run[:-1], 0, False), (run[-1], len(run) - 1, False)
        if len(_english().vocab) > _MOST_SPACY_WORDS:  # it never forgets a word, so a server's would grow for ever
            _english.cache_clear()
        run, start, tokens = as_unicode(run), 0, []
        for word in _words(run):
            if word not in _INVISIBLE:
                tokens.append((word, start, start > 0 and bool(_INSIDE_WORD.match(run, start))))
            start += len(word)
        return tuple(tokens)


def _words(run: str) -> Iterator[str]:
    """spaCy's tokens of a run, each split at its joins. Nothing is left out."""
    english, end = _english(), 0
    for word in [token.text for token in english(run)]:
        start, end = end, end + len(word)
        joins = [] if word.isascii() and word.isalnum() else list(_JOIN.finditer(run, start, end))
        if not joins or _stays_whole(word):
            yield word
            continue
        for join in joins:
            if start < join.start():
                yield from (token.text for token in english(run[start : join.start()]))
            yield join[0]
            start = join.end()
        yield from (token.text for token in english(run[start:end]))


def _stays_whole(word: str) -> bool:
    """Emoticons and other plain punctuation, and web addresses, but not a Markdown link to one."""
    return word.isascii() and (not any(map(str.isalnum, word)) or bool("](" not in word and _english().url_match(word)))
