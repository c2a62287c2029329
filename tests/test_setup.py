import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import SAMPLE, asked, bidaf, squad, write

from bidaf import BidafError
from bidaf.data import downloads
from bidaf.preparation import Sources

VECTORS = b"the 1 2\nlamp 3 4\n"


@pytest.fixture
def server(monkeypatch):
    """Serves the sample corpus and a vector file on loopback; `short` cuts every reply off."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.lstrip("/")
            if name != "vectors.txt" and not (SAMPLE / name).exists():
                return self.send_error(404)
            body = VECTORS if name == "vectors.txt" else (SAMPLE / name).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:5] if httpd.short else body)
            return httpd.served.append(name)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    httpd = HTTPServer(("127.0.0.1", 0), Handler)
    httpd.short, httpd.served, httpd.url = False, [], f"http://127.0.0.1:{httpd.server_port}"
    threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


def urls(server):
    splits = [f"--{split}_url={server.url}/{split}.json" for split in ("train", "dev", "test")]
    return [*splits, f"--glove_url={server.url}/vectors.txt"]


def downloaded():
    return sorted(path.name for path in Path("data/downloads").rglob("*") if path.is_file())


def test_setup_downloads_once_and_its_folder_can_move(server):
    bidaf("setup", *urls(server))
    bidaf("setup", *urls(server))
    assert sorted(server.served) == downloaded() == ["dev.json", "test.json", "train.json", "vectors.txt"]
    Path("data").rename("elsewhere")
    sources = Sources.after_setup({"data_dir": "elsewhere"})
    assert sources.word_tokenizer(sources.read("train", "dev", "test").values()).vectors.table.tolist() == [
        [1, 2],
        [3, 4],
    ]
    assert len(server.served) == 4


def test_half_a_download_is_never_taken_for_whole(server, refused):
    server.short = True
    assert "--train_file" in refused("setup", *urls(server))
    assert downloaded() == []
    server.short = False
    bidaf("setup", *urls(server))


def test_offline_it_names_the_flags_for_local_files(server, refused):
    server.shutdown()
    server.server_close()
    message = refused("setup", *urls(server))
    assert all(flag in message for flag in ("--train_file", "--dev_file", "--test_file", "--glove_file"))


@pytest.mark.parametrize(
    "checksum",
    ["sha256:" + hashlib.sha256(VECTORS).hexdigest(), "git:" + hashlib.sha1(b"blob 17\0" + VECTORS).hexdigest()],
)
def test_downloads_are_verified(server, monkeypatch, checksum):
    url = f"{server.url}/vectors.txt"
    monkeypatch.setitem(downloads.CHECKSUMS, url, checksum + "0")
    with pytest.raises(BidafError, match="checksum"):
        downloads.download(url, Path("data"))
    assert downloaded() == []
    monkeypatch.setitem(downloads.CHECKSUMS, url, checksum)
    assert downloads.download(url, Path("data")).read_bytes() == VECTORS


@pytest.mark.parametrize("name", ["dev-v2.0.json", "test-v2.0.json"])
def test_the_pinned_checksums_are_those_of_the_courses_files(shared, name):
    assert downloads._checksum(shared / "squad" / name, "git") == downloads.CHECKSUMS[f"{downloads.CS224N}/{name}"]


def test_files_edited_in_place_are_read_anew():
    def prepared():
        sources = Sources.after_setup({})
        examples = sources.read("dev")["dev"]
        return examples[0].context, sources.word_tokenizer([examples]).vectors.table.tolist()

    bidaf("setup", "--dev_file", write("d.json", squad("lamp", asked())), "--glove_file", write("v.txt", VECTORS))
    assert prepared() == ("lamp", [[1, 2], [3, 4]])
    for path, old, new in ((Path("d.json"), b"lamp", b"kiln"), (Path("v.txt"), b"3 4", b"5 6")):
        status = path.stat()
        path.write_bytes(path.read_bytes().replace(old, new))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert prepared() == ("kiln", [[1, 2], [5, 6]])


def test_a_project_can_move_and_missing_data_is_explained(monkeypatch, refused, tmp_path):
    (tmp_path / "old").mkdir()
    monkeypatch.chdir("old")
    bidaf("setup", "--dev_file", write("d.json", squad("lamp", asked())), "--glove_file", "none")
    monkeypatch.chdir((tmp_path / "old").rename(tmp_path / "new"))
    assert len(Sources.after_setup({}).read("dev")["dev"]) == 1
    Path("d.json").unlink()
    with pytest.raises(BidafError, match=r"moved.*--dev_file"):
        Sources.after_setup({}).read("dev")


def test_shared_passages_draw_a_warning(caplog):
    bidaf("setup", "--train_file", SAMPLE / "dev.json", "--dev_file", SAMPLE / "dev.json", "--glove_file", "none")
    assert "16 dev passages are in the training data" in caplog.text
