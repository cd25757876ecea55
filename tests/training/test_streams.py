from collections import Counter

import pytest
from allennlp.data import Vocabulary

from pas_gan.training import Phase, Step, Stream
from tests.training.toy import NumbersReader


def create_stream(path, window):
    stream = Stream(NumbersReader(), str(path), batch_size=3, window=window, seed="1")
    stream.vocab = Vocabulary()
    return stream


def read_numbers(stream, batch_count):
    return [number for _ in range(batch_count) for number in next(stream)["x"].flatten().tolist()]


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "numbers.txt").write_text(" ".join(map(str, range(20))))
    return tmp_path / "numbers.txt"


@pytest.mark.parametrize("window", [None, 6, 300])
def test_each_pass_yields_every_instance_once_in_a_new_order(corpus, window):
    stream = create_stream(corpus, window)
    first, second = read_numbers(stream, 7), read_numbers(stream, 7)
    assert Counter(first) == Counter(second) == Counter(range(20))
    assert first != second


@pytest.mark.parametrize("window", [None, 6])
@pytest.mark.parametrize("batch_count", range(16))
def test_restored_stream_resumes_at_its_position(corpus, window, batch_count):
    stream, restored = create_stream(corpus, window), create_stream(corpus, window)
    read_numbers(stream, batch_count)
    restored.load_state_dict(stream.state_dict())
    assert read_numbers(restored, 9) == read_numbers(stream, 9)


@pytest.mark.parametrize("window", [None, 6])
def test_restored_stream_has_its_length_without_reading_the_corpus(corpus, window):
    stream, restored = create_stream(corpus, window), create_stream(corpus, window)
    assert len(stream) == 7
    corpus.unlink()
    restored.load_state_dict(stream.state_dict())
    assert len(restored) == 7


def test_learning_rate_warms_up_then_decays():
    phase = Phase("p", [Step("s", "a", "adam")], warmup=0.5, learning_rate_decay=True)
    assert [phase.get_learning_rate_factor(index, 4) for index in range(4)] == [
        0.25,
        0.75,
        0.75,
        0.25,
    ]
