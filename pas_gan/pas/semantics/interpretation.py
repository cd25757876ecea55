"""The semantic stage of the pipeline: from a model's predictions to events and entities.

`interpret_document` applies every rule that changes a prediction.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from pas_gan.pas.document.document import Frame, Link, Mention, Prediction
from pas_gan.pas.document.schema import FIRST_PHRASE, READER_NAME, ArgumentKind, classify_argument
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.semantics.chains import (
    EXOPHOR_BY_PRONOUN,
    CoreferenceLink,
    MentionIndex,
    ResolvedLink,
    get_mention_key,
    group_chains,
)
from pas_gan.pas.semantics.coreference import CoreferenceCorrector
from pas_gan.pas.semantics.events import SUBJECT_CASE, Event, find_events
from pas_gan.pas.semantics.nouns import Trait
from pas_gan.pas.semantics.participants import Participants
from pas_gan.pas.semantics.spans import MentionSpan, SpanExtractor

_QUESTION_ENDINGS = ("？", "?", "か。", "か")

type ResolvedFrame = dict[str, ResolvedLink]


@dataclass(slots=True)
class Interpretation:
    """The result of the semantic stage for one sentence. Integer keys are base phrase indices.

    prediction: the unmodified output of the model.
    events: each event with its resolved arguments, in text order.
    phrase_frames: the frame of every predicate and event noun, in the annotation style of the
        corpora: a link refers to one base phrase, and auxiliaries have their own frames.
    phrase_coreference, phrase_owners: `coreference` and `owners` in that style.
    mentions: shared by the sentences of a document.
    """

    prediction: Prediction
    spans: SpanExtractor
    events: list[tuple[Event, ResolvedFrame]]
    event_nouns: dict[int, ResolvedFrame]
    coreference: dict[int, ResolvedLink]
    owners: dict[int, ResolvedLink]
    phrase_frames: dict[int, Frame]
    phrase_coreference: dict[int, Link]
    phrase_owners: dict[int, Link]
    mentions: MentionIndex = field(compare=False, repr=False)

    @property
    def speaker(self) -> str | None:
        return self.mentions.participants.speakers.get(self.spans.sentence.id)

    def list_coreference(self) -> list[CoreferenceLink]:
        return [
            CoreferenceLink(self.spans.get_mention(phrase), link, self.speaker)
            for phrase, link in self.coreference.items()
        ]

    def filter_links(self, min_probability: float) -> Interpretation:
        """Return a copy without the links whose probability is below `min_probability`."""

        def filter_mapping[Key, Value: (Link, ResolvedLink)](
            links: dict[Key, Value],
        ) -> dict[Key, Value]:
            return {key: link for key, link in links.items() if link.probability >= min_probability}

        return replace(
            self,
            events=[(event, filter_mapping(frame)) for event, frame in self.events],
            event_nouns={i: filter_mapping(frame) for i, frame in self.event_nouns.items()},
            coreference=filter_mapping(self.coreference),
            phrase_frames={i: filter_mapping(frame) for i, frame in self.phrase_frames.items()},
            owners=filter_mapping(self.owners),
            phrase_coreference=filter_mapping(self.phrase_coreference),
            phrase_owners=filter_mapping(self.phrase_owners),
            mentions=self.mentions.filter_links(min_probability),
        )


def interpret_document(
    predictions: Iterable[Prediction], participants: Participants | None = None
) -> list[Interpretation]:
    """`predictions` are the sentences of one document, in order."""
    interpreter = _DocumentInterpreter(participants or Participants())
    return list(map(interpreter.interpret_sentence, predictions))


class _ExtractorCache(dict[str, SpanExtractor]):
    """Shares one `SpanExtractor` per sentence id among all the links that refer to it."""

    def get_extractor(self, sentence: Sentence) -> SpanExtractor:
        spans = self.get(sentence.id)
        if spans is None or spans.sentence is not sentence:
            spans = self[sentence.id] = SpanExtractor(sentence)
        return spans


class _DocumentInterpreter:
    def __init__(self, participants: Participants) -> None:
        self._extractors = _ExtractorCache()
        self._get_extractor = self._extractors.get_extractor
        self._speakers = participants.speakers
        self._corrector = CoreferenceCorrector(self._get_extractor)
        self._mentions = MentionIndex(participants, self._extractors)

    def interpret_sentence(self, original: Prediction) -> Interpretation:
        sentence = original.sentence
        spans = self._extractors[sentence.id] = SpanExtractor(sentence, original.named_entities)
        prediction = self._apply_speaker_turns(original) if self._speakers else original
        phrase_frames = prediction.predicates | prediction.event_nouns
        events, noun_frames = [], dict(prediction.event_nouns)
        for event in find_events(prediction, spans):
            predicate = range(event.phrase, event.last + 1)
            events.append((event, self._resolve_frame(sentence, predicate, event.frame)))
            noun_frames.pop(event.phrase, None)
            if (subject := event.frame.get(SUBJECT_CASE)) and subject.referent == READER_NAME:
                phrase_frames[event.phrase] = event.frame
        event_nouns = {
            phrase: self._resolve_frame(sentence, range(phrase, phrase + 1), frame)
            for phrase, frame in noun_frames.items()
        }
        phrase_coreference = self._corrector.correct_links(prediction)
        interpretation = Interpretation(
            original,
            spans,
            events,
            event_nouns,
            self._resolve_coreference(spans, phrase_coreference),
            self._resolve_owners(spans, prediction.owners),
            phrase_frames,
            phrase_coreference,
            prediction.owners,
            self._mentions,
        )
        self._mentions.links += interpretation.list_coreference()
        for phrase, owner in interpretation.owners.items():
            self._mentions.owners[get_mention_key(spans.get_mention(phrase))] = owner
        return interpretation

    def _apply_speaker_turns(self, prediction: Prediction) -> Prediction:
        """The model assumes one author, so its link to another speaker's 僕 means 著者."""
        speaker = self._speakers.get(prediction.sentence.id)

        def redirect_link(link: Link) -> Link:
            referent = link.referent
            if isinstance(referent, str) or self._speakers.get(referent.sentence.id) == speaker:
                return link
            text = self._get_extractor(referent.sentence).get_mention(referent.phrase).text
            return Link(EXOPHOR_BY_PRONOUN.get(text, referent), link.probability)

        def redirect_links[Key](links: dict[Key, Link]) -> dict[Key, Link]:
            return {key: redirect_link(link) for key, link in links.items()}

        prediction = replace(prediction, coreference=redirect_links(prediction.coreference))
        # A question is usually about the other speaker.
        if prediction.sentence.text.endswith(_QUESTION_ENDINGS):
            return prediction
        return replace(
            prediction,
            predicates={i: redirect_links(frame) for i, frame in prediction.predicates.items()},
            event_nouns={i: redirect_links(frame) for i, frame in prediction.event_nouns.items()},
            owners=redirect_links(prediction.owners),
        )

    def _resolve_coreference(
        self, spans: SpanExtractor, links: dict[int, Link]
    ) -> dict[int, ResolvedLink]:
        """Return at most one link for each whole mention, keyed by its head phrase."""
        resolved = {}
        for phrase, link in links.items():
            antecedent = self._resolve_antecedent(spans.sentence, link)
            head, target = spans.get_mention(phrase).phrase, antecedent.get_mentions()[0].phrase
            assert head is not None
            if target and target.sentence_id == head.sentence_id and target.index >= head.index:
                continue
            is_partial = head.index > phrase or (target and target.index > antecedent.phrases[0])
            if not is_partial or _is_same_name(spans, phrase, antecedent):
                resolved[head.index] = antecedent
        return dict(sorted(resolved.items())) if len(resolved) > 1 else resolved

    def _resolve_owners(
        self, spans: SpanExtractor, links: dict[int, Link]
    ) -> dict[int, ResolvedLink]:
        """Omit links inside one mention, such as the link from 員 to 配達 in 配達員."""
        resolved = {}
        for phrase, link in links.items():
            owner = self._resolve_antecedent(spans.sentence, link)
            _, _, span, head = spans.get_mention(phrase)
            assert span is not None and head is not None
            if head.index != phrase:
                continue
            if owner.source is spans:
                owner_span = owner.get_mentions()[0].span
                if owner_span and span[0] < owner_span[1] <= span[1]:
                    continue
                if spans.sentence.phrases[owner.phrases[0]].head == phrase:
                    owner = owner._replace(kind=ArgumentKind.DEP)
            resolved[phrase] = owner
        return resolved

    def _resolve_antecedent(self, sentence: Sentence, link: Link) -> ResolvedLink:
        referent, probability = link
        if not isinstance(referent, Mention):
            return ResolvedLink(referent, (), ArgumentKind.EXOPHORA, probability)
        kind = ArgumentKind.ZERO if referent.sentence.id == sentence.id else ArgumentKind.INTER
        spans = self._get_extractor(referent.sentence)
        return ResolvedLink(spans, (referent.phrase,), kind, probability)

    def _resolve_frame(self, sentence: Sentence, predicate: range, frame: Frame) -> ResolvedFrame:
        """`predicate` is the range of phrases on which an argument can depend."""
        resolved = {}
        for case, (referent, probability) in frame.items():
            if not isinstance(referent, Mention):
                resolved[case] = ResolvedLink(referent, (), ArgumentKind.EXOPHORA, probability)
                continue
            spans, phrase = self._get_extractor(referent.sentence), referent.phrase
            is_local = referent.sentence.id == sentence.id
            # A link to a part of a compound is moved to its head, if that depends on the predicate.
            if is_local and sentence.phrases[phrase].head not in predicate:
                compound_end = spans.find_compound_end(phrase)
                if sentence.phrases[compound_end].head in predicate:
                    phrase = compound_end
            members = spans.get_coordination(phrase)
            # A coordination is attached through its last member.
            attached = (phrase,) if members[-1] == phrase else (members[-1], phrase)
            kind = (
                _classify_argument(sentence, predicate, case, attached)
                if is_local
                else ArgumentKind.INTER
            )
            if len(members) > 1:
                members = (phrase, *[member for member in members if member != phrase])
            resolved[case] = ResolvedLink(spans, members, kind, probability)
        return resolved


