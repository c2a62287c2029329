"""Times each of `Reader`'s methods once: READER PAIRS TEXT."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bidaf import Reader

seconds: dict[str, float] = {}


def timed(method: Callable[..., Any], *arguments: Any) -> Any:
    began = time.perf_counter()
    result = method(*arguments)
    seconds[method.__name__] = time.perf_counter() - began
    return result


pairs, text = json.loads(Path(sys.argv[2]).read_bytes()), Path(sys.argv[3]).read_text(encoding="utf-8")
reader = timed(Reader.load, sys.argv[1])
reader.answer("What is warm?", "The kiln is warm.")
timed(reader.answer, pairs[0][0], text)
timed(reader.top_answers, pairs[0][0], [text[start : start + 1000] for start in range(0, len(text), 1000)])
timed(reader.answer_many, pairs)
print(json.dumps(seconds))
