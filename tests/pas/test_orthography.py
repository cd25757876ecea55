"""Spelling normalization of predicates and of morpheme sequences."""

import pytest

from pas_gan import Analyzer
from pas_gan.pas.semantics.orthography import normalize_spelling
from pas_gan.pas.text.morphology import analyze_morphemes

ANALYZER = Analyzer.load()


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["皿がこわれた。", "皿が壊れました。"], "壊れる"),
        (["予約ができない。", "予約が出来なかった。"], "出来る"),
        (
            ["地図がわかりにくい。", "地図が分かりにくかった。"],
            "分かりにくい",
        ),
        (["海がきれいだ。", "海がキレイでした。", "海が綺麗です。"], "綺麗だ"),
        (["景色がいい。", "景色がよかった。", "景色が良いです。"], "良い"),
        (["魚がおいしくなった。", "魚が美味しくなる。"], "美味しくなる"),
        (["席がある。", "席が有りました。", "席が無い。"], "ある"),
        (["時間がかかる。", "時間が掛かった。"], "掛かる"),
        (["客がくる。", "客が来た。"], "来る"),
    ],
)
def test_spelling_variants_share_normalized_lemma(texts, expected):
    for text in texts:
        (sentence,) = ANALYZER.analyze(text)
        assert sentence.interpretation.events[-1][0].features.normalized == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("子どもの遊び場", "子供の遊び場"),
        ("ｺﾝﾋﾟｭｰﾀ", "コンピューター"),
        ("こわれた時計", "壊れた時計"),
        ("Ｗｉ－Ｆｉ", "Wi-Fi"),
        ("あつい", "あつい"),
        ("", ""),
    ],
)
def test_normalize_spelling(text, expected):
    assert normalize_spelling(analyze_morphemes(text)) == expected
