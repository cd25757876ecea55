"""The synthetic training data of the bundled segmenter's recipe."""

import numpy as np
import pytest

from pas_gan import Segmenter
from pas_gan.cws.adaptation.distillation import Distiller, make_gold_examples
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.batch import LINE_PADDING, CharacterBatch
from pas_gan.io.word_lists import Entry
from recipes.cws_synthetic_data import (
    apply_span_prior,
    generate_dictionary_contexts,
    generate_overlapping_pairs,
    split_merged_pairs,
)


def test_synthetic_context_matches_the_tag_of_its_word():
    entries = [Entry("苹果", 3, "n"), Entry("购买", 3, "v"), Entry("榴莲", 3, "n")]
    (line,) = generate_dictionary_contexts(entries, [["他", "购买", "了", "苹果", "。"]])
    assert set(line.text.rstrip("。").split("，")) == {"他购买了苹果", "他购买了榴莲"}
    assert {line.text[start:end] for start, end in line.spans} == {"苹果", "购买", "榴莲"}

    batch = CharacterBatch.from_lines([line.text])
    probabilities = apply_span_prior([line], batch, np.full(len(batch.text), 0.5), 4)
    start = LINE_PADDING + line.spans[0][0]
    assert probabilities[start - 1 : start + 3] == pytest.approx([0.5, 0.8, 0.2, 0.8])


def test_pairs_overlap_a_third_word_but_do_not_concatenate_to_a_word():
    frequencies = dict.fromkeys(["结合", "合成", "成分", "天气"], 64)
    clauses = list(generate_overlapping_pairs(frequencies, ["合成成分"]))
    assert {tuple(clause[1:3]) for clause in clauses} == {("结合", "成分")}
    assert not list(generate_overlapping_pairs(frequencies, ["结合成分"]))


def test_merged_pair_is_split_but_the_overlapping_word_is_not():
    vocabulary = {"结合", "合成", "成分", "合成器"}
    examples = make_gold_examples([["结合"], ["合成"], ["成分"], ["合成器"]] * 9)
    model = Distiller(epochs=2).distil(examples, HashedNgramModel.create_empty(12))
    assert Segmenter(model).cut("结合成分") == ["结合成分"]
    segmenter = Segmenter(split_merged_pairs(model, vocabulary, vocabulary))
    assert segmenter.cut_many(["结合成分", "合成器"]) == [["结合", "成分"], ["合成器"]]
