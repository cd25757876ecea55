"""Coreference chains, and the referent and the owner of each mention."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from pas_gan.pas.document.schema import AUTHOR_NAME, READER_NAME, ArgumentKind
from pas_gan.pas.semantics.nouns import FIRST_PERSON_PRONOUNS, SECOND_PERSON_PRONOUNS, Trait
from pas_gan.pas.semantics.participants import Participants
from pas_gan.pas.semantics.spans import MentionSpan, SpanExtractor

# A document has one author and one reader, but any number of unspecified people and things.
DISCOURSE_PARTICIPANTS = (AUTHOR_NAME, READER_NAME)
EXOPHOR_BY_PRONOUN = {
    **dict.fromkeys(FIRST_PERSON_PRONOUNS, AUTHOR_NAME),
    **dict.fromkeys(SECOND_PERSON_PRONOUNS, READER_NAME),
}

_PRONOUN_RANK, _NOUN_RANK, _UNKNOWN_WORD_RANK, _NAME_RANK = range(4)

# A sentence id and a phrase index, or an exophor and the speaker who uses it.
type MentionKey = tuple[str, int | str | None]


class ResolvedLink(NamedTuple):
    """A link after compound and coordination resolution.

    source: the `SpanExtractor` of the referent's sentence, or the name of an exophor.
    phrases: the referent's head phrase, then its conjuncts. Empty for an exophor.
    """

    source: SpanExtractor | str
    phrases: Sequence[int]
    kind: ArgumentKind
    probability: float

    def get_mentions(self) -> list[MentionSpan]:
        """Return the referent, then its conjuncts."""
        if isinstance(self.source, str):
            return [MentionSpan(self.source, self.source, None, None)]
        return list(map(self.source.get_mention, self.phrases))


class CoreferenceLink(NamedTuple):
    """`speaker` is that of the sentence of `anaphor`."""

    anaphor: MentionSpan
    antecedent: ResolvedLink
    speaker: str | None


def get_mention_key(mention: MentionSpan, speaker: str | None = None) -> MentionKey:
    phrase = mention.phrase
    return (phrase.sentence_id, phrase.index) if phrase else (mention.text, speaker)


def group_chains(links: Iterable[CoreferenceLink]) -> list[list[MentionSpan]]:
    """Return the mentions of each entity in text order, after its exophor if it has one."""
    chains: list[list[MentionSpan]] = []
    chain_by_key: dict[MentionKey, list[MentionSpan]] = {}
    for anaphor, link, speaker in links:
        (antecedent,) = link.get_mentions()
        if (chain := chain_by_key.get(key := get_mention_key(antecedent, speaker))) is None:
            chains.append(chain := [antecedent])
            if antecedent.phrase or antecedent.text in DISCOURSE_PARTICIPANTS:
                chain_by_key[key] = chain
        chain.append(anaphor)
        chain_by_key[get_mention_key(anaphor)] = chain
    return chains


@dataclass
class MentionIndex:
    """The links between the mentions of one document, or of one part of a long document.

    extractors: keyed by sentence id.
    """

    participants: Participants
    extractors: Mapping[str, SpanExtractor]
    links: list[CoreferenceLink] = field(default_factory=list)
    owners: dict[MentionKey, ResolvedLink] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._filtered_copies: dict[float, MentionIndex] = {}

    def filter_links(self, min_probability: float) -> MentionIndex:
        """Return one copy for all the sentences that share this index."""
        if min_probability not in self._filtered_copies:
            self._filtered_copies[min_probability] = replace(
                self,
                links=[x for x in self.links if x.antecedent.probability >= min_probability],
                owners={k: x for k, x in self.owners.items() if x.probability >= min_probability},
            )
        return self._filtered_copies[min_probability]

    def find_referent(self, mention: MentionSpan, sentence_id: str) -> MentionSpan | None:
        """Return a more informative mention of the same entity, or the name of its exophor.

        `sentence_id` is the sentence that refers to `mention`. Its turn decides who 著者 is.
        """
        if mention.phrase is None:
            if name := self.participants.get_name(mention.text, sentence_id):
                return MentionSpan(name, name, None, None)
            speaker = self.participants.speakers.get(sentence_id)
            return self._referents.get((mention.text, speaker))
        sentence_id = mention.phrase.sentence_id
        exophor = EXOPHOR_BY_PRONOUN.get(mention.text)
        if exophor and (name := self.participants.get_name(exophor, sentence_id)):
            is_quoted = self.extractors[sentence_id].is_quoted(mention.phrase.index)
            if not is_quoted:
                return MentionSpan(name, name, None, None)
        return self._referents.get((sentence_id, mention.phrase.index))

    @cached_property
    def _referents(self) -> dict[MentionKey, MentionSpan]:
        referents: dict[MentionKey, MentionSpan] = {}
        for chain in group_chains(self.links):
            exophor = None if chain[0].phrase else chain[0]
            mentions = chain[1:] if exophor else chain
            if exophor is None and all(mention.text == chain[0].text for mention in chain):
                continue
            ranks = list(map(self._rank_mention, mentions))
            best_rank, best = max(zip(ranks, mentions), key=lambda x: (x[0], len(x[1].text)))
            for rank, mention in zip(ranks, mentions):
                if _is_more_informative(best, best_rank, mention, rank):
                    referents[get_mention_key(mention)] = best
            if exophor and exophor.text in DISCOURSE_PARTICIPANTS and best_rank == _NAME_RANK:
                assert best.phrase is not None
                speaker = self.participants.speakers.get(best.phrase.sentence_id)
                referents[get_mention_key(exophor, speaker)] = best
        return referents

    def _rank_mention(self, mention: MentionSpan) -> int:
        assert mention.phrase is not None
        traits = self.extractors[mention.phrase.sentence_id].get_traits(mention.phrase.index)
        if Trait.PRONOUN in traits:
            return _PRONOUN_RANK
        if Trait.NAME not in traits:
            return _NOUN_RANK
        return _UNKNOWN_WORD_RANK if traits == Trait.NAME else _NAME_RANK


def _is_more_informative(
    candidate: MentionSpan, candidate_rank: int, mention: MentionSpan, rank: int
) -> bool:
    """At equal rank, only a fuller form counts: 中村健一さん for 中村さん, but not 店員 for 客."""
    if candidate_rank != rank:
        return candidate_rank > rank
    is_longer = len(candidate.text) > len(mention.text)
    return rank != _PRONOUN_RANK and is_longer and mention.text[:2] in candidate.text
