"""Backward compatibility with the files of earlier releases. `released/` is append-only."""

import json
from pathlib import Path

import pytest
from allennlp.data import allennlp_collate
from allennlp.predictors import Predictor

from pas_gan import Analyzer
from pas_gan.io.archives import load_archive
from pas_gan.pas.inference.parser import Parser
from pas_gan.pas.knp.writer import format_sentence
from pas_gan.pas.text.morphology import tokenize_text
from tests.support import SAMPLE_DEV

RELEASED_DIRECTORY = Path(__file__).parent / "released"
TEXT = "父は絵を描いて、娘に見せた。"


def predict_from_archive(archive, **inputs):
    return Predictor.from_archive(load_archive(RELEASED_DIRECTORY / archive)).predict_json(inputs)


def assert_matches_release_0_1(result):
    (sentence,) = result["sentences"]
    assert [phrase["head"] for phrase in sentence["phrases"]] == [2, 2, 4, 4, -1]
    arguments = sentence["predicates"][1]["arguments"].values()
    assert [argument["text"] for argument in arguments] == ["父", "絵", "娘"]
    probabilities = [argument["probability"] for argument in arguments]
    assert probabilities == pytest.approx([0.928, 0.750, 0.954], abs=1e-3)


def test_sentence_model_and_parser_files_of_format_1():
    analyzer = Analyzer.load(
        RELEASED_DIRECTORY / "generator-v1.model", RELEASED_DIRECTORY / "parser-v1.model"
    )
    assert_matches_release_0_1(analyzer.analyze(TEXT).to_json())


@pytest.mark.end_to_end
def test_archives_of_release_0_1():
    knp = format_sentence(
        *Parser.load(RELEASED_DIRECTORY / "parser-v1.model").parse([*tokenize_text(TEXT)])
    )
    assert_matches_release_0_1(predict_from_archive("adversarial-0.1.tar.gz", knp=knp))
    (sentence,) = predict_from_archive("parser-0.1.tar.gz", text=TEXT)["sentences"]
    assert [phrase["head"] for phrase in sentence["phrases"]] == [2, 2, 4, 4, -1]


EXPECTED_OUTPUTS = json.loads((RELEASED_DIRECTORY / "answers-0.2.json").read_text("utf-8"))
DOCUMENT_TEXT = "父は魚を釣った。夕方、台所で焼いた。"


def assert_json_close(actual, expected, path="$"):
    """Every key of `expected` has its value. A later release may add keys."""
    if isinstance(expected, dict):
        if path.endswith(".arguments"):
            assert actual.keys() == expected.keys(), path
        for key, value in expected.items():
            assert_json_close(actual[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_json_close(actual[index], value, f"{path}[{index}]")
    else:
        assert actual == pytest.approx(expected, abs=2e-3), path


def test_document_model_file_of_format_1():
    analysis = Analyzer.load(RELEASED_DIRECTORY / "document-v1.model").analyze(DOCUMENT_TEXT)
    assert_json_close(analysis.to_json(), EXPECTED_OUTPUTS["document-v1.model"])


@pytest.mark.end_to_end
@pytest.mark.parametrize("name", [name for name in EXPECTED_OUTPUTS if name.endswith(".tar.gz")])
def test_archives_of_release_0_2(name, monkeypatch):
    monkeypatch.chdir(RELEASED_DIRECTORY)  # the archives refer to their encoder by a relative path
    assert_json_close(predict_from_archive(name, text=DOCUMENT_TEXT), EXPECTED_OUTPUTS[name])


@pytest.mark.end_to_end
def test_encoder_validator_of_release_0_2(monkeypatch):
    monkeypatch.chdir(RELEASED_DIRECTORY)
    archive = load_archive("encoder-validator-0.2.tar.gz")
    model, instance = archive.model.eval(), next(archive.dataset_reader.read(SAMPLE_DEV))
    instance.index_fields(model.vocab)
    batch = allennlp_collate([instance])
    slots = model.generator.build_slots(model.generator(**batch), **batch)
    scores = model.validator.compute_log_scores(slots).exp()[0].tolist()
    assert_json_close(scores, EXPECTED_OUTPUTS["validator_scores"])
