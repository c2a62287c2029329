"""Every row of a folder of set-ups, from its stages to its line in the table."""

import logging
from collections.abc import Sequence
from pathlib import Path

from bidaf import metrics
from bidaf.data.predictions import read_predictions
from bidaf.errors import BidafError
from bidaf.experiments.stages import Stages
from bidaf.experiments.table import Row
from bidaf.inference.ensemble import best_for_each_dataset
from bidaf.inference.submission import Exam
from bidaf.preparation import Sources
from bidaf.setups import Setup, load_setup

log = logging.getLogger(__name__)

BEST_PER_DATASET = "best_per_dataset"


class Reproduction:
    def __init__(self, folder: Path, stages: Stages) -> None:
        setups = {path.stem: load_setup(str(path)) for path in sorted(folder.glob("*.toml"))}
        rows = sorted((name for name in setups if setups[name].row), key=lambda name: setups[name].row.get("order", 0))
        if not rows:
            raise BidafError(f"No set-up in {folder} has a [row] table, so there is nothing to reproduce.")
        self._setups, self._stages = {name: setups[name] for name in rows}, stages

    def rows(self, only: Sequence[str]) -> list[Row]:
        wanted = [name.lower() for name in only] or list(self._setups)
        single = [name for name in wanted if "ensemble" not in self._setup(name).row]
        runs = {name: self._stages.reader(name, self._setups[name]) for name in self._setups if name in single}
        return [self._row(name, self._members(name, runs)) for name in self._setups if name in wanted]

    def _setup(self, name: str) -> Setup:
        if name not in self._setups:
            raise BidafError(f"There is no row called {name}; the rows are {', '.join(self._setups)}.")
        return self._setups[name]

    def _members(self, name: str, runs: dict[str, Path]) -> list[Path]:
        members = self._setup(name).row.get("ensemble", [name])
        if members != BEST_PER_DATASET:
            return [runs.get(member) or self._stages.reader(member, self._setup(member)) for member in members]
        if not runs:
            raise BidafError(f"{name} picks among the other rows, so name some of them too.")
        best = best_for_each_dataset([self._row(member, [run]).scores for member, run in runs.items()])
        log.info(f"{name}: " + ", ".join(f"{list(runs)[member]} for {dataset}" for dataset, member in best.items()))
        return [list(runs.values())[member] for member in sorted(set(best.values()))]

    def _row(self, name: str, runs: Sequence[Path]) -> Row:
        setup, stages = self._setups[name], self._stages
        first_run = setup.settings | dict(stages.overrides)
        sources = Sources.after_setup(stages.placed(first_run | setup.report, setup))
        last_run = stages.placed(first_run | (setup.fine_tune if "train_file" in setup.fine_tune else {}), setup)
        chosen_on = set(Sources.after_setup(last_run).hashes()["dev"])
        reported_on = set(sources.hashes()["dev"])

        exam = Exam(sources, "dev")
        predictions = read_predictions(stages.answers(runs, exam) / "dev_predictions.json")
        examples = [example for example in exam.examples if example.labelled]
        return Row(
            name=setup.row.get("name", name),
            published_f1=setup.row.get("f1"),
            published_em=setup.row.get("em"),
            examples=examples,
            marks=[metrics.mark(example, predictions[example.id]) for example in examples],
            test_mix=exam.test_mix,
            selected_on_report="ensemble" in setup.row or not reported_on or bool(chosen_on & reported_on),
        )
