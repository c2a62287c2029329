import gzip
import io
import zipfile

import numpy as np
import pytest
from helpers import write

from bidaf import BidafError
from bidaf.features.cache import unpack_words
from bidaf.features.vectors import read_vectors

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


def test_the_width_picks_a_file_from_a_zip():
    archive = write("v.zip", zipped(**{"g.1d.txt": "a 0.5\n", "g.2d.txt": GLOVE}))
    assert [read_vectors(archive, [], 10, width).width for width in (1, 2)] == [1, 2]
