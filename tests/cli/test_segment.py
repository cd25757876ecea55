import gzip
import json
import os
import subprocess
import sys
import tracemalloc

import openpyxl
import pytest

from pas_gan import Segmenter
from pas_gan.cli.main import main
from pas_gan.cws.inference import output as output_formats
from pas_gan.cws.inference import segmenter
from pas_gan.cws.text import batch
from pas_gan.io import lines as line_reader

LINES = ["我们明天去图书馆。", "", "  ", "型号7 2.5吨", "<b>=2*3</b>\x1c分隔\u2028符"]
TEXT = "\n".join(LINES) + "\n"
COMMAND = [sys.executable, "-m", "pas_gan", "segment"]
CHUNKING_MODULES = (batch, segmenter, output_formats)


def format_expected(lines):
    return "".join(" ".join(Segmenter.load().cut(line)) + "\n" for line in lines)


@pytest.fixture
def run_segment(tmp_path):
    def run_segment(data, *options, name="输入 1.txt"):
        (tmp_path / name).write_bytes(data)
        assert main(["segment", str(tmp_path / name), "-o", str(tmp_path / "out"), *options]) == 0
        return (tmp_path / "out").read_bytes().decode()

    return run_segment


@pytest.mark.parametrize("read_bytes", [1, 7, 1 << 17])
def test_encodings_and_line_endings_give_one_line_per_input_line(
    run_segment, read_bytes, monkeypatch
):
    monkeypatch.setattr(line_reader, "READ_BYTES", read_bytes)
    words = format_expected(LINES)
    assert run_segment(TEXT.encode()) == words
    assert run_segment(("\ufeff" + " \r\n".join(LINES)).encode()) == words
    assert run_segment(TEXT.replace("\n", "\r").encode()) == words
    assert run_segment(gzip.compress(TEXT.encode()), name="in.gz") == words
    for encoding in ("gb18030", "utf-16"):
        assert run_segment(TEXT.encode(encoding), "--encoding", encoding) == words
    assert run_segment(b"") == ""


def test_json_lines_have_offsets_and_user_words_with_spaces(run_segment, tmp_path):
    (tmp_path / "words").write_text("7 2.5吨 9 n\n", "utf-8")
    output = run_segment(TEXT.encode(), "--format", "jsonl", "--user-dict", str(tmp_path / "words"))
    records = [json.loads(line) for line in output.split("\n")[:-1]]
    assert len(records) == len(LINES)
    assert "图书馆" in output
    assert records[3] == {
        "file": str(tmp_path / "输入 1.txt"),
        "line": 4,
        "words": ["型号", "7 2.5吨"],
        "offsets": [[0, 2], [2, 8]],
    }


def test_workers_preserve_order(run_segment, monkeypatch):
    monkeypatch.setattr(line_reader, "READ_BYTES", 200)
    text = "".join(f"第{number}行的内容\n" for number in range(500)).encode()
    assert run_segment(text, "--workers", "2") == run_segment(text)


def test_single_characters_option(run_segment, capsys):
    output = run_segment("牛仔裤\n".encode(), "--search", "--single-characters")
    assert output.split() == Segmenter.load().cut_for_search("牛仔裤", single_characters=True)
    assert main(["segment", "--single-characters"]) == 1
    assert "--single-characters needs --search" in capsys.readouterr().err


def test_search_and_pos_in_every_format(run_segment, tmp_path):
    text, bundled = "王小明考上了复旦大学", Segmenter.load()
    table = f"id,评论\n7,{text}\n8,\n".encode()
    words, tags = map(list, zip(*bundled.tag(text)))
    lines = {"--search": bundled.cut_for_search(text), "--pos": map("/".join, zip(words, tags))}
    for option, line in ((option, " ".join(items)) for option, items in lines.items()):
        assert run_segment(f"{text}\n\n".encode(), option) == f"{line}\n\n"
        rows = run_segment(table, option, "--column", "评论", "--format", "csv", name="in.csv")
        assert rows == f"\ufeffid,评论,words\r\n7,{text},{line}\r\n8,,\r\n"
    output = run_segment(table, "--pos", "--column", "评论", "--format", "jsonl", name="in.csv")
    first, second = map(json.loads, output.splitlines())
    assert (first["record"], first["words"], first["tags"]) == ({"id": "7"}, words, tags)
    assert [text[start:end] for start, end in first["offsets"]] == words
    assert second["words"] == second["offsets"] == second["tags"] == []


