from pathlib import Path
from random import Random

import docx
import pytest
from binary_files import PICTURE, pdf, zip_of
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from helpers import random_text, write

from bidaf import BidafError
from bidaf.data.documents import read_document
from bidaf.data.documents.document import Document
from bidaf.features.sentences import sentences
from bidaf.retrieval.passages import passages_of


def place_of(words, document):
    """The heading, page and line."""
    passage = next(each for each in passages_of(document, "") if words in each.text)
    return passage.heading, *(passage.place(unit, passage.text.index(words)) for unit in ("page", "line"))


def test_a_web_page_gives_what_it_shows_with_the_lines_of_its_source():
    source = """<title>Tab</title><style>p {}</style><nav><a>Home</a></nav>
        <h1>Work<i>shop</i></h1><script>if (a < b) "<p>code"</script>
        <p>Tea &amp; cake
        cost <b>£3</b>.<p>Bring<br>a cup.
        <div hidden><div>Old</div>secret</div><h2>Kiln</h2>
        <ul><li><p>Mira owns it</p><li>Tom fires it<li></ul>
        <table><tr><th>Day<th>Heat<tr><td><p>Monday</p><td><td>900 C</table><pre>a
        b</pre>"""
    document = read_document(write("a.HTML", source))
    assert [line for line in document.text.split("\n") if line] == [
        *("# Workshop", "Tea & cake cost £3.", "Bring", "a cup.", "## Kiln", "- Mira owns it", "- Tom fires it"),
        *("| Day | Heat |", "| Monday | | 900 C |", "a", "b"),
    ]
    assert place_of("£3", document) == ("Workshop", None, 4)
    assert place_of("900 C", document) == ("Workshop > Kiln", None, 7)


@pytest.mark.parametrize(
    "hidden", ["<div><nav><a>x</a></div>", "<p hidden>x<b>x</b>", "<table><tr style='display: none'><td>x</table>"]
)
def test_what_is_hidden_ends_where_a_browser_ends_it(hidden):
    assert read_document(write("a.html", f"{hidden}<img hidden><p>It is 10<sup>3</sup>")).text == "It is 10³"


def test_a_pdfs_headings_cells_and_pages_are_found():
    first = [(50, 750, 20, "Workshop"), (50, 700, 10, "It opens at nine on every"), (50, 688, 10, "working day.")]
    second = [(50, 750, 14, "Kiln"), (50, 720, 10, "Owner"), (200, 720, 10, "Mira Varga")]
    second += [(50, 708, 10, "1."), (80, 708, 10, "Shut the door"), (50, 670, 10, "That is all.")]
    document = read_document(write("a.pdf", pdf(first, [], second)))
    assert document.text == (
        "# Workshop\n\nIt opens at nine on every\nworking day.\n\n"
        "## Kiln\n\n| Owner | Mira Varga |\n\n1. Shut the door\n\nThat is all."
    )
    assert place_of("Mira", document) == ("Workshop > Kiln", 3, None)
    assert document.left_out.endswith("not read: 2")


def test_a_pdfs_drawn_bullets_rules_and_powers_count_and_its_footer_only_once():
    first = ["40 702 3 3 re f", (50, 700, 10, "Gloves"), (50, 650, 10, "Clay 10"), (83.5, 654, 6, "3")]
    first += ["69.3 595 0.5 20 re f", (50, 600, 10, "Day Heat"), (50, 20, 8, "Page 1 of 2")]
    document = read_document(write("a.pdf", pdf(first, [PICTURE, (50, 20, 8, "Page 2 of 2")])))
    assert document.text.split("\n\n") == ["• Gloves", "Clay 10³", "| Day | Heat |", "Page 1 of 2"]
    assert document.left_out.endswith("not read: 2")


def word_file(*runs):
    document = docx.Document()
    document.add_heading("Kiln")
    document.add_paragraph()
    document.add_paragraph("Tom fires it", "List Bullet")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["Day", "Every\nMonday"], strict=True):
        cell.text = text
    paragraph = document.add_paragraph("The owner is ")
    for run in runs:
        paragraph._p.append(parse_xml(run.replace(">", f" {nsdecls('w')}>", 1)))
    document.save("a.docx")
    return read_document(Path("a.docx"))


