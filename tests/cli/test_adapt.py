import errno
import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from pas_gan import Segmenter
from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.cws.adaptation import pipeline, run_directory, teachers
from pas_gan.cws.adaptation.distillation import Distiller, make_gold_examples
from pas_gan.cws.adaptation.run_directory import open_stage_directory
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.corpus import read_segmented_corpus

SAMPLE = FIXTURES / "cws"
RELEASED = Path(__file__).parents[1] / "cws" / "released"
# The bundled model already segments most of the sample's terms correctly, which leaves no room
# for a gain. These rarer terms replace them.
RARE_TERMS = {
    "龟背竹": "琴叶榕",
    "蝴蝶兰": "鹿角蕨",
    "红蜘蛛": "根粉蚧",
    "白粉病": "煤污病",
    "根腐病": "黑腐病",
    "腐叶土": "赤玉土",
    "珍珠岩": "火山岩",
    "缓释肥": "控释肥",
    "多菌灵": "噻虫嗪",
}


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "raw.txt").write_bytes((SAMPLE / "garden_raw.txt").read_bytes() * 30)
    return tmp_path / "raw.txt"


def run_adapt(*arguments):
    return main(["adapt", *map(str, arguments)])


def count_segmented_terms(model, text):
    return sum(word in RARE_TERMS.values() for word in Segmenter.load(model).cut(text))


def test_terms_are_learned_from_raw_text_without_torch(tmp_path):
    text = (SAMPLE / "garden_raw.txt").read_text("utf-8")
    for term, rare_term in RARE_TERMS.items():
        text = text.replace(term, rare_term)
    raw = tmp_path / "raw.txt"
    raw.write_text(text * 30, "utf-8")
    program = (
        "import sys; sys.modules.update(torch=None, allennlp=None);"
        "from pas_gan.cli.main import main; sys.exit(main())"
    )
    model = tmp_path / "model"
    subprocess.run([sys.executable, "-c", program, "adapt", raw, "-o", model], check=True)
    assert count_segmented_terms(model, text) >= count_segmented_terms(None, text) + 6
    assert "赤玉土" in (model / "lexicon.tsv").read_text("utf-8")
    assert "What changed" in (model / "report.html").read_text("utf-8")


def test_insufficient_text_keeps_the_bundled_model_and_warns(tmp_path, capsys):
    assert run_adapt(SAMPLE / "garden_raw.txt", "-o", tmp_path) == 0
    assert "too few to learn from" in capsys.readouterr().err
    assert np.array_equal(Segmenter.load(tmp_path).model.entries, Segmenter.load().model.entries)


def test_labelled_text_and_user_words_are_applied(raw, tmp_path):
    (tmp_path / "labelled").write_text("冬季 需要 注意保暖 。\n", "utf-8")
    (tmp_path / "words").write_text("的环\n", "utf-8")
    options = (
        "--labelled",
        tmp_path / "labelled",
        "--user-dict",
        tmp_path / "words",
        "--force-words",
    )
    assert run_adapt(raw, *options, "-o", tmp_path / "model") == 0
    segmenter = Segmenter.load(tmp_path / "model")
    assert "注意保暖" in segmenter.cut("冬季需要注意保暖。")
    assert "的环" in segmenter.cut("地球的环境")


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def small_model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("start") / "segmenter.model"
    examples = make_gold_examples(read_segmented_corpus(SAMPLE / "news_train.txt"))
    Distiller(epochs=20).distil(examples, HashedNgramModel.create_empty(17)).save(path)
    return path


@pytest.fixture
def small_initial_model(small_model_path, monkeypatch):
    """Replace the bundled model, since saving it would dominate the time of a small job."""
    monkeypatch.setattr(pipeline, "BUNDLED_NGRAM_MODEL", small_model_path)


