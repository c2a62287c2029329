"""Which domain each training example belongs to."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag, normalize

from bidaf.errors import BidafError
from bidaf.features.corpus import Corpus
from bidaf.features.tokens import ranges
from bidaf.settings import AdversarySettings

log = logging.getLogger(__name__)

# The course's names and MRQA's, without case or punctuation.
_WIKIPEDIA = re.compile(r"squad|natquestions|naturalquestions|relationextraction|hotpotqa")
_SKETCH_WIDTH = 256


class Domains(NamedTuple):
    names: list[str]
    of_example: np.ndarray


def find_domains(corpus: Corpus, settings: AdversarySettings, seed: int) -> Domains:
    labels = [example.dataset for example in corpus.examples]
    if settings.domain_groups:
        group_of = _groups(settings.domain_groups, set(labels))
        labels = [group_of[dataset] for dataset in labels]
    elif settings.domains == "wikipedia":
        from_wikipedia = {name for name in set(labels) if _WIKIPEDIA.match(re.sub(r"[\W_]", "", name.lower()))}
        labels = ["wikipedia" if dataset in from_wikipedia else "other" for dataset in labels]
    elif settings.domains == "clusters":
        labels = [f"cluster {number + 1}" for number in _clusters(corpus, settings.domain_clusters, seed)]
    names, of_example, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(names) < 2:
        raise BidafError(
            f"All the training data is in one domain, {names[0]}. Give a file for each data set, "
            "group them with --domain_groups, or use --domains clusters."
        )
    log.info("Domains: " + ", ".join(f"{name} ({count:,})" for name, count in zip(names, counts, strict=True)))
    return Domains(names.tolist(), of_example)


def _groups(groups: Sequence[str], datasets: set[str]) -> dict[str, str]:
    members = [(dataset.strip(), group) for group in groups for dataset in group.split(",")]
    if sorted(dataset for dataset, _ in members) != sorted(datasets):
        raise BidafError(f"--domain_groups must name each of these data sets once: {', '.join(sorted(datasets))}.")
    return dict(members)


def _clusters(corpus: Corpus, count: int, seed: int) -> np.ndarray:
    """Spherical k-means over a random projection of each passage's tf-idf vector; the best of a few starts."""
    passages, of_example = np.unique(corpus.passages, return_inverse=True)
    first, lengths = corpus.extent(passages)
    vocabulary = int(corpus.tokens.ids.max()) + 1
    pairs = np.repeat(np.arange(len(passages)), lengths) * vocabulary + corpus.tokens.ids[ranges(first, lengths)]
    pairs, uses = np.unique(pairs, return_counts=True)
    passage, token = np.divmod(pairs, vocabulary)
    weights = np.log1p(uses) * np.log(len(passages) / np.bincount(token)[token])

    random = torch.Generator().manual_seed(seed)
    sketches = embedding_bag(
        torch.from_numpy(token),
        torch.randn(vocabulary, _SKETCH_WIDTH, generator=random),
        torch.from_numpy(passage.searchsorted(np.arange(len(passages)))),
        mode="sum",
        per_sample_weights=torch.from_numpy(weights).float(),
    )
    points = normalize(sketches)
    attempts = []
    for _ in range(8):
        centres = points[torch.randperm(len(points), generator=random)[:count]]
        for _ in range(20):
            closeness, nearest = (points @ centres.T).max(1)
            centres = normalize(torch.zeros_like(centres).index_add_(0, nearest, points))
        attempts.append((float(closeness.sum()), nearest.numpy()))
    return max(attempts, key=lambda attempt: attempt[0])[1][of_example]
