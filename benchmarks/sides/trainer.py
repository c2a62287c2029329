"""transformers' Trainer with bfloat16, length-grouped batches and a fused AdamW: MODEL PAIRS."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import transformers

BATCH_SIZE = 16
ends: list[float] = []


class Clock(transformers.TrainerCallback):
    def on_step_end(self, *_: Any, **__: Any) -> None:
        ends.append(time.perf_counter())


tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
questions, passages = map(list, zip(*json.loads(Path(sys.argv[2]).read_bytes()), strict=True))
windowing = {"truncation": "only_second", "max_length": 384, "stride": 128, "return_overflowing_tokens": True}
# Where the answers lie makes no difference to the time.
windows = [
    {"input_ids": ids, "start_positions": 0, "end_positions": 0}
    for ids in tokenizer(questions, passages, **windowing)["input_ids"]
]
settings = transformers.TrainingArguments(
    use_cpu=True,
    bf16=True,
    train_sampling_strategy="group_by_length",
    optim="adamw_torch_fused",
    per_device_train_batch_size=BATCH_SIZE,
    num_train_epochs=1,
    save_strategy="no",
    disable_tqdm=True,
)
model = transformers.AutoModelForQuestionAnswering.from_pretrained(sys.argv[1])
transformers.Trainer(model, settings, train_dataset=windows, processing_class=tokenizer, callbacks=[Clock()]).train()
print(json.dumps({"seconds": (ends[-1] - ends[0]) / (len(windows) - BATCH_SIZE)}))
