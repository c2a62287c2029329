import re
from collections import Counter
from dataclasses import replace

import pytest
from helpers import SAMPLE, answerable, bidaf

from bidaf.augment.eda import eda
from bidaf.augment.negatives import negatives
from bidaf.data import Label, read_examples, splits
from bidaf.settings import EdaSettings, NegativeSettings

PASSAGE = "In 1911, Mira Varga built the first kiln at Fenwick. Later, Odile ran it, until 1915."


def changed(question, change, *others, answer="Fenwick"):
    examples = [answerable(PASSAGE, answer, question), *others]
    made = negatives(examples, NegativeSettings(changes=change, share=1), Counter())
    return next((each.example for each in made if each.source_id == ""), None)


@pytest.mark.parametrize(
    ("change", "question", "pattern"),
    [
        ("name", "Where did Mira Varga build it?", r"Where did Odile build it\?"),
        ("number", "Where was it built in 1911?", r"Where was it built in (?!1911|1915)1[89]\d\d\?"),
        ("opposite", "Where is the first kiln?", r"Where is the last kiln\?"),
        ("negation", "Where was it built?", r"Where was(n't| not| never) it built\?"),
    ],
)
def test_a_question_is_changed_so_that_its_passage_no_longer_bears_it_out(change, question, pattern):
    example = changed(question, change)
    assert re.fullmatch(pattern, example.question)
    assert (example.context, example.label, example.answers) == (PASSAGE, Label.UNANSWERABLE, ())


@pytest.mark.parametrize(
    ("change", "question"),
    [("name", "Where did Ada go?"), ("number", "Where, in 1700?"), ("negation", "Where was it not?"), ("passage", "?")],
)
def test_a_change_that_might_leave_it_answerable_is_not_made(change, question):
    assert changed(question, change) is None


def test_another_passage_is_of_the_same_article_and_lacks_the_answer():
    others = [
        answerable("The kiln still stands in FENWICK.", "kiln", id="holds"),
        answerable("The kiln stands empty.", "kiln", id="far", article="other"),
        answerable("It rained.", "It", id="unlike"),
        answerable("The kiln is cold.", "kiln", id="like"),
    ]
    example = changed("Where does the kiln stand?", "passage", *others)
    assert example.context == "The kiln is cold."


def test_no_question_or_passage_is_on_both_sides_of_a_hold_out():
    own = [replace(example, article="one") for example in read_examples([SAMPLE / "train.json"])]
    own = [replace(example, question=f"{example.question} {example.id}") for example in own]
    own += [made.example for made in eda(own, EdaSettings(operations="swap"), lambda word: [], Counter())]
    moved = [made.example for made in negatives(own, NegativeSettings(changes="passage"), Counter())]
    train, dev = splits.hold_out(own + moved)
    assert set(own) < {*train, *dev} < {*own, *moved}
    for part in ("question", "context"):
        assert {getattr(each, part) for each in train}.isdisjoint(getattr(each, part) for each in dev)


def test_the_command_writes_a_file_to_train_on(caplog):
    bidaf("augment", SAMPLE / "train.json", "--method", "negatives", "--share", 0.25, "--out", "more.json")
    made = read_examples(["more.json"])
    assert 40 < len(made) < 130
    assert {example.label for example in made} == {Label.UNANSWERABLE}
    assert "by name" in caplog.text
