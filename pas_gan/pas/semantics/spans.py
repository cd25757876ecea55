"""Surface spans of base phrases: compounds, modifiers and coordination, without punctuation."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import regex

from pas_gan.pas.document.document import NamedEntity
from pas_gan.pas.document.sentence import (
    ROOT,
    Morpheme,
    Sentence,
    Span,
    find_content_word,
    find_last_word,
    get_model_token_indices,
)
from pas_gan.pas.document.symbols import is_nonverbal_symbol
from pas_gan.pas.semantics.nouns import Trait, classify_noun, continues_name

# Letters, digits, and the symbols that belong to a word, as in 50%, C++ or 25℃.
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}\p{Sc}%％‰+＋#＃℃℉°㌀-㏿⺀-⿕]")
# Format characters, emoji, line breaks, and whitespace that is not between ASCII characters.
_IGNORED_CHARACTERS = regex.compile(
    r"[\p{Cf}\p{Emoji_Modifier}\p{RI}\p{Extended_Pictographic}\ufe0f☆\n\r]|(?<![!-~])\s+|\s+(?![!-~])"
)
_BRACKET_PAIRS = dict(zip('「『（(【〈《［[“‘｢〔〝<＜{｛"＂', '」』）)】〉》］]”’｣〕〟>＞}｝"＂'))
_CLOSING_BRACKETS = frozenset(_BRACKET_PAIRS.values()) - {"’"}
_COMPOUND_CONNECTORS = frozenset("・･-－‐=＝/／&＆.．")
# Matches after the space in a name such as iPhone 15.
_LATIN_NAME_CONTINUATION = re.compile("(?<=[A-Za-z] )[A-Za-z0-9]")
_FUNCTION_WORD_POS = ("助詞", "判定詞", "助動詞")


@dataclass(slots=True)
class Phrase:
    """A base phrase. `start` and `end` are offsets into the input text; a root's `head` is -1."""

    index: int
    text: str
    start: int
    end: int
    head: int
    sentence_id: str


class MentionSpan(NamedTuple):
    """The surface form of a mention. `span` and `phrase` are `None` for an exophor."""

    text: str
    full_text: str
    span: Span | None
    phrase: Phrase | None


def is_punctuation(morpheme: Morpheme) -> bool:
    """Test the characters, because a dictionary may tag a letter as a symbol or an emoji as a noun.

    Emoticons and whitespace count as punctuation.
    """
    if morpheme.detailed_pos == "記号" and is_nonverbal_symbol(morpheme.surface):
        return True
    return not (morpheme.surface.isalnum() or _WORD_CHARACTER.search(morpheme.surface))


