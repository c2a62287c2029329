import csv
import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from binary_files import pdf
from helpers import bidaf, write

from bidaf import BidafError, Index, Reader
from bidaf.inference.sourced import worth_reading
from bidaf.retrieval import index as indexing

KILN = "Who owns the kiln?"


@pytest.fixture(autouse=True)
def handbook(in_empty_folder):
    Path("handbook/old").mkdir(parents=True)
    write("handbook/kiln.md", "# Workshop\r\n\r\nIt opens at nine.\r\n## Kiln\r\nThe kiln is owned by Mira Varga.")
    write("handbook/old/van.pdf", pdf([(50, 700, 10, "Notes.")], [(50, 700, 10, "The van was bought in 2019.")]))


@pytest.fixture(scope="module")
def bundled():
    return Reader.load("bundled")


@pytest.fixture
def files_read(monkeypatch):
    """With every file's times taken as long past."""
    read, names = indexing.read_document, []
    monkeypatch.setattr(indexing, "is_settled", lambda stamp: True)
    monkeypatch.setattr(indexing, "read_document", lambda path, encoding: names.append(path.name) or read(path))
    return names


def found(index, question):
    return [hit.passage.text for hit in index.search(question) if hit.bm25]


def test_an_answer_gives_its_file_its_page_or_line_and_its_sentence(bundled):
    (kiln,), (van,) = bundled.ask_many([KILN, "When was the van bought?"], Index.open("handbook"))
    assert (kiln.text, kiln.file, kiln.page, kiln.line) == ("Mira Varga", "handbook/kiln.md", None, 5)
    assert (kiln.heading, kiln.sentence) == ("Workshop > Kiln", "The kiln is owned by Mira Varga.")
    assert kiln.source.text[kiln.start : kiln.end] == kiln.text
    assert (van.text, van.file, van.page, van.line) == ("2019", "handbook/old/van.pdf", 2, None)


def test_duplicates_are_merged_and_other_answers_follow(bundled):
    write("handbook/copy.txt", "The kiln is owned by MIRA VARGA.")
    for number in range(6):
        write(f"handbook/{number}.txt", "The kiln is owned by Mira Varga.")
    write("handbook/other.txt", "The small kiln is owned by Tom Berg.")
    answers = bundled.ask(KILN, Index.open("handbook"), k=5)
    assert sorted(answer.text.lower() for answer in answers) == ["mira varga", "tom berg"]


def test_no_answer_comes_with_the_closest_passages(bundled):
    for number in range(9):
        write(f"handbook/{number}.txt", f"Shelf {number} holds jars.")
    index = Index.open("handbook")
    (near,), (far,) = bundled.ask_many(["Which Roman emperor banned the van?", "Who is Zeus?"], index, k=3)
    assert (near.text, near.file, [each.file for each in near.closest_passages]) == ("", None, ["handbook/old/van.pdf"])
    assert (far.text, far.closest, far.closest_passages, far.calibrated) == ("", None, (), False)


def test_a_few_passages_are_read_even_if_they_share_no_word(bundled):
    (answer,) = bundled.ask("Who is the proprietor?", Index.open(write("a.txt", "The kiln is owned by Mira Varga.")))
    assert (answer or answer.closest).text == "Mira Varga"


def test_in_a_large_folder_rare_words_lead_and_weak_matches_are_not_read():
    write("handbook/stock.txt", "".join(f"# Shelf\nShelf {number} holds jars.\n" for number in range(1200)))
    index = Index.open("handbook")
    first, *others = index.search("Which shelf of jars has 700 kilns?")
    assert {first.passage.text[-15:], others[0].passage.text[-15:]} == {"700 holds jars.", " by Mira Varga."}
    assert (len(others), len(worth_reading(index, "Which shelf of jars has 700 kilns?"))) == (4, 3)


def test_a_link_that_was_named_is_followed_to_where_it_now_leads():
    Path("current").symlink_to("handbook")
    index = Index.open("current")
    Path("current").unlink()
    Path("current").symlink_to("handbook/old")
    assert (found(index, KILN), index.files) == ([], ["current/van.pdf"])


@pytest.mark.parametrize("question", ['kiln" OR (', "NEAR(kiln*) ^ title:", "kiln\0 \ud800", "KILNS"])
def test_a_question_is_never_taken_for_a_query(question):
    assert "Mira" in found(Index.open("handbook"), question)[0]


def test_only_changed_files_are_read_again(files_read):
    Index.open("handbook")
    write("handbook/new.txt", "New.")
    Index.open(Path("handbook").resolve())
    assert files_read == ["kiln.md", "van.pdf", "new.txt"]


