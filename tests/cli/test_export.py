"""`export` delegates to the model, and replaces its output only on success."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from pas_gan.cli import export
from pas_gan.cli.main import main
from tests.support import SAMPLE_DEV, train_tiny_model


class UppercaseModel:
    def export(self, archive, raw, mapper):
        text = " ".join(mapper(str.upper, raw))
        return SimpleNamespace(save=lambda path: Path(path).write_text(text, "utf-8"))


@pytest.fixture
def get_export_error(tmp_path, capsys):
    """Runs a failing export over an existing file, which must be unchanged; returns the error."""

    def get_export_error(*arguments):
        (tmp_path / "model").write_text("older")
        assert main(["export", *map(str, arguments), "-o", str(tmp_path / "model")]) == 1
        assert (tmp_path / "model").read_text() == "older"
        return capsys.readouterr().err.splitlines()[-1]

    return get_export_error


def test_custom_model_receives_the_inputs_that_it_declares(tmp_path, monkeypatch, get_export_error):
    monkeypatch.setattr(
        export, "load_archive", lambda path: SimpleNamespace(model=UppercaseModel())
    )
    raw, archive = tmp_path / "raw.csv", tmp_path / "archive"
    archive.touch()
    raw.write_text("id,text\n1,a股\n2,b超\n", "utf-8")
    arguments = [archive, raw, "--column", "text", "-o", tmp_path / "exported"]
    assert main(["export", *map(str, arguments)]) == 0
    assert (tmp_path / "exported").read_text("utf-8") == "A股 B超"
    assert "needs raw text" in get_export_error(archive)
    assert "without --dev" in get_export_error(
        archive, raw, "--column", "text", "--dev", SAMPLE_DEV
    )

    monkeypatch.setattr(export, "load_archive", lambda path: SimpleNamespace(model=object()))
    assert "has no method `export`" in get_export_error(archive)


def test_generator_rejects_unusable_inputs(adversarial_run, tmp_path, get_export_error):
    (tmp_path / "bare.knp").write_text(
        re.sub("<rel[^>]*>", "", SAMPLE_DEV.read_text("utf-8")), "utf-8"
    )
    assert "no `rel` tag" in get_export_error(adversarial_run, "--dev", tmp_path / "bare.knp")
    (tmp_path / "raw.txt").write_text("雨だ。", "utf-8")
    assert "without raw text" in get_export_error(adversarial_run, tmp_path / "raw.txt")


def test_nan_weights_are_rejected(adversarial_run, tmp_path, get_export_error):
    run_directory = shutil.copytree(adversarial_run, tmp_path / "run")
    weights = torch.load(run_directory / "best.th")
    next(value for name, value in weights.items() if ".encoder." in name).fill_(float("nan"))
    torch.save(weights, run_directory / "best.th")
    assert "does not reproduce the archive's scores" in get_export_error(run_directory)


def test_untraceable_encoder_is_rejected(tmp_path, get_export_error):
    encoder = "generator+:: {encoder: {type: 'gru', hidden_size: 8, bidirectional: true}}"
    assert "pas_distill" in get_export_error(
        train_tiny_model(tmp_path, "pas_gen", "epochs=3", encoder)
    )
