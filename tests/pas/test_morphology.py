import re
import shutil
import threading
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pas_gan.pas.document.sentence import get_model_token_indices
from pas_gan.pas.text import mecab
from pas_gan.pas.text.morphology import analyze_morphemes, tokenize_text

FRAGMENTS = [
    *"猫がでっ見た。「」（）！ 　\nｶﾞÐ\u0301\u200d\u200bー〜ぁ゛⾷㌔😊笑w1.,-",
    "(か)",
    "http://a.b/c",
]
DICTIONARY_EXAMPLES = Path(__file__).parents[2] / "recipes" / "ja_dictionary_examples.txt"
ANY_TEXT = st.lists(st.characters() | st.sampled_from(FRAGMENTS), max_size=20).map("".join)


def get_model_tokens(text):
    morphemes = analyze_morphemes(text)
    assert "".join(morpheme.surface for morpheme in morphemes) == text
    return [morphemes[index] for index in get_model_token_indices(morphemes)]


@given(ANY_TEXT)
@example("㏂\u3000Ð")
@example("ぐでぇ\ud800Ð\0でっ")
def test_surfaces_concatenate_to_the_text(text):
    morphemes = analyze_morphemes(text)
    assert "".join(morpheme.surface for morpheme in morphemes) == text
    for surface, reading, lemma, *_ in morphemes:
        assert reading and lemma
        assert len(surface) == 1 or (surface and surface == surface.strip())


def test_truncated_dictionary_entries_do_not_break_tokenization():
    for code in range(ord("ぁ"), ord("ゖ")):
        for text in (f"で{chr(code)}", f"静かで{chr(code)}。", f"ので{chr(code)}ー"):
            assert "".join(morpheme.surface for morpheme in analyze_morphemes(text)) == text


@pytest.mark.parametrize(
    "text", ["XY社が30本のﾋﾞﾃﾞｵを貸した｡", "ＸＹ社か\u3099３０本のヒ\u3099テ\u3099オを貸した。"]
)
def test_width_and_composition_change_only_the_surface(text):
    expected = analyze_morphemes("ＸＹ社が３０本のビデオを貸した。")
    assert [m[1:] for m in analyze_morphemes(text)] == [m[1:] for m in expected]


@pytest.mark.parametrize(
    "words", [["サッカー", "ブログ"], ["オリジナル", "ネット", "ショップ"], ["ヌポペギョ"]]
)
def test_unknown_compound_is_split_into_listed_loanwords(words):
    assert [m.surface for m in analyze_morphemes("".join(words) + "だ")] == [*words, "だ"]


@pytest.mark.parametrize(
    ("text", "standard_text"),
    [
        ("鳥が\u200b水を飲\u00adんだ\u2060。", "鳥が水を飲んだ。"),
        ("\u2f47本の\u2ec4に\u2ed1い橋を\u2f92た。", "日本の西に長い橋を見た。"),
        ("雨\u2f3eが\u2fcaい。", "雨戸が黒い。"),
        ("\ufa19社で５㌔歩いた。", "神社で５キロ歩いた。"),
        ("ハ゜ンをか゛まんした。", "パンをがまんした。"),
        ("葛\U000e0100城へ行く。", "葛城へ行く。"),
        ("道が長ーーい。", "道が長い。"),
        ("すごーく助かりま〜す。", "すごく助かります。"),
        ("どーもおはよー。", "どうもおはよう。"),
        ("よかったぁ、勝ったぞっ！", "よかった、勝ったぞ！"),
        ("父が歌(うた)を唄（うた）った。", "父が歌を唄った。"),
        ("鯉《こい》が泳《およ》いだ。", "鯉が泳いだ。"),
        ("弟 が 川 で 魚 を 釣っ た 。", "弟が川で魚を釣った。"),
        ("弟　が　魚　を　釣　っ　た　。", "弟が魚を釣った。"),
        ("新しい PC を 2 台買った。", "新しいPCを2台買った。"),
        ("書類を提\r\n出してく\nださい。", "書類を提出してください。"),
        ("店員😊が来た(*^_^*)", "店員が来た"),
        ("遅れましたm(_ _)m", "遅れました"),
        ("転んだ（笑）痛いwww", "転んだ痛い"),
        ("資料です https://example.org/a?b=c", "資料です"),
    ],
)
def test_model_tokens_equal_those_of_the_standard_spelling(text, standard_text):
    assert [m[1:] for m in get_model_tokens(text)] == [
        m[1:] for m in get_model_tokens(standard_text)
    ]


@pytest.mark.parametrize(
    "word", ["らーめん", "12,800", "3.14", "Node.js", "C++", "help@example.org", "https://a.jp/b?c"]
)
def test_word_with_internal_punctuation_or_long_vowel_is_one_noun(word):
    first, particle, *_ = get_model_tokens(f"{word}を選ぶ。")
    assert (first.surface, first.pos, particle.surface) == (word, "名詞", "を")


