"""Referents, agreement rules, speakers, named entities, owners and restored text."""

import pickle

import pytest
import rhoknp

from pas_gan import Analyzer
from pas_gan.cli.main import main
from pas_gan.pas.semantics.participants import find_speaker_label
from tests.pas.predicted import create_scripted_analyzer


def analyze(text, frames=None, links=None, author=None, reader=None, **options):
    coreference = {name: {"=": referent} for name, referent in (links or {}).items()}
    analyzer = create_scripted_analyzer(frames or {}, {}, coreference, **options)
    return analyzer.analyze(text, author=author, reader=reader)


def list_chains(analysis):
    return [[mention.text for mention in chain] for chain in analysis.chains]


def test_referent_is_in_every_format():
    text = "西田製菓が来た。同社は飴を作る。箱も売る。"
    frames = {"作る": {"ガ": "社は", "ヲ": "飴"}, "売る": {"ガ": "社は"}}
    analysis = analyze(text, frames, {"社は": ("製菓", 0.8)})
    subject, candy = analysis.predicates[0].arguments.values()
    assert (subject.text, text[slice(*subject.referent.span)]) == ("同社", "西田製菓")
    assert candy.referent is candy
    expected = {"text": "西田製菓", "full_text": "西田製菓", "id": "1-1", "span": [0, 4]}
    assert subject.to_json()["referent"] == expected
    assert [row["ガ_referent"] for row in analysis.to_records()] == ["西田製菓"] * 2
    assert (
        analysis.restore()
        == "西田製菓が来た。同社［＝西田製菓］は飴を作る。［西田製菓が］箱も売る。"
    )
    assert analysis.filter(0.9).predicates[0].arguments["ガ"].referent.text == "同社"
    assert analysis.restore(0.9) == text


def test_csv_appends_new_columns():
    (row,) = analyze("靴の底が剥がれた。", {"剥がれた": {"ガ": "底"}}).to_records()
    assert list(row).index("ガ") == 8
    assert list(row).index("factual") == list(row).index("時間_probability") + 1
    assert (row["ガ"], row["ガ_full_text"], row["factual"]) == ("底", "靴の底", True)


@pytest.mark.parametrize(
    ("text", "links", "expected"),
    [
        ("鈴木一郎さんが来た。彼は座った。", {"彼": "鈴木"}, [["鈴木一郎さん", "彼"]]),
        ("高橋社長が来た。彼は座った。", {"社長": "高橋", "彼": "社長"}, [["高橋社長", "彼"]]),
        ("弟は叔母に会った。彼女は笑った。", {"彼女": "弟"}, [["叔母", "彼女"]]),
        ("姉は息子を呼んだ。彼は来た。", {"彼は": "姉"}, [["息子", "彼"]]),
        ("洋子は次郎を見た。彼は笑った。", {"彼は": "洋子"}, [["次郎", "彼"]]),
        ("読売新聞によると、ソニーが伸びた。同社は強い。", {"社は": "新聞"}, [["ソニー", "同社"]]),
        ("読売新聞が同社の話を伝えた。", {"社の": "新聞"}, []),
        ("祖父は寝た。彼女は起きた。", {"彼女": "祖父"}, []),
        ("医師は寝た。彼女は起きた。", {"彼女": "医師"}, [["医師", "彼女"]]),
        (
            "医師は寝た。彼女は起きた。彼も起きた。",
            {"彼女": "医師", "彼も": "医師"},
            [["医師", "彼女"]],
        ),
        ("山本氏の秘書が来た。同氏は休んだ。", {"同氏": "秘書"}, [["山本氏", "同氏"]]),
        ("トヨタは田中氏を招いた。同社は伸びた。", {"社は": "田中"}, [["トヨタ", "同社"]]),
        ("客はソニーを訴えた。同社は争った。", {}, [["ソニー", "同社"]]),
        ("雨が降った。同社は休んだ。", {"社は": "雨"}, []),
        ("有名な店に入った。静かな席で食べた。", {"静かな": "有名な"}, []),
        ("静かな店に入った。店は狭い。", {"店は": "店に"}, [["店", "店"]]),
    ],
)
def test_chains_agree_and_keep_names_whole(text, links, expected):
    assert list_chains(analyze(text, links=links)) == expected


