"""Running a model over every window of many questions. All answering, in training too, goes through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bidaf.data import Example
from bidaf.errors import require_count
from bidaf.features.batches import Batch, rounded
from bidaf.features.featurizer import Featurizer
from bidaf.features.windows import Windows
from bidaf.inference.decoding import candidate_spans, span_table, top_spans
from bidaf.inference.spans import Reading, Span, leading
from bidaf.model.encoder import Encoding
from bidaf.progress import progress_bar
from bidaf.runtime.hardware import Hardware
from bidaf.runtime.memory import RecentStates, recent_states
from bidaf.runtime.threads import worker_threads
from bidaf.storage.checkpoint import Model


@dataclass(frozen=True)
class PredictOptions:
    k: int = 1  # spans wanted for each question
    batch_size: int = 64
    data_dir: Path | None = None  # where tokens are cached
    progress: bool = False
    losses: bool = False  # whether to work out the labels' too
    candidates: bool = False  # whether to keep what it takes to list spans that do not overlap

    def __post_init__(self) -> None:
        require_count("k", self.k)
        require_count("batch_size", self.batch_size)


@dataclass(frozen=True)
class Predictor:
    model: Model
    hardware: Hardware

    @cached_property
    def featurize(self) -> Featurizer:
        return Featurizer(self.model.settings, self.model.tokenizer, self.hardware.device)

    @cached_property
    def _recent(self) -> RecentStates:
        return RecentStates()

    @torch.inference_mode()
    def encode(self, batch: Batch) -> Encoding:
        with self.hardware.autocast(), recent_states.set(self._recent):
            return self.model.network(batch)

    @torch.inference_mode()
    def span_scores(self, encoding: Encoding, batch: Batch, longest: int | None = None) -> Tensor:
        decoding = replace(self.model.decoding, max_ans_len=longest) if longest else self.model.decoding
        return span_table(self.model.network, encoding, batch, decoding)

    @torch.inference_mode()
    def losses(self, encoding: Encoding, batch: Batch) -> Tensor:
        return self.model.network.output.span_losses(encoding, batch, batch.start[:, None], batch.end[:, None])[:, 0]

    def with_decoding(self, **changes: Any) -> Predictor:
        return replace(self, model=replace(self.model, decoding=replace(self.model.decoding, **changes)))


def predict(members: Sequence[Predictor], examples: Sequence[Example], options: PredictOptions) -> list[Reading]:
    """With several members, which must cut the same windows, their tables are averaged."""
    corpus, windows, batcher = members[0].featurize(examples, options.data_dir)
    batchers = [batcher, *(member.featurize.batcher(corpus) for member in members[1:])]

    def read(part: Windows) -> Iterator[tuple[int, list[Span], np.ndarray | None, float, bool]]:
        batches = [batcher(part) for batcher in batchers]
        encodings = [*map(Predictor.encode, members, batches, strict=True)]

        def mean(method: Callable[[Predictor, Encoding, Batch], Tensor]) -> Tensor:
            return reduce(torch.add, map(method, members, encodings, batches, strict=True)) / len(members)

        table = mean(Predictor.span_scores)
        spans = list(top_spans(table, batches[0], part, corpus, options.k))
        candidates = [*candidate_spans(table, batches[0], part, corpus)] if options.candidates else [None] * len(part)
        losses = mean(Predictor.losses).tolist() if options.losses else [0.0] * len(part)
        return zip(part.example, spans, candidates, losses, part.trainable & options.losses, strict=True)

    readings = [Reading() for _ in examples]
    for example, spans, candidates, loss, labelled in each_window(read, windows, members[0].hardware, options):
        readings[example].spans = leading(readings[example].spans + spans, options.k)
        if candidates is not None:
            readings[example].candidates.append(candidates)
        if labelled:
            readings[example].losses.append(loss)
    return readings


def each_window(
    read: Callable[[Windows], Iterator[Any]], windows: Windows, hardware: Hardware, options: PredictOptions
) -> Iterator[Any]:
    """Whatever `read` finds in every batch of the windows."""
    parts = by_length(windows, options.batch_size, hardware)
    with worker_threads(hardware.worker_count(len(parts))) as in_workers:
        results = in_workers(read, parts)
        for found in progress_bar("Reading", results, total=len(parts)) if options.progress else results:
            yield from found


def by_length(windows: Windows, batch_size: int, hardware: Hardware) -> list[Windows]:
    """Batches of like length, the longest first so that too little memory shows at once."""
    lengths = windows.length if hardware.recurrent else windows.length + windows.question_length
    order, parts = np.argsort(-lengths, kind="stable"), []
    while len(order):
        size = max(1, int(min(batch_size, hardware.most_batch_tokens / rounded(lengths[order[0]] + 1, 8))))
        parts.append(windows[order[:size]])
        order = order[size:]
    return parts
