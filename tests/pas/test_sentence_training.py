"""The sentence model's shipped configs, from training to prediction and export."""

import json
import os
import re

import pytest
import rhoknp
import torch
from allennlp.commands.evaluate import evaluate_from_archive
from allennlp.common.checks import ConfigurationError
from allennlp.predictors import Predictor

from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.io.archives import load_archive
from pas_gan.io.errors import InputError
from pas_gan.pas.evaluation.comparison import score_files
from pas_gan.pas.inference.analyzer import Analyzer
from pas_gan.pas.knp.reader import read_knp
from pas_gan.training.optimization import StepRunner
from tests.faults import SimulatedCrash
from tests.support import (
    SAMPLE,
    SAMPLE_DEV,
    create_distributed_config,
    read_metrics,
    run_allennlp,
    train_tiny_model,
)

pytestmark = pytest.mark.end_to_end

# The sample's 90 training sentences make 23 batches of 4, and so 6 cycles of 4 supervised steps.
CYCLES_PER_EPOCH = 6
# On the sample, a generator whose learning rate is 0 has a case F1 of about 0.5 at best.
MIN_TRAINED_CASE_F1 = 0.7


@pytest.fixture(scope="module")
def predictor(adversarial_run):
    return Predictor.from_archive(load_archive(adversarial_run / "model.tar.gz"))


@pytest.fixture(scope="module")
def exported_analyzer(adversarial_run, tmp_path_factory):
    """The generator of `adversarial_run`. It is exported once, since tracing takes seconds."""
    model_path = tmp_path_factory.mktemp("export") / "generator.model"
    assert main(["export", str(adversarial_run / "model.tar.gz"), "-o", str(model_path)]) == 0
    return Analyzer.load(model_path)


@pytest.fixture(scope="module")
def transformer_run(tiny_bert_directory, tmp_path_factory):
    arguments = f"model_name='{tiny_bert_directory}', frozen_layers=1, epochs=2, raw='{SAMPLE_DEV}'"
    return train_tiny_model(
        tmp_path_factory.mktemp("pas_transformer"), "pas_transformer", arguments
    )


def split_probabilities(result):
    """Return the result's JSON without probabilities and validator scores, and the former."""
    text = json.dumps(result, ensure_ascii=False)
    text = re.sub(r', "validator_scores": {[^}]*}', "", text)
    pattern = r'(?<="probability": )[\d.e-]+'
    return re.sub(pattern, "", text), list(map(float, re.findall(pattern, text)))


def assert_analyses_match(actual, expected):
    actual_labels, actual_probabilities = split_probabilities(actual)
    expected_labels, expected_probabilities = split_probabilities(expected)
    assert actual_probabilities
    assert actual_labels == expected_labels
    assert actual_probabilities == pytest.approx(expected_probabilities, abs=2e-4)


def test_update_counts_follow_paper_schedule(adversarial_run):
    metrics = read_metrics(adversarial_run)
    assert metrics["training_supervised_updates"] == 5 * CYCLES_PER_EPOCH * 4
    assert metrics["training_raw_updates"] == 3 * CYCLES_PER_EPOCH
    assert metrics["training_validator_updates"] == (23 + 3 * CYCLES_PER_EPOCH) * 4
    assert metrics["best_epoch"] >= 3
    assert metrics["best_validation_case_f1"] > MIN_TRAINED_CASE_F1


def test_each_step_updates_only_its_own_submodule(tmp_path, monkeypatch):
    updated_by_step, original_update = {}, StepRunner._update_parameters

    def record_update(runner, step, outputs):
        before = {name: value.clone() for name, value in runner.model.named_parameters()}
        original_update(runner, step, outputs)
        updated_by_step.setdefault(step.name, set()).update(
            name.split(".")[0]
            for name, value in runner.model.named_parameters()
            if not value.equal(before[name])
        )

    monkeypatch.setattr(StepRunner, "_update_parameters", record_update)
    train_tiny_model(tmp_path, "pas_adv", "epochs=3")
    assert updated_by_step == {
        "supervised": {"generator"},
        "validator": {"validator"},
        "raw": {"generator"},
    }


def test_generator_fits_sample(tmp_path):
    size = "size:: {layers: 1, encoder: 32, path: 16, scorer: 32}"
    run = train_tiny_model(tmp_path, "pas_gen", "epochs=12", size)
    scores = evaluate_from_archive(run / "model.tar.gz", str(SAMPLE), batch_size=7)
    assert scores["case_f1"] > MIN_TRAINED_CASE_F1


