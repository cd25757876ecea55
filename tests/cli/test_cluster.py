import openpyxl
import pytest
from distributed import LocalCluster

from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize(
    ("command", "text"), [("analyze", "雨がやんだ。\n"), ("segment", "雨停了。\n")]
)
def test_second_run_processes_only_unfinished_files(scheduler, tmp_path, capsys, command, text):
    valid_path, invalid_path, output_directory = (
        tmp_path / "good",
        tmp_path / "bad",
        tmp_path / "results",
    )
    valid_path.write_text(text, encoding="utf-8")
    invalid_path.write_bytes(b"\xff")
    arguments = [
        command,
        str(invalid_path),
        str(valid_path),
        "-o",
        str(output_directory),
        "--scheduler",
        scheduler,
    ]

    assert main(arguments) == 1
    assert f"1 of 2 files failed, first: {invalid_path}: not utf-8" in capsys.readouterr().err
    (finished,) = output_directory.glob("[!.]*")
    modified_time = finished.stat().st_mtime_ns

    invalid_path.write_text(text, encoding="utf-8")
    assert main(arguments) == main([command, str(valid_path)]) == 0
    assert [path.read_text("utf-8") for path in output_directory.glob("[!.]*")] == [
        capsys.readouterr().out
    ] * 2
    assert finished.stat().st_mtime_ns == modified_time


def test_output_is_recomputed_for_other_settings_or_another_source(scheduler, tmp_path):
    def run_segment(source, *options):
        arguments = [source, *options, "-o", tmp_path / "results", "--scheduler", scheduler]
        assert main(["segment", *map(str, arguments)]) == 0
        return (tmp_path / "results" / "text.words.txt").read_text("utf-8")

    (tmp_path / "older").mkdir()
    for name, text in {"older/text": "天气很好", "text": "雨停了", "words": "雨停了"}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert run_segment(tmp_path / "text") != "雨停了\n"
    assert run_segment(tmp_path / "text", "--user-dict", tmp_path / "words") == "雨停了\n"
    assert run_segment(tmp_path / "older/text", "--user-dict", tmp_path / "words") == "天气 很 好\n"


def test_directory_layout_and_record_names_are_preserved(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for month in ("may", "june"):
        (tmp_path / "mail" / month).mkdir(parents=True)
        (tmp_path / "mail" / month / "1.csv").write_text("id,text\n7,雨停了\n", encoding="utf-8")
    options = ["--column", "text", "--format", "jsonl", "-o"]
    for _ in range(2):
        assert main(["segment", "mail", *options, "mail/out", "--scheduler", scheduler]) == 0
    assert main(["segment", "mail/may", *options, "local"]) == 0
    assert len(list(tmp_path.glob("mail/out/[!.]*/*"))) == 2
    assert (tmp_path / "mail/out/may/1.csv.jsonl").read_bytes() == (tmp_path / "local").read_bytes()


def test_output_does_not_overwrite_a_word_list(scheduler, tmp_path, capsys):
    for name in ("a", "a.words.txt"):
        (tmp_path / name).write_text("雨停了", encoding="utf-8")
    arguments = [tmp_path / "a", "--user-dict", tmp_path / "a.words.txt", "-o", tmp_path]
    assert main(["segment", *map(str, arguments), "--scheduler", scheduler]) == 1
    assert "a.words.txt: is both an input and the output" in capsys.readouterr().err


def test_mining_on_a_cluster_matches_local_mining(scheduler, capsys):
    arguments = ["mine", str(FIXTURES / "cws" / "garden_raw.txt"), "--min-count", "2"]
    assert main(arguments) == 0
    local_output = capsys.readouterr().out
    assert main([*arguments, "--scheduler", scheduler]) == 0
    assert capsys.readouterr().out == local_output and "蝴蝶兰" in local_output


def test_each_file_gets_its_own_workbook(scheduler, tmp_path):
    (tmp_path / "a").write_text("雨停了", encoding="utf-8")
    arguments = [tmp_path / "a", "--format", "xlsx", "-o", tmp_path / "out"]
    assert main(["segment", *map(str, arguments), "--scheduler", scheduler]) == 0
    (path,) = tmp_path.glob("out/*.xlsx")
    assert "雨停了" in list(openpyxl.load_workbook(path).active.values)[1]


def test_cluster_writes_a_summary_for_each_file(scheduler, tmp_path):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for record_count, path in enumerate(paths, start=1):
        path.write_text("皿が割れた。\n" * record_count, encoding="utf-8")
    options = ["--format", "summary", "-o", str(tmp_path / "out"), "--scheduler", scheduler]
    assert main(["analyze", *map(str, paths), *options]) == 0
    for record_count, path in enumerate(paths, start=1):
        output = (tmp_path / "out" / f"{path.name}.summary.csv").read_text("utf-8-sig")
        assert output.splitlines()[1].startswith(f"problem,{record_count},皿,")
