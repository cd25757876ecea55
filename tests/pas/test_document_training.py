import json
from pathlib import Path

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.predictors import Predictor
from transformers import BertConfig, BertModel, BertTokenizerFast

from pas_gan import Analyzer, InputError
from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.io.archives import load_archive
from pas_gan.pas.components.document import KnpDocumentsReader, TaughtDocumentsReader
from pas_gan.pas.inference.calibration import evaluate_documents
from pas_gan.pas.knp.corpus import read_documents
from tests.support import build_knp, read_metrics, write_config

pytestmark = pytest.mark.end_to_end

TRAIN_PATH = FIXTURES / "ja" / "documents" / "knp" / "documents-train.knp"
COMMON_OVERRIDES = (
    "size:: {layers: 1, encoder: 24, phrases: 24, pairs: 24}, dropout:: 0,"
    "trainer+: {callbacks: [], checkpointer: null, optimizers+: {adam+: {lr: 0.01}}},"
)
TEXT = "父は魚を釣った。夕方、台所で焼いた。"


def train_small_model(directory, config_name, arguments, overrides=""):
    """Return the serialization directory."""
    config = write_config(directory, config_name, arguments, COMMON_OVERRIDES + overrides)
    train_model_from_file(config, directory / "run")
    return directory / "run"


def quote_path(path):
    return json.dumps(str(path))


def read_epoch_metrics(run_directory, epoch):
    return json.loads((run_directory / f"metrics_epoch_{epoch}.json").read_text())


def remove_probabilities(record):
    return json.loads(json.dumps(record), parse_float=lambda _: None)


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    """The model is validated on its training data, which it should overfit."""
    overrides = f"validation_data_path: {quote_path(TRAIN_PATH)}, main+:: {{passes: 10}}"
    directory = tmp_path_factory.mktemp("document")
    return train_small_model(directory, "pas_document", "epochs=2", overrides)


@pytest.fixture(scope="module")
def archive_path(run_directory):
    return run_directory / "model.tar.gz"


@pytest.fixture(scope="module")
def analyzer(archive_path):
    """Shared between tests, since an ONNX export takes several seconds."""
    model_path = archive_path.with_name("document.model")
    assert main(["export", str(archive_path), "-o", str(model_path)]) == 0
    return Analyzer.load(model_path)


@pytest.fixture(scope="module")
def predictor(archive_path):
    return Predictor.from_archive(load_archive(archive_path))


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("encoder")
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *"ab父魚台所"]
    (directory / "vocab.txt").write_text("\n".join(subwords), encoding="utf-8")
    BertTokenizerFast(str(directory / "vocab.txt")).save_pretrained(directory)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=12, num_hidden_layers=2, **sizes)).save_pretrained(directory)
    return directory


def test_model_learns_inter_sentence_arguments_and_coreference(run_directory):
    metrics = read_metrics(run_directory)
    for name in ("all_f1", "earlier_sentence_recall", "other_cases_f1", "dependency_f1"):
        assert metrics[f"best_validation_{name}"] > 0.8, name
    assert metrics["best_validation_coreference_f1"] > 0.5


def test_exported_model_reproduces_validation_scores(run_directory, analyzer):
    scores = evaluate_documents(analyzer.model, list(read_documents(TRAIN_PATH)), "phrases")
    metrics = read_metrics(run_directory)
    assert scores == pytest.approx({name: metrics[f"best_validation_{name}"] for name in scores})


@pytest.mark.parametrize("text", [TEXT, TEXT * 30, "兄（9）が 来た😀", "", " "], ids=len)
def test_predictor_matches_exported_model(predictor, analyzer, text):
    actual = predictor.predict_json({"text": text})
    expected = analyzer.analyze(text).to_json()
    if len(expected["sentences"]) > 2:
        # The predictor's second pass has the heads as input, which can change a link.
        actual = [sentence["phrases"] for sentence in actual["sentences"]]
        expected = [sentence["phrases"] for sentence in expected["sentences"]]
    assert remove_probabilities(actual) == remove_probabilities(expected)


def test_gold_tags_do_not_affect_predictions(predictor, analyzer):
    tagged = TRAIN_PATH.read_text("utf-8")
    untagged = "".join(line.partition(" <rel")[0] + "\n" for line in tagged.splitlines())
    assert untagged != tagged
    assert predictor.predict_json({"knp": tagged}) == predictor.predict_json({"knp": untagged})
    assert analyzer.analyze_knp(tagged).to_json() == analyzer.analyze_knp(untagged).to_json()


def test_pseudo_labels_match_teacher_predictions(archive_path, analyzer, tmp_path):
    (tmp_path / "raw.txt").write_text(TEXT, encoding="utf-8")
    (instance,) = TaughtDocumentsReader(str(archive_path)).read(tmp_path / "raw.txt")
    targets = instance["examples"].metadata.targets
    assert targets.head_offsets.tolist() == [2, 1, 0, 2, 1, 0]
    assert targets.is_predicate.round().tolist() == [0, 0, 1, 0, 0, 1]
    weights = dict(zip(map(tuple, targets.links.tolist()), targets.link_weights.tolist()))
    subject = analyzer.analyze(TEXT).predicates[-1].arguments["ガ"]
    assert subject.text == "父"
    subject_candidate = analyzer.model.schema.first_phrase
    assert weights[5, 0, subject_candidate] == pytest.approx(subject.probability, abs=0.01)


