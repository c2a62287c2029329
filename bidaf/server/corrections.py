"""The page's corrections, as a file that `train` reads: one JSON object a line."""

import json
from pathlib import Path
from typing import Annotated, Self

import filelock
from pydantic import BaseModel, Field, model_validator

from bidaf.errors import BidafError
from bidaf.files import content_key, require_writable, write_atomically

Question = Annotated[str, Field(pattern=r"[\p{Letter}\p{Number}]", max_length=2000)]


class Correction(BaseModel, extra="forbid"):
    """`context[start:end]` is the answer, and an empty stretch says that the passage has none."""

    question: Question
    context: str = Field(pattern=r"\S")
    start: int = Field(0, ge=0)
    end: int = Field(0, ge=0)
    file: str | None = None

    @model_validator(mode="after")
    def _points_at_words(self) -> Self:
        if not self.start <= self.end <= len(self.context) or self.context[self.start : self.end].isspace():
            raise ValueError("start and end must mark some words of the context")
        return self


class Corrections:
    def __init__(self, path: Path) -> None:
        self.path = path
        require_writable(path.parent)
        self._lines()

    def save(self, correction: Correction) -> int:
        """It replaces any earlier one for its question and passage. Returns how many the file holds."""
        question, context = correction.question.strip(), correction.context
        text = context[correction.start : correction.end]
        answers = [{"text": text.strip(), "answer_start": correction.end - len(text.lstrip())}] if text else []
        name = content_key(question, context)
        row = {"id": name, "title": correction.file or "", "question": question, "context": context}
        line = json.dumps(row | {"answers": answers, "is_impossible": not answers})
        with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock")):  # two servers may share the file
            lines = [kept for other, kept in self._lines() if other != name] + [line]
            with write_atomically(self.path) as file:
                Path(file.name).chmod(0o600)  # it quotes the user's documents
                file.write("".join(f"{each}\n" for each in lines).encode())
        return len(lines)

    def _lines(self) -> list[tuple[str, str]]:
        """Each with its id."""
        try:
            lines = self.path.read_text("utf-8-sig").split("\n") if self.path.exists() else []
            return [(json.loads(line)["id"], line) for line in lines if line.strip()]
        except (ValueError, LookupError, TypeError) as error:
            raise BidafError(
                f"{self.path} is not a file of corrections, with an `id` on each line. "
                "Mend it, or give another --corrections."
            ) from error
