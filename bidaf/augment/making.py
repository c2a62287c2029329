"""From input files to an augmented SQuAD file, by any of the methods."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bidaf.augment.eda import eda
from bidaf.augment.generation import generate
from bidaf.augment.negatives import negatives
from bidaf.augment.refinement import by_reader, by_sentence, refine, sentence_encoder
from bidaf.augment.restyling import restyled
from bidaf.augment.wordnet import WordNet
from bidaf.augment.writer import Writer
from bidaf.data import Example, read_examples, splits
from bidaf.data.loading import data_files, dataset_name
from bidaf.data.writing import write_squad
from bidaf.errors import BidafError, some_of
from bidaf.files import read_text
from bidaf.inference import Reader
from bidaf.runtime.hardware import Hardware
from bidaf.settings import OWN_ANSWERS
from bidaf.settings.config import AugmentConfig, ReaderConfig

log = logging.getLogger(__name__)


def augment(files: Sequence[str], out: Path, config: AugmentConfig) -> None:
    settings, tally = config.method, Counter[str]()
    hardware = Hardware.pick(config.hardware, recurrent=False)
    notes = out.with_name(f".{out.name}.progress")
    if settings.method == "questions":
        generation = config.generation
        passages, writer = _passages(files, config.text.encoding), Writer(generation.generator, hardware)
        strict = ReaderConfig.on(config.hardware).changed(abstain=True, threshold=generation.least_score)
        reader = None if generation.answered_by == OWN_ANSWERS else Reader.configured([generation.answered_by], strict)
        made = generate(passages, generation, writer, notes, tally, reader)
    elif settings.method == "restyle":
        made = restyled(_labelled(files, config), config.restyle, tally)
    elif settings.method == "negatives":
        made = negatives(_labelled(files, config), config.negatives, tally)
    elif settings.method == "refine":
        examples, judges = _labelled(files, config), config.refinement
        if judges.placed_by and "sentence_encoder" in config.given:
            raise BidafError("Give --placed_by or --sentence_encoder, but not both.")
        if judges.placed_by:
            choose = by_reader(Reader.configured([judges.placed_by], ReaderConfig.on(config.hardware)))
        else:
            choose = by_sentence(sentence_encoder(judges.sentence_encoder, hardware))
        made = refine(examples, choose, tally)
    else:
        edits = config.eda
        needs_wordnet = {"synonym", "insert"} & set(edits.operations)
        synonyms = WordNet(edits.wordnet).synonyms if needs_wordnet else lambda word: []
        made = eda(_labelled(files, config), edits, synonyms, tally)
    counts = "".join(f"; {count:,} {what}" for what, count in tally.items())
    if not made:
        raise BidafError(f"No question could be made{counts}.")
    write_squad(out, made)
    shutil.rmtree(notes, ignore_errors=True)
    log.info(f"Wrote {len(made):,} questions to {out}{counts}")


def _is_prose(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".txt", ".md"))


def _labelled(files: Sequence[str], config: AugmentConfig) -> list[Example]:
    if prose := next(filter(_is_prose, data_files(files)), None):
        raise BidafError(f"{prose} is plain text, which only --method questions can use.")
    encoding = config.text.encoding
    examples = read_examples(files, config.labels.blank_answers, encoding)
    splits.require_settled(examples)
    if skipped := [example.id for example in examples if not example.usable]:
        log.warning(f"{len(skipped):,} questions have no usable label and are left out: {some_of(skipped)}")
    return [example for example in examples if example.usable]


def _passages(files: Sequence[str], encoding: str | None) -> list[Example]:
    """Each distinct passage of the data files, and each paragraph of .txt and .md files."""
    passages: list[Example] = []
    for path in data_files(files):
        if _is_prose(path):
            paragraphs = filter(None, map(str.strip, re.split(r"\n\s*\n", read_text(path, encoding))))
            name = dataset_name(path)
            passages += [Example(question="", context=text, article=name, dataset=name) for text in paragraphs]
        else:
            passages += read_examples([path], encoding=encoding)
    return list({passage.context: passage for passage in passages}.values())
