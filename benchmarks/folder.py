"""Asking a folder: accuracy and speed beside Haystack, and how the time grows with the folder."""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from statistics import fmean

from measure import DISTILBERT, SIDES, Cost, duration, existing, in_turns, python
from samples import drawn, pairs_file, prose

from bidaf import Index
from bidaf.data import Example, read_examples
from bidaf.evaluation.metrics import score_answer

TIMED_QUESTIONS = 40
INDEXING = "import sys, time; from bidaf import Index; t = time.time(); Index.open(sys.argv[1]); print(time.time() - t)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader")
    parser.add_argument("--inside", nargs="+", type=existing, required=True, help="labelled files; an article a file")
    parser.add_argument("--outside", nargs="+", type=existing, required=True, help="questions about other texts")
    parser.add_argument("--filler", nargs="+", type=existing, help="data files with passages, for the large folders")
    parser.add_argument("--peer_python", type=existing, help="an interpreter with haystack-ai, transformers-haystack")
    parser.add_argument("--peers", nargs="+", default=[DISTILBERT, "deepset/tinyroberta-squad2"])
    parser.add_argument("--questions", type=int, default=200, help="drawn from each file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        os.environ |= {"XDG_CACHE_HOME": name, "HAYSTACK_TELEMETRY_ENABLED": "False"}
        os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
        folder = articles(home / "folder", read_examples(options.inside))
        for line in (*accuracy(folder, options), *(growth(home, options) if options.filler else ())):
            print(line, flush=True)


def articles(folder: Path, examples: Sequence[Example]) -> Path:
    passages = defaultdict(dict)
    for example in examples:
        passages[example.dataset, example.article][example.context] = None
    folder.mkdir()
    for number, ((_, title), texts) in enumerate(passages.items()):
        (folder / f"{number}.md").write_text("\n\n".join([f"# {title.replace('_', ' ')}", *texts]))
    return folder


def questions(files: Sequence[Path], count: int) -> list[Example]:
    """From each file, of those that its own passages may answer."""
    kept = ([each for each in read_examples([file]) if each.answers or not each.labelled] for file in files)
    return [*drawn(examples, count) for examples in kept]


def asked(folder: Path, examples: Sequence[Example], mode: str, model: str, peer: Path | None = None) -> Cost:
    arguments = model, folder, mode, pairs_file(folder.with_name("pairs.json"), examples)
    side = [SIDES / "haystack_reader.py", *arguments] if peer else [SIDES / "folder_reader.py", *arguments]
    return python(Path.cwd(), *side, **{"interpreter": peer} if peer else {}).as_reported()


def accuracy(folder: Path, options: argparse.Namespace) -> Iterator[str]:
    inside, outside = questions(options.inside, options.questions), questions(options.outside, options.questions)
    sides = {options.reader: None} | dict.fromkeys(options.peers if options.peer_python else [], options.peer_python)
    timed = drawn(inside, TIMED_QUESTIONS)
    warm = in_turns(3, **{model: partial(asked, folder, timed, "singly", model, peer) for model, peer in sides.items()})
    yield "| Reader | F1 | Other questions with no answer | A warm question |\n|---|---|---|---|"
    for model, peer in sides.items():
        texts = asked(folder, inside if peer else inside + outside, "together", model, peer).report["texts"]
        f1 = 100 * fmean(score_answer(example, text).f1 for example, text in zip(inside, texts, strict=False))
        rejected = "" if peer else f"{fmean(not text for text in texts[len(inside) :]):.0%}"
        yield f"| {'Haystack, ' * bool(peer)}{model} | {f1:.1f} | {rejected} | {duration(warm[model].seconds)} |"


def growth(home: Path, options: argparse.Namespace) -> Iterator[str]:
    """Both folders hold the passages that are asked about."""
    timed, filler = drawn(questions(options.inside, options.questions), TIMED_QUESTIONS), read_examples(options.filler)
    folders = {}
    for words in (100_000, 10_000_000):
        folder = folders[f"{words:,}"] = articles(home / str(words), timed)
        for number, some in enumerate(batched(prose(filler, words).split(), 1000, strict=False)):
            (folder / f"filler-{number}.txt").write_text(" ".join(some))
    time.sleep(2)  # a file that has only just changed is read again at the next opening
    indexing, opening = (float(python(home, "-c", INDEXING, folder).output) for _ in range(2))
    files = len(Index.open(folder).files)
    yield f"\nIndexing {files:,} files takes {duration(indexing)}, and opening them again {duration(opening)}."
    warm = in_turns(3, **{size: partial(asked, it, timed, "singly", options.reader) for size, it in folders.items()})
    yield from (f"A question over {size} words takes {duration(cost.seconds)}." for size, cost in warm.items())


if __name__ == "__main__":
    main()
