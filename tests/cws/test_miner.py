"""N-gram statistics against their definitions, word mining, and distant annotation."""

import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from pas_gan import InputError, Segmenter
from pas_gan.cws.dictionary.general import CategoryDictionary
from pas_gan.cws.dictionary.matching import Lexicon
from pas_gan.cws.inference.models import load_teacher
from pas_gan.cws.mining import ngrams, pseudo_labels
from pas_gan.cws.mining.annotation import AnnotatedCorpus, DistantAnnotator, compute_oov_rates
from pas_gan.cws.mining.miner import Miner, PaperScorer
from pas_gan.cws.mining.pseudo_labels import BoundaryProbabilities, ScoredBatch, predict_boundaries
from pas_gan.cws.mining.terms import TermMiner
from pas_gan.cws.text.batch import LINE_PADDING, CharacterBatch, build_labelled_batch
from pas_gan.io.word_lists import Entry

ALPHABET = "山水木火"


@pytest.fixture(scope="module")
def random_corpus():
    rng = random.Random(0)
    lines = ["".join(rng.choices(ALPHABET + "的，", k=rng.randint(1, 30))) for _ in range(80)]
    batch = CharacterBatch.from_lines(lines)
    probabilities = np.random.default_rng(0).integers(0, 9, len(batch.text)) / 8
    return batch, probabilities, Miner().build_corpus([ScoredBatch(batch, probabilities)])


def compute_entropy(neighbours):
    counts = Counter(char if char in ALPHABET else object() for char in neighbours)
    probabilities = [count / len(neighbours) for count in counts.values()]
    return -sum(value * math.log(value) for value in probabilities)


@pytest.mark.parametrize("shard_size", [400, 1 << 20])
def test_statistics_match_their_definitions(random_corpus, shard_size, monkeypatch):
    monkeypatch.setattr(ngrams, "_SHARD_SIZE", shard_size)
    batch, probabilities, corpus = random_corpus
    text, occurrences = batch.text, defaultdict(list)
    for start in range(len(text) - LINE_PADDING):
        for length in range(1, 5):
            if set(text[start : start + length]) <= set(ALPHABET):
                occurrences[text[start : start + length]].append(start)
    total = sum(len(occurrences[character]) for character in ALPHABET)

    def get_probability(ngram):
        return len(occurrences[ngram]) / total

    def compute_singleton_rate(character):
        return sum(
            probabilities[start] * probabilities[start + 1] for start in occurrences[character]
        ) / (len(occurrences[character]) + 20)

    candidates = ngrams.find_frequent_ngrams(corpus, min_count=3, max_length=4)
    words = candidates.get_words(corpus)
    assert sorted(words) == sorted(
        word for word in occurrences if len(word) > 1 and len(occurrences[word]) >= 3
    )
    for row, word in enumerate(words):
        starts, length = np.array(occurrences[word]), len(word)
        means = [probabilities[starts + offset].mean() for offset in range(length + 1)]
        line_count = sum(word in line for line in batch.lines)
        expected = {
            "count": len(starts),
            "cohesion": math.log(
                min(
                    get_probability(word)
                    / get_probability(word[:split])
                    / get_probability(word[split:])
                    for split in range(1, length)
                )
            ),
            "entropy": min(
                compute_entropy([text[start + side] for start in starts]) for side in (-1, length)
            ),
            "tf_idf": get_probability(word) * math.log(len(batch.lines) / line_count),
            "edges": min(means[0], means[-1]),
            "inside": max(means[1:-1]),
            "first_singleton_rate": compute_singleton_rate(word[0]),
            "last_singleton_rate": compute_singleton_rate(word[-1]),
        }
        actual = {name: getattr(candidates, name)[row] for name in expected}
        assert actual == pytest.approx(expected, abs=1e-5)


def test_paper_scorer_matches_the_published_formula(random_corpus):
    candidates = ngrams.find_frequent_ngrams(random_corpus[2], 3, 4)
    total = sum(
        (values - values.min()) / (values.max() - values.min())
        for values in (np.exp(candidates.cohesion), candidates.entropy, candidates.tf_idf)
    )
    np.testing.assert_allclose(PaperScorer()(candidates), 1 / (1 + np.exp(-total)), rtol=1e-5)