def test_several_user_dictionaries_soft_or_forced(run_segment, tmp_path):
    (tmp_path / "a").write_text("会所\n", "utf-8")
    (tmp_path / "b").write_text("成员 0\n", "utf-8")
    options = ["--user-dict", str(tmp_path / "a"), "--user-dict", str(tmp_path / "b")]
    text = "社会所有成员".encode("gbk")
    assert run_segment(text, *options, "--encoding", "gbk") == "社会 所有 成 员\n"
    assert run_segment(text, *options, "--encoding", "gbk", "--force-words") == "社 会所 有 成 员\n"


@pytest.mark.parametrize("option", ["--search", "--pos"])
def test_chunking_does_not_change_search_or_pos_output(run_segment, option, monkeypatch):
    text = ("今天，我们去图书馆。" * 20 + "\n好\n").encode()
    expected = [
        run_segment(text, option, "--format", output_format)
        for output_format in ("text", "jsonl", "csv")
    ]
    for module in CHUNKING_MODULES:
        monkeypatch.setattr(module, "CHUNK_LENGTH", 50)
    assert [
        run_segment(text, option, "--format", output_format)
        for output_format in ("text", "jsonl", "csv")
    ] == expected


def test_long_line_gives_one_output_line(run_segment, monkeypatch, tmp_path):
    for module in CHUNKING_MODULES:
        monkeypatch.setattr(module, "CHUNK_LENGTH", 50)
    monkeypatch.setattr(line_reader, "READ_BYTES", 50)
    lines = ["短句", "今天，我们去图书馆。" * 99, " " * 60 + "\t空白之后", " " * 99, "", "末行"]
    assert run_segment("\n".join(lines).encode()) == format_expected(lines)
    tokens = list(map(Segmenter.load().tokenize, lines))
    records = [
        {"file": str(tmp_path / "输入 1.txt"), "line": number}
        | {"words": [token.word for token in line], "offsets": [token[1:] for token in line]}
        for number, line in enumerate(tokens, start=1)
    ]
    expected = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    assert run_segment("\n".join(lines).encode(), "--format", "jsonl") == expected


