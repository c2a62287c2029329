import csv
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SAMPLE, FakeWriter, bidaf, write

from bidaf import BidafError
from bidaf.augment import making
from bidaf.data import Example
from bidaf.evaluation.intervals import interval
from bidaf.experiments.results import Outcome, Row
from bidaf.experiments.table import write_results
from bidaf.settings.setups import RowSettings
from bidaf.storage.checkpoint import read_checkpoint
from bidaf.training.step import TrainingStep

HOME = Path("save/reproduce/robustqa")


@pytest.fixture
def command(tiny_encoder, datasets, wordnet, monkeypatch):
    monkeypatch.setattr(making, "Writer", FakeWriter)
    tiny = ["--encoder", tiny_encoder, "--datasets_dir", datasets, "--wordnet", wordnet, "--scale", 0.1]
    tiny += ["--answered_by", "generator"]
    return ["reproduce", "setup/robustqa", *tiny, "--generator", tiny_encoder, "--num_visuals", 0]


def table():
    lines = [
        line.strip("| ").split(" | ")
        for line in max(HOME.glob("results-*.md"), key=os.path.getmtime).read_text().partition("\n\n")[0].splitlines()
    ]
    return {cells[0]: cells for cells in lines[2:]}


def recipe(stage):
    return read_checkpoint(next(HOME.glob(f"{stage}-{'?' * 8}")) / "best.pth.tar")["run"]["settings"]


def test_every_set_up_runs_and_shared_stages_run_once(command, monkeypatch):
    bidaf(*command)
    rows = table()
    assert len(rows) == len(list((ROOT / "setup/robustqa").glob("*.toml"))) - 1
    assert [name for name in rows if "†" not in name] == ["Baseline1", "M1", "Paper 2 baseline", "Adv-03", "Adv-04"]
    assert rows["M9 †"][-2:] == ["55.5", "37.2"]
    assert rows["Paper 2 baseline"][3] == "+0.0 (+0.0 to +0.0)"

    runs = [path.parent.name for path in HOME.glob("*/best.pth.tar")]
    first_runs = {name[:-9] for name in runs if "fine" not in name}
    assert first_runs == {"baseline1", "m1", *(f"m{n}" for n in range(6, 15)), "m7-tuned", "m12-tuned", "adv-04"}
    assert (len(runs), len(list(HOME.glob("data/*")))) == (14 + 16, 2)
    tuned = recipe("m11")
    assert [tuned[name] for name in ("anneal_steps", "eval_steps", "domains", "abstain")] == [
        2000,
        8000,
        "wikipedia",
        False,
    ]
    assert (recipe("m11-fine")["adversarial"], recipe("m11-fine")["num_epochs"]) == (False, 1)

    assert all(read_checkpoint(path)["examples_seen"] for path in HOME.glob("*-fine-*/best.pth.tar"))

    monkeypatch.setattr(TrainingStep, "learn", None)
    bidaf(*command)
    assert table() == rows


def test_the_few_shot_set_ups_choose_nothing_on_what_they_report(command, run):
    bidaf("reproduce", "setup/few-shot", *command[2:], "--placed_by", run)
    results = next(Path("save/reproduce/few-shot").glob("results-*.md")).read_text()
    assert "| RoBERTa |" in results
    assert "†" not in results


def test_a_stage_is_redone_only_when_something_that_matters_changes(command, datasets):
    def stages_after(*flags):
        bidaf(*command, "--only", "baseline1", *flags)
        return len(list(HOME.glob("baseline1-*")))

    assert [stages_after(), stages_after("--dis_lambda", 1), stages_after("--common_words", 5)] == [1, 1, 1]
    assert [stages_after("--output", "conditional"), stages_after("--ema_decay", 0.999)] == [2, 3]
    edited = Path(shutil.copytree(datasets, "edited"))
    assert stages_after("--datasets_dir", edited) == 3
    (edited / "indomain_train/newsqa").unlink()
    assert stages_after("--datasets_dir", edited) == 4


