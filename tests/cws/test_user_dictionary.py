"""User dictionaries: soft, forced and blocked words, their tags, and pickling."""

import pickle
import random
import shutil
from itertools import combinations, pairwise
from multiprocessing import get_context
from multiprocessing.reduction import ForkingPickler

import pytest

from pas_gan import Segmenter
from pas_gan.cws.inference.decoding import select_best_matches
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL, BUNDLED_NGRAM_MODEL
from pas_gan.cws.inference.ngram_model import HashedNgramModel

MODELS = {"ngram": Segmenter.load().model, "gcnn": Segmenter.load(BUNDLED_BASE_MODEL).model}
WITH_TRAINED_MODELS = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@WITH_TRAINED_MODELS
@pytest.mark.parametrize(
    ("word", "positive_text", "negative_text"),
    [
        ("得力", "我买了得力订书机", "这项工作取得力度很大的进展"),
        ("和田", "他去和田出差", "我们维护和平田园"),
        ("人为", "这是人为造成的", "工人为了生活而努力"),
        ("会所", "这家会所很大", "社会所有成员"),
    ],
)
def test_soft_word_does_not_split_other_words(model, word, positive_text, negative_text):
    segmenter = Segmenter(model, [word])
    assert word in segmenter.cut(positive_text)
    assert segmenter.cut(negative_text) == Segmenter(model).cut(negative_text)


def test_forced_word_splits_other_words():
    assert "会所" in Segmenter.load(user_words=["会所"], force=True).cut("社会所有成员")


@WITH_TRAINED_MODELS
@pytest.mark.parametrize(
    "term", ["肾小管酸中毒", "杨枝甘露", "慢阻肺", "我的世界", "Red Oak计划", "AI"]
)
@pytest.mark.parametrize("template", ["{}", "关于{}的问题", "新{}系统很好", "他说{}者不多"])
def test_long_or_unknown_term_is_one_word(model, term, template):
    assert term in Segmenter(model, [term]).cut(template.format(term))


@pytest.mark.parametrize(
    ("entry", "surface"),
    [
        ("辅酶Q10", "辅酶q10"),
        ("辅酶q10", "輔酶Ｑ１０"),
        ("雲端運算", "云端运算"),
        ("ice tea", "Ice  Tea"),
        ("ice\u00a0 tea", "ice\u3000tea"),
        ("Δ波段", "δ波段"),
    ],
)
def test_matching_ignores_case_width_variants_and_spacing(entry, surface):
    assert Segmenter.load(user_words=[entry]).cut(f"有  {surface}吗") == ["有", surface, "吗"]


def test_word_outscores_its_substrings():
    assert Segmenter.load(user_words=["机器", "学习", "机器学习"]).cut("机器学习") == ["机器学习"]


def test_forced_word_overrides_a_soft_word():
    segmenter = Segmenter.load(user_words=["杨枝甘露冰淇淋"])
    segmenter.add_word("甘露", force=True)
    assert "甘露" in segmenter.cut("杨枝甘露冰淇淋")


@WITH_TRAINED_MODELS
def test_add_word_and_del_word(model):
    segmenter, text = Segmenter(model), "我们在图书馆喝杨枝甘露冰"
    assert "图书馆" in segmenter.cut(text)
    segmenter.del_word("圖書館")
    assert segmenter.cut(text)[2:4] == ["图书", "馆"]
    assert "图书馆" not in segmenter.cut_for_search(text)
    segmenter.add_word("图书", 0)
    assert segmenter.cut(text)[2:5] == ["图", "书", "馆"]
    segmenter.add_word("图书馆")
    segmenter.add_word("杨枝甘露冰")
    assert segmenter.cut(text) == ["我们", "在", "图书馆", "喝", "杨枝甘露冰"]


def test_incremental_additions_match_one_bulk_addition(garden):
    rng = random.Random(0)
    words = [line[(start := rng.randrange(6)) : start + rng.randint(2, 5)] for line in garden]
    segmenter = Segmenter.load()
    for count, word in enumerate(words, start=1):
        segmenter.add_word(word)
        expected = Segmenter(segmenter.model, words[:count])
        assert segmenter.cut_many(garden) == expected.cut_many(garden)


def test_match_selection_matches_brute_force():
    rng = random.Random(0)
    for _ in range(100):
        ends = sorted(rng.choices(range(3, 12), k=6))
        scores = {
            (index, end - rng.randint(1, 3), end): rng.random() for index, end in enumerate(ends)
        }
        valid_subsets = [
            subset
            for size in range(7)
            for subset in combinations(scores, size)
            if all(left[2] <= right[1] for left, right in pairwise(subset))
        ]
        best = max(valid_subsets, key=lambda subset: sum(map(scores.get, subset)))
        assert set(select_best_matches([(score, match) for match, score in scores.items()])) == set(
            best
        )


