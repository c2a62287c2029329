"""The question-answering pipeline of transformers 5.2: MODEL MODE PAIRS."""

import sys

from timing import Pair, answer_and_report
from transformers import pipeline

BATCH_SIZE = 8
answerer = pipeline("question-answering", model=sys.argv[1], device="cpu")


def answer_many(pairs: list[Pair]) -> list[str]:
    questions, passages = map(list, zip(*pairs, strict=True))
    found = answerer(question=questions, context=passages, batch_size=min(BATCH_SIZE, len(pairs)))
    return [each["answer"] for each in (found if len(pairs) > 1 else [found])]


answer_and_report(answer_many)
