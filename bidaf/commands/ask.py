"""Answer a question from files or folders, and show the answer in its sentence."""

import json
import math
import re
import sys
from pathlib import Path
from textwrap import shorten
from typing import Any

from bidaf.commands.folders import open_index
from bidaf.data.documents import FORMATTED_ENDINGS
from bidaf.data.example import check_lengths
from bidaf.errors import BidafError
from bidaf.files import STANDARD_INPUT, read_text
from bidaf.progress import without_controls
from bidaf.settings import Names, Positional, Switch, group, setting
from bidaf.settings.config import AnsweringConfig
lazy from bidaf.inference import Reader
lazy from bidaf.inference.sourced import SourcedAnswer
lazy from bidaf.retrieval.passages import Passage

_PASSAGES_SHOWN = 3


@group
class AskSettings:
    """Asking"""

    question: Positional[str] = setting("", "in quotes")
    files: Positional[Names] = setting((), "folders, or text, HTML, PDF or Word files; - is standard input")
    context: str | None = setting(None, "the text itself, in place of files")
    top_k: int | None = setting(None, "list this many spans, whether or not they reach the threshold", ge=1, le=1000)
    json: Switch = setting(False, "print JSON: an object, or with --top_k a list of them")


class AskConfig(AnsweringConfig):
    ask: AskSettings


def run(config: AskConfig) -> None:
    settings = config.ask
    if not any(map(str.isalnum, settings.question)) or bool(settings.files) == (settings.context is not None):
        raise BidafError('Give a question, then either files or --context, before other flags: bidaf ask "Who?" a.txt')
    if settings.context and Path(settings.context).is_file():
        raise BidafError(f"--context takes the text itself. To read the file {settings.context}, leave the flag out.")
    if settings.files and Path(settings.question).is_file():
        raise BidafError(f"Give the question first, then {settings.question}.")
    if " " not in settings.question.strip() and len(settings.files) > 1 and not Path(settings.files[0]).exists():
        raise BidafError(f"There is no file {settings.files[0]}. If that is part of the question, put it in quotes.")
    indexed = any(map(_needs_index, settings.files))
    answers = _from_index(config) if indexed else _from_whole_texts(config)
    records = [answer.record() for answer in answers]
    if settings.json:
        print(json.dumps(records if settings.top_k else records[0], indent=2))
    elif indexed and not (answers[0] or answers[0].closest_passages):
        print("No answer: no passage shares a word with the question.")
    else:
        print("\n\n".join(map(_shown, records)) or "No answer: the text is blank.")


def _needs_index(name: str) -> bool:
    return Path(name).is_dir() or Path(name).suffix.lower() in FORMATTED_ENDINGS


def _from_index(config: AskConfig) -> list[SourcedAnswer]:
    settings = config.ask
    if STANDARD_INPUT in settings.files:
        raise BidafError("Standard input can go only with plain text files.")
    index = open_index(settings.files, config.text.encoding)
    reader = Reader.configured(config.reader.load_path, config)
    if settings.top_k:
        reader = reader.with_decoding(threshold=-math.inf)
    return reader.ask(settings.question, index, settings.top_k or 1, config.reader.batch_size)


def _from_whole_texts(config: AskConfig) -> list[SourcedAnswer]:
    settings, batch_size = config.ask, config.reader.batch_size
    passages = [_read(name, config.text.encoding) for name in dict.fromkeys(settings.files)]
    passages = passages or [Passage.whole(settings.context or "")]
    reader, texts = Reader.configured(config.reader.load_path, config), [passage.text for passage in passages]
    if settings.top_k:
        answers = reader.top_answers(settings.question, texts, settings.top_k, batch_size)
    else:
        answers = [reader.answer(settings.question, texts, batch_size)]
    return [SourcedAnswer.of(answer, passages) for answer in answers]


def _read(name: str, encoding: str | None) -> Passage:
    text = read_text(name, encoding)
    check_lengths("", text, f"{name} ")
    return Passage.whole(text, name)


def _shown(record: dict[str, Any]) -> str:
    confidence = f"confidence {record['confidence']:.2f}" + ("" if record["calibrated"] else ", not calibrated")
    if not record["text"]:
        lines = [f"No answer  ({confidence})"]
        if record["closest"]:
            lines.append(f"Closest span, under the threshold: {_shown(record['closest'])}")
        if passages := record["closest_passages"][:_PASSAGES_SHOWN]:
            lines.append("Closest passages:")
            lines += [f"  {_place(each)}: {shorten(_printable(each['text']), 100)}" for each in passages]
        return "\n".join(lines)
    sentence, start, end = record["sentence"], *(record[edge] - record["sentence_start"] for edge in ("start", "end"))
    before, text, after = map(_printable, (sentence[:start], sentence[start:end], sentence[end:]))
    marked = f"\x1b[1m[{text}]\x1b[0m" if sys.stdout.isatty() else f"[{text}]"
    return f"{text}  ({confidence})\n{_place(record)}: {before}{marked}{after}"


def _place(record: dict[str, Any]) -> str:
    if not record["file"]:
        return f"line {record['line']}"
    return _printable(record["file"]) + (f", page {record['page']}" if record["page"] else f":{record['line']}")


def _printable(text: str) -> str:
    return without_controls(re.sub(r"\s+", " ", text))
