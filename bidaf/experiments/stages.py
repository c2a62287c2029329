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

import ujson

from bidaf import settings
from bidaf.augment.making import augment
from bidaf.errors import BidafError
from bidaf.evaluation.submission import SplitEvaluation
from bidaf.experiments.keys import answering_key, augmenting_key, training_key
from bidaf.files import content_key, read_text, write_json
from bidaf.inference import Reader
from bidaf.model.network import import_plugins, is_transformer
from bidaf.settings import AUGMENT_GROUPS, RECIPE_GROUPS, Values, build, only, with_paths, without
from bidaf.settings.config import AugmentConfig, Config, ReaderConfig
from bidaf.settings.setups import AUGMENTED, Setup, with_datasets
from bidaf.storage.checkpoint import BEST, LAST, read_checkpoint
from bidaf.storage.pretrained import contents_of
from bidaf.training.job import plan_job
from bidaf.training.launch import train_in
from bidaf.training.recipes import recipe_for

log = logging.getLogger(__name__)

FINISHED = "finished.json"
_READING = (settings.EncodingSettings, settings.LabelSettings)  # how a row's files are read, in all its stages


@dataclass(frozen=True)
class Stages:
    folder: Path
    scale: float
    overrides: Values  # flags, which beat every set-up
    seed: int | None = None  # which beats those too
    share_first_run: bool = False  # whether `seed` is only for fine-tuning

    def runs(self, setup: Setup) -> list[Config]:
        """The settings of a set-up's first run and of its fine-tuning, if it has one."""
        first = setup.settings | dict(self.overrides)
        if not any(build(settings.AdversarySettings, values).adversarial for values in (setup.settings, first)):
            # So that one lambda can be tried on a whole table.
            first = setup.settings | without(self.overrides, settings.AdversarySettings)
        seeded = {} if self.seed is None else {"seed": self.seed}
        first |= {} if self.share_first_run else seeded
        if "train_file" not in setup.fine_tune:
            return [Config.of(self.placed(first, setup))]
        places = {name: first[name] for name in ("data_dir", "datasets_dir") if name in first}
        flags = only(self.overrides, settings.RunSettings, settings.HardwareSettings)
        second = places | only(first, *_READING) | setup.fine_tune | flags | seeded
        return [Config.of(self.placed(values, setup)) for values in (first, second)]

    def reader(self, name: str, setup: Setup) -> Path:
        """The run that a set-up ends in."""
        first, *fine_tuning = self.runs(setup)
        import_plugins(first.asked())  # a finished stage is not trained again, but its reader is still loaded
        transformer = is_transformer(first.model)
        run = self._run(name, first, transformer)
        for config in fine_tuning:
            run = self._run(f"{name}-fine", config.changed(init_from=str(run)), transformer)
        return run

    def answers(self, runs: Sequence[Path], evaluation: SplitEvaluation, setup: Setup) -> Path:
        """A folder with the predictions of these runs together, under the answering settings of the row's set-up."""
        last = setup.fine_tune if "train_file" in setup.fine_tune else setup.settings
        given = {"operating_point": "dev", **only(setup.settings, settings.HardwareSettings), **last, **self.overrides}
        answering = ReaderConfig.of(without(given, settings.PluginSettings))
        folder = self.folder / "answers" / answering_key(runs, evaluation, answering)
        if not (folder / FINISHED).exists():
            log.info(f"Answering with {', '.join(run.name for run in runs)}")
            evaluation.write(evaluation.run(Reader.configured(runs, answering)), folder)
            write_json(folder / FINISHED, [run.name for run in runs])
        return folder

    def placed(self, values: Values, setup: Setup) -> dict[str, Any]:
        """With real paths, after making any augmented file that they name."""

        def made(name: str) -> str:
            return str(self._augmented(name.removeprefix(AUGMENTED), setup)) if name.startswith(AUGMENTED) else name

        return with_paths(with_datasets(values), made)

    def _augmented(self, name: str, setup: Setup) -> Path:
        if name not in setup.augment:
            raise BidafError(f"A set-up uses {AUGMENTED}{name}, but has no [augment.{name}] table.")
        place = {"datasets_dir": build(settings.DataSettings, setup.settings | dict(self.overrides)).datasets_dir}
        place |= only(setup.settings, *_READING)
        values = self.placed(place | setup.augment[name] | only(self.overrides, *AUGMENT_GROUPS), setup)
        files, config = values.get("train_file", []), AugmentConfig.of(values)
        out = self.folder / "data" / f"{name}-{augmenting_key(files, config)}.json"
        self.augment(files, out, config)
        return out

    def augment(self, files: Sequence[str], out: Path, config: AugmentConfig) -> None:
        if not out.exists():
            log.info(f"Making {out}")
            augment(files, out, config)

    def _run(self, name: str, config: Config, transformer: bool) -> Path:
        with_recipe = config.with_defaults(recipe_for(config, transformer=transformer))
        scaled = _scaled(with_recipe, self.scale)
        folder = self.folder_of(name, with_recipe.changed(**scaled))
        self.train(folder, config.changed(**scaled))
        return folder

    def folder_of(self, name: str, config: Config) -> Path:
        key = training_key(config)
        return next(self.folder.glob(f"*-{key}"), self.folder / f"{name}-{key}")

    def train(self, folder: Path, config: Config) -> None:
        if not (folder / FINISHED).exists():
            log.info(f"Training {folder}")
            train_in(folder, _resuming(folder, config) if (folder / LAST).exists() else config)
            write_json(folder / FINISHED, content_key(contents_of(str(folder))))
        elif ujson.loads(read_text(folder / FINISHED)) != content_key(contents_of(str(folder))):
            raise _changed(folder, f"its {BEST} is not the one that it finished with")


def _resuming(folder: Path, config: Config) -> Config:
    """`train --load_path` may have gone on with a stage at another rate, or for longer."""
    planned, stored = plan_job(config).config, read_checkpoint(folder / LAST)["progress"]["values"]
    for name, value in without(planned.flat(*RECIPE_GROUPS), settings.TeacherSettings).items():
        if stored[name] != value:
            raise _changed(folder, f"it was trained with --{name} {stored[name]}, not {value}")
    asked = config.asked(settings.HardwareSettings, settings.DataSettings, settings.TeacherSettings)
    return Config.of(asked | {"load_path": str(folder)})


def _changed(folder: Path, sign: str) -> BidafError:
    return BidafError(
        f"{folder} has been changed outside reproduce: {sign}. Move it out of {folder.parent} to have it run afresh."
    )


def _scaled(config: Config, scale: float) -> dict[str, Any]:
    """Fewer epochs, with annealing and evaluations at the same points of the shorter run."""
    training, adversary = config.training, config.adversary
    if config.start.init_from:  # few-shot data is small, and less than one pass would not be the same method
        scale = max(scale, min(1, 1 / training.num_epochs))
    scaled = {"num_epochs": training.num_epochs * scale, "eval_steps": math.ceil(training.eval_steps * scale)}
    return scaled | ({"anneal_steps": math.ceil(adversary.anneal_steps * scale)} if adversary.anneal_steps else {})
