"""The steps behind a row: augmenting, training, fine-tuning and answering.

A stage's folder is named by a hash of all that goes into it, so rows that share a stage share the folder,
and running again picks up whatever is unfinished.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bidaf.augment.making import augment
from bidaf.checkpoint import LAST
from bidaf.data.loading import data_files
from bidaf.errors import BidafError
from bidaf.files import content_key, file_hash, write_json
from bidaf.inference import Reader
from bidaf.inference.submission import Exam
from bidaf.preparation import Sources
from bidaf.settings import (
    AUGMENT_GROUPS,
    RECIPE_GROUPS,
    SOURCE_GROUPS,
    AdversarySettings,
    DataSettings,
    HardwareSettings,
    RunSettings,
    TrainingSettings,
    Values,
    VectorSettings,
    build,
    only,
    resolved,
    with_paths,
)
from bidaf.setups import AUGMENTED, Setup, with_datasets
from bidaf.training.launch import train

log = logging.getLogger(__name__)

_FINISHED = "finished.json"


@dataclass(frozen=True)
class Stages:
    folder: Path
    scale: float
    overrides: Values  # flags, which beat every set-up

    def reader(self, name: str, setup: Setup) -> Path:
        """The run that a set-up ends in."""
        run = self._run(name, _scaled(self.placed(setup.settings | dict(self.overrides), setup), self.scale))
        if "train_file" not in setup.fine_tune:
            return run
        shared = only(self.overrides, HardwareSettings) | {"data_dir": build(DataSettings, self.overrides).data_dir}
        values = self.placed(setup.fine_tune | only(self.overrides, RunSettings) | shared, setup)
        # Few-shot data is small, and less than one pass over it would not be the same method.
        scale = max(self.scale, min(1, 1 / build(TrainingSettings, values).num_epochs))
        return self._run(f"{name}-fine", _scaled(values, scale) | {"init_from": str(run)})

    def answers(self, runs: Sequence[Path], exam: Exam) -> Path:
        """A folder with the predictions of these runs together."""
        key = content_key(
            [run.name for run in runs], [(each.id, each.question, each.context) for each in exam.examples]
        )
        folder = self.folder / "answers" / key
        if not (folder / _FINISHED).exists():
            exam.write(exam.sit(Reader.load(runs, **only(self.overrides, HardwareSettings))), folder)
            write_json(folder / _FINISHED, [run.name for run in runs])
        return folder

    def placed(self, values: Values, setup: Setup) -> dict[str, Any]:
        """With real paths, after making any augmented file that they name."""
        values = with_datasets(values, build(DataSettings, self.overrides).datasets_dir)
        return with_paths(values, lambda name: str(self._augmented(name[1:], setup)) if name[0] == AUGMENTED else name)

    def _augmented(self, name: str, setup: Setup) -> Path:
        if name not in setup.augment:
            raise BidafError(f"A set-up uses {AUGMENTED}{name}, but has no [augment.{name}] table.")
        values = self.placed(setup.augment[name] | only(self.overrides, *AUGMENT_GROUPS), setup)
        files = values.get("train_file", [])
        recipe = {key: value for key, value in resolved(values, *AUGMENT_GROUPS).items() if key not in _NOT_IN_KEYS}
        out = self.folder / "data" / f"{name}-{content_key(recipe, [*map(file_hash, data_files(files))])[:8]}.json"
        if not out.exists():
            log.info(f"Making {out}")
            augment(files, out, values)
        return out

    def _run(self, name: str, values: Values) -> Path:
        sources = Sources.after_setup(values)
        inputs = resolved(values, *RECIPE_GROUPS), resolved(sources.record(), VectorSettings), sources.hashes()
        key = content_key(*inputs, Path(values.get("init_from", "")).name)[:8]
        folder = next(self.folder.glob(f"*-{key}"), self.folder / f"{name}-{key}")
        if not (folder / _FINISHED).exists():
            log.info(f"Training {folder}")
            folder.mkdir(parents=True, exist_ok=True)
            resuming = {"load_path": str(folder), **only(values, HardwareSettings, *SOURCE_GROUPS)}
            train(resuming if (folder / LAST).exists() else values, lambda _: folder)
            write_json(folder / _FINISHED, {})
        return folder


_NOT_IN_KEYS = {"device", "precision", "wordnet"}


def _scaled(values: Values, scale: float) -> dict[str, Any]:
    """Fewer epochs, with annealing and evaluations at the same points of the shorter run."""
    training, adversary = build(TrainingSettings, values), build(AdversarySettings, values)
    scaled = {"num_epochs": training.num_epochs * scale, "eval_steps": math.ceil(training.eval_steps * scale)}
    annealed = {"anneal_steps": math.ceil(adversary.anneal_steps * scale)} if adversary.anneal_steps else {}
    return {**values, **scaled, **annealed}
