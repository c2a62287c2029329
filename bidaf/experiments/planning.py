"""A dry run: the stages that a table still needs, and about how long their training will take."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from bidaf.data import read_examples
from bidaf.data.sources import Sources
from bidaf.experiments.stages import FINISHED, Stages
from bidaf.files import content_key
from bidaf.model.network import is_transformer
from bidaf.progress import only_errors
from bidaf.settings import ModelSettings, StartSettings, VectorSettings
from bidaf.settings.config import AugmentConfig, Config
from bidaf.training.job import plan_job
from bidaf.training.loop import Trainer
from bidaf.training.ranks import joined
from bidaf.training.recipes import recipe_for

_TRIAL_STEPS = 6
_READING_COST = 0.3  # of a window that is evaluated, against one that is learnt from


@dataclass(frozen=True)
class DryRun(Stages):
    """It makes nothing, and notes each stage in `listed` with its seconds: 0 if it is done, None if unknown."""

    listed: dict[Path, float | None] = field(default_factory=dict)
    _configs: dict[Path, Config] = field(default_factory=dict)

    def augment(self, files: Sequence[str], out: Path, config: AugmentConfig) -> None:
        self.listed[out] = 0 if out.exists() else None

    def folder_of(self, name: str, config: Config) -> Path:
        if self.listed.get(Path(config.start.init_from or "")):  # its real key waits for its parent's weights
            folder = self.folder / f"{name}-{content_key(config.flat())[:8]}"
        else:
            folder = super().folder_of(name, config)
        return next((other for other in self.listed if other.name[-8:] == folder.name[-8:]), folder)

    def train(self, folder: Path, config: Config) -> None:
        if parent := self._configs.get(Path(config.start.init_from or "")):  # a trial of its network will do
            network = parent.asked(ModelSettings, VectorSettings, StartSettings)
            config = Config.of(config.changed(init_from=None).asked() | network)
        if folder not in self.listed:
            self._configs[folder] = config
            self.listed[folder] = 0 if (folder / FINISHED).exists() else _seconds(config, self._unmade)

    @property
    def _unmade(self) -> set[Path]:
        return {stage.resolve() for stage, seconds in self.listed.items() if seconds is None}

    def lines(self) -> Iterator[str]:
        for stage, seconds in self.listed.items():
            name = stage.stem.rpartition("-")[0]
            yield f"{name:<32} {'data to make, not estimated' if seconds is None else _duration(seconds)}"
        yield f"{'In all':<32} {_duration(sum(filter(None, self.listed.values())))}"


def _seconds(config: Config, unmade: set[Path]) -> float:
    """From a few steps on a sample. Files that are still to be made are left out."""
    data = Sources.after_setup(config).config.data
    made = [name for name in data.train_file if Path(name).resolve() not in unmade]
    trial = config.changed(**Sources.after_setup(config).record() | {"train_file": made})
    batch_size = trial.with_defaults(recipe_for(trial, transformer=is_transformer(trial.model))).training.batch_size
    trial = trial.changed(limit=_TRIAL_STEPS * batch_size, num_epochs=1)
    with only_errors("bidaf"), joined() as ranks:
        trainer = Trainer(job := plan_job(trial), ranks)
        seconds_a_window = trainer.pace()
    windows_a_question, training = len(trainer.windows) / len(job.train), config.training
    train, dev = (min(sum(map(_count, names)), training.limit or math.inf) for names in (made, data.dev_file))
    learnt = train * windows_a_question * training.num_epochs
    evaluated = dev * windows_a_question * math.ceil(learnt / training.eval_steps)
    return seconds_a_window * (learnt + _READING_COST * evaluated)


@cache
def _count(name: str) -> int:
    return len(read_examples([name]))


def _duration(seconds: float) -> str:
    if not seconds:
        return "done"
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{math.ceil(seconds / 60)} min"
