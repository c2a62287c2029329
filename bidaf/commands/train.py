"""Train a reader into SAVE_DIR/train/NAME-01, resume a run, or fine-tune a reader."""

import re
import shutil
from pathlib import Path

from bidaf.commands.flags import Flags
from bidaf.settings import TRAIN_GROUPS, RunSettings, Values, build

FLAGS = Flags("train", __doc__, TRAIN_GROUPS, takes_setup=True)


def run(values: Values) -> Path:
    from bidaf.runs import RunLog, new_folder, run_name

    wishes = build(RunSettings, values)
    if "load_path" not in values or wishes.name:
        run_name(wishes)

    from bidaf.training.job import plan_job
    from bidaf.training.loop import Trainer

    with RunLog() as run_log:
        trainer = Trainer(plan_job(values))
        job = trainer.job
        folder = job.resumed_folder
        if folder is None or not _is_called(folder, wishes.name):
            folder = new_folder(wishes, "train")
            if job.resumed_folder:  # under another name, a copy goes on and the original stays as it is
                shutil.copytree(job.resumed_folder, folder, dirs_exist_ok=True)
        with run_log.in_folder(folder, job.values):
            trainer.run(folder)
    return folder


def _is_called(folder: Path, name: str | None) -> bool:
    return name is None or re.fullmatch(rf"{re.escape(name)}(-\d+)?", folder.resolve().name) is not None