def test_copula_predicates_of_different_subjects_do_not_corefer():
    frames, links = {"医者です": {"ガ": "妻"}}, {"医者です": "医者だ"}
    assert analyze("夫は医者だ。妻も医者です。", frames, links).chains == []
    assert len(analyze("医者だけが来た。妻がその医者です。", frames, links).chains) == 1


def test_knp_has_corrected_link():
    knp = analyze("弟は叔母に会った。彼女は笑った。", links={"彼女": "弟"}).to_knp()
    assert 'type="=" target="叔母"' in knp and 'target="弟"' not in knp


def test_entity_type_overrides_dictionary():
    text, links = "本田は車を売る。同社は伸びた。", {"社は": "本田"}
    assert list_chains(analyze(text, links=links, entities={"本田": "ORGANIZATION"})) == [
        ["本田", "同社"]
    ]
    assert analyze(text, links=links, entities={"本田": "PERSON"}).chains == []


def test_link_to_part_of_different_name_is_dropped():
    text, entities = "京都大学に入った。京都は寒い。", {"京都大学": "ORGANIZATION"}
    analyzer = create_scripted_analyzer({}, {}, {"京都は": {"=": "京都"}}, entities=entities)
    assert analyzer.analyze(text).chains == []


@pytest.mark.parametrize("phrase", ["風", "谷"])
def test_argument_covers_named_entity(phrase):
    frames, entities = {"読んだ": {"ヲ": phrase}}, {"風の谷": "ARTIFACT"}
    (predicate,) = analyze("昨日、風の谷を読んだ。", frames, entities=entities).predicates
    assert predicate.arguments["ヲ"].text == "風の谷"


def test_entities_are_in_every_format():
    text = "晴れた。京都大学は来年、<b>を開く。"
    analysis = analyze(
        text, entities={"京都大学": "ORGANIZATION", "来年": "DATE", "<b>": "ARTIFACT"}
    )
    assert [text[e.start : e.end] for e in analysis.entities] == ["京都大学", "来年", "<b>"]
    expected = {"text": "来年", "type": "DATE", "start": 9, "end": 11}
    assert analysis[1].to_json()["entities"][1] == expected
    entities = rhoknp.Document.from_knp(analysis.to_knp()).named_entities
    assert [entity.text for entity in entities][:2] == ["京都大学", "来年"]
    page = analysis.to_html()
    assert ">ORGANIZATION</text>" in page and "<b>" not in page
    reanalyzed = create_scripted_analyzer({}, entities={"来年": "TIME"}).analyze_knp(
        analysis.to_knp()
    )
    assert reanalyzed.to_knp().count("<NE:") == reanalyzed.to_knp().count("<NE:TIME:来年>") == 1


def test_owner_is_in_every_format():
    owners = {"蓋": ("鍋", 0.6), "鍋": "著者"}
    analysis = analyze("鍋を買った。蓋が重い。", {"重い": {"ガ": "蓋"}}, owners=owners)
    analysis = pickle.loads(pickle.dumps(analysis))
    owner = analysis.predicates[0].arguments["ガ"].owner
    assert (owner.text, owner.kind, owner.probability, owner.owner) == ("鍋", "inter", 0.6, None)
    first, second = analysis.to_json()["sentences"]
    assert second["predicates"][0]["arguments"]["ガ"]["owner"]["antecedent"]["id"] == "1-1"
    assert [(m["text"], m["owner"]["text"]) for m in first["bridging"]] == [("鍋", "著者")]
    assert analysis.to_records()[0]["ガ_owner"] == "鍋"
    assert '<rel type="ノ" target="鍋" sid="1-1" id="0"/>' in analysis.to_knp()
    assert "ノ 0.60" in analysis.to_html()
    filtered = analysis.filter(0.7)
    assert filtered.predicates[0].arguments["ガ"].owner is None
    assert filtered.to_knp().count('type="ノ"') == 1


