"""The `adversarial_pas` model with the validator of Kurita et al. (2018)."""

import pytest
import torch
from allennlp.data import allennlp_collate

from pas_gan.pas.document.schema import NULL, SENTENCE_SCHEMA


def find_submodules_with_gradients(model, loss):
    model.zero_grad(set_to_none=True)
    loss.backward()
    return {
        name.split(".")[0]
        for name, parameter in model.named_parameters()
        if parameter.grad is not None and parameter.grad.any()
    }


@pytest.mark.parametrize(
    ("loss_name", "expected"),
    [
        ("generator", {"generator"}),
        ("validator", {"validator"}),
        ("raw", {"generator", "validator"}),
    ],
)
def test_loss_backpropagates_to_expected_submodules(build_model, loss_name, expected):
    model, _, instances = build_model("pas_adv")
    outputs = model(**allennlp_collate(instances), losses=[loss_name])
    assert find_submodules_with_gradients(model, outputs[f"{loss_name}_loss"]) == expected


def test_raw_loss_backpropagates_to_every_generator_parameter(build_model):
    model, _, instances = build_model("pas_adv")
    model(**allennlp_collate(instances), losses=["raw"])["raw_loss"].backward()
    assert all(parameter.grad.any() for parameter in model.generator.parameters())


def test_losses_match_paper_equations(build_model):
    model, _, instances = build_model("pas_adv")
    batch = allennlp_collate(instances)
    outputs = model.eval()(**batch, losses=["raw", "validator"])
    probabilities, scorer = outputs["log_probabilities"].exp(), model.validator.judge

    words = model.validator.embedder(batch["morphemes"])
    scores = []
    for row, example in enumerate(batch["examples"]):
        # In the sample, every phrase starts with its content word.
        embeddings = words[row, [phrase.start for phrase in example.sentence.phrases]]
        candidates = torch.cat([scorer.special_arguments, embeddings])
        for predicate in example.predicates:
            arguments = [
                sum(probability * candidate for probability, candidate in zip(slot, candidates))
                for slot in probabilities[len(scores)]
            ]
            scores.append(scorer.layers(torch.cat([embeddings[predicate], *arguments])).sigmoid())
    scores = torch.stack(scores)

    is_correct = batch["answers"].gather(2, probabilities.argmax(2, keepdim=True))[:, :, 0]
    cross_entropy = -(is_correct * scores.log() + (1 - is_correct) * (1 - scores).log())
    torch.testing.assert_close(outputs["validator_loss"], cross_entropy.sum(1).mean())
    torch.testing.assert_close(outputs["raw_loss"], -scores.log().sum(1).mean())


def test_propose_matches_one_forward_pass_per_sentence(build_model):
    model, _, instances = build_model("pas_adv")
    step_inputs = model.eval().propose(**allennlp_collate(instances))
    for inputs, instance in zip(step_inputs, instances, strict=True):
        expected = model(**allennlp_collate([instance]), losses=["validator"])
        torch.testing.assert_close(model(**inputs)["validator_loss"], expected["validator_loss"])


def test_skip_null_blocks_gradient_of_null_logit(build_model):
    model, _, instances = build_model("pas_adv", "remedies={skip_null: true}")
    batch = allennlp_collate(instances)
    logits = model.generator.compute_logits(batch["morphemes"], batch["structure"])
    logits = logits.detach().requires_grad_()
    slots = model.generator.build_slots({"log_probabilities": logits.log_softmax(-1)}, **batch)
    model.validator.raw_loss(slots).backward()
    phrase_gradients = logits.grad[:, :, SENTENCE_SCHEMA.first_phrase :]
    assert logits.grad[:, :, NULL].abs().max() < 1e-7 < phrase_gradients.abs().max()


def test_sampled_proposals_are_one_hot_with_balanced_weights(build_model):
    arguments = "remedies={sample_proposals: true, balance_labels: true}"
    model, _, instances = build_model("pas_adv", arguments)
    proposals = [inputs["proposal"] for inputs in model.propose(**allennlp_collate(instances * 20))]
    weights = torch.cat([proposal["weights"] for proposal in proposals])
    sampled = torch.cat([proposal["slots"].log_probabilities.exp() for proposal in proposals])
    answers = torch.cat([proposal["slots"].answers for proposal in proposals])
    is_correct = (sampled * answers).sum(-1) > 0.5
    assert sampled.amax(-1).min() > 0.999
    assert weights[is_correct].sum() == pytest.approx(weights[~is_correct].sum().item(), rel=0.05)
