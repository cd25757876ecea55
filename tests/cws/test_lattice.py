"""The BMES lattice and the CRF loss, checked against enumeration of all tag sequences."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

from pas_gan.cws.components.segmenter.network import BmesCrf
from pas_gan.cws.inference.crf import TAGS, Lattice, boundaries_to_tags, tags_to_boundaries

LENGTHS = np.array([6, 1, 3, 2, 5])


def enumerate_valid_sequences(length):
    tag_strings = ("".join(tags) for tags in product(TAGS, repeat=length))
    return [[TAGS.index(t) for t in s] for s in tag_strings if re.fullmatch("(S|BM*E)+", s)]


def compute_path_score(emissions, transitions, tags):
    return sum(emissions[position, tag] for position, tag in enumerate(tags)) + sum(
        transitions[pair] for pair in pairwise(tags)
    )


@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize("seed", range(3))
def test_lattice_matches_enumeration(seed, scale):
    random = np.random.default_rng(seed)
    emissions = scale * random.normal(size=(len(LENGTHS), LENGTHS.max(), 4))
    emissions[0, 2, [0, 3]] = -np.inf
    transitions = random.normal(size=(4, 4))
    lattice = Lattice(emissions, transitions, LENGTHS)

    for row, length in enumerate(LENGTHS):
        sequences = enumerate_valid_sequences(length)
        scores = [compute_path_score(emissions[row], transitions, tags) for tags in sequences]
        marginals = np.tensordot(softmax(scores), np.eye(4)[sequences], axes=1)
        assert lattice.decode_tags()[row, :length].tolist() == sequences[np.argmax(scores)]
        assert lattice.compute_log_partition()[row] == pytest.approx(logsumexp(scores))
        np.testing.assert_allclose(
            lattice.compute_tag_marginals()[row, :length], marginals, atol=1e-9
        )


def test_loss_and_gradient_match_enumeration():
    torch.manual_seed(0)
    crf = BmesCrf().double()
    torch.nn.init.normal_(crf.transitions)
    emissions = torch.randn(len(LENGTHS), LENGTHS.max(), 4, dtype=torch.double, requires_grad=True)
    mask = torch.arange(LENGTHS.max()) < torch.tensor(LENGTHS)[:, None]
    tags = torch.zeros(mask.shape, dtype=torch.long)
    expected = []
    for row, length in enumerate(LENGTHS):
        sequences = enumerate_valid_sequences(length)
        gold = len(sequences) // 3
        tags[row, :length] = torch.tensor(sequences[gold])
        scores = torch.stack(
            [compute_path_score(emissions[row], crf.transitions, s) for s in sequences]
        )
        expected.append(-scores.log_softmax(0)[gold])

    actual, expected = crf(emissions, tags, mask), torch.stack(expected)
    torch.testing.assert_close(actual, expected)
    weights, inputs = torch.rand_like(actual), [emissions, crf.transitions]
    torch.testing.assert_close(
        torch.autograd.grad(actual @ weights, inputs),
        torch.autograd.grad(expected @ weights, inputs),
    )


def test_viterbi_excludes_invalid_sequences():
    emissions = np.array([[[1.0, 9, 0, 0], [0, 9, 0, 0], [0, 9, 1, 0]]])
    tags = Lattice(emissions, np.zeros((4, 4)), np.array([3])).decode_tags()
    assert "".join(TAGS[tag] for tag in tags[0]) == "BME"


def test_tags_and_boundaries_round_trip():
    for tags in enumerate_valid_sequences(5):
        assert boundaries_to_tags(tags_to_boundaries(np.array(tags))).tolist() == tags