def test_training_on_reported_passages_draws_a_warning(command, datasets, caplog):
    leaky = Path(shutil.copytree(datasets, "leaky"))
    shutil.copy(leaky / "oodomain_val/race", leaky / "oodomain_train")
    bidaf(*command, "--only", "adv-03", "--datasets_dir", leaky)
    assert "2 of adv-03's reported passages are in the training data" in caplog.text


def test_an_interrupted_stage_is_resumed(command, monkeypatch):
    steps, learn = [], TrainingStep.learn

    def failing_once(self, windows, step, in_workers):
        steps.append(step)
        if len(steps) == 4:
            raise BidafError("out of luck")
        return learn(self, windows, step, in_workers)

    monkeypatch.setattr(TrainingStep, "learn", failing_once)
    command += ["--only", "M1", "--scale", 0.5, "--eval_steps", 64]
    bidaf(*command, status=2)
    bidaf(*command)
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    assert list(table()) == ["M1"]


def test_the_posters_rows_can_be_reproduced_too():
    bidaf("setup", "--config", "sample")
    bidaf(
        "reproduce",
        "squad",
        "--only",
        "char",
        "--scale",
        0.005,
        "--hidden_size",
        8,
        "--num_visuals",
        0,
        "--eval_steps",
        10**6,
    )
    assert "| char † |" in (results := next(Path("save/reproduce/squad").glob("results-*.md")).read_text())
    assert "--hidden_size 8" in results
    best = read_checkpoint(next(Path("save/reproduce/squad").glob("char-*/best.pth.tar")))
    assert best["decoding"]["threshold"] == 0, "the poster fits none"


