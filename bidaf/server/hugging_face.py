"""The question-answering protocol of Hugging Face's Inference API."""

import math
from typing import Any

from pydantic import BaseModel, Field

from bidaf.errors import BidafError
from bidaf.inference import Reader

MOST_ANSWERS = 100


class Inputs(BaseModel):
    question: str
    context: str


class Parameters(BaseModel, extra="forbid"):
    top_k: int = Field(default=1, ge=1, le=MOST_ANSWERS)
    handle_impossible_answer: bool = False
    max_answer_len: int | None = Field(default=None, ge=1, le=200)
    max_seq_len: int | None = None
    doc_stride: int | None = None
    max_question_len: int | None = None
    align_to_words: bool = True


class Query(BaseModel):
    inputs: Inputs
    parameters: Parameters = Parameters()


def reply_to(query: Query, reader: Reader, batch_size: int) -> dict[str, Any] | list[dict[str, Any]]:
    """One object, or for a `top_k` above 1 a list. No answer is the empty text, given only if it was asked for."""
    question, context, parameters = query.inputs.question, query.inputs.context, query.parameters
    _check_fixed(parameters, reader)
    if parameters.max_answer_len:
        reader = reader.with_decoding(max_ans_len=parameters.max_answer_len)
    prediction = reader.prediction(question, context, parameters.top_k, batch_size)
    answers = prediction.top_answers([context], parameters.top_k, reader.calibration)
    least = reader.threshold if parameters.handle_impossible_answer else -math.inf
    if not answers or answers[0].score < least:
        answers.insert(0, prediction.answer(least, reader.calibration))
    replies = [{"answer": it.text, "score": it.confidence, "start": it.start, "end": it.end} for it in answers]
    return replies[: parameters.top_k] if parameters.top_k > 1 else replies[0]


def _check_fixed(parameters: Parameters, reader: Reader) -> None:
    model = reader.members[0].model.settings
    fixed = {"max_seq_len": model.window, "doc_stride": model.overlap, "max_question_len": model.ques_limit}
    for name, value in (fixed | {"align_to_words": True}).items():
        if getattr(parameters, name) not in (None, value):
            raise BidafError(f"This reader always has {name} {value}. Leave that parameter out.")
