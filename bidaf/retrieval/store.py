"""An index's SQLite file. A file's stamp and its passages change in one transaction, so a kill harms nothing."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bidaf.retrieval.passages import Passage

_SCHEMA = """
    PRAGMA trusted_schema = OFF;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp, settled, fault, passages) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, path, text, heading, offset, unit, anchors, title);
    CREATE INDEX IF NOT EXISTS by_path ON passages (path);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
        text, title, content=passages, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2'
    );
"""
_BUSY_SECONDS = 120


class Entry(NamedTuple):
    """What is known of a file."""

    stamp: str
    settled: bool  # if not, it is read again at the next update
    fault: str  # why it, or a part of it, was not read
    passages: int = 0


class Store:
    def __init__(self, path: Path) -> None:
        path.touch(0o600)
        self.connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            self.connection.executescript(_SCHEMA)
        except sqlite3.Error:
            self.connection.close()
            raise

    def entries(self) -> dict[str, Entry]:
        return {os.fsdecode(path): Entry(*rest) for path, *rest in self.connection.execute("SELECT * FROM files")}

    def version(self) -> int:
        """It changes when another process writes."""
        return self.connection.execute("PRAGMA data_version").fetchone()[0]

    def passage(self, number: int) -> tuple[Passage, str]:
        """With its file's stamp."""
        query = "SELECT path, text, heading, offset, unit, anchors, stamp FROM passages JOIN files USING (path)"
        path, text, heading, offset, unit, anchors, stamp = self.connection.execute(
            f"{query} WHERE id = ?", [number]
        ).fetchone()
        return Passage(text, os.fsdecode(path), heading, offset, unit, (*map(tuple, json.loads(anchors)),)), stamp

    def write(self, files: Iterable[tuple[str, Entry | None, Sequence[Passage]]]) -> None:
        """Replaces what is stored of these files. None removes one."""
        run = self.connection.execute
        with self.connection:
            run("INSERT INTO words (words, rank) VALUES ('secure-delete', 1)")  # a deleted file leaves no word behind
            for name, entry, passages in files:
                path = os.fsencode(name)
                if run("DELETE FROM files WHERE path = ?", [path]).rowcount:
                    run("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", [path])
                    run("DELETE FROM passages WHERE path = ?", [path])
                if entry:
                    run("INSERT INTO files VALUES (?, ?, ?, ?, ?)", [path, *entry])
                stem = Path(path.decode(errors="replace")).stem
                for each in passages:
                    title = f"{stem} {each.heading}"
                    row = [path, each.text, each.heading, each.offset, each.unit, json.dumps(each.anchors), title]
                    number = run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
                    run("INSERT INTO words (rowid, text, title) VALUES (?, ?, ?)", [number, each.text, title])
