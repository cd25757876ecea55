"""The torch building blocks that the Japanese models share: a BiLSTM, word dropout, conversions."""

from collections.abc import Mapping
from contextlib import nullcontext

import numpy as np
import torch
from allennlp.data import TextFieldTensors
from allennlp.modules import Seq2SeqEncoder
from overrides import overrides
from torch import nn

from pas_gan.pas.features.lookup import UNKNOWN_ID

# The logit of an invalid candidate. It is finite, since a root has no valid head at all.
MASKED_LOGIT = -1e9


@Seq2SeqEncoder.register("padded_bilstm")
class PaddedBiLstmEncoder(Seq2SeqEncoder):
    """A stacked BiLSTM (Graves and Schmidhuber, 2005) over padded batches, without packing.

    It computes the same function as AllenNLP's bidirectional `lstm`, but runs on fused CPU kernels,
    also in bfloat16, and exports to ONNX. The backward LSTM receives each row reversed within its
    length, so padding affects no state. The output at padding is zero.

    # Parameters

    input_size : `int`
        The dimension of the input vectors.
    hidden_size : `int`
        The state dimension of one direction.
    num_layers : `int`, optional (default = `1`)
        The number of stacked layers.
    dropout : `float`, optional (default = `0.0`)
        The dropout rate between layers.
    """

    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int = 1, dropout: float = 0.0
    ) -> None:
        super().__init__()
        input_sizes = [input_size] + [2 * hidden_size] * (num_layers - 1)
        self.forwards = nn.ModuleList(nn.LSTM(size, hidden_size) for size in input_sizes)
        self.backwards = nn.ModuleList(nn.LSTM(size, hidden_size) for size in input_sizes)
        self.dropout = nn.Dropout(dropout)
        self._input_size = input_size
        self._hidden_size = hidden_size

    @overrides
    def get_input_dim(self) -> int:
        return self._input_size

    @overrides
    def get_output_dim(self) -> int:
        return 2 * self._hidden_size

    def is_bidirectional(self) -> bool:
        return True

    def forward(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if torch.onnx.is_in_onnx_export():
            return self._emit_onnx_operators(inputs, mask)
        batch_size, length = mask.shape
        positions = torch.arange(length, device=mask.device).unsqueeze(1)
        # Shape: (length, batch_size)
        reversed_positions = torch.where(mask.t(), mask.long().sum(1) - 1 - positions, positions)
        row_indices = torch.arange(batch_size, device=mask.device)
        permutation = (reversed_positions * batch_size + row_indices).flatten()

        def reverse_rows(states: torch.Tensor) -> torch.Tensor:
            return states.flatten(0, 1).index_select(0, permutation).view_as(states)

        # Shape: (length, batch_size, input_size)
        states = inputs.transpose(0, 1).contiguous()
        # Under autocast, cuDNN uses float16, whose gradients underflow without loss scaling.
        with torch.autocast("cuda", enabled=False) if states.is_cuda else nullcontext():
            states = states.float() if states.is_cuda else states
            for layer, (forward, backward) in enumerate(zip(self.forwards, self.backwards)):
                states = self.dropout(states) if layer else states
                backward_states = reverse_rows(backward(reverse_rows(states))[0])
                states = torch.cat([forward(states)[0], backward_states], -1)
        return states.transpose(0, 1).float() * mask[:, :, None]

    def _emit_onnx_operators(self, inputs: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """One bidirectional ONNX `LSTM` for each layer. Tracing `nn.LSTM` takes seconds."""
        batch_size, length = mask.shape
        lengths, hidden_size = mask.sum(1).int(), self._hidden_size
        states = inputs.transpose(0, 1)
        for directions in zip(self.forwards, self.backwards):
            input_weights, state_weights, input_biases, state_biases = (
                _stack_in_onnx_gate_order([getattr(lstm, name) for lstm in directions])
                for name in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")
            )
            biases = torch.cat([input_biases, state_biases], 1)
            states = torch.onnx.ops.symbolic(
                "LSTM",
                [states, input_weights, state_weights, biases, lengths],
                {"hidden_size": hidden_size, "direction": "bidirectional"},
                dtype=states.dtype,
                shape=[length, 2, batch_size, hidden_size],
            )
            # Shape: (length, batch_size, 2 * hidden_size)
            states = states.transpose(1, 2).flatten(2)
        return states.transpose(0, 1)


def _stack_in_onnx_gate_order(parameters: list[torch.Tensor]) -> torch.Tensor:
    """torch orders gates as input, forget, cell, output; ONNX as input, output, forget, cell."""
    rows = np.arange(len(parameters[0])).reshape(4, -1)[[0, 3, 1, 2]].ravel()
    return torch.stack(parameters).index_select(1, torch.from_numpy(rows))


def apply_word_dropout(morphemes: TextFieldTensors, rates: Mapping[str, float]) -> TextFieldTensors:
    """Replace each id of the indexer `NAME` with `UNKNOWN_ID`, with probability `rates[NAME]`."""
    replacements = {}
    for name, rate in rates.items():
        ids = morphemes[name]["tokens"]
        is_dropped = torch.rand(ids.shape, device=ids.device) < rate
        replacements[name] = {"tokens": ids.masked_fill(is_dropped, UNKNOWN_ID)}
    return morphemes | replacements


def to_tensor(array: np.ndarray) -> torch.Tensor:
    """Convert `array` to a bool, float32 or int64 tensor."""
    dtype = {"b": bool, "f": np.float32}.get(array.dtype.kind, np.int64)
    return torch.from_numpy(array.astype(dtype))


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """Convert `tensor`, on any device, to a float32 array."""
    return tensor.detach().float().cpu().numpy()
