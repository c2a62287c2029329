import json
import subprocess
import sys

import pytest
from helpers import bidaf, write

from bidaf.inference.predictor import Predictor

QUESTION = "When was Fenwick founded?"
NOTES = "Notes 😀\r\n\r\nFenwick is a market town in a quiet valley. It was\r\nfounded in 1802. It has a mayor."


@pytest.fixture
def ask(run, capsys):
    def output(*arguments):
        capsys.readouterr()
        bidaf("ask", *arguments, "--load_path", run)
        return capsys.readouterr().out

    return output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_answer_is_marked_in_its_sentence_with_its_file_and_line(ask, encoding):
    files = write("other.txt", "Fog."), write("notes.txt", NOTES.encode(encoding))
    answer, place = ask(QUESTION, *files).splitlines()
    assert answer.startswith("1802  (confidence ")
    assert place == "notes.txt:4: It was founded in [1802]."
    record = json.loads(ask(QUESTION, *files, "--json"))
    assert (record["file"], record["line"], NOTES[record["start"] : record["end"]]) == ("notes.txt", 4, "1802")
    assert (record["sentence"], record["calibrated"]) == ("It was\r\nfounded in 1802.", True)


def test_text_can_be_given_directly_or_piped(ask, run):
    assert ask(QUESTION, "--context", NOTES).endswith("line 4: It was founded in [1802].\n")
    command = [sys.executable, "-m", "bidaf", "ask", QUESTION, "-", "--json", "--load_path", run]
    assert json.loads(subprocess.check_output(command, input=NOTES.encode()))["line"] == 4


def test_no_answer_is_said_and_top_k_still_lists_spans(ask):
    question = ["How many houses did the fire destroy?", "--context", NOTES]
    assert ask(*question).startswith("No answer")
    assert json.loads(ask(*question, "--json"))["text"] == ""
    assert len({each["text"] for each in json.loads(ask(*question, "--json", "--top_k", 3))}) == 3
    assert ask(QUESTION, write("empty.txt", "")).startswith("No answer")


@pytest.fixture
def batch_sizes(run, monkeypatch):
    """How many windows each pass through the network holds."""
    sizes, encode = [], Predictor.encode
    monkeypatch.setattr(
        Predictor, "encode", lambda self, batch: sizes.append(len(batch.passage)) or encode(self, batch)
    )
    return sizes


def test_no_answer_comes_with_the_closest_span_from_one_reading(ask, batch_sizes):
    question = [QUESTION, write("other.txt", "Fog."), write("notes.txt", NOTES)]
    verdict, closest, place = ask(*question, "--threshold", 99).splitlines()
    assert sum(batch_sizes) == 2
    assert verdict.startswith("No answer  (confidence ")
    assert closest.startswith("Closest span, under the threshold: 1802  (confidence ")
    assert place == "notes.txt:4: It was founded in [1802]."
    answered, abstained = (json.loads(ask(*question, "--json", *flags)) for flags in ([], ["--threshold", 99]))
    assert [abstained[key] for key in ("text", "start", "end", "file", "line")] == ["", 0, 0, None, None]
    assert (abstained["closest"], answered["closest"]) == (answered, None)
    assert json.loads(ask(QUESTION, "--context", " ", "--json"))["closest"] is None


@pytest.mark.parametrize("flags", [[], ["--top_k", 2]])
def test_batch_size_bounds_the_windows_read_at_once(ask, batch_sizes, flags):
    ask(QUESTION, "--context", NOTES * 60, "--batch_size", 2, *flags)
    assert max(batch_sizes) == 2 < len(batch_sizes)


def test_a_files_escape_codes_never_reach_the_terminal(ask):
    assert "\x1b" not in ask(QUESTION, write("notes.txt", NOTES.replace("1802", "1802 \x1b[2J")), "--top_k", 5)


def test_mistakes_are_named(run, refused):
    assert "either files or --context" in refused("ask", QUESTION, "--load_path", run)
    assert "absent.txt" in refused("ask", QUESTION, "absent.txt", "--load_path", run)
    assert "a.txt is a PDF" in refused("ask", QUESTION, write("a.txt", "%PDF-1.4 text"), "--load_path", run)
    assert "big.txt has a passage" in refused("ask", QUESTION, write("big.txt", "x" * 10_000_001), "--load_path", run)


def test_a_file_in_the_place_of_the_text_or_the_question_is_pointed_out(refused):
    notes = write("notes.txt", NOTES)
    assert "leave the flag out" in refused("ask", QUESTION, "--context", notes)
    assert "question first" in refused("ask", notes, QUESTION)
