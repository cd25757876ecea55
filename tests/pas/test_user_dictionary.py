import io
import pickle

import pytest

from pas_gan import InputError
from pas_gan.io.word_lists import read_entries
from pas_gan.pas.text.morphology import analyze_morphemes
from pas_gan.pas.text.splitting import split_sentences
from pas_gan.pas.text.user_dictionary import UserDictionary


def create_dictionary(*words):
    return UserDictionary(read_entries(words))


def segment_text(text, *words):
    return "/".join(m.surface for m in analyze_morphemes(text, create_dictionary(*words)))


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("もちぴかり", "今年/は/もちぴかり/が/おいしい"),
        ("ほっとのみや", "昨日/ほっとのみや/で/買った"),
        ("朝の一杯", "朝の一杯/を/箱/で/頼む"),
        ("静音除湿機", "静音除湿機/が/止まる"),
        ("ソラリオ", "ソラリオ/シリーズ/を/選ぶ"),
        ("ソラリオ mini", "ｿﾗﾘｵ ＭＩＮＩ/を/選ぶ"),
        ("ソラリオ mini", "ソラリオmini/を/選ぶ"),
        ("ガジェぽん", "ｶﾞｼﾞｪぽん/を/選ぶ"),
        ("ＫＸ２００", "kx200/を/選ぶ"),
        ("ぽけ☆すた", "😊/ぽけ☆すた/ぽけ☆すた/Pro"),
        ("静音除湿機", "静音\n除湿機/が/止まる"),
    ],
)
def test_listed_word_is_one_morpheme(word, expected):
    text = expected.replace("/", "")
    assert segment_text(text, word) == expected
    assert segment_text(text) != expected


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("京都", "東京都に住む"),
        ("電池", "乾電池を買う"),
        ("パン", "フライパンとパンダ"),
        ("すし", "安いですし、近い"),
        ("のと", "頭が痛いのと熱があるので休む"),
        ("Go", "Googleで調べる"),
        ("KX200", "KX2000を買う"),
        ("shop", "https://example.com/shop/1 を見る"),
        ("雨水", "雨 水"),
        ("キロ", "3㌖走る"),
    ],
)
def test_match_inside_or_across_other_words_is_ignored(word, text):
    assert segment_text(text, word) == segment_text(text)


def test_longest_overlapping_word_wins():
    assert (
        segment_text("北山珈琲店に行く", "北山珈琲", "山珈", "北山珈琲店") == "北山珈琲店/に/行く"
    )


def test_variants_share_the_listed_lemma_and_tag():
    dictionary = create_dictionary(("Sora Pad", None, "nz"))
    for text in ("sorapadを買う", "ＳＯＲＡ　ＰＡＤを買う"):
        morpheme = analyze_morphemes(text, dictionary)[0]
        assert (morpheme.lemma, morpheme.detailed_pos) == ("Ｓｏｒａ　Ｐａｄ", "固有名詞")


def test_known_word_keeps_its_reading_and_inflection():
    text = "電池を替える"
    assert analyze_morphemes(text, create_dictionary("電池", "替える")) == analyze_morphemes(text)


def test_frequency_zero_removes_an_earlier_entry():
    assert segment_text("朝の一杯", "朝の一杯", ("朝の一杯", 0)) == segment_text("朝の一杯")


def test_punctuation_in_a_listed_word_ends_no_sentence():
    text = "それゆけ！ねこ丸を見た。次は空の色は。だった。最後は空の色は。明日も見る。"
    dictionary = create_dictionary("それゆけ!ねこ丸", "空の色は。")
    assert [span.text for span in split_sentences(text, user_dictionary=dictionary)] == [
        "それゆけ！ねこ丸を見た。",
        "次は空の色は。だった。",
        "最後は空の色は。",
        "明日も見る。",
    ]


def test_unpickled_dictionary_is_indexed_once():
    data = pickle.dumps(create_dictionary("朝の一杯"))
    assert pickle.loads(data) is pickle.loads(data)
    assert [match[:2] for match in pickle.loads(data).find_matches("毎朝の一杯")] == [(1, 5)]


@pytest.mark.parametrize(
    "content", ["ソラリオ/nz", "ソラリオ,5,nz", "番号\t商品名\t品詞\n1\tソラリオ\t固有名詞"]
)
def test_japanese_word_list_layouts(content):
    assert [entry.word for entry in read_entries(io.StringIO(content))] == ["ソラリオ"]


@pytest.mark.parametrize("line", ["ソラリオ,もちぴかり", "1. ソラリオ"])
def test_ambiguous_kana_line_is_an_error(line):
    with pytest.raises(InputError, match="cannot identify the word"):
        read_entries(io.StringIO(line))
