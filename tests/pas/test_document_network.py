"""The document model's network, decoding, losses and calibration, without training."""

import math
from collections import defaultdict

import numpy as np
import pytest
import torch

from pas_gan.pas.components.document.losses import (
    MIN_VALID_LOGIT,
    compute_distillation_loss,
    compute_marginal_loss,
)
from pas_gan.pas.components.document.network import RelationNetwork
from pas_gan.pas.components.layers import MASKED_LOGIT
from pas_gan.pas.document.schema import NULL, Schema
from pas_gan.pas.features.document import PhraseTable, Window
from pas_gan.pas.features.document_targets import ACCEPTED, MASKED, TAGGED
from pas_gan.pas.inference.calibration import IDENTITY_CURVE, fit_platt_curve
from pas_gan.pas.inference.document_decoding import decode_windows

SCHEMA = Schema(("ガ", "ヲ"), ("著者", "不特定:人"))
PHRASE_OFFSET = SCHEMA.first_phrase
UNSPECIFIED_PERSON = PHRASE_OFFSET - 1
SENTENCE_LENGTHS = np.array([3, 2, 4, 1, 5, 2])
TOKEN_COUNT = SENTENCE_LENGTHS.sum()
WINDOWS = [Window(0, 0, 3), Window(2, 3, 4), Window(4, 4, 6)]


def score_windows(windows, seed=0, head_offsets=()):
    """Run a random network on random states. Each token is a phrase."""
    torch.manual_seed(seed)
    network = RelationNetwork(6, 8, 8, SCHEMA, dropout=0.5).eval()
    states = torch.randn(TOKEN_COUNT, 6)
    lemma_hashes = np.arange(TOKEN_COUNT) % 4
    table = PhraseTable.from_boundaries(SENTENCE_LENGTHS, np.ones(TOKEN_COUNT), lemma_hashes)
    table.head_offsets[: len(head_offsets)] = head_offsets
    bounds = table.get_window_bounds(windows)
    batch = {name: torch.from_numpy(array) for name, array in table.build_batch(bounds).items()}
    with torch.no_grad():
        return network(states, batch), bounds


def test_window_scores_do_not_depend_on_padding():
    padded, _ = score_windows(WINDOWS)
    unpadded, _ = score_windows(WINDOWS[1:2])
    phrase_count = unpadded.links.size(1)
    expected = padded.links.softmax(-1)[1, :phrase_count, :, : PHRASE_OFFSET + phrase_count]
    assert torch.allclose(unpadded.links.softmax(-1)[0], expected, atol=1e-6)
    assert torch.allclose(
        unpadded.is_predicate[0], padded.is_predicate[1, :phrase_count], atol=1e-5
    )


def test_invalid_candidates_are_masked():
    scores, _ = score_windows(WINDOWS[:1])
    sentence_indices = np.repeat(range(3), SENTENCE_LENGTHS[:3])
    is_valid_head = scores.heads[0] > MIN_VALID_LOGIT
    is_valid_link = scores.links[0, :, :, PHRASE_OFFSET:] > MIN_VALID_LOGIT
    for source, target in np.ndindex(9, 9):
        sentence_distance = sentence_indices[source] - sentence_indices[target]
        assert is_valid_head[source, target] == (target > source and sentence_distance == 0)
        assert is_valid_link[source, 0, target] == (source != target and sentence_distance >= 0)
        assert is_valid_link[source, -1, target] == (target < source)


def test_input_heads_affect_link_scores():
    chain, _ = score_windows(WINDOWS[:1], head_offsets=[1, 1, 0])
    star, _ = score_windows(WINDOWS[:1], head_offsets=[2, 1, 0])
    index = 0, 2, 0, PHRASE_OFFSET
    assert not torch.allclose(chain.links[index], star.links[index])


def decode_links_naively(links, start, target_start, end, threshold):
    """Sum the probabilities of each coreference chain, and assign each referent one case."""

    def find_root(candidate):
        antecedent = candidate >= PHRASE_OFFSET and links[candidate - PHRASE_OFFSET, -1].argmax()
        return find_root(antecedent) if antecedent else candidate

    decoded = {}
    for phrase, relation in np.ndindex(end - start, 3):
        slot, entities = links[phrase, relation], defaultdict(list)
        for candidate in range(NULL + 1, PHRASE_OFFSET + end - start):
            entities[find_root(candidate)].append(candidate)
        best_entity = max(entities.values(), key=lambda mentions: slot[mentions].sum())
        referent = max(best_entity, key=slot.__getitem__)
        if start + phrase >= target_start and slot[best_entity].sum() >= threshold:
            referent += start * (referent >= PHRASE_OFFSET)
            decoded[start + phrase, relation] = referent, slot[best_entity].sum()
    for (phrase, relation), (referent, probability) in list(decoded.items()):
        other_referent, other_probability = decoded.get((phrase, 1 - relation), (None, 0))
        is_exempt = relation == 2 or referent == UNSPECIFIED_PERSON
        if not is_exempt and other_referent == referent and other_probability > probability:
            del decoded[phrase, relation]
    return {slot: referent for slot, (referent, _) in decoded.items()}


@pytest.mark.parametrize("seed", range(20))
def test_decoding_matches_reference_implementation(seed):
    scores, bounds = score_windows(WINDOWS, seed)
    is_masked = scores.links < MIN_VALID_LOGIT
    logits = (3 * torch.randn(is_masked.shape)).masked_fill(is_masked, MASKED_LOGIT)
    arrays = [tensor.numpy() for tensor in scores._replace(links=logits).normalize_links()]
    phrases, links = decode_windows(arrays, bounds, SCHEMA, 0.35)
    expected = {}
    for probabilities, window_bounds in zip(arrays[-1], bounds.tolist()):
        expected |= decode_links_naively(probabilities, *window_bounds, 0.35)
    assert dict(zip(zip(links.sources, links.relations), links.referents)) == expected != {}
    assert phrases.indices.tolist() == list(range(TOKEN_COUNT))


def test_link_losses_match_their_formulas():
    log_probabilities = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().expand(3, 1, 4)
    hard_weights = torch.tensor([[0, ACCEPTED, TAGGED, 0], [0, 0, 0, 0], [MASKED, 0, 0, 0]])
    actual = compute_marginal_loss(log_probabilities, hard_weights[:, None])
    expected = [-0.7 * math.log(0.5) - 0.3 * math.log(0.3), -math.log(0.1), 0]
    assert actual.tolist() == pytest.approx(expected, abs=1e-6)
    actual = compute_distillation_loss(log_probabilities[:1], torch.tensor([[[0, 0.5, 0, 0.25]]]))
    expected = -(0.25 * math.log(0.1) + 0.5 * math.log(0.2) + 0.25 * math.log(0.4))
    assert actual.item() == pytest.approx(expected)


def test_platt_curve_corrects_overconfidence():
    probabilities = np.repeat([0.5, 0.99], 1000)
    is_correct = np.concatenate([np.arange(1000) < 300, np.arange(1000) < 800]).astype(float)
    curve = fit_platt_curve(probabilities, is_correct)
    assert np.interp([0.5, 0.99], *curve) == pytest.approx([0.3, 0.8], abs=0.01)


def test_platt_curve_is_the_identity_with_few_incorrect_links():
    is_correct = (np.arange(1000) >= 29).astype(float)
    assert fit_platt_curve(np.linspace(0.3, 1, 1000), is_correct) == IDENTITY_CURVE
