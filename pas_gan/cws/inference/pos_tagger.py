"""The exported part-of-speech tagger: a feed-forward network over a window of word vectors.

    vector(word) = embedding[word] + sum of embedding[feature] over the word's features
    scores(i)    = relu([vector(i - radius), ..., vector(i + radius)] W + b) V + c

Known words have precomputed vectors, and a word that nearly always has one tag skips the network.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from pas_gan.bundled import BUNDLED
from pas_gan.cws.dictionary.general import HashTable, hash_spans, load_hashed_dictionary
from pas_gan.cws.dictionary.matching import Match
from pas_gan.cws.inference.person_names import apply_name_rules
from pas_gan.cws.text import characters as char
from pas_gan.cws.text.batch import WordSpans
from pas_gan.cws.text.characters import BLANK, CODE_BITS, HASH_MULTIPLIER, normalize_codes
from pas_gan.cws.text.corpus import PUNCTUATION_TAG
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile
from pas_gan.numerics import quantize_int8

KIND = "Chinese part-of-speech tagger"
VERSION = 1
BUNDLED_TAGGER = BUNDLED / "zh" / "tagger.model"

# The item of `unambiguous_tags` for a word whose tag the network predicts.
AMBIGUOUS = -1
# Most symbols and emoji are absent from the corpus, so unknown ones are tagged by rule.
_IS_SYMBOL = np.ones(256, bool)
_IS_SYMBOL[[char.HAN, char.LETTER, char.CAPITAL, char.DIGIT, char.WIDE_DIGIT, char.OTHER]] = False
_BLOCK_SIZE = 1024  # the windows of this many words fit the CPU cache
_MAX_LENGTH_FEATURE = 6
# The field of `PosTagger` for each stored array that is not quantised.
_FIELDS_BY_ARRAY = {
    "word_keys": "word_keys",
    "sure_tags": "unambiguous_tags",
    "feature_keys": "feature_keys",
    "hidden": "hidden",
    "hidden_bias": "hidden_bias",
    "output": "output",
    "output_bias": "output_bias",
}
_EMBEDDINGS = ("word_vectors", "feature_vectors")


@dataclass
class PosTagger:
    """Row 0 of `word_vectors`, `feature_vectors` and `unambiguous_tags` is for unknown keys."""

    tag_names: Sequence[str]
    word_keys: np.ndarray
    word_vectors: np.ndarray
    unambiguous_tags: np.ndarray
    feature_keys: np.ndarray
    feature_vectors: np.ndarray
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def tag_words(self, spans: WordSpans, blocked_matches: Sequence[Match] = ()) -> WordSpans:
        """Return `spans` with tags, and with each surname merged with its given name.

        blocked_matches: strings that are never merged into one word.
        """
        tagged = replace(
            spans, tag_indices=self.predict_tag_indices(spans), tag_names=self.tag_names
        )
        return apply_name_rules(tagged, blocked_matches)

    def predict_tag_indices(self, spans: WordSpans) -> np.ndarray:
        """Return the index in `tag_names` of each word's tag."""
        keys = hash_spans(spans.batch.normalized_codes, spans.starts, spans.ends)
        rows = self._word_rows[keys]
        tag_indices = self.unambiguous_tags.take(rows)
        unknown = (rows == 0).nonzero()[0]
        if len(unknown) and PUNCTUATION_TAG in self.tag_names:
            types = spans.batch.character_types
            is_symbol = (
                _IS_SYMBOL[types[spans.starts[unknown]]]
                & _IS_SYMBOL[types[spans.ends[unknown] - 1]]
            )
            tag_indices[unknown[is_symbol]] = self.tag_names.index(PUNCTUATION_TAG)
        ambiguous = (tag_indices == AMBIGUOUS).nonzero()[0]
        if not len(ambiguous):
            return tag_indices
        embedding_dim = self.word_vectors.shape[1]
        radius = len(self.hidden) // embedding_dim // 2
        # Each line is padded with zero vectors.
        positions = np.arange(radius, len(rows) + radius) + radius * spans.get_line_indices()
        padded_rows = np.full(positions[-1] + radius + 1, len(self.word_vectors))
        padded_rows[positions] = rows
        vectors = self._padded_word_vectors.take(padded_rows, axis=0)
        if len(unknown):
            vectors[positions[unknown]] += self._embed_features(spans, unknown, keys[unknown])
        window = np.arange(-radius, radius + 1)
        for start in range(0, len(ambiguous), _BLOCK_SIZE):
            block = ambiguous[start : start + _BLOCK_SIZE]
            inputs = vectors.take(positions.take(block)[:, None] + window, axis=0)
            hidden = inputs.reshape(len(block), -1) @ self.hidden
            # relu(x + b) = max(x, -b) + b, which saves one pass over `hidden`.
            np.maximum(hidden, -self.hidden_bias, out=hidden)
            scores = hidden @ self.output
            scores += self._total_bias
            tag_indices[block] = scores.argmax(axis=1)
        return tag_indices

    def _embed_features(
        self, spans: WordSpans, indices: np.ndarray, keys: np.ndarray
    ) -> np.ndarray:
        features = compute_word_features(
            spans.batch.normalized_codes, spans.starts[indices], spans.ends[indices], keys
        )
        rows = self._feature_rows[_mix_keys(features.ravel())].reshape(features.shape)
        return self.feature_vectors.take(rows, axis=0).sum(axis=0)

    @cached_property
    def _word_rows(self) -> HashTable:
        return HashTable(self.word_keys, np.arange(1, len(self.word_vectors)))

    @cached_property
    def _feature_rows(self) -> HashTable:
        return HashTable(_mix_keys(self.feature_keys), np.arange(1, len(self.feature_vectors)))

    @cached_property
    def _padded_word_vectors(self) -> np.ndarray:
        return np.pad(self.word_vectors, [(0, 1), (0, 0)])

    @cached_property
    def _total_bias(self) -> np.ndarray:
        return self.hidden_bias @ self.output + self.output_bias

    def save(self, path: StrPath) -> None:
        arrays = {name: getattr(self, field) for name, field in _FIELDS_BY_ARRAY.items()}
        for name in _EMBEDDINGS:
            quantized, scale = quantize_int8(getattr(self, name), axis=0)
            arrays |= {name: quantized, f"{name}_scale": scale[0]}
        ModelFile(KIND, VERSION, {"tag_names": list(self.tag_names)}, arrays).save(path)

    @classmethod
    def load(cls, path: StrPath) -> PosTagger:
        stored = ModelFile.load(path, KIND, VERSION)
        arrays = {field: stored.arrays[name] for name, field in _FIELDS_BY_ARRAY.items()}
        for name in _EMBEDDINGS:
            arrays[name] = stored.arrays[name] * stored.arrays[f"{name}_scale"]
        return cls(stored.metadata["tag_names"], **arrays)


