"""The public way to ask questions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bidaf.checkpoint import Model, load_model
from bidaf.data import Example
from bidaf.errors import BidafError
from bidaf.hardware import Hardware
from bidaf.inference.decoding import Answer, Reading, decide
from bidaf.inference.scanning import Scanner, ScanOptions
from bidaf.settings import AnswerSettings, HardwareSettings, build, flatten, names_of


class Reader:
    def __init__(self, scanner: Scanner) -> None:
        self.scanner = scanner

    @classmethod
    def load(cls, source: str | Path, **settings: Any) -> "Reader":
        """From a checkpoint or a run folder.

        `settings` may hold `device` and `precision`, and `abstain`, `threshold` and `max_ans_len` to
        override the stored ones.
        """
        known = names_of(HardwareSettings, AnswerSettings)
        if unknown := settings.keys() - set(known):
            raise BidafError(f"Reader.load has no setting {min(unknown)}; it takes {', '.join(known)}.")
        model = overridden(load_model(source), build(AnswerSettings, settings))
        hardware = Hardware.pick(build(HardwareSettings, settings), recurrent=model.network.encoder.recurrent)
        model.network.to(hardware.device).eval()
        return cls(Scanner(model, hardware))

    @property
    def threshold(self) -> float:
        """The score that an answer needs; -inf for a reader that never abstains."""
        decoding = self.scanner.model.decoding
        return decoding.threshold if decoding.abstain else -math.inf

    def answer(self, question: str, context: str) -> Answer:
        return self.answer_many([(question, context)])[0]

    def answer_many(self, pairs: Iterable[tuple[str, str]], batch_size: int = 32) -> list[Answer]:
        """An answer for each (question, context), in order."""
        examples = [Example(question=question, context=context) for question, context in pairs]
        return self.decide(examples, self.scan(examples, ScanOptions(batch_size=batch_size)))

    def top_answers(self, question: str, contexts: str | Iterable[str], k: int = 5) -> list[Answer]:
        """The best `k` distinct spans over all the passages, whether or not they reach the threshold."""
        passages = [contexts] if isinstance(contexts, str) else list(contexts)
        examples = [Example(question=question, context=context) for context in passages]
        answers = [
            decide(span, passages[number], self.threshold, number, forced=True)
            for number, reading in enumerate(self.scan(examples, ScanOptions(k=k)))
            for span in reading.spans
        ]
        return sorted(answers, key=lambda answer: -answer.score)[:k]

    def scan(self, examples: Sequence[Example], options: ScanOptions) -> list[Reading]:
        return self.scanner.scan(examples, options)

    def decide(self, examples: Sequence[Example], readings: Sequence[Reading]) -> list[Answer]:
        pairs = zip(examples, readings, strict=True)
        return [decide(reading.best, example.context, self.threshold) for example, reading in pairs]


def overridden(model: Model, wishes: AnswerSettings) -> Model:
    given = {name: value for name, value in flatten(wishes).items() if value is not None}
    decoding = replace(model.decoding, **given)
    if wishes.threshold is not None and not decoding.abstain:
        raise BidafError("--threshold has no effect on a reader that never abstains; add --abstain true.")
    return replace(model, decoding=decoding)
