"""Both papers' schedules recover from SIGKILL, without rereading the text already consumed."""

import json
import shutil

import pytest
import torch
from allennlp.commands.train import train_model_from_file

from pas_gan.bundled import FIXTURES
from tests.faults import SimulatedCrash
from tests.support import TINY, create_distributed_config, run_allennlp, write_config

CHECKPOINTS = """trainer+: {
    callbacks+: [{type: 'tests.faults.CrashCallback'}],
    checkpointer: {type: 'atomic', save_every_num_batches: 2},
}"""


def assert_same_weights(*runs):
    for name in ("best.th", max(path.name for path in runs[0].glob("model_state_e*_b0.th"))):
        expected, weights = (torch.load(run / name) for run in runs)
        assert all(torch.equal(weights[key], expected[key]) for key in expected)


@pytest.mark.parametrize(
    ("name", "arguments", "size", "phases_by_cycle"),
    [
        ("pas_adv", "epochs=3", TINY, {4: "pretraining", 11: "validator", 21: "adversarial"}),
        ("cws_daat", "size='tiny', base_epochs=2, passes=6", "", {8: "base", 14: "adaptation"}),
    ],
    ids=["pas_adv", "cws_daat"],
)
def test_distributed_run_recovers_from_a_kill_in_each_phase(
    tmp_path, name, arguments, size, phases_by_cycle
):
    config = write_config(
        tmp_path, name, arguments, f"{size}{CHECKPOINTS}, {create_distributed_config()}"
    )
    uninterrupted, killed = tmp_path / "uninterrupted", tmp_path / "killed"
    run_allennlp("train", config, "-s", uninterrupted)
    recover = []
    for cycle_count, phase in phases_by_cycle.items():
        with pytest.raises(AssertionError, match="SIGKILL"):
            run_allennlp(
                "train", config, "-s", killed, *recover, env={"KILL_AFTER": str(cycle_count)}
            )
        epoch = len(list(killed.glob("metrics_epoch_*.json")))
        assert (
            json.loads((uninterrupted / f"metrics_epoch_{epoch}.json").read_text())["phase"]
            == phase
        )
        recover = ["--recover"]
    run_allennlp("train", config, "-s", killed, "--recover")
    assert_same_weights(uninterrupted, killed)


def test_distributed_dry_run_with_different_fields_and_a_checkpoint_interval(tmp_path):
    timer = "trainer+: {checkpointer: {type: 'atomic', save_every_num_seconds: 600}}"
    config = write_config(
        tmp_path, "cws_daat", "size='tiny'", f"{timer}, {create_distributed_config()}"
    )
    train_model_from_file(config, tmp_path / "run", dry_run=True)
    assert list((tmp_path / "run" / "vocabulary").glob("*.txt"))


def test_no_gloo_thread_outlives_a_distributed_run(tmp_path):
    callbacks = "trainer+: {callbacks: [{type: 'tests.faults.GlooThreadCheck'}]}"
    arguments = "size='tiny', epochs=1"
    config = write_config(
        tmp_path, "cws_gcnn", arguments, f"{callbacks}, {create_distributed_config()}"
    )
    train_model_from_file(config, tmp_path / "run")
    assert (tmp_path / "run" / "model.tar.gz").exists()


def assert_recovery_seeks(config, cycle_count, *patterns):
    """Crash after `cycle_count` cycles, corrupt the start of each matching file, and recover."""
    directory = config.parent
    train_model_from_file(config, directory / "uninterrupted")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SimulatedCrash):
        patch.setenv("CRASH_AFTER", str(cycle_count))
        train_model_from_file(config, directory / "stopped")
    for (path,) in map(directory.glob, patterns):
        with open(path, "r+b") as stream:
            stream.write(b"\xff" * 8)
    train_model_from_file(config, directory / "stopped", recover=True)
    assert_same_weights(directory / "uninterrupted", directory / "stopped")


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    ("name", "generated_files"), [("cws_at", []), ("cws_daat", ["stopped/annotated.*"])]
)
def test_chinese_recovery_seeks_to_the_saved_position(tmp_path, name, generated_files):
    raw = tmp_path / "raw.txt"
    raw.write_bytes((FIXTURES / "cws" / "garden_raw.txt").read_bytes() * 100)
    arguments = f"raw='{raw}', size='tiny', base_epochs=1, passes=0.9"
    changes = "data_loader+: {streams+: {target+: {window: 400, batch_size: 200}}}, " + CHECKPOINTS
    config = write_config(tmp_path, name, arguments, changes)
    assert_recovery_seeks(config, 18, "raw.txt", *generated_files)


@pytest.mark.end_to_end
def test_japanese_recovery_seeks_to_the_saved_position(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    raw = shutil.copy(FIXTURES / "ja" / "raw.txt", tmp_path)
    changes = TINY + "data_loader+: {streams+: {raw+: {window: 8}}}, " + CHECKPOINTS
    config = write_config(tmp_path, "pas_self_training", f"raw='{raw}', epochs=3", changes)
    assert_recovery_seeks(config, 17, "raw.txt", "pas_gan/*.knp")
