"""What a split holds, and keeping splits apart."""

import logging
from collections.abc import Sequence

from bidaf.data.example import Example, Label
from bidaf.errors import BidafError, some_of
from bidaf.files import content_key

log = logging.getLogger(__name__)


def findings(examples: Sequence[Example]) -> dict[str, list[str]]:
    """The ids of each kind of question that a user should know about."""
    return {
        "unanswerable": [example.id for example in examples if example.label is Label.UNANSWERABLE],
        "unlabelled": [example.id for example in examples if not example.labelled],
        "repaired": [example.id for example in examples if example.repaired],
        "unplaced": [example.id for example in examples if example.unplaced],
    }


def report(split: str, examples: Sequence[Example]) -> None:
    found = findings(examples)
    counts = ", ".join(f"{len(ids):,} {kind}" for kind, ids in found.items())
    log.info(f"{split}: {len(examples):,} questions, {counts}")
    if found["unplaced"]:
        log.warning(
            f"{split}: an answer is not in its passage, so it is scored but not trained on, "
            f"in {some_of(found['unplaced'], 50)} (`bidaf check --json` lists every id)"
        )


def require_settled(examples: Sequence[Example]) -> None:
    if blank := [example.id for example in examples if example.label is Label.BLANK]:
        raise BidafError(
            f"{len(blank):,} questions have a blank answer ({some_of(blank, 3)}). Say what that means "
            "with --blank_answers unanswerable or --blank_answers unlabelled."
        )


def warn_of_shared_passages(train: Sequence[Example], split: str, held_out: Sequence[Example]) -> None:
    if shared := {example.context for example in train} & {example.context for example in held_out}:
        log.warning(f"{len(shared):,} {split} passages are in the training data too, which flatters its scores.")


def folds(examples: Sequence[Example], count: int) -> list[int]:
    """Deals whole articles, or whole passages if articles are too few, into `count` folds in a fixed order."""
    first_article: dict[str, str] = {}  # so that a passage under two titles still lands in one fold
    groups = [first_article.setdefault(example.context, example.article or example.context) for example in examples]
    if len(set(groups)) < count:
        groups = [example.context for example in examples]
    fold_of = {group: rank % count for rank, group in enumerate(sorted(set(groups), key=content_key))}
    return [fold_of[group] for group in groups]


def hold_out(examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """About nine tenths to train on, and a tenth to validate on."""
    dealt = list(zip(examples, folds(examples, 10), strict=True))
    train = [example for example, fold in dealt if fold]
    if not train:
        raise BidafError("The training data has a single passage, so none can be held out. Give --dev_file.")
    return train, [example for example, fold in dealt if not fold]
