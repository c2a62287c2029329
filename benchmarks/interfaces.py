"""Every command and `Reader` method, on a small input and on a large one."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measure import DISTILBERT, SIDES, Cost, bidaf, duration, python
from samples import pairs_file, prose, squad_file

from bidaf.data import Example, read_examples


class Size(NamedTuple):
    questions: int
    words: int


SMALL = Size(20, 150)
LARGE = {"BiDAF": Size(60_000, 1_000_000), "DistilBERT": Size(600, 15_000)}
TRAINED_QUESTIONS = {"BiDAF": 1280, "DistilBERT": 48}  # at most; the rest of `train` is what grows with its input


def table(home: Path, options: Namespace) -> Iterator[str]:
    examples = [example for example in read_examples(options.train_file) if example.usable]
    for encoder, reader in (("BiDAF", options.reader), ("DistilBERT", DISTILBERT)):
        sizes = (SMALL, LARGE[encoder])
        yield f"\n| {encoder} | {' | '.join(f'{s.questions:,} questions, or {s.words:,} words' for s in sizes)} |"
        yield "|---|---|---|"
        folders = [_inputs(home / f"{encoder}-{size.questions}", examples, size) for size in sizes]
        costs = [dict(_costs(*each, encoder, reader, options)) for each in zip(folders, sizes, strict=True)]
        for name in costs[0]:
            cells = (f"{duration(each[name].seconds)}, {each[name].peak_megabytes / 1000:.1f} GB" for each in costs)
            yield f"| `{name}` | {' | '.join(cells)} |"


def _inputs(folder: Path, examples: Sequence[Example], size: Size) -> Path:
    squad_file(folder / "data.json", examples[: size.questions])
    squad_file(folder / "few.json", examples[-5:])
    pairs_file(folder / "pairs.json", examples[: size.questions])
    (folder / "text.txt").write_text(prose(examples, size.words), encoding="utf-8")
    return folder


def _costs(folder: Path, size: Size, encoder: str, reader: str, options: Namespace) -> Iterator[tuple[str, Cost]]:
    loading, data = f"--load_path={reader}", ["--train_file=data.json", "--dev_file=few.json"]
    training = [*data, f"--num_epochs={min(1, TRAINED_QUESTIONS[encoder] / size.questions)}"]
    commands: dict[str, list[str]] = {
        "ask": ["Who founded it?", "text.txt", loading],
        "predict": ["data.json", "--out=out.json", loading],
        "test": ["-n=a", "--dev_file=data.json", loading],
        "train": ["-n=a", f"--init_from={reader}", *training],
    }
    if encoder == "BiDAF":  # and those that need no reader
        (folder / "rows").mkdir()
        (folder / "rows/row.toml").write_text("[row]")
        commands |= {
            "check": ["data.json"],
            "score": ["--gold=data.json", "--predictions=out.json"],
            "augment": ["data.json", "--out=more.json", "--operations", "swap", "delete"],
            "setup": [*data, f"--glove_file={options.glove_file}", "--data_dir=fresh"],
            "reproduce": ["rows", *training, "--data_dir=fresh"],
        }
    else:
        commands["export"] = ["--load_path=save/train/a-01", "--out=exported"]
    for verb, flags in commands.items():
        yield f"bidaf {verb}", bidaf(folder, verb, *flags)
    methods = python(folder, SIDES / "methods.py", reader, "pairs.json", "text.txt")
    for name, seconds in methods.report.items():
        yield f"Reader.{name}", methods._replace(seconds=seconds)