def test_unpickled_copies_are_independent():
    original = Segmenter.load(user_words=[("杨枝甘露冰", None, "food"), ("图书馆", 0)])
    data, text = pickle.dumps(original), "图书馆的杨枝甘露冰"
    assert len(data) < 1000
    first, second = pickle.loads(data), pickle.loads(data)
    first.add_word("图书馆的")
    assert first.cut(text) == ["图书馆的", "杨枝甘露冰"]
    assert second.tag(text) == original.tag(text)
    assert second.tag(text)[-1] == ("杨枝甘露冰", "food")


def test_pool_receives_the_model_path_and_pickle_contains_the_model(tmp_path, garden):
    path = shutil.copy(BUNDLED_NGRAM_MODEL, tmp_path / "custom.model")
    segmenter = Segmenter.load(path, ["龟背竹"])
    expected = segmenter.cut_many(garden)
    assert len(ForkingPickler.dumps(segmenter.cut)) < 1000
    with get_context("spawn").Pool(1) as pool:
        assert list(pool.imap(segmenter.cut, garden)) == expected
    saved = pickle.dumps(segmenter)
    path.unlink()
    for data in (saved, ForkingPickler.dumps(segmenter)):
        assert pickle.loads(data).cut_many(garden) == expected


def test_pickle_contains_a_reassigned_model():
    segmenter = Segmenter.load()
    segmenter.model = HashedNgramModel.create_empty(bits=8)
    assert pickle.loads(pickle.dumps(segmenter)).cut("今天天气很好") == ["今天天气很好"]


@pytest.mark.parametrize("later_word", ["桂花乌龙冻", "桂花烏龍凍"])
@pytest.mark.parametrize("force", [False, True])
def test_later_entry_replaces_the_tag(later_word, force):
    word, text = "桂花乌龙冻", "来一份桂花乌龙冻"
    expected = Segmenter.load(user_words=[word], force=force).tag(text)
    segmenter = Segmenter.load()
    segmenter.add_word(word, tag="dessert")
    assert pickle.loads(pickle.dumps(segmenter)).tag(text)[-1] == (word, "dessert")
    segmenter.add_word(later_word, force=force)
    assert segmenter.tag(text) == pickle.loads(pickle.dumps(segmenter)).tag(text) == expected
    entries = [(word, None, "dessert"), later_word]
    assert Segmenter.load(user_words=entries, force=force).tag(text) == expected


def test_del_word_removes_the_tag():
    segmenter = Segmenter.load(user_words=[("XR200", None, "product")])
    segmenter.del_word("XR200")  # a rule still keeps it as one word
    assert segmenter.tag("型号XR200") == Segmenter.load().tag("型号XR200")


def test_later_entry_replaces_force():
    segmenter = Segmenter.load(user_words=["会所"], force=True)
    segmenter.add_word("会所")
    assert segmenter.cut("社会所有成员") == ["社会", "所有", "成员"]


def test_byte_order_mark_in_a_user_word_is_ignored():
    segmenter = Segmenter.load(user_words=["\ufeff桂花乌龙冻"])
    assert segmenter.cut_many(["\ufeff桂花乌龙冻好吃"]) == [["桂花乌龙冻", "好吃"]]


@pytest.mark.parametrize(
    ("word", "parts"), [("洗碗机", "洗碗 机"), ("吸尘器", "吸尘 器"), ("副总统", "副 总统")]
)
def test_deleted_word_is_split_into_dictionary_words(word, parts):
    assert Segmenter(MODELS["ngram"], [(word, 0)]).cut(word) == parts.split()


@pytest.mark.parametrize(
    ("name", "text"), [("王建国", "记者王建国报道"), ("赵某", "被害人赵某报警")]
)
def test_deleted_word_is_not_merged_into_a_name(name, text):
    segmenter = Segmenter(MODELS["ngram"])
    assert name in dict(segmenter.tag(text))
    segmenter.del_word(name)
    assert [word for word, _ in segmenter.tag(text)] == segmenter.cut(text)


@pytest.mark.parametrize(("word", "text"), [("壁挂", "壁挂式空调"), ("嵌入", "一台嵌入式烤箱")])
def test_soft_word_is_split_from_a_type_suffix(word, text):
    assert word in Segmenter(MODELS["ngram"], [word]).cut(text)
