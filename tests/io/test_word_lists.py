import io

import openpyxl
import pytest

from pas_gan import InputError, Segmenter
from pas_gan.io.word_lists import read_entries, read_words


def parse_lines(*lines):
    return [tuple(entry) for entry in read_entries(io.StringIO("\n".join(lines)))]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("燕麦拿铁", ("燕麦拿铁", None, None)),
        ("燕麦拿铁 7 nz", ("燕麦拿铁", 7, "nz")),
        ("燕麦拿铁 nz 7", ("燕麦拿铁", 7, "nz")),
        ("燕麦拿铁,7,nz", ("燕麦拿铁", 7, "nz")),
        ('"燕麦 拿铁", 7,', ("燕麦 拿铁", 7, None)),
        ("燕麦拿铁\tnz\t7", ("燕麦拿铁", 7, "nz")),
        ("燕麦拿铁\u30007 FOOD", ("燕麦拿铁", 7, "FOOD")),
        ("燕麦拿铁 0.25", ("燕麦拿铁", 0.25, None)),
        ("燕麦拿铁 drink", ("燕麦拿铁", None, "drink")),
        ('"燕麦拿铁"', ("燕麦拿铁", None, None)),
        ("燕麦拿铁/nz", ("燕麦拿铁", None, "nz")),
        ("燕麦拿铁 7 NN", ("燕麦拿铁", 7, "NN")),
        ("燕麦拿铁 7 饮料", ("燕麦拿铁", 7, "饮料")),
        ("Pixel 8 3 nz", ("Pixel 8", 3, "nz")),
        ("深度 learning 0", ("深度 learning", 0, None)),
    ],
)
def test_frequency_and_tag_are_separated_from_the_word(line, entry, caplog):
    assert parse_lines("甲乙 1 n", line)[1] == entry
    assert not caplog.records


@pytest.mark.parametrize(
    "word",
    ["Pixel 8", "ice tea", "Galaxy S 24 Ultra", "维生素 K", "1,3-丁二烯", "RTX 4090 TI", "1,000"],
)
def test_phrase_in_a_plain_list_is_one_word(word, caplog):
    assert parse_lines("台灯", word.replace(" ", " \u00a0")) == [
        ("台灯", None, None),
        (word, None, None),
    ]
    assert not caplog.records


def test_trailing_number_is_a_frequency_if_most_lines_have_one(caplog):
    assert parse_lines("台灯 5", "Pixel 8")[1] == ("Pixel", 8, None)
    assert not caplog.records


def test_isolated_frequency_is_read_as_in_jieba_with_a_warning(caplog):
    assert parse_lines("台灯", "落地灯", "红米 13")[2] == ("红米", 13, None)
    (record,) = caplog.records
    assert ":3: '红米 13' is read as the word '红米'" in record.getMessage()


@pytest.mark.parametrize(
    ("lines", "line_number"),
    [
        (["台灯 5", "落地灯", "Pixel 8"], 3),
        (["lamp 12", "desk 30"], 1),
        (["台灯", "吊灯", "落地灯 灯具"], 3),
        (["落地灯 灯具 5"], 1),
        (["灯具\t落地灯"], 1),
        (["台灯,3", "壁灯,n/a,好看"], 2),
        (["编号,名称", "1,落地灯"], 1),
        (["sku,name", "A1,落地灯"], 2),
        ([",0", "0,落地灯"], 1),
        (["1. 落地灯"], 1),
        (["台灯", "'落地灯',"], 2),
        (["台灯、吊灯、落地灯"], 1),
        (["word,term", "台灯,吊灯"], 1),
        (['{"落地灯": 5}'], 1),
        (["[", '"落地灯"', '"台灯"]'], 3),
    ],
)
def test_ambiguous_layout_is_an_error_with_the_line(lines, line_number):
    with pytest.raises(InputError, match=f"^<word list>:{line_number}: "):
        parse_lines(*lines)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", ",word\n0,落地灯\n1,Pixel 8\n"),
        ("a.txt", "id,词语\n1,落地灯\n2,Pixel 8\n"),
        ("a.csv", "词语\n落地灯\nPixel 8\n"),
        ("a.csv", "落地灯\nPixel 8\n"),
        ("a.csv", "灯具词表\n\n类别;Term\n灯具;落地灯\n手机;Pixel 8\n"),
        ("a.txt", '"落地灯"\n"Pixel 8"\n'),
        ("a.json", '[\n "落地灯",\n "Pixel 8"\n]'),
    ],
)
def test_exported_lists_give_their_words(tmp_path, name, content, caplog):
    (tmp_path / name).write_text(content, "utf-8")
    assert read_entries(tmp_path / name) == [("落地灯", None, None), ("Pixel 8", None, None)]
    assert not caplog.records


