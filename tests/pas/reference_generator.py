"""The generator as the paper defines it: one LSTM run and one concatenated input per pair.

It shares the weights of the optimised generator, and is its test oracle and speed baseline.
"""

from itertools import pairwise

import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import pack_padded_sequence

from pas_gan.pas.document.schema import FIRST_PHRASE
from pas_gan.pas.features.sentence import (
    DOWN,
    DOWN_COORDINATE,
    MAX_PATH_LENGTH,
    MOVE_COUNT,
    START,
    UP,
    UP_COORDINATE,
)


def find_dependency_path(phrases, source, target):
    """Return (phrase, move) for each step, or [] if there is no path within `MAX_PATH_LENGTH`."""

    def get_ancestors(index):
        head = phrases[index].head
        return [index] + (get_ancestors(head) if head >= 0 else [])

    source_ancestors, target_ancestors = get_ancestors(source), get_ancestors(target)
    common = next((index for index in source_ancestors if index in target_ancestors), None)
    if common is None:
        return []
    is_coordinate = [phrase.dependency_type == "P" for phrase in phrases]
    steps = [(source, START)]
    steps += [
        (head, UP_COORDINATE if is_coordinate[dependent] else UP)
        for dependent, head in pairwise(source_ancestors[: source_ancestors.index(common) + 1])
    ]
    steps += [
        (dependent, DOWN_COORDINATE if is_coordinate[dependent] else DOWN)
        for dependent in reversed(target_ancestors[: target_ancestors.index(common)])
    ]
    return steps if len(steps) <= MAX_PATH_LENGTH else []


def build_reference_paths(examples):
    """Map each direction to the padded steps, of shape (pairs, max length, 2), and the lengths."""
    paths_by_direction, offset = {"outward": [], "inward": []}, 0
    for example in examples:
        phrases = example.sentence.phrases
        for predicate in example.predicates:
            for argument in range(len(phrases)):
                if argument == predicate:
                    continue
                endpoints = [(predicate, argument), (argument, predicate)]
                for paths, (source, target) in zip(paths_by_direction.values(), endpoints):
                    steps = find_dependency_path(phrases, source, target)
                    paths.append([(offset + phrase, move) for phrase, move in steps])
        offset += len(phrases)
    tensors = {}
    for direction, paths in paths_by_direction.items():
        padded = torch.tensor([path + [(0, 0)] * (MAX_PATH_LENGTH - len(path)) for path in paths])
        lengths = torch.tensor(list(map(len, paths)), dtype=torch.long)
        tensors[direction] = padded.view(-1, MAX_PATH_LENGTH, 2), lengths
    return tensors


class ReferencePathEncoder(nn.Module):
    """Reads `structure["reference_paths"]`, the result of `build_reference_paths`."""

    def __init__(self, path_encoder):
        super().__init__()
        self.directions = path_encoder.walkers
        input_size = self.directions["outward"].from_phrase.in_features + MOVE_COUNT
        self.lstm = nn.LSTM(input_size, path_encoder.output_size // 2, batch_first=True)

    def forward(self, phrases, structure):
        states = []
        for direction, layers in self.directions.items():
            steps, lengths = structure["reference_paths"][direction]
            if not len(steps):
                return phrases.new_zeros(0, 2 * self.lstm.hidden_size)
            packed = pack_padded_sequence(steps, lengths.clamp(min=1), True, enforce_sorted=False)
            moves = nn.functional.one_hot(packed.data[:, 1], MOVE_COUNT)
            inputs = torch.cat([phrases.index_select(0, packed.data[:, 0]), moves], -1)
            input_weights = torch.cat([layers.from_phrase.weight, layers.from_move.weight.T], 1)
            weights = {
                "weight_ih_l0": input_weights,
                "weight_hh_l0": layers.from_state.weight,
                "bias_ih_l0": layers.from_phrase.bias,
                "bias_hh_l0": torch.zeros_like(layers.from_phrase.bias),
            }
            _, (hidden, _) = functional_call(self.lstm, weights, (packed._replace(data=inputs),))
            states.append(hidden[0] * (lengths > 0).unsqueeze(1))
        return torch.cat(states, -1)


class ReferenceScorer(nn.Module):
    def __init__(self, scorer):
        super().__init__()
        self.scorer = scorer

    def forward(self, phrases, path_states, structure):
        scorer = self.scorer
        predicates = phrases[structure["predicates"]]
        pair_inputs = torch.cat(
            [
                predicates[structure["pair_predicates"]],
                phrases[structure["pair_arguments"]],
                path_states,
                scorer.distance(structure["pair_distances"]),
            ],
            -1,
        )
        special_count = FIRST_PHRASE * len(predicates)
        special_inputs = torch.cat(
            [
                predicates.repeat_interleave(FIRST_PHRASE, 0),
                scorer.special_arguments.repeat(len(predicates), 1),
                pair_inputs.new_zeros(special_count, scorer.from_path.in_features),
            ],
            -1,
        )
        layers = (scorer.from_predicate, scorer.from_argument, scorer.from_path)
        weight = torch.cat([layer.weight for layer in layers], 1)
        inputs = torch.cat([special_inputs, pair_inputs])
        hidden = nn.functional.linear(inputs, weight, scorer.from_predicate.bias)
        scores = (hidden.relu().view(-1, *scorer.output.shape) * scorer.output).sum(-1)

        is_pair = structure["candidate_pairs"] > 0
        phrase_scores = scores.new_full((*is_pair.shape, len(scorer.output)), -torch.inf)
        phrase_scores[is_pair] = scores[special_count:]
        special_scores = scores[:special_count].view(-1, FIRST_PHRASE, len(scorer.output))
        return torch.cat([special_scores, phrase_scores], 1).transpose(1, 2)


def convert_to_reference(generator):
    """Replace the generator's path encoder and scorer in place."""
    generator.path_encoder = ReferencePathEncoder(generator.path_encoder)
    generator.scorer = ReferenceScorer(generator.scorer)
    return generator
