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
from bidaf.features.batches import Batcher
from bidaf.features.windows import Windows
from bidaf.hardware import Hardware, LaneMap
from bidaf.model.layers import dropout_generator
from bidaf.model.network import Network
from bidaf.settings import TrainingSettings
from bidaf.training.adversary import Adversary
from bidaf.training.optimizers import Updater, divergence, update_average

_SMALLEST_SHARD = 16
_RECURRENT_SHARD_TOKENS, _TRANSFORMER_SHARD_TOKENS = 8400, 3100
_DIVERGED_LOSS = 500.0  # guessing at random costs about 12


class Shard(NamedTuple):
    """One lane's part in an update."""

    loss: Tensor
    gradients: tuple[Tensor, ...]
    pooled: Tensor


class Learner:
    """Keeps `average`, the network that is evaluated and saved, up to date. With no decay it is trained itself."""

    def __init__(
        self,
        average: Network,
        batcher: Batcher,
        settings: TrainingSettings,
        hardware: Hardware,
        total_steps: int,
        adversary: Adversary | None,
    ) -> None:
        self.average, self.adversary = average.to(hardware.device), adversary
        self.network = copy.deepcopy(average).to(hardware.device) if settings.ema_decay else average
        self.updater = Updater(self.network, settings, total_steps, hardware.dtype)
        self.lane_count = hardware.lane_count(settings.batch_size // _SMALLEST_SHARD)
        self._batcher, self._settings, self._hardware = batcher, settings, hardware

    def learn(self, windows: Windows, step: int, in_lanes: LaneMap) -> dict[str, float]:
        """Makes update number `step`, and returns its figures for TensorBoard."""
        torch.manual_seed(np.random.default_rng([self._settings.seed, step]).integers(2**63))
        self.network.train()
        parts = self._split(windows)
        shards: list[Shard] = list(in_lanes(lambda n: self._shard(n, parts[n], len(windows), step), range(len(parts))))
        losses, gradients, pooled = zip(*shards, strict=True)
        loss = float(sum(losses))
        if not loss < _DIVERGED_LOSS:
            raise divergence(f"The loss ({loss:.3g})", step)
        self.updater.update([sum(each[1:], each[0]) for each in zip(*gradients, strict=True)], step)
        if self.network is not self.average:
            update_average(self.average, self.network, self._settings.ema_decay, step)
        figures = {"train/NLL": loss, "train/LR": self.updater.rate(step)}
        return figures | (self.adversary.learn(torch.cat(pooled), windows.example, step) if self.adversary else {})

    def _split(self, windows: Windows) -> list[Windows]:
        """A share for each lane; on a CPU, several if the batch is long, which bounds the memory."""
        count = self.lane_count
        if self._hardware.device.type == "cpu":
            most = _RECURRENT_SHARD_TOKENS if self._hardware.recurrent else _TRANSFORMER_SHARD_TOKENS
            count *= math.ceil(len(windows) * windows.length.max() / (count * most))
        return [windows[rows] for rows in np.array_split(np.arange(len(windows)), min(count, len(windows)))]

    def _shard(self, number: int, windows: Windows, batch_size: int, step: int) -> Shard:
        settings = self._settings
        random = np.random.default_rng([settings.seed, step, number + 1])
        if self.lane_count > 1:
            dropout_generator.set(torch.Generator().manual_seed(int(random.integers(2**63))))
        batch = shuffle_tokens(self._batcher(windows), settings.shuffle_examples, settings.shuffle_tokens, random)
        encoding = self.network.encode(batch, self._hardware)
        loss = self.network.output.loss(encoding, batch).sum() / batch_size
        penalty = self.adversary.penalty(encoding.pooled, step).sum() / batch_size if self.adversary else 0
        gradients = torch.autograd.grad(loss + penalty, self.updater.weights, materialize_grads=True)
        return Shard(loss.detach(), gradients, encoding.pooled.detach())

    def state(self) -> dict[str, Any]:
        return self.updater.state() | ({"adversary": self.adversary.state()} if self.adversary else {})

    def restore(self, state: dict[str, Any]) -> None:
        self.updater.restore(state)
        if self.adversary:
            self.adversary.restore(state["adversary"])
