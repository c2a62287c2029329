import json
import random
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import SAMPLE, FakeWriter, answerable, bidaf, tiny_bert, write

from bidaf import BidafError
from bidaf.augment import making
from bidaf.augment.eda import eda
from bidaf.augment.generation import generate
from bidaf.augment.refinement import by_sentence, refine
from bidaf.augment.wordnet import WordNet
from bidaf.augment.writer import Writer
from bidaf.data import Example, Gold, read_examples, splits
from bidaf.features.sentences import sentences
from bidaf.runtime.hardware import Hardware
from bidaf.settings import EdaSettings, GenerationSettings


def edited(example, synonyms=lambda word: ["very large"], seed=0, **settings):
    return [made.example for made in eda([example], EdaSettings(edit_seed=seed, **settings), synonyms, Counter())]


def test_wordnet_from_a_folder_or_nltks_zip(wordnet):
    shutil.copytree(wordnet, "wordnet")
    for place in (str(wordnet), shutil.make_archive("wordnet", "zip", ".", "wordnet")):
        found = WordNet(place).synonyms
        assert [found(word) for word in ("Big", "towns", "geese", "building", "zzz")] == [
            ["large"],
            ["small city"],
            ["gander"],
            ["construct"],
            [],
        ]
    with pytest.raises(BidafError, match="wordnet-base"):
        WordNet("absent")


def test_the_real_wordnet():
    try:
        found = WordNet(None).synonyms
    except BidafError:
        pytest.skip("needs WordNet")
    assert {"automobile", "railway car"} <= set(found("cars"))


def test_a_synonym_changes_nothing_else_and_the_answer_follows():
    example = answerable("The big jar (no. 4.2) isn't Mira's.", "4.2")
    (copy,) = edited(example, lambda word: ["enormous"] * (word == "big"), operations="synonym", edit_rate=1)
    assert copy.context == "The enormous jar (no. 4.2) isn't Mira's."
    assert copy.answers == (Gold("4.2", 22),)


@pytest.mark.parametrize("operation", ["synonym", "insert", "swap", "delete"])
def test_every_operation_protects_every_answer_and_all_but_words(operation):
    draw = random.Random(0)
    for seed in range(100):
        words = draw.choices(["kiln", "jar,", "Tower", "not", "isn't", "4.2", "(red)", "\n"], k=25)
        context = " ".join(["ship", *words, "town", "."])
        spans = [(start := draw.choice([m.start() for m in re.finditer(r"\w", context)]), start + 6) for _ in range(2)]
        golds = tuple(Gold(context[start:end].strip(), start) for start, end in spans)
        example = replace(answerable(context, "ship"), answers=golds)
        (copy,) = edited(example, seed=seed, operations=operation, edit_rate=0.3)
        assert copy.context != context
        assert [gold.text for gold in copy.answers] == [gold.text for gold in golds]
        assert all(copy.context.startswith(text, start) for text, start in copy.answers)
        fixed = r"[^a-zA-Z ]|\bnot\b"
        assert re.findall(fixed, copy.context) == re.findall(fixed, context)


def test_a_word_with_a_combining_accent_is_not_split():
    assert edited(answerable("Rene\u0301e nai\u0308ve 7", "7"), operations="delete", edit_rate=1) == []


def test_the_papers_synonyms_may_change_the_answer():
    example = answerable("It is a red kiln.", "red kiln")
    assert edited(example, operations="synonym", edit_rate=1) == []
    (copy,) = edited(example, operations="synonym", edit_rate=1, protect_answer=False)
    assert copy.answers == (Gold("very large very large", 8),)


