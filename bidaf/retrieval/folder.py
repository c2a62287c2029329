"""Which files of a folder are read, and how to tell that one has changed."""

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from bidaf.data.documents import FORMATTED_ENDINGS, PLAIN_ENDINGS

# In place of a stamp, for what is not opened.
OTHER_KIND = "it is not text, Markdown, HTML, PDF or Word (.docx)"
LINK = "it is a link, and links are not followed"

_ENDINGS = frozenset([*PLAIN_ENDINGS, *FORMATTED_ENDINGS])
_COARSEST_CLOCK_NS = 2 * 10**9  # FAT's


def scan(root: str) -> Iterator[tuple[str, str]]:
    """Each path with its stamp. A folder that cannot be listed is given too, so that reading it gives the reason."""
    pending = [root]
    while pending:
        try:
            with os.scandir(folder := pending.pop()) as listing:
                entries = [entry for entry in listing if not entry.name.startswith((".", "~$"))]  # ~$: Word's locks
        except OSError:  # or it is a file that was named
            yield folder, stamp_of(folder) or ""
            continue
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                yield entry.path, ""
                continue
            if _is_hidden(status):
                continue
            if entry.is_symlink() or entry.is_junction():  # what it leads to inside the folder is read anyway
                yield entry.path, LINK
            elif stat.S_ISDIR(status.st_mode):
                pending.append(entry.path)
            else:
                _, dot, ending = entry.name.rpartition(".")
                is_document = stat.S_ISREG(status.st_mode) and (not dot or f".{ending.lower()}" in _ENDINGS)
                yield entry.path, _stamp(status) if is_document else OTHER_KIND


def stamp_of(path: str) -> str | None:
    try:
        return _stamp(Path(path).stat())
    except OSError:
        return None


def is_settled(stamp: str) -> bool:
    """Whether another change would show. One within the same tick of the file system's clock would not."""
    return all(abs(time.time_ns() - int(moment)) > _COARSEST_CLOCK_NS for moment in stamp.split()[1:])


def _stamp(status: os.stat_result) -> str:
    """Programs can put back the time of modification, but not that of the last change."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_hidden(status: os.stat_result) -> bool:
    """By Windows's attribute or macOS's flag."""
    on_windows, on_mac = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(on_windows & stat.FILE_ATTRIBUTE_HIDDEN or on_mac & stat.UF_HIDDEN)