def test_pipe_output_is_flushed_per_line_in_the_c_locale():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(COMMAND, env=os.environ | {"LC_ALL": "C"}, **pipes) as process:
        for line in LINES[:2]:
            process.stdin.write(f"{line}\n".encode())
            assert process.stdout.readline().decode() == format_expected([line])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gbk.txt", "-o", "out"], "gbk.txt: not utf-8 text; name its encoding with --encoding"),
        (["truncated.txt", "-o", "out"], "truncated.txt: not utf-8 text"),
        (["valid.txt", "-o", "valid.txt"], "both an input and the output"),
        (["valid.txt", "--force-words"], "needs --user-dict"),
        (["valid.txt", "--pos", "--tagger", "gbk.txt"], "not a pas-gan model file"),
        (["valid.txt", "--model", "missing"], "missing: No such file"),
        (["valid.txt", "--model", "."], "is a directory with neither"),
        (["valid.txt", "--model", "gbk.txt"], "not a pas-gan model file"),
    ],
)
def test_input_error_is_one_line_and_modifies_no_file(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    valid = LINES[0].encode()
    files = {"valid.txt": valid, "truncated.txt": valid[:-1], "gbk.txt": LINES[0].encode("gbk")}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert main(["segment", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def encode_record(input_format, text):
    """Return a file with `text` as its only record, its name, and the options that read it."""
    if input_format == "text":
        return f"{text}\n".encode(), "in.txt", []
    if input_format == "csv":
        return f'备注,评论\n{text},"{text}"\n'.encode(), "in.csv", ["--column", "评论"]
    return json.dumps({"备注": text, "评论": text}).encode(), "in.jsonl", ["--column", "评论"]


@pytest.mark.parametrize("input_format", ["csv", "jsonl"])
def test_long_field_matches_the_python_api(run_segment, input_format, monkeypatch):
    for module in CHUNKING_MODULES:
        monkeypatch.setattr(module, "CHUNK_LENGTH", 50)
    text = "雨停了，孩子们去公园。" * 30
    data, name, options = encode_record(input_format, text)
    assert run_segment(data, *options, name=name) == format_expected([text])
    output = run_segment(data, *options, "--pos", "--format", "jsonl", name=name)
    result = json.loads(output)
    assert output == json.dumps(result, ensure_ascii=False) + "\n"
    assert result["record"] == {"备注": text}
    assert list(zip(result["words"], result["tags"])) == Segmenter.load().tag(text)
    assert [text[start:end] for start, end in result["offsets"]] == result["words"]


def measure_segment(tmp_path, input_format, text, options):
    """Return the output size and the peak allocated memory, in bytes, for one record."""
    data, name, input_options = encode_record(input_format, text)
    (tmp_path / name).write_bytes(data)
    arguments = ["segment", str(tmp_path / name), "-o", str(tmp_path / "out")]
    tracemalloc.start()
    try:
        assert main([*arguments, *input_options, *options]) == 0
        return (tmp_path / "out").stat().st_size, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture
def preloaded_segmenter(monkeypatch):
    """Exclude the models' constant memory from measurements."""
    loaded = Segmenter.load()
    loaded.tag("雨停了" * 1000)
    loaded.cut_for_search("雨停了" * 1000)
    monkeypatch.setattr(Segmenter, "load", lambda *arguments, **keywords: loaded)


@pytest.mark.usefixtures("preloaded_segmenter")
@pytest.mark.parametrize("output_format", ["text", "jsonl", "csv"])
@pytest.mark.parametrize(
    ("input_format", "sentence", "options"),
    [
        ("text", "孩子们去公园。", []),
        ("text", "孩子们去动物园", ["--search"]),  # no punctuation, so it cannot be chunked
        ("csv", "孩子们去公园。", ["--pos"]),
        ("jsonl", "孩子们去公园\n", []),
    ],
)
def test_output_and_memory_are_linear_in_the_record_size(
    tmp_path, input_format, sentence, options, output_format, monkeypatch
):
    for module in CHUNKING_MODULES:
        monkeypatch.setattr(module, "CHUNK_LENGTH", 5000)
    options = [*options, "--format", output_format]
    small, large = (
        measure_segment(tmp_path, input_format, sentence * count, options) for count in (2000, 8000)
    )
    # Four times the input. The margin allows for longer offsets; quadratic growth would give 16.
    assert 3.5 * small[0] < large[0] < 4.5 * small[0]
    assert large[1] < 5 * small[1]


@pytest.mark.usefixtures("preloaded_segmenter")
@pytest.mark.parametrize("input_format", ["text", "csv", "jsonl"])
def test_json_result_of_a_long_record_is_streamed(tmp_path, input_format, monkeypatch):
    for module in CHUNKING_MODULES:
        monkeypatch.setattr(module, "CHUNK_LENGTH", 2000)
    text = "孩子们去公园。" * 20_000
    _, peak_bytes = measure_segment(tmp_path, input_format, text, ["--format", "jsonl"])
    # Building the whole result takes about 150 bytes for each character.
    assert peak_bytes < 60 * len(text)


def segment_to_workbook(tmp_path, text):
    data, name, options = encode_record("csv", text)
    (tmp_path / name).write_bytes(data)
    assert main(["segment", str(tmp_path / name), *options, "-o", str(tmp_path / "out.xlsx")]) == 0
    return list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)


def test_workbook_output_has_a_words_column(tmp_path):
    rows = segment_to_workbook(tmp_path, "=价格便宜")
    assert rows == [("备注", "评论", "words"), ("=价格便宜", "=价格便宜", "= 价格 便宜")]


def test_workbook_output_contains_a_long_record_once(tmp_path):
    text = "孩子们去公园。" * 20_000
    _, *rows = segment_to_workbook(tmp_path, text)
    columns = ["".join(filter(None, cells)) for cells in zip(*rows)]
    assert columns == [text, text, format_expected([text]).removesuffix("\n")]
