"""Haystack's BM25 retriever and extractive reader, five passages a question: MODEL FOLDER MODE PAIRS."""

import sys
from pathlib import Path

from haystack import Document
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.document_stores.types import DuplicatePolicy
from haystack_integrations.components.readers.transformers import TransformersExtractiveReader
from timing import answer_and_report

store = InMemoryDocumentStore()
files = [Document(content=path.read_text()) for path in sorted(Path(sys.argv[2]).iterdir())]
store.write_documents(DocumentSplitter().run(files)["documents"], DuplicatePolicy.SKIP)
retriever = InMemoryBM25Retriever(store, top_k=5)
reader = TransformersExtractiveReader(sys.argv[1], top_k=1, no_answer=False)  # its best, where all have an answer
reader.warm_up()


def answer(question: str) -> str:
    found = reader.run(question, retriever.run(question)["documents"])["answers"]
    return found[0].data if found else ""


answer_and_report(lambda pairs: [answer(question) for question, _ in pairs])
