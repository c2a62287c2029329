"""Preprocessing, training and prediction beside the CS224N SQuAD kit, through each side's own scripts.

The kit's imports (tensorboardX) must be installed. Exits with 1 if a ratio is under its floor.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from measure import ROOT, Cost, existing, megabytes, python, training_rate

from bidaf.files import open_unpacked

TRAINING_QUESTIONS = 960
OUR_EPOCHS = 6  # over the same questions, so that our side runs long enough to time
# The kit's setup.py first downloads a spaCy model that it never uses, so its function is called instead.
KIT_SETUP = """
import sys; sys.path.insert(0, sys.argv.pop(1))
import args, setup, spacy
files = [sys.argv.pop(1) for _ in range(4)]
options = args.get_setup_args()
options.train_file, options.dev_file, options.test_file, options.glove_file = files
setup.nlp = spacy.blank("en")
setup.pre_process(options)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=existing, help="a checkout of the kit")
    for name in ("dev_file", "test_file", "glove_file"):
        parser.add_argument(f"--{name}", type=existing, required=True)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        with open_unpacked(options.glove_file) as packed, (home / "glove.txt").open("wb") as plain:
            shutil.copyfileobj(packed, plain)  # the kit reads only plain text
        rows = [*preprocessing(home, options), *training_and_prediction(home, options)]

    print(f"| {'':44} | {'Kit':>8} | {'bidaf':>8} | {'Ratio':>6} | Floor |")
    ratios = [ours / kit if "a second" in title else kit / ours for title, kit, ours, _ in rows]
    for (title, kit, ours, floor), ratio in zip(rows, ratios, strict=True):
        print(f"| {title:44} | {kit:8.1f} | {ours:8.1f} | {ratio:5.1f}x | {floor:4}x |")
    sys.exit(any(ratio < row[3] for ratio, row in zip(ratios, rows, strict=True)))


def set_up(folder: Path, train_file: Path, options: argparse.Namespace) -> tuple[Cost, Cost]:
    (folder / "kit/data").mkdir(parents=True)
    (folder / "ours").mkdir()
    glove = folder.parent / "glove.txt"
    with glove.open("rb") as file:
        width = len(file.readline().split()) - 1
    files = {"train": train_file, "dev": options.dev_file, "test": options.test_file, "glove": glove}
    kit = python(folder / "kit", "-c", KIT_SETUP, options.kit, *files.values(), "--glove_dim", width)
    return kit, python(folder / "ours", ROOT / "setup.py", *(f"--{kind}_file={path}" for kind, path in files.items()))


def preprocessing(home: Path, options: argparse.Namespace) -> list[tuple[str, float, float, int]]:
    folder = home / "preprocessing"
    kit, ours = set_up(folder, options.dev_file, options)
    return [
        ("Preprocessing, seconds", kit.seconds, ours.seconds, 3),
        ("Preprocessing, MB written", megabytes(folder / "kit"), megabytes(folder / "ours"), 10),
    ]


def training_and_prediction(home: Path, options: argparse.Namespace) -> list[tuple[str, float, float, int]]:
    articles = json.loads(options.dev_file.read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    questions = [{**paragraph, "qas": [question]} for paragraph in paragraphs for question in paragraph["qas"]]
    sample = home / "sample.json"
    sample.write_text(json.dumps({"data": [{"paragraphs": random.Random(0).sample(questions, TRAINING_QUESTIONS)}]}))
    set_up(home / "training", sample, options)
    kit, ours = home / "training/kit", home / "training/ours"

    # The kit saves only when it evaluates: here once, after its last batch, on the small training set.
    on_sample = ["--dev_record_file=data/train.npz", "--dev_eval_file=data/train_eval.json"]
    python(
        kit, options.kit / "train.py", "-n=a", "--num_epochs=1", f"--eval_steps={TRAINING_QUESTIONS - 60}", *on_sample
    )
    python(ours, ROOT / "train.py", "-n=a", f"--num_epochs={OUR_EPOCHS}", f"--dev_file={sample}")

    predict = ["-n=a", "--split=dev", "--load_path=save/train/a-01/best.pth.tar"]
    rates = []
    for folder, scripts in ((kit, options.kit), (ours, ROOT)):
        seconds = python(folder, scripts / "test.py", *predict).seconds
        answered = (folder / "save/test/a-01/dev_submission.csv").read_bytes().count(b"\r\n") - 1
        rates.append(answered / seconds)
    return [
        ("Training, questions a second", *(training_rate(side / "save/train/a-01") for side in (kit, ours)), 12),
        ("Prediction with start-up, questions a second", rates[0], rates[1], 4),
    ]


if __name__ == "__main__":
    main()
