import logging

import pytest
from helpers import ROOT, TINY, bidaf

from bidaf import Reader


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, caplog):
    """The default `data` and `save` folders are then the test's own."""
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


@pytest.fixture
def refused(capsys):
    """Runs a command that must end in one message and status 2, and returns the message."""

    def check(*arguments):
        capsys.readouterr()
        bidaf(*arguments, status=2)
        return capsys.readouterr().err.splitlines()[-1]

    return check
