"""In every command, inputs are protected and failures are reported."""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from functools import partial

import psutil
import pytest

from pas_gan.cli import segment
from pas_gan.cli.main import main
from pas_gan.io.terminal import get_logger
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER
from tests.support import SAMPLE, SAMPLE_DEV, start_pas_gan, wait_until


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def get_error_line(capsys):
    def get_error_line(*arguments):
        assert main(list(map(str, arguments))) == 1
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return get_error_line


@pytest.mark.parametrize(
    "command",
    [
        ["score", "corpus/knp", SAMPLE_DEV],
        ["score", "corpus/id/split_for_pas/dev.id", SAMPLE_DEV],
        ["analyze", "corpus/knp"],
        ["segment", SAMPLE / "id", "--user-dict", "corpus/knp/../knp/sample-dev.knp"],
    ],
)
def test_input_is_not_overwritten_however_it_is_found(command, tmp_path, get_error_line):
    shutil.copytree(SAMPLE, "corpus")
    gold = tmp_path / "corpus/knp/sample-dev.knp"
    assert "is both an input and the output" in get_error_line(*command, "-o", gold)
    assert gold.read_bytes() == SAMPLE_DEV.read_bytes()


def test_standard_streams_can_append_to_any_file_except_the_input(tmp_path):
    def run_with_append(*arguments, stream=1):
        script = f'"$@" {stream}>> log'
        command = ["sh", "-c", script, "sh", sys.executable, "-m", "pas_gan", "segment", *arguments]
        return subprocess.run(command, input=b"new", capture_output=True)

    (tmp_path / "log").write_text("earlier\n")
    (tmp_path / "errors").symlink_to("/dev/stderr")
    assert b"both an input and the output" in run_with_append("log").stderr
    assert (
        run_with_append("-o", "/dev/fd/1").returncode
        == run_with_append("-o", "errors", stream=2).returncode
        == 0
    )
    assert (tmp_path / "log").read_text() == "earlier\nnew\nnew\n"


def test_output_of_a_private_file_is_private(tmp_path):
    (tmp_path / "diary").write_text("今天很好", "utf-8")
    (tmp_path / "diary").chmod(0o600)
    umask = os.umask(0o022)
    assert main(["segment", "diary", "-o", "words"]) == 0
    assert os.umask(umask) == 0o022
    assert (tmp_path / "words").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("argument", ["private/diary", "private", "-"])
def test_output_of_a_file_in_a_private_directory_is_private(tmp_path, argument):
    (tmp_path / "private").mkdir(0o700)
    (diary := tmp_path / "private/diary").write_text("明天下雨", "utf-8")
    diary.chmod(0o644)
    with open(diary) as stdin:
        assert start_pas_gan("segment", argument, "-o", "out", stdin=stdin, umask=0o022).wait() == 0
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "encoding", "expected", "unexpected"),
    [
        (["analyze"], "cp932", "cp932, euc-jp and utf-16", "big5"),
        (["vectors"], "utf-16", "cp932, euc-jp and utf-16", "big5"),
        (["segment"], "utf-16", "gb18030, big5 and utf-16", "cp932"),
        (["mine"], "gbk", "gb18030, big5 and utf-16", "cp932"),
        (["adapt", "-o", "out"], "big5", "gb18030, big5 and utf-16", "cp932"),
        (["score", "text"], "gbk", "gb18030, big5 and utf-16", "cp932"),
        (["score", "--task", "pas", "text"], "cp932", "cp932, euc-jp and utf-16", "big5"),
    ],
)
def test_decoding_error_lists_the_encodings_of_the_commands_language(
    tmp_path, get_error_line, arguments, encoding, expected, unexpected
):
    (tmp_path / "text").write_text("天上白石\n", encoding)
    line = get_error_line(*arguments, "text")
    assert "text: not utf-8 text; name its encoding with --encoding NAME;" in line
    assert expected in line and unexpected not in line


@pytest.mark.parametrize("command", [["segment"], ["adapt", "-o", "out"]])
def test_decoding_error_in_a_word_list_shows_the_per_file_option(tmp_path, get_error_line, command):
    for name in ("text", "词表", "my words"):
        (tmp_path / name).write_text("天上白石\n", "gbk")
    command = [*command, "text", "--user-dict"]
    assert "--encoding 词表=gbk;" in get_error_line(*command, "词表", "--encoding", "gbk")
    assert "--encoding 'my words=gbk';" in get_error_line(*command, "my words", "--encoding", "gbk")
    assert "--encoding 词表=NAME;" in get_error_line(*command, "词表", "--encoding", "text=gbk")


