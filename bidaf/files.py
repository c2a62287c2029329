"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import gzip
import hashlib
import io
import math
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import charset_normalizer
import ujson

from bidaf.errors import BidafError

MAX_TEXT_BYTES = 1 << 30
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_GARBLED = 0.2
_PLAINLY_UTF8 = re.compile(rb"^\xef\xbb\xbf|(?:\xc3|\xe2\x80)[\x80-\xbf]")  # a mark, an accent or a curly quote


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or gzipped file, whatever its name."""
    with io.BufferedReader(io.FileIO(path), 1 << 18) as file:
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BidafError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from error


def read_text(path: Path) -> str:
    """A file's text, with its line ends as they are."""
    with open_unpacked(path) as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise BidafError(f"{path} holds more than {MAX_TEXT_BYTES >> 20} MiB of text; split it into several.")
    # The first encoding that fits, not the likeliest: real UTF-8 with odd symbols can look more like cp1252.
    fitting = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    text = min(fitting, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text and text.encoding == "cp1252" and _PLAINLY_UTF8.search(content):
        line = 1 + content.decode(errors="replace").partition("\ufffd")[0].count("\n")
        raise BidafError(f"{path} is UTF-8 but for line {line:,}, where it is cut off or in another encoding. Mend it.")
    if text is None or (text.encoding == "cp1252" and text.chaos > _GARBLED):
        raise BidafError(f"{path} is not text in a known encoding; save it as UTF-8 (a spreadsheet, as CSV UTF-8).")
    return str(text).removeprefix("\ufeff")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_key(*parts: object) -> str:
    """A short name that changes whenever any of the JSON-like `parts` does."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(ujson.dumps(part).encode() + b"\n")
    return digest.hexdigest()[:20]


def require_new(path: Path) -> None:
    if path.exists():
        raise BidafError(f"{path} already exists; choose another name, or remove it first.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A temporary name for a file or folder, which becomes `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    with drafted(path) as draft, draft.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as file:
        # Half a surrogate pair is legal in JSON input but not in UTF-8; this writes it as JSON spells it.
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, ujson.dumps(value, indent=1, ensure_ascii=False, escape_forward_slashes=False) + "\n")
