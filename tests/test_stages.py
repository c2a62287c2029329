"""`reproduce` reuses a stage only while all that went into it stays the same."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from helpers import SAMPLE, bidaf, write
from huggingface_hub import constants

from bidaf import Config
from bidaf.experiments.keys import augmenting_key, training_key
from bidaf.experiments.stages import Stages
from bidaf.settings import group, setting
from bidaf.settings.config import AugmentConfig
from bidaf.settings.setups import load_setup

HOME = Path("save/reproduce/table")
DATA = {"train_file": [str(SAMPLE / "train.json")], "glove_file": "none"}
COMMON = """
train_file = "few.json"
dev_file = "few.json"
glove_file = "none"
hidden_size = 8
num_epochs = 1
num_visuals = 0

[report]
dev_file = "reported.json"
"""


@pytest.fixture
def table():
    """A folder of set-ups with one small row, `a`."""
    Path("table").mkdir()
    articles = json.loads((SAMPLE / "dev.json").read_text())["data"]
    write("table/few.json", {"data": articles[:3]})
    write("table/reported.json", {"data": articles[3:6]})
    write("table/common.toml", COMMON)
    write("table/a.toml", 'base = "common"\n[row]')


def abstentions(*flags):
    """The share of the questions that get no answer, in the one new set of answers that `reproduce` must give."""
    before = set(HOME.glob("answers/*"))
    bidaf("reproduce", "table", *flags)
    (folder,) = set(HOME.glob("answers/*")) - before
    return fmean(not text for text in json.loads((folder / "dev_predictions.json").read_text()).values())


@pytest.mark.parametrize(
    "change", [{"precision": "bfloat16"}, {"test_file": [str(SAMPLE / "test.json")]}, {"threshold": 1}]
)
def test_what_decides_a_run_is_in_its_key(change):
    assert training_key(Config.of(DATA | change)) != training_key(Config.of(DATA))


def test_places_are_not_in_a_key():
    moved = {"train_file": [shutil.copy(SAMPLE / "train.json", ".")], "data_dir": "other", "device": "cpu"}
    before = training_key(Config.of(DATA))
    for name in ("bidaf", "datasets"):  # what --encoder and --domains are by default
        Path(name).mkdir()
    assert training_key(Config.of(DATA | moved)) == before


def test_fine_tuning_at_a_default_differs_from_keeping_the_readers_own():
    inheriting = Config.load(**DATA, init_from="bundled")
    assert training_key(inheriting.changed(window=384)) != training_key(inheriting)


def test_a_new_setting_and_the_file_that_it_names_are_followed():
    @group
    class NewSettings:
        patience: int = setting(1, "")
        stop_words: str | None = setting(None, "")

    class Extended(Config):
        new: NewSettings

    config = Extended.load(**DATA, stop_words=write("words.txt", "a"))
    found = {training_key(config), training_key(config.changed(patience=2))}
    write("words.txt", "the")
    assert len({*found, training_key(config)}) == 3


@pytest.mark.parametrize(
    ("method", "name"), [("eda", "wordnet"), ("questions", "generator"), ("refine", "sentence_encoder")]
)
def test_an_augmented_file_follows_the_folder_that_it_is_made_with(tiny_encoder, method, name):
    config = AugmentConfig.load(
        method=method, answered_by="generator", **{name: shutil.copytree(tiny_encoder, "folder")}
    )
    before = augmenting_key([], config)
    write("folder/config.json", "{}")
    assert augmenting_key([], config) != before


def test_a_hub_name_counts_by_its_commit(tiny_encoder, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("cache").resolve()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model, found = Path("cache/models--someone--encoder"), set()
    (model / "refs").mkdir(parents=True)
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(tiny_encoder, model / "snapshots" / commit)
        write(model / "refs/main", commit)
        for name, value in (("encoder", "someone/encoder"), ("glove_file", "hf:someone/encoder")):
            found.add(training_key(Config.of(DATA | {name: value})))
    assert len(found) == 4


def test_a_flag_can_turn_the_adversary_off(datasets):
    stages = Stages(HOME, 1, {"datasets_dir": str(datasets), "adversarial": False})
    assert stages.runs(load_setup("robustqa/m1"))[0].adversary.adversarial is False


def test_fine_tuning_reads_files_as_the_first_run_does(datasets):
    reading = {"encoding": "cp1251", "blank_answers": "unlabelled"}
    _, fine_tuning = Stages(HOME, 1, {"datasets_dir": str(datasets), **reading}).runs(load_setup("robustqa/m2"))
    assert reading.items() <= fine_tuning.flat().items()


def test_answering_flags_reach_a_row_that_is_fine_tuned(table):
    write(
        "table/a.toml",
        'base = "common"\n[fine-tune]\ntrain-file = "few.json"\ndev-file = "few.json"\nthreshold = -1000\n[row]',
    )
    assert (abstentions(), abstentions("--threshold", 1000)) == (0, 1)


def test_an_ensemble_answers_as_its_set_up_says(table):
    for threshold in (-1000, 1000):
        write("table/both.toml", f'base = "common"\nthreshold = {threshold}\n[row]\nensemble = ["a"]')
        assert abstentions("--only", "both") == (threshold > 0)
    assert len(list(HOME.glob("a-*"))) == 1


def test_an_ensemble_is_not_trained_as_a_member(table, refused):
    write("table/inner.toml", 'base = "common"\n[row]\nensemble = ["a"]')
    write("table/outer.toml", 'base = "common"\n[row]\nensemble = ["inner"]')
    assert "inner is an ensemble" in refused("reproduce", "table", "--only", "outer")


def test_the_kept_scores_follow_the_labels(table):
    row = {"id": "1", "question": "Who?", "context": "Mira did."}
    for label in ({"answer": "Mira"}, {"is_impossible": True}):
        write("table/reported.json", [row | label])
        bidaf("reproduce", "table", "--threshold", 1000)
    assert {json.loads(path.read_text())["f1"] for path in HOME.glob("answers/*/dev_scores.json")} == {0, 100}


@pytest.mark.parametrize(("finished", "sign"), [(True, "not the one that it finished with"), (False, "--num_epochs 2")])
def test_a_stage_that_was_trained_on_by_hand_is_not_taken_for_the_row(table, refused, finished, sign):
    bidaf("reproduce", "table", "--metric_name", "last")
    stage = next(HOME.glob("a-*"))
    if not finished:
        (stage / "finished.json").unlink()
    bidaf("train", "--load_path", stage, "--num_epochs", 2)
    assert sign in refused("reproduce", "table", "--metric_name", "last")
