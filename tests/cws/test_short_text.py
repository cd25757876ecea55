"""The scalar fast path gives the same results as the vectorised code."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import Segmenter
from pas_gan.cws.inference.ngram_model import WEIGHT_COUNT, HashedNgramModel, hash_ngrams
from pas_gan.cws.text.batch import CharacterBatch

SEGMENTER = Segmenter.load()


def assert_paths_agree(segmenter, texts):
    assert list(map(segmenter.cut, texts)) == segmenter.cut_many(texts)
    expected = segmenter.cut_many(texts, mode="search")
    assert list(map(segmenter.cut_for_search, texts)) == expected
    for text in texts:
        for mode in ("default", "search"):
            offsets = segmenter.compute_word_spans([text], mode).get_offsets()
            assert [token[1:] for token in segmenter.tokenize(text, mode)] == offsets


@pytest.mark.parametrize("user_words", [[], ["龟背", ("叶片", 0)]])
def test_paths_agree_on_sentences(news, garden, user_words):
    lines = [*garden, *map("".join, news)]
    texts = [line[index % 5 :][: 1 + index * 7 % 23] for index, line in enumerate(lines * 2)]
    assert_paths_agree(Segmenter(SEGMENTER.model, user_words), texts)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text("中国國人民大学研究生的哈零五点點aG110，。！？、；“”（）《》 ", max_size=14))
def test_paths_agree_on_random_text(text):
    assert_paths_agree(SEGMENTER, [text])


def test_paths_agree_on_random_weights(garden):
    model = HashedNgramModel.create_empty(bits=12)
    weights = model.entries.view(np.int8).reshape(-1, 8)
    weights[:] = np.random.default_rng(0).integers(-8, 8, weights.shape)
    hashes = hash_ngrams(CharacterBatch.from_lines(garden).normalized_codes)
    slots, fingerprints = model.compute_slots(hashes)
    weights[slots, WEIGHT_COUNT] = fingerprints
    assert_paths_agree(Segmenter(model), garden)


def test_user_word_matches_a_short_text_in_any_case():
    assert Segmenter(SEGMENTER.model, ["ok 绷"]).cut("买OK  繃") == ["买", "OK  繃"]


def test_short_query_builds_no_batch(monkeypatch):
    monkeypatch.delattr(CharacterBatch, "from_lines")
    assert SEGMENTER.cut_for_search("去图书馆") == ["去", "图书", "图书馆"]
    assert SEGMENTER.cut("你好，世界") == ["你好", "，", "世界"]
