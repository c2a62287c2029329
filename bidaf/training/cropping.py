"""Early in training, a reader sees only the stretch of each passage that bears on its question.

That halves the cost of a step, and matching is learnt sooner among fewer distractions. The last part of
training reads whole windows, as answering does.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bidaf.features.tokens import Tokens
from bidaf.features.windows import Windows

CROPPED_SHARE = 0.8  # of a run's steps
_SENTENCE = 20  # tokens


class Cropper:
    def __init__(self, tokens: Tokens, size: int, seed: int) -> None:
        self._ids, self._size, self._seed = tokens.ids, size, seed
        uses = np.bincount(tokens.ids)
        self._surprise = np.log(uses.max() / np.maximum(uses, 1))

    def __call__(self, windows: Windows, step: int) -> Windows:
        """Each keeps its answer, somewhere near the middle; with none, what comes closest to being one."""
        holds_answer, nearest = windows.start > 0, self._most_like_question(windows)
        low = np.where(holds_answer, windows.start - 1, nearest)
        high = np.where(holds_answer, windows.end, np.minimum(nearest + min(_SENTENCE, self._size), windows.length))
        length = np.clip(self._size, high - low, windows.length)
        random = np.random.Generator(np.random.Philox(self._seed, counter=step << 64))
        wanted = (low + high - length) // 2 + random.integers(-self._size, self._size, len(windows)) // 3
        offset = np.clip(wanted, np.maximum(high - length, 0), np.minimum(low, windows.length - length))
        start, end = (np.where(holds_answer, slot - offset, 0) for slot in (windows.start, windows.end))
        return replace(windows, first=windows.first + offset, length=length, start=start, end=end)

    def _most_like_question(self, windows: Windows) -> np.ndarray:
        """Where a sentence's length of tokens begins that has the most of the question's rarer words."""
        passage = self._padded(windows.first, windows.length, -1)
        question = self._padded(windows.question_first, windows.question_length, -2)
        shared = (passage[..., None] == question[:, None]).any(2) * self._surprise[passage]
        return sliding_window_view(shared, min(_SENTENCE, shared.shape[1]), axis=1).sum(2).argmax(1)

    def _padded(self, first: np.ndarray, length: np.ndarray, padding: int) -> np.ndarray:
        place = np.arange(length.max())
        return np.where(place < length[:, None], self._ids.take(first[:, None] + place, mode="clip"), padding)
