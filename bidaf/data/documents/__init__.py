"""The text of a user's files: plain text, Markdown, HTML, PDF and Word."""

from pathlib import Path

from bidaf.data.documents.document import Document, check_size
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
    if ending == ".pdf":
        return pdf_document(content)
    if ending == ".docx":
        return word_document(content)
    text = decode(content, str(path), encoding)
    return html_document(text) if ending in _HTML_ENDINGS else Document.plain(text)
