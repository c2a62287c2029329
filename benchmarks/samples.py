"""Inputs for the benchmarks, cut from real data files."""

import json
import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path

from bidaf.data import Example
from bidaf.data.writing import Made, write_squad


def drawn(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(count).sample(examples, count)


def squad_file(path: Path, examples: Iterable[Example]) -> Path:
    write_squad(path, (Made(example, "copy", None) for example in examples))
    return path


def pairs_file(path: Path, examples: Iterable[Example]) -> Path:
    path.write_text(json.dumps([(example.question, example.context) for example in examples]))
    return path


def prose(examples: Iterable[Example], words: int) -> str:
    """The passages one after another, again and again if need be."""
    passages = dict.fromkeys(example.context for example in examples)
    return " ".join(islice(cycle(" ".join(passages).split()), words))
