"""`--format summary`"""

import csv

import openpyxl
import pytest

from pas_gan import Analyzer
from pas_gan.cli.main import main
from pas_gan.pas.inference import pipeline
from pas_gan.pas.output import summary

ANALYZER = Analyzer.load()
REVIEWS = [
    "椅子が壊れた。また椅子が壊れた。",
    "いすがこわれました。",
    "椅子が壊れなかった。",
    "椅子が壊れたら困りますか？",
    "窓口を増やしてください。",
    "バスの本数が少ない。景色がきれいだった。",
    "魚を食べたい。",
]


def count_events(texts):
    rows = summary.summarize_events(ANALYZER.analyze_many(texts))
    return {(row.section, row.argument, row.predicate, row.negated): row.records for row in rows}


def run_summary(capsys, *arguments):
    assert main(["analyze", "--format", "summary", *map(str, arguments)]) == 0
    return capsys.readouterr().out


@pytest.fixture
def review_file(tmp_path):
    (path := tmp_path / "in.txt").write_text("\n".join(REVIEWS), encoding="utf-8")
    return path


def test_events_are_counted_once_per_record():
    assert count_events(REVIEWS) == {
        ("happened", "椅子", "壊れる", True): 1,
        ("happened", "景色", "綺麗だ", False): 1,
        ("problem", "椅子", "壊れる", False): 2,
        ("problem", "バスの本数", "少ない", False): 1,
        ("requested", "窓口", "増やす", False): 1,
        ("wished", "魚", "食べる", False): 1,
    }


def test_wordings_of_one_request_are_counted_together():
    counts = count_events(["売店がほしい。", "売店があればいいのに。"])
    assert counts == {("requested", "売店", "欲しい", False): 2}


def test_vague_rows_follow_specific_ones():
    counts = count_events(["良かった。"] * 3 + ["部屋が広い。"] + ["庭が広い。"] * 2)
    assert [(key[1], count) for key, count in counts.items()] == [("庭", 2), ("部屋", 1), ("", 3)]


@pytest.mark.parametrize("worker_count", [1, 2])
def test_long_record_is_counted_once_across_workers(tmp_path, capsys, monkeypatch, worker_count):
    monkeypatch.setattr(pipeline, "MAX_CHUNK_SENTENCES", 2)
    (path := tmp_path / "in.txt").write_text(
        "皿が割れた。" * 300 + "\n皿が割れた。", encoding="utf-8"
    )
    run_summary(capsys, path, path, "--workers", worker_count, "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["records"], row["example"], row["line"]) == ("4", "皿が割れた。", "1")


def test_workbook_has_every_row_and_table_has_top_rows(review_file, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(summary, "MAX_TABLE_ROWS", 1)
    table = run_summary(capsys, review_file)
    assert "| 2    | 椅子 | ガ | 壊れる |" in table and "本数 " not in table
    assert table.count("1 more rows") == 2
    assert run_summary(capsys, review_file, "-o", tmp_path / "out.xlsx") == ""
    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert (header, len(rows)) == (summary.SummaryRow._fields, 6)
    assert rows[2][:6] == ("problem", 2, "椅子", "ガ", "壊れる", False)


def test_empty_input_gives_empty_summary(tmp_path, capsys):
    (tmp_path / "empty.txt").touch()
    assert run_summary(capsys, tmp_path / "empty.txt") == ""


def test_example_length_is_bounded():
    text = "長い話の後で、" * 20 + "皿が割れた。"
    rows = summary.summarize_events([ANALYZER.analyze(text)])
    (example,) = [row.example for row in rows if row.predicate == "割れる"]
    assert example == "…" + text[-summary.MAX_EXAMPLE_LENGTH :]
