"""How a long job reports: the log's format, and bars that suit both a terminal and a log file."""

import io
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

lazy from tqdm import tqdm

LOG_FORMAT = logging.Formatter("[%(asctime)s] %(message)s", "%m.%d.%y %H:%M:%S")


def without_controls(text: str) -> str:
    """A terminal would obey them, and a file's text or name may hold any."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


class Console(logging.Handler):
    """Steps around any progress bar. Warnings go to standard error, so that results can be piped."""

    def emit(self, record: logging.LogRecord) -> None:
        line = without_controls(LOG_FORMAT.format(record))
        tqdm.write(line, sys.stderr if record.levelno >= logging.WARNING else sys.stdout)


@contextmanager
def logging_to_console() -> Iterator[None]:
    """Shows the log within the block, unless the program has set logging up itself."""
    log = logging.getLogger("bidaf")
    with ExitStack() as undo:
        if not log.hasHandlers():
            log.addHandler(console := Console())
            undo.callback(log.removeHandler, console)
        undo.callback(log.setLevel, log.level)
        log.setLevel(log.level or logging.INFO)
        yield


@contextmanager
def only_errors(logger: str) -> Iterator[None]:
    log = logging.getLogger(logger)
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def progress_bar(title: str, items: Iterable[Any] | None = None, **options: Any) -> Any:
    """Off a terminal, as under a job scheduler, it is a plain line now and then."""
    if logging.getLogger("bidaf").level > logging.WARNING:  # as on all ranks but the first
        options["disable"] = True
    if sys.stderr.isatty():
        return tqdm(items, title, leave=False, delay=0.2, dynamic_ncols=True, **options)
    return tqdm(items, title, mininterval=20, maxinterval=60, delay=20, file=_Lines(), ncols=0, **options)


class _Lines(io.TextIOBase):
    def write(self, drawn: str) -> int:
        if drawn.strip():
            print(drawn.strip(), file=sys.stderr)
        return len(drawn)
