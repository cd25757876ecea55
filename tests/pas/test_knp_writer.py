import importlib
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import rhoknp
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.pas.document.sentence import BasePhrase, Morpheme, Relation, Sentence
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.knp.writer import format_sentence, replace_relations
from pas_gan.pas.text.morphology import analyze_morphemes
from tests.support import SAMPLE, build_knp, generate_random_heads

KNP_WITH_FEATURES = """\
# S-ID:1 KNP:5.0 DATE:2020/01/01 SCORE:-3.1
* 1D <文頭><ガ>
+ 1D <rel type="ノ" target="a>"b" sid="0" id="2"/><体言>
鳥 とり 鳥 名詞 6 普通名詞 1 * 0 * 0 "代表表記:鳥/とり カテゴリ:動物" <自立>
@ 鳥 とり 取り 名詞 6 普通名詞 1 * 0 * 0 NIL
* -1D <文末>
+ -1D <用言:動><rel type="ガ" target="著者"/><rel type="デ" target="<" sid="1" id="0"/><節-区切>
鳴く なく 鳴く 動詞 2 * 0 子音動詞カ行 2 基本形 2 NIL <活用語>
EOS
"""


def test_replace_relations_preserves_other_features_and_lines():
    (sentence,) = parse_knp(KNP_WITH_FEATURES)
    assert format_sentence(sentence) == KNP_WITH_FEATURES
    relations = [Relation("ガ", "鳥", "", "1", 0)]
    written = format_sentence(
        sentence, {1: replace_relations(sentence.phrases[1].features, ["ガ", "ヲ"], relations)}
    )
    assert written == KNP_WITH_FEATURES.replace(
        '<用言:動><rel type="ガ" target="著者"/>',
        '<rel type="ガ" target="鳥" sid="1" id="0"/><用言:動>',
    )


def test_generated_knp_equals_the_sample():
    for sentence in read_corpus(SAMPLE):
        assert format_sentence(replace(sentence, lines=())) == format_sentence(sentence)


# Surfaces that pyknp would misparse, and the documented form in which they are written.
ESCAPED_SURFACES = {
    "*": "＊", "+": "＋", "#": "＃", "EOS": "ＥOS", ";;": "；;", "!!": "！!",
    '"a': "”a", 'a"': "a”",
}  # fmt: skip
WORDS = [*ESCAPED_SURFACES, "@", "!", " ", "\t", '"', "”", "<", ">", "1D", "鳥", "𠮷"]
SYMBOL_TAGS = ["特殊", "1", "記号", "5", "*", "0", "*", "0"]


@st.composite
def draw_sentence(draw):
    phrase_words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)
    words = draw(st.lists(phrase_words, min_size=1, max_size=6))
    morphemes, phrases = [], []
    for phrase, head in zip(words, generate_random_heads(draw(st.randoms()), len(words))):
        phrases.append(BasePhrase(len(morphemes), len(morphemes) + len(phrase), head))
        morphemes += [Morpheme(word, word, word, *SYMBOL_TAGS) for word in phrase]
    return Sentence("1-1", morphemes, phrases)


def get_written_surfaces(sentence):
    return [ESCAPED_SURFACES.get(m.surface, m.surface) for m in sentence.morphemes]


@given(draw_sentence())
def test_round_trip_preserves_every_field(sentence):
    (actual,) = parse_knp(format_sentence(sentence))
    assert actual.id == sentence.id
    assert actual.morphemes == sentence.morphemes
    assert actual.phrases == sentence.phrases


def test_round_trip_preserves_every_field_of_the_sample():
    for sentence in read_corpus(SAMPLE):
        (actual,) = parse_knp(format_sentence(replace(sentence, lines=())))
        assert (actual.morphemes, actual.phrases) == (sentence.morphemes, sentence.phrases)


@given(draw_sentence())
def test_rhoknp_reads_generated_knp(sentence):
    actual = rhoknp.Sentence.from_knp(format_sentence(sentence))
    assert [m.text for m in actual.morphemes] == get_written_surfaces(sentence)
    assert {(m.pos, m.subpos) for m in actual.morphemes} == {("特殊", "記号")}
    assert [(p.morphemes[0].index, p.parent_index) for p in actual.base_phrases] == [
        (p.start, p.head) for p in sentence.phrases
    ]


@pytest.fixture(scope="module")
def pyknp():
    # pyknp reads its own version with pkg_resources, which setuptools no longer provides.
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pkg_resources", Mock())
        return importlib.import_module("pyknp")


@given(sentence=draw_sentence())
def test_pyknp_reads_generated_knp(pyknp, sentence):
    actual = pyknp.BList(format_sentence(sentence))
    surfaces = [m.midasi.replace("\\␣", " ").replace("\\t", "\t") for m in actual.mrph_list()]
    assert surfaces == get_written_surfaces(sentence)
    assert {m.bunrui for m in actual.mrph_list()} == {"記号"}
    assert [tag.parent_id for tag in actual.tag_list()] == [p.head for p in sentence.phrases]


def test_exclamation_mark_is_written_in_the_form_pyknp_requires():
    morphemes = analyze_morphemes("勝った!")
    written = format_sentence(Sentence("1-1", morphemes, [BasePhrase(0, 2, -1)]))
    assert "\n! ! ! 特殊 " in written


def test_line_breaks_and_whitespace_inside_words_are_dropped():
    morphemes = analyze_morphemes("手紙\nを書\nいた")
    written = format_sentence(Sentence("1-1", morphemes, [BasePhrase(0, len(morphemes), -1)]))
    assert [m.text for m in rhoknp.Sentence.from_knp(written).morphemes] == ["手紙", "を", "書いた"]


@pytest.mark.parametrize("header", ["", "# a remark\n", "# S-ID:\n"])
def test_sentence_without_id_gets_a_unique_id_for_rel_tags(header):
    without_id = header + build_knp(("鳥/名 が/助", 1), ("鳴く/動", -1)).partition("\n")[2]
    sentences = parse_knp(without_id * 2)
    assert len({sentence.id for sentence in sentences}) == 2
    for sentence in sentences:
        tags = replace_relations("", [], [Relation("ガ", "鳥", "", sentence.id, 0)])
        actual = rhoknp.Sentence.from_knp(format_sentence(sentence, {1: tags}))
        assert actual.sid == sentence.id
        assert str(actual.base_phrases[1].pas.get_arguments("ガ")[0]) == "鳥が"
