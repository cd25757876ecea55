import json
from types import SimpleNamespace

import pytest
import torch
from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.training.trainer import TrainerCheckpoint

from pas_gan.io.errors import InputError
from pas_gan.training.checkpoints import AtomicCheckpointer
from pas_gan.training.streams import SeekableReader, StreamConfig, StreamsLoader
from tests.faults import SimulatedCrash
from tests.support import read_metrics

pytestmark = pytest.mark.end_to_end


def build_step(name, **changes):
    return {"name": name, "streams": "a", "optimizer": "adam", "losses": {"fit": 1}} | changes


@pytest.fixture
def config(tmp_path):
    (tmp_path / "a.txt").write_text(" ".join(str(n / 12) for n in range(12)))
    (tmp_path / "b.txt").write_text(" ".join(str(-n / 11) for n in range(11)))
    second_cycle = [
        build_step("pair", streams={"left": "a", "right": "b"}, parameters=["^first"]),
        build_step("split", streams="b", split="split_rows", repeat=3, optimizer="adagrad"),
        build_step("plain", repeat=2, parameters=["^second"], losses=None),
    ]
    return {
        "dataset_reader": {"type": "tests.training.toy.NumbersReader"},
        "train_data_path": {name: str(tmp_path / f"{name}.txt") for name in "ab"},
        "validation_data_path": str(tmp_path / "a.txt"),
        "data_loader": {
            "type": "streams",
            "streams": {"a": {"batch_size": 2}, "b": {"batch_size": 3, "window": 6}},
        },
        "validation_data_loader": {"type": "length_sorted", "batch_size": 5},
        "model": {"type": "toy_two_layer"},
        "trainer": {
            "type": "alternating",
            "optimizers": {"adam": {"type": "adam", "lr": 0.01}, "adagrad": {"type": "adagrad"}},
            "phases": [
                {
                    "name": "one",
                    "epochs": 2,
                    "steps": [build_step("warm", repeat=2)],
                    "keep_best": True,
                },
                {"name": "two", "epochs": 3, "steps": second_cycle, "learning_rate_decay": True},
            ],
            "moving_average": {"decay": 0.9},
            "checkpointer": {"type": "atomic", "save_every_num_batches": 1},
            "callbacks": [
                {"type": "tests.faults.CrashCallback"},
                {"type": "toy_corpus_switch"},
                {"type": "tensorboard", "summary_interval": 1, "should_log_learning_rate": True},
            ],
        },
    }


def train_and_load(config, directory, **options):
    train_model(Params(json.loads(json.dumps(config))), directory, **options)
    return torch.load(max(directory.glob("model_state_e*_b0.th")))


def assert_same_weights(weights, expected):
    assert weights.keys() == expected.keys()
    assert all(torch.equal(weights[name], expected[name]) for name in expected)


def test_update_counts_match_the_schedule(config, tmp_path):
    train_and_load(config, tmp_path / "run")
    metrics = read_metrics(tmp_path / "run")
    # Stream `a` has 6 batches. A cycle of phase one takes 2 of them, and one of phase two takes 3.
    counts = {
        name: metrics[f"training_{name}_updates"] for name in ("warm", "pair", "split", "plain")
    }
    assert counts == {"warm": 2 * 3 * 2, "pair": 3 * 2, "split": 3 * 2 * 3, "plain": 3 * 2 * 2}
    assert metrics["training_a_instances"] == 5 * 12
    assert (tmp_path / "run" / "started.txt").read_text().split() == ["one", "two"]
    assert list((tmp_path / "run" / "log" / "train").iterdir())


def test_momentum_does_not_update_unselected_parameters(config, tmp_path):
    config["trainer"]["checkpointer"]["keep_most_recent_by_count"] = None
    config["trainer"]["phases"] = [
        {"name": "both", "steps": [build_step("both")]},
        {"name": "first", "steps": [build_step("first", parameters=["^first"])]},
    ]
    after = train_and_load(config, tmp_path / "run")
    before = torch.load(tmp_path / "run" / "model_state_e1_b0.th")
    updated = {name for name in after if not torch.equal(after[name], before[name])}
    assert updated == {"first.weight", "first.bias"}


