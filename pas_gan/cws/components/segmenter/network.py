"""The segmenter's layers after the embedder: the gated convolutional encoder and the CRF."""

from typing import Any

import torch
from allennlp.modules import Seq2SeqEncoder
from torch import Tensor, nn
from torch.nn import functional

from pas_gan.cws.inference.crf import TAGS, B, E, Lattice, S

_INVALID_SCORE = -1e9  # minus infinity would make gradients NaN


class GatedConvolutions(nn.Module):
    """Layers of H = (e * W + b) ⊙ σ(e * V + c), with a residual connection where sizes match."""

    def __init__(
        self, input_dim: int, hidden_dim: int, num_layers: int, kernel_size: int, dropout: float
    ) -> None:
        super().__init__()
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {kernel_size}")
        self.layers = nn.ModuleList(
            nn.Conv1d(size, 2 * hidden_dim, kernel_size, padding=kernel_size // 2)
            for size in [input_dim] + [hidden_dim] * (num_layers - 1)
        )
        self.dropout = dropout

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        # Shape: (batch_size, channels, length)
        hidden = inputs.transpose(1, 2).contiguous()
        # Padding is zeroed at each layer, so that a sequence's output is independent of its batch.
        padding_mask = mask.unsqueeze(1).to(hidden.dtype)
        for layer in self.layers:
            channel_mask = hidden.new_ones(*hidden.shape[:2], 1)
            channel_mask = functional.dropout(channel_mask, self.dropout, self.training)
            gated = functional.glu(layer(hidden * (padding_mask * channel_mask)), dim=1)
            hidden = hidden + gated if hidden.shape == gated.shape else gated
        # Shape: (batch_size, length, hidden_dim)
        return hidden.transpose(1, 2)


@Seq2SeqEncoder.register("gcnn")
class GcnnEncoder(Seq2SeqEncoder):
    """A gated convolutional network (Dauphin et al., 2017), with context on both sides.

    # Parameters

    input_dim : `int`
        The size of the input vectors.
    hidden_dim : `int`
        The output size of each layer.
    num_layers : `int`
        The number of layers.
    kernel_size : `int`, optional (default = `3`)
        The width of the convolutions. It must be odd.
    dropout : `float`, optional (default = `0.0`)
        The rate at which each layer's input channels are dropped, for a whole sequence.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        num_layers: int,
        kernel_size: int = 3,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.network = GatedConvolutions(input_dim, hidden_dim, num_layers, kernel_size, dropout)
        self._input_dim, self._output_dim = input_dim, hidden_dim

    def get_input_dim(self) -> int:
        return self._input_dim

    def get_output_dim(self) -> int:
        return self._output_dim

    def is_bidirectional(self) -> bool:
        return False  # in AllenNLP, true means that the output has a forward and a backward half

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        return self.network(inputs, mask)


class BmesCrf(nn.Module):
    """The loss of a linear-chain CRF, normalised over valid BMES sequences only.

        loss(y) = log (sum over valid y' of exp score(y')) - score(y)

    Decoding needs no torch: see `inference.crf`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(len(TAGS), len(TAGS)))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.transitions)

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Each sequence's negative log-likelihood.

        `emissions` has shape (batch_size, length, tags); `tags` and `mask`, (batch_size, length).
        """
        emissions = emissions.to(self.transitions.dtype)
        emission_scores = emissions.gather(-1, tags.unsqueeze(-1)).squeeze(-1) * mask
        # The backward pass of indexing is slower than this, and not deterministic.
        tag_pairs = functional.one_hot(tags[:, :-1] * len(TAGS) + tags[:, 1:], len(TAGS) ** 2)
        transition_scores = (tag_pairs * mask[:, 1:, None]).sum(dim=1) * self.transitions.flatten()
        if emissions.is_cuda:
            log_partition = compute_log_partition_in_parallel(emissions, self.transitions, mask)
        else:
            log_partition = _LatticeLogPartition.apply(emissions, self.transitions, mask)
        return log_partition - emission_scores.sum(dim=1) - transition_scores.sum(dim=1)


def compute_log_partition_in_parallel(
    emissions: Tensor, transitions: Tensor, mask: Tensor
) -> Tensor:
    """For a GPU: a tree reduction in log2(length) steps, without copies to the host.

    Each position is a (from, to) matrix, and adjacent matrices are multiplied in the log semiring.
    """
    tags = torch.arange(len(TAGS), device=emissions.device)
    is_word_start, is_word_end = (tags == B) | (tags == S), (tags == E) | (tags == S)
    transitions = transitions.masked_fill(is_word_end[:, None] != is_word_start, _INVALID_SCORE)
    identity = torch.full_like(transitions, _INVALID_SCORE).fill_diagonal_(0)
    # Shape: (batch_size, length - 1, from, to)
    matrices = torch.where(mask[:, 1:, None, None], transitions + emissions[:, 1:, None], identity)
    padded_length = 1 << max(matrices.size(1) - 1, 0).bit_length()
    padding = identity.expand(len(matrices), padded_length - matrices.size(1), -1, -1)
    matrices = torch.cat([matrices, padding], dim=1)
    while matrices.size(1) > 1:
        matrices = (matrices[:, ::2, :, :, None] + matrices[:, 1::2, None]).logsumexp(dim=-2)
    start_scores = emissions[:, 0].masked_fill(~is_word_start, _INVALID_SCORE)
    scores = (start_scores[:, :, None] + matrices[:, 0]).masked_fill(~is_word_end, _INVALID_SCORE)
    return scores.logsumexp(dim=(1, 2)) * mask[:, 0]


class _LatticeLogPartition(torch.autograd.Function):
    """For a CPU, where forward-backward in NumPy is faster. The gradient is the marginals."""

    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
        context.lattice = Lattice(
            emissions.detach().cpu().double().numpy(),
            transitions.detach().cpu().double().numpy(),
            mask.sum(dim=1).cpu().numpy(),
        )
        context.save_for_backward(mask)
        return emissions.new_tensor(context.lattice.compute_log_partition())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (mask,) = context.saved_tensors
        weights = gradient[:, None, None]
        marginals = gradient.new_tensor(context.lattice.compute_tag_marginals()) * mask.unsqueeze(
            -1
        )
        counts = gradient.new_tensor(context.lattice.compute_transition_counts())
        return weights * marginals, (weights * counts).sum(dim=0), None