@pytest.mark.parametrize("large", [False, True])
def test_an_open_index_never_gives_a_changed_or_deleted_files_text(files_read, monkeypatch, large):
    if large:  # so that the folder is not looked over before a search
        monkeypatch.setattr(indexing, "_FEW_FILES", 0)
        monkeypatch.setattr(indexing, "_CHECKING_SHARE", 1e-9)
    index, file = Index.open("handbook"), Path("handbook/kiln.md")
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(file.read_bytes().replace(b"Mira", b"Lena"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Lena Varga" in found(index, KILN)[0]
    file.unlink()
    assert found(index, KILN) == []
    assert b"varga" not in index.path.read_bytes().lower()


def test_a_change_within_one_tick_of_the_clock_is_seen(monkeypatch):
    stamp = f"1 {(now := Path('handbook').stat().st_mtime_ns)} {now}"
    monkeypatch.setattr("bidaf.retrieval.folder._stamp", lambda status: stamp)
    monkeypatch.setattr("time.time_ns", lambda: now)
    index = Index.open("handbook")
    write("handbook/kiln.md", "The kiln was sold.")
    assert found(index, KILN) == ["The kiln was sold."]


def test_hidden_files_and_links_are_not_read_and_faults_are_named(caplog):
    Path("handbook/.git").mkdir()
    for name in ("outside.txt", "handbook/.env", "handbook/.git/a.txt", "handbook/~$a.docx", "handbook/a.png"):
        write(name, "The secret is 7.")
    Path("handbook/link.txt").symlink_to("../outside.txt")
    Path("handbook/up").symlink_to("..")
    os.mkfifo("handbook/pipe.txt")
    write("handbook/scan.pdf", pdf([]))
    index = Index.open("handbook")
    assert (found(index, "secret"), index.files) == ([], ["handbook/kiln.md", "handbook/old/van.pdf"])
    assert [Path(name).name for name in index.skipped] == ["a.png", "link.txt", "pipe.txt", "scan.pdf", "up"]
    assert all(caplog.text.count(name) == 1 for name in index.skipped)
    Index.open("handbook")
    assert (caplog.text.count("scan.pdf' is skipped: it has no text"), caplog.text.count("a.png")) == (2, 1)


def test_a_name_that_is_not_unicode_is_read():
    write(name := os.fsdecode(b"handbook/caf\xe9.txt"), "Soup is hot.")
    assert Index.open("handbook").search("soup")[0].passage.file == name


def test_the_index_is_private_and_a_damaged_one_is_rebuilt(files_read):
    path = Index.open("handbook").path
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]
    for damaged in (path.read_bytes().replace(b"Varga", b"Va\xff\xffa"), path.read_bytes()[:5000], b"nonsense" * 999):
        path.write_bytes(damaged)
        assert "Mira" in found(Index.open("handbook"), KILN)[0]


def test_a_kill_and_two_processes_at_once_harm_nothing(monkeypatch):
    for number in range(60):
        write(f"handbook/{number}.txt", f"Shelf {number} holds jars.")
    cache = Index.open("handbook/old").path.parents[1]
    script = f"""if True:
        import os, pathlib, sys, platformdirs
        from bidaf.retrieval import index, store
        platformdirs.user_cache_path, index._PASSAGES_A_TRANSACTION = lambda name: pathlib.Path({str(cache)!r}), 20
        if sys.argv[1:]:  # inside the third transaction
            store.Path = lambda path: os._exit(9) if path.endswith("/33.txt") else pathlib.Path(path)
        print(len(index.Index.open("handbook").search("jars", 999)))
    """
    assert subprocess.run([sys.executable, "-c", script, "kill"]).returncode == 9
    with ThreadPoolExecutor() as pool:
        assert [*pool.map(subprocess.check_output, [[sys.executable, "-c", script]] * 2)] == [b"63\n"] * 2


def test_ask_takes_folders_and_documents(capsys):
    def ask(*arguments):
        capsys.readouterr()
        bidaf("ask", *arguments, "--load_path", "bundled")
        return capsys.readouterr().out

    assert ask(KILN, "handbook/").endswith("handbook/kiln.md:5: The kiln is owned by [Mira Varga].\n")
    assert "van.pdf, page 2: The van was bought in [2019]." in ask("When was the van bought?", "handbook/old/van.pdf")
    record = json.loads(ask(KILN, "handbook", write("more.log", "Fog."), "--json"))
    assert Path(record["file"]).read_bytes().decode()[record["start"] : record["end"]] == "Mira Varga"
    assert len(json.loads(ask(KILN, "handbook", "--json", "--top_k", 3))) == 3
    assert "Closest passages:\n  handbook/old/van.pdf, page 1: " in ask(
        "Which Roman emperor banned the van?", "handbook"
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", f"{KILN}\r\n\r\nWho, if anyone, is Zeus?\r\n"),
        ("q.txt", f"Question\n[1] {KILN}\nWho, if anyone, is Zeus?"),
        ("q.csv", f"id;Question\na;{KILN}\nb;Who is Zeus?"),
        ("q.jsonl", f'{{"question": "{KILN}"}}\n{{"question": "Who is Zeus?", "context": "Zeus is a god."}}'),
    ],
)
def test_predict_answers_a_file_of_questions_from_a_folder(name, content):
    bidaf(
        "predict", write(name, content), "--folder", "handbook", "--out", "a.csv", "--details", "--load_path", "bundled"
    )
    rows = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert [(row["Predicted"], row["File"], row["Line"]) for row in rows] == [
        ("Mira Varga", "handbook/kiln.md", "5"),
        ("", "", ""),
    ]


def test_mistakes_are_named(refused, bundled):
    Path("empty").mkdir()
    assert "no text to read in empty" in refused("ask", KILN, "empty")
    assert "no folder or file absent" in refused("ask", KILN, "handbook", "absent")
    assert "--folder handbook" in refused("predict", write("q.txt", KILN), "handbook", "--out", "a.csv")
    with pytest.raises(BidafError, match=r"Index\.open"):
        bundled.ask(KILN, "handbook")
