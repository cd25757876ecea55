import gzip

import pytest
import rhoknp
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.io.errors import InputError
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.knp.reader import MAX_PHRASES, parse_knp, parse_relations, read_knp
from tests.support import SAMPLE, SAMPLE_DEV, build_knp

VALID_KNP = build_knp(("鳥/名 が/助", 1), ("鳴く/動", -1))


def get_content(sentences):
    return [(s.id, s.morphemes, s.phrases) for s in sentences]


def test_sample_corpus_matches_rhoknp():
    for path in sorted((SAMPLE / "knp").iterdir()):
        expected = rhoknp.Document.from_knp(path.read_text("utf-8")).sentences
        for actual, reference in zip(read_knp(path), expected, strict=True):
            assert (actual.id, actual.text) == (reference.sid, reference.text)
            assert [(m.lemma, m.pos, m.detailed_pos, m.inflection) for m in actual.morphemes] == [
                (m.lemma, m.pos, m.subpos, m.conjform) for m in reference.morphemes
            ]
            assert sum(p.starts_bunsetsu for p in actual.phrases) == len(reference.phrases)
            for phrase, other in zip(actual.phrases, reference.base_phrases, strict=True):
                assert (phrase.head, phrase.start) == (other.parent_index, other.morphemes[0].index)
                assert [(r.type, r.target, r.phrase) for r in parse_relations(phrase.features)] == [
                    (tag.type, tag.target, tag.base_phrase_index) for tag in other.rel_tags
                ]


@pytest.mark.parametrize(
    ("written", "surface"),
    [
        *[(s, s) for s in ["*", "+", "#", "@", "EOS", ";;", " ", "\u3000", "a b", "1D"]],
        ("\\␣", " "),
    ],
)
def test_morpheme_may_start_with_a_line_marker(written, surface):
    line = f'{written} {written} {written} 特殊 1 記号 5 * 0 * 0 "代表表記:記/き" <記号>\n'
    (sentence,) = parse_knp(VALID_KNP.replace("が が", line + "が が"))
    assert [m.surface for m in sentence.morphemes] == ["鳥", surface, "が", "鳴く"]


def test_homograph_lines_are_skipped():
    other = "@ 鳥 とり 取り 名詞 6 普通名詞 1 * 0 * 0 NIL\n"
    assert parse_knp(VALID_KNP.replace("が が", other + "が が"))[0].text == "鳥が鳴く"


@pytest.mark.parametrize("target", ["<", ">", '"', 'a"/b>', "<b>"])
def test_rel_target_may_contain_markup(target):
    tags = f'<体言><rel type="ガ" target="{target}" sid="s" id="0"/><rel type="ヲ" target="著者"/>'
    relations = [(r.target, r.phrase) for r in parse_relations(tags)]
    assert relations == [(target, 0), ("著者", None)]


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("EOS\n", "EOS\n\n"),
        lambda text: text.replace("EOS\n#", "EOS\n\ufeff#"),
    ],
)
def test_bom_line_endings_and_extra_whitespace_are_accepted(tmp_path, transform):
    path = tmp_path / "文 書.knp.gz"
    path.write_bytes(gzip.compress(transform(SAMPLE_DEV.read_text("utf-8")).encode()))
    assert get_content(read_knp(path)) == get_content(read_knp(SAMPLE_DEV))


@pytest.mark.parametrize("encoding", ["shift_jis", "euc-jp", "utf-16"])
def test_non_utf8_file_requires_explicit_encoding(tmp_path, encoding):
    (tmp_path / "old.knp").write_text(VALID_KNP, encoding=encoding)
    assert get_content(read_knp(tmp_path / "old.knp", encoding)) == get_content(
        parse_knp(VALID_KNP)
    )
    with pytest.raises(InputError, match=r"old\.knp: .*--encoding"):
        list(read_knp(tmp_path / "old.knp"))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (VALID_KNP.replace("+ 1D\n", ""), 3, r"`\+` line is missing"),
        (VALID_KNP.replace("+ -1D\n", ""), 7, r"`\+` line is missing"),
        (VALID_KNP.replace("EOS\n", ""), 8, "without EOS"),
        (VALID_KNP.replace("EOS\n", "") + VALID_KNP, 9, "EOS is missing"),
        (VALID_KNP.replace("+ 1D", "+ 2D"), 3, "out of range"),
        (VALID_KNP.replace("+ 1D", "+ -2D"), 3, "out of range"),
        (VALID_KNP.replace("+ -1D", "+ 0D"), 7, "cycle"),
        (VALID_KNP.replace("+ 1D", "+ 0D"), 3, "cycle"),
        (VALID_KNP.replace("+ 1D\n", "+ 1D\n+ 1D\n"), 3, "no morpheme"),
        (VALID_KNP.replace("格助詞 1", "格助詞"), 5, "not a KNP line"),
        ("鳥が鳴く。\n", 1, "not a KNP line"),
        (build_knp(*[("鳥/名", -1)] * (MAX_PHRASES + 1)), 3 * MAX_PHRASES + 3, "at most"),
    ],
    ids=range(12),
)
def test_syntax_error_has_path_and_line_number(tmp_path, text, line, message):
    (tmp_path / "bad.knp").write_text(VALID_KNP + text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"bad\.knp:{9 + line}: .*{message}"):
        list(read_knp(tmp_path / "bad.knp"))


@given(
    st.integers(0, len(VALID_KNP)), st.integers(0, 9), st.text('+*#@ \n-019DEOS<>"鳥', max_size=6)
)
def test_mutated_input_gives_valid_sentence_or_input_error(offset, removed_count, inserted):
    try:
        sentences = parse_knp(VALID_KNP[:offset] + inserted + VALID_KNP[offset + removed_count :])
    except InputError as error:
        assert str(error).startswith("<knp>:")
    else:
        for sentence in sentences:
            phrases = [sentence.text[start:end] for start, end in sentence.get_phrase_spans()]
            assert "".join(phrases) == sentence.text


def test_corpus_may_be_a_file_directory_split_or_list():
    split = SAMPLE / "id" / "split_for_pas" / "dev.id"
    assert get_content(read_corpus(split)) == get_content(read_corpus(SAMPLE_DEV))
    assert len(list(read_corpus([SAMPLE, split]))) == 120 + 15


def test_missing_document_error_names_the_split_line(tmp_path):
    (tmp_path / "knp").mkdir()
    (tmp_path / "knp" / "one.knp").write_text(VALID_KNP, encoding="utf-8")
    (tmp_path / "dev.id").write_text("one\ntwo\n")
    with pytest.raises(InputError, match=r"dev\.id:2: document 'two'"):
        list(read_corpus(tmp_path / "dev.id"))


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_parse_knp_accepts_bom_and_any_line_ending(line_end):
    assert parse_knp("\ufeff" + VALID_KNP.replace("\n", line_end)) == parse_knp(VALID_KNP)


@pytest.mark.parametrize("surface", [" ", "\\ "])
def test_juman_space_escape_is_read_as_one_space(surface):
    space = f"{surface} \\  \\  特殊 1 空白 6 * 0 * 0 NIL\n"
    (sentence,) = parse_knp(build_knp(("鳥/名", -1)).replace("EOS", f"{space}EOS"))
    assert sentence.morphemes[1][:4] == (" ", " ", " ", "特殊")


def test_tag_after_an_unclosed_tag_is_parsed():
    features = '<rel type="ガ" target="鳥' * 3 + '<rel type="ヲ" target="著者"/>'
    assert parse_relations(features) == [("ヲ", "著者", "", None, None)]
