"""Scoring a reader's readings against the labels, at any threshold."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from bidaf import metrics
from bidaf.data import Example
from bidaf.inference.decoding import Reading


class Evaluation:
    """Over the labelled questions only; false if there are none."""

    def __init__(self, examples: Sequence[Example], readings: Sequence[Reading]) -> None:
        labelled = [pair for pair in zip(examples, readings, strict=True) if pair[0].labelled]
        self.examples = [example for example, _ in labelled]
        self.losses = [loss for _, reading in labelled for loss in reading.losses]
        self.choices = [
            metrics.choice(example, example.context[reading.best.start : reading.best.end], reading.best.score)
            for example, reading in labelled
        ]

    def __bool__(self) -> bool:
        return bool(self.examples)

    def marks(self, threshold: float) -> list[metrics.Mark]:
        return [choice.at(threshold) for choice in self.choices]

    def scores(self, threshold: float, test_mix: Mapping[str, int]) -> dict[str, float]:
        """The official figures at `threshold`; for a reader that abstains, also at other thresholds."""
        scores = self._at(threshold) | ({"NLL": fmean(self.losses)} if self.losses else {})
        scores |= metrics.by_dataset(self.examples, self.marks(threshold), test_mix)
        if threshold == -math.inf:
            return scores
        held_out = metrics.summarise(self.examples, metrics.cross_fitted_marks(self.examples, self.choices))
        for suffix, other in (("no_threshold", self._at(0.0)), ("cross_fitted", held_out)):
            scores |= {f"{metric}_{suffix}": other[metric] for metric in ("exact", "f1")}
        if "HasAns_f1" in scores:
            scores["HasAns_f1_forced"] = self._at(-math.inf)["HasAns_f1"]
        return scores | metrics.best_scores(self.choices) | {"threshold": threshold}

    def _at(self, threshold: float) -> dict[str, float]:
        return metrics.summarise(self.examples, self.marks(threshold))


# The course kit's names where it has one, for logs and TensorBoard.
TITLES = {
    "NLL": "NLL",
    "f1": "F1",
    "exact": "EM",
    "AvNA": "AvNA",
    "HasAns_f1": "F1_answerable",
    "NoAns_f1": "F1_unanswerable",
    "HasAns_f1_forced": "F1_answerable_forced",
    "f1_no_threshold": "F1_no_threshold",
    "f1_cross_fitted": "F1_cross_fitted",
    "threshold": "threshold",
    "weighted_f1": "F1_weighted",
    "weighted_exact": "EM_weighted",
}


def titled(scores: dict[str, float]) -> dict[str, float]:
    by_dataset = {f"F1/{name}": scores[f"{name}/f1"] for name in datasets_in(scores)}
    return {title: scores[key] for key, title in TITLES.items() if key in scores} | by_dataset


def datasets_in(scores: Mapping[str, float]) -> list[str]:
    return [key.removesuffix("/f1") for key in scores if key.endswith("/f1")]


def result_lines(split: str, scores: dict[str, float]) -> list[str]:
    """The kit's result line, then the details."""

    def listed(*keys: str) -> str:
        return ", ".join(f"{TITLES[key]}: {scores[key]:05.2f}" for key in keys if key in scores)

    lines = [f"{split.title()} {listed('NLL', 'f1', 'exact', 'AvNA')}"]
    if "NoAns_f1" in scores:
        lines.append(f"  {listed('HasAns_f1', 'NoAns_f1', 'HasAns_f1_forced')}")
    if "threshold" in scores:
        lines.append(
            f"  At threshold {scores['threshold']:.2f}. {listed('f1_no_threshold', 'f1_cross_fitted')}, "
            f"best F1: {scores['best_f1']:05.2f} at {scores['best_f1_thresh']:.2f}"
        )
    for name in datasets_in(scores):
        lines.append(f"  {name}: F1: {scores[f'{name}/f1']:05.2f}, EM: {scores[f'{name}/exact']:05.2f}")
    if "weighted_f1" in scores:
        lines.append(f"  By the test set's mix: {listed('weighted_f1', 'weighted_exact')}")
    return lines