@pytest.mark.parametrize(
    ("config_name", "updates_per_cycle"),
    [
        ("pas_aug", {"supervised": 2, "pseudo": 2}),
        ("pas_self_training", {"supervised": 4, "raw": 1 / 3}),
    ],
)
def test_baselines_have_same_supervised_update_count(tmp_path, config_name, updates_per_cycle):
    metrics = read_metrics(train_tiny_model(tmp_path, config_name, "epochs=3"))
    for step_name, expected in updates_per_cycle.items():
        assert metrics[f"training_{step_name}_updates"] / (3 * CYCLES_PER_EPOCH) == expected


@pytest.mark.parametrize(
    "crash_after",
    [CYCLES_PER_EPOCH + 3, 2 * CYCLES_PER_EPOCH + 10, 2 * CYCLES_PER_EPOCH + 23 + 4],
    ids=["pretraining", "validator", "adversarial"],
)
def test_recovered_run_has_identical_weights(tmp_path, monkeypatch, adversarial_run, crash_after):
    overrides = (
        "trainer+: {callbacks: [{type: 'crash'}], checkpointer+: {save_every_num_batches: 2}}"
    )
    monkeypatch.setenv("CRASH_AFTER", str(crash_after))
    with pytest.raises(SimulatedCrash):
        train_tiny_model(tmp_path, "pas_adv", "epochs=5", overrides)
    monkeypatch.delenv("CRASH_AFTER")
    run = train_tiny_model(tmp_path, "pas_adv", "epochs=5", overrides, recover=True)
    for name in ("best.th", "model_state_e6_b0.th"):
        weights, expected = torch.load(run / name), torch.load(adversarial_run / name)
        assert all(torch.equal(weights[key], expected[key]) for key in expected)


def test_distributed_run_shards_data_and_sums_metrics(tmp_path):
    run = train_tiny_model(tmp_path, "pas_adv", "epochs=3", create_distributed_config())
    metrics = read_metrics(run)
    # Each process has 45 sentences: 12 batches, 3 cycles per epoch.
    assert metrics["training_supervised_updates"] == 3 * 3 * 4
    assert metrics["training_labelled_instances"] == 3 * 90
    expected = evaluate_from_archive(run / "model.tar.gz", str(SAMPLE_DEV))
    for name in ("case_f1", "filled_zero_recall", "validator_nom_score"):
        assert metrics[f"best_validation_{name}"] == pytest.approx(expected[name], abs=1e-5)


def test_predict_command_matches_validation_from_any_directory(adversarial_run, tmp_path):
    command = ["predict", adversarial_run / "model.tar.gz", SAMPLE_DEV, "--silent"]
    command += ["--use-dataset-reader", "--output-file", "out.knp"]
    command += ["--predictor-args", '{"output_format": "knp"}']
    run_allennlp(*command, cwd=tmp_path)
    document = rhoknp.Document.from_knp((tmp_path / "out.knp").read_text("utf-8"))
    expected_texts = [sentence.text for sentence in read_knp(SAMPLE_DEV)]
    assert [sentence.text for sentence in document.sentences] == expected_texts
    scores, metrics = score_files(SAMPLE_DEV, tmp_path / "out.knp"), read_metrics(adversarial_run)
    assert scores["case_f1"] > MIN_TRAINED_CASE_F1
    scores = {name: score for name, score in scores.items() if not name.startswith("document_")}
    assert scores == {name: metrics[f"best_validation_{name}"] for name in scores}


def test_gold_tags_do_not_affect_predictions(predictor):
    gold = SAMPLE_DEV.read_text("utf-8")
    expected = predictor.predict_json({"knp": gold})
    for modified in (re.sub(r" ?<rel[^>]*>", "", gold), gold.replace('type="ガ"', 'type="ニ"')):
        assert predictor.predict_json({"knp": modified}) == expected
    predicate = expected["sentences"][0]["predicates"][0]
    assert set(predicate["validator_scores"]) == {"ガ", "ヲ", "ニ"}


def test_predictor_preserves_characters_and_offsets(predictor):
    text = " XY社はﾋﾞﾃﾞｵを作り、店に送った。 あっ！"
    result, empty_result = predictor.predict_batch_json([{"text": text}, {"text": ""}])
    sentences = result["sentences"]
    sentence_texts = [text[sentence["start"] : sentence["end"]] for sentence in sentences]
    assert sentence_texts == [text[1:-4], "あっ！"]
    assert [predicate["text"] for predicate in sentences[0]["predicates"]] == ["作り", "送った"]
    assert "ﾋﾞﾃﾞｵ" in predictor.dump_line(result)
    assert empty_result == {"sentences": []}


