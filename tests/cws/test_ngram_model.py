"""The hashed n-gram model, its distillation, and the loading of model files."""

from dataclasses import replace

import numpy as np
import pytest

from pas_gan import InputError, Segmenter
from pas_gan.cws.adaptation.distillation import Distiller, make_gold_examples
from pas_gan.cws.inference import ngram_model
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL, BUNDLED_NGRAM_MODEL, load_teacher
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.io.model_file import ModelFile


@pytest.mark.parametrize("repeat_count", [1, 30])
def test_boundaries_match_the_sum_of_ngram_weights(repeat_count):
    model = Segmenter.load().model
    batch = CharacterBatch.from_lines(["他从马上下来研究生命的起源" * repeat_count])
    scores = np.zeros(len(batch.text) + ngram_model.WEIGHT_COUNT, int)
    for hashes in ngram_model.hash_ngrams(batch.normalized_codes):
        for position, ngram_hash in enumerate(hashes.tolist()):
            slot, fingerprint = divmod(ngram_hash * len(model.entries) * 256 >> 64, 256)
            entry = int(model.entries[slot]).to_bytes(8, "little")
            for weight_index in range(ngram_model.WEIGHT_COUNT if entry[7] == fingerprint else 0):
                weight = int.from_bytes(
                    entry[weight_index : weight_index + 1], "little", signed=True
                )
                scores[position - ngram_model.LEFT_CONTEXT + weight_index] += weight
    assert (
        model.predict_boundaries(batch).tolist()
        == batch.apply_constraints(scores[: -ngram_model.WEIGHT_COUNT] > 0).tolist()
    )


def test_distillation_fits_its_examples(news):
    model = Distiller(epochs=40).distil(
        list(make_gold_examples(news)), HashedNgramModel.create_empty(16)
    )
    predicted = Segmenter(model).cut_many(map("".join, news))
    assert sum(words == gold for words, gold in zip(predicted, news)) >= 0.9 * len(news)


def test_distillation_preserves_unrelated_predictions():
    before = Segmenter.load()
    examples = list(make_gold_examples([["今", "天天", "气"]] * 300))
    after = Segmenter(Distiller(epochs=30).distil(examples, before.model))
    assert after.cut("今天天气") == ["今", "天天", "气"] != before.cut("今天天气")
    assert after.cut("我们去图书馆") == before.cut("我们去图书馆")


def test_model_round_trips(tmp_path):
    model = replace(Segmenter.load().model, forced_words=["的天"])
    model.save(tmp_path / "model")
    loaded = Segmenter.load(tmp_path / "model")
    assert np.array_equal(loaded.model.entries, model.entries)
    assert "的天" in loaded.cut("今天的天气")


@pytest.mark.parametrize("bundled_path", [BUNDLED_NGRAM_MODEL, BUNDLED_BASE_MODEL])
def test_truncated_file_is_rejected(bundled_path, tmp_path):
    (tmp_path / "model").write_bytes(bundled_path.read_bytes()[:5000])
    with pytest.raises(InputError, match="truncated"):
        Segmenter.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [
        (ngram_model.KIND, 99, "upgrade"),
        ("Japanese", 1, "holds a Japanese"),
        (ngram_model.KIND, 1, "'used'"),
    ],
)
def test_incompatible_file_error_gives_the_cause(kind, version, message, tmp_path):
    ModelFile(kind, version, {}, {}).save(tmp_path / "model")
    with pytest.raises(InputError, match=message):
        Segmenter.load(tmp_path / "model")


def test_ngram_model_file_is_rejected_as_a_teacher():
    with pytest.raises(InputError, match="not a Chinese neural segmenter"):
        load_teacher(BUNDLED_NGRAM_MODEL)


def test_corrupt_array_error_names_the_array_and_its_shape(tmp_path):
    arrays = {"used": np.array([0b111], np.uint8), "entries": np.ones(2, "<u8")}
    ModelFile(ngram_model.KIND, 1, {"words": []}, arrays).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"'entries' has shape \(2,\), expected \(3,\)"):
        Segmenter.load(tmp_path / "model")


def test_stored_forced_word_keeps_its_tag(tmp_path):
    entries = [("的天", None, "nz")]
    model = replace(Segmenter.load().model, forced_words=["的天"], user_entries=entries)
    model.save(tmp_path / "model")
    assert ("的天", "nz") in Segmenter.load(tmp_path / "model").tag("今天的天气")
