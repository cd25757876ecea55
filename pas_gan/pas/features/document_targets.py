"""The document model's training targets, from gold annotations or a pseudo-label file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from itertools import accumulate, pairwise
from typing import BinaryIO, NamedTuple

import numpy as np

from pas_gan.pas.document.document import Document
from pas_gan.pas.document.schema import BRIDGING, NULL, Schema, find_predicates
from pas_gan.pas.document.sentence import ROOT, BasePhrase, Morpheme, Sentence
from pas_gan.pas.features.document import EncoderInput
from pas_gan.pas.features.named_entities import encode_entities
from pas_gan.pas.features.parser import IGNORE_INDEX, project_labels
from pas_gan.pas.knp.alignment import align_phrases, get_phrase_offsets
from pas_gan.pas.knp.annotations import Answers, read_annotations, read_named_entities

# The link weights of hard targets. `MASKED`, on the `NULL` candidate, masks a slot out of the loss.
# Any mention of the gold entity is `ACCEPTED`, and the mention in the `rel` tag is `TAGGED`.
MASKED, ACCEPTED, TAGGED = -1.0, 1.0, 2.0

# The fields of `DocumentTargets` that a pseudo-label file stores as arrays, in file order.
_ARRAY_FIELDS = (
    "boundaries",
    "entity_labels",
    "head_offsets",
    "dependency_types",
    "is_predicate",
    "links",
    "link_weights",
)


@dataclass
class DocumentTargets:
    """The targets of one window.

    boundaries, tags, entity_labels: one label for each token.
    head_offsets, dependency_types, is_predicate: one label for each phrase. A root has offset 0.
    links: rows of (phrase, relation, candidate). The target of a slot without a link is `NULL`.
    link_weights: a teacher's probabilities if `is_soft`, else `MASKED`, `ACCEPTED` or `TAGGED`.
    corrections: the gold morphemes that MeCab tagged incorrectly.
    """

    boundaries: np.ndarray
    tags: Sequence[str | None]
    entity_labels: np.ndarray
    head_offsets: np.ndarray
    dependency_types: np.ndarray
    is_predicate: np.ndarray
    links: np.ndarray
    link_weights: np.ndarray
    is_soft: bool
    corrections: Sequence[Morpheme] = field(default=(), repr=False)


class LabelledWindow(NamedTuple):
    tokens: Sequence[Morpheme]
    sentence_lengths: np.ndarray
    targets: DocumentTargets


def build_gold_targets(gold: Document, inputs: EncoderInput, schema: Schema) -> DocumentTargets:
    """Project the annotations of `gold` onto `inputs`, whose tokenization may differ."""
    sentence_tokens = list(map(_merge_skipped_morphemes, inputs.sentences, inputs.token_indices))
    labels = list(map(project_labels, gold.sentences, sentence_tokens))
    parses = [
        Sentence("", tokens, [BasePhrase(*span, IGNORE_INDEX) for span in parse.phrase_spans])
        for tokens, parse in zip(sentence_tokens, labels)
    ]
    gold_indices = align_phrases(parses, gold.sentences)
    referent_to_candidate: dict[int | str, int] = {
        gold_index: schema.first_phrase + index for index, gold_index in enumerate(gold_indices)
    }
    referent_to_candidate |= {name: i for i, name in enumerate(schema.exophors, start=NULL + 1)}

    gold_links = read_annotations(gold, schema)
    predicates = {i for i, frame in gold_links.arguments.items() if frame.keys() != {BRIDGING}}
    predicates &= {
        sentence_start + index
        for sentence_start, sentence in zip(get_phrase_offsets(gold.sentences), gold.sentences)
        for index in _find_predicate_candidates(sentence)
    }
    links = []
    for phrase, gold_index in enumerate(gold_indices):
        frame = gold_links.arguments.get(gold_index, {})
        slots = [*map(frame.get, schema.cases), gold_links.coreference.get(gold_index)]
        for relation, slot in enumerate(slots):
            weights = _assign_link_weights(slot, referent_to_candidate) if slot else ()
            links += [(phrase, relation, candidate, weight) for candidate, weight in weights]
    link_table = np.array(links).reshape(-1, 4)
    head_offsets = [max(head - i, 0) for parse in labels for i, head in enumerate(parse.heads)]
    entity_labels = [
        encode_entities(read_named_entities(sentence), parse.get_morpheme_spans())
        for sentence, parse in zip(gold.sentences, parses)
    ]
    return DocumentTargets(
        np.array([label for parse in labels for label in parse.boundaries], dtype=np.int8),
        [tag for parse in labels for tag in parse.tags],
        np.concatenate(entity_labels),
        np.array(head_offsets, dtype=np.int16),
        np.array([label for parse in labels for label in parse.dependency_types], dtype=np.int8),
        np.array([gold_index in predicates for gold_index in gold_indices], dtype=np.float16),
        link_table[:, :3].astype(np.int16),
        link_table[:, 3].astype(np.float16),
        is_soft=False,
        corrections=[morpheme for parse in labels for morpheme in parse.corrections],
    )


def _find_predicate_candidates(sentence: Sentence) -> Iterator[int]:
    """Yield the sentence task's predicates, the root, and clause-final stems (対応が最悪。)."""
    yield from find_predicates(sentence)
    for index, phrase in enumerate(sentence.phrases):
        *words, last = sentence.get_phrase_morphemes(index)
        is_bare_stem = bool(words) and words[-1].inflection == "語幹" and last.pos == "特殊"
        if phrase.head == ROOT or is_bare_stem:
            yield index


