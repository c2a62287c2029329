"""A searchable copy of a folder's text, which keeps itself up to date."""

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

lazy import filelock
lazy import platformdirs

from bidaf.data.documents import read_document
from bidaf.data.example import check_lengths
from bidaf.errors import BidafError, require_count, some_of
from bidaf.files import content_key, require_writable
from bidaf.progress import progress_bar
from bidaf.retrieval.folder import LINK, OTHER_KIND, is_settled, scan, stamp_of
from bidaf.retrieval.passages import Passage, passages_of
from bidaf.retrieval.ranking import best_matches
from bidaf.retrieval.store import Entry, Store
from bidaf.settings import EncodingSettings, build

log = logging.getLogger(__name__)

_RULES_VERSION = 1  # raise it when the same files give other passages or tables
_PASSAGES_A_TRANSACTION = 2000
_FEW_FILES = 300  # so few are checked for changes before every search
_CHECKING_SHARE = 0.02  # of the time, at most, for checking more


class Hit(NamedTuple):
    passage: Passage
    bm25: float
    coverage: float


class Index:
    """The passages of some folders and files. Threads and processes may share one."""

    def __init__(self, paths: Sequence[str | Path], encoding: str | None) -> None:
        self.names = [*map(str, paths)]
        self._roots = {Path(path).absolute(): Path(path) for path in paths}  # not resolved: a link may be moved
        self._encoding = encoding
        home = platformdirs.user_cache_path("bidaf") / "indexes"
        require_writable(home)
        self.path = home / f"{content_key(_RULES_VERSION, sorted(map(str, self._roots)), encoding)}.sqlite"
        self._turn = threading.RLock()
        self._store: Store | None = None
        self._entries: dict[str, Entry] = {}
        self._version = self.passage_count = -1
        self._next_check = 0.0

    @classmethod
    def open(cls, *paths: str | Path, encoding: str | None = None) -> Index:
        """Builds the index, or brings it up to date. `encoding` is for text files that are not UTF-8."""
        if not paths or not all(path and isinstance(path, str | os.PathLike) for path in paths):
            raise BidafError('Index.open takes the names of folders or files, as in Index.open("handbook").')
        for path in map(Path, paths):
            if not (path.is_dir() or path.is_file()):
                raise BidafError(f"There is no folder or file {path}.")
        index = cls(paths, build(EncodingSettings, {"encoding": encoding}).encoding)
        index.update()
        return index

    @property
    def files(self) -> list[str]:
        """Those that are read."""
        return sorted(self._shown(path) for path, entry in self._entries.items() if entry.passages or not entry.fault)

    @property
    def skipped(self) -> dict[str, str]:
        """For each file that is not read, or not all of it, the reason."""
        return {self._shown(path): entry.fault for path, entry in sorted(self._entries.items()) if entry.fault}

    def search(self, question: str, k: int = 5) -> list[Hit]:
        """Up to `k` passages that match the question, the best first. Copies of a passage count once."""
        require_count("k", k)
        check_lengths(question, "", "The input ")
        return self._using_store(lambda store: self._search(store, question, k))

    def update(self) -> None:
        """Reads the files that are new or changed, and forgets those that are gone. `search` calls it."""
        self._using_store(self._update)

    def _using_store[Result](self, work: Callable[[Store], Result], may_rebuild: bool = True) -> Result:
        with self._turn:
            try:
                if not self._store or not self.path.exists():
                    self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                    self._store, self._version, self._next_check = Store(self.path), -1, 0.0
                    weakref.finalize(self._store, self._store.connection.close)
                return work(self._store)
            except sqlite3.DatabaseError as error:
                cause = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # text that cannot be decoded has none
                damaged = cause.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR"))
                if not may_rebuild or not (damaged or cause == "SQLITE_READONLY_DBMOVED"):
                    raise BidafError(f"Cannot use the index {self.path}: {error}.") from error
                self._store = None
                if damaged:
                    self.path.unlink(missing_ok=True)
            return self._using_store(work, may_rebuild=False)

    def _search(self, store: Store, question: str, k: int) -> list[Hit]:
        if len(self._entries) <= _FEW_FILES or time.monotonic() >= self._next_check:
            self._update(store)
        hits, current = self._best(store, question, k)
        if not current:
            self._update(store)
            hits = self._best(store, question, k)[0]
        return hits

    def _best(self, store: Store, question: str, k: int) -> tuple[list[Hit], bool]:
        """And whether their files are still as they were read."""
        hits: dict[str, Hit] = {}
        current = True
        with store.connection:
            store.connection.execute("BEGIN")  # so that another process's update comes before or after
            for number, bm25, coverage in best_matches(store.connection, question, k, self.passage_count):
                passage, stamp = store.passage(number)
                path = str(passage.file)
                current &= stamp_of(path) == stamp and path in self._entries and self._entries[path].settled
                hits.setdefault(passage.text, Hit(replace(passage, file=self._shown(path)), bm25, coverage))
                if len(hits) == k:
                    break
        return [*hits.values()], current

    def _update(self, store: Store) -> None:
        began, known = time.monotonic(), self._entries
        stamps = {path: stamp for root in self._roots for path, stamp in scan(str(root))}
        self._next_check = began + (time.monotonic() - began) / _CHECKING_SHARE
        if store.version() != self._version:
            self._load(store)
        first_seen = stamps.keys() - self._entries.keys()
        if self._outdated(stamps):
            with filelock.FileLock(self.path.with_suffix(".lock"), mode=0o600):
                self._load(store)  # the lock's last holder may have done the work
                try:
                    self._read_into(store, {path: stamps.get(path) for path in self._outdated(stamps)})
                finally:
                    self._load(store)
        if self._entries is not known:
            self._report(known, first_seen)

    def _load(self, store: Store) -> None:
        self._version, self._entries = store.version(), store.entries()
        self.passage_count = sum(entry.passages for entry in self._entries.values())

    def _outdated(self, stamps: dict[str, str]) -> list[str]:
        current = {path for path, entry in self._entries.items() if entry.settled and entry.stamp == stamps.get(path)}
        return sorted((stamps.keys() | self._entries.keys()) - current)

    def _read_into(self, store: Store, stamps: dict[str, str | None]) -> None:
        files = progress_bar("Indexing", stamps.items(), unit=" files")
        held, size = [], 0
        for path, stamp in files:
            entry, passages = self._read(path, stamp)
            held.append((path, entry, passages))
            if (size := size + 1 + len(passages)) >= _PASSAGES_A_TRANSACTION:
                store.write(held)
                held, size = [], 0
        store.write(held)

    def _read(self, path: str, stamp: str | None) -> tuple[Entry | None, list[Passage]]:
        if stamp is None:
            return None, []
        if stamp in (LINK, OTHER_KIND):
            return Entry(stamp, True, stamp), []
        settled = is_settled(stamp)
        try:
            document = read_document(Path(path), self._encoding)
        except OSError as error:  # which may pass
            return Entry(stamp, False, f"it cannot be read ({error.strerror})"), []
        except BidafError as error:
            return Entry(stamp, settled, str(error).replace(path, "it", 1).rstrip(".")), []
        passages = [*passages_of(document, path)]
        return Entry(stamp, settled, document.left_out, len(passages)), passages

    def _report(self, known: dict[str, Entry], first_seen: set[str]) -> None:
        """A fault is named once in each process. Pictures, programs and links are named only when they are new."""
        for path, (stamp, _, fault, passages) in sorted(each for each in self._entries.items() if each[1].fault):
            if fault != stamp and not (path in known and known[path].fault == fault):
                log.warning(f"{self._shown(path)!r}{'' if passages else ' is skipped'}: {fault}.")
        for reason, kind in ((OTHER_KIND, "Files that are not text, Markdown, HTML, PDF or .docx"), (LINK, "Links")):
            if paths := sorted(path for path in first_seen if self._entries[path].stamp == reason):
                log.warning(f"{kind} are skipped: {some_of([repr(self._shown(path)) for path in paths], 5)}")

    def _shown(self, path: str) -> str:
        """As the user named its folder."""
        file = Path(path)
        root = next(root for root in (file, *file.parents) if root in self._roots)
        return str(self._roots[root] / file.relative_to(root))
