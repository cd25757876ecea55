"""`Segmenter`, the Python API for Chinese word segmentation.

A text goes through `CharacterBatch` (normalisation and rules), the model, `MatchDecoder` if the
user dictionary has matches, and `WordSpans`. `Segmenter.compute_word_spans` runs these steps.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pas_gan.cws.dictionary.matching import Match
from pas_gan.cws.dictionary.user import UserDictionary
from pas_gan.cws.inference.decoding import BoundaryLogits, MatchDecoder
from pas_gan.cws.inference.keywords import (
    DEFAULT_KEYWORD_COUNT,
    IdfTable,
    Keyword,
    KeywordExtractor,
    read_stop_words,
)
from pas_gan.cws.inference.models import SegmentationModel, find_model_file, load_model
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.inference.pos_tagger import PosTagger, load_bundled_tagger
from pas_gan.cws.inference.search import SearchExpander, SubwordCache
from pas_gan.cws.inference.short_text import (
    MAX_CUT_LENGTH,
    MAX_SEARCH_LENGTH,
    SUPPORTED_TEXT,
    ShortTextSegmenter,
    Span,
)
from pas_gan.cws.text.batch import (
    CHUNK_LENGTH,
    CharacterBatch,
    WordSpans,
    batch_lines,
    split_into_chunks,
)
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelPaths, PicklableByPath
from pas_gan.io.records import validate_text, validate_texts
from pas_gan.io.word_lists import Entry, WordList, convert_to_entry, read_entries

DEFAULT_MODE, SEARCH_MODE, POS_MODE = "default", "search", "pos"
# Search mode, with every Han character as a token too.
CHARACTER_SEARCH_MODE = "search_characters"
_SEARCH_MODES = (SEARCH_MODE, CHARACTER_SEARCH_MODE)

_SEARCH_EXPANDER = SearchExpander()
_MAX_SHORT_TEXT_LENGTHS = {
    DEFAULT_MODE: MAX_CUT_LENGTH,
    SEARCH_MODE: MAX_SEARCH_LENGTH,
    CHARACTER_SEARCH_MODE: 0,
}

# A function that returns one item for each word.
type Extractor[Item] = Callable[[WordSpans], list[Item]]


class Token(NamedTuple):
    """A word and its offsets: `text[start:end] == word`."""

    word: str
    start: int
    end: int


class Segmenter(PicklableByPath):
    """Segments Chinese text into words. It is picklable and thread-safe."""

    _decoder: MatchDecoder
    _subword_cache: SubwordCache
    _short_text_segmenter: ShortTextSegmenter | None

    def __init__(
        self,
        model: SegmentationModel,
        user_words: WordList = (),
        force: bool = False,
        tagger: PosTagger | None = None,
    ) -> None:
        self.model = model
        self.tagger = tagger
        self.user_dictionary = UserDictionary()
        # A model from `adapt` stores the word list that it was given.
        entries = [Entry(*entry) for entry in getattr(model, "user_entries", ())]
        tags = {entry.word: entry.tag for entry in entries}
        forced = [Entry(word, None, tags.get(word)) for word in getattr(model, "forced_words", ())]
        self.user_dictionary.add_entries(entries)
        self.user_dictionary.add_entries(forced, force=True)
        self.add_words(user_words, force=force)

    @classmethod
    def load(
        cls,
        path: StrPath | None = None,
        user_words: WordList = (),
        encoding: str = "utf-8",
        force: bool = False,
        tagger: StrPath | None = None,
    ) -> Segmenter:
        """Load a segmenter.

        path: a model file, an output directory of `adapt` or an AllenNLP archive. The default is
            the bundled model.
        user_words, encoding, force: the arguments of `add_words`.
        tagger: a part-of-speech model file. The default is the bundled tagger.
        """
        entries = read_entries(user_words, encoding)
        segmenter = cls(load_model(path), tagger=PosTagger.load(tagger) if tagger else None)
        segmenter.user_dictionary.add_entries(entries, force)
        segmenter._set_model_paths(path and find_model_file(path), tagger)
        return segmenter

    def add_words(self, words: WordList, encoding: str = "utf-8", force: bool = False) -> None:
        """Add `words`: strings, (word, frequency, tag) tuples, a path or an open file.

        Each match is scored against the model in its context, unless `force` is true.
        """
        self.user_dictionary.add_entries(read_entries(words, encoding), force)

    def add_word(
        self, word: str, freq: float | None = None, tag: str | None = None, force: bool = False
    ) -> None:
        """Add `word`, replacing any earlier entry for it.

        freq: 0 is equivalent to `del_word`. Other values are ignored.
        tag: overrides the part-of-speech tagger for this word.
        """
        self.user_dictionary.add_entries([convert_to_entry((word, freq, tag))], force)

    def del_word(self, word: str) -> None:
        """Prevent `word` from being output as one word, even if the model predicts it."""
        self.add_word(word, 0)

    def cut(self, text: str) -> list[str]:
        """Return the words of `text`."""
        return self._cut_text(validate_text(text, "cut"), DEFAULT_MODE)

    def cut_for_search(self, text: str, single_characters: bool = False) -> list[str]:
        """Return the words, their subwords and likely alternative words, sorted by offset.

        The result contains `cut(token)` for each of its tokens, so each is found as a query.

        single_characters: also return every Han character. The other methods take this as
            `mode="search_characters"`.
        """
        mode = CHARACTER_SEARCH_MODE if single_characters else SEARCH_MODE
        return self._cut_text(validate_text(text, "cut_for_search"), mode)

    def cut_many(self, texts: Iterable[str], mode: str = DEFAULT_MODE) -> list[list[str]]:
        """Batched `cut`, or `cut_for_search` if `mode` is `"search"`. Much faster than a loop."""
        texts = validate_texts(texts, "cut_many", "cut")
        return self._extract_item_lists(texts, _validate_mode(mode), WordSpans.get_words)

    def tokenize(self, text: str, mode: str = DEFAULT_MODE) -> list[Token]:
        """Return the words of `cut`, or of `cut_for_search`, with their offsets in `text`."""
        text, mode = validate_text(text, "tokenize"), _validate_mode(mode)
        if (spans := self._find_short_text_spans(text, mode)) is not None:
            return [Token(text[start:end], start, end) for start, end in spans]
        return self.extract_items(text, mode, _get_tokens)

    def tag(self, text: str) -> list[tuple[str, str]]:
        """Return (word, part of speech) pairs. A surname and a given name are one word."""
        return self.extract_items(validate_text(text, "tag"), POS_MODE, _get_tagged_words)

    def tag_many(self, texts: Iterable[str]) -> list[list[tuple[str, str]]]:
        """Batched `tag`. Much faster than a loop."""
        texts = validate_texts(texts, "tag_many", "tag")
        return self._extract_item_lists(texts, POS_MODE, _get_tagged_words)

    def extract_keywords(
        self,
        text: str,
        count: int | None = DEFAULT_KEYWORD_COUNT,
        idf: IdfTable | StrPath | None = None,
        stop_words: StrPath | Iterable[str] = (),
        tags: Iterable[str] = (),
    ) -> list[Keyword]:
        """Return the `count` words of `text` with the highest TF-IDF, or all for `None`.

        Single characters, punctuation, numbers and function words are excluded.

        idf: a table from `compute_idf`, or the path of one. The default is the bundled table.
        stop_words: more words to exclude, or the path of a file with one on each line.
        tags: return only these parts of speech, even if they are numbers or pronouns.
        """
        if count is not None and count < 0:
            raise ValueError(f"count must be None or at least 0, not {count}")
        extractor = KeywordExtractor(
            idf if idf is None or isinstance(idf, IdfTable) else IdfTable.load(idf),
            read_stop_words(stop_words),
            frozenset([tags] if isinstance(tags, str) else tags),
        )
        word_counts = Counter(self.tag(validate_text(text, "extract_keywords")))
        return extractor.rank_by_tfidf(word_counts)[:count]

    def compute_idf(self, texts: Iterable[str], min_frequency: int = 1) -> IdfTable:
        """Return the IDF table of `texts`, each of which is one document.

        min_frequency: a word that occurs in fewer documents is treated as unseen.
        """
        # Keywords are the words of `tag`, in which a full name is one word.
        documents = (
            words
            for group in batch_lines(validate_texts(texts, "compute_idf", "a list of one text"))
            for words in self._extract_item_lists(group, POS_MODE, WordSpans.get_words)
        )
        return IdfTable.from_documents(documents, min_frequency)

    def cut_to_text(
        self, lines: Iterable[str], separator: str = " ", mode: str = DEFAULT_MODE
    ) -> str:
        """Join each line's words with the character `separator`, and append a newline.

        This is the fastest method, since it creates no string for each word. If `mode` is
        `"pos"`, each token is `word/tag`.
        """
        if len(separator) != 1:
            raise ValueError(f"separator must be one character, not {separator!r}")
        mode = _validate_mode(mode, POS_MODE)
        outputs = []
        for group, long_text in group_texts(validate_texts(lines, "cut_to_text", "cut")):
            outputs.append(self.compute_word_spans(group, mode).format_lines(separator))
            if long_text:
                chunks = (
                    self.compute_word_spans([chunk], mode, offset).format_lines(separator)[:-1]
                    for offset, chunk in self.split_text(long_text)
                )
                outputs.append(separator.join(filter(None, chunks)) + "\n")
        return "".join(outputs)

    def compute_word_spans(
        self, lines: Sequence[str], mode: str = DEFAULT_MODE, chunk_offset: int = 0
    ) -> WordSpans:
        """Segment `lines` as one batch. `chunk_offset` is a chunk's offset in its long line."""
        batch = CharacterBatch.from_lines(lines)
        dictionary = self.user_dictionary
        matches = dictionary.find_matches(batch)
        if mode in _SEARCH_MODES:
            return self._compute_search_spans(batch, matches, mode, chunk_offset)
        if matches:
            logits = BoundaryLogits(self.model, batch)
            boundaries = self._decoder.decode_boundaries(logits, dictionary, matches)
        else:
            boundaries = self.model.predict_boundaries(batch)
        spans = WordSpans.from_boundaries(batch, boundaries, chunk_offset)
        if mode == POS_MODE:
            tagger = self.tagger or load_bundled_tagger()
            _, _, blocked = dictionary.group_by_role(matches)
            return dictionary.apply_tags(tagger.tag_words(spans, blocked), matches)
        return spans

    def _cut_text(self, text: str, mode: str) -> list[str]:
        if (spans := self._find_short_text_spans(text, mode)) is not None:
            return [text[start:end] for start, end in spans]
        return self.extract_items(text, mode, WordSpans.get_words)

    def _find_short_text_spans(self, text: str, mode: str) -> list[Span] | None:
        """Return the tokens of `text` by the scalar fast path, or `None` if it does not apply."""
        if (
            len(text) > _MAX_SHORT_TEXT_LENGTHS[mode]
            or (segmenter := self._short_text_segmenter) is None
            or not SUPPORTED_TEXT.fullmatch(text)
            or self.user_dictionary.has_match(text)
        ):
            return None
        return (
            segmenter.find_search_tokens(text)
            if mode == SEARCH_MODE
            else segmenter.find_words(text)
        )

    def _compute_search_spans(
        self, batch: CharacterBatch, matches: list[Match], mode: str, chunk_offset: int
    ) -> WordSpans:
        logits = BoundaryLogits(self.model, batch)
        # Computed first, since decoding adds the matches to the batch's constraints.
        model_logits = logits.get_logits()
        boundaries = model_boundaries = logits.decode_boundaries()
        if matches:
            boundaries = self._decoder.decode_boundaries(logits, self.user_dictionary, matches)
        soft, forced, blocked = self.user_dictionary.group_by_role(matches)
        spans = _SEARCH_EXPANDER.expand_spans(
            WordSpans.from_boundaries(batch, boundaries, chunk_offset),
            model_boundaries,
            model_logits,
            soft + forced,
            blocked,
            single_characters=mode == CHARACTER_SEARCH_MODE,
        )
        return self._get_subword_cache().add_subwords(spans, self.compute_word_spans)

    def _get_subword_cache(self) -> SubwordCache:
        cache, revision = self._subword_cache, self.user_dictionary.revision
        if cache.revision is not revision or cache.is_full:
            cache = self._subword_cache = SubwordCache(revision)
        return cache

    def split_text(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield (offset, chunk) for chunks of `text` that can be segmented independently."""
        offset = 0
        for chunk in split_into_chunks(text, self.user_dictionary.can_split):
            yield offset, chunk
            offset += len(chunk)

    def extract_items[Item](self, text: str, mode: str, extract: Extractor[Item]) -> list[Item]:
        """Segment a `text` of any length, and return `extract`'s item for each word."""
        if len(text) <= CHUNK_LENGTH:
            return extract(self.compute_word_spans([text], mode))
        items: list[Item] = []
        for offset, chunk in self.split_text(text):
            items += extract(self.compute_word_spans([chunk], mode, offset))
        return items

    def _extract_item_lists[Item](
        self, texts: Iterable[str], mode: str, extract: Extractor[Item]
    ) -> list[list[Item]]:
        results: list[list[Item]] = []
        for group, long_text in group_texts(texts):
            spans = self.compute_word_spans(group, mode)
            results += spans.group_by_line(extract(spans))
            if long_text:
                results.append(self.extract_items(long_text, mode, extract))
        return results

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("model", "tagger"):
            self._model_paths = None  # the files no longer describe this segmenter
        if name == "model":
            self._decoder = MatchDecoder(value)
            self._subword_cache = SubwordCache()
            is_supported = type(value) is HashedNgramModel and value.simplifies
            self._short_text_segmenter = (
                ShortTextSegmenter(value, _SEARCH_EXPANDER) if is_supported else None
            )
        super().__setattr__(name, value)

    def _reduce(self, by_path: bool) -> tuple[Any, ...]:
        state = dict(vars(self))
        model, tagger, model_paths = (
            state.pop("model"),
            state.pop("tagger"),
            state.pop("_model_paths"),
        )
        dictionary = state.pop("user_dictionary").to_bytes()
        del state["_decoder"], state["_subword_cache"], state["_short_text_segmenter"]
        if by_path:
            return _unpickle_from_files, (type(self), model_paths, dictionary), state
        return _unpickle_from_models, (type(self), model, tagger, dictionary), state


def _unpickle_from_models(
    cls: type[Segmenter], model: SegmentationModel, tagger: PosTagger | None, dictionary: bytes
) -> Segmenter:
    segmenter = cls.__new__(cls)
    segmenter.model, segmenter.tagger = model, tagger
    segmenter.user_dictionary = UserDictionary.from_bytes(dictionary)
    return segmenter


def _unpickle_from_files(
    cls: type[Segmenter], model_paths: ModelPaths, dictionary: bytes
) -> Segmenter:
    segmenter = cls.__new__(cls)
    vars(segmenter).update(vars(_load_cached_segmenter(model_paths, dictionary)))
    segmenter.user_dictionary = segmenter.user_dictionary.copy()
    return segmenter


@lru_cache(4)
def _load_cached_segmenter(model_paths: ModelPaths, dictionary: bytes) -> Segmenter:
    model_path, tagger_path = model_paths.get_paths()
    segmenter = Segmenter.load(model_path, tagger=tagger_path)
    segmenter.user_dictionary = UserDictionary.from_bytes(dictionary)
    return segmenter


def group_texts(texts: Iterable[str]) -> Iterator[tuple[list[str], str | None]]:
    """Yield the texts of each batch, and the following text if it exceeds `CHUNK_LENGTH`."""
    for group in batch_lines(texts):
        yield group, group.pop() if len(group[-1]) > CHUNK_LENGTH else None


def _validate_mode(mode: str, *extra_modes: str) -> str:
    if mode not in (modes := (DEFAULT_MODE, *_SEARCH_MODES, *extra_modes)):
        raise ValueError(f"mode must be {' or '.join(map(repr, modes))}, not {mode!r}")
    return mode


def _get_tokens(spans: WordSpans) -> list[Token]:
    words, offsets = spans.get_words(), spans.get_offsets()
    return [Token(word, start, end) for word, (start, end) in zip(words, offsets)]


def _get_tagged_words(spans: WordSpans) -> list[tuple[str, str]]:
    return list(zip(spans.get_words(), spans.get_tags()))
