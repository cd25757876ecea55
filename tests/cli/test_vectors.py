import math
import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from pas_gan.cli.main import main
from pas_gan.pas.document.sentence import normalize_word
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.text import vectors
from pas_gan.training.vocabulary import read_vectors
from tests.support import SAMPLE


def train_and_read_words(tmp_path, *arguments):
    options = ["-o", tmp_path / "v", "--dimensions", 2, "--min-count", 1, "--epochs", 1]
    assert main(["vectors", *map(str, [*arguments, *options])]) == 0
    return {word for word, _ in read_vectors(str(tmp_path / "v"))}


def test_only_the_named_column_is_used(tmp_path):
    (tmp_path / "a.csv").write_text("名前,本文\n佐藤,雨が降る\n", "utf-8")
    assert train_and_read_words(tmp_path, tmp_path / "a.csv", "--column", "本文") == {
        "雨",
        "が",
        "降る",
    }


def test_corpus_expands_to_its_knp_files(tmp_path):
    for corpus in (SAMPLE, SAMPLE / "id" / "split_for_pas" / "dev.id"):
        lemmas = {
            normalize_word(m.lemma) for sentence in read_corpus(corpus) for m in sentence.morphemes
        }
        assert train_and_read_words(tmp_path, corpus) == lemmas


def test_cooccurrences_equal_a_brute_force_count_across_chunks(monkeypatch):
    monkeypatch.setattr(vectors, "_SENTENCES_PER_CHUNK", 3)
    rng = random.Random(0)
    sentences = [rng.choices("abcdefgh", k=rng.randrange(7)) for _ in range(40)]
    expected = Counter()
    for sentence in sentences:
        for (i, left), (j, right) in combinations(enumerate(sentence), 2):
            expected[left, right] += max(0, 3 - (j - i) + 1) / 3
    words, counts, matrix = vectors.count_cooccurrences(sentences, window=3)
    assert dict(zip(words, counts)) == Counter(word for words in sentences for word in words)
    assert np.allclose(matrix.toarray(), [[expected[a, b] for b in words] for a in words])


def test_ppmi_equals_its_formula():
    ppmi = vectors.compute_ppmi(sparse.csr_array([[16.0, 1], [0, 15]])).toarray()
    assert ppmi.ravel() == pytest.approx([math.log(16 / 17 / 0.5), 0, 0, math.log(1 / 0.5)])


def test_words_with_the_same_contexts_are_nearest_neighbours(tmp_path):
    lines = [f"{animal}が{verb}。" for animal in "猫犬" for verb in ("走る", "寝る")]
    lines += [f"{food}を{verb}。" for food in "魚肉" for verb in ("焼く", "食べる")]
    (tmp_path / "raw.txt").write_text("\n".join(lines * 5), "utf-8")
    assert main(["vectors", str(tmp_path / "raw.txt"), "-o", str(tmp_path / "v")]) == 0
    rows = read_vectors(str(tmp_path / "v"))
    table = {word: np.array(vector.split(), float) for word, vector in rows}
    for word, expected in {"猫": "犬", "魚": "肉", "走る": "寝る", "焼く": "食べる"}.items():
        assert max(table.keys() - {word}, key=lambda other: table[other] @ table[word]) == expected
