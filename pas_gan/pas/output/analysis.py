"""The result objects of `Analyzer`: views of the semantic stage's `Interpretation`s."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pas_gan.pas.document.document import Prediction
from pas_gan.pas.document.schema import ArgumentKind
from pas_gan.pas.document.sentence import Sentence, Span
from pas_gan.pas.output import display, formats, restoring
from pas_gan.pas.semantics.chains import ResolvedLink, get_mention_key
from pas_gan.pas.semantics.events import get_event_surface
from pas_gan.pas.semantics.grammar import Mood, Voice
from pas_gan.pas.semantics.interpretation import Interpretation, ResolvedFrame, find_chains
from pas_gan.pas.semantics.spans import MentionSpan, Phrase

# Keyed by the index of a predicate's base phrase, and then by case.
type ValidatorScores = Mapping[int, dict[str, float]]


@dataclass(slots=True)
class Expression:
    """A mention in the text, or an exophor such as 著者, whose `span` and `phrase` are `None`.

    text: the entire compound without particles. `span` holds its offsets in the input text.
    full_text: the compound with its modifiers.
    phrase: the head base phrase.
    owner: whose it is, or what it is a part of, if the model predicts that. An owner has no owner.
    """

    text: str
    full_text: str
    span: Span | None
    phrase: Phrase | None
    owner: Argument | None = field(default=None, kw_only=True)
    _referent: Expression | None = field(default=None, kw_only=True, repr=False)

    @property
    def referent(self) -> Expression:
        """The most informative mention of this entity, or the name of an exophor, or `self`."""
        return self._referent or self

    def to_json(self) -> dict[str, Any]:
        location = _serialize_location(self.phrase, self.span)
        return {
            "text": self.text,
            "full_text": self.full_text,
            **location,
            **self._serialize_links(),
        }

    def _serialize_links(self) -> dict[str, Any]:
        referent = self.referent
        result: dict[str, Any] = {"text": referent.text, "full_text": referent.full_text}
        if referent.phrase and referent.span:
            result["id"], result["span"] = referent.phrase.sentence_id, list(referent.span)
        return {"referent": result, "owner": self.owner and self.owner.to_json()}


@dataclass(slots=True)
class Argument(Expression):
    """conjuncts: the other members of the argument's coordination, in text order."""

    kind: ArgumentKind
    probability: float
    conjuncts: list[Argument]

    @property
    def is_omitted(self) -> bool:
        return self.kind not in (ArgumentKind.OVERT, ArgumentKind.DEP)

    @property
    def members(self) -> list[Argument]:
        """This argument and its conjuncts, in text order."""
        if not self.conjuncts:
            return [self]
        return sorted([self, *self.conjuncts], key=lambda member: member.span or (0, 0))

    def to_json(self) -> dict[str, Any]:
        result = {
            "text": self.text,
            "full_text": self.full_text,
            "kind": self.kind.value,
            "probability": round(self.probability, 4),
            "conjuncts": [conjunct.to_json() for conjunct in self.conjuncts],
        }
        location = _serialize_location(self.phrase, self.span)
        if self.phrase and self.kind is ArgumentKind.INTER:
            # Nested, so that a consumer cannot apply the phrase index to the wrong sentence.
            location = {"antecedent": {"id": self.phrase.sentence_id, **location}}
        result.update(location)
        result.update(self._serialize_links())
        return result


@dataclass(slots=True)
class EventNoun:
    """A noun that has arguments but is not a predicate. `arguments` has the filled cases."""

    text: str
    span: Span
    phrase: Phrase
    arguments: dict[str, Argument]

    def to_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            **_serialize_location(self.phrase, self.span),
            "arguments": {case: argument.to_json() for case, argument in self.arguments.items()},
        }


@dataclass(slots=True)
class Predicate:
    """An event or a state. `arguments` has the filled cases."""

    text: str
    span: Span
    phrase: Phrase
    arguments: dict[str, Argument]
    lemma: str
    negated: bool
    past: bool
    voice: Voice
    mood: Mood
    factual: bool
    normalized: str
    validator_scores: dict[str, float] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        result = {
            "text": self.text,
            "lemma": self.lemma,
            "negated": self.negated,
            "past": self.past,
            "voice": self.voice.value,
            "mood": self.mood.value,
            "factual": self.factual,
            "normalized": self.normalized,
            **_serialize_location(self.phrase, self.span),
            "arguments": {case: argument.to_json() for case, argument in self.arguments.items()},
        }
        if self.validator_scores:
            scores = self.validator_scores.items()
            result["validator_scores"] = {case: round(score, 4) for case, score in scores}
        return result


