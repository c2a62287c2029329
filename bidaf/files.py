"""Reading users' files, and writing ours so that a crash never leaves half of one."""

import errno
import glob
import gzip
import hashlib
import io
import logging
import os
import shutil
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import ujson
lazy import chardet
lazy import filelock

from bidaf.errors import BidafError

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 1 << 30
STANDARD_INPUT = "-"
_HASHED_AT_ONCE = 1 << 21

_SELF_EVIDENT = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")  # chardet's names; the last three have a mark
_ASCII_DOCUMENTS = {b"%PDF-": "application/pdf", b"{\\rtf": "text/rtf"}  # valid UTF-8, and yet not plain text
_BINARY_KINDS = {  # by a part of the media type
    "pdf": "a PDF, not plain text; save its text first, for example with pdftotext",
    "wordprocessingml": "a Word document, not plain text; save it as plain text first",
    "rtf": "an RTF document, not plain text; save it as plain text first",
    "spreadsheet": "a spreadsheet, not plain text",
    "ole-storage": "a Word or Excel 97-2003 file, not plain text; save it as plain text first",
    "/zip": "a zip archive, not plain text; unpack it first",
}


class NotTextError(BidafError):
    def __init__(self, name: object, media_type: str) -> None:
        known = (kind for part, kind in _BINARY_KINDS.items() if part in media_type)
        super().__init__(f"{name} is {next(known, f'a binary file ({media_type}), not plain text')}.")
        self.media_type = media_type


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or gzipped file, whatever its name."""
    with io.BufferedReader(io.FileIO(path), 1 << 18) as file, _unpacked(file, path) as unpacked:
        yield unpacked


@contextmanager
def _unpacked(file: io.BufferedReader[Any], name: object) -> Iterator[IO[bytes]]:
    try:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BidafError(f"{name} is cut off or damaged ({error}). Copy or download it again.") from error


def shown_name(path: str | Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def read_bytes(path: str | Path) -> bytes:
    """A whole file, or standard input for "-", unpacked if it is gzipped."""
    if str(path) == STANDARD_INPUT:
        piped = io.BytesIO(sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if sys.stdin else b"")
        opened = _unpacked(io.BufferedReader(piped), shown_name(path))
    else:
        opened = open_unpacked(Path(path))
    with opened as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise BidafError(f"{shown_name(path)} holds more than {MAX_TEXT_BYTES >> 20} MiB; split it into several.")
    return content


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """The text of a file, or of standard input for "-", with its line ends as they are."""
    return decode(read_bytes(path), shown_name(path), encoding)


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """`encoding` is for text that is not Unicode, so that one flag can serve a mix of old and new files."""
    for signature, media_type in _ASCII_DOCUMENTS.items():
        if content.startswith(signature):
            raise NotTextError(name, media_type)
    place = ""
    if b"\0" not in content and not (encoding and b"\x1b$" in content):  # UTF-16 and ISO-2022 can be valid UTF-8 too
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            place = f" at line {_line_of(error):,}"
            if not encoding and _is_mostly_utf8(content):  # any guess would garble the rest
                raise BidafError(f"{name} is UTF-8 but for a stray byte{place}. Mend it there.") from error
    found = chardet.detect(content, encoding_era=_likely_encodings(), max_bytes=len(content), compat_names=False)
    detected = found["encoding"]
    if not detected and not (encoding and found["mime_type"] in (None, "application/octet-stream")):
        raise NotTextError(name, found["mime_type"] or "unknown")
    chosen = detected if detected in ("utf-16", "utf-32") else str(encoding or detected)
    try:
        text = content.decode(chosen)
    except UnicodeDecodeError as error:
        raise BidafError(
            f"{name} is not {chosen} at line {_line_of(error):,}: it is cut off, or in another encoding. "
            "Mend it, or name its encoding with --encoding."
        ) from error
    if not encoding and detected not in _SELF_EVIDENT:
        log.warning(f"{name} is not UTF-8{place}, so it was assumed to be {detected}. If not, give --encoding.")
    return text.removeprefix("\ufeff")


def _likely_encodings() -> chardet.EncodingEra:
    """Without DOS's and mainframes' code pages, which win by chance on a short line of Windows text."""
    return chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO | chardet.EncodingEra.LEGACY_MAC


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode(errors="replace")
    faults = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", errors="ignore")) > 4 * faults


def _line_of(error: UnicodeDecodeError) -> int:
    return 1 + error.object.count(b"\n", 0, error.start)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def large_file_key(path: Path) -> str:
    """As good as its hash for a cache's key, and worked out on all the cores."""

    def block_hash(start: int) -> str:
        with path.open("rb") as file:
            file.seek(start)
            return hashlib.sha256(file.read(_HASHED_AT_ONCE)).hexdigest()

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return content_key(*pool.map(block_hash, range(0, path.stat().st_size, _HASHED_AT_ONCE)))


def content_key(*parts: object) -> str:
    """A short name that changes whenever any of the JSON-like `parts` does."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(ujson.dumps(part).encode() + b"\n")
    return digest.hexdigest()[:20]


def require_writable(folder: Path, size: int = 0) -> None:
    """Fails now, and not after the work, if `size` bytes cannot go into `folder`. It need not exist yet."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise BidafError(f"Cannot write to {folder}: {nearest} is not a folder.")
    try:
        # Only a real write sees quotas, access lists and read-only mounts.
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        causes = {errno.ENOSPC: "the disk is full", errno.EACCES: "it is read-only for this user"}
        raise BidafError(f"Cannot write to {folder}: {causes.get(error.errno or 0, error.strerror)}.") from error
    if size and size > (free := shutil.disk_usage(nearest).free):
        raise BidafError(
            f"Cannot write to {folder}: the disk is too full ({size / 1e6:,.1f} MB needed, {free / 1e6:,.1f} MB free)."
        )


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Keeps the name of a new file or folder for this process, while it does the work that fills it."""
    _require_new(path)
    require_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    try:
        held = filelock.FileLock(lock).acquire(blocking=False)
    except filelock.Timeout as error:
        raise BidafError(f"Another process is writing {path}; choose another name.") from error
    with held:
        try:
            _require_new(path)  # the lock's last holder may have just finished
            for draft in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.part"):  # of a process that was killed
                _remove(draft)
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and there filelock removes it
                lock.unlink()


def _require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise BidafError(f"{path} already exists; choose another name, or remove it first.")


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A temporary name for a file or folder, which becomes `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a failed write does not say which file it was
            error.filename = str(path)
        raise
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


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