def test_a_word_file_is_read_with_its_tracked_changes_accepted():
    document = word_file(
        "<w:del><w:r><w:delText>Tom</w:delText><w:br/></w:r></w:del>", "<w:ins><w:r><w:t>Mira</w:t></w:r></w:ins>"
    )
    assert document.text == "## Kiln\n\n- Tom fires it\n| Day | Every Monday |\n\nThe owner is Mira\n\n"
    assert place_of("Mira", document) == ("Kiln", None, 4)
    assert repr(place_of("Kiln", document)[2]) == "1"


def test_words_hidden_text_is_left_out_and_its_powers_stay_raised():
    hidden = "<w:r><w:rPr><w:vanish/></w:rPr><w:t>Tom</w:t></w:r>"
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>'
    assert word_file(hidden, raised).text.endswith("The owner is ²\n\n")


def test_a_word_file_that_records_its_pages_gives_them():
    document = word_file("<w:r><w:lastRenderedPageBreak/><w:t>Mira</w:t></w:r>")
    assert [place_of(words, document) for words in ("owner is", "Mira")] == [("Kiln", 1, None), ("Kiln", 2, None)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf([]), "run OCR"),
        ("a.pdf", pdf([(50, 50, 10, "Mira")], locked=True), "encrypted"),
        ("a.pdf", b"%PDF-1.4 cut off", "damaged"),
        ("a.pdf", b"", "damaged"),
        ("a.html", b"<script>load()</script>", "no text"),
        ("a.html", b"&#" + b"1" * 5000 + b";", "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        ("a.docx", zip_of({"a": "b"}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_gives_its_cause(name, content, cause):
    with pytest.raises(BidafError, match=cause):
        read_document(write(name, content))


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", b"a" * 2000), ("a.docx", zip_of({"a": "a" * 2000}))], ids=["text", "zip"]
)
def test_a_file_past_the_limit_is_refused(name, content, monkeypatch):
    monkeypatch.setattr("bidaf.data.documents.document.MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(BidafError, match="limit"):
        read_document(write(name, content))


def test_a_passage_knows_its_headings_and_code_has_none():
    text = "Notes\n=====\n## Kiln ##\nMira.\n```\n# comment\n```\n```a``` Still.\n### Heat\nHot.\n## Van\nBlue."
    assert [(each.heading, each.line, each.text[-5:]) for each in passages_of(Document.plain(text), "")] == [
        ("Notes > Kiln", 1, "till."),
        ("Notes > Kiln > Heat", 9, "\nHot."),
        ("Notes > Van", 11, "Blue."),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_passages_are_short_slices_that_lose_nothing(seed):
    random = Random(seed)
    joins = ["\n\n", "\r\n\r\n", "\n# ", "\n- ", ". A", "\n---\n", "\r", "y" * 3000, " " * 3000]
    text = "".join(random_text(random, random.randint(0, 120)) + random.choice(joins) for _ in range(12))
    passages = [*passages_of(Document.plain(text), "")]
    assert "".join("".join(each.text.split()) for each in passages) == "".join(text.split())
    for each in passages:
        assert text[each.offset :].startswith(each.text)
        assert len(each.text) < 2200
        assert each.line == len((text[: each.offset].replace("\u2028", " ") + "x").splitlines())


def test_sentences_pass_over_abbreviations_and_end_with_items_and_rows():
    text = 'Dr. J. Varga said "no." It cost 4.2 in the U.S. Navy.\n- one\n- two\n| a | b |\n| c | d |\n\n窯。家'
    assert [text[start:end] for start, end in sentences(text)] == [
        *('Dr. J. Varga said "no."', "It cost 4.2 in the U.S. Navy.", "- one", "- two", "| a | b |", "| c | d |"),
        *("窯。", "家"),
    ]
