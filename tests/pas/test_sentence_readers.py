"""The sentence model's dataset readers, targets and data augmentation."""

import gzip
import random
from collections import Counter

import numpy as np
import pytest

from pas_gan.bundled import FIXTURES
from pas_gan.pas.components.sentence import RawCorpusReader, SwappedArgumentsReader, raw_readers
from pas_gan.pas.document.schema import CASES, FIRST_PHRASE, NULL
from pas_gan.pas.features.augmentation import NeighbourSampler
from pas_gan.pas.features.sentence import build_target_mask
from pas_gan.pas.inference.parser import Parser
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.knp.slots import format_teacher_tag, read_teacher_tags
from tests.support import SAMPLE, SAMPLE_DEV, build_knp, build_rel_tag


def get_texts(instances):
    return [instance["examples"].metadata.sentence.text for instance in instances]


def test_raw_reader_yields_no_labels():
    instances = list(RawCorpusReader().read(SAMPLE_DEV))
    assert len(instances) == 15
    for instance in instances:
        assert "answers" not in instance.fields
        assert instance["examples"].metadata.gold is None


def test_raw_reader_resumes_without_parsing_earlier_sentences(tmp_path, monkeypatch):
    gzip_path = tmp_path / "windows.knp.gz"
    gzip_path.write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + SAMPLE_DEV.read_bytes().replace(b"\n", b"\r\n"))
    )
    corpus, reader = [str(SAMPLE_DEV), str(gzip_path)], RawCorpusReader()
    instances, positions = zip(*reader.read_after(corpus, None))
    parsed_blocks, parse_block = [], raw_readers.parse_block

    def record_block(block):
        parsed_blocks.append(block)
        return parse_block(block)

    monkeypatch.setattr(raw_readers, "parse_block", record_block)
    for read_count, position in enumerate(positions, start=1):
        parsed_blocks.clear()
        resumed = list(reader.read_after(corpus, position))
        assert get_texts(instance for instance, _ in resumed) == get_texts(instances[read_count:])
        assert [next_position for _, next_position in resumed] == list(positions[read_count:])
        assert len(parsed_blocks) == len(resumed)


def test_raw_reader_caches_parse_until_file_changes(tmp_path, monkeypatch):
    raw_path = tmp_path / "raw.txt"
    raw_path.write_text("鳥が鳴いた。空を見上げた。\n\n！！\n", encoding="utf-8")
    reader = RawCorpusReader(cache_directory=str(tmp_path / "cache"))
    assert get_texts(reader.read(raw_path)) == ["鳥が鳴いた。", "空を見上げた。"]
    with monkeypatch.context() as patch:
        patch.delattr(Parser, "parse_file")
        assert get_texts(reader.read(raw_path)) == ["鳥が鳴いた。", "空を見上げた。"]
    raw_path.write_text("雲が流れた。\n", encoding="utf-8")
    assert get_texts(reader.read(raw_path)) == ["雲が流れた。"]


def test_targets_align_to_another_parse_by_span():
    tags = build_rel_tag("ガ", 1) + build_rel_tag("ヲ", 2)
    (annotated,) = parse_knp(
        build_knp(("子/名", 1), ("猫/名 が/助", 3), ("魚/名 を/助", 3), ("見る/動", -1, tags))
    )
    (parsed,) = parse_knp(build_knp(("子猫/名 が/助", 2), ("魚/名 を/助", 2), ("見る/動", -1)))
    mask = build_target_mask(annotated, parsed, [2], CASES)
    assert np.argwhere(mask).tolist() == [[0, 1, FIRST_PHRASE + 1], [0, 2, NULL]]


def test_neighbour_probability_is_proportional_to_tenth_power_of_cosine():
    angles = {"a": 0.0, "same": 0.0, "b": 0.2, "c": 0.5, "far": 1.2}
    vectors = np.array([[np.cos(angle), np.sin(angle)] for angle in angles.values()])
    sampler = NeighbourSampler(list(angles), vectors, neighbour_count=2)
    expected = np.cos(0.2) ** 10 / (np.cos(0.2) ** 10 + np.cos(0.5) ** 10)
    assert sampler.compute_distribution("a") == pytest.approx({"b": expected, "c": 1 - expected})
    rng = random.Random(0)
    counts = Counter(sampler.sample_neighbour("a", rng) for _ in range(2000))
    assert counts["b"] / 2000 == pytest.approx(expected, abs=0.03)


def test_augmented_sentence_differs_in_one_argument_word():
    originals = {sentence.id: sentence for sentence in read_corpus(SAMPLE)}
    instances = list(SwappedArgumentsReader(str(FIXTURES / "ja" / "vectors.txt")).read(SAMPLE))
    assert len(instances) == len(originals)
    for instance in instances:
        sentence = instance["examples"].metadata.sentence
        pairs = zip(originals[sentence.id].morphemes, sentence.morphemes, strict=True)
        (word_index,) = [index for index, (old, new) in enumerate(pairs) if old != new]
        (phrase_index,) = [
            index
            for index, phrase in enumerate(sentence.phrases)
            if phrase.start <= word_index < phrase.end
        ]
        assert f'id="{phrase_index}"' in "".join(phrase.features for phrase in sentence.phrases)


def test_teacher_probabilities_round_trip_through_knp():
    probabilities = np.random.default_rng(0).dirichlet([0.2] * 5, size=3)
    (sentence,) = parse_knp(
        build_knp(("猫/名", 1), ("見る/動", -1, format_teacher_tag(probabilities)))
    )
    np.testing.assert_allclose(read_teacher_tags(sentence, [1])[0], probabilities, atol=0.004)
