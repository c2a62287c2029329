"""Windows as padded tensors."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bidaf.features.corpus import Corpus
from bidaf.features.layout import MARKUP
from bidaf.features.lexicon import Lexicon, Words
from bidaf.features.tokens import Tokenizer
from bidaf.features.windows import Windows
from bidaf.features.words import WordTokenizer
from bidaf.runtime.hardware import to_device
from bidaf.settings import ModelSettings


@dataclass(frozen=True)
class Batch:
    """Slot 0 of `passage` and `question` holds no token: the encoder fills it, and it means "no answer"."""

    passage: Tensor  # (windows, slots): wordpiece ids, or rows of `words`
    passage_mask: Tensor  # true on slot 0 and on real tokens
    question: Tensor
    question_mask: Tensor
    can_start: Tensor  # where an answer may begin, which is never inside a word
    can_end: Tensor
    layout: Tensor  # each passage slot's flags; see layout.py
    start: Tensor  # (windows,): the gold answer's slots
    end: Tensor
    words: Words | None
    most_tokens: int | None  # in a window, its question included; an exported graph does not know


class Batcher:
    def __init__(self, corpus: Corpus, tokenizer: Tokenizer, settings: ModelSettings, device: torch.device):
        self._tokens = corpus.tokens
        self._inside_word = np.append(corpus.tokens.inside_word, False)
        self._device = device
        self._lexicon = None
        if isinstance(tokenizer, WordTokenizer):
            self._lexicon = Lexicon(corpus.tokens.words, tokenizer.vectors, settings.char_limit)

    def __call__(self, windows: Windows) -> Batch:
        passage_at, passage_mask = _slots(windows.first, windows.length)
        question_at, question_mask = _slots(windows.question_first, windows.question_length)
        ids = self._tokens.ids[np.hstack([passage_at, question_at])].astype(np.int64)
        words = None
        if self._lexicon:
            distinct, rows = np.unique(ids, return_inverse=True)
            words = self._lexicon.describe(np.resize(distinct, rounded(len(distinct), 64)), self._device)
            ids = rows.reshape(ids.shape)
        passage, question = np.hsplit(ids, [passage_at.shape[1]])
        is_token = passage_mask & (np.arange(passage.shape[1]) > 0)
        is_token &= self._tokens.starts[passage_at] < self._tokens.ends[passage_at]  # not a piece of white space
        layout = self._tokens.layout[passage_at] * is_token
        is_token &= (layout & MARKUP) == 0
        arrays = {
            "layout": layout,
            "passage": passage,
            "passage_mask": passage_mask,
            "question": question,
            "question_mask": question_mask,
            "can_start": is_token & ~self._inside_word[passage_at],
            "can_end": is_token & ~self._inside_word[passage_at + 1],
            "start": windows.start,
            "end": windows.end,
        }
        tensors = {name: to_device(array, self._device) for name, array in arrays.items()}
        return Batch(**tensors, words=words, most_tokens=int((windows.length + windows.question_length).max()))


def _slots(first: np.ndarray, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat token position of every slot (any valid one where there is no token), and the mask."""
    slot = np.arange(rounded(length.max() + 1, 8))
    mask = slot <= length[:, None]
    return np.where(mask & (slot > 0), first[:, None] + slot - 1, 0), mask


def rounded(size: int, smallest_step: int) -> int:
    """Up to one of eight sizes an octave, because CPU kernels are compiled anew for every shape."""
    step = max(smallest_step, 1 << max(int(size).bit_length() - 4, 0))
    return -(-size // step) * step
