"""Training the hashed n-gram model: sampling, dictionary features, corrections and export."""

import random

import numpy as np
import pytest

from pas_gan import InputError, Segmenter
from pas_gan.cws.adaptation import inputs
from pas_gan.cws.adaptation.corrections import fit_corrections
from pas_gan.cws.adaptation.distillation import Distiller, compute_agreement, make_gold_examples
from pas_gan.cws.adaptation.export import export_segmenter
from pas_gan.cws.dictionary.general import (
    CategoryDictionary,
    get_min_frequencies,
    has_tag,
    read_dictionary,
)
from pas_gan.cws.evaluation import WordCounts
from pas_gan.cws.inference.models import load_teacher
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.characters import to_codes
from pas_gan.io.word_lists import Entry


def generate_random_words(count, seed=0):
    rng = random.Random(seed)
    alphabet = [chr(code) for code in range(0x5C71, 0x5C71 + 40)]
    return sorted({"".join(rng.choices(alphabet, k=rng.randint(2, 4))) for _ in range(count)})


def test_a_sample_is_random_seeded_chinese_and_in_order(monkeypatch):
    monkeypatch.setattr(inputs, "MAX_SAMPLE_CHARACTERS", 2000)
    lines = [f"{'第几行' if number % 2 else 'line'}{number:07}" for number in range(3200)]
    sample = inputs.sample_chinese_lines(lines)
    assert sample == inputs.sample_chinese_lines(lines) == sorted(sample)
    assert len(sample) == 200
    numbers = np.array([int(line.removeprefix("第几行")) for line in sample])
    assert np.bincount(numbers // 800).min() > 30
    assert set(numbers % 8) == {1, 3, 5, 7}


def test_agreement_is_word_f1(news):
    segmenter, counts = Segmenter.load(), WordCounts()
    for words in news:
        counts.add_sentence(words, segmenter.cut("".join(words)))
    assert compute_agreement(segmenter.model, make_gold_examples(news)) == pytest.approx(
        counts.compute_scores()["f1"]
    )


def test_arbitrary_corrections_are_fitted_without_changing_other_sentences(news, garden):
    rng, before = random.Random(0), Segmenter.load()
    clauses = {line.split("，")[0].rstrip("。")[:9] for line in garden}
    sentences = [
        "".join(character + " " * (rng.random() < 0.5) for character in clause).split()
        for clause in {
            clause[:2]: clause for clause in sorted(clauses) if clause.isalpha()
        }.values()
    ]
    after = Segmenter(fit_corrections(before.model, sentences))
    assert after.cut_many(list(map("".join, sentences))) == sentences
    others = list(map("".join, news))
    assert sum(map(list.__eq__, after.cut_many(others), before.cut_many(others))) > 0.95 * len(news)


def test_dictionary_features_generalise_to_words_without_examples():
    rng, words = random.Random(1), generate_random_words(400)
    rng.shuffle(words)
    examples = make_gold_examples([rng.choices(words[:200], k=8) for _ in range(500)])
    unseen = make_gold_examples([rng.choices(words[200:], k=8) for _ in range(50)])
    distiller, entries = (
        Distiller(batch_size=8, dropout_count=40),
        [Entry(word, 9, "n") for word in words],
    )
    assert (
        compute_agreement(distiller.distil(examples, HashedNgramModel.create_empty(18)), unseen)
        < 0.3
    )
    assert (
        compute_agreement(
            distiller.distil(examples, HashedNgramModel.create_empty(18), entries), unseen
        )
        > 0.7
    )


def test_a_dictionary_finds_exactly_its_words():
    words = generate_random_words(300)
    dictionary = CategoryDictionary.from_entries(Entry(word, 40, "v") for word in words)
    text = "".join(random.Random(0).choices(words, k=40))
    categories = dictionary.find_categories(to_codes(text)[None])[0]
    for (start, index), category in np.ndenumerate(categories):
        is_word = text[start : start + index + 1] in words and start + index < len(text)
        assert bool(category) == is_word
    assert set(get_min_frequencies(categories[categories > 0])) == {32}
    assert np.array_equal(has_tag(categories, "v"), categories > 0)


def test_invalid_dictionary_line_is_reported(tmp_path):
    (tmp_path / "words").write_text("山峰 12 n\n\n峡谷 n\n", "utf-8")
    with pytest.raises(InputError, match=r"words.*峡谷"):
        read_dictionary(tmp_path / "words")


def test_export_rejects_text_without_enough_held_out_lines():
    with pytest.raises(InputError, match="too few distinct lines"):
        export_segmenter(load_teacher(None), ["今天的天气很好。"] * 500)


def test_export_rejects_a_model_below_min_agreement(garden):
    class RandomTeacher:
        known_words, simplifies = (), True

        def predict_probabilities(self, batch):
            return batch.apply_constraints(np.random.default_rng(0).random(len(batch.text)))

    with pytest.raises(InputError, match="held-out F1 against the archive"):
        export_segmenter(RandomTeacher(), garden)
