import json
import shutil
from pathlib import Path

import pytest
from helpers import SAMPLE, answerable, bidaf, write
from playwright.sync_api import sync_playwright

from bidaf import Answer, metrics
from bidaf.data import Example, Label, read_examples
from bidaf.report.comparison import differences
from bidaf.report.outcomes import outcome, question_word

REPORT = Path("save/test/a-01/report.html")
MARKUP = '😀 </script><img src=x onerror="document.title=1"><b>bold</b> &amp; {{ 7 * 7 }} <!--'
TOWN = "Fenwick is a market town in a quiet valley. It was founded in 1802."


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, run):
    """Runs `test`, and opens its report. No script may fail, and nothing else may be loaded."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_report(*flags):
        bidaf("test", "-n", "a", "--load_path", run, *flags)
        page.goto(REPORT.resolve().as_uri())
        return page

    yield open_report
    assert (requests, errors) == ([REPORT.resolve().as_uri()], [])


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
    assert outcome(example, answer, metrics.mark(example, text)) == kind
    example = Example(question="", context=example.context, label=Label.UNANSWERABLE)
    assert outcome(example, answer, metrics.mark(example, text)) == (
        "wrongly answered" if text else "rightly abstained"
    )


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
    this = [metrics.Mark(*[number < gained] * 3) for number in range(passages)]
    other = [metrics.Mark(*[number >= passages - lost] * 3) for number in range(passages)]
    assert [each.verdict for each in differences(examples, this, other)] == [verdict] * 2


def test_a_run_is_compared_with_a_reader_a_test_folder_or_a_file(run, caplog, refused):
    command = ["test", "-n", "a", "--load_path", run, "--dev_file", SAMPLE / "dev.json", "--compare_with"]
    for other in (run, "save/test/a-01", "save/test/a-01/dev_submission.csv"):
        caplog.clear()
        bidaf(*command, other)
        assert "F1 +0.00 (+0.00 to +0.00): not significant" in caplog.text
    assert "none of the dev questions" in refused(*command, write("other.json", {"x": "y"}))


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
    assert page.inner_text("#matches").startswith(f"{scores['NoAns_total']} of {len(examples)}")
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
