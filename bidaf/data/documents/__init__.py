"""The text of a user's files: plain text, Markdown, HTML, PDF and Word."""

from pathlib import Path

from bidaf.data.documents.document import Document, check_size
from bidaf.errors import BidafError
from bidaf.files import decode
lazy from bidaf.data.documents.html import html_document
lazy from bidaf.data.documents.pdf import pdf_document
lazy from bidaf.data.documents.word import word_document

PLAIN_ENDINGS = ("", ".txt", ".text", ".md", ".markdown", ".rst")
_HTML_ENDINGS = (".html", ".htm", ".xhtml")
FORMATTED_ENDINGS = (".pdf", ".docx", *_HTML_ENDINGS)


def read_document(path: Path, encoding: str | None = None) -> Document:
    """A file with any other ending is plain text. An error gives the cause, to go after the file's name."""
    check_size(path.stat().st_size)
    content, ending = path.read_bytes(), path.suffix.lower()
    if ending not in FORMATTED_ENDINGS:
        return Document.plain(decode(content, str(path), encoding))
    try:
        if ending in _HTML_ENDINGS:
            document = html_document(decode(content, str(path), encoding))
        else:
            document = pdf_document(content) if ending == ".pdf" else word_document(content)
    except BidafError:
        raise
    except Exception as error:  # damaged files fail in any number of ways
        raise BidafError(f"it is damaged, or is not really a {ending} file") from error
    if not document.text.strip():
        raise BidafError("it has no text" + "; if it is a scan, run OCR on it" * (ending not in _HTML_ENDINGS))
    return document
