"""`pas-gan analyze`"""

import csv
import gzip
import io
import json
import select
import signal
import subprocess
import sys
import textwrap
import time
from functools import partial

import openpyxl
import pandas
import pytest
import rhoknp

from pas_gan import Analyzer
from pas_gan.cli.main import main
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.inference import pipeline, streaming
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER
from pas_gan.pas.inference.parser import BUNDLED_PARSER
from pas_gan.pas.inference.sentence_model import KIND
from pas_gan.pas.output.formats import FORMATS, MAX_LEADING_COLUMNS, MAX_REPEATED_RECORD_LENGTH
from pas_gan.pas.output.restoring import remove_insertions
from tests.pas.predicted import create_scripted_analyzer
from tests.support import SAMPLE_DEV, run_pas_gan

TEXT_FORMATS = [name for name in FORMATS if name != "xlsx"]
TEXT = "母は豆を煮て、父に出した。おいしかった。\n\n明日も作ります。\n"


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "in.txt").write_text(TEXT, encoding="utf-8")
    return tmp_path / "in.txt"


@pytest.fixture
def analyze(capsys):
    """A function that runs the command in process, and returns its stderr or else its stdout."""

    def run_analyze(*arguments):
        status = main(["analyze", *map(str, arguments)])
        output, errors = capsys.readouterr()
        assert (status, errors.count("\n")) in [(0, 0), (1, 1)]
        return errors or output

    return run_analyze


