"""Constraints on predicted coreference links: type and gender agreement, and referentiality."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pas_gan.pas.document.document import CONTEXT_SENTENCES, Link, Mention, Prediction
from pas_gan.pas.document.sentence import Sentence, find_content_word, find_last_word
from pas_gan.pas.semantics.nouns import NO_TRAITS, THIRD_PERSON_PRONOUNS, Trait
from pas_gan.pas.semantics.spans import SpanExtractor

# The approximate precision of a link that `_find_antecedent` makes, on news text.
_RULE_PROBABILITY = 0.8
_GENDERS = Trait.MALE | Trait.FEMALE
_TYPES = Trait.PERSON | Trait.ORGANIZATION | Trait.OTHER
_CITATION = re.compile("[^はがを]{0,30}によ(?:ると|れば|りますと)|.{0,60}(?:伝え|報じ|報道)")
_NEWS_MEDIA = re.compile(
    "新聞|通信|スポーツ|放送|ニュース|タイムズ|朝日|読売|毎日|産経|日経|NHK|CNN|BBC"
)
_CONTRASTING_PREFIXES = frozenset(
    frozenset(pair)
    for pair in ("大小", "大中", "中小", "新旧", "高低", "長短", "上下", "内外", "男女")
)


@dataclass(slots=True)
class _Chain:
    """`traits` is the union over the mentions. `has_copula` is true if one is a predicate noun."""

    traits: Trait = NO_TRAITS
    has_copula: bool = False


class CoreferenceCorrector:
    """Corrects the sentences of one document, in order."""

    def __init__(self, get_extractor: Callable[[Sentence], SpanExtractor]) -> None:
        self._get_extractor = get_extractor
        self._sentences: deque[SpanExtractor] = deque(maxlen=CONTEXT_SENTENCES + 1)
        self._antecedents: dict[tuple[str, int], Mention] = {}
        self._chains: dict[tuple[str, int], _Chain] = {}

    def correct_links(self, prediction: Prediction) -> dict[int, Link]:
        """Return `prediction.coreference`, with each impossible link removed or replaced."""
        sentence = prediction.sentence
        self._sentences.append(spans := self._get_extractor(sentence))
        pronouns, links = _find_pronouns(spans), {}
        for phrase in sorted({*prediction.coreference, *pronouns}):
            mention, link = Mention(sentence, phrase), prediction.coreference.get(phrase)
            if phrase in pronouns:
                link = self._correct_pronoun_link(mention, pronouns[phrase], link)
            elif link and not self._is_referential(mention, link.referent, prediction):
                continue
            if link:
                links[phrase] = link
                if isinstance(link.referent, Mention):
                    self._antecedents[mention.key] = link.referent
                    if phrase in pronouns:
                        self._get_chain(mention)  # records the pronoun's gender in its chain
        return links

    def _get_chain(self, mention: Mention) -> _Chain:
        """Classify chains on demand, since few links need it. Each mention is visited once."""
        pending, current = [], mention
        while current.key not in self._chains and current.key in self._antecedents:
            pending.append(current)
            current = self._antecedents.pop(current.key)
        if (chain := self._chains.get(current.key)) is None:
            chain = _Chain()
            pending.append(current)
        for member in pending:
            chain.traits |= self._get_extractor(member.sentence).get_traits(member.phrase)
            chain.has_copula |= _has_copula(member)
            self._chains[member.key] = chain
        return chain

    def _correct_pronoun_link(
        self, pronoun: Mention, required: Trait, link: Link | None
    ) -> Link | None:
        if link and isinstance(predicted := link.referent, Mention):
            chain = self._get_chain(predicted)
            if _has_conflict(required, chain.traits) or self._is_cited_source(predicted):
                link = None
            elif required & _GENDERS:
                return link
            elif _agrees(required, chain.traits, predicted):
                # The link is as reliable as the rule's if the rule selects the same entity.
                found = self._find_antecedent(pronoun, required)
                if found and self._get_chain(found) is chain:
                    return Link(predicted, max(link.probability, _RULE_PROBABILITY))
                return link
        elif required & _GENDERS:
            # Without an antecedent, 彼 and 彼女 can be common nouns: a boyfriend, a girlfriend.
            return link
        antecedent = self._find_antecedent(pronoun, required)
        return Link(antecedent, _RULE_PROBABILITY) if antecedent else link

    def _find_antecedent(self, pronoun: Mention, required: Trait) -> Mention | None:
        """Search the nearest sentence first, and prefer a known type and then a subject."""
        for spans in reversed(self._sentences):
            is_current = spans.sentence is pronoun.sentence
            phrase_count = len(spans.sentence.phrases)
            end = spans.find_compound_start(pronoun.phrase) if is_current else phrase_count
            candidates = [
                (
                    bool(traits & required & _GENDERS),
                    bool(traits & _TYPES),
                    _is_subject(mention),
                    mention.phrase,
                )
                for mention in _iterate_nouns(spans, end)
                if _agrees(required, traits := self._get_chain(mention).traits, mention)
                and not self._is_cited_source(mention)
            ]
            if candidates:
                return Mention(spans.sentence, max(candidates)[-1])
        return None

    def _is_cited_source(self, mention: Mention) -> bool:
        """True for the newspaper in 毎朝新聞によると or 毎朝新聞が伝えた."""
        spans = self._get_extractor(mention.sentence)
        text = spans.get_mention(mention.phrase).text
        end = spans.get_end_offset(mention.phrase)
        return bool(_NEWS_MEDIA.search(text) and _CITATION.match(spans.text, end - 1))

    def _is_referential(
        self, mention: Mention, antecedent: Mention | str, prediction: Prediction
    ) -> bool:
        if isinstance(antecedent, str):
            return True
        if self._are_contrasted(mention, antecedent):
            return False
        if not _has_copula(mention):
            return True
        # In 兄は教師だ。姉も教師だ, the nouns state a property of two different subjects.
        subject = prediction.predicates.get(mention.phrase, {}).get("ガ")
        if subject is None or not isinstance(subject.referent, Mention):
            return True
        chain, spans = self._get_chain(antecedent), self._get_extractor(mention.sentence)
        return (
            not chain.has_copula
            or Trait.NAME in spans.get_traits(mention.phrase)
            or self._get_chain(subject.referent) is chain
        )

    def _are_contrasted(self, *mentions: Mention) -> bool:
        """True for two different adjectives, and for nouns such as 新校舎 and 旧校舎."""
        first, second = (
            self._get_extractor(sentence).get_mention(phrase).text for sentence, phrase in mentions
        )
        if first[1:] == second[1:] and {first[:1], second[:1]} in _CONTRASTING_PREFIXES:
            return True
        return first != second and all(map(_is_attributive_adjective, mentions))


def _find_pronouns(spans: SpanExtractor) -> dict[int, Trait]:
    """Return the traits that each third-person pronoun requires of its antecedent, by phrase."""
    if "彼" not in spans.text and "同" not in spans.text:
        return {}
    sentence = spans.sentence
    return {
        phrase: THIRD_PERSON_PRONOUNS[text]
        for phrase in range(len(sentence.phrases))
        if sentence.morphemes[find_content_word(sentence, phrase)].surface[0]
        in "彼同氏社容被選議者"
        and (text := spans.get_mention(phrase).text) in THIRD_PERSON_PRONOUNS
    }


def _has_conflict(required: Trait, traits: Trait) -> bool:
    """A chain of unknown type or gender conflicts with no pronoun."""
    return any(
        required & group and traits & group and not required & traits & group
        for group in (_GENDERS, _TYPES)
    ) or (Trait.NAME in required and not traits & (Trait.NAME | Trait.PRONOUN))


def _agrees(required: Trait, traits: Trait, mention: Mention) -> bool:
    """Require evidence: the pronoun's gender, a name of its type, or a topic of unknown type."""
    if _has_conflict(required, traits):
        return False
    is_unknown_topic = not traits & _TYPES and Trait.NAME not in required
    has_type = required & traits & _TYPES or (is_unknown_topic and _is_first_subject(mention))
    return bool(required & traits & _GENDERS or (Trait.NAME in traits and has_type))


def _iterate_nouns(spans: SpanExtractor, end: int) -> Iterator[Mention]:
    """Yield the head of each noun compound before phrase `end`."""
    for phrase in range(end):
        if spans.is_noun(phrase) and spans.find_compound_end(phrase) == phrase:
            yield Mention(spans.sentence, phrase)


def _is_subject(mention: Mention) -> bool:
    """True after は or が, but not after には or では."""
    index, morphemes = find_last_word(*mention), mention.sentence.morphemes
    return morphemes[index].surface in ("は", "が") and morphemes[index - 1].pos != "助詞"


def _is_first_subject(mention: Mention) -> bool:
    earlier = (Mention(mention.sentence, phrase) for phrase in range(mention.phrase))
    return _is_subject(mention) and not any(map(_is_subject, earlier))


def _has_copula(mention: Mention) -> bool:
    return any(m.pos == "判定詞" for m in mention.sentence.get_phrase_morphemes(mention.phrase))


def _is_attributive_adjective(mention: Mention) -> bool:
    word = mention.sentence.morphemes[find_last_word(*mention)]
    return word.inflection == "ダ列基本連体形"
