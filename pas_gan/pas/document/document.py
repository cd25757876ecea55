"""Documents, and the predictions that every model returns for their sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

from pas_gan.pas.document.schema import Schema
from pas_gan.pas.document.sentence import Sentence

# The number of preceding sentences in which a model looks for antecedents.
CONTEXT_SENTENCES = 6
_SENTENCES_PER_PART = 256


@dataclass
class Document:
    """Sentences with distinct ids. A sentence from plain text has no phrases until it is parsed.

    context: if this is a part of a long document, the preceding sentences. They are candidates for
        antecedents, but get no prediction.
    """

    id: str
    sentences: Sequence[Sentence]
    context: Sequence[Sentence] = ()


def split_into_parts[Item](sentences: Iterable[Item]) -> Iterator[tuple[list[Item], list[Item]]]:
    """Yield `(part, context)` pairs of bounded length for a document of any length."""
    context: list[Item] = []
    for part in map(list, batched(sentences, _SENTENCES_PER_PART)):
        yield part, context
        context = part[-CONTEXT_SENTENCES:]


class Mention(NamedTuple):
    """The base phrase at index `phrase` of `sentence`."""

    sentence: Sentence
    phrase: int

    @property
    def key(self) -> tuple[str, int]:
        """A hashable identifier that is equal in every part of a long document."""
        return self.sentence.id, self.phrase


class Link(NamedTuple):
    """A predicted relation. `referent` is a mention, or the name of an exophor such as 著者."""

    referent: Mention | str
    probability: float


# The filled slots of one phrase, keyed by case in schema order.
type Frame = dict[str, Link]


class NamedEntity(NamedTuple):
    """The characters `start:end` of a sentence's text. `type` is one of `ENTITY_TYPES`."""

    type: str
    start: int
    end: int


@dataclass
class Prediction:
    """A model's output for one sentence. Each mapping is keyed by base phrase index, ascending.

    event_nouns: nouns that take arguments but are not predicates, such as 配達 in 配達が遅い.
    coreference: links to an earlier mention of the same entity, or to an exophor.
    owners: bridging links from a noun to its owner or whole, as from 音 to 掃除機.
    named_entities: in text order, without overlaps, and on morpheme boundaries.

    `owners` and `named_entities` are empty if the model was not trained to predict them.
    """

    sentence: Sentence
    schema: Schema
    predicates: dict[int, Frame]
    event_nouns: dict[int, Frame] = field(default_factory=dict)
    coreference: dict[int, Link] = field(default_factory=dict)
    owners: dict[int, Link] = field(default_factory=dict)
    named_entities: list[NamedEntity] = field(default_factory=list)
