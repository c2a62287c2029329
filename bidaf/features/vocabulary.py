"""A word tokeniser for some data, with its vectors. They are cached by content, so they are never stale."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from bidaf.data import Example
from bidaf.data.downloads import download
from bidaf.data.sources import Sources, existing
from bidaf.errors import BidafError
from bidaf.features.cache import cached, unpack_words
from bidaf.features.corpus import Corpus
from bidaf.features.piece_vectors import PieceVectors
from bidaf.features.vectors import WordVectors, read_vectors
from bidaf.features.words import WordTokenizer
from bidaf.files import content_key, large_file_key
from bidaf.settings import MODEL_VECTORS, NO_VECTORS

log = logging.getLogger(__name__)


def word_tokenizer(sources: Sources, split_examples: Iterable[Sequence[Example]]) -> WordTokenizer:
    """With vectors for the data's words and the commonest others."""
    plain = WordTokenizer(WordVectors.none())
    corpora = [Corpus.build(examples, plain, sources.data_dir) for examples in split_examples if examples]
    wanted, source = sources.config.vectors, sources.config.vectors.glove_file or ""
    if source.startswith(MODEL_VECTORS):
        pieces = PieceVectors.from_pretrained(source.removeprefix(MODEL_VECTORS), wanted.glove_dim)
        log.info(f"Vectors: of width {pieces.width} for every word, from {len(pieces.table):,} wordpieces")
        return WordTokenizer(pieces)
    if source.lower() == NO_VECTORS:
        log.info("No pretrained vectors: word vectors will be learnt from the training data.")
        return plain
    if source and not Path(source).suffix and not Path(source).exists():
        raise BidafError(f"There is no {source}. Name a file, or a model as --glove_file {MODEL_VECTORS}{source}.")
    path = Path(existing(source, "--glove_file") if source else download(wanted.glove_url, sources.data_dir))
    words = sorted({word for corpus in corpora for word in unpack_words(corpus.tokens.words)})
    key = content_key(large_file_key(path), wanted.common_words, wanted.glove_dim, words)
    read = partial(read_vectors, path, words, wanted.common_words, wanted.glove_dim)
    vectors = WordVectors(**cached(sources.data_dir, "vectors", key, ["words", "table"], lambda: vars(read())))
    log.info(
        f"Vectors: {len(vectors.table):,} of width {vectors.width}, "
        f"for {(vectors.rows(words) >= 0).sum():,} of the data's {len(words):,} words"
    )
    return WordTokenizer(vectors)