def test_load_line_accepts_text_and_json_and_rejects_knp(predictor):
    assert predictor.load_line("\ufeff# 雨だ。\r\n") == {"text": "# 雨だ。"}
    assert predictor.load_line('{"knp": "# S-ID:1"}\n') == {"knp": "# S-ID:1"}
    messages = {"\ufeff# S-ID:1\n": "is KNP", "* -1D\n": "is KNP", '{"text": 雨}': "invalid JSON"}
    for line, message in messages.items():
        with pytest.raises(InputError, match=message):
            predictor.load_line(line)


def test_exported_model_matches_archive_on_knp(exported_analyzer, predictor):
    knp_text = SAMPLE_DEV.read_text("utf-8")
    expected = predictor.predict_json({"knp": knp_text})
    assert_analyses_match(exported_analyzer.analyze_knp(knp_text).to_json(), expected)


def test_exported_model_matches_archive_on_plain_text(exported_analyzer, predictor):
    text = (FIXTURES / "ja" / "raw.txt").read_text("utf-8") + "走る。"
    expected = predictor.predict_json({"text": text})
    assert_analyses_match(exported_analyzer.analyze(text).to_json(), expected)


def test_archive_keeps_vector_of_word_absent_from_training_data(tmp_path):
    vectors_path = tmp_path / "vectors.txt"
    vectors_path.write_text("2 2\n猫 0.5 1.5\n麒麟 2.5 -1\n", encoding="utf-8")
    run = train_tiny_model(
        tmp_path, "pas_gen", f"epochs=3, vectors='{vectors_path}', vector_size=2"
    )
    vectors_path.unlink()
    model = load_archive(run / "model.tar.gz").model
    row = model.vocab.get_token_index("麒麟", "vector")
    assert model.embedder.token_embedder_vector.weight[row].tolist() == [2.5, -1]


def test_transformer_trains_adversarially_and_rejects_export(transformer_run, tmp_path, capsys):
    assert read_metrics(transformer_run)["training_raw_updates"] == CYCLES_PER_EPOCH
    assert main(["export", str(transformer_run / "model.tar.gz"), "-o", str(tmp_path / "out")]) == 1
    assert "pas_distill" in capsys.readouterr().err


def test_student_of_transformer_exports_without_teacher(transformer_run, tmp_path):
    teacher_path = (transformer_run / "model.tar.gz").copy(tmp_path / "teacher.tar.gz")
    run = train_tiny_model(tmp_path, "pas_distill", f"teacher='{teacher_path}', epochs=1")
    assert read_metrics(run)["training_distillation_updates"] == 12 * 8
    teacher_path.unlink()
    command = ["export", run / "model.tar.gz", "--dev", SAMPLE_DEV, "-o", tmp_path / "model"]
    assert main(list(map(str, command))) == 0
    (predicate,) = Analyzer.load(tmp_path / "model").analyze("猫が寝た。").predicates
    assert (predicate.text, predicate.arguments["ガ"].text) == ("寝た", "猫")


def test_student_learns_from_teacher_without_gold_labels(adversarial_run, tmp_path):
    arguments = f"teacher='{adversarial_run}', raw='{SAMPLE_DEV}', epochs=1"
    overrides = "trainer+: {phases: [super.phases[0] {steps: [super.steps[0]]"
    overrides += ", epoch_stream: 'raw', passes: 30}]}"
    metrics = read_metrics(train_tiny_model(tmp_path, "pas_distill", arguments, overrides))
    assert "training_labelled_updates" not in metrics
    assert metrics["best_validation_case_f1"] > MIN_TRAINED_CASE_F1


def test_report_embeds_validator_curves(adversarial_run, tmp_path):
    assert main(["report", str(adversarial_run), "-o", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count('<img src="data:image/svg') == 8
    assert "http" not in page


@pytest.mark.parametrize(
    ("arguments", "overrides", "message"),
    [
        ("raw='missing.txt'", "", "missing.txt: no such file"),
        (f"raw='{os.devnull}'", "", "has no training instances"),
        ("", "generater+:: {dropout: 0}", "no hidden field named generater"),
        ("", "generator+:: {word_dropout: {wrod: 0.1}}", "word_dropout key 'wrod'"),
        ("", "trainer+: {patiense: 1}", "patiense"),
        (
            "remedies={skip_null: true}, validator={type: 'candidate_validator'}",
            "",
            "skip_null.* got 'candidate_validator'",
        ),
    ],
)
def test_invalid_config_fails_before_first_epoch(tmp_path, arguments, overrides, message):
    with pytest.raises((InputError, ConfigurationError, RuntimeError), match=message):
        train_tiny_model(tmp_path, "pas_adv", arguments, overrides)
    assert not list(tmp_path.glob("run/metrics_epoch_*"))
