"""Keyword extraction from tagged words, by TF-IDF or by TextRank (Mihalcea and Tarau, 2004).

    tf-idf(word) = count(word) / count(all candidates) * idf(word)
    idf(word)    = ln((document count + 1) / (document frequency + 0.5))

Words that differ only in case, width or Traditional form are counted as one.
"""

import math
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import NamedTuple

import numpy as np
import regex

from pas_gan.bundled import BUNDLED
from pas_gan.cws.dictionary.general import HashTable, read_dictionary
from pas_gan.cws.dictionary.matching import normalize_words
from pas_gan.cws.text.corpus import TaggedWord
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, open_binary, read_lines
from pas_gan.io.model_file import ModelFile, read_model_kind
from pas_gan.io.sources import get_format_from_suffix
from pas_gan.io.word_lists import read_entries

KIND = "Chinese IDF table"
VERSION = 1
BUNDLED_IDF_TABLE = BUNDLED / "zh" / "idf.model"
DEFAULT_KEYWORD_COUNT = 20

# Adverbs, conjunctions, interjections, direction words, affixes, numerals, onomatopoeia,
# prepositions, classifiers, pronouns, particles and punctuation.
_FUNCTION_TAGS = frozenset("dcefhkmopqruyw")
# Function words that the tag set counts as content words: auxiliary, light and directional verbs,
# deictic time words and formal nouns. Latin words have only one tag, so English ones are listed.
_FUNCTION_WORD_LINES = """
    可以 可能 能够 应该 应当 必须 需要 不能 不会 不要 不得 不可 不用 不是 就是 还是 也是 只是 没有
    还有 具有 进行 加以 予以 给予 成为 作为 属于 使得 是否 能否 得到 认为 觉得 表示 知道 包括 来说
    起来 出来 下来 上来 过来 下去 出去 上去 过去 现在 目前 当时 今天 昨天 明天 今年 去年 明年 最近
    时候 方面 东西 一样 有关 相关 一般 一定 所有
    an and are as at be by for from has have in is it not of on or that the this to was were with
"""
_FUNCTION_WORDS = frozenset(_FUNCTION_WORD_LINES.split())
# Matches the normalised form of a word without letters, a number with its unit, or an address.
_NON_KEYWORD = regex.compile(
    r"""
      \P{L}*
    | [-第]? [\d.,:%〇零一二三四五六七八九十百千万亿两]+
      (?: [多余]?[万亿]? | 年代?|月份?|[日号时点分秒] )
    | -? \d[\d.,]* (?: [mck]?[mgl] | [kmgt]b | [vwh] )
    | .* (?: :// | @ ) .* | www\..*
    """,
    regex.VERBOSE,
)

_TEXTRANK_DAMPING = 0.85
_TEXTRANK_ITERATIONS = 30


class Keyword(NamedTuple):
    """A keyword as it is first written in the text, its weight, and its first part of speech."""

    word: str
    weight: float
    tag: str


class IdfTable:
    """Inverse document frequencies, by word hash. An unlisted word has `default_value`."""

    def __init__(self, keys: np.ndarray, values: np.ndarray, default_value: float) -> None:
        order = keys.argsort(kind="stable")
        self._keys, self._values = keys[order], values[order].astype(np.float32)
        self.default_value = default_value
        # Row 0 is for unlisted words.
        self._rows = HashTable(self._keys, np.arange(1, len(keys) + 1))
        self._values_by_row = np.concatenate([np.array([default_value]), self._values])

    @classmethod
    def from_documents(cls, documents: Iterable[Iterable[str]], min_frequency: int = 1) -> IdfTable:
        """Count the documents, given as words, that contain each word. Empty ones are ignored.

        min_frequency: a word that occurs in fewer documents is left unlisted.
        """
        if min_frequency < 1:
            raise ValueError(f"min_frequency must be at least 1, not {min_frequency}")
        frequencies: Counter[str] = Counter()
        document_count = 0
        for words in documents:
            if distinct_words := set(normalize_words(set(words))):
                frequencies.update(distinct_words)
                document_count += 1
        if not document_count:
            raise InputError("an IDF table needs at least one text that is not empty")
        listed = {word: count for word, count in frequencies.items() if count >= min_frequency}
        values = np.log((document_count + 1) / (np.array([*listed.values()]) + 0.5))
        default_value = math.log((document_count + 1) / (min_frequency - 0.5))
        return cls(_hash_words(listed), values, default_value)

    @classmethod
    def load(cls, path: StrPath, encoding: str = "utf-8") -> IdfTable:
        """Load a saved table, or jieba's format: a word and its IDF on each line.

        With jieba's format, unlisted words get the median.
        """
        open_binary(path).close()  # reports an unreadable file
        if read_model_kind(path) is not None:
            stored = ModelFile.load(path, KIND, VERSION)
            keys = stored.arrays["key_deltas"].cumsum(dtype=np.uint32)
            return cls(keys, stored.arrays["values"], stored.metadata["default_value"])
        entries = read_dictionary(path, encoding)
        keys = _hash_words(normalize_words(entry.word for entry in entries))
        values = np.array([entry.frequency for entry in entries], float)
        return cls(keys, values, float(np.median(values)))

    def save(self, path: StrPath) -> None:
        arrays = {"key_deltas": np.diff(self._keys, prepend=np.uint32(0)), "values": self._values}
        ModelFile(KIND, VERSION, {"default_value": self.default_value}, arrays).save(path)

    def get_values(self, words: Iterable[str]) -> np.ndarray:
        return self._values_by_row.take(self._rows[_hash_words(normalize_words(words))])


