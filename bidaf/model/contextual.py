"""Contextual embeddings: a pretrained encoder's states take the place of word vectors, as ELMo's did under BiDAF.

The passage and the question are read apart, so questions about one passage share its encoding.
"""

import json
import math
from dataclasses import replace
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

from bidaf.data import hub
from bidaf.features.batches import Batch, rounded
from bidaf.features.lexicon import Words
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.model.bert import Bert, is_plain_bert
from bidaf.model.low_rank import add_low_rank_updates
from bidaf.model.transformer import attention_mask, check_positions
from bidaf.runtime.initialisation import SkipInitialisation
from bidaf.runtime.memory import encoded_once
from bidaf.settings import ModelSettings

LAYERS_READ = 2  # the middle one and the last


class ContextualEmbedding(nn.Module):
    def __init__(self, settings: ModelSettings, tokenizer: WordpieceTokenizer) -> None:
        super().__init__()
        stored = tokenizer.files["config.json"]
        config = json.loads(stored)
        with SkipInitialisation():
            self.body = Bert(config) if is_plain_bert(config) else hub.qa_model(stored).base_model
        check_positions(self.body, rounded(settings.window, 8) + 1, settings)  # a batch's padding counts here
        self.body.requires_grad_(False)
        if settings.low_rank:
            add_low_rank_updates(self.body, settings.low_rank)
        self.width = LAYERS_READ * (config.get("hidden_size") or cast(Any, self.body).config.hidden_size)
        self._vocabulary_size, self._padding = config["vocab_size"], config.get("pad_token_id") or 0
        self._opening, self._closing = tokenizer.layout[0].ids[0], tokenizer.layout[-1].ids[-1]

    def train(self, mode: bool = True) -> ContextualEmbedding:
        return super().train(False)  # the body's own dropout stays off

    def forward(self, batch: Batch) -> Batch:
        """The batch as a word encoder takes it, in which every slot is a word of its own."""
        passages = self._framed(batch.passage, batch.passage_mask)
        questions = self._framed(batch.question, batch.question_mask)
        vectors = encoded_once(self._vectors, passages), self._vectors(questions)
        ids = torch.cat([passages.flatten(), questions.flatten()]).clamp(min=0)[:, None]
        words = Words(
            vectors=torch.cat([each.flatten(0, 1) for each in vectors]),
            characters=ids[:, :0],
            rarity=ids.log1p() / math.log(self._vocabulary_size),  # vocabularies begin with their commonest pieces
            keys=ids,
        )
        rows = torch.arange(ids.shape[0], device=ids.device)
        passage = rows[: passages.numel()].view_as(passages)[:, :-1]
        question = rows[passages.numel() :].view_as(questions)[:, :-1]
        return replace(batch, passage=passage, question=question, words=words)

    def _framed(self, ids: Tensor, mask: Tensor) -> Tensor:
        """`[CLS]` in slot 0, then the text, `[SEP]`, and -1 for padding."""
        framed = pad(ids.where(mask, -1), (0, 1), value=-1)
        framed[:, 0] = self._opening
        return framed.scatter_(1, mask.sum(1, keepdim=True), self._closing)

    def _vectors(self, framed: Tensor) -> Tensor:
        """(texts, slots, width)."""
        mask = framed >= 0
        ids = framed.where(mask, self._padding)
        if isinstance(self.body, Bert):
            layers = self.body(ids, mask)
        else:
            attended = attention_mask(self.body, mask)
            layers = self.body(input_ids=ids, attention_mask=attended, output_hidden_states=True).hidden_states
        states = torch.stack([layers[len(layers) // 2], layers[-1]], dim=2)
        return layer_norm(states, states.shape[3:]).flatten(2)