def _classify_argument(
    sentence: Sentence, predicate: range, case: str, phrases: Sequence[int]
) -> ArgumentKind:
    """Return the kind of the first dependency between `phrases` and `predicate`, or `ZERO`."""
    for phrase in phrases:
        for predicate_phrase in predicate:
            kind = classify_argument(sentence, predicate_phrase, case, FIRST_PHRASE + phrase)
            if kind is not ArgumentKind.ZERO:
                return kind
    return ArgumentKind.ZERO


def find_chains(sentences: Iterable[Interpretation]) -> list[list[MentionSpan]]:
    """Return the mentions of each entity in text order, after its exophor if it has one."""
    return group_chains(link for sentence in sentences for link in sentence.list_coreference())


def _is_same_name(spans: SpanExtractor, phrase: int, antecedent: ResolvedLink) -> bool:
    """Whether a link between parts of names holds for the whole names.

    It does for 中村健一さん and 中村さん, but not for 東京大学 and 東京.
    """
    if isinstance(antecedent.source, str):
        return True
    shorter, longer = sorted(
        [spans.get_mention(phrase).text, antecedent.get_mentions()[0].text], key=len
    )
    traits = spans.get_traits(phrase), antecedent.source.get_traits(antecedent.phrases[0])
    shared = traits[0] & traits[1]
    return (
        shorter == longer
        or Trait.PERSON in shared
        or Trait.PRONOUN in traits[0]
        or (Trait.ORGANIZATION in shared and shorter in longer)
    )
