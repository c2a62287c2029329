"""What a web page shows. The standard library's parser is the one that tells each text's line."""

import re
from collections import Counter
from html.parser import HTMLParser

from bidaf.data.documents.document import SUPERSCRIPTS, Document

_UNSEEN = {"script", "style", "template", "title", "svg", "noscript", "nav", "select"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_LINES = {"br", "li", "tr", "dt", "dd"}
_PARAGRAPHS = {
    *("p", "div", "ul", "ol", "dl", "table", "caption", "pre", "blockquote", "hr", "address", "figure", "figcaption"),
    *("section", "article", "aside", "main", "header", "footer", "form", "details", "summary", *_HEADINGS),
}

_ENDED_BY = {  # elements that need no end tag, and the start tags that end them
    "p": _PARAGRAPHS,
    "li": {"li"},
    "tr": {"tr"},
    **{tag: {"td", "th", "tr"} for tag in ("td", "th")},
    **{tag: {"dt", "dd"} for tag in ("dt", "dd")},
}


def html_document(source: str) -> Document:
    parser = _Converter()
    parser.feed(re.sub(r"\r\n?", "\n", source))
    parser.close()
    return Document.joined(parser.pieces, "line")


class _Converter(HTMLParser):
    """Breaks and marks are held back until some text follows, so that empty and nested elements add none."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[tuple[str, int]] = []
        self._gap = self._mark = ""
        self._open: list[str] = []
        self._open_count: Counter[str] = Counter()
        self._unseen_from: int | None = None  # the place in `_open` of an element that is not shown
        self._in_row = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen_from is not None and tag in _ENDED_BY.get(self._open[self._unseen_from], ()):
            self._unseen_from = None
        if tag not in _EMPTY:
            if self._unseen_from is None and (tag in _UNSEEN or _is_hidden(dict(attrs))):
                self._unseen_from = len(self._open)
            self._open.append(tag)
            self._open_count[tag] += 1
        if self._unseen_from is not None:
            return
        if tag in ("td", "th"):
            self._mark, self._in_row = (self._mark if self._in_row else "") + "| ", True
            self._widen_gap(" ")
        else:
            self._break_at(tag)
            if not self._in_row:
                self._mark = "- " if tag == "li" else _HEADINGS.get(tag, self._mark)

    def handle_endtag(self, tag: str) -> None:
        while self._open_count[tag]:  # with whatever was left open inside it
            self._open_count[closed := self._open.pop()] -= 1
            if closed == tag:
                break
        if self._unseen_from is not None and self._unseen_from < len(self._open):
            return
        self._unseen_from = None
        self._break_at(tag)
        if not self._in_row and (tag == "li" or tag in _HEADINGS):
            self._mark = ""

    def handle_data(self, data: str) -> None:
        if self._unseen_from is not None:
            return
        if self._open_count["sup"]:
            data = data.translate(SUPERSCRIPTS)
        for number, line in enumerate(data.split("\n"), self.getpos()[0]):
            if number > self.getpos()[0] or line[:1].isspace():
                self._widen_gap("\n" if self._open_count["pre"] and number > self.getpos()[0] else " ")
            if words := line.split():
                self.pieces.append((self._gap * bool(self.pieces) + self._mark + " ".join(words), number))
                self._gap, self._mark = " " * line[-1].isspace(), ""

    def _break_at(self, tag: str) -> None:
        # A heading ends a row too: older pages are laid out as one large table.
        if self._in_row and (tag in ("tr", "table") or tag in _HEADINGS):
            if "\n" not in self._gap and self.pieces:
                self.pieces.append((" |", self.pieces[-1][1]))
            self._in_row, self._mark = False, ""
        if tag in _LINES or tag in _PARAGRAPHS:
            self._widen_gap(" " if self._in_row else "\n" if tag in _LINES else "\n\n")

    def _widen_gap(self, gap: str) -> None:
        self._gap = max(self._gap, gap, key=["", " ", "\n", "\n\n"].index)


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style") or ""))
