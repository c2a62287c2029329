"""Beside the CS224N RobustQA kit."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from measure import SIDES, Row, bidaf, per_example, python
from samples import drawn, squad_file

from bidaf.data import read_examples

KIT_QUESTIONS, OUR_QUESTIONS = 70, 320  # the kit pads every window to one length, so a few batches give its speed


def training(home: Path, options: Namespace) -> Iterator[Row]:
    examples = [example for example in read_examples(options.train_file) if example.span]
    for folder, size in (("kit", KIT_QUESTIONS), ("ours", OUR_QUESTIONS), ("val", 1)):
        squad_file(home / folder / "mix", drawn(examples, size))
    flags = ["--do-train", "--run-name=a", "--num-epochs=1", "--train-datasets=mix", "--train-dir=kit", "--val-dir=val"]
    kit = python(home, SIDES / "robustqa_kit.py", options.robustqa_kit, *flags)
    kit = per_example(kit, home, 16, slice(1, -1))  # it evaluates after its first batch, and its last may be short
    flags = ["-n=a", "--config=robustqa/baseline1", "--num_epochs=1", "--train_file=ours", "--dev_file=val"]
    yield Row("DistilBERT training", "RobustQA kit", kit, per_example(bidaf(home, "train", *flags), home), 6, items=1)
