"""jieba's `Tokenizer`: segmentation that keeps whitespace, and the dictionary calls."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import StringIO
from os import PathLike
from threading import Lock
from typing import IO, Any

import numpy as np

from pas_gan.cws.dictionary.general import concatenate_words, hash_spans, load_hashed_dictionary
from pas_gan.cws.dictionary.matching import normalize_words
from pas_gan.cws.dictionary.user import UserDictionary
from pas_gan.cws.inference.search import SearchExpander
from pas_gan.cws.inference.segmenter import DEFAULT_MODE, SEARCH_MODE, Segmenter
from pas_gan.cws.text.batch import WordSpans
from pas_gan.io.files import StrPath, open_binary
from pas_gan.io.records import validate_text
from pas_gan.io.terminal import get_logger
from pas_gan.io.word_lists import Entry, convert_to_entry, read_entries

default_logger = get_logger(__name__)

# A word and its offsets.
type TokenTuple = tuple[str, int, int]

# The characters that `Segmenter` omits from its output.
_WHITESPACE = re.compile(r"\r\n|[\s\ufeff]")
_LOAD_LOCK = Lock()
# With all logits at 0, it accepts exactly the words of the general dictionary.
_FULL_MODE_EXPANDER = SearchExpander((0, 1, 1, 1), (0, 1, 1, 1))


class Tokenizer:
    """A `Segmenter`, which is loaded on first use, and its user words.

    `HMM` and `use_paddle` select jieba's models, so they have no effect here.
    """

    def __init__(self, dictionary: StrPath | None = None) -> None:
        self._segmenter: Segmenter | None = None
        self._frequencies: dict[str, int] = {}
        if dictionary is not None:
            self.set_dictionary(dictionary)

    @property
    def segmenter(self) -> Segmenter:
        """The underlying `Segmenter`. Assign to it to use another model."""
        if self._segmenter is None:
            with _LOAD_LOCK:
                self._segmenter = self._segmenter or Segmenter.load()
        return self._segmenter

    @segmenter.setter
    def segmenter(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter

    def initialize(self, dictionary: StrPath | None = None) -> None:
        """Load the model now."""
        if dictionary is not None:
            self.set_dictionary(dictionary)
        _ = self.segmenter

    def set_dictionary(self, dictionary_path: StrPath) -> None:
        """Check that the file is readable, and warn that the model has no main dictionary."""
        open_binary(dictionary_path).close()
        default_logger.warning(
            "%s is ignored, since the model replaces jieba's main dictionary; "
            "add domain terms with load_userdict",
            dictionary_path,
        )

    def cut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> Iterator[str]:
        """Yield the words and whitespace. `cut_all` adds every dictionary word in `sentence`."""
        yield from self.lcut(sentence, cut_all)

    def lcut(
        self,
        sentence: str | bytes,
        cut_all: bool = False,
        HMM: bool = True,
        use_paddle: bool = False,
    ) -> list[str]:
        text, segmenter = decode_text(sentence, "cut"), self.segmenter
        if cut_all:
            extract = partial(_find_all_words, segmenter.user_dictionary)
            tokens = segmenter.extract_items(text, DEFAULT_MODE, extract)
            return [word for word, _, _ in insert_whitespace(text, tokens)]
        if not _WHITESPACE.search(text):
            return segmenter.cut(text)
        return [word for word, _, _ in self.tokenize(text)]

    def cut_for_search(self, sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
        """Yield the search tokens and whitespace. A word follows its subwords."""
        yield from self.lcut_for_search(sentence)

    def lcut_for_search(self, sentence: str | bytes, HMM: bool = True) -> list[str]:
        tokens = self.tokenize(decode_text(sentence, "cut_for_search"), SEARCH_MODE)
        return [word for word, _, _ in tokens]

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[TokenTuple]:
        """Yield (word, start, end). Any `mode` other than `"default"` is search mode."""
        if not isinstance(unicode_sentence, str):
            raise ValueError(f"tokenize takes a string, not {type(unicode_sentence).__name__}")
        mode = DEFAULT_MODE if mode == DEFAULT_MODE else SEARCH_MODE
        tokens = insert_whitespace(
            unicode_sentence, self.segmenter.tokenize(unicode_sentence, mode)
        )
        if mode == SEARCH_MODE:
            tokens.sort(key=lambda token: (token[2], -token[1]))
        yield from (token[:] for token in tokens)  # plain tuples

    def load_userdict(self, f: StrPath | IO[Any] | Iterable[str | bytes]) -> None:
        """Add the words of a path, an open file or an iterable of dictionary lines."""
        word_list: Any = f
        if not isinstance(f, str | PathLike) and not hasattr(f, "read"):
            text = "\n".join(decode_text(line, "load_userdict").strip() for line in f)
            word_list = StringIO(text) if text.strip() else []
        self._add_entries(read_entries(word_list))

    def add_word(
        self, word: str | bytes, freq: float | str | None = None, tag: str | None = None
    ) -> None:
        """Add `word`, or delete it if `freq` is 0."""
        frequency = None if freq is None else float(freq)
        self._add_entries([convert_to_entry((decode_text(word, "add_word"), frequency, tag))])

    def del_word(self, word: str | bytes) -> None:
        self.add_word(word, 0)

    def suggest_freq(self, segment: str | Sequence[str], tune: bool = False) -> int:
        """Return a frequency with which `add_word` joins a string, or splits a tuple's join.

        tune: also apply it. Words are forced only if adding them does not give `segment`.
        """
        words = [segment] if isinstance(segment, str) else list(segment)
        text = "".join(words)
        frequency = (self.get_frequency(text) or 1) if len(words) == 1 else 0
        if tune:
            self._set_frequency(text, frequency)
            for force in (False, True):
                if self.segmenter.cut(text) != words:
                    for word in words:
                        self._set_frequency(word, self.get_frequency(word) or 1, force)
        return frequency

    def get_frequency(self, k: str, d: int | None = None) -> int | None:
        """Return the user's frequency of `k`, else its dictionary frequency, else `d`.

        The general dictionary stores only the order of magnitude, such as 100 for 100 to 999.
        """
        if (frequency := self._frequencies.get(normalize_words([k])[0])) is not None:
            return frequency
        keys = hash_spans(*concatenate_words([k]))
        digits = load_hashed_dictionary().get_frequency_digits(keys).item()
        return 10 ** (digits - 1) if digits else d

    def _set_frequency(self, word: str, frequency: int, force: bool = False) -> None:
        tag = self.segmenter.user_dictionary.get_tag(word)
        self._add_entries([Entry(word, frequency, tag)], force)

    def _add_entries(self, entries: Sequence[Entry], force: bool = False) -> None:
        self.segmenter.user_dictionary.add_entries(entries, force)
        frequencies = (1 if entry.frequency is None else int(entry.frequency) for entry in entries)
        self._frequencies.update(zip(normalize_words(entry.word for entry in entries), frequencies))


def decode_text(text: str | bytes, method: str) -> str:
    """Decode bytes as UTF-8 or, as jieba does, as GBK if that fails."""
    if not isinstance(text, bytes):
        return validate_text(text, method)
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("gbk", "replace")


def insert_whitespace(text: str, tokens: Iterable[TokenTuple]) -> list[TokenTuple]:
    """Add a token for each CRLF or whitespace character between `tokens` (sorted by start)."""
    result: list[TokenTuple] = []
    offset = 0
    for token in (*tokens, ("", len(text), len(text))):
        _, start, end = token
        if start > offset:
            matches = _WHITESPACE.finditer(text, offset, start)
            result += [(match[0], match.start(), match.end()) for match in matches]
        result.append(token)
        if end > offset:
            offset = end
    return result[:-1]


def _find_all_words(dictionary: UserDictionary, spans: WordSpans) -> list[TokenTuple]:
    # Without inner boundaries, the expander accepts every user match.
    boundaries = np.zeros(len(spans.batch.text), bool)
    soft, forced, blocked = dictionary.group_by_role(dictionary.find_matches(spans.batch))
    logits = np.zeros(len(boundaries), np.float32)
    spans = _FULL_MODE_EXPANDER.expand_spans(spans, boundaries, logits, soft + forced, blocked)
    return [(word, *offsets) for word, offsets in zip(spans.get_words(), spans.get_offsets())]


dt = Tokenizer()