@cache
def load_bundled_idf_table() -> IdfTable:
    return IdfTable.load(BUNDLED_IDF_TABLE)


def _hash_words(normalized_words: Collection[str]) -> np.ndarray:
    # `hash_spans` would give all Latin words of one length the same hash.
    hashes = (zlib.crc32(word.encode()) for word in normalized_words)
    return np.fromiter(hashes, np.uint32, len(normalized_words))


def read_stop_words(stop_words: StrPath | Iterable[str], encoding: str = "utf-8") -> frozenset[str]:
    """Normalise `stop_words`: words, or the path of a table or of a file with one on each line."""
    if isinstance(stop_words, str | PathLike):
        if get_format_from_suffix(stop_words) == "text":
            # Published stop lists contain punctuation, which `read_entries` parses as separators.
            stop_words = read_lines(stop_words, encoding)
        else:
            stop_words = [entry.word for entry in read_entries(stop_words, encoding)]
    return frozenset(normalize_words(stop_words))


@dataclass(frozen=True)
class KeywordExtractor:
    """Ranks the candidates: words of two or more characters, except numbers and function words.

    idf_table: the default is the bundled table.
    stop_words: additional words to exclude, from `read_stop_words`.
    tags: if not empty, the candidates are the words with these tags, even numbers or pronouns.
    """

    idf_table: IdfTable | None = None
    stop_words: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()

    def rank_by_tfidf(self, word_counts: Mapping[TaggedWord, int]) -> list[Keyword]:
        """Return all candidates by descending TF-IDF. Ties are in the order of `word_counts`."""
        candidates, indices = self._index_candidates(word_counts)
        counts = np.bincount(list(indices.values()), [word_counts[word] for word in indices])
        idf_table = self.idf_table or load_bundled_idf_table()
        idf_values = idf_table.get_values(word for word, _ in candidates)
        return _sort_keywords(candidates, counts / counts.sum() * idf_values)

    def rank_by_textrank(self, words: Sequence[TaggedWord], window_size: int = 5) -> list[Keyword]:
        """Return all candidates by descending PageRank, scaled to a maximum of 1.

        Two candidates are linked once for each time that they are within `window_size` words.
        """
        candidates, indices = self._index_candidates(dict.fromkeys(words))
        if not candidates:
            return []
        nodes = np.array([indices.get(word, -1) for word in words])
        edges = np.hstack(
            [np.stack([nodes[:-gap], nodes[gap:]]) for gap in range(1, max(window_size, 2))]
        )
        edges = edges[:, (edges.min(axis=0) >= 0) & (edges[0] != edges[1])]
        sources, targets = np.hstack([edges, edges[::-1]])
        degrees = np.bincount(sources).take(sources)
        ranks = np.ones(len(candidates))
        for _ in range(_TEXTRANK_ITERATIONS):
            inflow = np.bincount(targets, ranks.take(sources) / degrees, len(candidates))
            ranks = 1 - _TEXTRANK_DAMPING + _TEXTRANK_DAMPING * inflow
        return _sort_keywords(candidates, ranks / ranks.max())

    def _index_candidates(
        self, words: Collection[TaggedWord]
    ) -> tuple[list[TaggedWord], dict[TaggedWord, int]]:
        """Return the first occurrence of each candidate, and each accepted word's index in them."""
        candidates: list[TaggedWord] = []
        indices: dict[TaggedWord, int] = {}
        indices_by_form: dict[str, int] = {}
        for word, form in zip(words, normalize_words(word for word, _ in words)):
            if self._is_candidate(form, word[1]):
                indices[word] = indices_by_form.setdefault(form, len(candidates))
                if indices[word] == len(candidates):
                    candidates.append(word)
        return candidates, indices

    def _is_candidate(self, form: str, tag: str) -> bool:
        if len(form) < 2 or form in self.stop_words or form in _FUNCTION_WORDS:
            return False
        if self.tags:
            return tag in self.tags
        return not (tag in _FUNCTION_TAGS or _NON_KEYWORD.fullmatch(form))


def _sort_keywords(candidates: Sequence[TaggedWord], weights: np.ndarray) -> list[Keyword]:
    keywords = [
        Keyword(word, weight, tag) for (word, tag), weight in zip(candidates, weights.tolist())
    ]
    return sorted(keywords, key=lambda keyword: -keyword.weight)
