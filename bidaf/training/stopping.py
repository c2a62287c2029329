"""Stopping at a moment of the run's own choosing."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ECHO_SECONDS = 1.0  # a scheduler signals every process of a job, and torchrun then passes its own signal on


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Notes a Ctrl-C or SIGTERM, so that the step can finish and be saved. A later one acts at once."""
    received: list[int] = []
    times: list[float] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {kind: signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def restore() -> None:
        for kind, handler in previous.items():
            signal.signal(kind, handler)

    def note(kind: int, _: object) -> None:
        received.append(kind)
        times.append(time.monotonic())
        if times[-1] - times[0] > _ECHO_SECONDS:
            restore()
            signal.raise_signal(kind)

    for kind in previous:
        signal.signal(kind, note)
    try:
        yield received
    finally:
        restore()
