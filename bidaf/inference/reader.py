"""The public way to ask questions."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from dataclasses import replace
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from bidaf.data import Example
from bidaf.errors import BidafError, require_count
from bidaf.inference.ensemble import in_agreement, predict_together
from bidaf.inference.prediction import Answer, Prediction, decide
from bidaf.inference.predictor import PredictOptions, Predictor
from bidaf.inference.sourced import SourcedAnswer, distinct_answers, worth_reading
from bidaf.inference.spans import Reading
from bidaf.model.low_rank import merge_low_rank_updates
from bidaf.model.network import import_plugins
from bidaf.retrieval.index import Index
from bidaf.runtime.hardware import Hardware
from bidaf.runtime.linear import speed_up
from bidaf.settings import BUNDLED_READER
from bidaf.settings.config import ReaderConfig
from bidaf.settings.decoding import Calibration
from bidaf.storage.checkpoint import Model
from bidaf.storage.pretrained import open_model

log = logging.getLogger(__name__)

_QUESTIONS_AT_ONCE = 200


class Reader:
    """Answers questions about passages of any length. Threads may share one."""

    def __init__(self, *members: Predictor) -> None:
        if not members or not all(isinstance(member, Predictor) for member in members):
            raise BidafError("Make a reader with Reader.load(), Reader.load(path) or Reader.load([path, ...]).")
        self.members = in_agreement(members)

    @classmethod
    def load(cls, source: str | Path | Sequence[str | Path] = BUNDLED_READER, **settings: Any) -> Reader:
        """From a checkpoint, a run folder, or a Hugging Face name or folder; by default, the bundled reader.

        A list makes an ensemble. `settings` may hold `device`, `precision` and `operating_point`, and `abstain`,
        `threshold` and `max_ans_len` to override the stored ones. A reader that was trained with your own `encoder`
        or `output` needs that setting again.
        """
        if "device" in settings:
            settings["device"] = str(settings["device"])
        sources = [*source] if isinstance(source, Iterable) and not isinstance(source, str) else [source]
        if not sources or not all(isinstance(each, str | Path) for each in sources):
            raise BidafError(f"Reader.load takes names or paths, such as a run's folder, not {source!r:.60}.")
        return cls.configured(sources, ReaderConfig.load(**settings))

    @classmethod
    def configured(cls, sources: Sequence[str | Path], config: ReaderConfig) -> Reader:
        for flag, names in vars(config.plugins).items():
            for name in names:
                if not import_plugins({flag: name}) and len(names) > 1:
                    raise BidafError(f"--{flag} takes FILE.py:CLASS, so put {name} before it.")
        return cls(*(_ready(open_model(each), config) for each in sources or [BUNDLED_READER]))

    @property
    def threshold(self) -> float:
        """The score that an answer needs; -inf for a reader that never abstains."""
        return fmean(member.model.decoding.least_score for member in self.members)

    @property
    def calibration(self) -> Calibration | None:
        """None for a model that was never fitted on a dev set here, and for an ensemble."""
        return self.members[0].model.decoding.calibration if len(self.members) == 1 else None

    @property
    def calibrated(self) -> bool:
        return self.calibration is not None

    def answer(self, question: str, context: str | Sequence[str], batch_size: int = 64) -> Answer:
        """The best answer in a passage, or in any of a list of them."""
        return self.prediction(question, context, 1, batch_size).answer(self.threshold, self.calibration)

    def answer_many(self, pairs: Iterable[tuple[str, str]], batch_size: int = 64) -> list[Answer]:
        """An answer for each (question, context), in order."""
        examples = [_example(pair) for pair in pairs]
        return self.decide(self.predict(examples, PredictOptions(batch_size=batch_size)))

    def top_answers(
        self, question: str, contexts: str | Iterable[str], k: int = 5, batch_size: int = 64
    ) -> list[Answer]:
        """The best `k` spans that do not overlap, over all the passages, whether or not they reach the threshold."""
        texts = [example.context for example in _examples(question, contexts)]
        return self.prediction(question, texts, k, batch_size).top_answers(texts, k, self.calibration)

    def prediction(self, question: str, contexts: str | Iterable[str], k: int, batch_size: int) -> Prediction:
        """One reading, from which both the answer and the best `k` spans can be had."""
        require_count("k", k)
        options = PredictOptions(batch_size=batch_size, candidates=k > 1)
        return Prediction(self.predict(_examples(question, contexts), options))

    def ask(self, question: str, index: Index, k: int = 1, batch_size: int = 64) -> list[SourcedAnswer]:
        """Up to `k` different answers from a folder, the best first. If it has none, the list holds one no answer."""
        return self.ask_many([question], index, k, batch_size)[0]

    def ask_many(
        self, questions: Iterable[str], index: Index, k: int = 1, batch_size: int = 64
    ) -> list[list[SourcedAnswer]]:
        """What `ask` gives for each question, in order."""
        require_count("k", k)
        if not isinstance(index, Index) or isinstance(questions, str):
            raise BidafError('Use ask(question, index) or ask_many([question, ...], index), with Index.open("folder").')
        options, answers = PredictOptions(batch_size=batch_size, candidates=k > 1), []
        for some in batched(questions, _QUESTIONS_AT_ONCE, strict=False):
            found = [worth_reading(index, question) for question in some]
            pairs = ((question, it.text) for question, ranked in zip(some, found, strict=True) for it, _ in ranked)
            readings = iter(self.predict([*map(_example, pairs)], options))
            for ranked in found:
                prediction = Prediction([next(readings).raised(bonus) for _, bonus in ranked])
                passages = [passage for passage, _ in ranked]
                answers.append(distinct_answers(prediction, passages, k, self.threshold, self.calibration))
        return answers

    def with_decoding(self, **changes: Any) -> Reader:
        """The same networks, with another `threshold` or `max_ans_len`."""
        return Reader(*(member.with_decoding(**changes) for member in self.members))

    def predict(self, examples: Sequence[Example], options: PredictOptions) -> list[Reading]:
        return predict_together(self.members, examples, options)

    def decide(self, readings: Sequence[Reading]) -> list[Answer]:
        return decide(readings, self.threshold, self.calibration)


def _examples(question: str, contexts: Any) -> list[Example]:
    if isinstance(question, list | tuple):
        raise BidafError("This takes one question. For several, use answer_many(zip(questions, contexts)).")
    several = isinstance(contexts, Iterable) and not isinstance(contexts, str | bytes | Mapping)
    return [Example(question=question, context=context) for context in (contexts if several else [contexts])]


def _example(pair: Sequence[str]) -> Example:
    if isinstance(pair, str | Mapping | Set) or not isinstance(pair, Sized) or len(pair) != 2:
        raise BidafError(f"answer_many takes (question, context) pairs, not {pair!r:.60}.")
    question, context = pair
    return Example(question=question, context=context)


def _ready(model: Model, config: ReaderConfig) -> Predictor:
    network, hardware = model.network, Hardware.for_network(model.network, config.hardware)
    merge_low_rank_updates(network.to(hardware.device).eval().requires_grad_(False))
    for part in filter(None, (network.embeddings, network.encoder)):
        speed_up(part, hardware)
    speed_up(network.output, replace(hardware, dtype=torch.float32, int8=False))
    stored = model.decoding.at(point := config.operating.operating_point or "everyday")
    if model.decoding.everyday and point == "dev" and not config.given & {"operating_point", "threshold", "abstain"}:
        log.info("Using the reader's dev operating point; --operating_point everyday scores what ask and predict give.")
    decoding = stored.overridden(config.answers)
    if stored.abstain and not decoding.abstain:
        # Its scores stay set against no answer, which is what makes windows comparable and what it was calibrated on.
        decoding = replace(stored, threshold=-math.inf, max_ans_len=decoding.max_ans_len)
    return Predictor(replace(model, decoding=decoding), hardware)
