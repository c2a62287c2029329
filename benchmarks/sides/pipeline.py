"""The question-answering pipeline of transformers 5.2: MODEL MODE PAIRS."""

import sys

from timing import Pair, answer_and_report
from transformers import pipeline

BATCH_SIZE = 8
answerer = pipeline("question-answering", model=sys.argv[1], device="cpu")


def answer_many(pairs: list[Pair]) -> list[str]:
    order = sorted(range(len(pairs)), key=lambda row: sum(map(len, pairs[row])))  # so that little is padding
    questions, passages = ([pairs[row][part] for row in order] for part in (0, 1))
    found = answerer(question=questions, context=passages, batch_size=min(BATCH_SIZE, len(pairs)), max_answer_len=30)
    return [each["answer"] for _, each in sorted(zip(order, found if len(pairs) > 1 else [found], strict=True))]


answer_and_report(answer_many)
