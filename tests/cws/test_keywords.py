import math

import numpy as np
import pytest

from pas_gan import InputError, Segmenter
from pas_gan.cws.inference.keywords import IdfTable, KeywordExtractor

SEGMENTER = Segmenter.load()


def extract_words(text, **options):
    return [keyword.word for keyword in SEGMENTER.extract_keywords(text, **options)]


def test_bundled_table_ranks_a_rare_word_above_a_repeated_common_one():
    assert extract_words("规定 规定 恐龙", count=1) == ["恐龙"]
    assert extract_words("恐龙 化石 化石 化石") == ["化石", "恐龙"]


def test_punctuation_numbers_and_function_words_are_excluded():
    text = "但是我们在2024年3月已经可以用三百个苹果……！ 12.5% 500ml the https://example.org/a"
    assert extract_words(text) == ["苹果"]
    assert extract_words(text, tags=["r"]) == ["我们"]
    assert extract_words("") == extract_words("。。。") == []


def test_variants_are_counted_as_one_word():
    assert extract_words("電腦 Linux 电脑 LINUX 键盘", idf=SEGMENTER.compute_idf(["空"])) == [
        "電腦",
        "Linux",
        "键盘",
    ]


def test_weights_follow_the_formula(tmp_path):
    table = SEGMENTER.compute_idf(["酒店 早餐 酒店", "酒店 房间", "", "酒店"])
    table.save(tmp_path / "idf.model")
    for idf in (table, tmp_path / "idf.model"):
        keywords = SEGMENTER.extract_keywords("酒店 酒店 早餐 泳池", idf=idf)
        assert [keyword.word for keyword in keywords] == ["泳池", "早餐", "酒店"]
        expected = [math.log(4 / 0.5) / 4, math.log(4 / 1.5) / 4, math.log(4 / 3.5) / 2]
        assert [keyword.weight for keyword in keywords] == pytest.approx(expected)


def test_jieba_idf_file_gives_unlisted_words_the_median(tmp_path):
    (tmp_path / "idf.txt").write_text("酒店 0\n早餐 4.5\nlinux 9\n", "utf-8")
    values = IdfTable.load(tmp_path / "idf.txt").get_values(["酒店", "Linux", "apple"])
    assert values.tolist() == [0, 9, 4.5]


def test_stop_words_are_a_list_or_a_file(tmp_path):
    (tmp_path / "stop.txt").write_text("\ufeff電腦\n，\n1.\n", "utf-8")
    for stop_words in (["電腦"], tmp_path / "stop.txt"):
        assert extract_words("电脑和键盘", stop_words=stop_words) == ["键盘"]


def test_invalid_arguments_are_rejected():
    with pytest.raises(TypeError, match="extract_keywords takes a string"):
        SEGMENTER.extract_keywords(None)
    with pytest.raises(ValueError, match="count must be"):
        SEGMENTER.extract_keywords("电脑", -1)
    with pytest.raises(InputError, match="at least one text"):
        SEGMENTER.compute_idf([" "])


def test_textrank_solves_the_pagerank_equation():
    words = [(word, "n") for word in ("苹果", "香蕉", "苹果", "橘子", "，", "西瓜")]
    transitions = np.array([[0, 1, 1, 0], [2 / 3, 0, 0, 0], [1 / 3, 0, 0, 0], [0, 0, 0, 0]])
    ranks = np.linalg.solve(np.eye(4) - 0.85 * transitions, np.full(4, 0.15))
    keywords = KeywordExtractor().rank_by_textrank(words, window_size=2)
    assert [keyword.word for keyword in keywords] == ["苹果", "香蕉", "橘子", "西瓜"]
    assert [keyword.weight for keyword in keywords] == pytest.approx(ranks / ranks[0], abs=0.01)