@pytest.mark.parametrize("parenthetical", ["アール・ヌーボー", "A・B", "5;6", "右・左"])
def test_parenthesized_words_are_not_a_kaomoji(parenthetical):
    assert [m.surface for m in analyze_morphemes(f"様式（{parenthetical}）だ")][1] == "（"


# Each text needs the user dictionary, and none resembles a sentence that it was trained on.
USER_DICTIONARY_CASES = [
    ("来週から定期便を再開したいです", "来週 から 定期 便 を 再開 する たい だ"),
    ("窓口の待ち時間は長くないですが寒い", "窓口 の 待ち 時間 は 長い ない だ が 寒い"),
    ("連休は叔父と温泉に行った。", "連休 は 叔父 と 温泉 に 行く 。"),
    ("先輩の投稿がバズったので驚いた。", "先輩 の 投稿 が バズる のだ 驚く 。"),
    ("夕焼けの写真がエモかった。", "夕焼け の 写真 が エモい 。"),
    ("画面がカクついて読めない。", "画面 が カクつく 読める ない 。"),
    ("庭でさくっと草を刈る。", "庭 で さくっと 草 を 刈る 。"),
    ("祖母のおつまみは塩辛い。", "祖母 の おつまみ は 塩辛い 。"),
    ("奥の棚の辞書は学生向けです。", "奥 の 棚 の 辞書 は 学生 向け だ 。"),
]


@pytest.fixture
def set_user_dictionary(monkeypatch):
    def set_user_dictionary(path):
        monkeypatch.setattr(mecab, "USER_DICTIONARY", path)
        monkeypatch.setattr(mecab, "_thread_local", threading.local())

    return set_user_dictionary


def get_lemmas(text):
    return " ".join(morpheme.lemma for morpheme in analyze_morphemes(text))


@pytest.mark.parametrize(("text", "expected"), USER_DICTIONARY_CASES)
def test_user_dictionary_corrects_colloquial_text(text, expected, set_user_dictionary):
    assert get_lemmas(text) == expected
    set_user_dictionary(None)
    assert get_lemmas(text) != expected


def test_user_dictionary_cases_are_held_out():
    lines = DICTIONARY_EXAMPLES.read_text(encoding="utf-8").splitlines()
    examples = [re.sub(r"/\S+| ", "", part) for line in lines for part in line.split("|")]
    for text, _ in USER_DICTIONARY_CASES:
        for example_text in examples:
            overlap = SequenceMatcher(None, text, example_text).find_longest_match().size
            assert overlap < 7 and overlap <= len(text) / 2, (text, example_text)


@pytest.mark.parametrize("directory_name", ["env,v2", "Doe, Jane", "a \"b\",'c'", "辞書,"])
def test_user_dictionary_path_may_contain_commas_and_quotes(
    directory_name, tmp_path, set_user_dictionary
):
    (directory := tmp_path / directory_name).mkdir()
    set_user_dictionary(Path(shutil.copy(mecab.USER_DICTIONARY, directory)))
    assert get_lemmas("表紙がエモかった") == "表紙 が エモい"


def test_desu_after_a_noun_is_tagged_as_copula():
    for noun in ("社員向け", "木製", "晴天"):
        assert get_model_tokens(f"{noun}です。")[-2].pos == "判定詞"


def test_tokenize_text_returns_unparsed_sentences_with_ids_and_offsets():
    sentences = list(tokenize_text("風が吹く。 雲が動く。", "doc"))
    assert [(s.id, s.offset, s.text, s.phrases) for s in sentences] == [
        ("doc-1", 0, "風が吹く。", []),
        ("doc-2", 6, "雲が動く。", []),
    ]


def test_an_unknown_loanword_is_a_common_noun():
    assert {
        get_model_tokens(f"{w}が届いた。")[0].detailed_pos for w in ("ヌポペギョ", "Zorblat")
    } == {"普通名詞"}


def test_parenthetical_is_omitted_unless_it_contains_a_clause():
    assert [m.surface for m in get_model_tokens("鈴木さん（38）が来た")] == [
        "鈴木",
        "さん",
        "が",
        "来た",
    ]
    assert "借りた" in [m.surface for m in get_model_tokens("車（兄に借りた）で来た")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("9月2日に", "９/月/２/日/に"),
        ("三本と六匹", "三/本/と/六/匹"),
        ("2人で3階へ", "２/人/で/３/階/へ"),
        ("5円の本", "５/えん/の/ほん"),
    ],
)
def test_numerals_and_variable_counters_have_no_reading(text, expected):
    assert "/".join(morpheme.reading for morpheme in analyze_morphemes(text)) == expected
