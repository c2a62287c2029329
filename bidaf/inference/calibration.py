"""From a network's scores to the chance that an answer is right: two small logistic regressions, fitted on dev."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bidaf.settings.decoding import Calibration

OWN_PROBABILITY = (1.0, 0.0, 0.0)  # the weights that leave the network's odds as they are
_BINS = 10


class Evidence(NamedTuple):
    log_odds: float  # of one outcome against all its rivals
    best_score: float  # of any span, which says whether the text bears on the question at all


def chance(evidence: Evidence, calibration: Calibration | None, *, answering: bool) -> float:
    outcome = "answer" if answering else "no_answer"
    odds_weight, score_weight, bias = calibration[outcome] if calibration else OWN_PROBABILITY
    return (1 + math.tanh((odds_weight * evidence.log_odds + score_weight * evidence.best_score + bias) / 2)) / 2


def fitted_weights(evidence: Sequence[Evidence], right: Sequence[float]) -> list[float]:
    features = np.column_stack([evidence, np.ones(len(evidence))])
    weights = _regression(features, np.array(right, float))
    if weights[0] < 0:  # from noise; it would rank an answer's rivals above it
        weights = _regression(features * [0, 1, 1], np.array(right, float))
    return weights.tolist()


def _regression(features: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Newton's method. A light penalty keeps the weights finite when every outcome is the same."""
    weights, penalty = np.zeros(features.shape[1]), 0.3 * np.eye(features.shape[1])
    for _ in range(25):
        expected = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * expected * (1 - expected)) @ features + penalty
        weights -= np.linalg.solve(curvature, features.T @ (expected - right) + penalty @ weights)
    return weights


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    size: int


def reliability(confidences: Sequence[float], right: Sequence[float]) -> list[Bin]:
    """Answers in ten bins of equal width, less the empty ones."""
    bins = np.minimum(np.array(confidences) * _BINS, _BINS - 1).astype(int)
    sums = zip(np.bincount(bins, confidences), np.bincount(bins, right), np.bincount(bins), strict=True)
    return [Bin(float(claimed / size), float(earned / size), int(size)) for claimed, earned, size in sums if size]


def calibration_error(confidences: Sequence[float], right: Sequence[float]) -> float:
    """The expected calibration error (ECE), from 0 to 1."""
    bins = reliability(confidences, right)
    return sum(abs(each.confidence - each.accuracy) * each.size for each in bins) / len(right)
