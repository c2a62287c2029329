import random
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from helpers import TINY, bidaf, random_text, same_weights, tiny_bert, untrained, weights_of

from bidaf import Reader
from bidaf.data import Example
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.inference.predictor import Predictor
from bidaf.model.bert import Bert
from bidaf.storage.checkpoint import load_model

RUN = Path("save/train/a-01")
PAIRS = [("Who designed the tower?", "The tower was designed by Zoë Marsh,  in 1802.\nIt stands."), ("When?", "1911")]


@pytest.fixture(scope="module", params=["bert", "distilbert", "roberta"])
def encoder(request, tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp(request.param), request.param, "AutoModel", num_hidden_layers=2)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"), "bert", "AutoModel", num_hidden_layers=2)


@pytest.fixture(scope="module")
def trained(bert, tmp_path_factory):
    home = tmp_path_factory.mktemp("contextual")
    folder = shutil.copytree(bert, home / "gone")
    bidaf("train", "-n", "a", *TINY, "--embeddings", folder, "--save_dir", home, "--data_dir", home, "--lr", 0.01)
    shutil.rmtree(folder)
    return home / "train/a-01"


def test_a_frozen_encoders_vectors_are_its_middle_and_last_layers(encoder):
    bidaf("train", "-n", "a", *TINY, "--embeddings", encoder, "--low_rank", 0, "--num_epochs", 0.1)
    predictor = Reader.load(RUN, precision="float32").members[0]
    _, windows, batcher = predictor.featurize([Example(question=question, context=text) for question, text in PAIRS])
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(encoder),
        transformers.AutoModel.from_pretrained(encoder),
    )
    with torch.inference_mode():
        batch = predictor.model.network.embeddings(batcher(windows))
        for row, pair in enumerate(PAIRS):
            parts = (batch.question, batch.question_mask), (batch.passage, batch.passage_mask)
            for text, (rows, mask) in zip(pair, parts, strict=True):
                inputs = tokenizer(" ".join(text.split()), return_tensors="pt")
                layers = model(**inputs, output_hidden_states=True).hidden_states[1:]
                expected = torch.cat([torch.nn.functional.layer_norm(each[0, :-1], [16]) for each in layers], dim=1)
                torch.testing.assert_close(batch.words.vectors[rows[row][mask[row]]], expected, atol=1e-4, rtol=0)


def test_training_changes_only_the_updates_and_merging_them_changes_no_score(trained, bert):
    weights = {key.removeprefix("embeddings.body."): each for key, each in weights_of(trained / "best.pth.tar").items()}
    published = transformers.AutoModel.from_pretrained(bert, add_pooling_layer=False).state_dict()
    assert all(torch.equal(weights[key], each) for key, each in published.items())
    assert weights["encoder.layer.0.output.dense.up.weight"].abs().max() > 0.001
    model = load_model(trained)
    model.network.eval()
    unmerged, merged = Reader(Predictor(model, untrained().hardware)), Reader.load(trained, precision="float32")
    assert "LowRank" not in repr(merged.members[0].model.network)
    scores = [[answer.score for answer in each.answer_many(PAIRS)] for each in (merged, unmerged)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_batch_mates_do_not_matter(trained):
    draw, reader = random.Random(0), Reader.load(trained, precision="float32")
    pairs = [(random_text(draw, draw.randint(1, 9)), random_text(draw, draw.randint(1, 90))) for _ in range(8)] + PAIRS
    alone = [reader.answer(*pair).score for pair in pairs]
    assert [answer.score for answer in reader.answer_many(pairs * 2)] == pytest.approx(alone * 2, abs=1e-4)


def test_a_passage_is_encoded_once_for_all_its_questions(trained, monkeypatch):
    forward, shapes = Bert.forward, []
    monkeypatch.setattr(Bert, "forward", lambda self, ids, mask: shapes.append(ids.shape) or forward(self, ids, mask))
    reader = Reader.load(trained, precision="float32")
    answers = reader.answer_many(("Who " * words + "?", "the tower " * 250) for words in range(1, 6))
    assert reader.answer("Who ?", "the tower " * 250).score == pytest.approx(answers[0].score, abs=1e-4)
    assert sum(texts for texts, tokens in shapes if tokens > 100) == 2, "the passage's two windows"
    monkeypatch.setattr("bidaf.runtime.memory._MOST_BYTES", 1000)
    for _ in range(2):
        reader.answer("Who ?", "the tower " * 250)
    assert sum(texts for texts, tokens in shapes if tokens > 100) == 4, "read again, once they no longer fit"


@pytest.mark.parametrize("flags", [["--output", "independent"], ["--encoder", "classic"]])
def test_it_trains_with_an_adversary_resumes_exactly_and_joins_an_ensemble(bert, run, flags):
    flags += [*TINY, "--embeddings", bert, "--adversarial", "--domains", "clusters", "--schedule", "constant"]
    flags += ["--restyle_share", 0.5, "--crop", 0]
    bidaf("train", "-n", "a", *flags, "--num_epochs", 0.1)
    bidaf("train", "--load_path", RUN, "--num_epochs", 0.2)
    bidaf("train", "-n", "whole", *flags, "--num_epochs", 0.2)
    assert same_weights(RUN / "last.pth.tar", "save/train/whole-01/last.pth.tar")
    alone = [Reader.load(each, precision="float32").top_answers("When?", "tower")[0].score for each in (RUN, run)]
    together = Reader.load([RUN, run], precision="float32").top_answers("When?", "tower")[0]
    assert together.score == pytest.approx(sum(alone) / 2, abs=1e-4)


def test_a_transformer_with_the_same_tokeniser_keeps_its_own_windows_in_an_ensemble(bert):
    tokenizer, sizes = WordpieceTokenizer.from_pretrained(str(bert)), {"window": 48, "overlap": 8, "ques_limit": 16}
    members = [
        untrained(tokenizer=tokenizer, embeddings=str(bert), char_cnn=False, **sizes),
        untrained(tokenizer=tokenizer, encoder=str(bert), **sizes),
    ]
    question, passage = "Who owns the kiln behind the school?", "Mira owns a kiln in the town. " * 30
    one, other = (Reader(*order).answer(question, passage) for order in (members, members[::-1]))
    assert (one.start, one.end, one.score) == pytest.approx((other.start, other.end, other.score))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--encoder", "distilbert"], "--embeddings is for BiDAF"),
        (["--char_cnn"], "--char_cnn"),
        (["--window", 512], "512 positions"),
    ],
)
def test_settings_that_cannot_go_with_it_are_refused(bert, refused, flags, cause):
    assert cause in refused("train", "-n", "a", *TINY, "--embeddings", bert, *flags)
