"""The order of the training data. It follows from the seed and the epoch alone, so a resume needs no state."""

import numpy as np

_BATCHES_SORTED_TOGETHER = 50


def epoch_batches(
    lengths: np.ndarray, batch_size: int, seed: int, epoch: int, domains: np.ndarray | None = None
) -> list[np.ndarray]:
    """Random batches of windows of like length, so that little of a batch is padding.

    With each window's domain, all domains are drawn equally often, with replacement.
    """
    random = np.random.default_rng([seed, epoch])
    if domains is None:
        drawn = random.permutation(len(lengths))
    else:
        weights = 1 / np.bincount(domains)[domains]
        drawn = random.choice(len(lengths), len(lengths), p=weights / weights.sum())
    pool = np.arange(len(drawn)) // (batch_size * _BATCHES_SORTED_TOGETHER)
    drawn = drawn[np.lexsort((lengths[drawn], pool))]
    return [drawn[first : first + batch_size] for first in random.permutation(range(0, len(drawn), batch_size))]
