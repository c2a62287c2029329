import json
import re
import signal
import socket
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from os import environ
from pathlib import Path
from typing import NamedTuple

import httpx2
import pytest
from helpers import bidaf, write
from huggingface_hub import InferenceClient
from playwright.sync_api import expect
from starlette.testclient import TestClient

from bidaf import Reader
from bidaf.data import Gold, Label, read_examples
from bidaf.server.app import Service
from bidaf.server.corrections import Correction, Corrections

KILN, TEXT = "Who owns the kiln?", "The kiln is owned by Mira Varga. It was built in 1802."
MARKUP = '😀 <img src=x onerror="document.title=1"> &amp;'


class Server(NamedTuple):
    url: str
    corrections: Path

    def post(self, path, body, **headers):
        return httpx2.post(self.url + path, json=body, headers=headers, trust_env=False, timeout=60)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    (home / "handbook").mkdir()
    write(home / "handbook/<b>kiln.md", f"# Workshop\r\n{MARKUP}\r\n\r\n{TEXT}")
    write(home / "handbook/old.pdf", "cut off")
    command = [sys.executable, "-m", "bidaf", "serve", "handbook", "--port", "0", "--load_path", "bundled"]
    environment = environ | {"XDG_CACHE_HOME": str(home / "cache")}
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(
                re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0], home / "corrections.jsonl"
            )
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_hugging_faces_own_client_is_answered(server):
    client = InferenceClient(server.url, token="unused")
    answer = client.question_answering(KILN, TEXT, max_seq_len=384)
    assert (answer.answer, answer.start, answer.end) == ("Mira Varga", 21, 31)
    assert answer.score == pytest.approx(Reader.load("bundled").answer(KILN, TEXT).confidence, abs=0.02)
    assert len(client.question_answering(KILN, TEXT, top_k=3)) == 3
    assert client.question_answering(KILN, TEXT, max_answer_len=1).answer in ("Mira", "Varga")
    peru = "What is the capital of Peru?"
    assert client.question_answering(peru, TEXT).answer
    assert client.question_answering(peru, TEXT, handle_impossible_answer=True).answer == ""
    with pytest.raises(Exception, match="always has doc_stride 128"):
        client.question_answering(KILN, TEXT, doc_stride=5)


def test_thirty_two_clients_each_get_their_own_answer(server):
    def ask(number):
        asked = {"question": "When was it built?"} | (
            {"context": TEXT.replace("02", f"{number:02}")} if number % 2 else {}
        )
        return server.post("/ask", asked).json()[0]["text"]

    with ThreadPoolExecutor(32) as pool:
        assert [*pool.map(ask, range(64))] == [f"18{number:02}" if number % 2 else "1802" for number in range(64)]


def test_a_long_text_holds_up_no_short_one(monkeypatch):
    service = Service(Reader.load("bundled"), None, Corrections(Path("a.jsonl")), 64)
    began, release = threading.Event(), threading.Event()
    monkeypatch.setattr(service, "_from_text", lambda question, text, k: [] if text == TEXT else held())

    def held():
        began.set()
        assert release.wait(30)
        return []

    with TestClient(service.app([]), "http://localhost") as client, ThreadPoolExecutor() as pool:
        long = pool.submit(client.post, "/ask", json={"question": KILN, "context": TEXT * 999})
        assert began.wait(30)
        assert client.post("/ask", json={"question": KILN, "context": TEXT}).is_success
        release.set()
        assert long.result().is_success


def test_other_sites_large_requests_and_files_are_refused(server):
    def status(path="/ask", body=None, **headers):
        return server.post(path, body or {"question": KILN}, **headers).status_code

    assert [status(Origin=server.url), status(Host="localhost:1"), status(Host="[::1]")] == [200] * 3
    assert [status(Host="a.example"), status(Origin="http://a.example"), status(Origin="null")] == [403] * 3
    assert status(Origin="http://127.0.0.1:1") == 403
    assert status(body={"question": KILN, "context": "a" * 2_000_001}) == 413
    for path in ("/handbook/<b>kiln.md", "/corrections.jsonl", "/app.py", "/%2e%2e/errors.py"):
        assert httpx2.get(server.url + path, trust_env=False).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/", {"inputs": {"question": KILN}}, "inputs.context"),
        ("/ask", {"question": " ? "}, "The question needs some words"),
        ("/ask", {"question": KILN, "contxt": TEXT}, "contxt"),
        ("/corrections", {"question": KILN, "context": TEXT, "start": 5, "end": 500}, "start and end"),
    ],
)
def test_a_bad_request_is_told_its_cause(server, path, body, cause):
    reply = server.post(path, body)
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


def test_corrections_outlast_a_restart_replace_their_own_and_are_trained_on():
    path = Path("corrections.jsonl")
    for question, start, end in [(KILN, 0, 3), ("Who sold it?", 0, 0), (KILN, 20, 31)]:
        Corrections(path).save(Correction(question=question, context=TEXT, start=start, end=end))
    assert [(each.label, each.answers) for each in read_examples([path])] == [
        (Label.UNANSWERABLE, ()),
        (Label.ANSWERABLE, (Gold("Mira Varga", 21),)),
    ]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    bidaf("train", "-n", "a", "--init_from", "bundled", "--train_file", path)
    assert Reader.load("save/train/a-01").answer(KILN, TEXT).text == "Mira Varga"


def test_a_port_in_use_and_another_kind_of_file_are_named(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refused("serve", "--port", taken.getsockname()[1])
    assert "not a file of corrections" in refused("serve", "--corrections", write("notes.txt", TEXT))


@pytest.fixture
def page(browser, server):
    """At a phone's width. No script may fail, and nothing may come from elsewhere."""
    page, requests, errors = browser.new_page(viewport={"width": 360, "height": 640}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.url)
    expect(page.get_by_label("handbook")).to_be_checked()
    yield page
    assert errors == []
    assert all(url.startswith(server.url) for url in requests)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def last_correction(server):
    return json.loads(server.corrections.read_text().splitlines()[-1])


def test_the_page_marks_a_folders_answer_and_is_corrected_by_keyboard(page, server):
    page.get_by_label("Question").focus()
    page.keyboard.type(f"{KILN}\n")
    expect(page.locator("mark").first).to_have_text("Mira Varga")
    expect(page.locator(".source")).to_have_text("handbook/<b>kiln.md · line 4 · Workshop")
    expect(page.locator(".passage")).to_contain_text(MARKUP)
    expect(page.locator("#skipped")).to_contain_text("handbook/old.pdf: it is damaged")
    assert (page.title(), page.locator("img, b").count()) == ("bidaf", 0)

    for key in ["Tab", "Tab", "x", "Control+End", "ArrowLeft", *["Shift+ArrowLeft"] * 4]:
        page.keyboard.press(key)
    expect(page.locator(".selected")).to_be_enabled()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".saved")).to_contain_text("Saved “1802”")
    saved = last_correction(server)
    assert saved["answers"] == [{"text": "1802", "answer_start": saved["context"].index("1802")}]


def test_the_page_asks_a_pasted_text_and_saves_no_answer(page, server):
    page.get_by_label("a pasted text").check()
    page.get_by_label("Text", exact=True).fill(TEXT)
    page.get_by_label("Question").fill("What is the capital of Peru?")
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("#verdict")).to_contain_text("No answer (confidence")
    page.get_by_role("button", name="No answer here").click()
    expect(page.locator(".saved")).to_contain_text("Saved “no answer”")
    assert (last_correction(server)["context"], last_correction(server)["is_impossible"]) == (TEXT, True)
