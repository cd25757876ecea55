import pytest
import torch

from pas_gan.cws.components.segmenter.network import compute_log_partition_in_parallel
from pas_gan.cws.inference.crf import Lattice


@pytest.mark.parametrize("max_length", [1, 2, 3, 4, 5, 9, 17, 40])
def test_parallel_log_partition_and_gradients_match_forward_backward(max_length):
    torch.manual_seed(max_length)
    lengths = torch.arange(1, max_length + 1)
    mask = torch.arange(max_length) < lengths[:, None]
    emissions = (5 * torch.randn(max_length, max_length, 4)).requires_grad_()
    transitions = torch.randn(4, 4, requires_grad=True)
    lattice = Lattice(emissions.detach().numpy(), transitions.detach().numpy(), lengths.numpy())

    actual = compute_log_partition_in_parallel(emissions, transitions, mask)
    actual.sum().backward()

    assert actual.detach().numpy() == pytest.approx(lattice.compute_log_partition(), abs=1e-3)
    marginals = lattice.compute_tag_marginals() * mask[..., None].numpy()
    assert emissions.grad.numpy() == pytest.approx(marginals, abs=1e-3)
    assert transitions.grad.numpy() == pytest.approx(
        lattice.compute_transition_counts().sum(0), abs=1e-2
    )
