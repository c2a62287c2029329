"""Every row of a folder of set-ups, from its stages to its line in the table."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from bidaf.data import splits
from bidaf.data.predictions import read_predictions
from bidaf.data.sources import Sources
from bidaf.errors import BidafError
from bidaf.evaluation import metrics
from bidaf.evaluation.scores import best_for_each_dataset
from bidaf.evaluation.submission import SplitEvaluation
from bidaf.experiments.results import Outcome, Row
from bidaf.experiments.stages import Stages
from bidaf.files import read_text
from bidaf.settings import AnswerSettings
from bidaf.settings.config import SourceConfig
from bidaf.settings.setups import RowSettings, Setup, load_setup

log = logging.getLogger(__name__)


class Reproduction:
    def __init__(self, folder: Path, seeded: Sequence[Stages], report_files: Sequence[str] = ()) -> None:
        """`seeded` differ only in their seed."""
        self._seeded, self._stages = seeded, seeded[0]
        self._report = {"dev_file": report_files, "test_file": ()} if report_files else {}
        self._setups: dict[str, Setup] = {}
        self._rows: dict[str, RowSettings] = {}
        self._file_of: dict[str, str] = {}
        setups = [(path.stem.lower(), load_setup(str(path))) for path in sorted(folder.glob("*.toml"))]
        for file, setup in sorted(setups, key=lambda each: each[1].row.order if each[1].row else 0):
            if setup.row:
                self._add(file, setup, setup.row)
        if not self._rows:
            raise BidafError(f"No set-up in {folder} has a [row] table, so there is nothing to reproduce.")
        for rival in (rival for row in self._rows.values() for rival in row.beats):
            self._known(rival)

    def _add(self, file: str, setup: Setup, row: RowSettings) -> None:
        if fixed := setup.sweep.keys() & self._stages.overrides.keys():
            raise BidafError(f"{file} sweeps {min(fixed)}, so --{min(fixed)} would make its rows the same.")
        for values, variant in setup.variants().items():
            name = re.sub(r"[^\w.]+", "-", f"{file} {values}".lower())[:100] if values else file
            name += "+" * sum(other.rstrip("+") == name for other in self._rows)  # two values may be spelt alike
            self._setups[name], self._file_of[name] = variant, file
            self._rows[name] = replace(row, name=", ".join(filter(None, [row.name or file, values])))

    def plan(self, only: Sequence[str]) -> None:
        """Goes through the stages of the rows, short of answering."""
        for name in self._wanted(only):
            members = self._rows[name].ensemble or (name,)
            for stages, member in product(self._seeded, () if members == "best_per_dataset" else members):
                stages.reader(member := self._known(member), self._setups[member])

    def rows(self, only: Sequence[str]) -> list[Row]:
        wanted = self._wanted(only)
        singles = [name for name in wanted if not self._rows[name].ensemble]
        rows: dict[str, Row] = {}
        for name in sorted(wanted, key=lambda name: name not in singles):
            rows[name] = row = self._row(name, self._members(name, [rows[each] for each in singles if each in rows]))
            log.info(f"{row.name}: F1 {row.scores['f1']:.2f}, EM {row.scores['exact']:.2f}")
        return [rows[name] for name in wanted]

    def _wanted(self, only: Sequence[str]) -> list[str]:
        """A file's name stands for all the rows of its sweep."""
        asked = {name.lower() if name.lower() in self._file_of.values() else self._known(name) for name in only}
        return [name for name, file in self._file_of.items() if asked & {name, file} or not asked]

    def _known(self, name: str) -> str:
        if name.lower() not in self._rows:
            raise BidafError(f"There is no row called {name}; the rows are {', '.join(self._rows)}.")
        return name.lower()

    def _members(self, name: str, singles: Sequence[Row]) -> list[str]:
        members = self._rows[name].ensemble or (name,)
        if members != "best_per_dataset":
            names = [*map(self._known, members)]
            if nested := next((member for member in names if self._rows[member].ensemble), None):
                raise BidafError(f"{nested} is an ensemble, so it cannot be a member of one. List its members instead.")
            return names
        if not singles:
            raise BidafError(f"{name} picks among the other rows, so name some of them too.")
        best = best_for_each_dataset([row.key for row in singles], [row.scores for row in singles])
        return [singles[member].key for member in best]

    def _reported(self, name: str) -> Sources:
        """The data whose dev split a row is scored on."""
        setup = self._setups[name]
        values = setup.settings | setup.report | dict(self._stages.overrides) | self._report
        return Sources.after_setup(SourceConfig.of(self._stages.placed(values, setup)))

    def _warn_of_leaks(self, name: str) -> None:
        """Training checks only its own dev files, which need not be the ones reported."""
        reported = self._reported(name).examples("dev")
        for config in self._stages.runs(self._setups[name]):
            trained_on = Sources.after_setup(config).examples("train")
            splits.warn_of_shared_passages(trained_on, f"of {name}'s reported", reported)

    def _row(self, name: str, members: Sequence[str]) -> Row:
        row, sources = self._rows[name], self._reported(name)
        by_seed = [tuple(stages.reader(each, self._setups[each]) for each in members) for stages in self._seeded]
        if not row.ensemble:
            self._warn_of_leaks(name)
        evaluation = SplitEvaluation(sources, "dev")
        examples = [example for example in evaluation.examples if example.labelled]

        def outcome(runs: Sequence[Path]) -> Outcome:
            answers = self._stages.answers(runs, evaluation, self._setups[name])
            predictions = read_predictions(answers / "dev_predictions.json")
            if not (scores := answers / "dev_scores.json").exists():
                raise BidafError(f"The questions that {name} is scored on have no labels, or blank ones.")
            f1 = [100 * metrics.score_answer(example, predictions[example.id]).f1 for example in examples]
            return Outcome(f1, {key: it for key, it in json.loads(read_text(scores)).items() if it is not None})

        selected = self._selected_on(name, set(sources.hashes()["dev"]))
        return Row(name, str(row.name), row, examples, [*map(outcome, dict.fromkeys(by_seed))], selected)

    def _selected_on(self, name: str, files: set[str]) -> bool:
        """Whether a checkpoint, threshold or member of the row was chosen on files with these hashes."""
        members = self._rows[name].ensemble
        if members == "best_per_dataset":
            return True
        if members:
            return any(self._selected_on(self._known(member), files) for member in members)
        runs = self._stages.runs(self._setups[name])
        choosing = (run for run in runs if run.training.metric_name != "last" or _fits_threshold(run.answers))
        # With no dev file, the reported questions are the ones that training held out.
        return any(not files or files & set(Sources.after_setup(run).hashes()["dev"]) for run in choosing)


def _fits_threshold(settings: AnswerSettings) -> bool:
    return settings.abstain is not False and settings.threshold is None
