"""What a word-level encoder knows about a word before it sees any context."""

import zlib
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bidaf.features.cache import unpack_words
from bidaf.features.vectors import WordVectors
from bidaf.hardware import to_device

CHARACTERS = 512
_OWN_CHARACTERS = 384  # code points from here on share the remaining numbers
_STEM_LETTERS = 5
_RAREST_RANK = 200_000


class Words(NamedTuple):
    """The distinct words of a batch."""

    vectors: Tensor  # (words, width); zero for a word without one
    characters: Tensor  # (words, char_limit); zero past the word's end
    rarity: Tensor  # (words, 1): log rank in the vector file, from 0 to 1
    keys: Tensor  # (words, 3): hashes of the word, its lower case and its first five letters


class Lexicon:
    def __init__(self, packed_words: np.ndarray, vectors: WordVectors, char_limit: int) -> None:
        words = unpack_words(packed_words)
        self._table = vectors.table
        self._rows = vectors.rows(words)
        points = np.array(words, f"U{char_limit}").view(np.uint32).reshape(-1, char_limit)
        shared = _OWN_CHARACTERS + points % (CHARACTERS - _OWN_CHARACTERS)
        self._characters = np.where(points < _OWN_CHARACTERS, points, shared).astype(np.int16)
        forms = (form for word in words for form in (word, word.lower(), word.lower()[:_STEM_LETTERS]))
        self._keys = np.fromiter((zlib.crc32(form.encode()) for form in forms), np.int64).reshape(-1, 3)

    def describe(self, ids: np.ndarray, device: torch.device) -> Words:
        rows = self._rows[ids]
        known = rows >= 0
        vectors = np.zeros((len(ids), self._table.shape[1]), np.float16)
        vectors[known] = self._table[rows[known]]
        rank = np.where(known, np.minimum(rows, _RAREST_RANK), _RAREST_RANK)
        rarity = (np.log1p(rank) / np.log1p(_RAREST_RANK)).astype(np.float32)
        return Words(
            vectors=to_device(vectors, device).float(),
            characters=to_device(self._characters[ids], device).long(),
            rarity=to_device(rarity[:, None], device),
            keys=to_device(self._keys[ids], device),
        )
