"""Answer a split into SAVE_DIR/test/NAME-01: the leaderboard CSV, and scores if the split has labels."""

import logging
from pathlib import Path
from typing import Literal

from bidaf.commands.answering import load_reader
from bidaf.commands.flags import Flags
from bidaf.data import Example
from bidaf.data.predictions import write_predictions, write_submission
from bidaf.errors import BidafError
from bidaf.files import write_json
from bidaf.settings import (
    READER_GROUPS,
    DataSettings,
    LabelSettings,
    RunSettings,
    Values,
    build,
    group,
    resolved,
    setting,
)

log = logging.getLogger(__name__)


@group
class SplitSettings:
    """Split"""

    split: Literal["train", "dev", "test"] = setting("dev", "which split to answer")
    sub_file: str = setting("submission.csv", "the CSV's name, after the split's", pattern=r"^[^/\\]+$")


GROUPS = (RunSettings, SplitSettings, *READER_GROUPS, DataSettings, LabelSettings)
FLAGS = Flags("test", __doc__, GROUPS, takes_setup=True)


def run(values: Values) -> Path:
    from bidaf.runs import RunLog, new_folder, run_name

    wishes, settings = build(RunSettings, values), resolved(values, *GROUPS)
    split = settings["split"]
    run_name(wishes)
    with RunLog() as run_log:
        reader = load_reader(values)

        from bidaf.inference.evaluation import Evaluation, result_lines
        from bidaf.inference.scanning import ScanOptions
        from bidaf.training.board import Board

        examples = _read_split(split, values)
        options = ScanOptions(batch_size=settings["batch_size"], data_dir=Path(settings["data_dir"]), progress=True)
        readings = reader.scan(examples, options)
        answers = reader.decide(examples, readings)
        folder = new_folder(wishes, "test")
        with run_log.in_folder(folder, settings):
            texts = {example.id: answer.text for example, answer in zip(examples, answers, strict=True)}
            write_predictions(folder / f"{split}_predictions.json", texts)
            write_submission(submission := folder / f"{split}_{settings['sub_file']}", texts)
            log.info(f"Wrote {len(texts):,} answers to {submission}")
            if not (evaluation := Evaluation(examples, readings)):
                log.info(f"The {split} split has no labels, so it is not scored.")
                return folder
            scores = evaluation.scores(reader.threshold)
            write_json(folder / f"{split}_scores.json", scores)
            for line in result_lines(split, scores):
                log.info(line)
            with Board(folder, wishes.num_visuals) as board:
                board.show_samples(split, examples, answers, 0)
    return folder


def _read_split(split: str, values: Values) -> list[Example]:
    from bidaf.preparation import Sources

    if "split" not in values and "test_file" in values and "dev_file" not in values:
        raise BidafError("Add --split test to answer --test_file.")
    sources = Sources.after_setup(values)
    held_out = split != "test" and sources.files("train") and not sources.files("dev")
    examples = sources.read_all()[split] if held_out else sources.read(split)
    if not examples:
        raise BidafError(f"There is no {split} split in {sources.data_dir}. Run setup, or give --{split}_file.")
    return examples
