import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import tract
from helpers import ROOT, SAMPLE, bidaf, tiny_bert, untrained
from tokenizers import Tokenizer

from bidaf import Reader
from bidaf.data import read_examples
from bidaf.features.wordpieces import WordpieceTokenizer
from bidaf.storage.checkpoint import save_model

INPUTS = ["question", "passage", "words", "layout"]
SMALL_WINDOWS = {"window": 64, "overlap": 8, "ques_limit": 24}
CALIBRATION = {"answer": [0.8, 0.1, 0.3], "no_answer": [1.0, 0.0, 0.0]}


class Session:
    """tract, which has a build for this Python, behind ONNX Runtime's interface."""

    def __init__(self, path):
        self._graph = onnx.load(path)
        self._graph.graph.ClearField("value_info")

    def run(self, _, inputs):
        onnx.save(self._graph, "bare.onnx")
        model = tract.onnx().load("bare.onnx")
        for number, name in enumerate(INPUTS):  # tract cannot do this graph's arithmetic on unknown sizes
            model.set_input_fact(number, "{},{},i64".format(*inputs[name].shape))
            model.set_output_fact(number, None)
        outputs = model.into_model().into_runnable().run([inputs[name] for name in INPUTS])
        return [output.to_numpy() for output in outputs]


@pytest.mark.parametrize("setting", ["embeddings", "encoder"])
def test_the_documented_program_gives_the_readers_answers(setting, monkeypatch):
    folder = str(tiny_bert(Path("encoder"), "bert", "AutoModel"))
    settings = {setting: folder, "char_cnn": False, "sees_layout": True, **SMALL_WINDOWS}
    predictor = untrained(tokenizer=WordpieceTokenizer.from_pretrained(folder), **settings)
    for weight in predictor.model.network.parameters():
        weight.data.normal_(std=0.5)
    save_model(Path("a.pth"), predictor.with_decoding(threshold=-99.0, calibration=CALIBRATION).model)
    bidaf("export", "--load_path", "a.pth", "--format", "onnx", "--out", "exported")
    assert json.loads(Path("exported/reader.json").read_text())["threshold"] == -99
    assert str(ROOT).encode() not in Path("exported/model.onnx").read_bytes()

    monkeypatch.setitem(sys.modules, "onnxruntime", SimpleNamespace(InferenceSession=Session))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/onnx.md").read_text(), re.DOTALL)[1], program := {})
    reader, examples = Reader.load("a.pth", precision="float32"), read_examples([SAMPLE / "dev.json"])[::30]
    for example in examples:
        text = f"{example.context}\n{example.context.replace(' ', '  ')}"
        assert program["answer"](example.question, text)[0] == reader.answer(example.question, text).text
    for text in ("It was founded in\n1802 by a town, a town.", "It"):
        ours = reader.answer("When?", text)
        assert program["answer"]("When?", text) == (ours.text, pytest.approx(ours.confidence, abs=0.01))

    alone = dict(zip(INPUTS, np.array([[[7, 8, 9]], [[20, 21, 22]], [[0, 1, 2]], [[1, 0, 2]]]), strict=True))
    padded = {name: np.array([[*row[0], -1, -1], range(5)]) for name, row in alone.items()}
    for one, both in zip(*(program["session"].run(None, inputs) for inputs in (alone, padded)), strict=True):
        assert both[0, :6] == pytest.approx(one[0, :6], abs=1e-3)


def test_the_exported_tokeniser_treats_blanks_as_ours_does():
    ours = WordpieceTokenizer.from_pretrained(str(tiny_bert(Path("encoder"), "roberta", "AutoModel")))
    text = " It was\tbuilt  in\r\n1802.\n\n The town\n\nis old.\n"
    theirs = Tokenizer.from_str(ours.standalone()).encode(text, add_special_tokens=False)
    assert theirs.ids == ours.tokenize([text]).ids.tolist()


def test_a_reader_of_words_is_refused(refused):
    assert "spaCy's tokens" in refused("export", "--load_path", "bundled", "--format", "onnx", "--out", "a")
