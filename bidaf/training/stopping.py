"""Stopping at a moment of the run's own choosing."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Notes a Ctrl-C or SIGTERM, so that the step can finish and be saved. A second one acts at once."""
    received: list[int] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {kind: signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM) if in_main_thread}

    def restore() -> None:
        for kind, handler in previous.items():
            signal.signal(kind, handler)

    def note(kind: int, _: object) -> None:
        received.append(kind)
        restore()

    for kind in previous:
        signal.signal(kind, note)
    try:
        yield received
    finally:
        restore()
