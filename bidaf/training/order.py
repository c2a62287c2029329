"""The order of the training data. It follows from the seed and the epoch alone, so a resume needs no state."""

import numpy as np

_BATCHES_SORTED_TOGETHER = 50


def epoch_batches(lengths: np.ndarray, batch_size: int, seed: int, epoch: int) -> list[np.ndarray]:
    """Random batches of windows of like length, so that little of a batch is padding."""
    random = np.random.default_rng([seed, epoch])
    drawn = random.permutation(len(lengths))
    pool = np.arange(len(drawn)) // (batch_size * _BATCHES_SORTED_TOGETHER)
    drawn = drawn[np.lexsort((lengths[drawn], pool))]
    return [drawn[first : first + batch_size] for first in random.permutation(range(0, len(drawn), batch_size))]
