"""Word's .docx files."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import docx
from docx.oxml.ns import qn

from bidaf.data.documents.document import SUPERSCRIPTS, Document, check_size, table_row
from bidaf.errors import BidafError

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"  # of Word 97, and of any file with a password
_PARAGRAPH, _ROW, _CELL, _TEXT, _PAGE_BREAK = map(qn, ("w:p", "w:tr", "w:tc", "w:t", "w:lastRenderedPageBreak"))
_SIGNS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NEW_PAGE = "\f"  # which XML cannot hold
# Tracked deletions, and the second copy that Word keeps of each text box.
_UNSEEN = (qn("w:del"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")


def word_document(content: bytes) -> Document:
    """Pages are as Word last laid them out. In a file that records none, each paragraph counts as a line."""
    if content.startswith(_OLD_CONTAINER):
        raise BidafError("it is encrypted, or is an old .doc; save it as .docx, with no password")
    check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    blocks = [*_blocks(docx.Document(io.BytesIO(content)))]
    if _NEW_PAGE in (text := "".join(blocks)):
        return Document.joined(((page, number) for number, page in enumerate(text.split(_NEW_PAGE), 1)), "page")
    return Document.joined(zip(blocks, accumulate(1 if block.strip() else 0 for block in blocks), strict=True), "line")


def _blocks(document: Any) -> Iterator[str]:
    """From the XML, since python-docx's own text passes over tracked insertions, form fields and text boxes."""
    body, styles = document.element.body, {style.style_id: style for style in document.styles}
    for unseen in [*body.iter(*_UNSEEN), *body.xpath(".//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]")]:
        unseen.clear()
    for raised in body.xpath(".//w:r[w:rPr/w:vertAlign/@w:val='superscript']/w:t"):
        raised.text = (raised.text or "").translate(SUPERSCRIPTS)

    @cache
    def mark_of(style_id: str | None) -> str:
        name = (styles[style_id].name or "").lower() if style_id in styles else ""
        if heading := re.fullmatch(r"title|heading (\d)", name):
            return "#" * min(int(heading[1] or 0) + 1, 6) + " "
        return "- " if name.startswith(("list bullet", "list number")) else ""

    def walk(parent: Any) -> Iterator[str]:
        for element in parent:
            if element.tag == _ROW:
                cells = [_text(cell) for cell in element.iter(_CELL) if next(cell.iterancestors(_ROW)) is element]
                yield _NEW_PAGE * max((cell.count(_NEW_PAGE) for cell in cells), default=0) + table_row(cells) + "\n"
            elif element.tag == _PARAGRAPH:
                text = _text(element)
                mark = mark_of(element.style) or ("- " if element.xpath("w:pPr/w:numPr") else "")
                if mark.startswith("#"):
                    text = text.replace("\n", " ")
                yield f"{mark}{text}\n" + "\n" * (mark != "- ") if text.strip() else _NEW_PAGE * text.count(_NEW_PAGE)
            else:
                yield from walk(element)
        if parent.tag == qn("w:tbl"):
            yield "\n"

    return walk(body)


def _text(element: Any) -> str:
    signs = _SIGNS | {_PAGE_BREAK: _NEW_PAGE, _PARAGRAPH: "\n"}
    nodes = element.iterdescendants(_TEXT, *signs)
    return "".join(signs.get(node.tag) or node.text or "" for node in nodes).strip(" \n")
