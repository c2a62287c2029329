import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import SAMPLE, answerable, bidaf, write
from playwright.sync_api import expect

from bidaf import Answer
from bidaf.data import Example, Label, read_examples
from bidaf.evaluation import metrics
from bidaf.evaluation.report.comparison import differences
from bidaf.evaluation.report.outcomes import outcome, question_word

REPORT = Path("save/test/a-01/report.html")
MARKUP = '😀 </script><img src=x onerror="document.title=1"><b>bold</b> &amp; {{ 7 * 7 }} <!--'
TOWN = "Fenwick is a market town in a quiet valley. It was founded in 1802."


@pytest.fixture
def opened(browser, run):
    """Runs `test`, and opens its report. No script may fail, and nothing else may be loaded."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_report(*flags, name="a"):
        bidaf("test", "-n", name, "--load_path", run, *flags)
        page.goto(Path(f"save/test/{name}-01/report.html").resolve().as_uri())
        return page

    yield open_report
    assert (set(requests), errors) == ({page.url.partition("#")[0]}, [])
    page.close()


def marks(place, kind):
    return place.locator(f"mark.{kind}").all_text_contents()


@pytest.mark.parametrize(
    ("text", "start", "kind"),
    [
        ("the red kiln", 10, "right answer"),
        ("red kiln today", 14, "too long"),
        ("kiln", 18, "too short"),
        ("ed", 15, "too short"),
        ("kiln today", 18, "shifted"),
        ("kiln", 36, "wrong place"),
        ("", 0, "wrongly abstained"),
    ],
)
def test_kinds_of_error(text, start, kind):
    example = answerable("Mira owns the red kiln today, not a kiln.", "red kiln")
    answer = Answer(text, start, start + len(text), 1, False, 0)
    assert example.context[answer.start : answer.end] == text
    assert outcome(example, answer, metrics.score_answer(example, text)) == kind
    example = Example(question="", context=example.context, label=Label.UNANSWERABLE)
    assert outcome(example, answer, metrics.score_answer(example, text)) == (
        "wrongly answered" if text else "rightly abstained"
    )


@pytest.mark.parametrize(("text", "kind"), [("Mira Holt", "too long"), ("Hull", "wrong place")])
def test_a_guessed_position_does_not_decide_the_kind_of_error(text, kind):
    known = answerable("Mira was born in Hull. Fenwick was founded by Mira Holt.", "Mira")
    start = known.context.index(text)
    answer, mark = Answer(text, start, start + len(text), 1, False, 0), metrics.score_answer(known, text)
    assert outcome(known, answer, mark) == "wrong place"
    assert outcome(replace(known, guessed=True), answer, mark) == kind


def test_question_words():
    questions = ["To whom?", "How much is it?", "How, and when?", "Somehow whole?", "In WHICH year?"]
    words = [question_word(Example(question=question, context="")) for question in questions]
    assert words == ["who", "how many", "how", "other", "which"]


@pytest.mark.parametrize(
    ("passages", "gained", "lost", "verdict"),
    [
        (100, 12, 0, "significantly better"),
        (100, 0, 12, "significantly worse"),
        (100, 12, 9, "not significant"),
        (100, 0, 0, "not significant"),
        (3, 3, 0, "too few passages to tell"),
    ],
)
def test_significance(passages, gained, lost, verdict):
    examples = [Example(question="", context=str(number)) for number in range(passages)]
    this = [metrics.QuestionScore(*[number < gained] * 3) for number in range(passages)]
    other = [metrics.QuestionScore(*[number >= passages - lost] * 3) for number in range(passages)]
    assert [each.verdict for each in differences(examples, this, other)] == [verdict] * 2


def test_a_run_is_compared_with_a_reader_a_test_folder_or_a_file(run, caplog, refused):
    command = ["test", "-n", "a", "--load_path", run, "--dev_file", SAMPLE / "dev.json", "--compare_with"]
    for other in (run, "save/test/a-01", "save/test/a-01/dev_submission.csv"):
        caplog.clear()
        bidaf(*command, other)
        assert "F1 +0.00 (+0.00 to +0.00): not significant" in caplog.text
    assert "none of the dev questions" in refused(*command, write("other.json", {"x": "y"}))


@pytest.mark.parametrize(
    "flags",
    [["--abstain", "false"], ["--threshold", 1000], ["--max_ans_len", 1], [], ["--operating_point", "everyday"]],
)
def test_the_other_reader_answers_under_the_same_flags(flags):
    readers = ["--load_path", "bundled", "--compare_with", "bundled"]
    bidaf("test", "-n", "a", *readers, "--dev_file", SAMPLE / "dev.json", *flags)
    assert set(re.findall(r'"change": "(\w+)"', REPORT.read_text())) == {"same"}


def test_questions_that_the_other_run_lacks_are_left_out_of_the_comparison(opened, run):
    bidaf("test", "-n", "whole", "--load_path", run, "--dev_file", SAMPLE / "dev.json")
    answers = json.loads(Path("save/test/whole-01/dev_predictions.json").read_text())
    half = dict(list(answers.items())[::2])
    page = opened("--dev_file", SAMPLE / "dev.json", "--compare_with", write("half.json", half))
    comparison = page.inner_text("#comparison")
    assert comparison.count("+0.0 to +0.0\nnot significant") == 2
    assert f"lacks {len(answers) - len(half)} of" in comparison
    assert page.locator("#comparison a").all_inner_texts() == ["same", "missing"]
    assert set(page.locator("#by-word td:last-child").all_inner_texts()) <= {"+0.0", ""}


def test_the_page_agrees_with_the_scores_and_filters_its_examples(opened):
    examples = read_examples([SAMPLE / "dev.json"])
    silent = write("silent.json", {example.id: "" for example in examples})
    page = opened("--dev_file", SAMPLE / "dev.json", "--compare_with", silent)
    scores = json.loads(REPORT.with_name("dev_scores.json").read_text())
    assert page.inner_text("#f1") == f"{scores['f1']:.1f}"
    assert "significantly better" in page.inner_text("#comparison")
    assert page.locator("svg polyline").count() == 4

    assert page.locator("article").count() == 30
    page.click("#more")
    assert page.locator("article").count() == 60
    page.click("#by-length a:text-is('no answer')")
    expect(page.locator("#matches")).to_contain_text(f"{scores['NoAns_total']} of {len(examples)}")
    page.select_option("[name=length]", "")
    page.select_option("[name=outcome]", "any mistake")
    assert page.inner_text("#matches").startswith(f"{round(len(examples) * (1 - scores['exact'] / 100))} of")
    page.select_option("[name=outcome]", "")
    page.fill("[name=search]", examples[-1].id)
    assert page.locator("article h3").all_inner_texts() == [examples[-1].question]


def test_markup_stays_text_and_marks_stay_in_place(opened):
    rows = [
        {"id": MARKUP, "question": "When was Fenwick founded?", "context": f"{MARKUP} {TOWN}", "answer": "in 1802"},
        {"question": MARKUP, "context": "Fog. \ud83d" * 2000, "answer": "Fog", "source_dataset": MARKUP},
    ]
    page = opened("--dev_file", write("<i>.json", rows))
    assert (page.title(), page.locator("img, article b, i").count()) == ("a-01 on dev", 0)
    first, second = page.locator("article").all()
    assert first.locator(".passage").text_content() == rows[0]["context"]
    assert first.locator("mark.gold").all_text_contents() == ["in ", "1802"]
    assert first.locator("mark.predicted").all_text_contents() == ["1802"]
    assert second.locator("h3").text_content() == MARKUP
    assert MARKUP in page.text_content("#by-dataset")
    while second.locator("button").count():
        second.locator("button").first.click()
    assert second.locator(".passage").text_content().count("Fog") == 2000


def test_an_unlabelled_split_gets_its_examples_and_no_scores(opened):
    page = opened("--split", "test", "--test_file", SAMPLE / "test.json")
    assert page.locator("#f1, svg").count() == 0
    assert page.locator("article mark.predicted").count() > 0


def test_abstentions_can_be_picked_out_without_labels(opened):
    page = opened("--split", "test", "--test_file", SAMPLE / "test.json")
    answers = list(json.loads(REPORT.with_name("test_predictions.json").read_text()).values())
    page.click("#responses a:text-is('abstained')")
    expect(page.locator("#matches")).to_contain_text(f"{answers.count('')} of {len(answers)} ")
    assert marks(page.locator("#list"), "predicted") == []


def test_the_list_follows_the_controls_through_back_reload_and_clearing(opened):
    page = opened("--dev_file", SAMPLE / "dev.json")
    search, length, matches = (page.locator(place) for place in ("[name=search]", "[name=length]", "#matches"))

    def shows(sought, kind, count):
        expect(search).to_have_value(sought)
        expect(length).to_have_value(kind)
        expect(matches).to_contain_text(re.compile(f"^{count} of"))

    examples = read_examples([SAMPLE / "dev.json"])
    founded = sum("founded" in f"{each.question} {each.context}".lower() for each in examples)
    unanswerable = sum(not each.answers for each in examples)
    assert 0 < founded < len(examples)
    search.fill("founded")
    page.click("#by-length a:text-is('no answer')")
    shows("", "no answer", unanswerable)
    expect(search).to_be_in_viewport()
    page.go_back()
    shows("founded", "", founded)
    expect(page.locator("#by-length")).to_be_in_viewport()
    page.go_forward()
    page.reload()
    shows("", "no answer", unanswerable)
    length.select_option("")
    search.fill("founded")
    page.goto("about:blank")
    page.go_back()
    shows("founded", "", founded)
    search.press("Escape")
    shows("", "", len(examples))
    page.reload()
    shows("", "", len(examples))


def test_search_takes_words_in_any_order_and_marks_them(opened):
    rows = [
        {"question": "When was Fenwick founded?", "context": f"😀 İ {TOWN} (c++)", "answer": "in 1802"},
        {"question": "What is Fenwick?", "context": "Fenwick is a ship.", "answer": "a ship"},
    ]
    page = opened("--dev_file", write("dev.json", rows))
    page.fill("[name=search]", " 1802  (C++ when FENWICK")
    (card,) = page.locator("article").all()
    assert marks(card.locator("h3"), "found") == ["When", "Fenwick"]
    assert marks(card.locator(".passage"), "found") == ["Fenwick", "1802", "(c++"]
    assert "".join(marks(card, "gold")) == "in 1802"
    assert card.locator(".passage").text_content() == rows[0]["context"]


def test_a_guessed_position_is_shown_as_guessed(opened):
    row = {"question": "Who founded it?", "context": "Mira was born in Hull. It was founded by Mira."}
    rows = [row | {"answers": [{"text": "Mira", **place}]} for place in ({}, {"answer_start": 41})]
    guessed, known = opened("--dev_file", write("dev.json", rows)).locator("article").all()
    assert (marks(guessed, "guessed"), marks(guessed, "gold")) == (["Mira"], [])
    assert (marks(known, "guessed"), marks(known, "gold")) == ([], ["Mira"])
    assert ["position guessed" in card.inner_text() for card in (guessed, known)] == [True, False]


def test_text_runs_in_its_own_direction(opened):
    rows = [
        {"question": "מתי נוסדה העיר?", "context": "העיר נוסדה בשנת 1802.", "answer": "בשנת 1802"},
        {"question": "When was Fenwick founded?", "context": TOWN, "answer": "1802"},
    ]
    page = opened("--dev_file", write("dev.json", rows))
    texts = page.locator("article h3, .answers > :last-child bdi, .passage")
    assert texts.evaluate_all("all => all.map(each => getComputedStyle(each).direction)") == ["rtl"] * 3 + ["ltr"] * 3


def test_long_names_fit_a_phone(opened):
    long = "W" * 120
    rows = [{"id": long, "question": long, "context": TOWN, "answer": "1802", "source_dataset": long}]
    other = write(f"{long}.json", {long: long})
    page = opened("--dev_file", write("dev.json", rows), "--compare_with", other, name=long)
    for width in (360, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        too_wide = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.id)"
        assert page.locator("html, section").evaluate_all(too_wide) == []


def test_marks_survive_printing(opened):
    page = opened("--dev_file", SAMPLE / "dev.json")
    page.emulate_media(media="print", color_scheme="dark")
    gold = page.locator("article mark.gold").first
    expect(gold).to_have_css("print-color-adjust", "exact")
    expect(gold).to_have_css("background-color", "rgb(191, 236, 203)")
    expect(gold).to_have_css("outline-style", "solid")
