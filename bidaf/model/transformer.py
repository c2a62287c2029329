"""The adapter: any Hugging Face encoder, behind the same interface as BiDAF."""

import inspect
import math
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bidaf.data import hub
from bidaf.errors import BidafError
from bidaf.features.batches import Batch
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.model.encoder import Encoder, Encoding
from bidaf.runtime.hardware import to_device
from bidaf.runtime.initialisation import SkipInitialisation
from bidaf.runtime.kernels import FastKernels
from bidaf.settings import ModelSettings

# These take a ready attention mask. Given a plain one, transformers waits for the GPU to say if it is all true.
_TAKE_A_READY_MASK = ("bert", "distilbert", "roberta")


def attention_mask(body: nn.Module, mask: Tensor) -> Tensor:
    config: Any = body.config
    is_ready = config.model_type in _TAKE_A_READY_MASK and config._attn_implementation == "sdpa"
    return mask[:, None, None] if is_ready else mask


class Transformer(Encoder):
    def __init__(self, settings: ModelSettings, tokenizer: WordpieceTokenizer) -> None:
        super().__init__()
        with SkipInitialisation():
            self.body = hub.qa_model(tokenizer.files["config.json"]).base_model
        config = self.body.config
        check_positions(self.body, settings.window, settings)
        self.width = config.hidden_size
        self.needs_float32 = config.model_type == "deberta"  # its attention mask overflows bfloat16
        self.dropout = nn.Dropout(settings.drop_prob)
        self._layout, self._marks, self._window = tokenizer.layout, tokenizer.marks, settings.window
        self._padding = config.pad_token_id or 0
        takes = inspect.signature(self.body.forward).parameters
        self._has_segments = getattr(config, "type_vocab_size", 0) > 1 and "token_type_ids" in takes
        self._has_global_attention = "global_attention_mask" in takes

    def forward(self, batch: Batch) -> Encoding:
        inputs, passage_at = self._joined(batch)
        gains = passage_at.is_cpu and (self.training or torch.is_autocast_enabled("cpu"))
        with FastKernels() if gains else nullcontext():
            states = self.body(**inputs).last_hidden_state
        window = torch.arange(states.shape[0], device=states.device)[:, None]
        passage = self.dropout(states[window, passage_at])
        return Encoding(passage, passage, states[:, 0])

    def _joined(self, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The model's input, and where each passage slot lies in it. Slot 0 is its first token, `[CLS]`."""
        texts = [(batch.question, batch.question_mask), (batch.passage, batch.passage_mask)]
        ids, masks, segments = [], [], []
        for role, special_ids, segment in self._layout:
            if role is None:
                marks = to_device(np.array(special_ids, np.int64), batch.passage.device)
                ids.append(marks.expand(batch.passage.shape[0], -1))
                masks.append(torch.ones_like(ids[-1], dtype=torch.bool))
            else:
                if role == 1:
                    before_passage = torch.cat(masks, 1).sum(1, keepdim=True)
                ids.append(texts[role][0][:, 1:])
                masks.append(texts[role][1][:, 1:])
            segments.append(torch.full_like(ids[-1], segment))

        mask = torch.cat(masks, 1)
        step = 16 if self.training else 4  # few sizes, because CPU kernels are compiled anew for each
        length = min(math.ceil(((batch.most_tokens or self._window) + self._marks) / step) * step, self._window)
        position = torch.arange(mask.shape[1], device=mask.device)
        order = position.where(mask, position + mask.shape[1]).float().argsort(1)[:, :length]  # the real tokens first
        mask = mask.gather(1, order)
        inputs = {"input_ids": torch.cat(ids, 1).gather(1, order).where(mask, self._padding)}
        inputs["attention_mask"] = attention_mask(self.body, mask)
        if self._has_segments:
            inputs["token_type_ids"] = torch.cat(segments, 1).gather(1, order)
        if self._has_global_attention:  # Longformer answers with every token seeing the question
            inputs["global_attention_mask"] = position[:length] < batch.question_mask.sum(1, keepdim=True)
        slot = torch.arange(batch.passage.shape[1], device=mask.device)
        return inputs, (before_passage + slot - 1).where(batch.passage_mask & (slot > 0), 0)


def check_positions(body: Any, needed: int, settings: ModelSettings) -> None:
    table = getattr(getattr(body, "embeddings", None), "position_embeddings", None)
    if not isinstance(table, nn.Embedding):
        return  # its positions are relative
    if needed > (most := table.num_embeddings - (0 if table.padding_idx is None else table.padding_idx + 1)):
        name = settings.embeddings or settings.encoder
        raise BidafError(f"--window {settings.window} is too long for the {most} positions of {name}.")
