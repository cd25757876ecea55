import datetime
import gzip
import io
import tempfile
import tracemalloc
import zipfile

import openpyxl
import pytest
import xlsxwriter

from pas_gan.io import table_output, workbooks
from pas_gan.io.errors import InputError
from pas_gan.io.reading import read_batches
from pas_gan.io.sources import find_sources
from pas_gan.io.table_output import format_header, format_rows, open_workbook_stream


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def write_sheets(path, **sheets):
    """Write shared strings and row heights, as Excel does."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy/m/d"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.set_row(index, 30)
                sheet.write_row(index, 0, row)


def replace_xml(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert any(old in xml for xml in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml.replace(old, new))


def read_records(path, column="t", **options):
    batches = read_batches(find_sources([path], column=column, **options))
    return [record[1:] for batch in batches for record in batch.iter_records()]


def write_output(path, columns, rows):
    with open(path, "wb") as file, open_workbook_stream(file) as output:
        output.write(format_header(columns, table_format="xlsx"))
        for row in rows:
            output.write(format_rows([row], "xlsx"))


def load_values(path):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]


def measure_peak(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_cells_are_read_as_text_with_their_row_numbers(path):
    rows = [
        ["出力日", datetime.date(2025, 1, 31)],
        [],
        ["v", "T"],
        [7, "朝\r\n夜_x000D_"],
        [0.1 + 0.2],
        [True, "007"],
        [datetime.date(2025, 2, 1), 12],
    ]
    write_sheets(path, data=rows)
    expected = [
        (4, "朝\r\n夜_x000D_", {"v": "7"}),
        (5, "", {"v": "0.3"}),
        (6, "007", {"v": "TRUE"}),
        (7, "12", {"v": "2025-02-01"}),
    ]
    assert read_records(path) == expected
    path.with_suffix(".xlsx.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert read_records(path.with_suffix(".xlsx.gz")) == expected
    assert read_records(path, "2", has_header=False)[0] == (1, "2025-01-31", {"1": "出力日"})


def test_rich_text_is_joined_without_phonetic_readings(path):
    write_sheets(path, data=[["t"], ["雪国"]])
    rich_text = '<r><t>雪</t></r><r><t>国</t></r><rPh sb="0" eb="1"><t>ユキ</t></rPh>'
    replace_xml(path, "<t>雪国</t>", rich_text)
    assert read_records(path) == [(2, "雪国", {})]


def test_formula_without_a_cached_result_is_read_as_its_text(path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["t"])
    workbook.active.append(["=満足"])
    workbook.save(path)
    assert read_records(path) == [(2, "=満足", {})]


def test_worksheet_is_selected_by_column_or_by_name(path):
    write_sheets(path, empty=[], notes=[["説明"]], east=[["t", "u"], ["東"]], west=[["t"], ["西"]])
    assert read_records(path, "u") == [(2, "", {"t": "東"})]
    assert read_records(path, sheet="West") == [(2, "西", {})]
    with pytest.raises(InputError, match=r"'east', 'west' all have .* --sheet"):
        read_records(path)
    with pytest.raises(InputError, match="there is no worksheet 'north'; the worksheets are"):
        read_records(path, sheet="north")


@pytest.mark.parametrize(
    ("old", "new"), [("</sheetData>", ""), ("<v>1</v>", "<v>9</v>"), ("<sheets>", "")]
)
def test_corrupt_workbook_is_an_input_error(path, old, new):
    write_sheets(path, data=[["t"], ["雪"]])
    replace_xml(path, old, new)
    with pytest.raises(InputError, match=r"a\.xlsx: not a valid \.xlsx workbook"):
        read_records(path)
    path.write_text("t\n雪\n", "utf-8")
    with pytest.raises(InputError, match=r"a\.xlsx: not a valid \.xlsx workbook"):
        read_records(path)


def test_reading_memory_is_independent_of_the_row_count(path, monkeypatch):
    monkeypatch.setattr(workbooks, "CHUNK_SIZE", 1000)

    def count_rows(expected):
        batches = read_batches(find_sources([path], column="t"))
        assert sum(len(batch.line_numbers) for batch in batches) == expected

    peaks = []
    for row_count in (800, 8000):
        write_sheets(path, data=[["t"], *([f"感想{n}" * 9] for n in range(row_count))])
        peaks.append(measure_peak(count_rows, row_count))
    assert peaks[1] < 1.3 * peaks[0]


def test_written_text_stays_text(path):
    texts = ["=1+1", "{=A1}", "'引用", "007", "1-2", "https://example.org", " 雪\n", "<r>字</r>"]
    write_output(path, ["t", "p"], [[text, 0.5] for text in texts])
    sheet = openpyxl.load_workbook(path).active
    assert list(sheet.values) == [("t", "p"), *((text, 0.5) for text in texts)]
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


def test_values_that_excel_cannot_store_become_text(path):
    write_output(path, list("tabcd"), [["\x1b\r\n_x0041_", 10**18 + 1, [1], None, "\ud83d"]])
    fields = {"a": "1000000000000000001", "b": "[1]", "c": "", "d": "\ufffd"}
    assert read_records(path) == [(2, "\x1b\r\n_x0041_", fields)]


def test_long_cell_continues_in_the_next_rows(path, caplog):
    text = "𠮷" * 20_000 + "字" * 40_000
    write_output(path, ["n", "t"], [[1, text], [2, "短"]])
    ((_, *rows),) = load_values(path)
    assert [number for number, _ in rows] == [1, None, None, 2]
    assert "".join(piece for _, piece in rows) == text + "短"
    assert "first in row 2 of Sheet1" in caplog.text


def test_full_worksheet_continues_in_a_new_one(path, monkeypatch, caplog):
    monkeypatch.setattr(table_output, "MAX_SHEET_ROWS", 3)
    write_output(path, ["n"], [[1], [2], [3]])
    assert load_values(path) == [[("n",), (1,), (2,)], [("n",), (3,)]]
    assert "continues in Sheet2" in caplog.text


def test_too_many_columns_is_an_error_that_leaves_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with (
        pytest.raises(InputError, match="16,385 columns"),
        open_workbook_stream(io.BytesIO()) as out,
    ):
        out.write(format_rows([["t"], [""] * 16_385], "xlsx"))
    assert not list(tmp_path.iterdir())


def test_writing_memory_is_independent_of_the_row_count(path):
    small, large = (
        measure_peak(write_output, path, ["t"], ([f"感想{n}" * 90] for n in range(row_count)))
        for row_count in (800, 8000)
    )
    assert large < 1.3 * small


def test_strict_open_xml_workbook_is_an_error(path):
    write_sheets(path, a=[["t"], ["甲"]])
    replace_xml(
        path,
        "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        "http://purl.oclc.org/ooxml/spreadsheetml/main",
    )
    with pytest.raises(InputError, match=r"a\.xlsx: Strict Open XML"):
        read_records(path)
