"""Precision, recall and F1 of named entities, matched by type and character span as in IREX."""

from collections.abc import Collection, Iterable, Sequence

from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.document import Document, NamedEntity, Prediction
from pas_gan.pas.document.schema import ENTITY_TYPES
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.alignment import get_sentence_offsets
from pas_gan.pas.knp.annotations import read_named_entities


def count_matches(
    gold: Document, predictions: Sequence[Prediction], types: Collection[str] = ENTITY_TYPES
) -> MatchCounts:
    """Count the entities of `types`. `predictions` may split the text of `gold` differently.

    A predicted entity inside an `OPTIONAL` span is not counted.
    """
    annotated = _to_document_offsets(gold.sentences, map(read_named_entities, gold.sentences))
    optional = [entity for entity in annotated if entity.type not in ENTITY_TYPES]
    predicted = _to_document_offsets(
        [prediction.sentence for prediction in predictions],
        [prediction.named_entities for prediction in predictions],
    )
    return MatchCounts.from_sets(
        {
            entity
            for entity in predicted
            if entity.type in types
            and not any(start <= entity.start and entity.end <= end for _, start, end in optional)
        },
        {entity for entity in annotated if entity.type in types},
    )


def _to_document_offsets(
    sentences: Sequence[Sentence], entity_lists: Iterable[Iterable[NamedEntity]]
) -> list[NamedEntity]:
    """The offsets do not count whitespace, which some tools drop."""
    results = []
    for sentence, offset, entities in zip(sentences, get_sentence_offsets(sentences), entity_lists):
        text = sentence.text
        for entity_type, *span in entities:
            start, end = (offset + len("".join(text[:index].split())) for index in span)
            results.append(NamedEntity(entity_type, start, end))
    return results