def test_intervals_resample_passages():
    values = np.repeat(np.random.default_rng(0).integers(2, size=100), 10)
    by_passage, by_question = (
        interval([Example(question="", context=str(n // size)) for n in range(1000)], values) for size in (10, 1)
    )
    assert np.diff(by_passage) == pytest.approx(2 * 1.96 * 0.05, rel=0.15)
    assert np.diff(by_question) == pytest.approx(2 * 1.96 * 0.05 / 10**0.5, rel=0.15)


def test_intervals_allow_for_the_spread_between_seeds():
    examples = [Example(question="", context=str(n)) for n in range(20)]
    low, high = interval(examples, np.repeat([[1.0], [2.0], [3.0]], 20, axis=1))
    assert (2 - low, high - 2) == pytest.approx([4.30 / 3**0.5] * 2, rel=0.15), "Student's t, two degrees of freedom"


def test_claims_get_verdicts_and_names_stay_text_in_every_format():
    examples = [Example(question="", context=str(n)) for n in range(40)]

    def row(name, grades, **published):
        outcome = Outcome(grades, {"f1": np.mean(grades), "exact": 0.0})
        return Row(name.lower(), name, RowSettings(**published), examples, [outcome], False)

    beats = {"low": "Up", "high": "Down", "mixed": "Even", "absent": "Not run"}
    rows = [row("High", [90.0] * 40), row("Low", [10.0] * 40, f1=1), row("Mixed", [0.0, 100.0] * 20)]
    write_results(Path("r"), [*rows, row("=a|b_$c^", [50.0] * 40, f1=3, beats=beats)], {})
    claims = [*csv.reader(Path("r-claims.csv").read_text("utf-8-sig").splitlines())][1:]
    assert [(each[0], each[2], each[3], each[-1]) for each in claims] == [
        ("Up", "2.0", "40.0", "holds"),
        ("Down", "", "-40.0", "reversed"),
        ("Even", "", "0.0", "cannot tell"),
    ]
    assert "\n'=a|b_$c^,50.0," in Path("r.csv").read_text()
    assert r"| =a\|b_$c^ | 50.0 (50.0 to 50.0) |" in Path("r.md").read_text()
    assert r"=a$|$b\_\$c\textasciicircum{} & 50.0" in Path("r.tex").read_text()
    assert Path("r.png").read_bytes().startswith(b"\x89PNG")


def test_a_dry_run_lists_what_seeds_then_train(command, capsys):
    def listed(*flags):
        capsys.readouterr()
        bidaf(*command, *flags, "--dry_run")
        return [re.split(r" {2,}", line) for line in capsys.readouterr().out.splitlines()][:-1]

    command += ["--only", "m1", "m3", "--seeds", 1, 2]
    assert [name for name, _ in listed()] == ["m1", "m1", "aug1", "m3-fine", "m3-fine"]
    assert [name for name, _ in listed("--share_first_run")] == ["m1", "aug1", "m3-fine", "m3-fine"]
    assert not HOME.exists()
    bidaf(*command, "--share_first_run")
    runs = [read_checkpoint(path)["run"]["settings"] for path in HOME.glob("*/best.pth.tar")]
    assert sorted(each["seed"] for each in runs) == [1, 2, 42]
    assert {time for _, time in listed("--share_first_run")} == {"done"}
    rows = [*csv.DictReader(next(HOME.glob("results-????????.csv")).read_text("utf-8-sig").splitlines())]
    assert [bool(row["Spread"]) for row in rows] == [False, True]


def test_a_sweep_gives_a_row_for_each_value(refused):
    Path("mine").mkdir()
    write("mine/a.toml", 'base = "sample"\nnum_epochs = 0.1\n[row]\n[sweep]\nhidden_size = [4, 8]')
    bidaf("reproduce", "mine", "--only", "a", "--num_visuals", 0, "--report_file", SAMPLE / "train.json")
    home = Path("save/reproduce/mine")
    assert sorted(read_checkpoint(path)["settings"]["hidden_size"] for path in home.glob("*/best.pth.tar")) == [4, 8]
    assert "\n| a, hidden_size 8 | " in next(home.glob("*.md")).read_text()
    assert len(json.loads(next(home.glob("answers/*/dev_predictions.json")).read_text())) == 480
    assert "sweeps hidden_size" in refused("reproduce", "mine", "--hidden_size", 2)


def test_the_kits_evaluation_finds_our_run_and_no_flag_is_lost(refused):
    assert "--load_path save/train/base-01 " in refused("train", "--do-eval", "--save-dir", "save/base-01")
    assert refused("train", "--do-train", "--adversarial", "--lrr", 1).endswith("--adversarial --lrr 1")
    assert "invalid int" in refused("train", "--do-train", "--eval-every", "abc")


def test_the_kits_command_line_is_turned_into_commands_that_work(datasets, tiny_encoder, capsys):
    Path("datasets").symlink_to(datasets)
    kit = "--do-train --do-eval --run-name base --eval-every 2000 --num-epochs 1 --sub-file mtl.csv"
    bidaf("train", *kit.split(), status=2)
    train, test = (shlex.split(line)[2:] for line in capsys.readouterr().err.splitlines()[-2:])
    assert train[-2:] == ["--eval_steps", "32000"]
    bidaf("train", *train, "--encoder", tiny_encoder, "--num_visuals", 0)
    bidaf("test", *test)
    rows = Path("save/test/base-01/test_mtl.csv").read_text().splitlines()
    assert len(rows) == 25
    assert not any(row.endswith(",") for row in rows), "these set-ups never abstain"


def test_a_set_up_of_the_poster_trains_on_answerable_questions_alone():
    bidaf("setup", "--config", "sample")
    flags = ["--hidden_size", 8, "--num_epochs", 0.1, "--num_visuals", 0, "--use_squad_v2", "false"]
    bidaf("train", "-n", "a", "--config", "squad/baseline", *flags)
    assert not read_checkpoint(Path("save/train/a-01/best.pth.tar"))["decoding"]["abstain"]