def test_no_candidate_spans_punctuation_a_stop_word_or_a_line_end():
    lines = ["森林法(草案)", "湖泊的水位", "甲A乙"] * 9
    accept_all_miner = Miner(lambda candidates: np.ones(len(candidates)))
    words = accept_all_miner.mine_words(
        predict_boundaries(load_teacher(None), lines), known_words={"森林"}
    )
    assert {word.word for word in words} == {"林法", "森林法", "草案", "湖泊", "水位"}


def test_miner_finds_the_terms_of_the_sample(garden):
    teacher = load_teacher(None)
    words = {
        word.word
        for word in Miner().mine_words(predict_boundaries(teacher, garden), teacher.known_words)
    }
    terms = {
        "龟背竹",
        "蝴蝶兰",
        "红蜘蛛",
        "白粉病",
        "根腐病",
        "腐叶土",
        "珍珠岩",
        "缓释肥",
        "多菌灵",
        "散射光",
    }
    assert len(words & terms) >= 7
    assert len(words - terms) <= 2


@pytest.mark.parametrize("lines", [["only Latin text"], ["一"], ["没重复"]])
def test_text_without_repeats_gives_no_words(lines):
    assert Miner().mine_words(predict_boundaries(load_teacher(None), lines), ()) == []


def test_oversized_text_is_rejected_before_inference(monkeypatch):
    monkeypatch.setattr(pseudo_labels, "MAX_CHARACTERS", 100_000)
    with pytest.raises(InputError, match="limit of 100,000"):
        predict_boundaries(None, ["字" * 100] * 1001)


def test_annotation_corrects_the_model_but_splits_none_of_its_words():
    class FixedTeacher:
        def predict_probabilities(self, batch):
            return build_labelled_batch([["溶", "菌", "酶的", "聚乙烯醇", "溶液"]])[1].astype(float)

    annotator = DistantAnnotator(FixedTeacher(), Lexicon(["溶菌", "溶菌酶", "乙烯"]))
    assert Segmenter(annotator).cut("溶菌酶的聚乙烯醇溶液") == ["溶菌酶", "的", "聚乙烯醇", "溶液"]


@pytest.mark.parametrize(("confidence", "words"), [(0.8, "溶菌酶 很 好"), (0.99, "溶菌 酶 很 好")])
def test_confident_teacher_is_not_corrected(confidence, words):
    batch, boundaries = build_labelled_batch([["溶菌", "酶", "很", "好"]])
    labels = BoundaryProbabilities(
        list(batch.lines), [batch.apply_constraints(confidence * boundaries)]
    )
    annotation = AnnotatedCorpus([], labels, (), Lexicon(["溶菌酶"]), max_cost=3)
    assert list(annotation.format_blocks()) == [words + "\n"]


def test_script_variants_are_counted_together_under_the_first_surface_form():
    accept_all_miner = Miner(lambda candidates: np.ones(len(candidates)))
    labels = predict_boundaries(load_teacher(None), ["蘭葉，圖書", "兰叶，图书", "兰葉"])
    assert [word[:2] for word in accept_all_miner.mine_words(labels, {"图书"})] == [("蘭葉", 3)]


def test_terms_include_long_compounds_but_no_phrases_or_general_words():
    rng = random.Random(0)
    fillers = [chr(0x6000 + 2 * index) + chr(0x7000 + index) for index in range(400)]
    compound, phrase = ["质子", "交换膜", "燃料", "电池"], ["可", "发电"]
    spans = [compound] * 60 + [phrase] * 60 + [["阴极"]] * 30 + [["今晚"]] * 30
    spans += [[word] for word in fillers] * 20
    rng.shuffle(spans)
    words = [word for span in spans for word in span]
    batch, boundaries = build_labelled_batch([words])
    general = CategoryDictionary.from_entries(
        [Entry("可", 90000, "v"), Entry("今晚", 90000, "t"), Entry("阴极", 90, "n")]
    )
    mined = TermMiner(general_dictionary=general).mine_words(
        [ScoredBatch(batch, 0.02 + 0.96 * boundaries)], fillers
    )
    ranked = [word.word for word in mined]
    assert ranked.index("质子交换膜燃料电池") < ranked.index("阴极")
    assert not {"可发电", "今晚", "交换膜燃料", "质子交换膜燃料"} & set(ranked)


def test_oov_rate_decreases_with_each_vocabulary():
    rates = compute_oov_rates([["甲", "乙", "丙"]], {"甲"}, ["乙"], gold=[["甲", "乙", "丙", "丁"]])
    assert list(rates.values()) == [3 / 4, 2 / 4, 1 / 4]