def _merge_skipped_morphemes(
    sentence: Sentence, token_indices: Sequence[int]
) -> Sequence[Morpheme]:
    """Append each skipped morpheme's surface to the preceding token, to keep character offsets."""
    morphemes = sentence.morphemes
    if len(token_indices) == len(morphemes):
        return morphemes
    spans = pairwise([0, *token_indices[1:], len(morphemes)])
    return [
        morphemes[index]._replace(surface="".join(m.surface for m in morphemes[start:end]))
        for index, (start, end) in zip(token_indices, spans)
    ]


def _assign_link_weights(
    slot: Answers, referent_to_candidate: dict[int | str, int]
) -> Iterator[tuple[int, float]]:
    """Yield (candidate, weight). A required slot with no gold referent in the input is masked."""
    referents = {
        referent_to_candidate[referent]: referent
        for referent in slot.accepted
        if referent in referent_to_candidate
    }
    has_tagged = any(referent in slot.tagged for referent in referents.values())
    for candidate, referent in sorted(referents.items()):
        yield candidate, TAGGED if referent in slot.tagged or not has_tagged else ACCEPTED
    if not slot.required:
        yield NULL, TAGGED
    elif not referents:
        yield NULL, MASKED


def write_pseudo_labels(windows: Sequence[LabelledWindow], file: BinaryIO) -> None:
    """Append one block to `file`. NumPy arrays load much faster than a text format.

    A block is a JSON list of the distinct (morpheme, tag) pairs, followed by the row lengths and
    the concatenated rows of each column.
    """
    pair_ids: dict[tuple[Morpheme, str | None], int] = {}
    rows = []
    for tokens, sentence_lengths, targets in windows:
        token_ids = [pair_ids.setdefault(pair, len(pair_ids)) for pair in zip(tokens, targets.tags)]
        arrays = [getattr(targets, name) for name in _ARRAY_FIELDS]
        rows.append([np.array(token_ids), sentence_lengths, *arrays])
    np.save(file, np.frombuffer(json.dumps(list(pair_ids)).encode(), dtype=np.uint8))
    for column in zip(*rows):
        np.save(file, np.array(list(map(len, column))))
        np.save(file, np.concatenate(column))


def read_pseudo_labels(file: BufferedReader) -> Iterator[LabelledWindow]:
    while file.peek(1):
        pairs = json.loads(np.load(file).tobytes())
        morphemes = np.fromiter((Morpheme(*fields) for fields, _ in pairs), dtype=object)
        tags = np.fromiter((tag for _, tag in pairs), dtype=object)
        columns = [_read_column(file) for _ in range(2 + len(_ARRAY_FIELDS))]
        for token_ids, sentence_lengths, *arrays in zip(*columns):
            fields = dict(zip(_ARRAY_FIELDS, arrays))
            targets = DocumentTargets(tags=tags[token_ids].tolist(), is_soft=True, **fields)
            yield LabelledWindow(morphemes[token_ids].tolist(), sentence_lengths, targets)


def _read_column(file: BufferedReader) -> list[np.ndarray]:
    row_lengths, values = np.load(file).tolist(), np.load(file)
    return [values[start:end] for start, end in pairwise(accumulate(row_lengths, initial=0))]
