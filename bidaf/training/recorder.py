"""What a run leaves behind: its scores, TensorBoard's data and its checkpoints. Only the leading rank has one."""

import logging
import math
from dataclasses import replace
from pathlib import Path

from bidaf import metrics
from bidaf.checkpoint import BEST
from bidaf.data.splits import FEWEST_TO_CALIBRATE
from bidaf.errors import BidafError
from bidaf.hardware import Hardware
from bidaf.inference import Reader
from bidaf.inference.decoding import Reading
from bidaf.inference.evaluation import Evaluation, result_lines, titled
from bidaf.inference.scanning import Scanner
from bidaf.settings import RECIPE_GROUPS, TrainingSettings, build, only
from bidaf.training.board import Board
from bidaf.training.job import Job, tunes_threshold
from bidaf.training.keeper import Keeper
from bidaf.training.learner import Learner
from bidaf.training.monitor import divergence

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, folder: Path, board: Board, job: Job, learner: Learner, hardware: Hardware) -> None:
        self.board = board
        self._folder, self._job, self._learner, self._hardware = folder, job, learner, hardware
        self._model, self._tunes_threshold = job.model, tunes_threshold(job)
        self._settings = build(TrainingSettings, job.values)
        recipe = only(job.values, *RECIPE_GROUPS) | {"lr": learner.updater.peak_rate, "l2_wd": learner.updater.decay}
        self._keeper = Keeper(folder, job.model, self._settings, {"settings": recipe, "data_hashes": job.data_hashes})
        if job.progress:
            self._keeper.ranking = job.progress["ranking"]
        board.show_settings(recipe, ["dev/F1", "dev/EM", "dev/NLL"])

    def checkpoint(self, step: int, seen: int, dev_readings: list[Reading] | None) -> None:
        job = self._job
        if dev_readings:
            scores = self._evaluate(dev_readings, step, seen)
            if step or self._settings.keep_start:
                self._keeper.offer(self._model, seen, scores)
        progress = {"step": step, "seen": seen, "learner": self._learner.state()}
        inputs = {"values": job.values, "data_hashes": job.data_hashes, "test_mix": job.test_mix}
        self._keeper.save_progress(self._model, progress | inputs)

    def _evaluate(self, readings: list[Reading], step: int, seen: int) -> dict[str, float]:
        dev, board = self._job.dev, self.board
        evaluation = Evaluation(dev, readings)
        if not all(map(math.isfinite, evaluation.losses)):
            raise divergence("The dev loss", step - 1)
        decoding = replace(self._model.decoding, calibration=evaluation.calibration())
        if self._tunes_threshold:
            decoding = replace(decoding, threshold=metrics.best_threshold(evaluation.choices))
        self._model = replace(self._model, decoding=decoding)
        reader = Reader(Scanner(self._model, self._hardware))
        scores = evaluation.scores(reader.threshold, reader.calibration, self._job.test_mix)
        for line in result_lines("dev", scores):
            log.info(line)
        board.show_scalars(titled(scores), seen, "dev/")
        board.show_samples("dev", dev, reader.decide(readings), seen)
        board.show_attention(reader.members[0], dev, seen)
        if (adversary := self._learner.adversary) and adversary.recent:
            board.show_domains(adversary.recent, adversary.domains.names, seen)
        board.flush()
        return {"NLL": math.inf} | titled(scores)

    def sum_up(self) -> None:
        folder, ranking = self._folder, self._keeper.ranking
        if not ranking:  # resumed with fewer epochs than it had already done
            raise BidafError(f"{folder} is past --num_epochs {self._settings.num_epochs:g} and was never evaluated.")
        seen, best = ranking[0]
        if before := dict(ranking).get(0):
            log.info(f"Before fine-tuning: F1 {before['F1']:.2f}, EM {before['EM']:.2f}")
        log.info(f"Best: F1 {best['F1']:.2f}, EM {best['EM']:.2f} at step {seen}, in {folder / BEST}")
        if not self._model.decoding.calibration:
            log.info(f"Its confidence is not calibrated, which takes {FEWEST_TO_CALIBRATE} labelled dev questions.")
        if seen == 0:
            log.warning(f"Fine-tuning did not help on dev, so {BEST} is the reader that it began with.")
