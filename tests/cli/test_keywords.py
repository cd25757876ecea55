import gzip
import json

import openpyxl
import pytest

from pas_gan import Segmenter
from pas_gan.cli.main import main

TEXTS = ["酒店的早餐很丰富，早餐有豆浆。", "", "酒店的泳池很干净"]
INPUTS = {
    "in.txt": "\n".join(TEXTS).encode(),
    "in.txt.gz": gzip.compress("\n".join(TEXTS).encode()),
    "in.csv": "".join(f"{i},{text}\n" for i, text in enumerate(["评论", *TEXTS])).encode(),
    "in.jsonl": "".join(json.dumps({"评论": text}) + "\n" for text in TEXTS).encode(),
}


@pytest.fixture
def run_keywords(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, data in INPUTS.items():
        (tmp_path / name).write_bytes(data)

    def run_keywords(*arguments):
        assert main(["keywords", *arguments]) == 0
        return capsys.readouterr().out.splitlines()

    return run_keywords


def format_expected(text, **options):
    return " ".join(word for word, _, _ in Segmenter.load().extract_keywords(text, **options))


@pytest.mark.parametrize("name", INPUTS)
def test_each_record_gives_one_line(run_keywords, name):
    options = [] if ".txt" in name else ["--column", "评论"]
    lines = run_keywords(name, "--top", "2", *options)
    assert lines == [format_expected(text, count=2) for text in TEXTS]
    assert lines[0].startswith("早餐 ")


def test_json_and_tables_keep_the_record(run_keywords):
    options = ["in.csv", "--column", "评论", "--top", "1"]
    result = json.loads(run_keywords(*options, "--format", "jsonl")[0])
    assert (result["record"], result["keywords"]) == ({"0": "1"}, ["早餐"])
    assert result["weights"][0] > 0
    assert run_keywords(*options, "--format", "csv")[1] == f"1,{TEXTS[0]},早餐"
    run_keywords(*options, "-o", "out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active["C"]][:2] == [
        "keywords",
        "早餐",
    ]


def test_per_file_counts_all_records(run_keywords):
    expected = format_expected("\n".join(TEXTS))
    run_keywords("in.txt", "in.txt.gz", "--per-file", "--workers", "2", "-o", "out.txt")
    with open("out.txt", encoding="utf-8") as lines:
        assert list(lines) == [f"in.txt\t{expected}\n", f"in.txt.gz\t{expected}\n"]
    run_keywords("in.txt", "--per-file", "-o", "out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.values
    assert (header, [row[1] for row in rows]) == (("file", "keyword", "weight"), expected.split())


def test_own_idf_stop_words_and_tags(run_keywords, tmp_path):
    assert run_keywords("in.txt", "--idf-from", "in.txt")[2] == "泳池 干净 酒店"
    (tmp_path / "idf.txt").write_text("酒店 9\n泳池 1\n干净 2\n", "utf-8")
    assert run_keywords("in.txt", "--idf", "idf.txt")[2] == "酒店 干净 泳池"
    (tmp_path / "stop.txt").write_text("酒店\n", "utf-8")
    assert run_keywords("in.txt", "--stop-words", "stop.txt", "--tags", "n,nz")[2] == "泳池"


def test_pipe_cannot_be_read_twice(capsys):
    assert main(["keywords", "--idf-from", "-"]) == 1
    assert "both the input and --idf-from" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["stop.csv", "stop.json", "stop.xlsx"])
def test_stop_words_are_read_from_a_table(run_keywords, tmp_path, name):
    (tmp_path / "stop.csv").write_text("id,word\n1,酒店\n", "utf-8")
    (tmp_path / "stop.json").write_text('["酒店"]', "utf-8")
    workbook = openpyxl.Workbook()
    workbook.active.append(["酒店"])
    workbook.save("stop.xlsx")
    assert run_keywords("in.txt", "--stop-words", name, "--tags", "n")[2] == "泳池"


def test_idf_file_has_its_own_encoding(run_keywords, tmp_path):
    (tmp_path / "idf.txt").write_text("酒店 9\n泳池 1\n干净 2\n", "gbk")
    lines = run_keywords("in.txt", "--idf", "idf.txt", "--encoding", "idf.txt=gbk")
    assert lines[2] == "酒店 干净 泳池"


@pytest.mark.parametrize("option", ["--idf", "--stop-words"])
def test_encoding_error_names_the_word_list(run_keywords, tmp_path, capsys, option):
    (tmp_path / "words.txt").write_text("酒店 9\n", "gbk")
    assert main(["keywords", "in.txt", option, "words.txt"]) == 1
    assert "--encoding words.txt=NAME" in capsys.readouterr().err


def test_tag_must_come_from_the_tagger_or_a_user_word(run_keywords, tmp_path, capsys):
    assert main(["keywords", "in.txt", "--tags", "n,noun"]) == 1
    assert "there is no tag 'noun'" in capsys.readouterr().err
    (tmp_path / "user.txt").write_text("泳池 3 noun\n", "utf-8")
    assert run_keywords("in.txt", "--tags", "noun，nr", "--user-dict", "user.txt")[2] == "泳池"
