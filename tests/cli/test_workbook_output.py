"""`-o NAME.xlsx` writes a workbook or is rejected; it never writes text under that name."""

import csv
import io
import os
import pty

import openpyxl
import pytest

from pas_gan.cli.main import main
from tests.support import run_pas_gan, start_pas_gan

TEXTS = {"analyze": "弟が窓を開けた。", "segment": "河水很清"}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_rows(file):
    return list(openpyxl.load_workbook(file).active.values)


@pytest.mark.parametrize("command", TEXTS)
@pytest.mark.parametrize("options", [[], ["--format", "csv"], ["--workers", "2"]])
def test_workbook_has_the_csv_columns_and_keeps_text_as_text(tmp_path, capsys, command, options):
    (tmp_path / "in.csv").write_text(f"id,note,text\n007,=1+1,{TEXTS[command]}\n", "utf-8")
    arguments = [command, "in.csv", "--column", "text"]
    assert main([*arguments, *options, "-o", "out.XLSX"]) == 0
    assert main([*arguments, "--format", "csv"]) == 0
    csv_header = next(csv.reader(io.StringIO(capsys.readouterr().out.lstrip("\ufeff"))))
    header, row = read_rows("out.XLSX")
    assert list(header) == csv_header
    assert row[:3] == ("007", "=1+1", TEXTS[command])


def test_workbook_is_written_to_a_pipe_but_not_to_a_terminal():
    result = run_pas_gan("segment", "--format", "xlsx", stdin="河水很清\n")
    assert read_rows(io.BytesIO(result.stdout))[1][-1] == "河水 很 清"
    controller, terminal = pty.openpty()
    with start_pas_gan("segment", os.devnull, "--format", "xlsx", stdout=terminal) as process:
        assert b"write it with -o NAME.xlsx" in process.communicate(timeout=60)[1]
    os.close(controller)
    os.close(terminal)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["segment", "--format", "jsonl", "-o", "out.xlsx"], "--format jsonl cannot be written"),
        (["analyze", "--format", "xlsx", "-o", "out.xlsx.gz"], "write it with -o NAME.xlsx"),
        (["mine", "-o", "out.xlsx"], "only `analyze`, `segment` and `keywords` write .xlsx"),
    ],
)
def test_other_formats_and_commands_are_rejected(tmp_path, capsys, arguments, message):
    assert main([*arguments, os.devnull]) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_sheet_option_selects_a_worksheet(capsys):
    workbook = openpyxl.Workbook()
    for name, text in {"一月": "first", "二月": "second"}.items():
        sheet = workbook.create_sheet(name)
        sheet.append(["text"])
        sheet.append([text])
    workbook.save("in.xlsx")
    assert main(["segment", "in.xlsx", "--column", "text", "--sheet", "二月"]) == 0
    assert capsys.readouterr().out == "second\n"
