"""Defaults that depend on what is being trained, and learning rates that would ruin a run."""

import logging
from typing import Any

from bidaf.errors import BidafError
from bidaf.model.network import is_transformer
from bidaf.settings import TeacherSettings
from bidaf.settings.config import Config

log = logging.getLogger(__name__)

FINE_TUNING = {"optimizer": "adamw", "lr": 3e-4, "batch_size": 16, "num_epochs": 3, "eval_steps": 2000, "crop": 0}
TRANSFORMER = {
    "output": "independent",
    "optimizer": "adamw",
    "lr": 5e-5,
    "batch_size": 16,
    "ema_decay": 0,
    "crop": 0,
    "shuffle_examples": 0,
    "max_checkpoints": 0,  # each would take hundreds of megabytes
}
OVER_WORD_VECTORS = {"sees_layout": True, "drop_prob": 0.05, "lr": 0.004}
CONTEXTUAL = {"char_cnn": False, "sees_layout": True, "hidden_size": 96, "shuffle_examples": 0, "max_checkpoints": 0}
_FULL_RATE_QUESTIONS = 200
_FIRMEST_ANCHOR, _FIRMEST_ANCHOR_QUESTIONS = 0.5, 30
_MOST_ANCHORED_QUESTIONS = 3000  # beyond, the anchor would be too weak to be worth its time


def recipe_for(config: Config, *, transformer: bool) -> dict[str, Any]:
    """What replaces the settings' own defaults, which suit any word encoder that is trained from scratch."""
    fine_tuning = bool(config.start.init_from)
    recipe: dict[str, Any] = (FINE_TUNING if fine_tuning else {}) | (TRANSFORMER if transformer else {})
    if config.model.embeddings:
        recipe = CONTEXTUAL | recipe
    elif config.model.encoder == "bidaf" and not fine_tuning and config.training.optimizer == "muon":
        recipe = dict(OVER_WORD_VECTORS)
    if transformer and fine_tuning:
        recipe["lr"] = 3e-5
    if config.training.optimizer == "adadelta":
        recipe.pop("lr", None)
    return recipe


def fine_tuning_rate(full_rate: float, questions: int) -> float:
    """Adam's steps are as long for a noisy gradient as for a sure one, so few questions get shorter ones."""
    return full_rate * min(1, questions / _FULL_RATE_QUESTIONS)


def anchor_weight(questions: int) -> float:
    """The parent counts like a prior: the more questions there are, the further they may move the scores."""
    if questions > _MOST_ANCHORED_QUESTIONS:
        return 0.0
    return _FIRMEST_ANCHOR * min(1, _FIRMEST_ANCHOR_QUESTIONS / questions)


def check_flags(config: Config) -> None:
    """Refuses settings that contradict each other, or that would be ignored."""
    given, model, adversary = config.given, config.model, config.adversary
    if model.embeddings and is_transformer(model):
        raise BidafError(f"--embeddings is for BiDAF. To fine-tune {model.encoder} whole, leave it out.")
    if model.embeddings and model.char_cnn:
        raise BidafError("--embeddings reads wordpieces, so it cannot go with --char_cnn.")
    if "low_rank" in given and not model.embeddings:
        raise BidafError("--low_rank has no effect without --embeddings.")
    if "domain_clusters" in given and adversary.domains != "clusters":
        raise BidafError("--domain_clusters has no effect without --domains clusters.")
    idle = given & {"dis_lambda", "anneal_steps", "dis_clip", "dis_lr", "random_domain_labels"}
    if not adversary.balance_domains:
        idle |= given & {"domains", "domain_groups", "domain_clusters"}
    if idle and "adversarial" not in given:
        raise BidafError(f"--{min(idle)} has no effect without --adversarial.")
    if not config.teacher.teacher and (for_teacher := config.asked(TeacherSettings).keys() - {"teacher"}):
        raise BidafError(f"--{min(for_teacher)} has no effect without --teacher.")
    if config.training.score_anchor and not config.start.init_from:
        raise BidafError("--score_anchor has no effect without --init_from.")


def check_recipe(config: Config, *, pretrained: bool) -> None:
    if config.hardware.precision == "int8" and not config.teacher.teacher:
        raise BidafError("--precision int8 is for answering, so in training it could only serve a --teacher.")
    rate, optimizer = config.training.lr, config.training.optimizer
    if rate is None:
        return
    if optimizer != "adadelta" and rate >= 0.05:
        raise BidafError(
            f"--lr {rate:g} is a rate for Adadelta, and would ruin a run with {optimizer}. Leave it out, "
            "or train the course's way with --config squad/baseline (or --optimizer adadelta)."
        )
    if not pretrained and rate < (0.01 if optimizer == "adadelta" else 1e-4):
        log.warning(
            f"--lr {rate:g} is so low that {optimizer} will learn little from scratch. "
            "Leave it out for a rate that suits the optimizer."
        )
