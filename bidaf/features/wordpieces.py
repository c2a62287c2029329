"""A transformer's own tokeniser.

It is shown one character for each run of blanks. Byte-level tokenisers have pieces for line ends and tabs, which a
reader takes for the end of an answer, so that character is a space unless a paragraph, list item or field ends there.
"""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import regex
lazy from tokenizers import Regex, Tokenizer, normalizers

from bidaf.data import hub
from bidaf.errors import BidafError
from bidaf.features.cache import pack_words
from bidaf.features.layout import item_edges, with_layout
from bidaf.features.tokens import COMBINING, UNSPACED, Tokens, as_unicode, running_total
from bidaf.files import content_key

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_PARTS_AT_ONCE = 100
_PART_CHARACTERS = 5000
_CUT = re.compile(r"(?<=\S)\s")
_ODD_BLANKS = re.compile(r"\s{2,}|[^\S ]")
_RULES_VERSION = 3  # raise it when the same text gives other tokens
_SPACED_LETTER = rf"[[\p{{Letter}}\p{{Number}}{COMBINING}]--{UNSPACED}]"


class Part(NamedTuple):
    """A stretch of the model's input: the question, the passage, or special tokens."""

    role: int | None  # 0 for the question, 1 for the passage
    ids: list[int]
    segment: int


@dataclass(frozen=True)
class WordpieceTokenizer:
    files: dict[str, str]  # the text of FILES: the model, but for its weights

    @classmethod
    def from_pretrained(cls, name: str) -> WordpieceTokenizer:
        with TemporaryDirectory() as folder:
            for auto_class in ("AutoConfig", "AutoTokenizer"):
                hub.pretrained(auto_class, name).save_pretrained(folder)
            if not all((Path(folder) / file).exists() for file in FILES):
                raise BidafError(f"{name} has no fast tokeniser, which answers need for their offsets.")
            tokenizer = cls({file: (Path(folder) / file).read_text(encoding="utf-8") for file in FILES})
        if tokenizer._backend.get_vocab_size() <= len(tokenizer._backend.get_added_tokens_decoder()):
            raise BidafError(f"{name} has no tokeniser files; save its tokeniser into the same folder.")
        return tokenizer

    @cached_property
    def _backend(self) -> Any:
        return backend_of(self.files["tokenizer.json"])

    @cached_property
    def layout(self) -> list[Part]:
        """How this model joins a question and a passage, as in `[CLS] question [SEP] passage [SEP]`."""
        pair = self._backend.encode("a", "b")
        tokens = zip(pair.special_tokens_mask, pair.sequence_ids, pair.type_ids, pair.ids, strict=True)
        runs = groupby(tokens, key=lambda token: (token[0], token[2]))
        roles = iter((0, 1))
        return [
            Part(None if special else next(roles), [token[3] for token in run], segment)
            for (special, segment), run in runs
        ]

    @property
    def marks(self) -> int:
        return sum(len(part.ids) for part in self.layout if part.role is None)

    @cached_property
    def fingerprint(self) -> str:
        return content_key(_RULES_VERSION, self.files["tokenizer.json"])

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        # The tokeniser takes hundreds of bytes a character, so it is given a bounded amount at a time.
        parts = ((number, *part) for number, text in enumerate(texts) for part in _parts(text))
        rows, counts = [np.empty((4, 0), np.int32)], np.zeros(len(texts), np.int64)
        while some := list(islice(parts, _PARTS_AT_ONCE)):
            numbers, offsets, stretches = zip(*some, strict=True)
            shown = [*map(_as_shown, stretches)]
            encodings = self._backend.encode_batch(shown, add_special_tokens=False)
            rows.append(_columns(stretches, shown, encodings, offsets))
            np.add.at(counts, list(numbers), [*map(len, encodings)])
        ids, starts, ends, inside_word = np.hstack(rows)
        columns = {"ids": ids, "starts": starts, "ends": ends, "inside_word": inside_word.astype(bool)}
        return with_layout(texts, **columns, bounds=running_total(counts), words=pack_words([]))

    def as_read(self, question: str) -> str:
        return question

    def standalone(self) -> str:
        """A tokenizer.json that treats blanks as `tokenize` does in prose, for programs that have only that file."""
        backend = backend_of(self.files["tokenizer.json"])
        within_paragraph = Regex(r"(?<!\s)(?![^\S\n]*\n[^\S\n]*\n\s*+(?!\p{Ll}))\s+")
        blanks = [normalizers.Replace(within_paragraph, " "), normalizers.Replace(Regex(r"\s{2,}"), "\n")]
        backend.normalizer = normalizers.Sequence([normalizers.Strip(), *blanks, *filter(None, [backend.normalizer])])
        return backend.to_str()

    def state(self) -> dict[str, Any]:
        return {"kind": "wordpieces", "files": self.files}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> WordpieceTokenizer:
        return cls({file: state["files"][file] for file in FILES})