@dataclass
class SpanExtractor:
    """Extracts spans from one parsed sentence.

    The parameters `phrase`, `first` and `last` are base phrase indices, and `last` is inclusive.
    A returned `Span` holds offsets into the input text, of which the sentence is a slice.
    """

    sentence: Sentence
    named_entities: Sequence[NamedEntity] = ()

    def __post_init__(self) -> None:
        surfaces = [morpheme.surface for morpheme in self.sentence.morphemes]
        self.text = "".join(surfaces)
        self._offsets = list(accumulate(map(len, surfaces), initial=0))
        self._mention_cache: dict[int, MentionSpan] = {}

    def get_phrase(self, phrase: int) -> Phrase:
        sentence = self.sentence
        start_index, end_index, head = sentence.phrases[phrase][:3]
        start, end, offset = self._offsets[start_index], self._offsets[end_index], sentence.offset
        return Phrase(phrase, self.text[start:end], offset + start, offset + end, head, sentence.id)

    def get_start_offset(self, phrase: int) -> int:
        """Return an offset into `self.text`."""
        return self._offsets[self.sentence.phrases[phrase].start]

    def get_end_offset(self, phrase: int) -> int:
        """Return an offset into `self.text`."""
        return self._offsets[self.sentence.phrases[phrase].end]

    def get_morphemes(self, first: int, last: int) -> Sequence[Morpheme]:
        """Return the morphemes of the phrases, except whitespace, emoticons and parentheticals."""
        start, end = self.sentence.phrases[first].start, self.sentence.phrases[last].end
        morphemes = self.sentence.morphemes
        if self.text[self._offsets[start] : self._offsets[end]].rstrip("、。").isalnum():
            return morphemes[start:end]
        tokens = [morphemes[i] for i in range(start, end) if i in self._token_indices]
        return tokens or morphemes[start:end]

    def get_surface(
        self, first: int, last: int, stripped_pos: Sequence[str] = _FUNCTION_WORD_POS
    ) -> tuple[str, Span]:
        """Return the text and the span of the phrases.

        Surrounding punctuation is stripped, as are trailing morphemes tagged with `stripped_pos`.
        """
        sentence = self.sentence
        indices = range(sentence.phrases[first].start, sentence.phrases[last].end)
        kept = self._strip_morphemes(indices, stripped_pos)
        start, end = self._offsets[kept[0]], self._offsets[kept[-1] + 1]
        text = self.text[start:end]
        if not text.isalnum():
            morphemes, token_indices = sentence.morphemes, self._token_indices
            tokens = [i for i in indices if i in token_indices or morphemes[i].surface.isspace()]
            kept = self._strip_morphemes(tokens or indices, stripped_pos)
            kept = self._balance_brackets(kept, tokens)
            start, end = self._offsets[kept[0]], self._offsets[kept[-1] + 1]
            surface = "".join([morphemes[i].surface for i in kept])
            text = _IGNORED_CHARACTERS.sub("", surface) or text
        return text, (sentence.offset + start, sentence.offset + end)

    def get_mention(self, phrase: int) -> MentionSpan:
        """Return the mention that `phrase` heads, or the whole name of which it is a part."""
        if phrase not in self._mention_cache:
            head = self._find_name_end(self._skip_parenthetical(phrase))
            compound_start = self._find_name_start(self.find_compound_start(head))
            modifier_start = self._find_modifier_start(head, compound_start)
            text, span = self.get_surface(compound_start, head)
            has_modifiers = modifier_start < compound_start
            full_text = self.get_surface(modifier_start, head)[0] if has_modifiers else text
            self._mention_cache[phrase] = MentionSpan(text, full_text, span, self.get_phrase(head))
        return self._mention_cache[phrase]

    def get_words(self, span: Span) -> Sequence[Morpheme]:
        """Return the morphemes of `span`, except punctuation and parentheticals."""
        start, end = (bisect_left(self._offsets, edge - self.sentence.offset) for edge in span)
        words = self.sentence.morphemes[start:end]
        if self.text[self._offsets[start] : self._offsets[end]].isalnum():
            return words
        tokens = [word for i, word in enumerate(words, start) if i in self._token_indices]
        return [word for word in tokens if not is_punctuation(word)] or words

    def get_traits(self, phrase: int) -> Trait:
        """Return the traits of the mention of `phrase`."""
        text, _, span, _ = self.get_mention(phrase)
        assert span is not None
        start, end = (edge - self.sentence.offset for edge in span)
        types = [entity.type for entity in self.named_entities if start < entity.end <= end]
        return classify_noun(text, self.get_words(span), types[-1] if types else None)

    def has_noun_head(self, phrase: int) -> bool:
        """True if the content word of `phrase` is a noun, even with a copula after it."""
        word = self.sentence.morphemes[find_content_word(self.sentence, phrase)]
        return word.inflection in ("*", "語幹", "基本連用形")

    def is_quoted(self, phrase: int) -> bool:
        """True if the content word of `phrase` is inside 「」."""
        offset = self._offsets[find_content_word(self.sentence, phrase)]
        return self.text.count("「", 0, offset) > self.text.count("」", 0, offset)

    def closes_before(self, offset: int, limit: int) -> bool:
        """True if `self.text` has an opening bracket at `offset` that is closed before `limit`."""
        closing = _BRACKET_PAIRS.get(self.text[offset])
        return closing is not None and closing in self.text[offset + 1 : limit]

    def find_phrase(self, offset: int) -> int:
        """Return the phrase that contains the character at `offset` of `self.text`."""
        indices = range(len(self.sentence.phrases))
        return bisect_right(indices, offset, key=self.get_start_offset) - 1

    def find_compound_start(self, phrase: int) -> int:
        """Return the first phrase of the compound that ends with `phrase`: 配達 for 員."""
        phrases, morphemes = self.sentence.phrases, self.sentence.morphemes
        first = phrase
        while first and first <= phrases[first - 1].head <= phrase:
            previous, boundary = morphemes[phrases[first - 1].end - 1], phrases[first].start
            if (
                (phrases[first].starts_bunsetsu or _ends_compound(previous))
                and previous.pos != "接頭辞"
                and not _LATIN_NAME_CONTINUATION.match(self.text, self._offsets[boundary])
            ):
                break
            bracket = boundary - 1 if previous.surface in "(（" else boundary
            if morphemes[bracket].surface in "(（" and bracket in self._token_indices:
                break
            first -= 1
        return first

    def find_compound_end(self, phrase: int) -> int:
        """Return the last phrase of the compound that contains `phrase`."""
        last = phrase
        while last + 1 < len(self.sentence.phrases) and self.find_compound_start(last + 1) <= last:
            last += 1
        return last

    def find_subtree_start(self, phrase: int) -> int:
        """Return the first of the contiguous descendants that precede `phrase`."""
        phrases = self.sentence.phrases
        first = phrase
        while first and first <= phrases[first - 1].head <= phrase:
            first -= 1
        return first

    def get_coordination(self, phrase: int) -> Sequence[int]:
        """Return `phrase` and the nouns that are coordinated with it, in text order."""
        return self._coordinations.get(phrase) or (phrase,)

    @cached_property
    def _coordinations(self) -> dict[int, list[int]]:
        groups: dict[int, list[int]] = {}
        for index, phrase in enumerate(self.sentence.phrases):
            if phrase.dependency_type != "P" or phrase.head == ROOT:
                continue
            is_inside_compound = self.find_compound_start(phrase.head) <= index < phrase.head
            if not is_inside_compound and self.is_noun(index):
                members = sorted(
                    {*groups.get(index, [index]), *groups.get(phrase.head, [phrase.head])}
                )
                groups.update(dict.fromkeys(members, members))
        return groups

    @cached_property
    def _token_indices(self) -> set[int]:
        """The indices of all morphemes except whitespace, emoticons and parentheticals."""
        return set(get_model_token_indices(self.sentence.morphemes))

    def _find_name_start(self, phrase: int) -> int:
        """Return the first phrase of a named entity that continues into `phrase`, if any does."""
        for entity in reversed(self.named_entities):
            if entity.start < self.get_start_offset(phrase) < entity.end:
                phrase = self.find_compound_start(self.find_phrase(entity.start))
        return phrase

    def _find_name_end(self, phrase: int) -> int:
        """Return the last phrase of a name that continues after `phrase`: 健一さん for 中村."""
        for entity in self.named_entities:
            if entity.start < self.get_end_offset(phrase) < entity.end:
                phrase = self.find_phrase(entity.end - 1)
        phrases, morphemes = self.sentence.phrases, self.sentence.morphemes
        while phrase + 1 < len(phrases):
            boundary = phrases[phrase].end
            previous = morphemes[boundary - 1]
            if previous.surface in _COMPOUND_CONNECTORS and boundary > 1:
                previous = morphemes[boundary - 2]
            if not (
                previous.pos == "名詞"
                and phrases[phrase].dependency_type != "P"
                and self.find_compound_start(phrase + 1) <= phrase
                and continues_name(previous, morphemes[boundary])
            ):
                break
            phrase += 1
        return phrase

    def _skip_parenthetical(self, phrase: int) -> int:
        """Map a phrase in a parenthetical to the phrase before it: 議員 for 52 in 議員（52）."""
        if "(" not in self.text and "（" not in self.text:
            return phrase
        return next(filter(self._has_content_token, range(phrase, -1, -1)), phrase)

    def _has_content_token(self, phrase: int) -> bool:
        morphemes = self.sentence.morphemes
        return any(
            i in self._token_indices and morphemes[i].pos not in (*_FUNCTION_WORD_POS, "特殊")
            for i in range(*self.sentence.phrases[phrase][:2])
        )

    def _find_modifier_start(self, phrase: int, compound_start: int) -> int:
        """Return the first phrase that modifies the compound from `compound_start` to `phrase`."""
        phrases, first = self.sentence.phrases, compound_start
        while first and first <= (previous := phrases[first - 1]).head <= phrase:
            is_conjunct = previous.dependency_type in "PI"
            if previous.head >= compound_start and (
                is_conjunct or self._depends_on_nominal_predicate(first - 1)
            ):
                break
            first -= 1
        return first

    def _depends_on_nominal_predicate(self, phrase: int) -> bool:
        """True for 愛は in 愛は深い感情だ, which is an argument of 感情 and not its modifier."""
        sentence = self.sentence
        morpheme = sentence.morphemes[find_last_word(sentence, phrase)]
        if morpheme.surface == "の" or not (
            morpheme.pos in ("助詞", "接続詞") or "連用" in morpheme.inflection
        ):
            return False
        head = sentence.phrases[phrase].head
        return sentence.morphemes[find_content_word(sentence, head)].pos not in ("動詞", "形容詞")

    def is_noun(self, phrase: int) -> bool:
        morphemes = self.get_morphemes(phrase, phrase)
        words = [word for word in morphemes if word.pos != "助詞" and not is_punctuation(word)]
        if not words or words[-1].inflection in ("*", "語幹"):
            return bool(words)
        return (
            words[-1].pos == "動詞"
            and words[-1].inflection == "基本連用形"
            and any(morpheme.surface in ("と", "や") for morpheme in morphemes)
        )

    def _strip_morphemes(
        self, indices: Sequence[int], stripped_pos: Sequence[str]
    ) -> Sequence[int]:
        morphemes = self.sentence.morphemes
        first, last = 0, len(indices) - 1
        while last > first:
            word = morphemes[indices[last]]
            if word.surface == "どう" and morphemes[indices[last - 1]].surface == "か":
                last -= 1
                continue
            if (word.pos not in stripped_pos or word.lemma == "ぬ") and not is_punctuation(word):
                break
            last -= 1
        while first < last and is_punctuation(morphemes[indices[first]]):
            first += 1
        return indices[first : last + 1]

    def _balance_brackets(self, indices: Sequence[int], context: Sequence[int]) -> Sequence[int]:
        """Pair each unmatched bracket with an adjacent one in `context`, or else drop it."""
        surfaces = {i: self.sentence.morphemes[i].surface for i in (*indices, *context)}
        unmatched_opening: list[int] = []
        unmatched_closing = []
        for index in indices:
            surface = surfaces[index]
            if unmatched_opening and surface == _BRACKET_PAIRS[surfaces[unmatched_opening[-1]]]:
                unmatched_opening.pop()
            elif surface in _BRACKET_PAIRS:
                unmatched_opening.append(index)
            elif surface in _CLOSING_BRACKETS:
                unmatched_closing.append(index)
        balanced = set(indices)
        preceding = [index for index in context if index < indices[0]]
        following = [index for index in reversed(context) if index > indices[-1]]
        for index in unmatched_closing:
            is_paired = preceding and _BRACKET_PAIRS.get(surfaces[preceding[-1]]) == surfaces[index]
            balanced ^= {preceding.pop() if is_paired else index}
        for index in reversed(unmatched_opening):
            is_paired = following and surfaces[following[-1]] == _BRACKET_PAIRS[surfaces[index]]
            balanced ^= {following.pop() if is_paired else index}
        return sorted(balanced) or indices


def _ends_compound(morpheme: Morpheme) -> bool:
    if morpheme.surface in _COMPOUND_CONNECTORS:
        return False
    is_stem = morpheme.inflection in ("*", "語幹", "基本連用形")
    return morpheme.pos == "助詞" or not is_stem or morpheme.detailed_pos in ("読点", "句点")
