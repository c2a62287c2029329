"""Timing whole commands, as a user would meet them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

ROOT = Path(__file__).resolve().parent.parent


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def python(folder: Path, *arguments: object) -> Cost:
    """Runs Python in `folder`, and shows its output only if it fails."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"{arguments} failed:\n{output.read()[-3000:]}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def training_rate(run: Path, batches: slice = slice(None)) -> float:
    """TensorBoard's steps a second, from the first batch's end to the last one's."""
    points = EventAccumulator(str(run), {"scalars": 0}).Reload().Scalars("train/NLL")[batches]
    return (points[-1].step - points[0].step) / (points[-1].wall_time - points[0].wall_time)


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6


def existing(name: str) -> Path:
    return Path(name).resolve(strict=True)
