"""Settling what a run is: a new one, a fine-tuning, or the rest of an interrupted one."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bidaf.checkpoint import LAST, Decoding, Model, load_model, read_checkpoint
from bidaf.data import Example, Label, splits
from bidaf.errors import BidafError
from bidaf.features.corpus import Corpus
from bidaf.inference.reader import overridden
from bidaf.model.network import Network, check_encoder
from bidaf.preparation import Sources
from bidaf.settings import (
    RECIPE_GROUPS,
    TRAIN_GROUPS,
    AnswerSettings,
    HardwareSettings,
    ModelSettings,
    StartSettings,
    TrainingSettings,
    Values,
    VectorSettings,
    build,
    flatten,
    names_of,
    resolved,
    with_paths,
)
from bidaf.training.recipes import check_rate, recipe_for

log = logging.getLogger(__name__)

_SHORTEST_ANSWER_LIMIT = 30
_FEW_DEV_QUESTIONS = 200
# Neither the weights' shapes nor the order of the data depend on these.
_FREE_ON_FINE_TUNING = {"drop_prob", "window", "overlap", "ques_limit"}
_FREE_ON_RESUMING = {"num_epochs", "lr", "eval_steps", "max_checkpoints"}


@dataclass(frozen=True)
class Job:
    values: dict[str, Any]  # every setting
    model: Model
    train: list[Example]
    dev: list[Example]
    data_hashes: dict[str, list[str]]
    tunes_threshold: bool
    resumed_folder: Path | None = None
    progress: dict[str, Any] | None = None


def plan_job(given: Values) -> Job:
    start = build(StartSettings, given)
    if start.load_path and start.init_from:
        raise BidafError("Give --load_path to resume a run, or --init_from to fine-tune a reader, but not both.")
    return _resumed(given, Path(start.load_path)) if start.load_path else _new(given, start.init_from)


def _new(given: Values, init_from: str | None) -> Job:
    parent = load_model(init_from) if init_from else None
    if parent:
        inherited = flatten(parent.settings)
        if changed := _differences(given, inherited, set(inherited) - _FREE_ON_FINE_TUNING):
            raise BidafError(f"Fine-tuning keeps the network of {init_from}, which has {changed}.")
        given = {**inherited, **given}
    settings = build(ModelSettings, given)
    check_encoder(settings)
    sources = Sources.after_setup(given)
    values = resolved({**recipe_for(given, fine_tuning=bool(parent)), **given, **sources.record()}, *TRAIN_GROUPS)
    check_rate(build(TrainingSettings, values), fine_tuning=bool(parent))
    examples = _read(sources)
    train, dev = examples["train"], examples["dev"]

    torch.manual_seed(values["seed"])
    tokenizer = parent.tokenizer if parent else sources.word_tokenizer(list(examples.values()))
    network = Network(settings, tokenizer)
    longest = _answer_limit(Corpus.build(train, tokenizer, sources.data_dir))
    decoding = Decoding(any(example.label is Label.UNANSWERABLE for example in train), 0.0, longest)
    if parent:
        network.load_state_dict(parent.network.state_dict())
        decoding = replace(parent.decoding, max_ans_len=max(longest, parent.decoding.max_ans_len))
    model = overridden(Model(settings, tokenizer, network, decoding), build(AnswerSettings, values))
    if not model.decoding.abstain and any(example.label is Label.UNANSWERABLE for example in train + dev):
        log.warning("This reader never abstains, but some questions are unanswerable; see --abstain.")
    return Job(values, model, train, dev, sources.hashes(), _tunes_threshold(model, dev, values))


def _resumed(given: Values, path: Path) -> Job:
    folder = path.parent if path.is_file() else path
    if not (folder / LAST).is_file():
        raise BidafError(f"{path} is not a run that can be resumed: there is no {folder / LAST}. See --init_from.")
    progress = read_checkpoint(folder / LAST)["progress"]
    stored = resolved(progress["values"], *TRAIN_GROUPS)
    given = with_paths(given, lambda name: str(Path(name).resolve()))
    moved = Path(given.get("data_dir", stored["data_dir"])).resolve() != Path(stored["data_dir"])
    sources = Sources.after_setup(given) if moved else Sources.of({**stored, **given})
    if moved and not sources.files("train"):
        sources = Sources.of({**stored, **given})

    fixed = {*names_of(*RECIPE_GROUPS, VectorSettings), "use_squad_v2", "blank_answers"} - _FREE_ON_RESUMING
    changed = _differences(given, stored, fixed)
    if changed or sources.hashes() != progress["data_hashes"]:
        raise BidafError(
            f"{folder} was trained with {changed or 'other data'}, so it cannot be resumed like this. "
            f"To start a new run from its weights, use --init_from {folder}."
        )
    files = {name: value for name, value in sources.record().items() if name not in fixed}
    carried = {name: value for name, value in stored.items() if name not in names_of(HardwareSettings)}
    values = resolved({**carried, **given, **files}, *TRAIN_GROUPS)
    check_rate(build(TrainingSettings, values), fine_tuning=bool(values["init_from"]))
    examples = _read(Sources.of(values))
    model = load_model(folder / LAST)
    tunes = _tunes_threshold(model, examples["dev"], values)
    return Job(values, model, examples["train"], examples["dev"], progress["data_hashes"], tunes, folder, progress)


def _differences(given: Values, stored: Values, names: set[str]) -> str:
    wanted = resolved({**stored, **given}, *TRAIN_GROUPS)
    differing = sorted(name for name in names & given.keys() if wanted[name] != stored[name])
    return " and ".join(f"--{name} {stored[name]}, not {wanted[name]}" for name in differing)


def _read(sources: Sources) -> dict[str, list[Example]]:
    if not sources.files("train"):
        raise BidafError(f"There is no training data in {sources.data_dir}. Run setup first, or give --train_file.")
    examples = sources.read_all()
    for split in ("train", "dev"):
        splits.require_settled(examples[split])
        if not any(example.span or example.label is Label.UNANSWERABLE for example in examples[split]):
            raise BidafError(f"The {split} data has no question with a usable label; see `bidaf check`.")
    return examples


def _answer_limit(corpus: Corpus) -> int:
    first, last = corpus.gold_tokens().T
    lengths = (last - first + 1)[last >= first]
    return max(_SHORTEST_ANSWER_LIMIT, math.ceil(np.percentile(lengths, 99)) if lengths.size else 0)


def _tunes_threshold(model: Model, dev: list[Example], values: Values) -> bool:
    if not model.decoding.abstain or values["threshold"] is not None:
        return False
    labels = [example.label for example in dev if example.labelled]
    if values["init_from"] and len(labels) < _FEW_DEV_QUESTIONS:
        reason = f"{len(labels)} dev questions are too few to fit it on (it takes {_FEW_DEV_QUESTIONS})"
    elif len(set(labels)) < 2:
        reason = "fitting it takes both answerable and unanswerable dev questions"
    else:
        return True
    log.info(f"Keeping the no-answer threshold at {model.decoding.threshold:.2f}: {reason}.")
    return False
