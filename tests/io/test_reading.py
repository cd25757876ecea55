import csv
import gzip
import io
import json
import os
import pickle
import time
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan.io import lines, tables
from pas_gan.io.errors import InputError
from pas_gan.io.files import read_lines
from pas_gan.io.reading import read_batches, read_text_lines
from pas_gan.io.records import Record
from pas_gan.io.sources import find_sources

CSV_TEXT = 'id,Text\n1,雪が降る\n2,"寒い,\n""とても"""\n3,\n'
TEXTS = ["雪が降る", '寒い,\n"とても"', ""]


def read_records(*paths, **options):
    batches = read_batches(find_sources(paths, **options))
    return [
        record for batch in batches for record in pickle.loads(pickle.dumps(batch)).iter_records()
    ]


@pytest.fixture
def read_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_records(name, **options)

    return write_and_read


def get_texts(records):
    return [record.text for record in records]


def test_record_has_file_line_and_other_fields(read_content):
    assert read_content("a.csv", CSV_TEXT, column="Text") == [
        Record("a.csv", line, text, {"id": str(number)})
        for number, (line, text) in enumerate(zip([2, 3, 5], TEXTS), start=1)
    ]
    (first, second) = read_content(
        "a.jsonl", '{"n": [1], "t": "甲\\n乙"}\n\n{"T": null}', column="t"
    )
    assert first.get_origin() == {"file": "a.jsonl", "line": 1, "record": {"n": [1]}}
    assert (first.text, second) == ("甲\n乙", Record("a.jsonl", 3, "", {}))
    assert read_content("a.txt", "\n乙")[1].get_origin() == {"file": "a.txt", "line": 2}


@pytest.mark.parametrize("read_bytes", [1, 9, 1 << 17])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV_TEXT.replace("\n", "\r\n").rstrip(),
        CSV_TEXT.replace("\n", "\r"),
        'sep=;\nid;Text\n1;雪が降る\n2;"寒い,\n""とても"""\n3;\n',
        'id\tText\n1\t雪が降る\n2\t"寒い,\n""とても"""\n3\t\n',
        'id, Text\n1, 雪が降る\n2, "寒い,\n""とても"""\n3\n',
        "一月の感想,\n,\n\n" + CSV_TEXT + ",\n\n , \n",
        "出力日時,2025-01-31\n" + CSV_TEXT,
        "担当,佐藤\n件数,3件,確定\n" + CSV_TEXT,
        "Text,\n" + CSV_TEXT,
        CSV_TEXT.replace("Text", " ＴＥＸＴ "),
        CSV_TEXT.replace("\n2,", "\n\ufeffid,Text\n2,"),
        CSV_TEXT.replace("降る", "降る,,"),
    ],
)
def test_csv_variants_give_the_same_records(read_content, content, read_bytes, monkeypatch):
    monkeypatch.setattr(lines, "READ_BYTES", read_bytes)
    records = read_content("A.CSV.GZ", gzip.compress(content.encode()), column="text")
    line_break = next(mark for mark in ("\r\n", "\r", "\n") if mark in content)
    assert get_texts(records) == [text.replace("\n", line_break) for text in TEXTS]
    assert [record.fields for record in records] == [{"id": number} for number in "123"]


CELLS = st.text('あ字 ,;"\r\n\x1c\u2028=', max_size=6)


@settings(max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=8), st.sampled_from(",;\t"), st.integers(1, 40))
def test_csv_round_trip_preserves_cells_and_line_numbers(
    tmp_path_factory, rows, delimiter, read_bytes
):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter)
    writer.writerow(["id", "text", "note"])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    expected = []
    for number, (text, note) in enumerate(rows):
        line = len(io.StringIO(content.getvalue(), newline="").readlines()) + 1
        expected.append(Record(str(path), line, text, {"id": str(number), "note": note}))
        writer.writerow([number, text, note])
    path.write_bytes(content.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "READ_BYTES", read_bytes)
        assert read_records(path, column="text") == expected


