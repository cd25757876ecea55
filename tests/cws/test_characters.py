"""Normalisation of Traditional, radical and compatibility forms."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pas_gan import Segmenter
from pas_gan.cws.adaptation.distillation import Distiller, make_gold_examples
from pas_gan.cws.inference import ngram_model
from pas_gan.cws.inference.models import load_teacher
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.cws.text.characters import from_codes, restore_variants, simplify, simplify_codes
from pas_gan.io.model_file import ModelFile


@pytest.mark.parametrize(
    ("surface", "simplified"),
    [
        ("他們明天開會討論這個問題", "他们明天开会讨论这个问题"),
        ("屋裡的學生看著窗外", "屋里的学生看着窗外"),
        ("这些學生喜欢閱讀历史", "这些学生喜欢阅读历史"),
        ("\u2f24学\u2f63参观\u2ed3城", "大学生参观长城"),  # radicals
        ("去年的旅\ufa08很顺\uf9dd", "去年的旅行很顺利"),  # compatibility ideographs
    ],
)
def test_variant_is_segmented_like_its_simplified_form(surface, simplified):
    segmenter = Segmenter.load()
    words = segmenter.cut(surface)
    assert "".join(words) == surface
    assert list(map(simplify, words)) == segmenter.cut(simplified)


def test_simplification_is_idempotent_and_reversible():
    codes = np.arange(0x110000, dtype=np.uint32)
    forms = simplify_codes(codes)
    assert np.array_equal(simplify_codes(forms), forms)
    assert simplify(from_codes(codes)) == from_codes(forms)
    assert np.array_equal(restore_variants(forms, codes), codes)


def test_version_1_ngram_model_does_not_simplify(tmp_path):
    sentences = [["這個", "東西"], ["这", "个", "东", "西"]]
    initial_model = replace(HashedNgramModel.create_empty(12), simplifies=False)
    Distiller(epochs=30).distil(list(make_gold_examples(sentences * 50)), initial_model).save(
        tmp_path / "new"
    )
    arrays = ModelFile.load(tmp_path / "new", ngram_model.KIND, ngram_model.VERSION).arrays
    ModelFile(ngram_model.KIND, 1, {"words": []}, arrays).save(tmp_path / "old")
    for name in ("old", "new"):
        assert Segmenter.load(tmp_path / name).cut_many(map("".join, sentences)) == sentences


def test_version_1_gcnn_does_not_simplify():
    teacher = load_teacher(Path(__file__).parent / "released" / "neural-1.model")
    inputs = []
    teacher.compute_emissions = lambda codes: inputs.append(codes) or np.zeros((*codes.shape, 4))
    teacher.predict_boundaries(CharacterBatch.from_lines(["「學\u2f63」３"]))
    assert from_codes(inputs[0][0]) == "「學\u2f63」0"
