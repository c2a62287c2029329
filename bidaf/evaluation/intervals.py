"""Bootstrap intervals. Passages are resampled, not questions, because a passage's questions rise and fall together."""

from collections.abc import Sequence

import numpy as np

from bidaf.data import Example

FEWEST_PASSAGES = 10  # with fewer, resampling understates how much a score can vary
_DRAWS = 2000


def interval(examples: Sequence[Example], values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """95% limits for the mean of `values`. To compare two readers, pass their differences, which pairs them.

    Several rows are several seeds. Resampling so few would understate their spread, so it is drawn from Student's t.
    """
    by_seed = np.atleast_2d(values)
    numbers: dict[str, int] = {}
    passage = [numbers.setdefault(example.context, len(numbers)) for example in examples]
    totals, sizes = np.bincount(passage, by_seed.mean(0)), np.bincount(passage)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(_DRAWS))
    means = np.array([totals[drawn].sum() / sizes[drawn].sum() for drawn in draws])
    if (seeds := len(by_seed)) > 1:
        means += random.standard_t(seeds - 1, _DRAWS) * by_seed.mean(1).std(ddof=1) / seeds**0.5
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
