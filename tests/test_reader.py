import pickle
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from helpers import SAMPLE, random_text, tiny_bert, untrained, write

from bidaf import BidafError, Reader
from bidaf.data import read_examples
from bidaf.features.words import WordTokenizer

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


def test_an_answer_can_come_from_any_of_several_passages(reader):
    answer = reader.answer("When was Fenwick founded?", ["Fog.", "", TOWN])
    assert (answer.text, answer.passage) == ("1802", 2)
    assert not reader.answer("When was Fenwick founded?", [])
    assert reader.top_answers("When was Fenwick founded?", []) == []


def test_an_answer_is_found_deep_in_a_long_text(reader):
    text = "Rain fell on the quiet hills all day. " * 2000 + TOWN
    answer = reader.answer("When was Fenwick founded?", text)
    assert (answer.text, answer.start) == ("1802", text.index("1802"))


def test_a_passage_is_tokenised_once_however_it_is_asked(monkeypatch):
    seen, tokenize = [], WordTokenizer.tokenize
    monkeypatch.setattr(WordTokenizer, "tokenize", lambda self, texts: seen.extend(texts) or tokenize(self, texts))
    reader = Reader(untrained(abstain=False))
    first = reader.answer_many([("Who?", TOWN), ("When?", TOWN)])
    again = [reader.answer("Who?", TOWN), reader.top_answers("When?", TOWN)[0]]
    assert seen.count(TOWN) == 1
    assert [answer.text for answer in again] == [answer.text for answer in first]


def test_threads_can_share_a_reader_and_processes_copy_it(reader):
    pairs = [(example.question, example.context) for example in read_examples([SAMPLE / "dev.json"])]
    jobs = [pairs[first::7] for first in range(7)] * 2
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: reader.answer_many(job, batch_size=2), jobs))
    assert together == [reader.answer_many(job, batch_size=2) for job in jobs]
    assert pickle.loads(pickle.dumps(reader)).answer_many(jobs[0], batch_size=2) == together[0]


UNDISTURBED = """
import gc, logging, os, random, signal, socket, sys, threading
from concurrent.futures import ThreadPoolExecutor
import huggingface_hub.utils, numpy, torch, transformers.modeling_utils

def settings():
    with ThreadPoolExecutor(1) as pool:
        for_new_threads = pool.submit(torch.get_num_threads).result()
    return [
        for_new_threads, torch.get_num_threads(), torch.is_grad_enabled(), torch.get_default_dtype(),
        torch.get_rng_state().tolist(), random.getstate(), numpy.random.get_state()[1].tolist(), dict(os.environ),
        gc.get_threshold(), signal.getsignal(signal.SIGINT), logging.root.level, logging.root.handlers[:],
        transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled(),
        huggingface_hub.utils.are_progress_bars_disabled(),
    ]

before = settings()
torch.set_num_threads = torch.set_rng_state = None  # even for a moment, these would disturb other threads
from bidaf import Reader
reader = Reader.load(sys.argv[1:], abstain=False)
socket.socket = None
assert all(reader.answer_many([("Who?", "Mira owns a kiln.")] * 4, batch_size=1))
assert settings() == before
"""


def test_a_reader_prints_nothing_needs_no_network_and_leaves_the_process_as_it_was(run, tmp_path):
    hub_model = tiny_bert(tmp_path / "qa", "bert", "AutoModelForQuestionAnswering")
    done = subprocess.run([sys.executable, "-c", UNDISTURBED, run, hub_model], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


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
    flipped = bytearray((run / "best.pth.tar").read_bytes())
    flipped[len(flipped) // 2] ^= 1
    write("flipped", bytes(flipped))
    causes = {"newer": "Upgrade", "kit": "course kit", "cut": "damaged", "flipped": "damaged"}
    for name, cause in (causes | {"./absent": "no checkpoint"}).items():
        with pytest.raises(BidafError, match=cause):
            Reader.load(name)
