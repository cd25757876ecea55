"""Named entities as one BIO label for each token (Ramshaw and Marcus, 1995).

Label 0 is outside any entity. An entity of type index t begins with 2t + 1, and continues with
2t + 2.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pas_gan.pas.document.document import NamedEntity
from pas_gan.pas.document.schema import ENTITY_TYPES
from pas_gan.pas.document.sentence import Span
from pas_gan.pas.features.parser import IGNORE_INDEX

OUTSIDE = 0
ENTITY_LABEL_COUNT = 1 + 2 * len(ENTITY_TYPES)


def encode_entities(entities: Iterable[NamedEntity], token_spans: Sequence[Span]) -> np.ndarray:
    """A token that overlaps an entity belongs to it. Other types are masked out of the loss."""
    labels = np.full(len(token_spans), OUTSIDE, dtype=np.int8)
    for entity_type, start, end in entities:
        indices = [i for i, span in enumerate(token_spans) if span[0] < end and start < span[1]]
        if entity_type in ENTITY_TYPES:
            labels[indices] = 2 * ENTITY_TYPES.index(entity_type) + 2
            labels[indices[0]] -= 1
        else:
            labels[indices] = IGNORE_INDEX
    return labels


def decode_entities(labels: Iterable[int], token_spans: Iterable[Span]) -> list[NamedEntity]:
    """Labels are predicted independently, so they can be inconsistent.

    A continuation after `OUTSIDE` begins an entity. An entity has the type of its last token, which
    is its head: 京都 is a location, but 京都銀行 is an organization.
    """
    entities: list[NamedEntity] = []
    previous_label = OUTSIDE
    for label, (start, end) in zip(labels, token_spans):
        if label != OUTSIDE:
            type_index, is_continuation = divmod(label - 1, 2)
            if is_continuation and previous_label != OUTSIDE:
                start = entities.pop().start
            entities.append(NamedEntity(ENTITY_TYPES[type_index], start, end))
        previous_label = label
    return entities
