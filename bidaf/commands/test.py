"""Answer a split into SAVE_DIR/test/NAME-01: the leaderboard CSV, and scores if the split has labels."""

from pathlib import Path
from typing import Literal

from bidaf.commands.answering import load_reader
from bidaf.commands.flags import Flags
from bidaf.errors import BidafError
from bidaf.runs import RunLog, new_folder, run_name
from bidaf.settings import (
    READER_GROUPS,
    DataSettings,
    LabelSettings,
    RunSettings,
    Switch,
    Values,
    build,
    group,
    resolved,
    setting,
)


@group
class SplitSettings:
    """Split"""

    split: Literal["train", "dev", "test"] = setting("dev", "which split to answer")
    sub_file: str = setting("submission.csv", "the CSV's name, after the split's")
    best_per_dataset: Switch = setting(False, "of the readers, ensemble only the best on each dev data set")


GROUPS = (RunSettings, SplitSettings, *READER_GROUPS, DataSettings, LabelSettings)
FLAGS = Flags("test", __doc__, GROUPS, takes_setup=True)


def run(values: Values) -> None:
    wishes, settings = build(RunSettings, values), resolved(values, *GROUPS)
    split, sub_file = settings["split"], settings["sub_file"]
    run_name(wishes)
    if Path(sub_file).name != sub_file or not sub_file.lower().endswith(".csv"):
        raise BidafError(f"--sub_file {sub_file} should be a plain name that ends in .csv.")
    if "split" not in values and "test_file" in values and "dev_file" not in values:
        raise BidafError("Add --split test to answer --test_file.")

    with RunLog() as run_log:
        reader = load_reader(values)

        from bidaf.inference.submission import Exam
        from bidaf.preparation import Sources
        from bidaf.training.board import Board

        sources = Sources.after_setup(values)
        if settings["best_per_dataset"]:
            reader = Exam(sources, "dev", settings["batch_size"]).best_per_dataset(reader, settings["load_path"])
        exam = Exam(sources, split, settings["batch_size"])
        result = exam.sit(reader)
        folder = new_folder(wishes, "test")
        run_log.begin(folder, settings)
        exam.write(result, folder, sub_file)
        if result.scores:
            with Board(folder, wishes.num_visuals) as board:
                board.show_samples(split, exam.examples, result.answers, 0)
