"""Guesses a window's domain from the encoder's pooled vector. It is used in training only."""

import math

from torch import Tensor, nn

from bidaf.model.layers import Dropout


class Discriminator(nn.Sequential):
    """Lee et al.'s, as their code runs it: two hidden layers as wide as the input."""

    def __init__(self, width: int, domains: int) -> None:
        blocks = (layer for _ in range(2) for layer in (nn.Linear(width, width), nn.ReLU(), Dropout(0.1)))
        super().__init__(*blocks, nn.Linear(width, domains), nn.LogSoftmax(dim=1))


def kl_from_uniform(log_probabilities: Tensor) -> Tensor:
    """KL(uniform ‖ predicted) for each row: zero when the discriminator has no idea."""
    return -math.log(log_probabilities.shape[1]) - log_probabilities.mean(1)
