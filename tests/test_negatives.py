import re
from collections import Counter

import pytest
from helpers import SAMPLE, answerable, bidaf

from bidaf.augment.negatives import negatives
from bidaf.data import Label, read_examples, splits
from bidaf.settings import NegativeSettings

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


def test_another_passage_is_of_the_same_article_lacks_the_answer_and_is_held_out_with_its_own():
    others = [
        answerable("The kiln still stands in FENWICK.", "kiln", id="holds"),
        answerable("The kiln stands empty.", "kiln", id="far", article="other"),
        answerable("It rained.", "It", id="unlike"),
        answerable("The kiln is cold.", "kiln", id="like"),
    ]
    example = changed("Where does the kiln stand?", "passage", *others)
    assert example.context == "The kiln is cold."
    assert len(set(splits.groups([example, others[-1]], 1))) == 1


def test_the_command_writes_a_file_to_train_on(caplog):
    bidaf("augment", SAMPLE / "train.json", "--method", "negatives", "--share", 0.25, "--out", "more.json")
    made = read_examples(["more.json"])
    assert 40 < len(made) < 130
    assert {example.label for example in made} == {Label.UNANSWERABLE}
    assert "by name" in caplog.text
