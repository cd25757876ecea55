"""Each rule, with a model that predicts a boundary at every position and one that predicts none."""

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import Segmenter

FULL_WIDTH_FORMS = {identifier: identifier + 0xFEE0 for identifier in range(ord("!"), ord("~") + 1)}


class RandomModel:
    """Predicts a boundary at each position with `probability`, from a fixed seed."""

    def __init__(self, probability):
        self.probability = probability

    def predict_boundaries(self, batch):
        return batch.apply_constraints(
            np.random.default_rng(0).random(len(batch.text)) < self.probability
        )


ALWAYS_SPLIT, NEVER_SPLIT, RANDOM_SPLIT = (
    Segmenter(RandomModel(probability)) for probability in (1, 0, 0.5)
)
WITH_CONSTANT_MODELS = pytest.mark.parametrize(
    "segmenter", [ALWAYS_SPLIT, NEVER_SPLIT], ids=["always_split", "never_split"]
)


@WITH_CONSTANT_MODELS
@pytest.mark.parametrize(
    "identifier",
    [
        "1999-12-31",
        "2021/7/4",
        "23:59:01",
        "0755-8812345",
        "rx78-2b",
        "os.path.join",
        "max_batch_size",
        "std::sort",
        "10.0.0.1:443",
        "v3.11.2",
        "R&D",
        "isn't",
        "I/O",
        "U.K.",
        "C++",
        "F#",
    ],
)
def test_identifier_is_one_word_in_either_width(segmenter, identifier):
    for surface in (identifier, identifier.translate(FULL_WIDTH_FORMS)):
        assert segmenter.cut(f"是{surface}吧") == ["是", surface, "吧"]


@pytest.mark.parametrize(
    "token",
    [
        "Pixel8",
        "4K",
        "7e3f9a",
        "cm³",
        "CO₂",
        "H₂SO₄",
        "十二点七五",
        "零點零八",
        "안녕하세요",
        "ありがとう",
        "مرحبا",
        "สวัสดี",
        "می\u200cروم",
        "co\u00adoperate",
        "١٢٣",
    ],
)
def test_token_is_never_split(token):
    assert ALWAYS_SPLIT.cut(f"有{token}个") == ["有", token, "个"]


@WITH_CONSTANT_MODELS
@pytest.mark.parametrize(
    "words",
    [
        "8GB + 256GB",
        "10 ~ 20",
        "看 docs.example.cn/a/b.html 页",
        "Win11 .",
        "嗯 .... 好 …… 吧 —— 走",
        "见 [ 12 ] 〔 7 〕 〈 书 〉 { x } < y >",
        "早 # 打 # 卡",
        "# B # 好",
        "走 \u200b 吧 \u200c 好 \u00ad",
        "3. 洗 ； 12. Go",
        "为 -3.5 ( -8 )",
        "1️⃣ 2",
    ],
)
def test_punctuation_is_a_separate_word(segmenter, words):
    assert segmenter.cut(words.replace(" ", "")) == words.split()


def test_han_numeral_and_digit_are_split():
    assert NEVER_SPLIT.cut("初二3班有2万5千元") == ["初二", "3班有2万5千元"]


def test_time_of_day_is_not_a_decimal():
    assert ALWAYS_SPLIT.cut("八点零五分") == list("八点零五分")


@pytest.mark.parametrize("dot", "・•‧")
def test_middle_dot_variants_give_the_same_boundaries(dot):
    segmenter, text = Segmenter.load(), "作家马克·吐温和约翰·史密斯见面"
    assert segmenter.cut(text.replace("·", dot)) == [
        word.replace("·", dot) for word in segmenter.cut(text)
    ]


def test_model_may_keep_a_connector_inside_a_word():
    assert NEVER_SPLIT.cut("β-胡萝卜素-，道—琼斯") == ["β-胡萝卜素", "-", "，", "道—琼斯"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text("甲乙aB12-~/_·:=—", max_size=16))
def test_no_word_starts_or_ends_with_a_connector(text):
    for word in RANDOM_SPLIT.cut(text):
        if regex.search(r"[\p{L}\d]", word):
            assert regex.fullmatch(r"(?:-\d|[\p{L}\d])(?:.*[\p{L}\d])?", word)


@pytest.mark.parametrize("unit", ["a-", "1,", "a.", "_", "一点一一", "#a", "a/", "a@", "字-"])
def test_long_run_loses_no_characters(unit):
    text = unit * 20_000
    assert "".join(NEVER_SPLIT.cut(text)) == text


@pytest.mark.parametrize(
    ("text", "is_sign"),
    [
        *((text, True) for text in ("同比-3.2%", "利润-80萬", "气温-12℃", "每股收益-0.35元")),
        *((text, False) for text in ("3万-5万", "五度-8度", "1.5万元-2.5万元", "歼-20", "图-1.2")),
    ],
)
def test_hyphen_after_han_is_a_sign_only_before_an_amount(text, is_sign):
    words = Segmenter.load().cut(text)
    assert any(word[0] == "-" and word[1:2].isdigit() for word in words) == is_sign