@pytest.mark.parametrize(
    "rows",
    [
        [["词性", "词频", "词语"], ["nz", 7, "Pixel 8"], [None, 0, "好的"]],
        [["Pixel 8", 7, "nz"], ["好的", 0]],
    ],
)
def test_workbook_is_a_word_list(tmp_path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read_entries(tmp_path / "a.xlsx") == [("Pixel 8", 7, "nz"), ("好的", 0, None)]


@pytest.mark.parametrize("content", ["台灯\n术语\n", "台灯\t3\n术语\t5\n", "台灯\n术语,n\n"])
def test_column_name_is_a_word_outside_a_header(content):
    assert [entry[0] for entry in parse_lines(content)] == ["台灯", "术语"]


@pytest.mark.parametrize("content", ["", " \n\n", "id,word\n1,\n", "[]", ",,\n"])
def test_list_without_a_word_is_an_error(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match=r"a\.txt: this word list contains no word"):
        read_entries(tmp_path / "a.txt")
    assert read_words(tmp_path / "a.txt") == []


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_open_file_and_path_give_the_same_entries(mode, tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes("\ufeff燕麦拿铁 7 nz\r\n\r\n好的 0\r\n".encode())
    with open(path, mode, encoding="utf-8" if mode == "r" else None) as file:
        assert (
            read_entries(file) == read_entries(path) == [("燕麦拿铁", 7, "nz"), ("好的", 0, None)]
        )
    assert read_words(path) == ["燕麦拿铁"]


@pytest.mark.parametrize("words", [[None], [float("nan")], [b"word"], [("词", "n")], [["词"]]])
def test_user_word_must_be_a_string(words):
    with pytest.raises(TypeError):
        Segmenter.load(user_words=words)


def test_word_length_is_limited():
    with pytest.raises(InputError, match="may have 100 characters"):
        Segmenter.load(user_words=["长" * 101])


def test_delimiter_separates_only_a_frequency_or_tag():
    rows = ['"台灯";"5";"n"', "落地灯，７", "吊灯,3", "壁灯,n", ",,", "夜灯,2"]
    assert [entry[0] for entry in parse_lines(*rows)] == ["台灯", "落地灯", "吊灯", "壁灯", "夜灯"]
    assert parse_lines("台灯", "你好，世界", "你好,李焕英 3 nz")[1:] == [
        ("你好，世界", None, None),
        ("你好,李焕英", 3, "nz"),
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["sep=,", "台灯,3", "吊灯,4"],
        ["台灯,3", "吊灯,4", "合计,7"],
        ["词语,词频", "台灯,3", "吊灯,4", "Total,7"],
        ["name,count", "台灯,3", "吊灯,4"],
    ],
)
def test_spreadsheet_metadata_is_not_a_word(lines):
    assert parse_lines(*lines) == [("台灯", 3, None), ("吊灯", 4, None)]


def test_total_label_is_a_word_unless_its_frequency_is_the_sum():
    assert parse_lines("台灯 3", "吊灯 4", "合计 5")[-1] == ("合计", 5, None)


def test_possible_title_gives_a_warning(caplog):
    assert parse_lines("灯具词表,", "", "台灯,3", "吊灯,4")[0] == ("灯具词表", None, None)
    assert ":1: '灯具词表' is read as a word" in caplog.text


@pytest.mark.parametrize(
    ("lines", "line_number"),
    [
        (["1\tiPhone", "2\tPixel"], 1),
        (["0,iPhone", "1,Pixel"], 1),
        (["id,word", '1,"台灯', '吊灯"'], 2),
    ],
)
def test_row_number_or_multiline_cell_is_not_a_word(lines, line_number):
    with pytest.raises(InputError, match=f"^<word list>:{line_number}: "):
        parse_lines(*lines)


def test_csv_cell_with_a_number_among_plain_words_is_one_word(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("台灯\n吊灯\n红米 13\n", "utf-8")
    assert read_words(tmp_path / "a.csv") == ["台灯", "吊灯", "红米 13"]
    assert not caplog.records


def test_several_worksheets_of_words_do_not_recommend_the_sheet_option(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["台灯"])
    workbook.create_sheet().append(["吊灯"])
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="save each as a separate file"):
        read_entries(tmp_path / "a.xlsx")
