"""The user dictionary through `Analyzer`, the command and spaCy."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy.tokens import Doc

import pas_gan.integrations.spacy_japanese  # noqa: F401
from pas_gan import Analyzer
from pas_gan.cli.main import main
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER
from tests.support import run_pas_gan

WORDS = ["朝の一杯", "それゆけ！ねこ丸"]
TEXT = "姉が朝の一杯を買った。弟がそれゆけ！ねこ丸を見た。"


def find_listed_words(analyzer):
    sentences = [sentence.prediction.sentence for sentence in analyzer.analyze(TEXT)]
    return [m.surface for sentence in sentences for m in sentence.morphemes if m.surface in WORDS]


def test_analyzers_keep_their_own_lists_across_threads_and_pickles():
    word_lists = [WORDS[:1], WORDS[1:], []]
    analyzers = [
        Analyzer.load(user_words=word_lists[0]),
        Analyzer.load(BUNDLED_ANALYZER, user_words=word_lists[1]),
        Analyzer.load(),
    ]
    analyzers += pickle.loads(pickle.dumps(analyzers))
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(find_listed_words, analyzers * 2)) == word_lists * 4


@pytest.mark.parametrize("name", ["in.txt", "in.csv"])
def test_command_uses_every_list_on_workers(name, tmp_path):
    first, second = tmp_path / "first.txt", tmp_path / "second.csv"
    first.write_text(f"{WORDS[0]}\n", encoding="cp932")
    second.write_text(f"番号,商品名\n1,{WORDS[1]}\n", encoding="utf-8")
    is_table = name.endswith(".csv")
    (tmp_path / name).write_text("text\n" * is_table + f"{TEXT}\n", encoding="utf-8")
    options = ["--user-dict", first, "--user-dict", second, "--encoding", f"{first}=cp932"]
    options += ["--column", "text"] * is_table
    result = run_pas_gan("analyze", tmp_path / name, *options, "--workers", 2, "--format", "jsonl")
    sentences = list(map(json.loads, result.stdout.splitlines()))
    assert [sentence["phrases"][1]["text"] for sentence in sentences] == [f"{w}を" for w in WORDS]


def test_command_does_not_overwrite_a_list(tmp_path):
    words, text = tmp_path / "words.txt", tmp_path / "in.txt"
    words.write_text(WORDS[0], encoding="utf-8")
    text.write_text(TEXT, encoding="utf-8")
    assert main(["analyze", str(text), "--user-dict", str(words), "-o", str(words)]) == 1
    assert words.read_text(encoding="utf-8") == WORDS[0]


def test_spacy_component_takes_user_words():
    nlp = spacy.blank("xx")
    nlp.add_pipe("pas_gan", config={"user_words": WORDS})
    doc = nlp(Doc(nlp.vocab, list(TEXT), [False] * len(TEXT)))
    assert doc.spans["predicates"][-1]._.arguments["ヲ"].text.startswith(WORDS[1])
