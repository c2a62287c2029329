"""ONNX Runtime, with its transformer fusions, int8 weights and length-sorted batches: MODEL MODE PAIRS.

Given only MODEL, it converts that into the current folder for the later calls.
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from timing import Pair, answer_and_report
from transformers import AutoTokenizer

BATCH_SIZE, LONGEST_ANSWER = 8, 30
INPUTS = ["input_ids", "attention_mask"]
CONVERTED = Path("int8.onnx")


def convert(name: str) -> None:
    import onnx
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForQuestionAnswering

    model = AutoModelForQuestionAnswering.from_pretrained(name, attn_implementation="eager").eval()
    sample = tokenizer(["Who?", "Who is it?"], ["It is.", "It is Mira."], padding=True, return_tensors="pt")
    axes = {key: {0: "windows", 1: "tokens"} for key in INPUTS}
    inputs = tuple(sample[key] for key in INPUTS)
    torch.onnx.export(model, inputs, "plain.onnx", input_names=INPUTS, dynamic_axes=axes, dynamo=False)
    sizes = model.config.num_attention_heads, model.config.hidden_size
    optimize_model("plain.onnx", "bert", *sizes).save_model_to_file("fused.onnx")
    quantize_dynamic("fused.onnx", CONVERTED, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})


def answer_many(pairs: list[Pair]) -> list[str]:
    questions, passages = map(list, zip(*pairs, strict=True))
    windowing = {"truncation": "only_second", "max_length": 384, "stride": 128, "return_overflowing_tokens": True}
    windows = tokenizer(questions, passages, **windowing)
    order = np.argsort([len(ids) for ids in windows["input_ids"]])
    best = [(-np.inf, "")] * len(pairs)
    for rows in np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE)):
        batch = tokenizer.pad({key: [windows[key][row] for row in rows] for key in INPUTS}, return_tensors="np")
        for row, starts, ends in zip(rows, *session.run(None, dict(batch)), strict=True):
            slots = np.flatnonzero([part == 1 for part in windows.sequence_ids(row)])
            length = slots - slots[:, None]
            scores = np.where((length >= 0) & (length < LONGEST_ANSWER), starts[slots, None] + ends[slots], -np.inf)
            first, last = (windows[int(row)].offsets[slots[at]] for at in divmod(scores.argmax(), len(slots)))
            pair = windows["overflow_to_sample_mapping"][row]
            best[pair] = max(best[pair], (scores.max(), passages[pair][first[0] : last[1]]))
    return [text for _, text in best]


tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
if len(sys.argv) == 2:
    convert(sys.argv[1])
else:
    session = onnxruntime.InferenceSession(CONVERTED)
    answer_and_report(answer_many)
