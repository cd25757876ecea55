import io
import json
import tarfile

import pytest

from pas_gan.bundled import FIXTURES, LOCK_FILE
from pas_gan.cli.main import main
from pas_gan.io import archives
from pas_gan.io.errors import InputError
from tests.support import SAMPLE_DEV


def test_init_does_not_overwrite_modified_files(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path)]) == 0
    config = tmp_path / "training_config" / "pas_gen.jsonnet"
    config.write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "pas_gen.jsonnet: exists and differs" in capsys.readouterr().err
    assert config.read_text() == "mine"


def test_score_infers_the_task_from_the_gold_file(tmp_path, capsys):
    assert main(["score", str(SAMPLE_DEV), str(SAMPLE_DEV)]) == 0
    assert json.loads(capsys.readouterr().out)["zero_f1"] == 1
    (tmp_path / "gold.txt").write_text("雨 停 了\n", encoding="utf-8")
    (tmp_path / "predicted.txt").write_text("雨 停了\n", encoding="utf-8")
    assert main(["score", str(tmp_path / "gold.txt"), str(tmp_path / "predicted.txt")]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] == pytest.approx(2 / 5)


def test_vectors_are_keyed_by_normalized_lemmas(tmp_path, capsys):
    (tmp_path / "raw.txt").write_text("ＰＣを買った。pcを買う。\n", encoding="utf-8")
    command = ["vectors", str(tmp_path / "raw.txt"), "-o", str(tmp_path / "v"), "--dimensions", "4"]
    assert main(command) == 1
    assert "no word occurs 5 times" in capsys.readouterr().err
    assert main([*command, "--min-count", "2"]) == 0
    header, *rows = (line.split() for line in (tmp_path / "v").read_text("utf-8").splitlines())
    assert header == ["4", "4"]
    assert {row[0]: len(row) - 1 for row in rows} == dict.fromkeys(["pc", "を", "買う", "。"], 4)


def write_archive(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def test_archive_is_not_extracted_outside_its_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    archive = write_archive(tmp_path / "a.tar.gz", {"config.json": b"{}", "../escaped": b""})
    with pytest.raises(InputError, match="outside the extraction directory"):
        archives.load_archive(archive)
    assert list(tmp_path.iterdir()) == [archive]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"weights.th": b""}, "it has no config.json"),
        ({"config.json": b"importstr 'secret'"}, "not an AllenNLP archive"),
        ({"config.json": b"\0\0\0{\xff"}, "not an AllenNLP archive"),
        ({"config.json": b'{"dataset_reader": {"type": "theirs"}}'}, "cannot instantiate.*theirs"),
    ],
)
def test_archive_with_an_invalid_config_is_rejected(tmp_path, members, cause):
    with pytest.raises(InputError, match=cause):
        archives.load_archive(write_archive(tmp_path / "a.tar.gz", members))


def test_missing_allennlp_prints_the_install_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(archives, "find_spec", lambda name: None)
    config = json.dumps({"model": {"type": "adversarial_pas"}}).encode()
    archive = write_archive(tmp_path / "a.tar.gz", {"config.json": config})
    assert main(["export", str(archive), "-o", str(tmp_path / "model")]) == 1
    assert f"-m pip install --no-deps -r {LOCK_FILE}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["export", str(SAMPLE_DEV), "-o", "unwritten"], "not an AllenNLP archive"),
        (["score", *[str(SAMPLE_DEV)] * 2, "--training", "unread"], "only to --task cws"),
        (["adapt", str(SAMPLE_DEV), "-o", "unwritten", "--force-words"], "needs --user-dict"),
        (["report", str(FIXTURES)], "not the directory of a training run"),
        (["analyze", str(SAMPLE_DEV), "猫が走る。"], "pass literal text on standard input"),
        (["analyze", str(SAMPLE_DEV), "--encoding", "klingon"], "unknown encoding"),
    ],
)
def test_invalid_argument_is_reported(arguments, cause, capsys):
    assert main(arguments) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "expected_text"), [([], "segment"), (["--version"], "pas-gan 0.")]
)
def test_help_and_version_exit_successfully(arguments, expected_text, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(arguments)
    assert expected_text in capsys.readouterr().out
