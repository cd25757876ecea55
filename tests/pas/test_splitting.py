import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.pas.text.splitting import MAX_SENTENCE_LENGTH, split_sentences

FRAGMENTS = [*'猫がをと。、「」（）！？.． 　\n\r"♪笑…', "です", "(^^)"]
ANY_TEXT = st.lists(st.characters() | st.sampled_from(FRAGMENTS), max_size=40).map("".join)
QUOTES = ['""', "＂＂", "“”", "〝〟", "‘’", "〔〕"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["朝になった。", "鳥が鳴く！", "聞こえる？"],
        ["「帰る。また来る。」と彼は答えた。", "私は頷いた。"],
        ["彼（父の友人。『山。』の著者）が来た。"],
        ["（閉じ忘れた。", "次の文だ。"],
        ["開き忘れた。」", "次の文だ。"],
        ["本当！？", "信じない。。。", "絶対に"],
        ["率は３．５％だ．", "次を見る．"],
        ["https://example.org/a?b=1を開く。", "閉じる。"],
        *([f"係員が{a}止まれ。下がれ。{b}と叫んだ。", "皆が止まった。"] for a, b in QUOTES),
        ['画面は5"だ。', "重さは軽い。", '次は7"にする。'],
        ["「よく寝た（多分。もう起きる。」と兄は言った。"],
        ["雪が降る？と子供が聞いた。", "行こう！って誘われた。", "本当？", "ところで何時だ。"],
        [
            "安い！",
            "とても良い。",
            "晴れた。",
            "とはいえ寒い。",
            "窓を開けた。",
            "と、鳥が入った。",
        ],
        ["母はYahoo!メールを使う。", "返事はOK!", "明日送る。"],
        ["「腹が減った。」", "「何を食べる？」", "「蕎麦がいい」"],
        ["「起きろ。」「遅れるぞ。」と両親が言った。", "「眠い。」", "弟は布団に潜った。"],
        ["「赤」「青」「緑」から選ぶ。", "『空へ。』主題歌を聴く。"],
        ["手法を提案した．", "1998年の研究に基づく．", "精度は．９５だった．"],
        ["装置を作った.", " 性能を測る.", "2台で比べる."],
        ["1. 設定ファイルは.envとNode.jsのv1.2を使う。"],
        ["荷物が届きました♪", "箱が潰れていた😢", "最悪(>_<)", "もう頼まないです〜", "以上"],
        ["犬🐶が吠えた。", "今日は🍰食べた！😊✨", "★3つにします。"],
        ["よく効きます", " また買います…", "でも高い（笑）", "寝坊したwww", "急ぐ"],
        ["少し重いかなぁ…", "色はいいよね〜", "また考える"],
        ["係員は「列に並べ。\n押すな。」と叫んだ。", "皆が従った。"],
        ["叔父は『急げ\r\n「今」だ\r\n走れ』\r\nと言った。", "「嫌だ。」", "\nとても眠い。"],
        ["「閉じ忘れた。", "\n次の行だ。", "\n「これ」は閉じる。"],
        ["「最初の段落。", "\n\n次の段落。」"],
        ["兄は浪花乙女。が好きだ。", "青空組。の新曲と空の色は。を聴く。", "次は青空組。です。"],
        ["青空組。はかわいい。", "浪花乙女。と共演した。"],
        [
            "眺めは絶景。",
            "はじめて見た。",
            "料理も絶品。",
            "もう一度来る。",
            "満足。",
            "が、高い。",
        ],
        ["走った。", "が電車は出た。", "名物。", "へしこを買う。"],
        ["部屋が広い☆", "朝食も最高★", "接客はとても丁寧⭐", "また泊まりたい🌟", "おすすめ"],
        ["私はつのだ☆ひろと魔法少女さやか★ルナが好き。", "横にある☆マークを押す。"],
        ["店 へ 行き ました が 休み です 。", " 帰り ます 。"],
    ],
)
def test_sentence_boundaries(sentences):
    assert [span.text for span in split_sentences("".join(sentences))] == [
        sentence.strip() for sentence in sentences
    ]


@given(ANY_TEXT)
def test_spans_are_substrings_and_drop_only_whitespace(text):
    spans = list(split_sentences(text))
    assert all(text[offset:].startswith(sentence) for sentence, offset in spans)
    assert "".join("".join(span.text for span in spans).split()) == "".join(
        text.removeprefix("\ufeff").split()
    )


@pytest.mark.parametrize("unit", ["走って跳んで、", "猫", "👨‍👩‍👧"])
def test_long_sentence_is_split_with_a_warning(unit, caplog):
    with caplog.at_level(logging.WARNING):
        first, *middle, last = [
            span.text for span in split_sentences(f"始める。\n{unit * 900}\n\n終える。")
        ]
    assert (first, "".join(middle), last) == ("始める。", unit * 900, "終える。")
    assert all(len(part) <= MAX_SENTENCE_LENGTH and part.endswith(unit) for part in middle)
    assert f"at most {MAX_SENTENCE_LENGTH}" in caplog.text


def test_long_sentence_warning_escapes_control_characters(caplog):
    list(split_sentences("\x1b[31m" + "赤" * 300))
    (message,) = caplog.messages
    assert message.isprintable()
    assert "305 characters" in message and r"\x1b[31m赤" in message


def test_byte_order_mark_is_excluded_from_the_first_sentence():
    assert list(split_sentences("\ufeff雨だ。")) == [("雨だ。", 1)]
