"""Lists, headings, tables and Markdown: in the flags, in the decoder, and as augmentation."""

import random
import re
from collections import Counter
from dataclasses import replace
from typing import get_args

import pytest
from helpers import SAMPLE, WORDS, answerable, bidaf, random_text, untrained

from bidaf import Reader
from bidaf.augment.restyling import restyled
from bidaf.data import Example, read_examples
from bidaf.data.edits import Edit, EditedText
from bidaf.evaluation import metrics
from bidaf.features import layout
from bidaf.inference.predictor import PredictOptions
from bidaf.settings import Layout, RestyleSettings

EXAMPLES = read_examples([SAMPLE / "dev.json"])


def every_span(text):
    reading = Reader(untrained()).predict([Example(question="Who?", context=text)], PredictOptions(k=10_000))[0]
    return {span.text for span in reading.spans}


def test_flags_follow_the_text_whatever_is_tokenised_beside_it():
    draw = random.Random(0)
    texts = ["", *(random_text(draw, draw.randint(1, 20)) for _ in range(50))]
    tokens = WORDS.tokenize(texts)
    for text, low, high in zip(texts, tokens.bounds, tokens.bounds[1:], strict=False):
        for token in range(low, high):
            start, end, flags = tokens.starts[token], tokens.ends[token], tokens.layout[token]
            assert bool(flags & layout.BEGINS_LINE) == bool(re.search(r"(\A|\n)\s*\Z", text[:start]))
            assert bool(flags & layout.ENDS_LINE) == bool(re.match(r"\s*(\n|\Z)", text[end:]))
            assert bool(flags & layout.CAPITALISED) == text[start].isupper()
            assert bool(flags & layout.ATTACHED) == bool(text[start - 1 : start].strip())


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("- red kiln\n- fog", {"red", "kiln", "red kiln", "fog"}),
        ("* red\r\n  kiln\r\n* fog", {"red", "kiln", "red\r\n  kiln", "fog"}),
        ("1. kiln\n2. fog", {"kiln", "fog"}),
        ("- [x] kiln\n- [ ] fog", {"kiln", "fog"}),
        ("## Kiln\nfog", {"Kiln", "fog"}),
        ("| kiln | fog |\n| rain |", {"kiln", "fog", "rain"}),
        ("**1802**", {"1802"}),
        ("`kiln`", {"kiln"}),
        ("[kiln](notes.md)", {"kiln"}),
    ],
)
def test_an_answer_stays_within_its_item_and_leaves_the_markup(text, spans):
    assert every_span(text) == spans


@pytest.mark.parametrize(
    ("text", "span", "allowed"),
    [
        ("Owner: Mira\nDate: May", "Mira\nDate", False),
        ("It was seen in\nParis: a city", "in\nParis", True),
        ("It opened on May\n12. Then it shut.", "May\n12", True),
        ("They use A* and 2 * 3 * 4.", "2 * 3", True),
        ("It calls __init__ first.", "__init__", True),
        ("Skip *.tmp and *.log* files", "*.tmp", True),
        ("It sails the Oslo\n- Bergen route", "Oslo\n- Bergen", True),
        ("- Ann\n- Bob\n\nKiln Road is shut", "Bob\n\nKiln", False),
        ("Call load_all_files now", "load_all_files", True),
    ],
)
def test_prose_that_only_looks_like_markup_is_left_alone(text, span, allowed):
    assert (span in every_span(text)) == allowed


def test_a_span_follows_its_text_through_any_edits_around_it():
    draw = random.Random(0)
    for _ in range(300):
        text = "".join(draw.choices("abcdef ", k=40))
        cuts = sorted(draw.choices(range(41), k=6))
        if cuts[2] < cuts[3]:
            edits = [Edit(*cuts[at : at + 2], "#" * draw.randint(0, 3)) for at in (0, 4)]
            edited = EditedText(text, edits)
            [(start, end)] = edited.moved([cuts[2:4]])
            assert edited.text[start:end] == text[cuts[2] : cuts[3]]


def test_a_span_that_ends_in_replaced_text_stops_short_of_it():
    edited = EditedText("It is red. Fog.", [Edit(9, 11, "\n- ")])
    assert [edited.text[slice(*span)] for span in edited.moved([(6, 10), (10, 14)])] == ["red", "Fog"]


@pytest.mark.parametrize("name", get_args(Layout))
def test_every_layout_keeps_every_answer_and_shows(name):
    draw = random.Random(0)
    odd = [answerable(text := random_text(draw, 40) + " Maß. End", text.split()[9], id=str(n)) for n in range(30)]
    sources = {example.id: example for example in [*EXAMPLES, *odd]}
    made = restyled(list(sources.values()), RestyleSettings(layouts=name, typing="none"), Counter())
    assert len(made) == len(sources)
    for copy, _, source_id in made:
        source = sources[source_id]
        assert (copy.question, copy.label) == (source.question, source.label)
        assert all(copy.context.startswith(text, start) for text, start in copy.answers)
        assert [metrics.normalise(text) for text, _ in copy.answers] == [
            metrics.normalise(t) for t, _ in source.answers
        ]
    changed = sum(copy.context != sources[source_id].context for copy, _, source_id in made)
    assert changed == 0 if name == "prose" else changed > len(EXAMPLES) * 0.9


@pytest.mark.parametrize(
    ("habit", "pattern"),
    [
        ("lower_case", r"why was the tower not built\?"),
        ("no_mark", "Why was the tower not built"),
        ("keywords", "Why tower not built"),
        ("typo", r"Why was the t\w{3,5} not b\w{3,5}\?"),
    ],
)
def test_questions_are_typed_as_people_type_them(habit, pattern):
    source = answerable("It rained.", "rained", "Why was the tower not built?")
    copies = [replace(source, id=str(number)) for number in range(200)]
    typed = {made.example.question for made in restyled(copies, RestyleSettings(typing=habit), Counter())}
    assert len(typed) > 1
    assert all(re.fullmatch(pattern, question) for question in typed - {source.question})


def test_the_command_writes_a_file_that_needs_no_repair():
    bidaf("augment", SAMPLE / "dev.json", "--method", "restyle", "--out", "more.json")
    copies = read_examples(["more.json"])
    assert len({example.id for example in copies + EXAMPLES}) == 2 * len(EXAMPLES)
    assert not any(copy.repaired or copy.unplaced for copy in copies)


def test_hidden_marks_leave_every_flag_as_it_would_be():
    marked, plain = (
        "**Mira** owns a _kiln_, and (`clay`).\nSo does [Tom](a.md)",
        "Mira owns a kiln, and (clay).\nSo does Tom",
    )
    assert WORDS.tokenize([marked, marked]).layout.tolist() == WORDS.tokenize([plain, plain]).layout.tolist()
