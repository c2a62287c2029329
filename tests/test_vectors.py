import gzip
import io
import shutil
import zipfile

import numpy as np
import pytest
import torch
import transformers
from helpers import TINY, bidaf, write

from bidaf import BidafError, Reader
from bidaf.features.cache import pack_words, unpack_words
from bidaf.features.lexicon import Lexicon
from bidaf.features.piece_vectors import PieceVectors
from bidaf.features.vectors import read_vectors
from bidaf.files import large_file_key

GLOVE = "the 0.5 1\n. . . 2 3\n\u0085 4 5\n... 6 7\nrare 8 -9e-1\nRare 1 1\nother 0 0\n".encode()


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        gzip.compress(GLOVE),
        zipped(**{"README": "hello", "glove.txt": GLOVE}),
        b"7 2\n" + GLOVE.replace(b"\n", b" \n"),
        b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    ],
    ids=["plain", "gzip", "zip", "fastText", "Windows"],
)
def test_the_table_holds_the_commonest_words_and_the_datas(content):
    vectors = read_vectors(write("v", content), ["RARE", "unknown"], common_words=4, width=None)
    assert unpack_words(vectors.words) == ["the", ". . .", "\u0085", "...", "rare"]
    assert vectors.table.dtype == np.float16
    assert vectors.table == pytest.approx(np.array([[0.5, 1], [2, 3], [4, 5], [6, 7], [8, -0.9]]), abs=1e-3)
    assert vectors.rows(["The", "RARE", "unknown"]).tolist() == [0, 4, -1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GLOVE + b"cut 0.1", "line 8: expected 2 numbers, found 1"),
        (GLOVE + b"wide 0.1 0.2 0.3", "line 8: expected 2 numbers, found 3"),
        (b"a 1 2\nb 1 nan\n", "line 2"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"9 2\n" + GLOVE, "promises 9 words"),
        (b"", "no word vectors"),
        (GLOVE.replace(b"\n", b"\r"), "line feed"),
        (GLOVE.decode().encode("utf-16"), "UTF-8"),
        (b"plain prose here\n", "line 1"),
        (zipped(a=GLOVE)[:-30], "cut off"),
        (gzip.compress(GLOVE)[:-12], "cut off"),
        (zipped(**{"g.50d.txt": GLOVE, "g.2d.txt": GLOVE}), "--glove_dim"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(BidafError, match=cause):
        read_vectors(write("v", content), [], common_words=100, width=None)


def test_rows_keep_their_order_across_blocks_and_a_change_in_any_block_changes_the_key(monkeypatch):
    monkeypatch.setattr("bidaf.features.vectors._ROWS_AT_ONCE", 3)
    monkeypatch.setattr("bidaf.files._HASHED_AT_ONCE", 16)
    rows = b"".join(b"w%d %d 1\n" % (number, number) for number in range(20))
    assert read_vectors(write("v", rows), [], 99, None).table[:, 0].tolist() == [*range(20)]
    edited = (rows[:at] + b"#" + rows[at + 1 :] for at in range(len(rows)))
    assert len({large_file_key(write("v", each)) for each in edited}) == len(rows)


def test_the_width_picks_a_file_from_a_zip():
    archive = write("v.zip", zipped(**{"g.1d.txt": "a 0.5\n", "g.2d.txt": GLOVE}))
    assert [read_vectors(archive, [], 10, width).width for width in (1, 2)] == [1, 2]


@pytest.mark.parametrize("blank", [b" ", b"\t"])
def test_far_down_a_file_the_datas_words_are_found_and_a_cut_is_noticed(blank):
    rows = b"".join(b"w%d %d 1\n" % (number, number) for number in range(50)).replace(b" ", blank)
    vectors = read_vectors(write("v", b"50 2\n" + rows), ["W40"], common_words=2, width=None)
    assert vectors.table[:, 0].tolist() == [0, 1, 40]
    with pytest.raises(BidafError, match="line 51"):
        read_vectors(write("v", rows + b"cut 0.1"), [], common_words=2, width=None)


def test_a_models_vector_for_a_word_is_the_mean_of_its_wordpieces(tiny_encoder):
    vectors, spelled = PieceVectors.from_pretrained(str(tiny_encoder), None), ["tower", "Towertower", "the", "\u200b"]
    words = Lexicon(pack_words(spelled), vectors, 16).describe(np.arange(4), torch.device("cpu"))
    table = transformers.AutoModel.from_pretrained(tiny_encoder).get_input_embeddings().weight.detach()
    pieces = transformers.AutoTokenizer.from_pretrained(tiny_encoder)(spelled[:3], add_special_tokens=False)
    assert len(pieces["input_ids"][1]) > 1
    means = torch.stack([table[ids].mean(0) for ids in pieces["input_ids"]]) - table.mean(0)
    ours, theirs = (each @ each.T / each.square().sum() for each in (words.vectors[:3], means))  # rotation aside
    torch.testing.assert_close(ours, theirs, atol=0.01, rtol=0)
    assert not words.vectors[3].any()
    assert words.rarity[2] < words.rarity[0] <= words.rarity[1] == 1


def test_a_reader_keeps_a_models_vectors_and_no_longer_needs_the_model(tiny_encoder, refused):
    shutil.copytree(tiny_encoder, "model")
    flags = ["train", "-n", "a", *TINY, "--num_epochs", 0.1, "--glove_file", "hf:model"]
    assert "width 16" in refused(*flags, "--glove_dim", 17)
    bidaf(*flags, "--glove_dim", 6)
    shutil.rmtree("model")
    reader = Reader.load("save/train/a-01")
    assert reader.members[0].model.tokenizer.vectors.width == 6
    assert reader.top_answers("Who?", "Xanthippe \ud83d 漢字")
