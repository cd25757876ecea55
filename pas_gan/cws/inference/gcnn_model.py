"""The exported gated CNN with a CRF (Ding et al., 2020), which runs on NumPy without torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pas_gan.cws.dictionary.general import CATEGORY_FEATURES, WORD_POSITIONS, CategoryDictionary
from pas_gan.cws.inference.crf import CrfTagger
from pas_gan.cws.text.characters import BLANK, CODE_BITS, from_codes, to_codes
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile
from pas_gan.numerics import quantize_int8, sigmoid

KIND = "Chinese neural segmenter"
VERSION = 2


def compute_bigram_keys(first: Any, second: Any) -> Any:
    """Pack two codes into one integer. Takes scalars, arrays or tensors."""
    return first << CODE_BITS | second


def compute_ngram_key(ngram: str) -> int:
    return ord(ngram) if len(ngram) == 1 else compute_bigram_keys(*map(ord, ngram))


@dataclass
class EmbeddingTable:
    """Sorted `keys` and their vectors. Row 0 is the zero vector, used for missing keys."""

    keys: np.ndarray
    rows: np.ndarray

    def get_vectors(self, keys: np.ndarray) -> np.ndarray:
        indices = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return self.rows.take(indices * (self.keys[indices] == keys), axis=0)


@dataclass
class DictionaryEmbedding:
    """Embeds the dictionary words that cover each character.

    weight: of shape (item of `WORD_POSITIONS`, feature, channel).
    """

    dictionary: CategoryDictionary
    weight: np.ndarray

    def add_embeddings(self, hidden: np.ndarray, codes: np.ndarray) -> None:
        ngram_categories = self.dictionary.find_categories(codes)
        for (length, offset), vectors in zip(WORD_POSITIONS, self._vectors_by_category):
            categories = ngram_categories[:, : max(codes.shape[1] - offset, 0), length - 1]
            rows, starts = categories.nonzero()
            hidden[rows, starts + offset] += vectors[categories[rows, starts]]

    @cached_property
    def _vectors_by_category(self) -> np.ndarray:
        return CATEGORY_FEATURES.astype(np.float32) @ self.weight


@dataclass
class GcnnModel:
    """Each of `layers` is an (out, in, kernel) weight and a bias. `projection` is linear."""

    characters: EmbeddingTable
    bigrams: EmbeddingTable
    layers: list[tuple[np.ndarray, np.ndarray]]
    projection: tuple[np.ndarray, np.ndarray]
    transitions: np.ndarray
    known_words: frozenset[str]
    simplifies: bool = True
    dictionary_embedding: DictionaryEmbedding | None = None

    def to_tagger(self) -> CrfTagger:
        return CrfTagger(
            self.compute_emissions, self.transitions, self.known_words, self.simplifies
        )

    def compute_emissions(self, codes: np.ndarray) -> np.ndarray:
        next_codes = np.pad(codes[:, 1:], [(0, 0), (0, 1)], constant_values=BLANK)
        # Shape: (batch, length, channels)
        hidden = np.concatenate(
            [
                self.characters.get_vectors(codes),
                self.bigrams.get_vectors(compute_bigram_keys(codes, next_codes)),
            ],
            axis=-1,
        )
        if self.dictionary_embedding:
            self.dictionary_embedding.add_embeddings(hidden, codes)
        mask = (codes != BLANK)[..., None]
        for weight, bias in self.layers:
            values, gates = np.split(_apply_convolution(hidden * mask, weight) + bias, 2, axis=-1)
            gated = values * sigmoid(gates)
            hidden = hidden + gated if hidden.shape == gated.shape else gated
        weight, bias = self.projection
        return hidden @ weight.T + bias

    def save(self, path: StrPath) -> None:
        """Store the bigram vectors, which dominate the size, as int8, and the rest as float16."""
        bigram_rows, scale = quantize_int8(self.bigrams.rows)
        weights = {"character_rows": self.characters.rows}
        for index, (weight, bias) in enumerate([*self.layers, self.projection]):
            weights |= {f"weight_{index}": weight, f"bias_{index}": bias}
        arrays = {name: array.astype(np.float16) for name, array in weights.items()} | {
            "character_keys": self.characters.keys,
            "bigram_keys": self.bigrams.keys,
            "bigram_rows": bigram_rows,
            "transitions": self.transitions,
            "known_words": to_codes(" ".join(sorted(self.known_words))),
        }
        if self.dictionary_embedding:
            arrays |= {
                "word_keys": self.dictionary_embedding.dictionary.keys,
                "word_categories": self.dictionary_embedding.dictionary.categories,
                "word_weight": self.dictionary_embedding.weight.astype(np.float16),
            }
        metadata = {
            "layers": len(self.layers),
            "simplifies": self.simplifies,
            "bigram_scale": scale.item(),
        }
        ModelFile(KIND, VERSION, metadata, arrays).save(path)

    @classmethod
    def load(cls, path: StrPath) -> GcnnModel:
        stored = ModelFile.load(path, KIND, VERSION)
        try:
            defaults = {"simplifies": False, "bigram_scale": 1} if stored.version == 1 else {}
            return cls._from_arrays({**defaults, **stored.metadata}, stored.arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the arrays or the metadata are corrupt: {error!r}", path) from None

    @classmethod
    def _from_arrays(
        cls, metadata: Mapping[str, Any], stored: Mapping[str, np.ndarray]
    ) -> GcnnModel:
        arrays = {
            name: array.astype(np.float32) if array.dtype in (np.float16, np.int8) else array
            for name, array in stored.items()
        }
        *layers, projection = [
            (arrays[f"weight_{index}"], arrays[f"bias_{index}"])
            for index in range(metadata["layers"] + 1)
        ]
        dictionary_embedding = None
        if "word_keys" in arrays:
            dictionary = CategoryDictionary(arrays["word_keys"], arrays["word_categories"])
            dictionary_embedding = DictionaryEmbedding(dictionary, arrays["word_weight"])
        return cls(
            EmbeddingTable(arrays["character_keys"], arrays["character_rows"]),
            EmbeddingTable(arrays["bigram_keys"], arrays["bigram_rows"] * metadata["bigram_scale"]),
            layers,
            projection,
            arrays["transitions"],
            frozenset(from_codes(arrays["known_words"]).split()),
            metadata["simplifies"],
            dictionary_embedding,
        )


def _apply_convolution(inputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    batch_size, length, _ = inputs.shape
    output_dim, _, kernel_size = weight.shape
    padded = np.pad(inputs, [(0, 0), (kernel_size // 2,) * 2, (0, 0)])
    # Shape: (batch, length, kernel * channels)
    unfolded = np.concatenate(
        [padded[:, offset : offset + length] for offset in range(kernel_size)], axis=-1
    )
    matrix = weight.transpose(2, 1, 0).reshape(-1, output_dim)
    return (unfolded.reshape(batch_size * length, -1) @ matrix).reshape(
        batch_size, length, output_dim
    )
