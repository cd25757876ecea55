"""The result objects and the output formats."""

import copy
import json
import pickle
from html.parser import HTMLParser

import pandas
import pytest
import rhoknp
from hypothesis import example, given
from hypothesis import strategies as st

from pas_gan import Analyzer
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA, Schema
from pas_gan.pas.output.display import get_display_width
from pas_gan.pas.output.formats import FORMATS, RecordContext
from pas_gan.pas.output.restoring import INSERTION_MODES, remove_insertions
from tests.pas.predicted import create_scripted_analyzer

TEXT = "兄は古い自転車を直した。\n翌朝、駅で友人に売った。彼の説明は短かった。"
ANALYZER = create_scripted_analyzer(
    {
        "直した": {"ガ": "兄", "ヲ": "自転車"},
        "売った": {"ガ": "兄", "ヲ": ("自転車", 0.7), "ニ": "友人", "デ": "駅", "時間": "翌朝"},
        "短かった": {"ガ": "説明"},
    },
    {"説明": {"ガ": "彼", "ニ": ("不特定:人", 0.3)}},
    {"彼": {"=": "兄"}},
)
ANALYSIS = ANALYZER.analyze(TEXT)
BUNDLED_ANALYZER = Analyzer.load()


def test_intersentential_argument():
    argument = ANALYSIS[1].predicates[0].arguments["ヲ"]
    assert (argument.text, argument.full_text) == ("自転車", "古い自転車")
    assert (argument.kind, argument.is_omitted, argument.phrase.sentence_id) == (
        "inter",
        True,
        "1-1",
    )
    assert TEXT[slice(*argument.span)] == "自転車"


def test_json_nests_intersentential_location_under_antecedent():
    first, second, _ = json.loads(json.dumps(ANALYSIS.to_json()))["sentences"]
    subject = second["predicates"][0]["arguments"]["ガ"]
    assert not {"phrase", "start", "end", "span"} & set(subject)
    antecedent = subject["antecedent"]
    assert (antecedent["id"], first["phrases"][antecedent["phrase"]]["text"]) == (
        first["id"],
        "兄は",
    )
    assert TEXT[antecedent["start"] : antecedent["end"]] == "兄は"


def test_event_nouns_are_separate_from_predicates():
    assert [p.lemma for p in ANALYSIS.predicates] == ["直す", "売る", "短い"]
    assert [(n.text, n.arguments["ガ"].text) for n in ANALYSIS.event_nouns] == [("説明", "彼")]
    assert [noun["text"] for noun in ANALYSIS[2].to_json()["event_nouns"]] == ["説明"]
    assert "不特定" not in str(ANALYSIS) + ANALYSIS.restore(0) + str(ANALYSIS.to_records())


def test_coreference_chains():
    assert [[mention.text for mention in chain] for chain in ANALYSIS.chains] == [["兄", "彼"]]
    (link,) = ANALYSIS[2].to_json()["coreference"]
    assert (link["text"], link["same_as"]["antecedent"]["id"]) == ("彼", "1-1")


def test_table_has_only_filled_case_columns():
    assert str(ANALYSIS).splitlines() == [
        "# 兄は古い自転車を直した。",
        "| 述語   | ガ      | ヲ          |",
        "| 直した | 兄 0.99 | 自転車 0.99 |",
        "",
        "# 翌朝、駅で友人に売った。",
        "| 述語   | ガ         | ヲ             | ニ        | デ      | 時間      |",
        "| 売った | [^兄] 0.99 | [^自転車] 0.70 | 友人 0.99 | 駅 0.99 | 翌朝 0.99 |",
        "",
        "# 彼の説明は短かった。",
        "| 述語     | ガ        |",
        "| 短かった | 説明 0.99 |",
        "",
        "同一: 兄 = 彼",
    ]


def test_table_shows_negation_and_mood():
    assert "| 否定 疑問 |" in str(BUNDLED_ANALYZER.analyze("荷物は届かなかったのですか？"))


def test_hard_wrapped_sentence_is_displayed_on_one_line():
    analysis = BUNDLED_ANALYZER.analyze("届いた箱を \r\n開けた。")
    assert str(analysis).startswith("# 届いた箱を開けた。\n")
    assert analysis.to_records()[0]["sentence"] == "届いた箱を開けた。"


def test_display_width():
    assert [get_display_width(text) for text in ("aあ漢、", "ｱか\u3099", "한é")] == [7, 3, 3]


def test_rhoknp_reads_every_link():
    document = rhoknp.Document.from_knp(ANALYSIS.to_knp())
    phrases = {phrase.text: phrase for phrase in document.base_phrases}
    structure = phrases["売った。"].pas
    assert [str(structure.get_arguments(case)[0]) for case in ("ガ", "デ")] == ["兄は", "駅で"]
    assert [tag.target for tag in phrases["説明は"].rel_tags] == ["彼", "不特定:人"]
    assert [phrase.text for phrase in phrases["彼の"].get_coreferents()] == ["兄は"]


