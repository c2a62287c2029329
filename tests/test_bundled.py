import json
import socket
from pathlib import Path
from statistics import fmean

import pytest
from helpers import ROOT, SAMPLE, bidaf

from bidaf import Reader
from bidaf.data import read_examples
from bidaf.data.writing import Made, write_squad
from bidaf.evaluation import metrics
from bidaf.evaluation.scores import Evaluation
from bidaf.inference.predictor import PredictOptions
from bidaf.storage.checkpoint import read_checkpoint

FILE = ROOT / "bidaf/bundled/best.pth.tar"
PASSAGE = "The Zorvath kiln was built in 1802 by Quenilda Brakspear. It burned down in 1911, after a storm."


def test_it_is_small_and_answers_offline_about_words_that_it_never_saw(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    assert FILE.stat().st_size <= 12e6
    reader = Reader.load()
    questions = ["Who built the Zorvath kiln?", "When did the kiln burn down?", "What is the capital of Peru?"]
    assert [reader.answer(question, PASSAGE).text for question in questions] == ["Quenilda Brakspear", "1911", ""]
    assert reader.calibrated


def test_ask_and_predict_use_it_by_default(capsys):
    bidaf("ask", "Who built the Zorvath kiln?", "--context", PASSAGE, "--json")
    assert json.loads(capsys.readouterr().out)["text"] == "Quenilda Brakspear"
    bidaf("predict", SAMPLE / "dev.json", "--out", "default.json")
    bidaf("predict", SAMPLE / "dev.json", "--out", "named.json", "--load_path", "bundled")
    assert Path("default.json").read_bytes() == Path("named.json").read_bytes()


def test_it_can_be_fine_tuned():
    bidaf("train", "-n", "a", "--init_from", "bundled", "--train_file", SAMPLE / "train.json", "--num_epochs", 1)
    ranking = read_checkpoint(Path("save/train/a-01/last.pth.tar"))["progress"]["ranking"]
    (seen, after), (_, before) = ranking
    assert seen > 0
    assert after["F1"] > before["F1"] > 50


def test_it_earns_the_score_that_it_records(shared):
    examples = read_examples([shared / "squad/dev-v2.0.json"])
    answers = Reader.load(operating_point="dev").answer_many(
        (example.question, example.context) for example in examples
    )
    f1 = 100 * fmean(
        metrics.score_answer(example, answer.text).f1 for example, answer in zip(examples, answers, strict=True)
    )
    assert f1 == pytest.approx(read_checkpoint(FILE)["scores"]["F1"], abs=0.3)
    assert f1 > 66


def test_a_question_mark_makes_no_difference():
    reader = Reader.load()
    assert reader.answer("who built the kiln ", PASSAGE) == reader.answer("who built the kiln?", PASSAGE)


def test_fine_tuning_on_answers_alone_leaves_it_able_to_abstain():
    answered = [Made(example, "copy", None) for example in read_examples([SAMPLE / "train.json"]) if example.answers]
    write_squad(Path("answers.json"), answered[:120])
    flags = ["--init_from", "bundled", "--train_file", "answers.json", "--metric_name", "last", "--num_epochs", 2]
    bidaf("train", "-n", "a", *flags)
    assert not Reader.load("save/train/a-01").answer("What is the capital of Peru?", PASSAGE)
    first = read_checkpoint(Path("save/train/a-01/last.pth.tar"))["progress"]
    bidaf("train", "--load_path", "save/train/a-01", "--num_epochs", 4)
    assert first["values"]["negative_share"] == 0.5
    assert read_checkpoint(Path("save/train/a-01/last.pth.tar"))["progress"]["seen"] == 2 * first["seen"]


def test_by_default_it_keeps_what_it_knows_of_everyday_text_and_rejects_the_rest(shared):
    examples = read_examples([shared / "everyday"])
    reader = Reader.load()
    choices = Evaluation(examples, reader.predict(examples, PredictOptions())).choices
    answerable = [choice for example, choice in zip(examples, choices, strict=True) if example.answers]
    others = [choice for example, choice in zip(examples, choices, strict=True) if not example.answers]
    forced = fmean(choice.answering.f1 for choice in answerable)
    assert fmean(choice.at(reader.threshold).f1 for choice in answerable) >= 0.88 * forced
    assert fmean(choice.score < reader.threshold for choice in others) >= 0.7


def test_test_py_keeps_squads_threshold_unless_told_otherwise():
    for flags in ([], ["--operating_point", "everyday"]):
        bidaf("test", "-n", "a", "--load_path", "bundled", "--dev_file", SAMPLE / "dev.json", *flags)
    used = [json.loads(path.read_text())["threshold"] for path in sorted(Path("save/test").glob("*/dev_scores.json"))]
    assert used == [read_checkpoint(FILE)["scores"]["threshold"], Reader.load().threshold]
    assert used[1] < used[0]


@pytest.mark.parametrize("marked", ["**{}**", "_{}_", "`{}`", "[{}](team.md)", "[{}](mailto:lena@example.com)"])
def test_markdown_around_an_answer_makes_no_difference(marked):
    notes = "- The API is owned by Tomas Berg\n- The mobile app is owned by {}"
    texts = notes.format("Lena Okafor"), notes.format(marked.format("Lena Okafor"))
    plain, answer = (Reader.load().answer("Who owns the mobile app?", text) for text in texts)
    assert (answer.text, answer.score) == ("Lena Okafor", pytest.approx(plain.score, abs=0.05))
