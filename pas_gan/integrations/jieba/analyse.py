"""jieba's `analyse`: keywords by TF-IDF and by TextRank."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pas_gan.cws.inference.keywords import IdfTable, Keyword, KeywordExtractor, read_stop_words
from pas_gan.cws.text.corpus import TaggedWord
from pas_gan.integrations.jieba.posseg import convert_tag, pair
from pas_gan.integrations.jieba.tokenizer import decode_text, dt
from pas_gan.io.files import StrPath


class _Extractor:
    """The stop words and the tokenizer, which programs may replace."""

    def __init__(self) -> None:
        self.tokenizer = dt
        self.stop_words: set[str] = set()

    def set_stop_words(self, stop_words_path: StrPath) -> None:
        """Add the words of a file with one on each line."""
        self.stop_words |= read_stop_words(stop_words_path)

    def _tag_words(self, sentence: str | bytes) -> list[TaggedWord]:
        words = self.tokenizer.segmenter.tag(decode_text(sentence, "extract_tags"))
        return [(word, convert_tag(word, tag)) for word, tag in words]

    def _create_extractor(
        self, flags: Iterable[str], idf_table: IdfTable | None = None
    ) -> KeywordExtractor:
        # jieba reads a string as its characters, but `("nr")` means one tag.
        tags = frozenset([flags] if isinstance(flags, str) else flags or ())
        return KeywordExtractor(idf_table, read_stop_words(self.stop_words), tags)


class TFIDF(_Extractor):
    def __init__(self, idf_path: StrPath | None = None) -> None:
        super().__init__()
        self._idf_table = IdfTable.load(idf_path) if idf_path else None

    def set_idf_path(self, idf_path: StrPath) -> None:
        """Use a file with a word and its IDF on each line, or a saved `IdfTable`."""
        self._idf_table = IdfTable.load(idf_path)

    def extract_tags(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Iterable[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the `topK` keywords, or all for `None`. `withFlag` requires `allowPOS`."""
        extractor = self._create_extractor(allowPOS, self._idf_table)
        keywords = extractor.rank_by_tfidf(Counter(self._tag_words(sentence)))
        return _format_keywords(keywords, topK, withWeight, withFlag and bool(allowPOS))


class TextRank(_Extractor):
    """`span` is the size of the co-occurrence window, in words."""

    span = 5

    def textrank(
        self,
        sentence: str | bytes,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Iterable[str] = ("ns", "n", "vn", "v"),
        withFlag: bool = False,
    ) -> list[Any]:
        """Return the `topK` keywords, or all for `None`."""
        extractor = self._create_extractor(allowPOS)
        keywords = extractor.rank_by_textrank(self._tag_words(sentence), self.span)
        return _format_keywords(keywords, topK, withWeight, withFlag and bool(allowPOS))

    extract_tags = textrank


def _format_keywords(
    keywords: Sequence[Keyword], count: int | None, with_weight: bool, with_flag: bool
) -> list[Any]:
    keywords = keywords[: count or None]
    words = [pair(word, tag) if with_flag else word for word, _, tag in keywords]
    return [(word, item.weight) for word, item in zip(words, keywords)] if with_weight else words


default_tfidf = TFIDF()
default_textrank = TextRank()
extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.textrank


def set_stop_words(stop_words_path: StrPath) -> None:
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)
