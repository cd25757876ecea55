"""The model with an adapted encoder, bridging and named entities: from training to inference."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from transformers import BertConfig, BertModel, BertTokenizerFast

from pas_gan import Analyzer, InputError
from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.io.archives import load_archive
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.components.document import TaughtDocumentsReader
from pas_gan.pas.document.document import Document, NamedEntity
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA
from pas_gan.pas.features.document import split_into_windows, strip_annotations
from pas_gan.pas.inference import document_model
from pas_gan.pas.inference.document_model import FORMAT_VERSION, KIND, DocumentModel
from pas_gan.pas.text.morphology import tokenize_text
from tests.support import read_metrics, write_config

pytestmark = pytest.mark.end_to_end

CORPUS = (FIXTURES / "ja" / "documents" / "knp" / "documents-train.knp").read_text("utf-8")
RAW_TEXT = (FIXTURES / "ja" / "documents" / "raw.txt").read_text("utf-8").replace("\n", "")
TEXT = "兄は自転車を買った。毎朝、駅まで乗っている。"
OVERRIDES = (
    "size:: {layers: 1, encoder: 24, phrases: 24, pairs: 24}, dropout:: 0,"
    "trainer+: {callbacks: [], checkpointer: null, optimizers+: {adam+: {lr: 0.01}}},"
)


def save_encoder(directory, seed):
    directory.mkdir()
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(CORPUS) - set(" \n"))]
    (directory / "vocab.txt").write_text("\n".join(subwords), encoding="utf-8")
    BertTokenizerFast(str(directory / "vocab.txt")).save_pretrained(directory)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    torch.manual_seed(seed)
    config = BertConfig(vocab_size=len(subwords), num_hidden_layers=2, **sizes, **dropout)
    BertModel(config).save_pretrained(directory)
    return directory


def write_accurate_config(directory, arguments):
    """In the corpus, each relative is a `PERSON` who belongs to the author."""
    corpus_path = directory / "train.knp"
    tags = r'\1 <rel type="ノ" target="著者"/><NE:PERSON:\2>\n\2 '
    corpus_path.write_text(re.sub(r"(\+ \d+D)\n([兄姉弟妹父母]) ", tags, CORPUS), "utf-8")
    paths = f"train_data_path: {{labelled: '{corpus_path}'}}, validation_data_path: '{corpus_path}'"
    overrides = OVERRIDES + paths + ", features+:: {word: 16}, batch_size:: 6, main+:: {passes: 20}"
    arguments += f", model_name='{directory}/encoder', layers=1, rank=2, learning_rate=0.01"
    return write_config(directory, "pas_document_accurate", arguments, overrides)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("accurate")
    save_encoder(directory / "encoder", seed=0)
    train_model_from_file(write_accurate_config(directory, "epochs=1"), directory / "run")
    arguments = [directory / "run", "--dev", directory / "train.knp", "--dev-documents", 3]
    assert main(["export", *map(str, arguments), "-o", str(directory / "accurate.model")]) == 0
    return directory


@pytest.fixture(scope="module")
def model_file(directory):
    return ModelFile.load(directory / "accurate.model", KIND, FORMAT_VERSION)


@pytest.fixture(scope="module")
def archive(directory):
    return load_archive(directory / "run")


def test_model_learns_bridging_and_named_entities(directory):
    metrics = read_metrics(directory / "run")
    assert metrics["best_validation_bridging_f1"] > 0.8
    assert metrics["best_validation_entity_f1"] > 0.8


def test_archive_stores_adapters_without_pretrained_weights(directory):
    keys = [key for key in torch.load(directory / "run" / "best.th") if "transformer_model" in key]
    assert len(keys) == 12
    assert all(re.search(r"layer\.0\..*\.(up|down)\.weight$", key) for key in keys)


def test_owners_and_entities_are_separate_from_frames(directory):
    analyzer = Analyzer.load(directory / "accurate.model")
    first, second = (sentence.prediction for sentence in analyzer.analyze("😀" + TEXT))
    assert first.named_entities == [NamedEntity("PERSON", 1, 2)]
    assert second.named_entities == []
    assert {phrase: link.referent for phrase, link in first.owners.items()} == {0: "著者"}
    assert 0 not in first.predicates | first.event_nouns
    assert first.schema == analyzer.model.schema == DOCUMENT_SCHEMA
    assert [len(analysis) for analysis in analyzer.analyze_many(["", TEXT, " "])] == [0, 2, 0]


def test_each_window_matches_the_archive(model_file, archive):
    sentences = list(tokenize_text(RAW_TEXT * 2))
    (predictions,) = DocumentModel(model_file).predict([Document("", sentences)])
    windows = list(split_into_windows([len(sentence.morphemes) for sentence in sentences]))
    assert len(windows) > 2
    differences = []
    for start, target_start, end in windows:
        # The context has the phrases that were predicted where it was a target, without heads.
        context = [
            strip_annotations(p.sentence, "phrases") for p in predictions[start:target_start]
        ]
        inputs = [replace(s, phrases=c.phrases) for s, c in zip(sentences[start:], context)]
        instance = archive.dataset_reader.text_to_instance(inputs + sentences[target_start:end])
        (output,) = archive.model.forward_on_instances([instance])
        expected_predictions = output["predictions"][target_start - start :]
        for actual, expected in zip(predictions[target_start:end], expected_predictions):
            assert actual.sentence.get_phrase_spans() == expected.sentence.get_phrase_spans()
            assert actual.named_entities == expected.named_entities
            differences += [
                abs(link.probability - actual.predicates[phrase][case].probability)
                for phrase, frame in expected.predicates.items()
                for case, link in frame.items()
                if link.probability > 0.5
            ]
    assert len(differences) > 20
    assert max(differences) < 0.05  # the exported weights are int8


def test_encoder_is_loaded_from_another_directory(directory, model_file, tmp_path):
    copy = shutil.copytree(directory / "encoder", tmp_path / "copy")
    settings = model_file.metadata["encoder"] | {"model_name": str(tmp_path / "missing")}
    moved = replace(model_file, metadata=model_file.metadata | {"encoder": settings})
    documents = [Document("", list(tokenize_text(TEXT)))]
    expected = DocumentModel(model_file).predict(documents)
    assert DocumentModel(moved, encoder=copy).predict(documents) == expected
    with pytest.raises(InputError, match=r"cannot load the encoder .*missing.* --encoder"):
        DocumentModel(moved)
    with pytest.raises(InputError, match=r"weights of the encoder .*other.* differ"):
        DocumentModel(moved, encoder=save_encoder(tmp_path / "other", seed=1))


def test_missing_extra_is_reported_with_its_install_command(model_file, monkeypatch):
    monkeypatch.setattr(document_model, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'pas_gan\[accurate\]'$"):
        DocumentModel(model_file)


def test_analyze_needs_no_training_library(directory):
    script = (
        "import sys; from pas_gan.cli.main import main;"
        "sys.modules.update(allennlp=None, onnx=None, spacy=None); sys.exit(main(sys.argv[1:]))"
    )
    arguments = ["analyze", "--model", directory / "accurate.model", "--format", "jsonl"]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], input=TEXT.encode(), capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")
    (predicate,) = json.loads(result.stdout.splitlines()[0])["predicates"]
    assert predicate["arguments"]["ガ"]["text"] == "兄"


def test_config_starts_from_the_exported_adapters(directory, archive):
    config_path = write_accurate_config(directory, f"start='{directory}/accurate.model'")
    config = Params.from_file(config_path)
    model = Model.from_params(config["model"], vocab=Vocabulary.from_params(config["vocabulary"]))
    for name, expected in archive.model.state_dict().items():
        tolerance = expected.abs().max().item() / 250
        assert torch.allclose(model.state_dict()[name], expected, atol=tolerance), name


def test_fast_config_distils_bridging_and_entities(directory, tmp_path):
    (tmp_path / "raw.txt").write_text(TEXT, "utf-8")
    arguments = f"teacher='{directory}/run', raw='{tmp_path}/raw.txt', epochs=1"
    config_path = write_config(tmp_path, "pas_document_fast", arguments, OVERRIDES)
    assert train_model_from_file(config_path, tmp_path / "run", return_model=True).entity
    (instance,) = TaughtDocumentsReader(str(directory / "run")).read(tmp_path / "raw.txt")
    targets = instance["examples"].metadata.targets
    assert targets.entity_labels.nonzero()[0].tolist() == [0]
    assert [0, len(DOCUMENT_SCHEMA.cases), 1] in targets.links[targets.link_weights > 0.5].tolist()


def test_teacher_with_other_cases_is_rejected(directory, tmp_path):
    (tmp_path / "raw.txt").write_text(TEXT, "utf-8")
    reader = TaughtDocumentsReader(str(directory / "run"), cases=list(DOCUMENT_SCHEMA.cases))
    with pytest.raises(ConfigurationError, match=r"the teacher has cases .*ノ"):
        list(reader.read(tmp_path / "raw.txt"))
