import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import Segmenter
from pas_gan.cws.dictionary.general import (
    HashedDictionary,
    HashTable,
    concatenate_words,
    hash_spans,
    load_hashed_dictionary,
)
from pas_gan.cws.inference.search import SearchExpander
from pas_gan.cws.text.batch import CharacterBatch, WordSpans
from pas_gan.io.word_lists import Entry

SEGMENTER = Segmenter.load()


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("他毕业于复旦大学", "复旦 大学 毕业"),
        ("中华人民共和国成立", "中华 人民 共和国 中华人民共和国"),
        ("最高人民檢察院的意見", "人民 檢察 檢察院"),
        ("买了一台洗衣机", "洗衣 洗衣机"),
        ("在市人民医院住院", "人民 医院"),
        ("在2019-08-01调用os.path.join", "2019 path join os.path.join"),
        ("新款Pixel8上市", "Pixel Pixel8"),
    ],
)
def test_search_tokens_contain_the_queries(text, queries):
    assert set(queries.split()) <= set(SEGMENTER.cut_for_search(text))


def test_user_word_is_found_inside_a_longer_word():
    segmenter = Segmenter.load(user_words=["喵趣", "喵趣猫粮礼盒"])
    assert {"喵趣", "喵趣猫粮礼盒"} <= set(segmenter.cut_for_search("买了喵趣猫粮礼盒"))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.text("中国人民大学生研究的，ab19. \u0301\ufe00", max_size=14), max_size=3))
def test_search_tokens_are_a_sorted_unique_superset_of_the_words(texts):
    for text, words in zip(texts, SEGMENTER.cut_many(texts, mode="search"), strict=True):
        tokens = SEGMENTER.tokenize(text, mode="search")
        assert [text[start:end] for _, start, end in tokens] == words
        assert words == SEGMENTER.cut_for_search(text)
        assert [token[1:] for token in tokens] == sorted({token[1:] for token in tokens})
        added = set(tokens) - set(SEGMENTER.tokenize(text))
        assert len(added) == len(tokens) - len(SEGMENTER.cut(text))
        assert all(text[end : end + 1] != "\u0301" for _, _, end in added)
        own_words = {part for word in words for part in SEGMENTER.cut(word) if part != word}
        assert all(
            regex.fullmatch(r"[\p{L}\d]+(\.\d[a-z\d]*)*", word) or word in own_words
            for word, _, _ in added
        )


FRAGMENTS = [
    *"的了不大学生研究电池水果然后来面膜酸，。-./%#· \u0301",
    *("ml", "RTX", "4090", "1.5", "A", "万元", "臺灣", "哈哈"),
    *("中国", "充电宝", "保温杯", "心电图", "无线", "耳机", "护手霜"),
]
PHRASES = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=4).map("".join)


def is_found(segmenter, query, text, **options):
    return set(segmenter.cut(query)) <= set(segmenter.cut_for_search(text, **options))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(PHRASES, st.sampled_from(["text", "soft", "forced", "blocked"])), max_size=5
    ),
    st.booleans(),
)
def test_every_token_is_found_by_its_own_query(phrases, single_characters):
    segmenter = Segmenter(SEGMENTER.model)
    text = "".join(phrase for phrase, _ in phrases)
    tokens_without_user_words = set(segmenter.cut_for_search(text, single_characters))
    for phrase, role in phrases:
        if role != "text" and phrase.strip():
            segmenter.add_word(phrase, 0 if role == "blocked" else None, force=role == "forced")
    tokens = segmenter.cut_for_search(text, single_characters)
    assert set(segmenter.cut(text)) <= set(tokens)
    assert {word for words in segmenter.cut_many(tokens) for word in words} <= set(tokens)
    if all(role != "blocked" for _, role in phrases):
        for query in tokens_without_user_words & set(SEGMENTER.cut(text)):
            assert set(segmenter.cut(query)) <= set(tokens)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("250ml", "每瓶250ml装"),
        ("GTX1660", "二手GTX1660-6G显卡"),
        ("1.5L", "水壶1.5L-2L"),
        ("咖啡", "楼下的咖啡厅"),
        ("洗面奶", "一支氨基酸洗面奶"),
        ("氨基酸", "一支氨基酸洗面奶"),
    ],
)
def test_query_is_found_inside_a_word(query, text):
    assert is_found(Segmenter(SEGMENTER.model, ["氨基酸洗面奶"]), query, text)


