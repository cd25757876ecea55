"""Feature extraction with a frozen pretrained transformer: a mean subword state for each morpheme.

The states are computed once for each text. `FrozenEncoder` caches them on disk, for validators.
`FrozenStatesIndexer` stores them in instances, for a teacher that trains on a CPU.
"""

import sqlite3
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from overrides import overrides
from transformers import AutoConfig
from transformers.utils import cached_file

from pas_gan.io.cache import compute_cache_key, create_cache_directory
from pas_gan.pas.components.pretrained import SentencePiecesIndexer
from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.inference.transformer import SegmentEncoder, load_transformer
from pas_gan.training.optimization import autocast

# In subwords. Trained weights depend on these: `FrozenEncoder` adds special tokens to each segment,
# and `FrozenStatesIndexer` adds them only to the whole text.
_ENCODER_SEGMENT_LENGTH = 512
_INDEXER_SEGMENT_LENGTH = 510
# Another training run may hold the write lock.
_LOCK_TIMEOUT_SECONDS = 600


class FrozenEncoder(FromParams):
    """Morpheme states, cached in SQLite. The transformer is loaded on the first cache miss.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    layer : `int`, optional (default = `None`)
        The layer whose output is used, from 1. The default is two thirds of the layer count.
    cache_directory : `str`, optional (default = `None`)
        The default is `pas_gan` in the user's cache directory.
    mixed_precision : `bool`, optional (default = `False`)
        Whether uncached states are computed in mixed precision.
    """

    def __init__(
        self,
        model_name: str,
        layer: int | None = None,
        cache_directory: str | None = None,
        mixed_precision: bool = False,
    ) -> None:
        config = AutoConfig.from_pretrained(model_name)
        self._output_dim: int = config.hidden_size
        self._model_name = model_name
        self._layer = layer or max(1, 2 * config.num_hidden_layers // 3)
        if not 1 <= self._layer <= config.num_hidden_layers:
            raise ConfigurationError(
                f"layer is {layer}, but {model_name} has layers 1 to {config.num_hidden_layers}"
            )
        self._revision = _get_revision(model_name)
        self._cache_directory = cache_directory
        self._mixed_precision = mixed_precision

    def get_output_dim(self) -> int:
        return self._output_dim

    def get_states(
        self, rows: Sequence[Sequence[Morpheme]], device: torch.device
    ) -> list[torch.Tensor]:
        """Return float16 CPU tensors of shape (row_length, output_dim).

        Uncached rows are computed on `device`.
        """
        texts = [[morpheme.surface for morpheme in row] for row in rows]
        keys = list(map(compute_cache_key, texts))
        query = "SELECT states FROM texts WHERE key = ?"
        blobs = {key: blob for key in keys for (blob,) in self._cache.execute(query, [key])}
        if missing := {key: text for key, text in zip(keys, texts) if key not in blobs}:
            states = self._compute_states(list(missing.values()), device)
            new_blobs = {key: array.tobytes() for key, array in zip(missing, states)}
            with self._cache:
                self._cache.executemany("REPLACE INTO texts VALUES (?, ?)", new_blobs.items())
            blobs |= new_blobs
        arrays = (np.frombuffer(blobs[key], np.float16) for key in keys)
        return [torch.tensor(array.reshape(-1, self._output_dim)) for array in arrays]

    def _compute_states(self, texts: list[list[str]], device: torch.device) -> list[np.ndarray]:
        rows = list(map(self._indexer.aligner.align_subwords, texts))
        with autocast(device, self._mixed_precision):
            states = self._transformer.to(device).encode_rows([row.token_ids for row in rows])
        return [row.pool_states(state).astype(np.float16) for row, state in zip(rows, states)]

    @cached_property
    def _indexer(self) -> SentencePiecesIndexer:
        return SentencePiecesIndexer(self._model_name, _ENCODER_SEGMENT_LENGTH, "as_pretrained")

    @cached_property
    def _transformer(self) -> SegmentEncoder:
        return SegmentEncoder(
            load_transformer(self._model_name, self._layer), _ENCODER_SEGMENT_LENGTH
        )

    @cached_property
    def _cache(self) -> sqlite3.Connection:
        # A local model can be retrained under the same name.
        files = sorted((f.name, f.stat().st_mtime_ns) for f in Path(self._model_name).glob("*"))
        name = compute_cache_key([self._model_name, self._revision, files, self._layer])
        path = create_cache_directory(self._cache_directory) / f"{name}.sqlite"
        connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, check_same_thread=False)
        connection.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, states BLOB)"
        )
        return connection


@TokenIndexer.register("frozen_states")
class FrozenStatesIndexer(SentencePiecesIndexer):
    """Represents each morpheme by its mean subword state in a frozen transformer.

    This is the feature-based approach of Devlin et al. (2019). Use the `pass_through` embedder.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    layers : `int`
        The number of transformer layers to run.
    bfloat16 : `bool`, optional (default = `False`)
        Whether the transformer runs in bfloat16, which is slow on a CPU without such instructions.
    """

    def __init__(self, model_name: str, layers: int, bfloat16: bool = False) -> None:
        super().__init__(model_name, unit="as_pretrained")
        self._model_name = model_name
        self._layer_count = layers
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32

    @overrides
    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        subwords = self.aligner.align_subwords([token.ensure_text() for token in tokens])
        states = _encode_subwords_cached(self._transformer, tuple(subwords.token_ids))
        return {"tokens": subwords.pool_states(states).astype(np.float16)}

    @cached_property
    def _transformer(self) -> SegmentEncoder:
        return _load_shared_transformer(self._model_name, self._layer_count, self._dtype)


@lru_cache(maxsize=1)
def _load_shared_transformer(
    model_name: str, layer_count: int, dtype: torch.dtype
) -> SegmentEncoder:
    """Each reader of a config constructs its own indexer."""
    return SegmentEncoder(load_transformer(model_name, layer_count, dtype), _INDEXER_SEGMENT_LENGTH)


@lru_cache(maxsize=4096)
def _encode_subwords_cached(transformer: SegmentEncoder, token_ids: tuple[int, ...]) -> np.ndarray:
    """The gold and MeCab tokenizations of a text are two instances with the same subwords."""
    return transformer.encode_rows([token_ids])[0, : len(token_ids)].astype(np.float16)


def _get_revision(model_name: str) -> str:
    """Return the commit hash of a hub model: the name of its snapshot directory."""
    return Path(cached_file(model_name, "config.json") or "").parent.name