@dataclass(slots=True)
class Coreference:
    """A mention, and its antecedent: an earlier mention or an exophor."""

    mention: Expression
    same_as: Argument

    def to_json(self) -> dict[str, Any]:
        return self.mention.to_json() | {"same_as": self.same_as.to_json()}


@dataclass(slots=True)
class Entity:
    """A named entity. `start` and `end` are offsets into the input text."""

    text: str
    type: str
    start: int
    end: int

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text, "type": self.type, "start": self.start, "end": self.end}


@dataclass
class SentenceAnalysis:
    """The analysis of one sentence. Its result objects are allocated on first access."""

    interpretation: Interpretation
    validator_scores: ValidatorScores | None = None

    @property
    def prediction(self) -> Prediction:
        """The output of the model, before the semantic stage and any filter."""
        return self.interpretation.prediction

    @property
    def parse(self) -> Sentence:
        return self.prediction.sentence

    @property
    def id(self) -> str:
        return self.parse.id

    @property
    def text(self) -> str:
        return self.interpretation.spans.text

    @property
    def speaker(self) -> str | None:
        """The speaker label of this sentence's turn, such as 甲 after 甲：."""
        return self.interpretation.speaker

    @cached_property
    def entities(self) -> list[Entity]:
        """Empty if the model predicts no named entities."""
        offset = self.parse.offset
        return [
            Entity(self.text[start:end], entity_type, offset + start, offset + end)
            for entity_type, start, end in self.prediction.named_entities
        ]

    @cached_property
    def phrases(self) -> list[Phrase]:
        return list(map(self.interpretation.spans.get_phrase, range(len(self.parse.phrases))))

    @cached_property
    def predicates(self) -> list[Predicate]:
        spans, validator_scores = self.interpretation.spans, self.validator_scores or {}
        return [
            Predicate(
                *get_event_surface(event, spans),
                spans.get_phrase(event.phrase),
                self._build_arguments(frame),
                event.features.lemma,
                event.features.negated,
                event.features.past,
                event.features.voice,
                event.features.mood,
                event.features.factual,
                event.features.normalized,
                validator_scores.get(event.phrase, {}),
            )
            for event, frame in self.interpretation.events
        ]

    @cached_property
    def event_nouns(self) -> list[EventNoun]:
        spans = self.interpretation.spans
        return [
            EventNoun(
                *spans.get_surface(spans.find_compound_start(phrase), phrase),
                spans.get_phrase(phrase),
                self._build_arguments(frame),
            )
            for phrase, frame in self.interpretation.event_nouns.items()
        ]

    @cached_property
    def coreference(self) -> list[Coreference]:
        spans = self.interpretation.spans
        return [
            Coreference(
                self._build_expression(spans.get_mention(phrase)), self._build_argument(link)
            )
            for phrase, link in self.interpretation.coreference.items()
        ]

    @cached_property
    def bridging(self) -> list[Expression]:
        """Every mention that has an `owner`, including those that are no argument."""
        spans = self.interpretation.spans
        return [self._build_expression(spans.get_mention(i)) for i in self.interpretation.owners]

    def to_json(self) -> dict[str, Any]:
        result = self.parse.to_json()
        phrases = result.pop("phrases")
        result["predicates"] = [predicate.to_json() for predicate in self.predicates]
        result["event_nouns"] = [noun.to_json() for noun in self.event_nouns]
        result["coreference"] = [link.to_json() for link in self.coreference]
        result["bridging"] = [mention.to_json() for mention in self.bridging]
        result["entities"] = [entity.to_json() for entity in self.entities]
        result["speaker"] = self.speaker
        result["phrases"] = phrases
        return result

    def to_knp(self) -> str:
        """Return the parse with the predicted `rel` tags."""
        return formats.format_knp(self.interpretation)

    def __repr__(self) -> str:
        return f"SentenceAnalysis(text={self.text!r}, predicates={self.predicates!r})"

    def _repr_html_(self) -> str:
        return display.draw_sentence(self)

    def _build_expression(self, mention: MentionSpan) -> Expression:
        return self._add_links(Expression(*mention), mention)

    def _build_arguments(self, frame: ResolvedFrame) -> dict[str, Argument]:
        return {case: self._build_argument(link) for case, link in frame.items()}

    def _build_argument(self, link: ResolvedLink, with_owner: bool = True) -> Argument:
        argument, *conjuncts = [
            self._add_links(
                Argument(*mention, link.kind, link.probability, []), mention, with_owner
            )
            for mention in link.get_mentions()
        ]
        argument.conjuncts = conjuncts
        return argument

    def _add_links[Result: Expression](
        self, result: Result, mention: MentionSpan, with_owner: bool = True
    ) -> Result:
        index = self.interpretation.mentions
        if referent := index.find_referent(mention, self.interpretation.spans.sentence.id):
            result._referent = Expression(*referent)
        if with_owner and index.owners and (owner := index.owners.get(get_mention_key(mention))):
            result.owner = self._build_argument(owner, with_owner=False)
        return result