@pytest.fixture(scope="module")
def adapted_template(tmp_path_factory, small_model_path):
    directory = tmp_path_factory.mktemp("adapted")
    (directory / "raw.txt").write_bytes((SAMPLE / "garden_raw.txt").read_bytes() * 30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "BUNDLED_NGRAM_MODEL", small_model_path)
        assert run_adapt(directory / "raw.txt", "-o", directory / "model") == 0
    return directory / "model"


@pytest.fixture
def adapted(adapted_template, small_initial_model, tmp_path):
    return shutil.copytree(adapted_template, tmp_path / "model")


@pytest.mark.parametrize(
    ("raw_text", "labelled", "message"),
    [
        ("只有一行字。", None, "too few to learn from"),
        ("Nothing here is Chinese but 字.\n" * 900, None, "are Chinese"),
        (json.dumps("今天天气很好") + "\n", None, "--column"),
        ("今日は天気がとてもいいですね。\n" * 2000, None, "is Japanese"),
        (None, "春天要多浇水。\n夏天要遮阴。\n", "not segmented"),
        (
            None,
            "春天 要 多 浇水\n" * 9 + "夏天要遮阴，秋天要施肥\n",
            ":10: this line is not segmented",
        ),
        (None, "春天/t 要/v 浇水/v\n", "remove the tags"),
        (None, "春 天 要 多 浇 水\n" * 9, "after every character"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_invalid_input_leaves_the_outputs_unchanged(
    raw_text, labelled, message, adapted, raw, capsys
):
    previous, options = read_files(adapted), []
    if raw_text:
        raw.write_text(raw_text, "utf-8")
    if labelled:
        options = ["--labelled", raw.with_name("labelled")]
        options[1].write_text(labelled, "utf-8")
    assert run_adapt(raw, *options, "-o", adapted) == 1
    assert message in capsys.readouterr().err
    assert read_files(adapted) == previous


def test_model_below_min_agreement_is_not_saved(adapted, raw, monkeypatch, capsys):
    previous = read_files(adapted)
    monkeypatch.setattr(Distiller, "distil", lambda *arguments: HashedNgramModel.create_empty(8))
    assert run_adapt(raw, "-o", adapted) == 1
    assert "was not saved" in capsys.readouterr().err
    assert read_files(adapted) == previous


def test_corrections_override_pseudo_labels_and_conflicts_are_reported(adapted, raw, capsys):
    garden = raw.read_text("utf-8").split()
    # Each contradicts the teacher's labels for the same line, which occurs 30 times.
    sentences = [
        [words[0] + words[1][0], *filter(None, [words[1][1:]]), *words[2:]]
        for words in Segmenter.load(adapted).cut_many(garden[:12])
        if (words[0] + words[1]).isalpha()
    ]
    lines = [*map(" ".join, sentences), "浇水 1 2 次"]
    raw.with_name("labelled").write_text("\n".join(lines), "utf-8")
    assert run_adapt(raw, "--labelled", raw.with_name("labelled"), "-o", adapted) == 0
    assert Segmenter.load(adapted).cut_many(list(map("".join, sentences))) == sentences
    assert f"labelled:{len(lines)} is segmented as: 浇水 12 次" in capsys.readouterr().err


def test_deleted_lexicon_row_stays_rejected_until_removed_from_the_rejected_file(
    adapted, raw, capsys
):
    def read_mined_words():
        return [row.word for row in run_directory.read_lexicon(adapted / "lexicon.tsv")]

    rows = (adapted / "lexicon.tsv").read_text("utf-8").splitlines(keepends=True)
    remaining_rows = [row for row in rows if not row.startswith("散射光\t")]
    (adapted / "lexicon.tsv").write_text("".join(remaining_rows), "utf-8")
    for _ in range(2):
        assert run_adapt(raw, "-o", adapted) == 0
        assert "散射光" not in read_mined_words() + Segmenter.load(adapted).cut("它喜欢散射光")
    assert capsys.readouterr().err.count("to rejected.txt: 散射光") == 1
    assert (adapted / "rejected.txt").read_text("utf-8") == "散射光\n"
    (adapted / "rejected.txt").write_text("")
    assert run_adapt(raw, "-o", adapted) == 0
    assert "散射光" in read_mined_words()


def test_directory_of_release_0_1_is_read_and_adapted_again(
    small_initial_model, raw, tmp_path, capsys
):
    directory = tmp_path / "model"
    (directory / "pas-gan-stages" / "7f6b51bcd4b3a5c5").mkdir(parents=True)
    shutil.copy(RELEASED / "compact-1.model", directory / "segmenter.model")
    shutil.copy(RELEASED / "lexicon-0.1.tsv", directory / "lexicon.tsv")
    shutil.copy(RELEASED / "adapt-summary-0.1.json", directory / "summary.json")
    assert Segmenter.load(directory).cut("交通部门了解到") == ["交通", "部门", "了解", "到"]
    assert main(["report", str(directory)]) == 0
    assert "红蜘蛛" in capsys.readouterr().out

    (tmp_path / "line.txt").write_text("只有一行字。", "utf-8")
    assert run_adapt(tmp_path / "line.txt", "-o", directory) == 1
    assert (directory / "segmenter.model").read_bytes() == (
        RELEASED / "compact-1.model"
    ).read_bytes()
    assert run_adapt(raw, "-o", directory) == 0
    assert "蝴蝶兰" in Segmenter.load(directory).cut("我的蝴蝶兰开花了")


def test_an_added_row_is_not_overwritten(adapted, raw, capsys):
    with open(adapted / "lexicon.tsv", "a", encoding="utf-8") as lexicon:
        lexicon.write("鹿角蕨\n")
    assert run_adapt(raw, "-o", adapted) == 1
    assert "added rows (鹿角蕨)" in capsys.readouterr().err


def test_corrupt_files_are_rebuilt_and_partial_files_are_removed(adapted, raw, capsys):
    previous = read_files(adapted)
    (stage,) = adapted.rglob("readings.model")
    stage.write_bytes(stage.read_bytes()[:900])
    stage.with_name(".readings.model.3.partial").touch()
    (adapted / "summary.json").write_text('{"version": 1, "fa')
    assert main(["report", str(adapted)]) == 1
    assert "summary.json: is not a valid JSON object" in capsys.readouterr().err
    assert run_adapt(raw, "-o", adapted) == 0
    assert read_files(adapted) == previous
    assert not list(adapted.rglob("*.partial"))


def test_outputs_inherit_the_permissions_of_private_input(adapted, raw):
    raw.write_text(raw.read_text("utf-8") + "私人的一行\n", "utf-8")
    raw.chmod(0o600)
    assert run_adapt(raw, "-o", adapted) == 0
    output_paths = [path for path in adapted.rglob("*") if path.is_file() and path.stat().st_size]
    assert {path.stat().st_mode & 0o077 for path in output_paths} == {0}


def test_input_that_is_also_an_output_is_rejected(adapted, raw):
    previous = read_files(adapted)
    assert run_adapt(raw, "--user-dict", adapted / "lexicon.tsv", "-o", adapted) == 1
    assert read_files(adapted) == previous


def test_unrelated_output_directory_or_file_is_rejected(raw, tmp_path, capsys):
    for output in (tmp_path, raw):
        assert run_adapt(raw, "-o", output) == 1
        assert "was not created by" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [raw]


def test_an_interrupted_job_keeps_the_old_model_and_resumes(
    small_initial_model, raw, tmp_path, monkeypatch
):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    model, uninterrupted = tmp_path / "model", tmp_path / "uninterrupted"
    assert run_adapt(raw, "-o", uninterrupted) == 0
    assert run_adapt(SAMPLE / "garden_raw.txt", "-o", model) == 0
    previous = (model / "segmenter.model").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(Distiller, "distil", raise_interrupt)
        assert run_adapt(raw, "-o", model) == 130
    assert (model / "segmenter.model").read_bytes() == previous

    monkeypatch.setattr(teachers, "load_teacher", raise_interrupt)
    assert run_adapt(raw, "-o", model) == 0
    assert (model / "segmenter.model").read_bytes() == (
        uninterrupted / "segmenter.model"
    ).read_bytes()

    raw.write_text(raw.read_text("utf-8") + "新的一行\n", "utf-8")
    assert run_adapt(raw, "-o", model) == 130, "other text needs the teacher again"


@pytest.mark.end_to_end
def test_daat_training_on_a_source_corpus_resumes_after_a_kill(raw, tmp_path):
    model = tmp_path / "model"
    arguments = [raw, "--source", SAMPLE / "news_train.txt", "-o", model]
    command = [sys.executable, "-m", "pas_gan", "adapt", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        stderr_future = ThreadPoolExecutor().submit(process.stderr.read)
        while process.poll() is None and not list(model.rglob("metrics_epoch_1.json")):
            time.sleep(0.02)
        process.kill()
        stderr_future.result()  # the training subprocess shares this pipe
    assert not list(model.rglob("model.tar.gz"))
    (first_epoch,) = model.rglob("metrics_epoch_0.json")
    modification_time = first_epoch.stat().st_mtime_ns

    assert run_adapt(*arguments) == 0
    assert first_epoch.stat().st_mtime_ns == modification_time
    assert "discriminator" in (model / "report.html").read_text("utf-8")
    assert not np.array_equal(Segmenter.load(model).model.entries, Segmenter.load().model.entries)


def test_full_disk_leaves_the_outputs_unchanged(small_initial_model, raw, tmp_path, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    model = tmp_path / "model"
    assert run_adapt(SAMPLE / "garden_raw.txt", "-o", model) == 0
    previous = read_files(model)
    for owner, name in [(HashedNgramModel, "save"), (Path, "write_bytes")]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, raise_disk_full)
            assert run_adapt(raw, "-o", model) == 1
        assert read_files(model) == previous


def test_report_command_reproduces_the_saved_report(small_initial_model, raw, tmp_path, capsys):
    assert (
        run_adapt(raw, "-o", tmp_path / "model") == main(["report", str(tmp_path / "model")]) == 0
    )
    assert capsys.readouterr().out == (tmp_path / "model" / "report.html").read_text("utf-8")


def test_concurrent_job_on_the_same_directory_is_rejected(raw, tmp_path, capsys):
    with open_stage_directory(tmp_path / "model", "first"):
        assert run_adapt(raw, "-o", tmp_path / "model") == 1
    assert "is locked by another `pas-gan adapt`" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--teacher", "--source"])
def test_teacher_option_with_insufficient_text_is_an_error(option, tmp_path, capsys):
    path = RELEASED / "neural-2.model" if option == "--teacher" else SAMPLE / "news_train.txt"
    assert run_adapt(SAMPLE / "garden_raw.txt", option, path, "-o", tmp_path / "model") == 1
    assert f"{option} would have no effect" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_repeated_labelled_and_user_dict_options_accumulate(small_initial_model, raw, tmp_path):
    sentences = ["冬季 需要 注意保暖 。", "每周 检查叶片 。"]
    user_words = ["的环", "在阳"]
    options = ["--force-words"]
    for option, lines in [("--labelled", sentences), ("--user-dict", user_words)]:
        for index, line in enumerate(lines):
            path = tmp_path / f"{option.lstrip('-')}-{index}.txt"
            path.write_text(line + "\n", "utf-8")
            options += [option, path]
    assert run_adapt(raw, *options, "-o", tmp_path / "model") == 0
    segmenter = Segmenter.load(tmp_path / "model")
    assert [" ".join(segmenter.cut(line.replace(" ", ""))) for line in sentences] == sentences
    assert set(user_words) <= set(segmenter.cut("地球的环境，花在阳台"))
