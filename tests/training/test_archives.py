"""Archives are self-contained: after fine-tuning, and with unqualified registered names."""

import json
import shutil
import tarfile

import pytest
import torch
from allennlp.commands.train import train_model_from_file

from pas_gan import Segmenter
from pas_gan.io.archives import load_archive
from tests.support import SAMPLE_DEV, build_knp, run_pas_gan, train_tiny_model, write_config

pytestmark = pytest.mark.end_to_end


def test_fine_tuned_archive_loads_without_its_base_archive(adversarial_run, tmp_path):
    base_archive = shutil.copy(adversarial_run / "model.tar.gz", tmp_path / "old.tar.gz")
    base_words = load_archive(base_archive).model.vocab.get_token_to_index_vocabulary("word")
    (tmp_path / "new.knp").write_text(2 * build_knp(("麒麟/名 が/助", 1), ("走る/動", -1)), "utf-8")
    changes = f"""
        model: {{type: 'from_archive', archive_file: '{base_archive}'}},
        train_data_path+: {{labelled: ['{tmp_path}/new.knp', '{SAMPLE_DEV}']}},
    """
    run_directory = train_tiny_model(tmp_path, "pas_adv", "epochs=3", changes)
    base_archive.unlink()

    model = load_archive(run_directory / "model.tar.gz").model
    words = model.vocab.get_token_to_index_vocabulary("word")
    assert "麒麟" in words.keys() - base_words.keys()
    assert base_words.items() <= words.items()
    torch.testing.assert_close(
        dict(model.state_dict()), dict(torch.load(run_directory / "best.th"))
    )


def test_fine_tuned_segmenter_learns_new_characters(tmp_path):
    train_model_from_file(
        write_config(tmp_path, "cws_gcnn", "size='tiny', epochs=1"), tmp_path / "old"
    )
    corpus = tmp_path / "new.txt"
    corpus.write_text("饕餮 魑 魅魍魉\n魑 饕餮\n魅魍魉 饕餮 魑\n" * 100, "utf-8")
    model = f"model: {{type: 'from_archive', archive_file: '{tmp_path}/old/model.tar.gz'}}"
    arguments = f"source='{corpus}', size='tiny', epochs=8"
    train_model_from_file(write_config(tmp_path, "cws_gcnn", arguments, model), tmp_path / "new")
    shutil.rmtree(tmp_path / "old")

    segmenter = Segmenter.load(tmp_path / "new" / "model.tar.gz")
    # Without embeddings for these characters, texts of equal length would get equal boundaries.
    assert segmenter.cut("饕餮魑魅魍魉") == ["饕餮", "魑", "魅魍魉"]
    assert segmenter.cut("魅魍魉饕餮魑") == ["魅魍魉", "饕餮", "魑"]


def test_serialization_directory_loads_like_its_archive(adversarial_run):
    from_directory, from_archive = map(
        load_archive, (adversarial_run, adversarial_run / "model.tar.gz")
    )
    torch.testing.assert_close(from_directory.model.state_dict(), from_archive.model.state_dict())


def test_archive_with_unqualified_type_names_is_exported(adversarial_run, tmp_path):
    with tarfile.open(adversarial_run / "model.tar.gz") as archive:
        archive.extractall(tmp_path / "run")
    config = json.loads((tmp_path / "run" / "config.json").read_text())
    config["dataset_reader"]["type"] = "kwdlc_knp"
    (tmp_path / "run" / "config.json").write_text(json.dumps(config))
    shutil.make_archive(tmp_path / "plain", "gztar", tmp_path / "run")

    result = run_pas_gan("export", tmp_path / "plain.tar.gz", "-o", tmp_path / "model")
    assert result.returncode == 0, result.stderr.decode()
