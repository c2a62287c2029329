"""Beside the CS224N SQuAD kit."""

import json
import shutil
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from large_vectors import data_words, make_up_vectors
from measure import SIDES, Cost, Row, bidaf, in_turns, megabytes, per_example, python
from samples import drawn, squad_file

from bidaf.data import read_examples
from bidaf.files import open_unpacked

KIT = "SQuAD kit"
TRAINING_QUESTIONS = 768
AFTER_AN_EPOCH = slice(TRAINING_QUESTIONS // 64 - 1, None)  # in which kernels are compiled
OUR_EPOCHS = 5  # over the same questions, so that our side runs long enough to time


def preprocessing(home: Path, options: Namespace) -> Iterator[Row]:
    examples = [example for example in read_examples(options.train_file) if example.usable]
    theirs, ours = _set_up(home, squad_file(home / "train.json", examples), options)
    written = f"{megabytes(home / 'kit'):,.0f} MB written against {megabytes(home / 'ours'):,.0f}"
    yield Row(f"Preprocessing {len(examples):,} questions ({written})", KIT, theirs, ours, 5)


def vectors(home: Path, options: Namespace) -> Iterator[Row]:
    words = data_words(options.train_file)
    make_up_vectors(home / "vectors.txt", words, options.glove_file)
    (home / "words.json").write_text(json.dumps(words))
    theirs = python(home, SIDES / "squad_kit.py", options.squad_kit, "vectors", "vectors.txt", "words.json")
    ours = python(home, SIDES / "vectors.py", "vectors.txt", "words.json")
    yield Row("Reading 2.2 million 300-d vectors", KIT, theirs.as_reported(), ours.as_reported(), 10)


def training(home: Path, options: Namespace) -> Iterator[Row]:
    examples = [example for example in read_examples(options.train_file) if example.usable]
    sample = squad_file(home / "sample.json", drawn(examples, TRAINING_QUESTIONS))
    few = squad_file(home / "few.json", examples[:5])
    _set_up(home, sample, options)
    kit = partial(python, home / "kit", SIDES / "squad_kit.py", options.squad_kit)

    def kit_training() -> Cost:
        return per_example(kit("train", "-n=a", "--num_epochs=1"), home / "kit")

    def tuned_kit_training(precision: str) -> Cost:
        return per_example(kit(precision, "-n=b", "--num_epochs=2"), home / "kit", batches=AFTER_AN_EPOCH)

    def our_training(*flags: str, batches: slice = slice(None)) -> Cost:
        cost = bidaf(home / "ours", "train", "-n=a", f"--num_epochs={OUR_EPOCHS}", f"--dev_file={few}", *flags)
        return per_example(cost, home / "ours", batches=batches)

    classic = partial(our_training, "--config=squad/baseline", "--num_epochs=3", batches=AFTER_AN_EPOCH)
    cost = in_turns(
        options.rounds,
        ours=our_training,
        kit=kit_training,
        uncropped=partial(our_training, "--crop=0"),
        plain=partial(our_training, "--precision=float32"),
        bfloat16=partial(tuned_kit_training, "bfloat16"),
        classic=classic,
        float32=partial(tuned_kit_training, "float32"),
        plain_classic=partial(classic, "--precision=float32"),
    )
    tuned = f"{KIT}, length-sorted"
    yield Row("BiDAF training, default model, which crops", KIT, cost["kit"], cost["ours"], 18, items=1)
    yield Row("The same, bfloat16 off", KIT, cost["kit"], cost["plain"], items=1)
    yield Row("The same, with bfloat16 and `--crop 0`", KIT, cost["kit"], cost["uncropped"], items=1)
    best = min(("bfloat16", "float32"), key=cost.__getitem__)
    yield Row("BiDAF training, the kit's network", f"{tuned}, {best}", cost[best], cost["classic"], 3.5, items=1)
    yield Row("The same, bfloat16 off", f"{tuned}, float32", cost["float32"], cost["plain_classic"], items=1)


def prediction(home: Path, options: Namespace) -> Iterator[Row]:
    _set_up(home, squad_file(home / "few.json", [e for e in read_examples([options.dev_file]) if e.span][:5]), options)
    kit = partial(python, home / "kit", SIDES / "squad_kit.py", options.squad_kit)
    # The kit saves only when it evaluates: here after one batch, on that batch.
    on_few = ["--dev_record_file=data/train.npz", "--dev_eval_file=data/train_eval.json"]
    kit("train", "-n=a", "--num_epochs=1", "--eval_steps=1", *on_few)

    def ours(file: Path, *flags: str) -> Cost:
        (home / "out.csv").unlink(missing_ok=True)
        return bidaf(home, "predict", file, "--out=out.csv", f"--load_path={options.reader}", *flags)

    theirs = partial(kit, "test", "-n=a", "--split=dev", "--load_path=save/train/a-01/best.pth.tar")
    cost = in_turns(
        options.rounds,
        ours=partial(ours, options.dev_file),
        kit=theirs,
        plain=partial(ours, options.dev_file, "--precision=float32"),
        our_start=partial(ours, home / "few.json"),
        kit_start=partial(theirs, *on_few),
    )
    peer = f"{KIT}, from its cache"
    yield Row("Default BiDAF, predicting dev, whole command", peer, cost["kit"], cost["ours"], 7)
    yield Row("The same, bfloat16 off", peer, cost["kit"], cost["plain"])
    net = [
        cost[whole]._replace(seconds=cost[whole].seconds - cost[start].seconds)
        for whole, start in (("kit", "kit_start"), ("ours", "our_start"))
    ]
    yield Row("The same, with bfloat16, less each side's time for five questions", peer, *net)


def _set_up(home: Path, train_file: Path, options: Namespace) -> tuple[Cost, Cost]:
    (home / "kit/data").mkdir(parents=True)
    (home / "ours").mkdir()
    with open_unpacked(options.glove_file) as packed, (home / "glove.txt").open("wb") as plain:
        width = len(packed.readline().split()) - 1
        packed.seek(0)
        shutil.copyfileobj(packed, plain)  # the kit reads only plain text
    files = {"train": train_file, "dev": options.dev_file, "test": options.test_file, "glove": home / "glove.txt"}
    kit = python(home / "kit", SIDES / "squad_kit.py", options.squad_kit, "setup", *files.values(), width)
    return kit, bidaf(home / "ours", "setup", *(f"--{kind}_file={path}" for kind, path in files.items()))