@dataclass
class Analysis:
    """The sentences of one document. `str` gives a table, and a notebook displays it as SVG.

    separators: the whitespace before each sentence and after the last. Empty for KNP input.
    """

    sentences: list[SentenceAnalysis]
    separators: Sequence[str] = field(default=(), repr=False)

    def __iter__(self) -> Iterator[SentenceAnalysis]:
        return iter(self.sentences)

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, index: int) -> SentenceAnalysis:
        return self.sentences[index]

    @property
    def predicates(self) -> list[Predicate]:
        return [predicate for sentence in self for predicate in sentence.predicates]

    @property
    def event_nouns(self) -> list[EventNoun]:
        return [noun for sentence in self for noun in sentence.event_nouns]

    @property
    def entities(self) -> list[Entity]:
        return [entity for sentence in self for entity in sentence.entities]

    @property
    def chains(self) -> list[list[Expression]]:
        """The mentions of each entity that has more than one."""
        sentence_by_id = {sentence.id: sentence for sentence in self}
        chains = []
        for chain in find_chains(sentence.interpretation for sentence in self):
            # Every chain ends in an anaphor, whose sentence has the chain's speaker.
            assert chain[-1].phrase is not None
            chains.append(
                list(map(sentence_by_id[chain[-1].phrase.sentence_id]._build_expression, chain))
            )
        return chains

    def filter(self, min_probability: float) -> Analysis:
        """Return the analysis without the links whose probability is below `min_probability`."""
        if not 0 <= min_probability <= 1:
            raise ValueError(f"min_probability must be from 0 to 1, got {min_probability!r}")
        if not min_probability:
            return self
        sentences = [
            SentenceAnalysis(
                sentence.interpretation.filter_links(min_probability), sentence.validator_scores
            )
            for sentence in self
        ]
        return Analysis(sentences, self.separators)

    def restore(
        self, min_probability: float = restoring.DEFAULT_MIN_PROBABILITY, *, insert: str = "named"
    ) -> str:
        """Return the text with omitted arguments and referents in ［］, and its own ［］ doubled.

        insert: "named" for what a sentence lacks and the text names, or "all" to add 著者, 読者
            and the words of the same sentence.
        """
        if insert not in restoring.INSERTION_MODES:
            raise ValueError(f"insert must be one of {restoring.INSERTION_MODES}, got {insert!r}")
        return restoring.restore_text(self.filter(min_probability), insert == "all")

    def to_records(self, **source: Any) -> list[dict[str, Any]]:
        """Return one flat dictionary per predicate. Each starts with `source`, such as `id=7`."""
        columns = formats.get_event_columns(self[0].prediction.schema) if self.sentences else []
        return [source | dict(zip(columns, row)) for row in formats.build_event_rows(self)]

    def to_json(self) -> dict[str, Any]:
        return {"sentences": [sentence.to_json() for sentence in self]}

    def to_knp(self) -> str:
        return "".join([sentence.to_knp() for sentence in self])

    def to_html(self) -> str:
        """Return a self-contained HTML page."""
        return display.render_page_header() + self._repr_html_() + display.render_page_footer()

    def __str__(self) -> str:
        return display.format_table(self).rstrip("\n")

    def _repr_html_(self) -> str:
        return "".join(map(display.draw_sentence, self))


def _serialize_location(phrase: Phrase | None, span: Span | None) -> dict[str, Any]:
    if phrase is None or span is None:
        return {}
    return {"phrase": phrase.index, "start": phrase.start, "end": phrase.end, "span": list(span)}
