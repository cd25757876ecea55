"""The `Segmenter` API, with constant models, the hashed n-gram model and the GCNN."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import Segmenter
from pas_gan.cws.inference import segmenter as segmenter_module
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL
from pas_gan.cws.text import batch as batch_module
from pas_gan.cws.text.batch import MAX_WINDOW_LENGTH, CharacterBatch, WordSpans, split_into_windows


class ConstantModel:
    def __init__(self, is_boundary):
        self.is_boundary = is_boundary

    def predict_boundaries(self, batch):
        return batch.apply_constraints(np.full(len(batch.text), self.is_boundary))


@cache
def get_model(model_name):
    if model_name in ("always_split", "never_split"):
        return ConstantModel(model_name == "always_split")
    return Segmenter.load(BUNDLED_BASE_MODEL if model_name == "gcnn" else None).model


WITH_ALL_MODELS = pytest.mark.parametrize(
    "model_name", ["always_split", "never_split", "ngram", "gcnn"]
)
WITH_TRAINED_MODELS = pytest.mark.parametrize("model_name", ["ngram", "gcnn"])
EDGE_CASE_CHARACTERS = (
    "天气好的研究，。aZé9０.,%@/:-_#+·²\ufeff \n\t\u3000\u0301\u200d\ufe0f👩🏽🇸🇪각क्ष\u0600\0\ud800"
)
TEXTS = st.text(EDGE_CASE_CHARACTERS, max_size=30) | st.text(max_size=30)
HYPOTHESIS_SETTINGS = settings(max_examples=120, deadline=None, derandomize=True)


def test_bundled_model_segments_a_sentence():
    assert Segmenter.load().cut("我们明天去图书馆看书。") == [
        "我们",
        "明天",
        "去",
        "图书馆",
        "看书",
        "。",
    ]


@WITH_ALL_MODELS
@HYPOTHESIS_SETTINGS
@given(text=TEXTS)
def test_tokens_cover_the_text_and_preserve_graphemes(model_name, text):
    tokens = Segmenter(get_model(model_name)).tokenize(text)
    assert all(text[start:end] == word != "" for word, start, end in tokens)
    assert "".join(token.word for token in tokens) == "".join(text.replace("\ufeff", "").split())
    for run in regex.finditer(r"[^\s\x1c-\x1f\ufeff\u200c]+", text):
        allowed = {run.start() + match.start() for match in regex.finditer(r"\X", run[0])}
        assert {t.start for t in tokens if run.start() < t.start < run.end()} <= allowed


@WITH_ALL_MODELS
@HYPOTHESIS_SETTINGS
@given(texts=st.lists(TEXTS, max_size=4))
def test_batched_calls_match_single_calls(model_name, texts):
    segmenter = Segmenter(get_model(model_name), ["好 的", "a9"])
    expected = [segmenter.cut(text) for text in texts]
    assert segmenter.cut_many(texts) == expected
    assert segmenter.cut_to_text(texts) == "".join(" ".join(words) + "\n" for words in expected)


@WITH_ALL_MODELS
@pytest.mark.parametrize(
    "token",
    [
        "12,345,678.90",
        "０.５％",
        "１２，３４５",
        "3.14‰",
        "CEO",
        "ＷＴＯ",
        "cafe\u0301s",
        "👩🏽‍🚀",
        "🇳🇴",
        "葛\U000e0100",
    ],
)
def test_token_is_never_split(model_name, token):
    assert any(token in word for word in Segmenter(get_model(model_name)).cut(f"他说{token}很多"))


@WITH_ALL_MODELS
@pytest.mark.parametrize(
    "link",
    [
        "https://docs.example.com/v2/a_(b)?q=1&r=%20#top",
        "HTTP://EXAMPLE.COM",
        "www.example.net/",
        "first.last+tag@mail.example.edu",
    ],
)
@pytest.mark.parametrize("template", ["请看{}再说", "({}),对吗", "地址:{}.", "{}，OK"])
def test_link_is_one_word(model_name, link, template):
    assert link in Segmenter(get_model(model_name)).cut(template.format(link))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("型号7 2.5吨", "型号7 2.5吨"),
        ("图100，200是", "图100 ， 200是"),
        ("第1,2项", "第1 , 2项"),
        ("1999,2000", "1999 , 2000"),
        ("T形路口", "T形路口"),
        ("好👍🏽好", "好 👍🏽 好"),
    ],
)
def test_rules_add_only_required_boundaries(text, words):
    assert Segmenter(get_model("never_split")).cut(text) == words.split()


def test_flag_emoji_are_split_in_pairs():
    assert Segmenter(get_model("always_split")).cut("🇳🇴🇸🇪🇫🇮🇩") == ["🇳🇴", "🇸🇪", "🇫🇮", "🇩"]


def test_letter_may_be_split_from_a_han_character():
    assert Segmenter(get_model("always_split")).cut("T形CPU的") == ["T", "形", "CPU", "的"]


@WITH_TRAINED_MODELS
def test_character_width_does_not_change_boundaries(model_name):
    half_width, full_width = (
        [token[1:] for token in Segmenter(get_model(model_name)).tokenize(text)]
        for text in ("MRI扫描12次,占7.5%", "ＭＲＩ扫描１２次，占７．５％")
    )
    assert half_width == full_width


@WITH_ALL_MODELS
@pytest.mark.parametrize(
    ("word", "surface"),
    [
        ("白介素-6", "白介素-6"),
        ("白介素-6", "白介素－６"),
        ("Red Oak计划", "Red Oak计划"),
        ("的高", "的高"),
    ],
)
def test_forced_word_is_one_word(model_name, word, surface):
    assert surface in Segmenter(get_model(model_name), [word], force=True).cut(
        f"关于{surface}度问题"
    )


def test_forced_matching_is_leftmost_longest_and_skips_latin_substrings():
    segmenter = Segmenter(
        get_model("always_split"),
        ["甲乙", "甲乙丙", "丙丁戊己", "cat", "丁戊ab", "丁戊"],
        force=True,
    )
    assert segmenter.cut("甲乙丙丁戊己") == ["甲乙丙", "丁戊", "己"]
    assert segmenter.cut("educate丁戊abc") == ["educate", "丁戊", "abc"]


@WITH_TRAINED_MODELS
def test_long_line_is_segmented_like_its_sentences(model_name, monkeypatch):
    for module in (batch_module, segmenter_module):
        monkeypatch.setattr(module, "CHUNK_LENGTH", 500)
    segmenter, sentence = Segmenter(get_model(model_name)), "研究人员发现了新的问题。"
    words = segmenter.cut(sentence)
    assert segmenter.cut_many([sentence, sentence * 3000, sentence]) == [words, words * 3000, words]


def test_chunking_preserves_a_user_word_with_punctuation():
    word = "你好，世界"
    assert Segmenter.load(user_words=[word]).cut(f"{word}。" * 50_000) == [word, "。"] * 50_000


def test_byte_order_mark_does_not_change_words():
    assert Segmenter.load().cut("\ufeff今天天气") == ["今天", "天气"]
    assert Segmenter.load().cut_many(["今天\ufeff天气", "\ufeff"]) == [["今天", "天气"], []]


def test_ngram_scores_do_not_depend_on_block_boundaries():
    segmenter, sentence = Segmenter.load(), "研究人员发现了很多新问题。"
    assert segmenter.cut(sentence * 2000) == segmenter.cut(sentence) * 2000


def test_window_starting_inside_a_word_does_not_split_it():
    letters = "x" * 5 * MAX_WINDOW_LENGTH
    assert letters in Segmenter(get_model("gcnn")).cut(f"他写了，{letters}，很长")


@pytest.mark.parametrize(
    "text", ["字" * 1000, "字字字字，" * 200, "字" * 129 + " 字 " + "字" * 128]
)
def test_window_outputs_cover_each_character_once(text):
    batch = CharacterBatch.from_lines([text])
    windows = list(split_into_windows(batch))
    assert "".join(batch.text[w.output_start : w.output_end] for w in windows) == text.replace(
        " ", ""
    )
    assert all(left.output_end <= right.output_start for left, right in pairwise(windows))
    assert all(
        w.start <= w.output_start < w.output_end <= w.end <= w.start + MAX_WINDOW_LENGTH
        for w in windows
    )


@WITH_TRAINED_MODELS
def test_segmenter_is_picklable_and_thread_safe(model_name, garden):
    segmenter = Segmenter(get_model(model_name), ["龟背竹"])
    expected = segmenter.cut_many(garden)
    unpickled = pickle.loads(pickle.dumps(segmenter))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(unpickled.cut, garden * 3)) == expected * 3


@pytest.mark.parametrize("method", ["cut_many", "tag_many", "cut_to_text"])
def test_batched_methods_require_an_iterable_of_strings(method):
    call = getattr(Segmenter(get_model("ngram")), method)
    assert call(pd.Series(["今天好", ""], index=[5, 3])) == call(iter(["今天好", ""]))
    with pytest.raises(TypeError, match="for one, use"):
        call("一句话")
    with pytest.raises(TypeError, match="item 1 is None"):
        call(["好", None])


@pytest.mark.parametrize("method", ["cut", "cut_for_search", "tokenize", "tag"])
def test_single_text_methods_require_a_string(method):
    with pytest.raises(TypeError, match=f"{method} takes a string"):
        getattr(Segmenter(get_model("ngram")), method)(["一句话"])


def test_unknown_mode_is_rejected():
    with pytest.raises(ValueError, match="'search' or 'search_characters', not 'all'"):
        Segmenter(get_model("ngram")).tokenize("好", mode="all")


def test_segmenting_does_not_import_torch_allennlp_or_scipy():
    program = (
        "import sys, pas_gan; pas_gan.Segmenter.load().cut('你好');"
        "print({'torch', 'allennlp', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("probability", [0.1, 0.5, 0.9])
def test_word_spans_match_string_slicing(probability):
    lines = ["".join(map(chr, range(0x4E00, 0x4E00 + length))) for length in (0, 1, 3000, 0, 2, 0)]
    batch = CharacterBatch.from_lines(lines)
    predictions = np.random.default_rng(0).random(len(batch.text)) < probability
    boundaries = batch.apply_constraints(predictions)
    spans = WordSpans.from_boundaries(batch, boundaries)
    slices = [batch.text[start:end] for start, end in pairwise(boundaries.nonzero()[0])]
    expected = [word for word in slices if not word.isspace()]
    assert spans.get_words() == expected
    expected_lines = ["|".join(words) + "\n" for words in spans.group_by_line(expected)]
    assert spans.format_lines("|") == "".join(expected_lines)
    assert spans.select_range(spans.starts[3], spans.ends[5]).get_words() == expected[3:6]
