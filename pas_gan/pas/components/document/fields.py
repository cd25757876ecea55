"""The fields of a window instance, and the index arrays of a batch of windows.

The fields hold NumPy arrays, since a `TextField` is too slow for millions of morphemes a minute.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np
import torch
from allennlp.data import Field, TextFieldTensors, TokenIndexer, Vocabulary
from allennlp.data.fields import MetadataField

from pas_gan.pas.components.layers import to_tensor
from pas_gan.pas.components.morphemes import (
    MorphemeIndexer,
    count_retagger_items,
    get_token,
    index_pos_tags,
)
from pas_gan.pas.document.document import Document
from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.features.document import (
    EncoderInput,
    PhraseTable,
    Window,
    count_window_phrases,
    hash_lemmas,
)
from pas_gan.pas.features.document_targets import DocumentTargets
from pas_gan.pas.features.lookup import PADDING_ID, FeatureLookup, build_length_mask, pad_rows

# Keyed by indexer name, and then by the indexer's output key.
type IndexedArrays = dict[str, dict[str, np.ndarray]]


class WindowIndexers:
    """A reader's token indexers. The `morpheme` indexers share one cached `FeatureLookup`."""

    def __init__(self, indexers: dict[str, TokenIndexer]) -> None:
        self._feature_indexers = {
            name: indexer for name, indexer in indexers.items() if type(indexer) is MorphemeIndexer
        }
        self._other_indexers = {
            name: indexer
            for name, indexer in indexers.items()
            if name not in self._feature_indexers
        }
        self._cached_lookup: tuple[Vocabulary, FeatureLookup] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached_lookup": None}

    def count_vocab_items(
        self, morphemes: Sequence[Morpheme], counter: dict[str, dict[str, int]]
    ) -> None:
        token_counts = [(get_token(m), count) for m, count in Counter(morphemes).items()]
        for indexer in self._feature_indexers.values():
            counts, feature = counter[indexer.namespace], indexer.feature
            for token, count in token_counts:
                counts[token.features[feature]] += count
        for other_indexer in self._other_indexers.values():
            for morpheme in morphemes:
                other_indexer.count_vocab_items(get_token(morpheme), counter)

    def index_morphemes(self, morphemes: Sequence[Morpheme], vocab: Vocabulary) -> IndexedArrays:
        arrays = {}
        if self._feature_indexers:
            columns = self._get_lookup(vocab).encode(morphemes).T
            arrays = {name: {"tokens": ids} for name, ids in zip(self._feature_indexers, columns)}
        for name, indexer in self._other_indexers.items():
            indexed = indexer.tokens_to_indices(list(map(get_token, morphemes)), vocab)
            arrays[name] = {key: np.array(values) for key, values in indexed.items()}
        return arrays

    def _get_lookup(self, vocab: Vocabulary) -> FeatureLookup:
        if self._cached_lookup is None or self._cached_lookup[0] is not vocab:
            tables = [
                (indexer.feature, vocab.get_token_to_index_vocabulary(indexer.namespace))
                for indexer in self._feature_indexers.values()
            ]
            self._cached_lookup = vocab, FeatureLookup(tables)
        return self._cached_lookup[1]


class WindowField(Field):
    """Batches to the same tensors as a `TextField` of `morphemes`."""

    __slots__ = ["_arrays", "indexers", "morphemes"]

    def __init__(self, morphemes: Sequence[Morpheme], indexers: WindowIndexers) -> None:
        self.morphemes = morphemes
        self.indexers = indexers
        self._arrays: IndexedArrays = {}

    def __len__(self) -> int:
        return len(self.morphemes)

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        self.indexers.count_vocab_items(self.morphemes, counter)

    def index(self, vocab: Vocabulary) -> None:
        self._arrays = self.indexers.index_morphemes(self.morphemes, vocab)

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> IndexedArrays:
        return self._arrays

    def batch_tensors(self, tensor_list: list[IndexedArrays]) -> TextFieldTensors:
        return {
            name: {key: _stack_rows([row[name][key] for row in tensor_list]) for key in arrays}
            for name, arrays in tensor_list[0].items()
        }

    def human_readable_repr(self) -> list[str]:
        return [morpheme.surface for morpheme in self.morphemes]


def _stack_rows(rows: list[np.ndarray]) -> torch.Tensor:
    mask = build_length_mask(list(map(len, rows)))
    return to_tensor(pad_rows(np.concatenate(rows), mask, PADDING_ID))


@dataclass
class WindowExample:
    """The metadata of a window. Pseudo-labelled windows are never decoded, and have no `inputs`."""

    tokens: Sequence[Morpheme]
    sentence_lengths: np.ndarray
    targets: DocumentTargets | None = None
    inputs: EncoderInput | None = None
    gold: Document | None = None
    lemma_hashes: np.ndarray = field(init=False, repr=False)
    tag_ids: np.ndarray = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.lemma_hashes = hash_lemmas(self.tokens)

    def to_json(self) -> dict[str, Any]:
        return {"text": "".join(token.surface for token in self.tokens)}


class WindowExampleField(MetadataField):
    """Holds a `WindowExample`, indexes its POS tags, and counts the `Retagger`'s items."""

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        targets, gold = self.metadata.targets, self.metadata.gold
        if gold is not None:
            gold_morphemes = chain.from_iterable(sentence.morphemes for sentence in gold.sentences)
            count_retagger_items(targets.tags, targets.corrections, gold_morphemes, counter)

    def index(self, vocab: Vocabulary) -> None:
        example = self.metadata
        if example.targets is not None:
            example.tag_ids = np.array(index_pos_tags(example.targets.tags, vocab), dtype=np.int16)


class WindowBatch:
    """The concatenated metadata of a batch. Token and sentence indices run over all its windows.

    padded_indices: the index of each token in the flattened (window_count, max_length) tensors.
    """

    def __init__(self, examples: Sequence[WindowExample], device: torch.device) -> None:
        self.examples = examples
        self.device = device
        self.targets = [example.targets for example in examples if example.targets]
        self.sentence_lengths = np.concatenate([example.sentence_lengths for example in examples])
        self.lemma_hashes = np.concatenate([example.lemma_hashes for example in examples])
        edges = accumulate([len(example.sentence_lengths) for example in examples], initial=0)
        self.windows = [Window(start, start, end) for start, end in pairwise(edges)]
        token_mask = build_length_mask([len(example.tokens) for example in examples])
        self.padded_indices = np.flatnonzero(token_mask)

    @cached_property
    def inputs(self) -> EncoderInput:
        sentences = (example.inputs.sentences for example in self.examples if example.inputs)
        return EncoderInput(list(chain.from_iterable(sentences)))

    def to_tensor(self, array: np.ndarray) -> torch.Tensor:
        return to_tensor(array).to(self.device, non_blocking=True)

    def build_phrase_mask(self, table: PhraseTable) -> np.ndarray:
        """Return the padding mask of shape (window_count, max_phrase_count)."""
        return build_length_mask(count_window_phrases(table.get_window_bounds(self.windows)))

    def concatenate_targets(self, field_name: str) -> np.ndarray:
        """Concatenate one field of the `DocumentTargets` over the windows."""
        return np.concatenate([getattr(targets, field_name) for targets in self.targets])