def test_knp_output_drops_input_tags_of_predicted_types():
    tagged = ANALYSIS.to_knp().replace('type="ヲ"', 'type="ノ"').replace('type="="', 'type="=役"')
    output = create_scripted_analyzer({}).analyze_knp(tagged).to_knp()
    assert output.count("<rel") == output.count('<rel type="ノ"') == 2


def test_custom_schema_case_appears_in_every_format():
    schema = Schema(("ガ", "ニツイテ"), ("著者",))
    analyzer = create_scripted_analyzer({"話した": {"ガ": "著者", "ニツイテ": "旅"}}, schema=schema)
    analysis = analyzer.analyze("旅について話した。")
    for output in (str(analysis), analysis.to_knp(), analysis.to_html(), str(analysis.to_json())):
        assert "ニツイテ" in output
    assert analysis.to_records()[0]["ニツイテ"] == "旅"


def test_html_has_an_arc_for_every_link():
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    page = ANALYSIS.to_html()
    parser.feed(page)
    assert page.startswith("<!DOCTYPE html>") and page.endswith("</html>\n")
    assert (tags.count("svg"), tags.count("path")) == (3, 2 * (2 + 5 + 1 + 2 + 1))
    assert {"ヲ 0.70", "時間 0.99", "= 0.99", "自転車", "不特定:人"} <= set(texts)


def test_html_escapes_markup_and_control_characters():
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    markup = BUNDLED_ANALYZER.analyze(
        '<script>alert("x")</script>を\x1b[2J書いた&消した。'
    )._repr_html_()
    parser.feed(markup)
    assert tags <= {"div", "svg", "g", "rect", "text", "path"} and "\x1b" not in markup
    assert '<script>alert("x")</script>' in "".join(texts)


def test_records_convert_to_data_frame():
    frame = pandas.DataFrame(ANALYSIS.to_records(review=7))
    assert list(frame.columns[:3]) == ["review", "sentence_id", "sentence"]
    columns = ["review", "lemma", "past", "ヲ", "ヲ_kind", "ヲ_probability"]
    assert frame.loc[1, columns].tolist() == [7, "売る", True, "自転車", "inter", 0.7]
    assert frame["デ"].isna().tolist() == [True, False, True]


def test_filter_applies_to_every_format():
    filtered = ANALYSIS.filter(0.8)
    assert list(filtered[1].predicates[0].arguments) == ["ガ", "ニ", "デ", "時間"]
    assert filtered.to_knp().count("<rel") == ANALYSIS.to_knp().count("<rel") - 2
    assert "0.70" in str(ANALYSIS)
    assert "0.70" not in str(filtered) + filtered.to_html()
    assert ANALYSIS.filter(1).chains == []
    with pytest.raises(ValueError, match="from 0 to 1"):
        ANALYSIS.filter(80)


def test_restored_text():
    assert "翌朝、［兄が］［自転車を］駅で友人に売った。" in ANALYSIS.restore(0.5)
    assert "翌朝、［兄が］駅で友人に売った。" in ANALYSIS.restore(0.8)


@given(
    st.lists(
        st.sampled_from(
            [
                "［",
                "］",
                "［注］",
                "食べた。",
                "読んでください",
                "甲：",
                "私",
                "1.",
                "、",
                " ",
                "\n",
                "\r\n",
            ]
        )
        | st.text(max_size=3),
        max_size=12,
    ).map("".join)
)
@example("\ufeff ［読者が］見て。［来てください］。］］\n\n")
def test_remove_insertions_recovers_input(text):
    analysis = BUNDLED_ANALYZER.analyze(text, author="［甲］", reader="乙］")
    for mode in INSERTION_MODES:
        assert remove_insertions(analysis.restore(0, insert=mode)) == text


def test_long_document_parts_have_preceding_context():
    analyzer = create_scripted_analyzer({"鳴いた": {"ガ": "犬"}})
    text = "風が吹いた。 " * 255 + "犬が来た。\n鳴いた。"
    analysis = analyzer.analyze(text)
    assert [(len(d.sentences), len(d.context)) for d in analyzer.model.documents] == [
        (256, 0),
        (1, 6),
    ]
    subject = analysis.predicates[0].arguments["ガ"]
    assert (subject.phrase.sentence_id, text[slice(*subject.span)]) == ("1-256", "犬")
    assert analysis.restore() == text.replace("鳴いた", "［犬が］鳴いた")


def test_formatting_does_not_modify_interpretation():
    analysis = BUNDLED_ANALYZER.analyze("窓を閉めてください。鍵と財布を忘れた。")
    expected = copy.deepcopy(analysis)
    for output_format in FORMATS.values():
        for result in (analysis, analysis.filter(0.9)):
            output_format.format_analysis(result, RecordContext("in.txt", 1), DOCUMENT_SCHEMA)
    assert analysis == expected


def test_analysis_is_picklable():
    assert pickle.loads(pickle.dumps(ANALYSIS)).to_json() == ANALYSIS.to_json()
