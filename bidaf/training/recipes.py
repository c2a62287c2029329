"""Defaults that depend on what is being trained, and learning rates that would ruin a run."""

import logging
from typing import Any

from bidaf.errors import BidafError
from bidaf.settings import TrainingSettings, Values

log = logging.getLogger(__name__)

FINE_TUNING = {"optimizer": "adamw", "lr": 3e-4, "batch_size": 16, "num_epochs": 3, "eval_steps": 2000}


def recipe_for(given: Values, *, fine_tuning: bool) -> dict[str, Any]:
    """What replaces the settings' own defaults, which are for training BiDAF from scratch."""
    recipe: dict[str, Any] = dict(FINE_TUNING) if fine_tuning else {}
    if given.get("optimizer") == "adadelta":
        recipe.pop("lr", None)
    return recipe


def check_rate(settings: TrainingSettings, *, fine_tuning: bool) -> None:
    rate, optimizer = settings.lr, settings.optimizer
    if rate is None:
        return
    if optimizer != "adadelta" and rate >= 0.05:
        raise BidafError(
            f"--lr {rate:g} is a rate for Adadelta, and would ruin a run with {optimizer}. Leave it out, "
            "or train the course's way with --config squad/baseline (or --optimizer adadelta)."
        )
    if not fine_tuning and rate < (0.01 if optimizer == "adadelta" else 1e-4):
        log.warning(
            f"--lr {rate:g} is so low that {optimizer} will learn little from scratch. "
            "Leave it out for a rate that suits the optimizer."
        )
