"""The training loop: learn, and every so often evaluate, show and save."""

import copy
import logging
import math
import signal
import time
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from bidaf.errors import BidafError, some_of
from bidaf.features.featurizer import Featurizer
from bidaf.features.windows import Windows
from bidaf.inference.predictor import PredictOptions, Predictor, predict
from bidaf.inference.spans import Reading
from bidaf.progress import progress_bar
from bidaf.runtime import allocator
from bidaf.runtime.hardware import Hardware
from bidaf.runtime.threads import WorkerMap, worker_threads
from bidaf.settings import RECIPE_GROUPS
from bidaf.storage.checkpoint import LAST
from bidaf.training.adversary import Adversary
from bidaf.training.anchor import ScoreAnchor
from bidaf.training.board import Board
from bidaf.training.distillation import teacher_targets
from bidaf.training.domains import find_domains
from bidaf.training.job import Job
from bidaf.training.monitor import Monitor
from bidaf.training.optimizers import Updater
from bidaf.training.order import epoch_batches
from bidaf.training.ranks import Ranks
from bidaf.training.recorder import Recorder
from bidaf.training.state import RunState
from bidaf.training.step import TrainingStep
from bidaf.training.stopping import deferred_stop

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, job: Job, ranks: Ranks) -> None:
        config, self.ranks = job.config, ranks
        self.job = replace(job, train=[])  # once they are windows, the examples only take up memory
        self.recorder: Recorder | None = None
        self.settings = settings = config.training
        self.hardware = hardware = Hardware.for_network(job.model.network, config.hardware)
        ranks.require_own(hardware.device)
        step, recipe = job.progress["step"] if job.progress else 0, config.flat(*RECIPE_GROUPS)
        facts = {"data": job.data_hashes, "settings": recipe, "checkpoint": step, "precision": hardware.dtype}
        ranks.require_alike(facts)

        self.data_dir = Path(config.data.data_dir)
        featurize = Featurizer(job.model.settings, job.model.tokenizer, hardware.device)
        features = featurize(job.train, self.data_dir, training=True)
        self.windows = _trainable(features.windows, job)
        self.steps_an_epoch = math.ceil(len(self.windows) / settings.batch_size)
        self.total_steps = math.ceil(settings.num_epochs * self.steps_an_epoch)

        average = job.model.network.to(hardware.device)
        adversary = self.balanced = None
        if config.adversary.adversarial or config.adversary.balance_domains:
            domains = find_domains(features.corpus, config.adversary, settings.seed)
            self.balanced = domains.of_example[self.windows.example] if config.adversary.balance_domains else None
        if config.adversary.adversarial:
            width = average.encoder.width
            adversary = Adversary(width, domains, config.adversary, settings, hardware, self.total_steps)
        teacher = teacher_targets(features.corpus, config)
        anchor = ScoreAnchor(settings.score_anchor, job.model.decoding.max_ans_len) if settings.score_anchor else None
        if anchor and not job.progress:
            anchor.measure(average, self.windows, features.batcher, hardware)

        allocator.tune(keep_blocks=not hardware.recurrent)
        network = copy.deepcopy(average).to(hardware.device) if settings.ema_decay else average
        updater = Updater(network, settings, self.total_steps, hardware.dtype)
        self.state = RunState(network, average, updater, adversary, anchor)
        self.training_step = TrainingStep(self.state, features, teacher, settings, hardware, ranks)
        self.monitor = Monitor(on_cpu=hardware.device.type == "cpu")
        if job.progress:
            self.state.load_state_dict(job.progress)

    def run(self, folder: Path) -> None:
        """For the leading rank, which alone writes."""
        if self.job.progress:
            log.info(f"Resuming from {folder / LAST}, after update {self.state.step:,} of {self.total_steps:,}")
        weights = sum(weight.numel() for weight in self.state.updater.weights)
        where = f"{self.ranks.count} ranks, the first on {self.hardware}" if self.ranks.count > 1 else self.hardware
        log.info(f"Training {weights:,} weights on {len(self.windows):,} windows ({where})")

        resume = f"Go on from the last checkpoint with --load_path {folder}"
        try:
            with Board(folder, self.job.config.run.num_visuals, self.state.seen) as board:
                self.recorder = Recorder(folder, board, self.job, self.state, self.hardware)
                stopped_by = self.learn()
        except OSError as error:
            raise BidafError(f"Could not write to {folder}: {error.strerror}. {resume}") from error
        if self.state.step < self.total_steps:
            log.info(f"Stopped and saved. {resume}")
            raise KeyboardInterrupt if stopped_by == signal.SIGINT else SystemExit(128 + stopped_by)
        self.recorder.sum_up()

    def learn(self) -> int:
        """To the last step, or until any rank gets a signal, whose number it returns."""
        batches, stopped_by = self._batches(), 0
        with deferred_stop() as signals:
            if not self.job.progress:
                self._checkpoint(evaluate=bool(self.job.config.start.init_from))
            while self.state.step < self.total_steps and not stopped_by:
                self.monitor.restart(self.state.seen)
                # The workers end before an evaluation, whose own then reuse their memory.
                with worker_threads(self.training_step.backpropagate.worker_count) as in_workers:
                    due = False
                    while not (due or (stopped_by := self.ranks.highest(max(signals, default=0)))):
                        due = self._update(next(batches), in_workers)
                self._checkpoint(evaluate=due)
            self.ranks.wait()  # a rank that exits straight after an exchange can abort in gloo's threads
        batches.close()
        return stopped_by

    def pace(self) -> float:
        """Learns, with no evaluation or checkpoint, and gives the seconds that a window takes."""
        times = []
        self.monitor.restart(self.state.seen)
        with worker_threads(self.training_step.backpropagate.worker_count) as in_workers:
            for windows in self._batches():
                began = time.perf_counter()
                self._update(windows, in_workers)
                self._show_figures()  # which waits for a GPU
                times.append((time.perf_counter() - began) / len(windows))
        return fmean(times[1:] or times)  # the first step sets things up

    def _update(self, windows: Windows, in_workers: WorkerMap) -> bool:
        """Learns from one batch, and says whether an evaluation is due."""
        figures = self.training_step.learn(windows, self.state.step, in_workers)
        self.state.seen += len(windows)
        self.monitor.hold(self.state.step, self.state.seen, figures)
        self.state.step += 1
        if self.monitor.full:
            self._show_figures()
        self.bar.update(len(windows))
        return self.state.seen % self.settings.eval_steps < len(windows) or self.state.step == self.total_steps

    def _show_figures(self) -> None:
        for seen, figures in self.monitor.read():
            if self.recorder:
                self.recorder.board.show_scalars(figures, seen)
                self.bar.set_postfix(NLL=figures["train/NLL"], refresh=False)

    def _batches(self) -> Generator[Windows]:
        """From the current step to the last, with a progress bar an epoch."""
        settings = self.settings
        while self.state.step < self.total_steps:
            epoch, done = divmod(self.state.step, self.steps_an_epoch)
            batches = epoch_batches(self.windows.length, settings.batch_size, settings.seed, epoch, self.balanced)
            batches = batches[: self.total_steps - epoch * self.steps_an_epoch]
            log.info(f"Starting epoch {epoch + 1}...")
            total, initial = sum(map(len, batches)), sum(map(len, batches[:done]))
            with progress_bar(f"Epoch {epoch + 1}", total=total, initial=initial) as self.bar:
                yield from (self.windows[rows] for rows in batches[done:])

    def _checkpoint(self, *, evaluate: bool) -> None:
        self._show_figures()
        readings = self._read_dev() if evaluate else None
        if self.recorder:
            self.recorder.checkpoint(readings)

    def _read_dev(self) -> list[Reading]:
        if not self.job.dev:
            return []
        log.info(f"Evaluating at step {self.state.seen}...")
        self.job.model.network.eval()
        predictor = Predictor(self.job.model, self.hardware)
        options = PredictOptions(data_dir=self.data_dir, progress=True, losses=True)
        return self.ranks.gathered_items(predict([predictor], self.job.dev[self.ranks.share], options))


def _trainable(windows: Windows, job: Job) -> Windows:
    windows = windows[windows.trainable]
    used = set(windows.example.tolist())
    unused = [example.id for index, example in enumerate(job.train) if index not in used and example.labelled]
    if unused:
        log.warning(
            f"{len(unused):,} labelled questions are left out of training, because the passage or question is blank, "
            f"or the answer is not in it or is longer than a window: {some_of(unused)}"
        )
    if not used:
        raise BidafError("No question is left to train on.")
    return windows
