"""The user dictionary: a mutable, thread-safe set of words with their roles and tags."""

import json
import zlib
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from threading import Lock

import numpy as np

from pas_gan.cws.dictionary.matching import Match, WordMatcher, normalize_words
from pas_gan.cws.text.batch import CharacterBatch, WordSpans
from pas_gan.cws.text.characters import simplify, to_half_width
from pas_gan.io.word_lists import Entry

# A word's role, which saved spaCy pipelines store. A soft word is scored against the model, a
# forced word always matches, and a blocked string is never output as one word.
SOFT, FORCED, BLOCKED = range(3)

# Shared by all instances, since copies share their contents.
_LOCK = Lock()


class UserDictionary:
    """`words` (normalised), `roles` and `tags` are indexed by the word index of a `Match`.

    `revision` is replaced on every change, so that caches can compare its identity.
    """

    def __init__(self) -> None:
        self.words: list[str] = []
        self.roles = bytearray()
        self.tags: dict[int, str] = {}
        self.revision = object()
        self._indices: dict[str, int] = {}
        self._matchers: list[WordMatcher] = []
        self._serialized: bytes | None = None
        self._is_shared = False

    def to_bytes(self) -> bytes:
        """Serialise as compressed JSON. It is cached, since a pool pickles it for every task."""
        with _LOCK:
            if self._serialized is None:
                contents = [self.words, list(self.roles), list(self.tags.items())]
                data = json.dumps(contents, ensure_ascii=False).encode()
                self._serialized = zlib.compress(data, 1)
            return self._serialized

    @classmethod
    def from_bytes(cls, data: bytes) -> UserDictionary:
        dictionary = cls()
        dictionary.words, roles, tags = json.loads(zlib.decompress(data))
        dictionary.roles, dictionary.tags = bytearray(roles), dict(tags)
        dictionary._indices = {word: index for index, word in enumerate(dictionary.words)}
        return dictionary

    def copy(self) -> UserDictionary:
        """Return a copy-on-write copy, which shares the compiled matchers."""
        self._update_matchers()
        self._is_shared = True
        return copy(self)

    def add_entries(self, entries: Sequence[Entry], force: bool = False) -> None:
        """Add `entries`. Each replaces the role and the tag of an earlier entry for its word."""
        if not entries:
            return
        role = FORCED if force else SOFT
        words = normalize_words(entry.word for entry in entries)
        with _LOCK:
            self._serialized = None
            if self._is_shared:
                for name in ("words", "roles", "tags", "_indices"):
                    setattr(self, name, getattr(self, name).copy())
                self._is_shared = False
            for word, (_, frequency, tag) in zip(words, entries):
                if not word:
                    continue
                index = self._indices.setdefault(word, len(self.words))
                if index == len(self.words):
                    self.roles.append(role)
                    self.words.append(word)
                self.roles[index] = BLOCKED if frequency == 0 else role
                if tag:
                    self.tags[index] = tag
                elif index in self.tags:
                    del self.tags[index]
            self.revision = object()

    def get_tag(self, word: str) -> str | None:
        return self.tags.get(self._indices.get(normalize_words([word])[0], -1))

    def can_split(self, bigram: str) -> bool:
        """Return whether no word contains `bigram`."""
        return all(matcher.can_split(bigram) for matcher in self._update_matchers())

    def find_matches(self, batch: CharacterBatch) -> list[Match]:
        """Return all matches in `batch`, sorted by end."""
        if not self.words:
            return []
        matches, *recent = (matcher.find_matches(batch) for matcher in self._update_matchers())
        return sorted(matches + recent[0], key=lambda match: match[2]) if recent else matches

    def has_match(self, text: str) -> bool:
        """Return whether a word occurs in `text`, whose letters are all Han or ASCII."""
        if not self.words:
            return False
        # `normalize_words` is slower, and `lower` is equivalent for ASCII.
        form = " ".join(to_half_width(simplify(text)).lower().split())
        return any(matcher.has_match(form) for matcher in self._update_matchers())

    def group_by_role(self, matches: Iterable[Match]) -> list[list[Match]]:
        """Return the soft, the forced and the blocked `matches`."""
        groups: list[list[Match]] = [[], [], []]
        for match in matches:
            groups[self.roles[match[0]]].append(match)
        return groups

    def apply_tags(self, spans: WordSpans, matches: Iterable[Match]) -> WordSpans:
        """Return `spans` with the user's tag on each word that equals a tagged match."""
        tagged = [
            (start, end, tag) for index, start, end in matches if (tag := self.tags.get(index))
        ]
        if not tagged or spans.tag_indices is None:
            return spans
        starts, ends, tags = zip(*tagged)
        tag_names = [*spans.tag_names, *dict.fromkeys(tags)]
        index_by_tag = {tag: index for index, tag in enumerate(tag_names)}
        span_indices = spans.starts.searchsorted(starts).clip(max=len(spans.starts) - 1)
        is_word = (spans.starts[span_indices] == starts) & (spans.ends[span_indices] == ends)
        tag_indices = spans.tag_indices.astype(np.intp)
        tag_indices[span_indices[is_word]] = np.array([index_by_tag[tag] for tag in tags])[is_word]
        return replace(spans, tag_indices=tag_indices, tag_names=tag_names)

    def _update_matchers(self) -> list[WordMatcher]:
        """Return a main matcher and, to amortise its rebuilding, one for recently added words."""
        with _LOCK:
            matchers, word_count = self._matchers, len(self.words)
            if sum(len(matcher.words) for matcher in matchers) < word_count:
                main_count = len(matchers[0].words) if matchers else 0
                if (word_count - main_count) ** 2 > main_count:
                    self._matchers = [WordMatcher(self.words[:])]
                else:
                    self._matchers = [matchers[0], WordMatcher(self.words[main_count:], main_count)]
            return self._matchers
