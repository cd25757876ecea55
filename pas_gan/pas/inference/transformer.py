"""Runs pretrained transformers. This is the only inference module that imports torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.features.subwords import SubwordAligner
from pas_gan.pas.inference.onnx_runtime import batch_by_length, dequantize_weight

# In subwords, padding included.
_MAX_BATCH_COST = {"cpu": 1024, "cuda": 16_384}
# Above this subword count, attention dominates the cost of a row.
_QUADRATIC_COST_THRESHOLD = 512
_FINGERPRINT_SIZE = 64


class SegmentEncoder(nn.Module):
    """Runs a transformer on each segment of `max_length` subwords.

    The output is the last layer's, or else `scalar_mix` of all layers.
    """

    def __init__(
        self, transformer: Any, max_length: int | None, scalar_mix: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.transformer_model = transformer
        self._scalar_mix = scalar_mix
        self._max_length = max_length

    def forward(self, token_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        batch_size, length = token_ids.shape
        segment_length = min(self._max_length or length, length)
        padding = 0, -length % segment_length
        # Shape: (batch_size * segment_count, segment_length)
        token_ids = nn.functional.pad(token_ids, padding).view(-1, segment_length)
        attention_mask = nn.functional.pad(attention_mask, padding).view(-1, segment_length)
        output = self.transformer_model(
            input_ids=token_ids,
            attention_mask=attention_mask.long(),
            output_hidden_states=self._scalar_mix is not None,
        )
        states = self._scalar_mix(output.hidden_states[1:]) if self._scalar_mix else output[0]
        # Shape: (batch_size, segment_count * segment_length, hidden_size)
        return states.reshape(batch_size, -1, states.size(-1))

    @torch.no_grad()
    def encode_rows(self, rows: Sequence[Sequence[int]]) -> np.ndarray:
        """Map subword ids to float32 states of shape (row_count, padded_length, hidden_size)."""
        model = self.transformer_model
        ids = [torch.tensor(row) for row in rows]
        token_ids = pad_sequence(ids, True, model.config.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in ids], batch_first=True)
        return self(token_ids.to(model.device), mask.to(model.device)).float().cpu().numpy()


def load_transformer(model_name: str, layer_count: int, dtype: torch.dtype = torch.float32) -> Any:
    """Load the first `layer_count` layers of `model_name`, in evaluation mode."""
    # Building a model consumes random numbers. A run must not depend on cache hits.
    with torch.random.fork_rng(devices=[]), suppress_loading_report():
        return transformers.AutoModel.from_pretrained(
            model_name, num_hidden_layers=layer_count, dtype=dtype, trust_remote_code=False
        ).eval()


@contextmanager
def suppress_loading_report() -> Iterator[None]:
    """Hide the list of unused layers and the bar for loading. A download keeps its own bar."""
    tqdm_hook = transformers.logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(tqdm_hook)


def compute_fingerprint(weights: Sequence[torch.Tensor]) -> np.ndarray:
    """Return a sample of `weights`, which tells pretrained models of one architecture apart."""
    return torch.cat([weight.detach().flatten()[:_FINGERPRINT_SIZE] for weight in weights]).numpy()


class AdaptedEncoder:
    """A pretrained transformer with merged low-rank adapters, on a GPU if there is one.

    `file` has the adapters. The transformer is loaded from `location`, a directory or a Hugging
    Face name, or else from the name that `file` stores.
    """

    def __init__(self, file: ModelFile, location: StrPath | None = None) -> None:
        settings, fingerprint = file.metadata["encoder"], file.arrays["fingerprint"]
        model_name, layer_names = (
            str(location or settings["model_name"]),
            settings["adapted_layers"],
        )
        try:
            transformer = load_transformer(model_name, settings["layers"])
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                model_name, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"cannot load the encoder {model_name!r}; to use a local copy, pass its directory "
                f"as --encoder ({cause})"
            ) from None
        state_dict = transformer.state_dict()
        weights = [state_dict.get(f"{name}.weight", torch.empty(0)) for name in layer_names]
        actual = compute_fingerprint(weights)
        # The tolerance accepts a copy that was saved in half precision.
        if actual.shape != fingerprint.shape or not np.allclose(actual, fingerprint, 0.01, 1e-4):
            raise InputError(
                f"the weights of the encoder {model_name!r} differ from those of "
                f"{settings['model_name']!r} that the adapters were trained on"
            )
        for name, weight in zip(layer_names, weights):
            up = dequantize_weight(file.arrays, f"adapters/{name}.up.weight")
            down = dequantize_weight(file.arrays, f"adapters/{name}.down.weight")
            weight.addmm_(torch.from_numpy(up), torch.from_numpy(down))
        transformer.pooler = None
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._encoder = SegmentEncoder(transformer, settings["max_length"]).to(self._device)
        self._aligner = SubwordAligner(tokenizer, settings["max_length"], settings["unit"])

    def encode_texts(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """Return one state for each morpheme of `texts`, which are lists of surfaces."""
        rows = list(map(self._aligner.align_subwords, texts))
        lengths = [len(row.token_ids) for row in rows]
        states = {}
        max_cost = _MAX_BATCH_COST[self._device]
        for batch in batch_by_length(lengths, _QUADRATIC_COST_THRESHOLD, max_cost):
            outputs = self._encoder.encode_rows([rows[index].token_ids for index in batch])
            states.update({i: rows[i].pool_states(output) for i, output in zip(batch, outputs)})
        return np.concatenate([states[index] for index in range(len(rows))])
