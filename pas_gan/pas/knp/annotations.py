"""The document task's gold annotations: arguments, coreference and named entities.

Phrase indices are document-level, from 0. `=` and `=≒` mean what they mean in rhoknp, and the
accepted answers are those of cohesion-tools.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count, product
from typing import NamedTuple

from pas_gan.io.errors import InputError
from pas_gan.pas.document.document import Document, NamedEntity
from pas_gan.pas.document.schema import AUTHOR_NAME, READER_NAME, Schema
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.alignment import get_phrase_offsets
from pas_gan.pas.knp.reader import NO_ARGUMENT, read_relations, validate_relation_target

_APPROXIMATE_SUFFIX = "≒"
# The subject of the copula in a phrase such as 発売だ, whose noun has a separate ガ.
_COPULA_SUBJECT = "判ガ"
_UNCERTAIN_MODES = ("OR", "？")
_NAMED_ENTITY_TAG = re.compile(r"<NE:([A-Z]+):((?:(?!<NE:).)+?)>(?=<|$)")

# A document-level phrase index, or the name of an exophor.
type Referent = int | str


class Answers(NamedTuple):
    """The gold answers of one slot, without those outside the schema or in a later sentence.

    tagged: the referents of the tags.
    accepted: every correct answer: all mentions of the tagged entities, and their exophors.
    required: the subset of `tagged` that makes an empty prediction a false negative. It excludes
        tags with ≒, and tags followed by なし, which are not accepted either.
    approximate: the subset of `accepted` from a ≒ or 判ガ tag. These never count as overt.
    identical: for an argument, the subset of `accepted` that corefers exactly with `required`.
    """

    tagged: tuple[Referent, ...] = ()
    accepted: frozenset[Referent] = frozenset()
    required: tuple[Referent, ...] = ()
    approximate: frozenset[Referent] = frozenset()
    identical: frozenset[Referent] = frozenset()


class Annotations(NamedTuple):
    """Gold answers by phrase index. A slot without an entry is empty.

    arguments: has an entry for each phrase with a tag in any case of the schema.
    """

    arguments: dict[int, dict[str, Answers]]
    coreference: dict[int, Answers]


@dataclass(eq=False)
class Entity:
    """A coreference cluster.

    mentions: for each phrase index, whether the mention is exact (`=`) or approximate (`=≒`).
    """

    id: int
    exophor: str | None = None
    mentions: dict[int, bool] = field(default_factory=dict)
    merged_into: Entity | None = None

    def get_referents(self) -> list[Referent]:
        """Return the exact mentions and the exophor. 不特定:人１ is returned as 不特定:人."""
        phrases: list[Referent] = [phrase for phrase, exact in self.mentions.items() if exact]
        return [*phrases, _strip_exophor_number(self.exophor)] if self.exophor else phrases

    def find_root(self) -> Entity:
        """Return the entity that represents this one after all merges, as in union-find."""
        entity = self
        while entity.merged_into:
            entity = entity.merged_into
        return entity


class EntityIndex:
    """The entities of a document. `=≒` is not transitive, so links must be added in text order."""

    def __init__(self) -> None:
        self._entities_by_phrase: dict[int, list[Entity]] = defaultdict(list)
        self._singleton_exophors: dict[str, Entity] = {}
        self._ids = count()

    def get_entities(self, phrase: int, exact_only: bool = False) -> list[Entity]:
        entities = sorted(self._entities_by_phrase.get(phrase, ()), key=lambda entity: entity.id)
        return [entity for entity in entities if entity.mentions[phrase] or not exact_only]

    def get_phrases(self) -> list[int]:
        return sorted(self._entities_by_phrase)

    def add_exophor(self, name: str) -> Entity:
        """A document has one 著者 and one 不特定:人１, but each plain 不特定:人 is a new entity."""
        entity = Entity(next(self._ids), name)
        if name in (AUTHOR_NAME, READER_NAME) or name != _strip_exophor_number(name):
            return self._singleton_exophors.setdefault(name, entity).find_root()
        return entity

    def add_phrase(self, phrase: int) -> None:
        """Create an entity for `phrase`, unless it is already an exact mention of one."""
        if not self.get_entities(phrase, exact_only=True):
            self._add_mention(Entity(next(self._ids)), phrase, True)

    def add_link(self, phrase: int, referent: Referent, is_exact: bool = True) -> None:
        self.add_phrase(phrase)
        if referent == phrase:
            return
        if isinstance(referent, str):
            target_phrase, targets = None, [self.add_exophor(referent)]
        else:
            self.add_phrase(referent)
            target_phrase, targets = referent, self.get_entities(referent)
        merged: list[Entity] = []
        for source, target in product(self.get_entities(phrase), targets):
            if source is target or not (source in merged or target in merged):
                self._link_entities(
                    phrase, source.find_root(), target_phrase, target.find_root(), is_exact
                )
                if source is not target and source.find_root() is target.find_root():
                    merged.append(target)

    def _link_entities(
        self, phrase: int, source: Entity, target_phrase: int | None, target: Entity, is_exact: bool
    ) -> None:
        is_source_exact = is_exact and source.mentions[phrase]
        is_target_exact = is_exact and (target_phrase is None or target.mentions[target_phrase])
        if target_phrase is not None:
            self._add_mention(source, target_phrase, is_source_exact)
        self._add_mention(target, phrase, is_target_exact)
        exophors = {source.exophor, target.exophor} - {None}
        if source is not target and is_source_exact and is_target_exact and len(exophors) < 2:
            target.id = source.id
            self._merge_entities(*sorted([source, target], key=lambda entity: len(entity.mentions)))

    def _merge_entities(self, smaller: Entity, larger: Entity) -> None:
        larger.exophor = larger.exophor or smaller.exophor
        smaller.merged_into = larger
        for phrase, is_exact in smaller.mentions.items():
            self._entities_by_phrase[phrase].remove(smaller)
            self._add_mention(larger, phrase, is_exact)

    def _add_mention(self, entity: Entity, phrase: int, is_exact: bool) -> None:
        if phrase not in entity.mentions:
            self._entities_by_phrase[phrase].append(entity)
        entity.mentions[phrase] = is_exact or entity.mentions.get(phrase, False)


class _ResolvedTag(NamedTuple):
    phrase: int
    type: str
    mode: str
    referent: Referent


class _TaggedArgument(NamedTuple):
    referent: Referent
    exophor_entity: Entity | None
    is_optional: bool = False


def read_annotations(document: Document, schema: Schema) -> Annotations:
    """Return the gold answers of `document` for the cases and exophors of `schema`."""
    entities = EntityIndex()
    tagged_arguments: dict[int, dict[str, list[_TaggedArgument]]] = defaultdict(
        lambda: defaultdict(list)
    )
    tagged_coreferents: dict[int, list[Referent]] = defaultdict(list)
    for phrase, tag_type, mode, referent in _resolve_tags(document):
        if tag_type.startswith("="):
            if mode not in _UNCERTAIN_MODES:
                entities.add_link(phrase, referent, not tag_type.endswith(_APPROXIMATE_SUFFIX))
                tagged_coreferents[phrase].append(_normalize_referent(referent))
            continue
        slot = tagged_arguments[phrase][tag_type]
        if referent == NO_ARGUMENT:
            slot[:] = [argument._replace(is_optional=True) for argument in slot]
        elif isinstance(referent, str):
            exophor_entity = entities.add_exophor(referent)
            slot.append(_TaggedArgument(_strip_exophor_number(referent), exophor_entity))
        else:
            entities.add_phrase(referent)
            slot.append(_TaggedArgument(referent, None))

    def is_candidate(referent: Referent, end: int, phrase: int) -> bool:
        if isinstance(referent, str):
            return referent in schema.exophors
        return referent < end and referent != phrase

    ends = get_phrase_offsets(document.sentences)[1:]
    sentence_ends = [end for end, s in zip(ends, document.sentences) for _ in s.phrases]
    arguments = {}
    for phrase, arguments_by_type in tagged_arguments.items():
        is_valid = partial(is_candidate, end=sentence_ends[phrase], phrase=phrase)
        tagged_cases = {
            "ガ" if tag_type == _COPULA_SUBJECT else tag_type.removesuffix(_APPROXIMATE_SUFFIX)
            for tag_type in arguments_by_type
        }
        if cases := [case for case in schema.cases if case in tagged_cases]:
            arguments[phrase] = {
                case: _build_argument_answers(case, arguments_by_type, entities, is_valid)
                for case in cases
            }

    coreference = {}
    for phrase in entities.get_phrases():
        is_valid = partial(is_candidate, end=phrase, phrase=phrase)
        if accepted := frozenset(filter(is_valid, list_referents(entities.get_entities(phrase)))):
            exact_entities = entities.get_entities(phrase, exact_only=True)
            exact = list(filter(is_valid, list_referents(exact_entities)))
            tagged = _deduplicate(r for r in tagged_coreferents.get(phrase, ()) if r in accepted)
            # If a link is tagged only on its antecedent, the nearest mention is the required one.
            required = tuple(r for r in tagged if r in exact) or _select_nearest_referent(exact)
            coreference[phrase] = Answers(_deduplicate([*required, *tagged]), accepted, required)
    return Annotations(arguments, coreference)


def read_named_entities(sentence: Sentence) -> list[NamedEntity]:
    """Return the entities of the `NE` tags, each of which is on the phrase in which it ends.

    A type that is not in `ENTITY_TYPES`, such as `OPTIONAL`, marks a span that is not scored.
    """
    text, entities = sentence.text, []
    for phrase, (_, phrase_end) in zip(sentence.phrases, sentence.get_phrase_spans()):
        for entity_type, surface in _NAMED_ENTITY_TAG.findall(phrase.features):
            if (start := text.rfind(surface, 0, phrase_end)) >= 0:
                entities.append(NamedEntity(entity_type, start, start + len(surface)))
    return sorted(entities, key=lambda entity: entity.start)


def list_referents(entities: Iterable[Entity]) -> list[Referent]:
    return [referent for entity in entities for referent in entity.get_referents()]


def _resolve_tags(document: Document) -> Iterator[_ResolvedTag]:
    """Yield the `rel` tags. In a part of a document, skip those that point to another part."""
    sentences = list(zip(document.sentences, get_phrase_offsets(document.sentences)))
    sentence_by_id = {sentence.id: (sentence, offset) for sentence, offset in sentences}
    for sentence, offset in sentences:
        for index in range(len(sentence.phrases)):
            for tag_type, target, mode, sentence_id, phrase in read_relations(sentence, index):
                location = sentence_by_id.get(sentence_id) if sentence_id else (sentence, offset)
                if phrase is None:
                    yield _ResolvedTag(offset + index, tag_type, mode, target)
                elif location:
                    target_sentence, target_offset = location
                    validate_relation_target(sentence, index, target_sentence, phrase)
                    yield _ResolvedTag(offset + index, tag_type, mode, target_offset + phrase)
                elif not document.id or not str(sentence_id).startswith(document.id):
                    raise InputError(
                        f"a rel tag points to sentence {sentence_id!r}, which is not in this "
                        "document (is an S-ID line missing or changed?)",
                        *sentence.get_location(index),
                    )


def _build_argument_answers(
    case: str,
    arguments_by_type: dict[str, list[_TaggedArgument]],
    entities: EntityIndex,
    is_valid: Callable[[Referent], bool],
) -> Answers:
    def list_tagged(arguments: Iterable[_TaggedArgument]) -> list[Referent]:
        return [argument.referent for argument in arguments if is_valid(argument.referent)]

    def find_coreferents(
        arguments: list[_TaggedArgument], exact_only: bool = False
    ) -> set[Referent]:
        coreferents = set(list_tagged(arguments))
        for referent, exophor_entity, _ in arguments:
            argument_entities = (
                [exophor_entity.find_root()]
                if exophor_entity
                else entities.get_entities(int(referent), exact_only)
            )
            coreferents.update(filter(is_valid, list_referents(argument_entities)))
        return coreferents

    tag_types = [case, case + _APPROXIMATE_SUFFIX, _COPULA_SUBJECT if case == "ガ" else ""]
    groups = [arguments_by_type.get(tag_type, []) for tag_type in tag_types]
    exact, inexact, copula_subjects = ([a for a in group if not a.is_optional] for group in groups)
    required = _deduplicate(list_tagged(exact))
    accepted = find_coreferents(exact + inexact)
    approximate = set(list_tagged(inexact)).difference(required)
    approximate |= find_coreferents(copula_subjects) - accepted
    tagged = _deduplicate(list_tagged(argument for group in groups for argument in group))
    identical = frozenset(find_coreferents(exact, exact_only=True))
    return Answers(
        tagged, frozenset(accepted | approximate), required, frozenset(approximate), identical
    )


def _select_nearest_referent(referents: list[Referent]) -> tuple[Referent, ...]:
    """Return the last phrase of `referents`, or else its first exophor, as a tuple of 0 or 1."""
    phrases = [referent for referent in referents if isinstance(referent, int)]
    return (max(phrases),) if phrases else tuple(referents[:1])


def _strip_exophor_number(exophor: str) -> str:
    return exophor.rstrip("0123456789０１２３４５６７８９")


def _normalize_referent(referent: Referent) -> Referent:
    return _strip_exophor_number(referent) if isinstance(referent, str) else referent


def _deduplicate(referents: Iterable[Referent]) -> tuple[Referent, ...]:
    return tuple(dict.fromkeys(referents))
