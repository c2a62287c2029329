"""Finding an answer in its passage when the file's offset is wrong or missing."""

import re
from collections.abc import Iterator

from bidaf.data.example import Gold


def align(context: str, text: str, start: int | None) -> Gold:
    """The answer as the passage spells it, at the occurrence that the file most likely meant."""
    if start is not None:
        start += len(text) - len(text.lstrip())
    text = text.strip()
    if start is not None and start >= 0 and context.startswith(text, start):
        return Gold(text, start)

    def doubt(match: re.Match[str]) -> tuple[bool, bool, bool, int]:
        inside_word = _splits_word(context, match.start()) or _splits_word(context, match.end())
        return match.start() != start, inside_word, match[0] != text, abs(match.start() - (start or 0))

    best = min(occurrences(context, text), key=doubt, default=None)
    return Gold(best[0], best.start()) if best else Gold(text, None)


def occurrences(context: str, text: str) -> Iterator[re.Match[str]]:
    """Every place where `text` stands, in any case and with any white space between its words."""
    return re.finditer(r"\s+".join(map(re.escape, text.split())), context, re.IGNORECASE)


def _splits_word(context: str, position: int) -> bool:
    return 0 < position < len(context) and context[position - 1 : position + 1].isalnum()
