import textwrap

import pytest

from pas_gan.io.reading import read_source
from pas_gan.io.records import Source
from pas_gan.pas.inference.lines import FileLines
from pas_gan.pas.text.splitting import split_sentences
from pas_gan.pas.text.wrapping import Wrapping, detect_wrapping, is_soft_break

PARAGRAPHS = [
    "先月の末に注文した冷蔵庫が昨日ようやく届きましたが、扉の右下に大きな傷がついていました。"
    "配送の担当者は「写真を撮ってください。後で連絡します。」と言って帰りました。"
    "交換にはどのくらいの日数がかかるのでしょうか？",
    "説明書にある Quick Start Guide の手順に従って電源を入れたところ、冷却には問題がないようです。"
    "ただし製氷機は一度も動いておらず、表示灯が赤く点滅したままになっています。",
]


def get_sentences(text, width=None):
    pieces = list(split_sentences(text, width))
    assert all(text[offset:].startswith(piece) for piece, offset in pieces)
    return ["".join(piece.text.split()) for piece in pieces]


def wrap_paragraphs(width):
    return [line for paragraph in PARAGRAPHS for line in textwrap.wrap(paragraph, width)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n"])
@pytest.mark.parametrize("width", [20, 27, 35, 40])
def test_wrapped_text_has_the_sentences_of_the_unwrapped(width, line_end):
    assert get_sentences(line_end.join(wrap_paragraphs(width))) == get_sentences(
        "\n".join(PARAGRAPHS)
    )
    assert detect_wrapping(wrap_paragraphs(width)) == Wrapping(width, is_certain=True)


def test_manual_line_breaks_are_soft_within_one_document():
    lines = [
        "山田様",
        "",
        "お手数ですが、",
        "添付の資料を",
        "ご確認ください。",
        "以上",
        "・見積書",
        "・図面",
    ]
    assert get_sentences("\n".join(lines)) == [
        "山田様", "お手数ですが、添付の資料をご確認ください。", "以上", "・見積書", "・図面",
    ]  # fmt: skip
    assert detect_wrapping(lines) is None


@pytest.mark.parametrize(
    "lines",
    [
        PARAGRAPHS,
        [
            "軽くて使いやすい",
            "電池がすぐに切れるので毎日充電しています",
            "色が写真と違う。残念",
            "満足",
        ],
        [
            "新しい駅の名前が住民の投票で決まる",
            "大雨の影響で高速道路が一時通行止め",
            "県立の美術館が来年の春に開館の予定",
        ],
        ["お知らせ", "本日は臨時休業します。"],
        [],
    ],
)
def test_records_are_not_joined(lines):
    assert detect_wrapping(lines) is None
    assert get_sentences("\n".join(lines)) == [s for line in lines for s in get_sentences(line)]


def test_equal_line_lengths_alone_are_not_certain():
    lines = [
        "朝食が豪華。部屋からの眺めも最高です",
        "駅から近い。夜は少し騒がしかったです",
        "また来ます。",
    ]
    assert not detect_wrapping(lines).is_certain


def test_known_width_makes_the_break_of_a_full_line_soft():
    line, next_line = "来週の月曜日に開かれる予定の臨時株主", "総会"
    assert not is_soft_break(line, next_line, None)
    assert get_sentences(f"{line}\n{next_line}", len(line)) == [line + next_line]
    assert not is_soft_break(line, "・議題", len(line))


def read_documents(path, lines, unit=None):
    path.write_text("\n".join(lines), "utf-8")
    source = Source(str(path))
    documents = FileLines(source, read_source(source)).iter_documents(unit)
    return ["".join(texts).split() for _, texts in documents]


@pytest.mark.parametrize(
    "answers",
    [
        ["色がきれいなので", "娘が気に入った。", "軽くて丈夫なので", "父にも贈った。"],
        [
            "以前に使っていた製品よりも音が静かなので",
            "寝室に置いた。",
            "店員さんの説明がとても分かりやすかったから",
            "迷わず決めた。",
            "ほかの店で見たときよりも安くなっていたので",
            "二台買った。",
        ],
    ],
)
def test_survey_answers_are_separate_documents(tmp_path, answers):
    assert read_documents(tmp_path / "a.txt", answers) == [[answer] for answer in answers]
    assert read_documents(tmp_path / "a.txt", answers, "paragraph") == [answers]


def test_only_full_lines_of_a_wrapped_file_are_joined(tmp_path, caplog):
    lines = textwrap.wrap(PARAGRAPHS[0], 20)
    documents = read_documents(tmp_path / "a.txt", ["近いので", "また行く。", *lines])
    assert documents == [["近いので"], ["また行く。"], lines]
    assert not caplog.records


@pytest.mark.parametrize("unit", ["paragraph", "file"])
def test_quotation_spans_the_lines_of_a_document(unit, tmp_path):
    lines = [
        "駅員は「下がれ。",
        "危ない。",
        "電車が来る。」と叫んだ。",
        "「閉じ忘れた。",
        "終わり。",
    ]
    (tmp_path / "in.txt").write_text("\n".join(lines), "utf-8")
    source = Source(str(tmp_path / "in.txt"))
    _, logical_lines = next(FileLines(source, read_source(source)).iter_documents(unit))
    sentences = [sentence for line in logical_lines for sentence in get_sentences(line)]
    assert sentences == ["".join(lines[:3]), *lines[3:]]
    assert read_documents(tmp_path / "in.txt", lines) == [[line] for line in lines]
