import csv
import io
import os
import sys
import threading

import pytest

from pas_gan.io import terminal
from pas_gan.io.errors import InputError
from pas_gan.io.sources import find_sources
from pas_gan.parallel.job import run_job
from tests.parallel.jobs import TextLengthJob


def run_length_job(*paths, worker_count=1, **options):
    output = io.TextIOWrapper(io.BytesIO())
    run_job(TextLengthJob(), find_sources(paths, **options), output, worker_count)
    return list(csv.reader(io.StringIO(output.buffer.getvalue().decode("utf-8-sig"))))


@pytest.mark.parametrize("worker_count", [1, 2])
def test_output_has_the_union_of_the_input_columns(tmp_path, worker_count):
    (tmp_path / "1.csv").write_text('length,t\n9,"a\nb"\n')
    (tmp_path / "2.jsonl").write_text('{"t": "c"}\n' * 20_000 + '{"t": null, "tags": ["x"]}')
    rows = run_length_job(tmp_path, column="t", worker_count=worker_count)
    assert rows[:2] == [["length", "t", "tags", "length_"], ["9", "a\nb", "", "3"]]
    assert rows[2:] == [["", "c", "", "1"]] * 20_000 + [["", "", '["x"]', "0"]]


def test_empty_file_gives_no_output_and_empty_table_gives_a_header(tmp_path):
    (tmp_path / "a.txt").touch()
    (tmp_path / "a.csv").write_text("t\n")
    assert run_length_job(tmp_path / "a.txt") == []
    assert run_length_job(tmp_path / "a.csv", column="t") == [["t", "length"]]


def test_pipe_is_read_once_without_losing_a_field(tmp_path):
    def run_through_pipe(content):
        os.mkfifo(pipe := tmp_path / f"{len(content)}.jsonl")
        threading.Thread(target=pipe.write_text, args=[content]).start()
        return run_length_job(pipe, column="t")

    assert run_through_pipe('{"t": "ab"}\n') == [["t", "length"], ["ab", "2"]]
    with pytest.raises(InputError, match="the field 'late' first appears after the output header"):
        run_through_pipe('{"t": "a"}\n' * 20_000 + '{"t": "a", "late": 1}\n')


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_bar_is_drawn_only_on_a_terminal(tmp_path, monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(terminal, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    (tmp_path / "a.txt").write_text("a\n" * 1000)
    run_length_job(tmp_path / "a.txt")
    stderr = capsys.readouterr().err
    assert "/2.00k" in stderr if is_terminal else stderr == ""


@pytest.mark.parametrize("file_count", [1, 30])
def test_unbounded_json_keys_are_an_error_with_the_line(tmp_path, file_count):
    for file_index in range(file_count):
        lines = (f'{{"t": "a", "k{file_index}-{n}": 1}}\n' for n in range(3000 // file_count))
        (tmp_path / f"{file_index:02}.jsonl").write_text("".join(lines))
    location = "00.jsonl:1002" if file_count == 1 else "10.jsonl:2"
    with pytest.raises(InputError, match=f"{location}: .*1,003 distinct keys.*--format jsonl"):
        run_length_job(tmp_path, column="t")


def test_many_keys_are_accepted_if_the_objects_share_them(tmp_path):
    fields = "".join(f', "k{n}": 1' for n in range(3000))
    (tmp_path / "a.jsonl").write_text(f'{{"t": "a"{fields}}}\n' * 3)
    assert list(map(len, run_length_job(tmp_path / "a.jsonl", column="t"))) == [3002] * 4