def test_each_input_has_its_own_encoding(tmp_path, capsys, get_error_line):
    (tmp_path / "taipei").mkdir()
    for name, encoding in {"a=1": "gbk", "taipei/b": "big5", "words": "utf-8"}.items():
        (tmp_path / name).write_text("天上白石\n", encoding)
    command = ["segment", "a=1", "taipei", "--user-dict", "words", "--encoding", "gbk"]
    assert main([*command, "--encoding", "taipei/=big5"]) == 0
    assert capsys.readouterr().out == "天上白石\n" * 2
    assert "a=1: not utf-8" in get_error_line(*command, "--encoding", "./a=1=utf-8")


def test_missing_model_key_is_reported_in_one_line(tmp_path, get_error_line):
    with zipfile.ZipFile(BUNDLED_ANALYZER) as original, zipfile.ZipFile("model", "w") as corrupted:
        header = json.loads(original.read("header.json")) | {"metadata": {}}
        for name in original.namelist():
            corrupted.writestr(
                name, json.dumps(header) if name == "header.json" else original.read(name)
            )
    assert "model: the model file lacks the metadata key" in get_error_line(
        "analyze", SAMPLE_DEV, "--model", "model"
    )


def test_out_of_memory_is_reported_in_one_line(monkeypatch, get_error_line):
    import torch

    for allocate in (bytearray, torch.empty):
        monkeypatch.setattr(segment, "run_command", lambda _, allocate=allocate: allocate(1 << 60))
        assert "out of memory" in get_error_line("segment")


def test_errors_escape_control_characters(get_error_line):
    assert "a\\x1b[2J\\x0ab: no such file" in get_error_line("segment", "a\x1b[2J\nb")


@pytest.mark.parametrize("worker_count", [1, 2])
def test_warnings_escape_control_characters(tmp_path, capsys, worker_count):
    (tmp_path / "text").write_text("\x1b[31m" + "川の水が増えて、" * 60 + "橋が流された。", "utf-8")
    assert main(["analyze", "text", "-o", "out", "--workers", str(worker_count)]) == 0
    stderr = capsys.readouterr().err
    assert stderr.startswith("pas-gan: ") and "\x1b" not in stderr


def test_command_escapes_the_messages_of_any_logger_in_the_package(monkeypatch, capsys):
    logger = logging.getLogger("pas_gan.unfiltered")
    monkeypatch.setattr(segment, "run_command", lambda _: logger.info("a%sb", "\x1b]0;\x9b\n"))
    assert main(["segment"]) == 0
    assert capsys.readouterr().err == "pas-gan: a\\x1b]0;\\x9b\\x0ab\n"


def test_library_logger_escapes_messages_for_any_handler(caplog):
    get_logger("pas_gan.filtered").warning("100%% of %s", "\x07")
    assert caplog.messages == ["100% of \\x07"]


def test_usage_errors_escape_control_characters(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["segment", "--\x1b[2J"])
    assert "--\\x1b[2J" in capsys.readouterr().err


def test_command_runs_without_sighup():
    program = (
        "import signal; del signal.SIGHUP\n"
        "from pas_gan.cli.main import main; raise SystemExit(main(['segment']))"
    )
    result = subprocess.run([sys.executable, "-c", program], input=b"a", capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"a\n")


@pytest.mark.parametrize(
    ("handler", "status", "remaining_files"),
    [(signal.SIG_DFL, 129, []), (signal.SIG_IGN, 0, ["out"])],
)
def test_sighup_removes_the_partial_file_unless_it_is_ignored(
    tmp_path, handler, status, remaining_files
):
    set_handler = partial(signal.signal, signal.SIGHUP, handler)
    with start_pas_gan(
        "segment", "-o", "out", stdin=subprocess.PIPE, preexec_fn=set_handler
    ) as process:
        process.stdin.write(b"a\n")
        process.stdin.flush()
        wait_until(lambda: any(path.stat().st_size for path in tmp_path.iterdir()))
        process.send_signal(signal.SIGHUP)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", status)
    assert [path.name for path in tmp_path.iterdir()] == remaining_files


def test_killed_worker_is_reported_in_one_line_without_output(tmp_path):
    with start_pas_gan("segment", "-o", "out", "--workers", 2, stdin=subprocess.PIPE) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 2)
        psutil.Process(process.pid).children()[0].kill()
        _, errors = process.communicate("天气很好\n".encode() * 500_000, timeout=60)
    assert errors == b"pas-gan: a worker was killed, perhaps for lack of memory\n"
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])
