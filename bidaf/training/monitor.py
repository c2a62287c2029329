"""Reading each update's figures, and stopping a run that diverges."""

import math
import time
from collections.abc import Iterator

from torch import Tensor

from bidaf.errors import BidafError

Figures = dict[str, Tensor | float]  # by TensorBoard tag
_DIVERGED_LOSS = 500.0  # guessing at random costs about 12
_UPDATES_A_READING = 20  # on a GPU


class Monitor:
    """Reading a number makes the host wait for the GPU, so there the figures are held and read several at a time."""

    def __init__(self, *, on_cpu: bool) -> None:
        self._most_held = 1 if on_cpu else _UPDATES_A_READING
        self._held: list[tuple[int, int, Figures]] = []

    @property
    def full(self) -> bool:
        return len(self._held) >= self._most_held

    def restart(self, seen: int) -> None:
        """Starts the clock, so that the pace leaves out evaluations."""
        self._seen, self._began = seen, time.perf_counter()

    def hold(self, step: int, seen: int, figures: Figures) -> None:
        self._held.append((step, seen, figures))

    def read(self) -> Iterator[tuple[int, dict[str, float]]]:
        """The examples seen and the figures at each update held. No weights may be saved before this."""
        held = [(step, seen, {tag: float(each[tag]) for tag in each}) for step, seen, each in self._held]
        if not held:
            return
        pace = (held[-1][1] - self._seen) / (time.perf_counter() - self._began)
        self._held.clear()
        self.restart(held[-1][1])
        for step, seen, figures in held:
            if not figures["train/NLL"] < _DIVERGED_LOSS:
                raise divergence(f"The loss ({figures['train/NLL']:.3g})", step)
            if not all(map(math.isfinite, figures.values())):
                raise divergence("The gradient", step)
            yield seen, figures | {"train/examples_per_second": pace}


def divergence(what: str, step: int) -> BidafError:
    return BidafError(f"{what} diverged at update {step + 1:,}. Earlier checkpoints are intact; try a lower --lr.")
