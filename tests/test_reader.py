import random
import shutil
from pathlib import Path

import pytest
import torch
from helpers import SAMPLE, random_text, untrained, write

from bidaf import BidafError, Reader
from bidaf.data import read_examples

TOWN = "Fenwick is a market town in a quiet valley. It was founded in 1802. The first mayor was Ines Marsh."


def test_a_trained_reader_answers_and_abstains(reader):
    answer = reader.answer("When was Fenwick founded?", TOWN)
    assert (answer.text, TOWN[answer.start : answer.end]) == ("1802", "1802")
    assert 0.5 < answer.confidence <= 1
    assert reader.answer("How many houses did the fire destroy?", TOWN).text == ""


def test_blank_passages_get_no_answer_and_spare_the_rest(reader):
    question = "When was Fenwick founded?"
    answers = reader.answer_many([(question, ""), (question, TOWN), (question, " \n")])
    assert [answer.text for answer in answers] == ["", "1802", ""]
    assert reader.answer_many([]) == []
    assert reader.answer("", "").text == ""


@pytest.mark.parametrize("pairs", [[{"question": "Who?", "context": "Al."}], ("Who?", "Al"), [("Who?", None)], [3]])
def test_anything_but_pairs_of_strings_is_refused(reader, pairs):
    with pytest.raises(BidafError, match=r"pairs|string"):
        reader.answer_many(pairs)


def test_a_one_word_passage_does_not_win_for_having_one_choice(reader):
    best = reader.top_answers("When was Fenwick founded?", ["Fog.", TOWN], k=1)[0]
    assert (best.text, best.passage) == ("1802", 1)


def test_top_answers_are_distinct_exact_slices_of_whole_words():
    draw, reader = random.Random(0), Reader(untrained(window=16, overlap=8, ques_limit=3))
    for _ in range(20):
        passages = [random_text(draw, 20) + " \ud83d" for _ in range(2)]
        answers = reader.top_answers("Who?", passages, k=5)
        assert len({(answer.passage, answer.start, answer.end) for answer in answers}) == 5
        for answer in answers:
            assert passages[answer.passage][answer.start : answer.end] == answer.text == answer.text.strip()
            assert not answer.text.startswith("n't")
            assert not answer.text.endswith("is")


def test_stored_choices_can_be_overridden(run):
    pair = ("How many houses did the fire destroy?", TOWN)
    assert Reader.load(run, abstain=False).answer(*pair)
    assert Reader.load(run, threshold=-99).answer(*pair)
    assert Reader.load(run, max_ans_len=1, abstain=False).answer("Who was mayor?", TOWN).text.count(" ") == 0
    with pytest.raises(BidafError, match="no setting treshold"):
        Reader.load(run, treshold=1)


def test_the_best_checkpoint_stands_alone_and_step_files_say_what_they_need(run, reader):
    pairs = [(example.question, example.context) for example in read_examples([SAMPLE / "dev.json"])]
    moved = Reader.load(shutil.copy(run / "best.pth.tar", "."), precision="float32")
    assert moved.answer_many(pairs) == reader.answer_many(pairs)
    step = next(run.glob("step_*"))
    assert len(Reader.load(step).answer_many(pairs)) == len(pairs)
    with pytest.raises(BidafError, match=r"vocabulary\.pth\.tar"):
        Reader.load(shutil.copy(step, "."))


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_loading_never_runs_code():
    torch.save({"format_version": 1, "settings": Payload()}, "trap.pth.tar")
    with pytest.raises(BidafError, match="not a bidaf checkpoint"):
        Reader.load("trap.pth.tar")
    assert not Path("ran").exists()


def test_other_files_are_refused_with_the_cause(run):
    torch.save({"format_version": 99}, "newer")
    torch.save({"model_name": "DataParallel", "model_state": {}}, "kit")
    write("cut", (run / "best.pth.tar").read_bytes()[:5000])
    for name, cause in {"newer": "Upgrade", "kit": "course kit", "cut": "damaged", "./absent": "no checkpoint"}.items():
        with pytest.raises(BidafError, match=cause):
            Reader.load(name)
