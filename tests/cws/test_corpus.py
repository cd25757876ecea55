import gzip

import pytest

from pas_gan import InputError
from pas_gan.cws.dictionary.general import read_dictionary
from pas_gan.cws.evaluation import score_files
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus
from pas_gan.io.word_lists import read_words

SENTENCES = [["小猫", "在", "沙发上"], ["好"]]


@pytest.fixture
def write_file(tmp_path):
    def write_file(text, name="file.txt", encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("name", ["语料 一.txt", "corpus.gz"])
@pytest.mark.parametrize(
    "text",
    [
        "小猫 在 沙发上\n好\n",
        "\ufeff小猫  在\t沙发上 \r\n\r\n\u3000好",
        "小 B\n猫 E\n在 S\n沙 B\n发 M\n上 E\n\n好 S\n",
        "\n小\tb\r\n猫\te\r\n在\ts\r\n沙\tb\r\n发\tm\r\n上\te\r\n \r\n\r\n好\ts",
    ],
)
def test_all_corpus_formats_give_the_same_sentences(write_file, text, name):
    assert list(read_segmented_corpus(write_file(text, name))) == SENTENCES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("小 B\n猫 B\n", ":2: tag B is invalid inside"),
        ("小 S\n\n猫 M\n", ":3: tag M is invalid at the start"),
        ("小 S\n猫 B\n\n在 E\n", ":2: the sentence ends inside a word"),
        ("小 S\n猫 B\n", ":2: the sentence ends inside a word"),
        ("小 X\n猫 S\n在 S\n", ":1: expected one character"),
        ("小 B\n猫 I\n在 B\n沙 I\n", ":2: expected one character"),
        (" \n\n", ": contains no text"),
    ],
)
def test_malformed_corpus_error_names_the_line(write_file, text, message):
    with pytest.raises(InputError, match="file.txt" + message):
        list(read_segmented_corpus(write_file(text)))


def test_encoding_is_never_guessed(write_file):
    path = write_file("小猫 在 沙发上\n好\n", encoding="gbk")
    assert list(read_segmented_corpus(path, "gbk")) == SENTENCES
    with pytest.raises(InputError, match="--encoding"):
        list(read_raw_corpus([path]))


def test_word_list_line_formats(write_file):
    text = "云计算\n量子点 12\n碳中和 30 n\n元宇宙 nz\n\n"
    text += "Red Oak计划 3 nz\ndeep learning\n维生素 C\nPM 2\t7\n"
    assert read_words(write_file(text)) == [
        "云计算",
        "量子点",
        "碳中和",
        "元宇宙",
        "Red Oak计划",
        "deep learning",
        "维生素 C",
        "PM 2",
    ]
    with pytest.raises(InputError, match=r"file.txt:2: a word may have 100"):
        read_words(write_file("好\n" + "长" * 101))


def test_scores_compare_spans_instead_of_strings(write_file):
    gold, predicted = (
        write_file("好 人 好人 ３个\n", "gold"),
        write_file("好人 好 人 3个\n", "predicted"),
    )
    assert score_files(gold, predicted)["f1"] == 1 / 4


def test_scores_match_manual_calculation(write_file):
    gold = write_file("小猫 在 沙发 上 睡觉\n\n好\n", "gold")
    predicted = write_file("小 猫 在 沙发 上睡觉\n好\n", "predicted")
    assert score_files(gold, predicted, training=write_file("在 上 好 睡觉\n")) == pytest.approx(
        {
            "precision": 3 / 6,
            "recall": 3 / 6,
            "f1": 3 / 6,
            "oov_rate": 2 / 6,
            "oov_recall": 1 / 2,
            "iv_recall": 2 / 4,
        }
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [("甲 乙\n", "gold:2: .* ends before"), ("甲 乙\n丁\n", "other:2: its characters differ")],
)
def test_misaligned_files_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        score_files(write_file("甲乙\n丙\n", "gold"), write_file(text, "other"))


def test_general_dictionary_requires_frequencies(write_file):
    entries = read_dictionary(write_file("台灯 120 n\nAT&T 3 nz\n点亮 7\n"))
    assert entries == [("台灯", 120, "n"), ("AT&T", 3, "nz"), ("点亮", 7, None)]
    with pytest.raises(InputError, match=r"file.txt: expected a word, its frequency .* '点亮'"):
        read_dictionary(write_file("台灯 120 n\n点亮\n"))