def backend_of(tokenizer_json: str) -> Any:
    backend = Tokenizer.from_str(tokenizer_json)
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = True  # "[SEP]" in a user's text is only text
    return backend


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Stretches with their offsets. Where it can, it cuts before a blank, at which a tokeniser starts afresh."""
    text = text.rstrip()
    start = len(text) - len(text.lstrip())
    while len(text) > (latest := start + 2 * _PART_CHARACTERS):
        cut = _CUT.search(text, latest - _PART_CHARACTERS, latest)
        end = cut.start() if cut else latest
        yield start, as_unicode(text[start:end])
        start = end
    yield start, as_unicode(text[start:])


def _as_shown(text: str) -> str:
    edges = sorted(item_edges(text)) if "\n" in text else []

    def shown(blanks: re.Match[str]) -> str:
        start, end = blanks.span()
        line_ends = blanks[0].count("\n")
        ends_item = bisect_left(edges, start) < bisect_right(edges, end)
        ends_paragraph = line_ends > 1 and not text[end : end + 1].islower()
        return "\n" if line_ends and (ends_item or ends_paragraph) else " "

    return _ODD_BLANKS.sub(shown, text)


def _columns(
    parts: Sequence[str], shown: Sequence[str], encodings: Sequence[Any], offsets: Sequence[int]
) -> np.ndarray:
    """For the encodings of some parts as they were shown: ids, offsets into the texts, and where a word goes on."""
    # The parts are worked on as one text, since numpy's calls would cost more than a short question's tokens.
    text, part = "\0".join(parts), np.repeat(np.arange(len(parts)), [*map(len, encodings)])
    part_start, shown_start = (
        running_total(np.array([len(each) + 1 for each in texts]))[part] for texts in (parts, shown)
    )
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
    word_ids = np.fromiter(chain.from_iterable(encoding.word_ids for encoding in encodings), np.int64)
    edges = np.fromiter(chain.from_iterable(chain.from_iterable(each.offsets for each in encodings)), np.int64)
    points = np.frombuffer(f"{text} ".encode("utf-32-le"), "<u4")
    blank = np.strings.isspace(points.view("<U1"))
    combining, letter = _members(COMBINING)[points], _members(_SPACED_LETTER)[points]

    # Offsets leave out the blanks that some tokenisers count in, so a piece of white space is empty.
    filled = np.flatnonzero(~blank)
    filled_as_shown = np.flatnonzero(~blank[~(blank & _previous(blank, False))])
    first, past_last = filled_as_shown.searchsorted(edges.reshape(-1, 2).T + shown_start)
    starts = np.concatenate([filled, [len(text)]])[first]
    ends = np.maximum(np.concatenate([[-1], filled])[past_last] + 1, starts)

    # XLM-R has pieces such as "-1913". A dash that joins two words is no part of the second.
    dash = _members(r"\p{Dash_Punctuation}")[points]
    starts += dash[starts] & (letter | dash)[starts - 1] & (ends > starts + 1) & letter[ends - 1]

    # A piece keeps the accents that its tokeniser stripped or composed.
    if combining.any():
        bases = np.flatnonzero(~combining)
        ends = np.maximum(ends, np.minimum(bases[bases.searchsorted(ends)], np.append(starts[1:], len(text))))

    # Some tokenisers call "Paris," or a whole Chinese sentence one word, and some begin a new one at each vowel sign.
    same_word = (word_ids == _previous(word_ids, -1)) | combining[starts - 1]
    same_character = (starts < _previous(ends, 0)) | (combining[starts] & ~blank[starts - 1])
    inside_word = (same_character | (same_word & letter[starts] & letter[starts - 1])) & (part == _previous(part, -1))
    shift = np.array(offsets)[part] - part_start
    return np.array([ids, starts + shift, ends + shift, inside_word], np.int32)


def _previous(values: np.ndarray, first: int) -> np.ndarray:
    return np.concatenate([[first], values])[:-1]


@cache
def _members(character_class: str) -> np.ndarray:
    """For every code point, whether the class has it."""
    every_character = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    members = np.zeros(len(every_character), bool)
    for run in regex.finditer(f"(?V1){character_class}+", every_character):
        members[run.start() : run.end()] = True
    return members
