"""One update: from a batch of windows to new weights.

All randomness is seeded from the step's number, so a resumed run draws what an unbroken one would have.
"""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bidaf.augment.shuffle import shuffle_tokens
from bidaf.errors import BidafError
from bidaf.features.batches import Batcher
from bidaf.features.windows import Windows
from bidaf.hardware import Hardware, LaneMap
from bidaf.model.layers import dropout_generator
from bidaf.model.network import Network
from bidaf.settings import TrainingSettings
from bidaf.training.optimizers import Updater, update_average

_SMALLEST_SHARD = 16
_SHARD_TOKENS = 5600
_DIVERGED_LOSS = 500.0  # guessing at random costs about 12


class Shard(NamedTuple):
    """One lane's part in an update."""

    loss: Tensor
    gradients: tuple[Tensor, ...]


class Learner:
    """Trains a private copy of `average`, and keeps `average` up to date for evaluating and saving."""

    def __init__(
        self, average: Network, batcher: Batcher, settings: TrainingSettings, hardware: Hardware, total_steps: int
    ) -> None:
        self.average = average.to(hardware.device).eval()
        self.network = copy.deepcopy(average).to(hardware.device).train()
        self.updater = Updater(self.network, settings, total_steps, hardware.dtype)
        self.lane_count = hardware.lane_count(settings.batch_size // _SMALLEST_SHARD)
        self._batcher, self._settings, self._hardware = batcher, settings, hardware

    def learn(self, windows: Windows, step: int, in_lanes: LaneMap) -> dict[str, float]:
        """Makes update number `step`, and returns its figures for TensorBoard."""
        torch.manual_seed(np.random.default_rng([self._settings.seed, step]).integers(2**63))
        parts = self._split(windows)
        shards: list[Shard] = list(in_lanes(lambda n: self._shard(n, parts[n], len(windows), step), range(len(parts))))
        gradients = [sum(parts[1:], parts[0]) for parts in zip(*(shard.gradients for shard in shards), strict=True)]
        loss = float(sum(shard.loss for shard in shards))
        if not (loss < _DIVERGED_LOSS and torch.nn.utils.get_total_norm(gradients, foreach=True).isfinite()):
            raise BidafError(f"The loss diverged ({loss:.3g}) at update {step + 1:,}. Try a lower --lr.")
        self.updater.update(gradients, step)
        update_average(self.average, self.network, self._settings.ema_decay, step)
        return {"train/NLL": loss, "train/LR": self.updater.rate(step)}

    def _split(self, windows: Windows) -> list[Windows]:
        """A share for each lane; on a CPU, several if the batch is long, which bounds the memory."""
        count = self.lane_count
        if self._hardware.device.type == "cpu":
            count *= math.ceil(len(windows) * windows.length.max() / (count * _SHARD_TOKENS))
        return [windows[rows] for rows in np.array_split(np.arange(len(windows)), min(count, len(windows)))]

    def _shard(self, number: int, windows: Windows, batch_size: int, step: int) -> Shard:
        settings = self._settings
        random = np.random.default_rng([settings.seed, step, number + 1])
        if self.lane_count > 1:
            dropout_generator.set(torch.Generator().manual_seed(int(random.integers(2**63))))
        batch = shuffle_tokens(self._batcher(windows), settings.shuffle_examples, settings.shuffle_tokens, random)
        encoding = self.network.encode(batch, self._hardware)
        loss = self.network.output.loss(encoding, batch).sum() / batch_size
        return Shard(loss.detach(), torch.autograd.grad(loss, self.updater.weights, materialize_grads=True))

    def state(self) -> dict[str, Any]:
        return {"weights": dict(self.network.state_dict()), "optimizers": self.updater.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["weights"])
        self.updater.restore(state["optimizers"])