def test_unusual_tables_lose_no_cell(read_content):
    (record,) = read_content("a.csv", ",x,x,x.1,t\n0,1,2,3,文\n", column="t")
    assert record.fields == {"": "0", "x": "1", "x.2": "2", "x.1": "3"}
    assert get_texts(read_content("a.csv", 't\nt\n""\n\n甲;乙\n', column="t")) == ["t", "", "甲;乙"]
    assert get_texts(read_content("a.csv", "T,t\n大,小\n", column="t")) == ["小"]
    assert get_texts(read_content("a.csv", "t\n" + "長" * 200_000, column="t")) == ["長" * 200_000]
    unquoted = read_content("a.tsv", 'n\tt\n1\t"好"だ\n', column="t", input_format="unquoted-tsv")
    assert get_texts(unquoted) == ['"好"だ']
    headerless = read_content("a.tsv", "2\t好,吃\n0\t难吃\n", column="2", has_header=False)
    assert headerless[0] == Record("a.tsv", 1, "好,吃", {"1": "2"})
    assert get_texts(read_content("a.jsonl", r'{"t": "好\ud83d"}', column="t")) == ["好\ufffd"]
    assert read_content("a.csv", "\n", column="t") == read_content("a.csv", "t\n", column="t") == []


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        ("a.csv", "表\nid;本文\n1;雪\n", None, "a.csv:2: name .* --column; .* are 'id', '本文'$"),
        ("a.csv", "id,本文\n1,text\n2,雪\n", "text", "a.csv:1: there is no column 'text'"),
        ("a.csv", "t,t\n甲,乙\n", "t", "a.csv:1: 2 columns are named 't'"),
        ("a.csv", "n,t\n1,甲\n2,乙,丙\n", "t", "a.csv:3: this row has 3 cells"),
        ("a.csv", 'n,t\n1,甲\n2,"乙\n3,丙\n', "t", 'a.csv:3: a cell of this row starts with "'),
        ("a.tsv", 'n\tt\n1\t"好"だ\n', "t", "a.tsv:2: .* --input-format unquoted-tsv"),
        ("a.tsv", 'n\tt\n1\t"甲\n2\t乙"\n', "t", "a.tsv:2: .* includes the following rows"),
        ("a.jsonl", '{"n": 1, "t": "甲"}', None, "a.jsonl:1: name the key .* are 'n', 't'$"),
        ("a.jsonl", '{"t": ""}\n{"n": 1}', "t", "a.jsonl:2: there is no key 't'"),
        ("a.jsonl", '{"t": 5}', "t", "a.jsonl:1: the value of 't' must be a string"),
        ("a.jsonl", '{"t": ""}\n{"t": "甲', "t", "a.jsonl:2: invalid JSON"),
        ("a.jsonl", '{"t": "甲"}{"t": "乙"}', "t", "a.jsonl:1: not one JSON object"),
        ("a.json", '[{"t": "甲"}]', "t", "a.json:1: this is a JSON array"),
        ("a.txt", "甲", "t", "a.txt: --column needs CSV"),
        ("a.tar.gz", "", None, "is an archive"),
        ("a.XLS", "", "t", "unsupported workbook format; save it as .xlsx"),
        ("a.csv", "人,種類\n兄,text\n姉,画像\n", "text", "a.csv:1: there is no column 'text'"),
        ("a.csv", "n,t\n1,甲\nt,n\n乙,2\n", "t", "a.csv:3: this row is a second header"),
        ("a.csv", "n,s,t\n1,5,甲\nn,t\n2,乙\n", "t", "a.csv:3: this row is a second header"),
        ("a.txt", "店名\t感想\n本店\t静かだ\n", "t", "a.txt:1: .* are '店名', '感想'$"),
        ("a.txt", "甲\n乙\n".encode() + b"\xb1\n", None, "not utf-8 text; .* in line 3$"),
    ],
)
def test_invalid_input_reports_file_and_line(read_content, name, content, column, message):
    with pytest.raises(InputError, match=message):
        read_content(name, content, column=column)


