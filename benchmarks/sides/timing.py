"""What every side that answers questions does. It imports nothing that a peer's interpreter might lack."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

Pair = Sequence[str]
_WARM_UP = 8


def answer_and_report(answer_many: Callable[[list[Pair]], list[str]]) -> None:
    """The last two arguments are `together` or `singly`, and a JSON file of (question, passage) pairs."""
    mode, pairs = sys.argv[-2], json.loads(Path(sys.argv[-1]).read_bytes())
    groups = [pairs] if mode == "together" else [[pair] for pair in pairs]
    answer_many([("What is warm?", "The kiln is warm. " * 30)] * min(_WARM_UP, len(groups[0])))
    texts, times = [], []
    for group in groups:
        began = time.perf_counter()
        texts += answer_many(group)
        times.append(time.perf_counter() - began)
    print(json.dumps({"seconds": statistics.median(times), "texts": texts}))