@cache
def load_bundled_tagger() -> PosTagger:
    return PosTagger.load(BUNDLED_TAGGER)


def _mix_keys(keys: np.ndarray) -> np.ndarray:
    """Permute uint32 `keys`, since a `HashTable` is fastest for uniformly distributed keys."""
    return keys * np.uint32(int(HASH_MULTIPLIER) >> 32)


def compute_word_features(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, keys: np.ndarray
) -> np.ndarray:
    """Return each word's affix, length and dictionary features. Shape: (feature, word)

    A feature has its row index in the high bits, and its value in the low `CODE_BITS` bits.
    """
    lengths = ends - starts
    first, last = codes.take(starts), codes.take(ends - 1)
    classes = load_hashed_dictionary().table[keys]
    values = [
        np.where(lengths > 1, first, BLANK),
        np.where(lengths > 1, last, BLANK),
        np.where(lengths > 2, codes.take(starts + 1, mode="clip"), BLANK),
        np.where(lengths > 2, codes.take(ends - 2), BLANK),
        np.where(lengths == 1, first, BLANK),
        np.minimum(lengths, _MAX_LENGTH_FEATURE) << 8 | normalize_codes(first)[1],
        *_compute_class_features().take(classes, axis=1),
    ]
    rows = np.arange(len(values), dtype=np.uint32)[:, None] << CODE_BITS
    return np.array(values, np.uint32) | rows


@cache
def _compute_class_features() -> np.ndarray:
    """Hash each dictionary class's name and tag. Unlike indices, the hashes survive a rebuild."""
    names = load_hashed_dictionary().class_names
    texts = [names, [name.partition(" ")[0] for name in names]]
    hashes = [[zlib.crc32(text.encode()) for text in row] for row in texts]
    return np.array(hashes) % (1 << CODE_BITS)