def test_stdin_in_c_locale_matches_python_api():
    c_locale = {"LANG": "C", "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    result = run_pas_gan("analyze", "--document", "file", stdin=TEXT, env=c_locale)
    assert (result.stdout.decode(), result.stderr) == (f"{Analyzer.load().analyze(TEXT)}\n\n", b"")


def test_json_ids_and_offsets_refer_to_input_line(analyze, text_file):
    sentences = [json.loads(line) for line in analyze(text_file, "--format", "jsonl").splitlines()]
    assert [sentence["id"] for sentence in sentences] == ["1-1", "1-2", "3-1"]
    assert TEXT[sentences[1]["start"] : sentences[1]["end"]] == "おいしかった。"


def test_reads_bom_crlf_gzip_and_shift_jis(analyze, text_file, tmp_path):
    content = "\ufeff" + TEXT.replace("\n", " \r\n").rstrip()
    (tmp_path / "私の 文.txt.gz").write_bytes(gzip.compress(content.encode()))
    (tmp_path / "old.txt").write_text(TEXT, encoding="shift_jis")
    expected = analyze(text_file, "--format", "knp")
    assert analyze(tmp_path / "私の 文.txt.gz", "--format", "knp") == expected
    assert analyze(tmp_path / "old.txt", "--format", "knp", "--encoding", "shift_jis") == expected
    assert "old.txt: not utf-8 text; name its encoding with --encoding" in analyze(
        tmp_path / "old.txt"
    )


@pytest.mark.parametrize("output_format", TEXT_FORMATS)
def test_empty_file_gives_empty_output(analyze, tmp_path, output_format):
    (tmp_path / "empty.txt").touch()
    assert analyze(tmp_path / "empty.txt", "--format", output_format) == ""


def test_knp_in_text_file_requires_input_format(analyze, tmp_path):
    (tmp_path / "parsed.txt").write_bytes(SAMPLE_DEV.read_bytes())
    assert "parsed.txt:3: this looks like KNP" in analyze(tmp_path / "parsed.txt")
    assert analyze(tmp_path / "parsed.txt", "--input-format", "knp") == analyze(SAMPLE_DEV)


@pytest.mark.parametrize("output_format", ["table", "html"])
def test_workers_preserve_output_order(analyze, text_file, monkeypatch, output_format):
    arguments = [text_file, SAMPLE_DEV, text_file, "--format", output_format]
    monkeypatch.setattr(pipeline, "MAX_CHUNK_SENTENCES", 2)
    assert analyze(*arguments, "--workers", 2) == analyze(*arguments)


def test_invalid_model_gives_one_line_error(analyze, text_file, tmp_path):
    (tmp_path / "partial").write_bytes(BUNDLED_ANALYZER.read_bytes()[:-100])
    ModelFile(KIND, 99, {}, {}).save(tmp_path / "newer")
    expected_messages = {
        tmp_path / "none": "No such file",
        tmp_path: "Is a directory",
        tmp_path / "partial": "truncated",
        tmp_path / "newer": "has format version 99",
        BUNDLED_PARSER: "holds a Japanese parser model",
    }
    for model, message in expected_messages.items():
        assert f"{model}: {message}" in analyze(text_file, "--model", model)


def test_encoder_requires_model_with_pretrained_encoder(analyze, text_file, tmp_path):
    assert "no pretrained encoder" in analyze(text_file, "--encoder", tmp_path)


def test_output_cannot_overwrite_input(analyze, text_file, tmp_path):
    (tmp_path / "link").symlink_to(text_file)
    assert "both an input and the output" in analyze(text_file, "-o", tmp_path / "link")
    assert text_file.read_text("utf-8") == TEXT


def test_failure_preserves_existing_output(analyze, text_file, tmp_path):
    (tmp_path / "bad.knp").write_text("* 0D\n", encoding="utf-8")
    (tmp_path / "out").write_text("earlier")
    assert "bad.knp:1:" in analyze(text_file, tmp_path / "bad.knp", "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.knp", "in.txt", "out"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_gives_one_line_error(analyze, text_file):
    assert analyze(text_file, "-o", "/dev/full") == "pas-gan: No space left on device\n"


def start_analyze_process(*arguments):
    command = [sys.executable, "-m", "pas_gan", "analyze", *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # A shell's background job ignores SIGINT, and child processes inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, preexec_fn=restore_sigint, **pipes)


def test_text_output_is_flushed_while_stdin_is_open():
    with start_analyze_process("--format", "jsonl") as process:
        for line in ["風が吹く。", "戸が鳴る。"]:
            process.stdin.write(f"{line}\n".encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["text"] == line


def test_knp_output_is_flushed_while_stdin_is_open():
    with start_analyze_process("--format", "jsonl", "--input-format", "knp") as process:
        for sentence in Analyzer.load().analyze("風が吹く。戸が鳴る。"):
            process.stdin.write(sentence.to_knp().encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["text"] == sentence.text


def test_closed_stdout_is_not_an_error(text_file):
    text_file.write_text(TEXT * 3000, encoding="utf-8")
    with start_analyze_process(text_file) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("signal_number", "workers"), [(signal.SIGINT, "1"), (signal.SIGTERM, "2")]
)
def test_interrupt_leaves_no_output_file(text_file, tmp_path, signal_number, workers):
    text_file.write_text(TEXT * 50_000, encoding="utf-8")
    with start_analyze_process(text_file, "-o", tmp_path / "out", "--workers", workers) as process:
        while process.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".out*")):
            time.sleep(0.05)
        process.send_signal(signal_number)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal_number)
    assert list(tmp_path.iterdir()) == [text_file]


def test_chunk_size_is_bounded_by_text_length(analyze, text_file, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        streaming.AnalysisJob, "process_unit", lambda _, chunk: sizes.append(len(chunk)) or ""
    )
    text_file.write_text(("あ" * 199 + "。\n") * 450, encoding="utf-8")
    analyze(text_file)
    assert sizes == [200, 200, 50]


def parse_json_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_multiple_files_have_distinct_sentence_ids(analyze, text_file, tmp_path):
    (tmp_path / "more.txt").write_text("\n馬が走る。", encoding="utf-8")
    files = text_file, tmp_path / "more.txt"
    results = parse_json_lines(analyze(*files, "--format", "jsonl"))
    assert len({result["id"] for result in results}) == 4
    assert (results[-1]["file"], results[-1]["line"]) == (str(files[1]), 2)
    knp = analyze(*files, "--format", "knp")
    assert len({rhoknp.Sentence.from_knp(f"{s}EOS\n").sid for s in knp.split("EOS\n")[:-1]}) == 4


@pytest.fixture
def review_arguments(tmp_path):
    rows = [
        ["id", "本文"],
        ["a", "蓋が割れた。\n店は交換しない。"],
        ["b", ""],
        ["c", "=1+1を入れた。"],
    ]
    with open(tmp_path / "reviews.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return tmp_path / "reviews.csv", "--column", "本文"


def test_csv_has_one_row_per_event_with_input_columns(analyze, review_arguments):
    output = analyze(*review_arguments, "--format", "csv")
    assert output.startswith("\ufeffid,本文,file,line,")
    rows = list(csv.DictReader(io.StringIO(output[1:], newline="")))
    assert [(row["id"], row["line"], row["lemma"], row["negated"]) for row in rows] == [
        ("a", "2", "割れる", "false"),
        ("a", "2", "交換する", "true"),
        ("b", "4", "", ""),
        ("c", "5", "入れる", "false"),
    ]
    assert rows[0]["ガ"] == "蓋"
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_every_record_has_result_with_its_fields(analyze, review_arguments):
    results = parse_json_lines(analyze(*review_arguments, "--format", "jsonl"))
    assert [result["record"] for result in results] == [{"id": name} for name in "aabc"]
    assert (results[2]["text"], set(results[2])) == ("", set(results[0]))


@pytest.mark.parametrize(
    ("unit", "sentence_counts"), [("line", [1, 2, 1]), ("paragraph", [3, 1]), ("file", [4])]
)
def test_document_unit_sets_document_boundaries(
    analyze, text_file, monkeypatch, unit, sentence_counts
):
    analyzer = create_scripted_analyzer({})
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    text = "朝だ。\n鳥が鳴く。風が吹く。\n \n\n夜だ。\n"
    text_file.write_text(text, encoding="utf-8")
    assert analyze(text_file, "--document", unit, "--format", "restored") == text
    assert [len(document.sentences) for document in analyzer.model.documents] == sentence_counts


MAIL = (
    "先日注文した加湿器が昨日届きましたが、箱を開けると給水タンクの蓋が割れていました。"
    "写真を添付しますので、新しい部品をできるだけ早く自宅まで送っていただけますか。"
    "壊れた部品は、新しいものが届いてから着払いで返送したいと考えています。"
)


@pytest.mark.parametrize("options", [[], ["--document", "paragraph"], ["--document", "file"]])
def test_hard_wrapped_lines_are_joined(analyze, text_file, options):
    wrapped = "".join(f"{line}\n" for line in textwrap.wrap(MAIL, 20))
    text_file.write_text(wrapped, encoding="utf-8")
    results = parse_json_lines(analyze(text_file, "--format", "jsonl", *options))
    assert [result["id"] for result in results] == ["1-1", "1-2", "1-3"]
    assert "".join(result["text"] for result in results).replace("\n", "") == MAIL
    assert results[0]["predicates"][-1]["arguments"]["ガ"]["full_text"] == "給水タンクの蓋"
    assert remove_insertions(analyze(text_file, "--format", "restored", *options)) == wrapped
    by_line = parse_json_lines(analyze(text_file, "--format", "jsonl", "--document", "line"))
    assert {result["line"] for result in by_line} == set(range(1, wrapped.count("\n") + 1))


def test_knp_documents_are_grouped_by_sentence_id(analyze, text_file, tmp_path, monkeypatch):
    (tmp_path / "in.knp").write_text(analyze(text_file, "--format", "knp"), encoding="utf-8")
    analyzer = create_scripted_analyzer({})
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    assert parse_json_lines(analyze(tmp_path / "in.knp", "--format", "jsonl"))[0]["line"] == 1
    ids = [[s.id for s in document.sentences] for document in analyzer.model.documents]
    assert ids == [["1-1", "1-2"], ["3-1"]]


def test_multi_part_document_matches_python_api(analyze, text_file):
    text = TEXT * 90
    text_file.write_text(text, encoding="utf-8")
    expected = Analyzer.load().analyze(text)
    results = parse_json_lines(analyze(text_file, "--document", "file", "--format", "jsonl"))
    assert results == [{"file": str(text_file), "line": 1} | s.to_json() for s in expected]
    options = "--document", "file", "--format", "restored", "--min-probability", 0
    restored = analyze(text_file, *options)
    assert restored == expected.restore(0) != text == remove_insertions(restored)


@pytest.mark.parametrize("output_format", TEXT_FORMATS)
def test_min_probability_applies_to_every_format(analyze, text_file, output_format):
    arguments = text_file, "--format", output_format, "--min-probability"
    assert len(analyze(*arguments, 1)) < len(analyze(*arguments, 0))


def test_command_runs_through_analyzer(analyze, text_file, monkeypatch):
    class CountingAnalyzer(Analyzer):
        def analyze_parts(self, parts):
            document_ids.extend(part.document_id for part in parts)
            return super().analyze_parts(parts)

    document_ids, analyzer = [], CountingAnalyzer.load()
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    analyze(text_file)
    assert document_ids == ["1", "2", "3"]


def write_record(path, record):
    """Write `record` as CSV or JSON Lines, and return the arguments that read its 本文 field."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([record, record.values()])
        else:
            file.write(json.dumps(record, ensure_ascii=False) + "\n")
    return path, "--column", "本文"


def parse_csv(output):
    return list(csv.DictReader(io.StringIO(output.removeprefix("\ufeff"), newline="")))


SENTENCE = "猫が窓辺で眠った。"
# Each function returns a record whose size is proportional to its argument.
GROWING_RECORDS = {
    "long_text": lambda size: {"id": "a", "本文": SENTENCE * size},
    "long_field": lambda size: {"note": "memo " * 10 * size, "本文": SENTENCE * size},
    "many_columns": lambda size: {f"q{i}": "" for i in range(8 * size)} | {"本文": SENTENCE * size},
}


@pytest.mark.parametrize("shape", GROWING_RECORDS)
@pytest.mark.parametrize("output_format", TEXT_FORMATS)
def test_output_size_is_linear_in_record_size(analyze, tmp_path, shape, output_format):
    sizes = []
    for sentence_count in (300, 900):
        arguments = write_record(tmp_path / "in.csv", GROWING_RECORDS[shape](sentence_count))
        sizes.append(len(analyze(*arguments, "--format", output_format)))
    assert 2.5 < sizes[1] / sizes[0] < 3.3


@pytest.mark.parametrize("output_format", TEXT_FORMATS)
def test_output_size_is_linear_in_chain_length(analyze, tmp_path, monkeypatch, output_format):
    analyzer = create_scripted_analyzer({"眠った": {"ガ": "著者"}}, {}, {"私": {"=": "著者"}})
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    sizes = []
    for mention_count in (80, 240):
        text = "私は眠った。" * mention_count
        assert list(map(len, analyzer.analyze(text).chains)) == [1 + mention_count]
        (tmp_path / "in.txt").write_text(text, encoding="utf-8")
        sizes.append(len(analyze(tmp_path / "in.txt", "--format", output_format)))
    assert 2.5 < sizes[1] / sizes[0] < 3.3


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_long_record_is_written_once_and_then_abridged(analyze, tmp_path, suffix):
    fields = {"id": "a7", "note": "memo " * 500, "date": "2026-05-01"}
    arguments = write_record(tmp_path / f"in{suffix}", fields | {"本文": SENTENCE * 300})
    first, *others = parse_csv(analyze(*arguments, "--format", "csv"))
    assert (first["note"], first["本文"], len(others)) == (fields["note"], SENTENCE * 300, 299)
    columns = "id", "note", "date", "本文", "line", "lemma"
    assert {tuple(map(row.get, columns)) for row in others} == {
        ("a7", "", "2026-05-01", "", first["line"], "眠る")
    }
    results = parse_json_lines(analyze(*arguments, "--format", "jsonl"))
    abridged_fields = {"id": "a7", "date": "2026-05-01"}
    assert [result["record"] for result in results] == [fields] + [abridged_fields] * 299


def test_nested_json_value_counts_toward_record_length(analyze, tmp_path):
    fields = {"id": 7, "embedding": [0.125] * 500}
    arguments = write_record(tmp_path / "in.jsonl", fields | {"本文": SENTENCE * 2})
    results = parse_json_lines(analyze(*arguments, "--format", "jsonl"))
    assert [result["record"] for result in results] == [fields, {"id": 7}]


@pytest.mark.parametrize(("excess_length", "is_repeated"), [(0, True), (1, False)])
def test_record_is_repeated_up_to_length_limit(analyze, tmp_path, excess_length, is_repeated):
    text, separator_count = SENTENCE * 2, 2
    note = "x" * (MAX_REPEATED_RECORD_LENGTH - len(text) - separator_count + excess_length)
    arguments = write_record(tmp_path / "in.csv", {"note": note, "本文": text})
    rows = parse_csv(analyze(*arguments, "--format", "csv"))
    assert [row["note"] for row in rows] == [note, note if is_repeated else ""]


def test_long_record_without_events_has_one_row(analyze, tmp_path):
    arguments = write_record(tmp_path / "in.csv", {"id": "a", "本文": "ああ！" * 600})
    (row,) = parse_csv(analyze(*arguments, "--format", "csv"))
    assert (row["本文"], row["lemma"]) == ("ああ！" * 600, "")


def test_very_wide_table_follows_result_columns(analyze, tmp_path):
    answers = {f"q{index}": "yes" for index in range(MAX_LEADING_COLUMNS)}
    record = {"id": "a", "lemma": "input"} | answers | {"本文": SENTENCE * 2}
    output = analyze(*write_record(tmp_path / "in.csv", record), "--format", "csv")
    assert output.startswith("\ufefffile,line,sentence_id,")
    table = pandas.read_csv(io.StringIO(output))
    assert table.loc[0, list(record)].tolist() == list(record.values())
    assert table[["id", "lemma_"]].to_numpy().tolist() == [["a", "眠る"]] * 2
    assert table["本文"].isna().tolist() == [False, True]


def read_workbook(path):
    header, *rows = openpyxl.load_workbook(path).active.iter_rows()
    return [{name.value: cell for name, cell in zip(header, row)} for row in rows]


@pytest.mark.parametrize("worker_count", [1, 2])
def test_xlsx_output_has_csv_rows_with_typed_cells(
    analyze, review_arguments, tmp_path, worker_count
):
    assert (
        analyze(*review_arguments, "-o", tmp_path / "events.xlsx", "--workers", worker_count) == ""
    )
    rows = read_workbook(tmp_path / "events.xlsx")
    csv_rows = parse_csv(analyze(*review_arguments, "--format", "csv"))
    assert list(rows[0]) == list(csv_rows[0])
    assert [[row[name].value for name in ("id", "line", "lemma", "negated")] for row in rows] == [
        ["a", 2, "割れる", False],
        ["a", 2, "交換する", True],
        ["b", 4, None, None],
        ["c", 5, "入れる", False],
    ]
    assert rows[0]["ガ_probability"].value == float(csv_rows[0]["ガ_probability"])
    assert (rows[-1]["本文"].value, rows[-1]["本文"].data_type) == ("=1+1を入れた。", "s")


def test_xlsx_output_writes_long_record_once(analyze, tmp_path):
    arguments = write_record(tmp_path / "in.csv", {"id": "007", "本文": SENTENCE * 300})
    assert analyze(*arguments, "-o", tmp_path / "events.xlsx") == ""
    rows = read_workbook(tmp_path / "events.xlsx")
    cells = [(row["id"].value, row["本文"].value) for row in rows]
    assert cells == [("007", SENTENCE * 300)] + [("007", None)] * 299
