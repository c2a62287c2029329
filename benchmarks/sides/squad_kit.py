"""Drives the SQuAD kit: FOLDER JOB ARGUMENTS. The jobs `float32` and `bfloat16` train it on length-sorted batches."""

import json
import runpy
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch

_, kit, job, *arguments = sys.argv
sys.path.insert(0, kit)


def preprocess(*files: str, width: str) -> None:
    """Its script first downloads a spaCy model that it never uses, so its function is called instead."""
    import spacy

    import args
    import setup

    sys.argv[1:] = ["--glove_dim", width]
    options = args.get_setup_args()
    options.train_file, options.dev_file, options.test_file, options.glove_file = files
    setup.nlp = spacy.blank("en")
    setup.pre_process(options)


def read_vectors(vector_file: str, words_file: str) -> None:
    import setup

    words, began = Counter(json.loads(Path(words_file).read_bytes())), time.perf_counter()
    setup.get_embedding(words, "word", emb_file=vector_file, vec_size=300)
    print(json.dumps({"seconds": time.perf_counter() - began}))


def tune(precision: str) -> None:
    import models

    loader, forward = torch.utils.data.DataLoader, models.BiDAF.forward

    def sorted_loader(dataset: Any, batch_size: int, shuffle: bool, **options: Any) -> Any:
        batches = [rows.tolist() for rows in (dataset.context_idxs != 0).sum(1).argsort().split(batch_size)]
        return loader(dataset, batch_sampler=batches, **options)

    def at_precision(*inputs: Any) -> list[torch.Tensor]:
        with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
            return [log_probabilities.float() for log_probabilities in forward(*inputs)]

    torch.utils.data.DataLoader, models.BiDAF.forward = sorted_loader, at_precision


if job == "setup":
    preprocess(*arguments[:-1], width=arguments[-1])
elif job == "vectors":
    read_vectors(*arguments)
else:
    if job in ("float32", "bfloat16"):
        tune(job)
    sys.argv[1:] = arguments
    runpy.run_path(f"{kit}/{'test' if job == 'test' else 'train'}.py", run_name="__main__")
