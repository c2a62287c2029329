"""Set-up time, memory and checkpoint size with a made-up vector file of GloVe 840B's size (it takes 6 GB of disk).

Its words are those of a real vector file, then the data's other words at random ranks, so the table is as
large as this data can make it. Exits with 1 if the best checkpoint reaches 200 MB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT, existing, megabytes, python

from bidaf.data import read_examples
from bidaf.features.cache import unpack_words
from bidaf.features.corpus import Corpus
from bidaf.features.vectors import WordVectors, read_vectors
from bidaf.features.words import WordTokenizer

WORDS, WIDTH = 2_196_017, 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train_file", type=existing, nargs="+", required=True)
    parser.add_argument("--glove_file", type=existing, required=True)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        make_up_vectors(home / "vectors.txt", data_words(options.train_file), options.glove_file)
        setup = python(home, ROOT / "setup.py", "--glove_file=vectors.txt", "--train_file", *options.train_file)
        train = python(home, ROOT / "train.py", "-n=a", "--num_epochs=0.02")
        print(f"setup: {setup.seconds:.0f} s, {setup.peak_megabytes:.0f} MB; train: {train.peak_megabytes:.0f} MB")
        sizes = {path.name: megabytes(path) for path in home.glob("save/train/a-01/*.tar")}
    print(", ".join(f"{name}: {size:.1f} MB" for name, size in sorted(sizes.items())))
    sys.exit(sizes["best.pth.tar"] >= 200)


def data_words(files: list[Path]) -> list[str]:
    return unpack_words(Corpus.build(read_examples(files), WordTokenizer(WordVectors.none())).tokens.words)


def make_up_vectors(path: Path, words: list[str], real_vectors: Path) -> None:
    random = np.random.default_rng(0)
    common = unpack_words(read_vectors(real_vectors, [], WORDS, None).words)
    rest = sorted(set(words) - set(common))
    rest += [f"filler{number}" for number in range(WORDS - len(common) - len(rest))]
    random.shuffle(rest)
    rows = [" ".join(f"{value:.5f}" for value in row) for row in random.normal(0, 0.4, (1000, WIDTH))]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{word} {rows[rank % len(rows)]}\n" for rank, word in enumerate(common + rest))


if __name__ == "__main__":
    main()