def test_single_characters_are_optional():
    text = "一条牛仔裤XL"
    tokens = SEGMENTER.cut_for_search(text, single_characters=True)
    assert "裤" not in SEGMENTER.cut_for_search(text)
    assert set(tokens) == {*SEGMENTER.cut_for_search(text), *"一条牛仔裤"}
    assert SEGMENTER.cut_many([text], mode="search_characters") == [tokens]


def test_subwords_follow_changes_to_the_user_dictionary():
    segmenter = Segmenter(SEGMENTER.model)
    assert "图书" in segmenter.cut_for_search("去图书馆")
    segmenter.del_word("图书")
    assert "图书" not in segmenter.cut_for_search("去图书馆")
    segmenter.add_word("馆", force=True)
    assert is_found(segmenter, "图书馆", "去图书馆")


def test_added_tokens_match_brute_force(garden):
    batch = CharacterBatch.from_lines([regex.sub(r"[\d\p{Latin}]", "", "".join(garden))] * 3)
    logits = np.random.default_rng(0).integers(-12, 12, len(batch.text)).astype(np.float32)
    boundaries = batch.apply_constraints(logits > 0)
    spans = WordSpans.from_boundaries(batch, boundaries)
    thresholds = [(2, 3, 5, 7), (1, 6, 9, 99)]
    expected = set(zip(spans.starts, spans.ends))
    for match in regex.finditer(r"\p{Han}{2,6}", batch.text, overlapped=True):
        start = match.start()
        for end in range(start + 2, match.end() + 1):
            cost = -logits[[start, end]].clip(max=0).sum() + logits[start + 1 : end].clip(0).sum()
            is_inner = not boundaries[start + 1 : end].any()
            (class_index,) = load_hashed_dictionary().table[
                hash_spans(*concatenate_words([batch.text[start:end]]))
            ]
            digits = (
                int(load_hashed_dictionary().class_names[class_index][-1]) if class_index else 0
            )
            if cost < thresholds[is_inner][min(digits, 3)]:
                expected.add((start, end))
    expanded = SearchExpander(*thresholds).expand_spans(spans, boundaries, logits)
    assert len(expected) > 1.1 * len(spans.starts)
    assert list(zip(expanded.starts, expanded.ends)) == sorted(expected)


@pytest.mark.parametrize("query_count", [10, 5000])
def test_hash_table_matches_dict(query_count):
    random = np.random.default_rng(0)
    keys = np.unique(random.integers(0, 1 << 32, 3000, np.uint32))
    values = random.integers(1, 99, len(keys))
    queries = random.choice(np.concatenate([keys, keys + np.uint32(1)]), query_count)
    queries[:2] = 0, 0xFFFFFFFF
    mapping = dict(zip(keys.tolist(), values.tolist()))
    assert HashTable(keys, values)[queries].tolist() == [
        mapping.get(key, 0) for key in queries.tolist()
    ]


def test_hashed_dictionary_round_trips(tmp_path):
    HashedDictionary.from_entries([Entry("台灯", 120, "n"), Entry("点亮", 7, "v")]).save(
        tmp_path / "words"
    )
    dictionary = HashedDictionary.load(tmp_path / "words")
    classes = dictionary.table[hash_spans(*concatenate_words(["灯台", "點亮", "台", "台灯"]))]
    assert [dictionary.class_names[index] for index in classes] == ["", "v 1", "", "n 3"]
