"""`Reader` from one short passage to one very long one, and how far batch mates move its answers."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

from measure import existing

from bidaf import Reader
from bidaf.data import read_examples


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader")
    parser.add_argument("data_file", type=existing)
    options = parser.parse_args()
    pairs = [(example.question, example.context) for example in read_examples([options.data_file])]
    reader = Reader.load(options.reader)

    print(f"First answer: {seconds(partial(reader.answer, *pairs[0])):.2f} s")
    one_by_one = [seconds(partial(reader.answer, *pair)) for pair in pairs[::20]]
    print(f"answer: median {1000 * statistics.median(one_by_one):.1f} ms")
    answers = []
    print(f"answer_many: {len(pairs) / seconds(lambda: answers.extend(reader.answer_many(pairs))):.0f} a second")
    words = " ".join(dict.fromkeys(context for _, context in pairs)).split()
    for count in (10_000, 100_000, 1_000_000):
        passage = " ".join((words * (count // len(words) + 1))[:count])
        print(f"answer, {count:,} words: {seconds(partial(reader.answer, pairs[0][0], passage)):.2f} s")
    changed = sum(a.text != b.text for a, b in zip(answers, reader.answer_many(pairs, batch_size=5), strict=True))
    print(f"Answers that change with the batch size: {changed} of {len(pairs):,}")


if __name__ == "__main__":
    main()