def test_distillation_reduces_the_loss_of_a_random_student(archive_path, tmp_path):
    arguments = f"teacher={quote_path(archive_path)}, epochs=3"
    student = train_small_model(tmp_path, "pas_document_distill", arguments)
    first, last = read_epoch_metrics(student, 0), read_epoch_metrics(student, 2)
    assert last["training_raw_updates"] > last["training_labelled_updates"]
    assert last["training_loss"] < 0.8 * first["training_loss"]


def test_student_is_initialized_from_start_and_reads_synthetic_zeros(run_directory, tmp_path):
    zeros_path = tmp_path / "zeros.txt"
    zeros_path.write_text("兄は自転車を買った。\n兄は毎朝、本を読む。", "utf-8")
    run = quote_path(run_directory)
    arguments = f"teacher={run}, start={run}, zeros={quote_path(zeros_path)}, epochs=1"
    # With a learning rate of 0, the student's scores are those of its initial weights.
    overrides = (
        f"validation_data_path: {quote_path(TRAIN_PATH)}}} + "
        "{trainer+: {optimizers+: {adam+: {lr: 0}}}"
    )
    metrics = read_metrics(
        train_small_model(tmp_path, "pas_document_distill", arguments, overrides)
    )
    assert metrics["training_zeros_instances"] > 0
    assert metrics["validation_all_f1"] == read_metrics(run_directory)["best_validation_all_f1"]


@pytest.mark.parametrize(
    ("config_name", "extra_arguments"),
    [("pas_document_teacher", ""), ("pas_document_frozen", "layers=1, state_size=8")],
)
def test_transformer_teacher_predicts_but_cannot_be_exported(
    config_name, extra_arguments, encoder_directory, tmp_path, capsys
):
    arguments = f"model_name={quote_path(encoder_directory)}, epochs=1, {extra_arguments}"
    teacher = train_small_model(tmp_path, config_name, arguments)
    result = Predictor.from_archive(load_archive(teacher)).predict_json({"text": TEXT})
    assert "".join(sentence["text"] for sentence in result["sentences"]) == TEXT
    assert main(["export", str(teacher), "-o", str(tmp_path / "teacher.model")]) == 1
    assert "distil it" in capsys.readouterr().err


def test_exported_model_uses_a_custom_schema(tmp_path):
    overrides = "schema:: {cases: ['デ'], exophors: []}, main+:: {passes: 10}"
    archive_path = (
        train_small_model(tmp_path, "pas_document", "epochs=1", overrides) / "model.tar.gz"
    )
    model_path = tmp_path / "custom.model"
    assert main(["export", str(archive_path), "--dev", str(TRAIN_PATH), "-o", str(model_path)]) == 0
    predicates = Analyzer.load(model_path).analyze(TEXT).predicates
    assert {case for predicate in predicates for case in predicate.arguments} == {"デ"}


def test_exported_model_restores_weights_and_vocabulary(archive_path, analyzer, tmp_path):
    arguments = f"start={quote_path(archive_path.with_name('document.model'))}"
    config = Params.from_file(write_config(tmp_path, "pas_document", arguments, COMMON_OVERRIDES))
    vocab = Vocabulary.from_params(config["vocabulary"])
    model = Model.from_params(config["model"].duplicate(), vocab=vocab)
    expected = load_archive(archive_path).model
    torch.testing.assert_close(model.state_dict(), expected.state_dict(), rtol=0, atol=0)
    for namespace in expected.vocab.get_namespaces():
        tokens = expected.vocab.get_token_to_index_vocabulary(namespace)
        assert vocab.get_token_to_index_vocabulary(namespace) == tokens

    config["model"]["pair_size"] = 8
    with pytest.raises(ConfigurationError, match=r'has shape \(48, 48\).*"pair_size": 24'):
        Model.from_params(config["model"], vocab=vocab)


def test_model_file_without_parameter_names_cannot_be_a_start():
    model_path = Path(__file__).parent / "released" / "document-v1.model"
    with pytest.raises(InputError, match="version 1, which stores no parameter names"):
        Vocabulary.from_params(Params({"type": "exported", "model_file": str(model_path)}))


def test_export_rejects_unlabelled_dev_data(archive_path, tmp_path):
    dev_path = tmp_path / "unlabelled.knp"
    dev_path.write_text(build_knp(("来た/動", -1)), "utf-8")
    archive = load_archive(archive_path)
    with pytest.raises(InputError, match=r"unlabelled.knp: .*`rel` tag"):
        archive.model.export(archive, dev_path)


def test_export_rejects_non_finite_weights(archive_path):
    archive = load_archive(archive_path)
    for weight in archive.model.encoder.parameters():
        weight.data.fill_(float("nan"))
    with pytest.raises(InputError, match="does not reproduce the archive's scores"):
        archive.model.export(archive)


def test_reader_rejects_a_document_above_the_phrase_limit(tmp_path):
    path = tmp_path / "long.knp"
    path.write_text("".join(build_knp(("来た/動", -1), sid=f"d-{i}") for i in range(501)), "utf-8")
    with pytest.raises(InputError, match=r"long.knp:1: document 'd' has 501 base phrases"):
        list(KnpDocumentsReader(["ガ"], []).read(path))
