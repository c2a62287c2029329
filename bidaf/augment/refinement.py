"""Span refinement: where an answer's text stands several times, label the sentence that best fits the question."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from bidaf import hub
from bidaf.data import Example, Gold
from bidaf.data.alignment import whole_occurrences
from bidaf.data.writing import Made, derived
from bidaf.features.sentences import sentences
from bidaf.features.tokens import as_unicode
from bidaf.hardware import Hardware
from bidaf.model.layers import masked_mean
from bidaf.progress import progress_bar

Embed = Callable[[list[str]], Tensor]
_BATCH = 64


def sentence_encoder(name: str, hardware: Hardware) -> Embed:
    tokenizer, model = hub.pretrained("AutoTokenizer", name), hub.frozen("AutoModel", name, hardware)

    def embed(texts: list[str]) -> Tensor:
        inputs = tokenizer(
            [*map(as_unicode, texts)], padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        states = model(**inputs.to(hardware.device)).last_hidden_state.float()
        return normalize(masked_mean(states, inputs["attention_mask"])).cpu()

    return embed


def refine(examples: Sequence[Example], embed: Embed, tally: Counter[str]) -> list[Made]:
    """Every question comes back, moved or not, so that the result can stand in for its source."""
    sentences_of = cache(sentences)
    options = [_places(example, sentences_of) for example in examples]
    texts = {
        text
        for example, places in zip(examples, options, strict=True)
        if places
        for text in (example.question, *places)
    }
    ordered = sorted(texts, key=lambda text: (len(text), text))
    batches = [ordered[first : first + _BATCH] for first in range(0, len(ordered), _BATCH)]
    vectors = {
        text: vector
        for batch in progress_bar("Encoding", batches)
        for text, vector in zip(batch, embed(batch), strict=True)
    }

    made = []
    for example, places in zip(examples, options, strict=True):
        answers, how = example.answers, "refine:kept"
        if places:
            tally["have an answer that stands in several sentences"] += 1
            best = places[max(places, key=lambda text: float(torch.dot(vectors[text], vectors[example.question])))]
            if best != _label(example):
                answers, how = (best, *(gold for gold in answers if gold.text != best.text)), "refine:moved"
                tally["moved"] += 1
        made.append(derived(example, how, "refined", answers=answers))
    return made


def _label(example: Example) -> Gold:
    return next(gold for gold in example.answers if gold.start is not None)


def _places(example: Example, sentences_of: Callable[[str], list[tuple[int, int]]]) -> dict[str, Gold]:
    """Each sentence that holds the answer, with its place there; empty unless there is a choice."""
    if not example.span:
        return {}
    context, stretches = example.context, sentences_of(example.context)
    whole = whole_occurrences(context, _label(example).text)
    places: dict[str, Gold] = {}
    for gold in [
        _label(example),
        *(Gold(found[0], found.start()) for found in whole if found[0] == _label(example).text),
    ]:
        start, end = stretches[bisect_right(stretches, gold.start or 0, key=lambda stretch: stretch[0]) - 1]
        places.setdefault(context[start:end], gold)
    return places if len(places) > 1 else {}
