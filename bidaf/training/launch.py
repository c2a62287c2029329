"""From settings to a finished run."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bidaf.runs import RunLog, claim
from bidaf.settings import Values
from bidaf.training.job import plan_job, run_to_resume
from bidaf.training.loop import Trainer
from bidaf.training.ranks import ALONE, Ranks


def train(values: Values, choose_folder: Callable[[Path | None], Path], ranks: Ranks = ALONE) -> None:
    """`choose_folder` gets the run being resumed, if any. It is called only once the run is sure to start."""
    if not ranks.leads:
        Trainer(plan_job(values), ranks).learn()
        return
    with RunLog() as run_log, ExitStack() as claims:
        if resumed := run_to_resume(values):
            claims.enter_context(claim(resumed))  # before reading it, in case its last process is still saving
        trainer = Trainer(plan_job(values), ranks)
        folder = choose_folder(resumed)
        if folder != resumed:
            claims.enter_context(claim(folder))
            if resumed:  # a copy goes on, and the original stays as it is
                shutil.copytree(resumed, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        run_log.begin(folder, trainer.job.values)
        trainer.run(folder)