@pytest.mark.parametrize("crash_after", [2, 4, 6, 7, 8, 11])
def test_recovery_matches_an_uninterrupted_run(config, tmp_path, monkeypatch, crash_after):
    expected = train_and_load(config, tmp_path / "uninterrupted")
    monkeypatch.setenv("CRASH_AFTER", str(crash_after))
    with pytest.raises(SimulatedCrash):
        train_and_load(config, tmp_path / "recovered")
    monkeypatch.delenv("CRASH_AFTER")
    assert_same_weights(train_and_load(config, tmp_path / "recovered", recover=True), expected)
    assert_same_weights(
        *(torch.load(tmp_path / name / "best.th") for name in ("recovered", "uninterrupted"))
    )
    for name in ("best_epoch", "training_loss", "training_b_instances"):
        assert (
            read_metrics(tmp_path / "recovered")[name]
            == read_metrics(tmp_path / "uninterrupted")[name]
        )


def test_pretraining_affects_neither_best_weights_nor_early_stopping(config, tmp_path):
    config["model"]["scores"] = [9, 8, 1, 3, 2, 7, 7]
    config["trainer"] |= {"validation_metric": "+score", "patience": 1}
    config["trainer"]["phases"][0] |= {"epochs": 4, "selects": False}
    config["trainer"]["phases"][1]["epochs"] = 9
    train_and_load(config, tmp_path / "run")
    metrics = read_metrics(tmp_path / "run")
    assert (metrics["best_epoch"], metrics["best_validation_score"], metrics["epoch"]) == (3, 3, 4)


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"repeats": 2}, ConfigurationError, "repeats"),
        ({"optimizer": "adamm"}, ConfigurationError, "adamm"),
        ({"streams": "c"}, ConfigurationError, r"\['c'\]"),
        ({"parameters": ["^third"]}, ConfigurationError, "third"),
        ({"losses": {"fitt": 1}}, ConfigurationError, "fitt_loss"),
        ({"losses": {"nan": 1}}, FloatingPointError, "nan_loss is nan in step 'warm'"),
    ],
)
def test_invalid_step_is_reported(config, tmp_path, changes, error, cause):
    config["trainer"]["phases"][0]["steps"][0] |= changes
    with pytest.raises(error, match=cause):
        train_and_load(config, tmp_path / "run")


def test_phase_without_steps_validates_and_updates_nothing(config, tmp_path):
    config["trainer"]["checkpointer"]["keep_most_recent_by_count"] = None
    config["trainer"]["phases"][1] = {"name": "two", "steps": []}
    config["trainer"]["phases"][0] |= {"selects": False}
    after = train_and_load(config, tmp_path / "run")
    assert_same_weights(after, torch.load(tmp_path / "run" / "model_state_e2_b0.th"))
    assert read_metrics(tmp_path / "run")["best_epoch"] == 2

    config["trainer"] |= {"phases": [{"name": "two", "steps": []}], "optimizers": {}}
    train_and_load(config, tmp_path / "idle")
    assert read_metrics(tmp_path / "idle")["best_validation_loss"] > 0


def test_readers_receive_the_trainers_device(config):
    reader = SeekableReader()
    loader = StreamsLoader(reader, config["train_data_path"], {"a": StreamConfig(2)})
    assert reader.device.type == "cpu"
    loader.set_target_device(torch.device("cuda", 1))
    assert reader.device == torch.device("cuda", 1)


def test_empty_corpus_is_reported(config, tmp_path):
    (tmp_path / "b.txt").write_text("")
    config["trainer"]["callbacks"] = []
    with pytest.raises(InputError, match=r"b\.txt: has no training instances"):
        train_and_load(config, tmp_path / "run")


def test_removing_a_checkpoint_keeps_one_with_the_same_prefix(tmp_path):
    checkpointer = AtomicCheckpointer(tmp_path, keep_most_recent_by_count=1)
    for batch in (1, 12):
        state = TrainerCheckpoint({}, {"epochs_completed": 0, "batches_in_epoch_completed": batch})
        checkpointer.save_checkpoint(SimpleNamespace(get_checkpoint_state=lambda s=state: s))
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["model_state_e0_b12.th", "training_state_e0_b12.th"]
