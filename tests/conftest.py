import json
import logging
import shutil

import pytest
from helpers import ROOT, SAMPLE, TINY, bidaf, tiny_bert
from playwright.sync_api import sync_playwright

from bidaf import Reader


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, tmp_path_factory, monkeypatch, caplog):
    """The default `data` and `save` folders are then the test's own, and so are its indexes."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: cache / name)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "bidaf")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A small reader trained on the sample corpus."""
    home = tmp_path_factory.mktemp("trained")
    folders = ["--data_dir", home / "data", "--save_dir", home / "save"]
    bidaf("train", "-n", "small", *TINY, *folders, "--hidden_size", 32, "--num_epochs", 14, "--lr", 0.01)
    return home / "save/train/small-01"


@pytest.fixture(scope="session")
def reader(run):
    return Reader.load(run, precision="float32")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random DistilBERT."""
    return tiny_bert(tmp_path_factory.mktemp("encoder"), "distilbert", "AutoModel")


@pytest.fixture(scope="session")
def datasets(tmp_path_factory):
    """The RobustQA course's layout, cut from the sample corpus: each data set has one kind of passage."""
    home = tmp_path_factory.mktemp("datasets")
    articles = json.loads((SAMPLE / "train.json").read_text(encoding="utf-8"))["data"]
    of_kind = [iter(articles[kind::4]) for kind in range(4)]
    names = {"in": ["squad", "nat_questions", "newsqa"], "oo": ["duorc", "race", "relation_extraction"]}
    for folder, sizes in {
        "indomain_train": (6, 6, 3),
        "indomain_val": (2, 2, 2),
        "oodomain_train": (1, 1, 1),
        "oodomain_val": (2, 2, 2),
        "oodomain_test": (1, 1, 4),
    }.items():
        (home / folder).mkdir()
        for kind, (name, size) in enumerate(zip(names[folder[:2]], sizes, strict=True)):
            data = [next(of_kind[kind]) for _ in range(size)]
            for article in data:
                questions = article["paragraphs"][0]["qas"]
                questions[:] = [question for question in questions if question["answers"]]
            (home / folder / name).write_text(json.dumps({"data": data}))
    return home


@pytest.fixture(scope="session")
def wordnet(tmp_path_factory):
    """A few made-up entries in WordNet's file format."""
    folder = tmp_path_factory.mktemp("wordnet")
    synsets = {
        "noun": ["jar pot", "town small_city", "ship vessel", "kiln oven", "goose gander", "coast shore"],
        "verb": ["build construct"],
        "adj": ["big large(a)"],
        "adv": [],
    }
    for part, rows in synsets.items():
        lines = [f"00000001 00 n 02 {' 0 '.join(row.split())} 0 000 | a gloss" for row in rows]
        (folder / f"data.{part}").write_text("\n".join(["  1 A licence line", *lines]))
        (folder / f"{part}.exc").write_text("geese goose\n" if part == "noun" else "")
    return folder


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def refused(capsys):
    """Runs a command that must end in one message and status 2, and returns the message."""

    def check(*arguments):
        capsys.readouterr()
        bidaf(*arguments, status=2)
        return capsys.readouterr().err.splitlines()[-1]

    return check
