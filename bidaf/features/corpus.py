"""Examples with their tokens. A passage is tokenised once, however many questions it has."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from bidaf.data import Example
from bidaf.features.cache import cached
from bidaf.features.tokens import Tokenizer, Tokens
from bidaf.files import content_key


@dataclass(frozen=True)
class Corpus:
    examples: Sequence[Example]
    tokens: Tokens
    passages: np.ndarray  # for each example, the number of its passage among the tokenised texts
    questions: np.ndarray

    @classmethod
    def build(cls, examples: Sequence[Example], tokenizer: Tokenizer, data_dir: Path | None = None) -> "Corpus":
        """Tokenises the examples, through the cache in `data_dir` if there is one."""
        numbers: dict[str, int] = {}
        passages = [numbers.setdefault(example.context, len(numbers)) for example in examples]
        questions = [numbers.setdefault(example.question, len(numbers)) for example in examples]
        texts = list(numbers)
        if data_dir is None:
            tokens = tokenizer.tokenize(texts)
        else:
            key, names = content_key(tokenizer.fingerprint, *texts), [field.name for field in fields(Tokens)]
            tokens = Tokens(**cached(data_dir, "tokens", key, names, lambda: vars(tokenizer.tokenize(texts))))
        return cls(examples, tokens, np.array(passages, np.int64), np.array(questions, np.int64))

    def extent(self, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's first token and number of tokens."""
        return self.tokens.bounds[texts], self.tokens.bounds[texts + 1] - self.tokens.bounds[texts]

    def gold_tokens(self) -> np.ndarray:
        """(examples, 2): the first and last token of each placed answer; (0, -1) where there is none."""
        spans = (
            self.tokens.covering(passage, *span) if (span := example.span) else (0, -1)
            for example, passage in zip(self.examples, self.passages, strict=True)
        )
        return np.fromiter(spans, np.dtype((np.int64, 2)), len(self.examples))