def test_author_and_reader_are_inserted_only_if_named():
    text, frames = "見本を送ります。", {"送り": {"ガ": "著者", "ニ": "読者"}}
    assert analyze(text, frames).restore() == text
    assert analyze(text, frames).restore(insert="all") == f"［著者が］［読者に］{text}"
    named = analyze(text, frames, author="森", reader="林様")
    assert named.restore() == f"［森が］［林様に］{text}"
    subject = named.predicates[0].arguments["ガ"]
    assert (subject.text, subject.referent.text, subject.referent.span) == ("著者", "森", None)
    with pytest.raises(ValueError, match="author must be a name"):
        analyze(text, author=" ")
    with pytest.raises(ValueError, match="insert must be one of"):
        named.restore(insert="some")


def test_quoted_first_person_is_not_named_author():
    restored = analyze("私は残る。兄は「僕は帰る」と言う。", author="森").restore()
    assert restored == "私［＝森］は残る。兄は「僕は帰る」と言う。"


def test_command_names_author_and_reader(tmp_path, capsys):
    (path := tmp_path / "in.txt").write_text("窓を閉めてください。\n", encoding="utf-8")
    for options, expected in [
        (["--reader", "客"], "［客が］窓"),
        (["--insert", "all"], "［読者が］窓"),
    ]:
        assert main(["analyze", str(path), "--format", "restored", *options]) == 0
        assert capsys.readouterr().out.startswith(expected)
    assert main(["analyze", str(path), "--insert", "all"]) == 1


def test_speaker_label_sets_author_for_its_turn():
    text = "田中：俺は残る。\n店員B: 承知しました。すぐ戻ります。\n\n帰ります。"
    frames = {"戻り": {"ガ": "俺"}, "帰り": {"ガ": "著者"}}
    analysis = analyze(text, frames, author="記録係")
    assert [sentence.speaker for sentence in analysis] == ["田中", "店員B", "店員B", None]
    assert analysis.restore() == (
        "田中：俺［＝田中］は残る。\n店員B: 承知しました。［店員Bが］すぐ戻ります。"
        "\n\n［記録係が］帰ります。"
    )


def test_each_speaker_has_a_chain():
    analysis = analyze("甲：僕は行く。\n乙：私は残る。", links={"僕": "著者", "私": "僕"})
    assert [[m.referent.text for m in chain] for chain in analysis.chains] == [
        ["甲"] * 2,
        ["乙"] * 2,
    ]


def test_turn_continues_into_next_part():
    analysis = analyze("丙：" + "雨だ。" * 270 + "寝る。", {"寝る": {"ガ": "著者"}})
    assert analysis.restore().endswith("［丙が］寝る。")


@pytest.mark.parametrize(
    "text", ["注意：熱い。", "日時：明日", "10:30に来る。", "担当：森", "甲：", "http://a.example"]
)
def test_heading_is_not_speaker_label(text):
    assert find_speaker_label(text) == ""


@pytest.mark.parametrize(
    ("expected", "predicate"),
    [
        ("2. ［猫が］赤い箱を開けた。", "開けた"),
        ("・［猫が］箱を開けた。", "開けた"),
        ("しかし、［猫が］箱を開けた。", "開けた"),
        ("雨が降ったので、［猫が］箱を開けた。", "開けた"),
        ("［猫が］「秘密」の箱を開けた。", "開けた"),
        ("「［猫が］箱を開けた」", "開けた"),
        ("［猫が］隣の家の住人です。", "住人"),
        ("開けた箱は空だ。", "開けた"),
        ("猫の箱を開けた。", "開けた"),
    ],
)
def test_insertion_is_at_start_of_clause(expected, predicate):
    text = "猫が来た。\n" + expected.replace("［猫が］", "")
    assert analyze(text, {predicate: {"ガ": "猫が"}}).restore() == f"猫が来た。\n{expected}"


def test_location_of_existence_is_not_inserted():
    text = "宿は広い。庭がある。"
    analysis = analyze(text, {"ある": {"ガ": "庭", "ニ": "宿"}})
    assert (analysis.restore(), analysis.restore(insert="all").count("［宿に］")) == (text, 1)


@pytest.mark.parametrize("heading", ["【至急】", "〔至急〕", "[至急]"])
def test_an_insertion_follows_a_bracketed_heading(heading):
    analysis = Analyzer.load().analyze(f"{heading}書類を提出してください。")
    assert analysis.restore(insert="all").startswith(f"{heading}［読者が］")