def test_the_output_is_a_squad_file_that_follows_its_source(wordnet, refused, caplog):
    bidaf("augment", SAMPLE / "dev.json", "--out", "more.json", "--wordnet", wordnet, "--copies", 2)
    source, copies = read_examples([SAMPLE / "dev.json"]), read_examples(["more.json"])
    assert len({example.id for example in source + copies}) == 240
    assert not any(copy.repaired or copy.unplaced for copy in copies)
    assert Counter(copy.label for copy in copies) == Counter(example.label for example in source * 2)
    assert {copy.dataset for copy in copies} == {"dev"}
    assert set(re.findall(r'"made_by": "eda:(\w+)"', Path("more.json").read_text())) == {
        "synonym",
        "insert",
        "swap",
        "delete",
    }
    untitled = [replace(example, article="") for example in source + copies]
    assert len(set(splits.groups(untitled, 2))) == 16
    splits.warn_of_shared_passages(copies, "dev", source)
    assert "16 dev passages are in the training data" in caplog.text
    assert "already exists" in refused("augment", SAMPLE / "dev.json", "--out", "more.json")


def test_sentences():
    text = 'Dr. Marsh said "Go!" She left.New day came\n\nA heading\n\n"Why?" he asked. The U.S. navy did.'
    assert [text[start:end] for start, end in sentences(text)] == [
        'Dr. Marsh said "Go!"',
        "She left.",
        "New day came",
        "A heading",
        '"Why?" he asked.',
        "The U.S. navy did.",
    ]


def generated(text, writer, **settings):
    tally = Counter()
    made = generate([Example(question="", context=text)], GenerationSettings(**settings), writer, Path("notes"), tally)
    return [each.example for each in made], tally


class Scripted(FakeWriter):
    def __init__(self, *turns):
        self.turns, self.prompts = list(turns), []

    def replies(self, prompts, beams=1):
        self.prompts.append(prompts)
        return self.turns.pop(0)


def test_only_new_pairs_that_survive_the_round_trip_stay():
    writer = Scripted(
        ["mira", "Atlantis", "tea", "Odile"], ["Who sang?", "What?", "who sang"], ["Mira.", "coffee", "Odile"]
    )
    examples, tally = generated("An admiral heard  Mira. It sank. We had tea. Odile sang.", writer)
    assert [(example.question, example.answers) for example in examples] == [("Who sang?", (Gold("Mira", 18),))]
    assert tally == {
        "sentences": 4,
        "answers not in their sentence": 1,
        "failed the round trip": 1,
        "duplicate questions": 1,
    }


def test_equal_answers_in_a_sentence_are_each_marked_by_offset():
    writer = Scripted(["Al <sep> Al <sep>"], ["Who met?", "Whom?"], ["Al", "Al"])
    examples, _ = generated("Al met Al.", writer, prompts="valhalla")
    assert [example.span for example in examples] == [(0, 2), (7, 9)]
    assert [" ".join(prompt.split()) for prompt in writer.prompts[1]] == [
        "generate question: <hl> Al <hl> met Al.",
        "generate question: Al met <hl> Al <hl> .",
    ]


@pytest.mark.parametrize(("padding", "chunks"), [(0, [(0, 15), (8, 23), (16, 31), (24, 35)]), (100, None)])
def test_chunks_overlap_by_half_and_always_hold_their_sentence(padding, chunks):
    writer = Scripted([f"N{n}" for n in range(36)], ["Q?"] * 36, [""] * 36)
    generated(" ".join(f"N{n} {'so ' * padding}ran." for n in range(36)), writer)
    held = [[int(n) for n in re.findall(r"N(\d+)", prompt)] for prompt in writer.prompts[2]]
    assert all(n in numbers for n, numbers in enumerate(held))
    assert max(writer.sizes(writer.prompts[2])) < 512
    assert chunks in (None, sorted({(numbers[0], numbers[-1]) for numbers in held}))


