"""Answer the questions of any data files, with no set-up step."""

import logging
from collections.abc import Sequence
from pathlib import Path

from bidaf.commands.folders import open_index
from bidaf.data import Example, read_examples, splits
from bidaf.data.documents import FORMATTED_ENDINGS
from bidaf.data.loading import data_files, read_questions
from bidaf.data.predictions import write_predictions, write_sheet
from bidaf.errors import BidafError
from bidaf.files import reserved
from bidaf.progress import progress_bar
from bidaf.settings import Names, Positional, Switch, group, setting
from bidaf.settings.config import AnsweringConfig
lazy from bidaf.inference import Answer, Reader
lazy from bidaf.inference.predictor import PredictOptions

log = logging.getLogger(__name__)


@group
class PredictSettings:
    """Predicting"""

    files: Positional[Names] = setting((), "data files")
    folder: Names = setting((), "folders or documents to answer from; the files then need only questions")
    out: str = setting("", "a new .json (id to exact text) or .csv (leaderboard) file")
    details: Switch = setting(False, "a CSV for a spreadsheet, with each question, its confidence and its place")


class PredictConfig(AnsweringConfig):
    predict: PredictSettings


def run(config: PredictConfig) -> None:
    settings = config.predict
    out = Path(settings.out)
    if not settings.files:
        raise BidafError("Name the data files to answer, before --load_path or --folder, which take several.")
    endings = (".csv",) if settings.details else (".json", ".csv")
    if out.suffix.lower() not in endings:
        raise BidafError(
            f"Give --out a file name that ends in {' or '.join(endings)}{' for --details' * settings.details}."
        )
    if not settings.folder and (folder := next(filter(_holds_documents, settings.files), None)):
        raise BidafError(f"{folder} holds documents. To answer from them, give it as --folder {folder}.")
    with reserved(out):
        _predict(settings, out, config)


def _holds_documents(name: str) -> bool:
    endings = (".md", *FORMATTED_ENDINGS)
    return Path(name).is_dir() and any(file.suffix.lower() in endings for file in data_files([name]))


def _predict(settings: PredictSettings, out: Path, config: PredictConfig) -> None:
    examples, answers = _from_folder(config) if settings.folder else _from_passages(config)
    pairs = zip(examples, answers, strict=True)
    if settings.details:
        places = ("file", "page", "line", "sentence") if settings.folder else ("start", "end")
        rows = [
            (each.id, each.question, it.text, round(it.confidence, 4), *(getattr(it, name) for name in places))
            for each, it in pairs
        ]
        write_sheet(out, ["Id", "Question", "Predicted", "Confidence", *map(str.capitalize, places)], rows)
    else:
        write_predictions(out, {example.id: answer.text for example, answer in pairs})
    log.info(f"Wrote {len(answers):,} answers to {out}")


def _from_passages(config: PredictConfig) -> tuple[list[Example], Sequence[Answer]]:
    examples = read_examples(config.predict.files, encoding=config.text.encoding)
    splits.report("input", examples)
    reader = Reader.configured(config.reader.load_path, config)
    options = PredictOptions(batch_size=config.reader.batch_size, progress=True)
    return examples, reader.decide(reader.predict(examples, options))


def _from_folder(config: PredictConfig) -> tuple[list[Example], Sequence[Answer]]:
    examples = read_questions(config.predict.files, config.text.encoding)
    index = open_index(config.predict.folder, config.text.encoding)
    reader = Reader.configured(config.reader.load_path, config)
    questions = progress_bar("Answering", [example.question for example in examples], unit=" questions")
    return examples, [best for best, *_ in reader.ask_many(questions, index, batch_size=config.reader.batch_size)]
