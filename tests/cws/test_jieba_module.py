"""The jieba module. jieba is the oracle, on texts whose words both tools agree on."""

import inspect
import io
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import Segmenter
from pas_gan.integrations import jieba
from pas_gan.integrations.jieba import analyse, posseg

with warnings.catch_warnings(action="ignore"):  # jieba has invalid escape sequences
    import jieba as oracle
    import jieba.analyse as oracle_analyse
    import jieba.posseg as oracle_posseg

TEXT = " 我们  喜欢\t北京的苹果，\r\n\u3000Python 。\n"
ARTICLE = "电池的电压。电池和电路，电池与北京。"


@pytest.fixture(scope="module", autouse=True)
def isolate_oracle_cache(tmp_path_factory):
    oracle.dt.tmp_dir = str(tmp_path_factory.mktemp("jieba"))


@pytest.fixture
def tokenizer():
    return jieba.Tokenizer()


def describe_types(value):
    if isinstance(value, list | tuple):
        return type(value).__name__, list(map(describe_types, value))
    return type(value).__name__


@pytest.mark.parametrize(
    ("module", "expected_module", "names"),
    [
        (jieba, oracle, "cut cut_for_search tokenize add_word del_word suggest_freq get_FREQ"),
        (jieba, oracle, "load_userdict set_dictionary initialize Tokenizer"),
        (jieba, oracle, "setLogLevel enable_parallel disable_parallel"),
        (posseg, oracle_posseg, "cut lcut pair POSTokenizer"),
        (analyse, oracle_analyse, "extract_tags tfidf textrank set_stop_words set_idf_path"),
        (analyse, oracle_analyse, "TFIDF TextRank"),
    ],
)
def test_signatures_match_jieba(module, expected_module, names):
    def get_defaults(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name in names.split():
        assert get_defaults(getattr(module, name)) == get_defaults(getattr(expected_module, name))


@pytest.mark.parametrize("text", [TEXT, "", " ", TEXT.encode(), "我们喜欢北京".encode("gbk")])
def test_words_and_whitespace_match_jieba(text):
    for name in ("cut", "cut_for_search"):
        assert inspect.isgenerator(words := getattr(jieba, name)(text))
        assert list(words) == getattr(jieba, f"l{name}")(text) == list(getattr(oracle, name)(text))
    assert list(map(repr, posseg.cut(text))) == list(map(repr, oracle_posseg.cut(text)))


@pytest.mark.parametrize("mode", ["default", "search"])
def test_offsets_and_order_match_jieba(mode):
    text = TEXT + "去 动物园"
    tokens, expected = (list(module.tokenize(text, mode)) for module in (jieba, oracle))
    assert (tokens, describe_types(tokens)) == (expected, describe_types(expected))
    with pytest.raises(ValueError, match="takes a string"):
        list(jieba.tokenize(b"bytes"))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text("王某研究生命a1.， \r\n\t\x1c\x85\u00a0\u200b\ufeff\u0301", max_size=12))
def test_tokens_cover_the_text(text):
    assert "".join(jieba.cut(text)) == "".join(item.word for item in posseg.cut(text)) == text
    assert all(text[start:end] == word for word, start, end in jieba.tokenize(text, "search"))


def test_full_mode_gives_every_dictionary_word(tokenizer):
    text = "研究生命起源"
    assert set(oracle.cut(text, cut_all=True)) <= set(tokenizer.cut(text, cut_all=True))
    tokenizer.add_word("究生命")
    tokenizer.del_word("研究生")
    words = tokenizer.lcut(text, cut_all=True)
    assert "究生命" in words and "研究生" not in words


def test_pair_behaves_like_jieba():
    item, expected = posseg.pair("北京", "ns"), oracle_posseg.pair("北京", "ns")
    for convert in (str, repr, tuple, lambda pair: pair.encode("gbk")):
        assert convert(item) == convert(expected)
    assert len({item, posseg.pair("北京", "ns")}) == 1


def test_dictionary_calls_affect_only_their_tokenizer(tokenizer):
    tokenizer.load_userdict(io.BytesIO("芋泥波波奶 5 nz\nice tea 3 n\n".encode()))
    assert tokenizer.lcut("芋泥波波奶 ice tea") == ["芋泥波波奶", " ", "ice tea"]
    assert "芋泥波波奶" not in jieba.lcut("芋泥波波奶")
    assert tokenizer.suggest_freq("芋泥波波奶", tune=True) == 5
    assert posseg.POSTokenizer(tokenizer).lcut("芋泥波波奶") == [posseg.pair("芋泥波波奶", "nz")]
    tokenizer.del_word("芋泥波波奶")
    assert "芋泥波波奶" not in tokenizer.lcut("芋泥波波奶")
    assert (tokenizer.get_frequency("芋泥波波奶"), jieba.get_FREQ("芋泥波波奶")) == (0, None)


@pytest.mark.parametrize("segment", ["我的", ("图", "书馆"), ("学", "生")])
def test_suggest_freq_tunes_the_segmentation(tokenizer, segment):
    words = [segment] if isinstance(segment, str) else list(segment)
    assert isinstance(tokenizer.suggest_freq(segment), int)
    assert tokenizer.lcut("".join(words)) != words
    tokenizer.suggest_freq(segment, True)
    assert tokenizer.lcut("".join(words)) == words


def test_set_dictionary_warns(tokenizer, tmp_path, caplog):
    (tmp_path / "dict.txt").write_text("词 1\n", "utf-8")
    tokenizer.set_dictionary(tmp_path / "dict.txt")
    assert "dict.txt is ignored" in caplog.text


@pytest.mark.parametrize("name", ["extract_tags", "textrank"])
@pytest.mark.parametrize("options", [{}, {"allowPOS": ("n",)}, {"topK": None}, {"topK": 2}])
def test_keyword_types_match_jieba(name, options):
    for flags in ({}, {"withWeight": True}, {"withWeight": True, "withFlag": True}):
        keywords, expected = (
            getattr(module, name)(ARTICLE, **options, **flags)
            for module in (analyse, oracle_analyse)
        )
        assert describe_types(keywords) == describe_types(expected)
    assert getattr(analyse, name)(ARTICLE, **options)[0] == "电池"


def test_textrank_excludes_auxiliary_verbs():
    assert set(analyse.textrank("电池可以更换")) == {"电池", "更换"}


def test_extract_tags_equals_extract_keywords():
    text = "我们的 Python 课程……，…… -- __ 在北京 C++"
    expected = [keyword[:2] for keyword in Segmenter.load().extract_keywords(text)]
    assert analyse.extract_tags(text, withWeight=True) == expected


def test_own_idf_and_stop_words_give_the_weights_of_jieba(tmp_path):
    (tmp_path / "idf.txt").write_text("电池 1\n电压 8\n北京 2\n", "utf-8")
    (tmp_path / "stop.txt").write_text("北京\n", "utf-8")
    results = []
    for module in (analyse, oracle_analyse):
        extractor = module.TFIDF(str(tmp_path / "idf.txt"))
        extractor.set_stop_words(str(tmp_path / "stop.txt"))
        results.append(dict(extractor.extract_tags(ARTICLE, withWeight=True)))
    assert results[0] == pytest.approx(results[1])


def test_user_dictionary_can_be_an_iterable_of_lines(tokenizer):
    tokenizer.load_userdict([])
    tokenizer.load_userdict(["燕麦拿铁 7 nz\n", "落地灯罩".encode()])
    assert (tokenizer.get_frequency("燕麦拿铁"), tokenizer.get_frequency("落地灯罩")) == (7, 1)
