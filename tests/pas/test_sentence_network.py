"""The sentence model's network, losses and decoder."""

import math
import random
from itertools import product

import numpy as np
import pytest
import torch
from allennlp.data import allennlp_collate

from pas_gan.pas.components.slots import (
    compute_binary_cross_entropy,
    compute_marginal_loss,
    compute_soft_target_loss,
)
from pas_gan.pas.document.schema import FIRST_PHRASE, NULL
from pas_gan.pas.features.sentence import batch_structures, extract_structure
from pas_gan.pas.inference.sentence_model import decode_arguments
from pas_gan.pas.knp.reader import parse_knp
from tests.pas.reference_generator import build_reference_paths, convert_to_reference
from tests.support import build_knp, generate_random_heads


def generate_sentence(rng):
    phrases = ["猫/名 が/助", "見る/動", "絵/名 を/助 、/記", "赤い/形"]
    text = build_knp(
        *[(rng.choice(phrases), head) for head in generate_random_heads(rng, rng.randint(1, 13))]
    )
    lines = [line.replace("D", "P") if rng.random() < 0.2 else line for line in text.split("\n")]
    return parse_knp("\n".join(lines))[0]


def build_batch(model, reader, sentences):
    instances = [reader.text_to_instance(sentence) for sentence in sentences]
    for instance in instances:
        reader.apply_token_indexers(instance)
        instance.index_fields(model.vocab)
    return allennlp_collate(instances)


@pytest.mark.parametrize("seed", range(8))
def test_logits_and_gradients_match_reference_implementation(build_model, seed):
    rng = random.Random(seed)
    model, reader, _ = build_model("pas_gen")
    batch = build_batch(model, reader, [generate_sentence(rng) for _ in range(2 + seed)])
    batch["structure"]["reference_paths"] = build_reference_paths(batch["examples"])
    parameters = [*model.eval().path_encoder.parameters(), *model.scorer.parameters()]

    def compute_logits_and_gradients():
        logits = model.compute_logits(batch["morphemes"], batch["structure"])
        return [logits, *torch.autograd.grad(logits.logsumexp(-1).sum(), parameters)]

    actual = compute_logits_and_gradients()
    convert_to_reference(model)
    torch.testing.assert_close(actual, compute_logits_and_gradients(), atol=1e-4, rtol=1e-3)


def test_probabilities_are_independent_of_batching(build_model):
    rng = random.Random(0)
    model, reader, _ = build_model("pas_gen", overrides="generator+:: {dependents_size: 8}")
    sentences = [generate_sentence(rng) for _ in range(6)]
    sentences += parse_knp("EOS\n" + build_knp(("。/記", -1)))
    batched = model.eval()(**build_batch(model, reader, sentences))["log_probabilities"].exp()
    for sentence in sentences:
        unbatched = model(**build_batch(model, reader, [sentence]))["log_probabilities"].exp()
        torch.testing.assert_close(batched[: len(unbatched), :, : unbatched.size(2)], unbatched)
        batched = batched[len(unbatched) :]
    assert len(batched) == 0


def test_predicate_is_masked_from_its_own_candidates(build_model):
    model, reader, _ = build_model("pas_gen")
    batch = build_batch(model, reader, parse_knp(build_knp(("見る/動", 1), ("赤い/形", -1))))
    is_masked = model(**batch)["log_probabilities"].isinf()
    assert is_masked[:, 0].nonzero().tolist() == [[0, FIRST_PHRASE], [1, FIRST_PHRASE + 1]]


def test_dependent_indices_are_offset_by_sentence():
    (sentence,) = parse_knp(build_knp(("猫/名", 2), ("絵/名", 2), ("見る/動", -1)))
    dependents = batch_structures([extract_structure(sentence, [2])] * 2)["dependents"]
    assert dependents.tolist() == [[0, 0], [0, 0], [1, 2], [0, 0], [0, 0], [4, 5]]


def test_slot_losses_match_formulas():
    log_probabilities = torch.tensor([[[0.5, 0.3, 0.2, 0.0], [0.1, 0.9, 0.0, 0.0]]]).log()
    answers = torch.tensor([[[0, 1, 1, 0], [0, 0, 0, 0]]])
    assert compute_marginal_loss(log_probabilities, answers) == pytest.approx(-math.log(0.3 + 0.2))

    targets = torch.tensor([[[0.25, 0.75, 0, 0], [0, 1, 0, 0]]])
    expected = -(0.25 * math.log(0.5) + 0.75 * math.log(0.3) + math.log(0.9))
    assert compute_soft_target_loss(log_probabilities, targets) == pytest.approx(expected)

    logits, labels = torch.tensor([[0.8, 0.8, 0.5]]).logit(), torch.tensor([[True, False, True]])
    loss = compute_binary_cross_entropy(logits, labels, weights=torch.tensor([[1, 2, 0]]))
    assert loss == pytest.approx(-math.log(0.8) - 2 * math.log(0.2))


def test_self_training_loss_covers_only_confident_slots(build_model):
    model, _, instances = build_model("pas_gen", overrides="generator+:: {confidence: 0.2}")
    outputs = model.eval()(**allennlp_collate(instances), losses=["self_training"])
    best_log_probabilities = outputs["log_probabilities"].amax(-1)
    is_confident = best_log_probabilities.exp() >= 0.2
    assert is_confident.any() and not is_confident.all()
    expected = -(best_log_probabilities * is_confident).sum(1).mean()
    torch.testing.assert_close(outputs["self_training_loss"], expected)


@pytest.mark.parametrize("null_penalty", [0.0, 0.7])
def test_decoding_matches_brute_force(null_penalty):
    rng = np.random.default_rng(0)
    # A component shared by all cases makes conflicts over one candidate frequent.
    scores = rng.normal(size=(200, 3, 6)) + 2 * rng.normal(size=(200, 1, 6))
    valid_frames = [
        frame
        for frame in product(range(6), repeat=3)
        if all(frame.count(candidate) == 1 for candidate in frame if candidate != NULL)
    ]
    for frame_scores, decoded in zip(scores, decode_arguments(scores, null_penalty), strict=True):
        totals = [
            frame_scores[range(3), frame].sum() - null_penalty * frame.count(NULL)
            for frame in valid_frames
        ]
        assert tuple(decoded) == valid_frames[np.argmax(totals)]


def test_word_dropout_applies_at_its_rate_only_in_training(build_model):
    overrides = "generator+:: {word_dropout: {word: 0.25}}"
    model, _, instances = build_model("pas_gen", overrides=overrides)
    batch, embedder_inputs = allennlp_collate(instances * 20), []
    model.embedder.register_forward_pre_hook(lambda _, inputs: embedder_inputs.append(inputs[0]))
    model.eval().compute_logits(batch["morphemes"], batch["structure"])
    model.train().compute_logits(batch["morphemes"], batch["structure"])
    eval_ids, train_ids = (inputs["word"]["tokens"] for inputs in embedder_inputs)
    assert eval_ids.equal(batch["morphemes"]["word"]["tokens"])
    is_dropped = train_ids != eval_ids
    unknown_id = model.vocab.get_token_index("out-of-vocabulary", "word")
    assert train_ids[is_dropped].unique().tolist() == [unknown_id]
    assert is_dropped.float().mean() == pytest.approx(0.25, abs=0.03)