def test_generation_from_plain_text_resumes(monkeypatch):
    write("notes.txt", "\r\n\r\n".join(f"Ship {n} sailed." for n in range(200)))
    asked = []

    class Flaky(FakeWriter):
        def replies(self, prompts, beams=1):
            asked.append(len(prompts))
            if len(asked) == 4:
                raise KeyboardInterrupt
            return super().replies(prompts)

    monkeypatch.setattr(making, "Writer", Flaky)
    command = ["augment", "notes.txt", "--method", "questions", "--answered_by", "generator", "--out", "out.json"]
    bidaf(*command, status=130)
    bidaf(*command)
    assert asked == [128, 128, 128, 72, 72, 72, 72]
    assert [example.answers for example in read_examples(["out.json"])] == [(Gold("Ship", 0),)] * 200
    assert sorted(path.name for path in Path().iterdir()) == ["notes.txt", "out.json"]


def test_a_question_is_kept_only_if_the_reader_is_sure_of_its_answer(monkeypatch, refused):
    class Fixed(FakeWriter):
        def replies(self, prompts, beams=1):
            return ["When was the kiln built?", "What is the capital of Peru?"][: len(prompts)]

    monkeypatch.setattr(making, "Writer", Fixed)
    notes = write("notes.txt", "The kiln was built in 1802 by Mira Varga.")
    command = ["augment", notes, "--method", "questions", "--answered_by", "bundled", "--out", "out.json"]
    assert "No question could be made" in refused(*command, "--least_score", 99)
    bidaf(*command, "--least_score", 0)
    assert [(each.question, each.answers) for each in read_examples(["out.json"])] == [
        ("When was the kiln built?", (Gold("1802", 22),))
    ]


def test_a_t5s_replies_keep_their_order_and_lose_their_padding():
    sizes = {"d_kv": 8, "d_ff": 16, "num_decoder_layers": 1, "decoder_start_token_id": 0}
    folder = tiny_bert(Path("t5"), "t5", "AutoModelForSeq2SeqLM", **sizes)
    writer = Writer(str(folder), Hardware(torch.device("cpu"), torch.float32, False))
    prompts = ["The tower was designed by a harbour engineer.", "When?", "A market town", "When?"]
    assert writer.replies(prompts) == [writer.replies([prompt])[0] for prompt in prompts]
    assert "<pad>" not in "".join(writer.replies(prompts))


def test_refinement_moves_the_label_to_the_sentence_that_fits():
    def embed(texts):
        return torch.tensor([[float("kiln" in text), float("sang" in text)] for text in texts])

    context = "Mira sang. An admiral or mira owns a big kiln. Later Mira built the kiln."
    examples = [answerable(context, "Mira", question) for question in ("Who made the kiln?", "Who sang?")]
    made = refine([*examples, answerable(context, "admiral")], by_sentence(embed), Counter())
    assert [(each.example.span[0], each.how) for each in made] == [
        (53, "refine:moved"),
        (0, "refine:kept"),
        (14, "refine:kept"),
    ]


def test_refinement_runs_with_a_real_sentence_encoder(tiny_encoder):
    write("in.json", [{"question": "The kiln of Mira.", "context": "Mira sang. The kiln of Mira.", "answer": "Mira"}])
    bidaf("augment", "in.json", "--method", "refine", "--sentence_encoder", tiny_encoder, "--out", "out.json")
    assert (
        json.loads(Path("out.json").read_text())["data"][0]["paragraphs"][0]["qas"][0]["answers"][0]["answer_start"]
        == 23
    )


def test_a_reader_can_choose_the_place(run):
    context = "The bridge has 1802 stones. Fenwick is a market town in a quiet valley. It was founded in 1802."
    write("in.json", [{"question": "When was Fenwick founded?", "context": context, "answer": "1802"}])
    bidaf("augment", "in.json", "--method", "refine", "--placed_by", run, "--out", "out.json")
    assert read_examples(["out.json"])[0].span[0] == context.rindex("1802")


def test_a_list_item_is_a_sentence_of_its_own():
    notes = "- the launch is in June\n- the kiln is owned by\n  Mira\n* it rained"
    assert [notes[start:end] for start, end in sentences(notes)][1] == "- the kiln is owned by\n  Mira"