def test_unclosed_quotation_mark_fails_at_max_cell_length(read_content, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELL_LENGTH", 200_000)
    csv.field_size_limit(1000)
    with pytest.raises(InputError, match=r"a\.csv:2: a cell exceeds 200,000 characters"):
        read_content("a.csv", 't\n"' + "甲\n" * 200_000, column="t")


@pytest.mark.parametrize(
    ("format_name", "content"),
    [
        ("JSON Lines", json.dumps({"text": "雪"})),
        ("JSON Lines", json.dumps([{"text": "雪"}], indent=1)),
        ("CSV", CSV_TEXT),
        ("CSV", "编号;评论\nA17;很好\nA18;一般\n"),
        ("TSV", "label\treview\npos\t很好\n"),
        ("TSV", "店名\t感想\n本店\t静かだ\n"),
        ("HTML", "<!DOCTYPE html>\n<p>雪</p>"),
        ("CoNLL-U", "# text = 雪\n1\t雪\t雪\tNOUN\t_\t_\t0\troot\t_\t_\n"),
    ],
)
def test_structured_content_is_rejected_as_plain_text(read_content, format_name, content):
    with pytest.raises(InputError, match=f"this looks like {format_name};.* --input-format text"):
        read_content("a.txt", content)
    assert get_texts(read_content("a.txt", content, input_format="text")) == content.splitlines()


@pytest.mark.parametrize(
    "prose",
    [
        "你好,世界\n再见,朋友\n走吧,回家",
        '{"a": 1} 是一个对象',
        "1\t很好\n0\t很差",
        "\t第一段\n\t第二段",
        "共3,000元\n约5,000元",
    ],
)
def test_prose_is_accepted_as_plain_text(read_content, prose):
    assert get_texts(read_content("a.txt", prose)) == prose.split("\n")


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16", "utf-16le", "utf-16be"])
def test_byte_order_marks_are_removed_from_concatenated_files(read_content, encoding):
    concatenated = "\ufeff今天\n\ufeff\ufeff明天\n".encode(encoding)
    assert get_texts(read_content("a.txt", concatenated, encoding=encoding)) == ["今天", "明天"]
    assert list(read_lines("a.txt", encoding)) == ["今天", "明天"]
    assert read_content("a.txt", "\ufeff".encode(encoding), encoding=encoding) == []


def test_directory_expands_to_its_visible_files(tmp_path):
    files = {"b.txt": "三", "a/1.csv": "t\n一", "a/2": " 二 \n\n", "empty": "", "out/old": "旧"}
    for name, content in (files | {".git/x": "隠", "._b.txt": "隠", "Thumbs.db": "隠"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    os.symlink(tmp_path, tmp_path / "a" / "loop")
    sources = find_sources([tmp_path], column="t", output=tmp_path / "out")
    assert list(read_text_lines(sources)) == ["一", "二", "三"]
    assert len({source.id_prefix for source in sources}) == 4
    with pytest.raises(InputError, match="empty: contains no text"):
        list(read_text_lines(find_sources([tmp_path / "b.txt", tmp_path / "empty"])))


def test_columns_of_all_files_are_validated_before_reading_content(tmp_path):
    (tmp_path / "1.csv").write_text("t\na\n")
    (tmp_path / "2.csv").write_text("u\na\n")
    with pytest.raises(InputError, match=r"2\.csv:1"):
        next(read_batches(find_sources([tmp_path], column="t")))


def test_memory_is_bounded_if_every_read_ends_inside_a_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "READ_BYTES", 1000)

    def measure_peak(row_count):
        (tmp_path / "a.csv").write_text("nnnnnn,t\n" + f'1,"\n{"a" * 94}"\n' * row_count)
        tracemalloc.start()
        batches = read_batches(find_sources([tmp_path / "a.csv"], column="t"))
        assert sum(len(batch.line_numbers) for batch in batches) == row_count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert measure_peak(500) * 2 > measure_peak(5000)


def test_quoted_line_breaks_are_preserved_in_every_cell(read_content):
    (record,) = read_content("a.csv", 'n,t\r\n"上\r下","朝\r\n夜"\r\n', column="t")
    assert record == Record("a.csv", 2, "朝\r\n夜", {"n": "上\r下"})
    assert list(read_text_lines(find_sources(["a.csv"], column="n"))) == ["上", "下"]


@pytest.mark.parametrize("title", ["", "一月の感想\n"])
def test_txt_file_with_the_column_is_a_table(read_content, tmp_path, title):
    records = read_content("a.txt", f"{title}店名\t感想\n本店\t静かだ\n", column="感想")
    assert [(record.text, record.fields) for record in records] == [("静かだ", {"店名": "本店"})]
    (tmp_path / "b.txt").write_text("序\n感想\n以上\n", "utf-8")
    assert get_texts(read_records(".", column="感想")) == ["静かだ", "序", "感想", "以上"]


def test_time_is_linear_in_the_column_count(tmp_path):
    def measure_seconds(column_count):
        names = [f"c{index}" for index in range(column_count)]
        (tmp_path / "a.csv").write_text(f"{','.join(names)}\n" + ("x," * column_count + "\n") * 5)
        start = time.process_time()
        for batch in read_batches(find_sources([tmp_path / "a.csv"], column=names[-1].upper())):
            batch.output_columns = ["other", *names]
            assert batch.get_rows()[0] == ["", *["x"] * column_count]
        return time.process_time() - start

    assert measure_seconds(20_000) < 30 * measure_seconds(2_000)
