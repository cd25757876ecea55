"""The generator's layers: path encoder, dependent pooling and argument scorer.

Attribute names of these modules are state-dict keys of released archives.
"""

from collections.abc import Mapping

import torch
from allennlp.common import Registrable
from torch import nn

from pas_gan.pas.features.sentence import DIRECTIONS, MAX_DISTANCE, MAX_PATH_LENGTH, MOVE_COUNT

# The arrays of `batch_structures`, as tensors.
type StructureTensors = Mapping[str, torch.Tensor]

_DISTANCE_EMBEDDING_SIZE = 16


class PathEncoder(nn.Module, Registrable):
    """Encodes the dependency path of each predicate-argument pair.

    `forward(phrases, structure)` maps phrase vectors of shape (phrases, input_size) to path vectors
    of shape (pairs, output_size).
    """

    default_implementation = "bilstm"
    output_size: int


@PathEncoder.register("bilstm")
class BiLstmPathEncoder(PathEncoder):
    """Path embeddings (Roth and Lapata, 2016): the final states of a BiLSTM over the phrases on
    the dependency path. A pair without a path gets a zero vector.

    # Parameters

    input_size : `int`
        The size of a phrase vector. The generator supplies it.
    hidden_size : `int`
        The state size of one direction.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.output_size = 2 * hidden_size
        self.walkers = nn.ModuleDict(
            {direction: DirectionalPathLstm(input_size, hidden_size) for direction in DIRECTIONS}
        )

    def forward(self, phrases: torch.Tensor, structure: StructureTensors) -> torch.Tensor:
        final_states = [
            lstm(
                phrases,
                structure[f"{direction}_phrases"],
                structure[f"{direction}_moves"],
                [structure[f"{direction}_prefixes_{depth}"] for depth in range(MAX_PATH_LENGTH)],
            ).index_select(0, structure[f"{direction}_ends"])
            for direction, lstm in self.walkers.items()
        ]
        # Shape: (pairs, output_size)
        return torch.cat(final_states, -1)


class DirectionalPathLstm(nn.Module):
    """One LSTM direction over paths that share prefixes. A step reads a phrase and its move."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.from_phrase = nn.Linear(input_size, 4 * hidden_size)
        self.from_move = nn.Embedding(MOVE_COUNT, 4 * hidden_size)
        self.from_state = nn.Linear(hidden_size, 4 * hidden_size, bias=False)
        nn.init.normal_(self.from_move.weight, std=0.3)

    def forward(
        self,
        phrases: torch.Tensor,
        step_phrases: torch.Tensor,
        step_moves: torch.Tensor,
        prefixes: list[torch.Tensor],
    ) -> torch.Tensor:
        # Each phrase is projected once, regardless of how many paths contain it.
        # Shape: (steps, 4 * hidden_size)
        inputs = self.from_phrase(phrases).index_select(0, step_phrases)
        level_sizes = [prefix.size(0) for prefix in prefixes]
        levels = (inputs + self.from_move(step_moves)).split(level_sizes)

        hidden, cell = _apply_lstm_gates(levels[0], 0.0)
        states = [torch.zeros_like(hidden[:1]), hidden]
        for gates, prefix in zip(levels[1:], prefixes[1:]):
            gates = gates + self.from_state(hidden.index_select(0, prefix))
            hidden, cell = _apply_lstm_gates(gates, cell.index_select(0, prefix))
            states.append(hidden)
        # Shape: (1 + steps, hidden_size)
        return torch.cat(states)


class DependentPooler(nn.Module):
    """Max-pools over each phrase's dependents, which show a predicate's overtly marked cases."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(input_size, output_size)

    def forward(self, phrases: torch.Tensor, structure: StructureTensors) -> torch.Tensor:
        """Return the shape (phrases, output_size), with zeros for a phrase without dependents."""
        features = nn.functional.pad(self.projection(phrases).relu(), (0, 0, 1, 0))
        # Shape: (phrases, max dependents, output_size)
        dependents = nn.functional.embedding(structure["dependents"], features)
        return dependents.amax(1)


class ArgumentScorer(nn.Module):
    """For each case, score(p, a) = w · relu(W [h_p; h_a; path_pa] + b).

    The first layer is linear in its three inputs, so each is projected once and the projections
    are summed.
    """

    def __init__(
        self,
        phrase_size: int,
        path_size: int,
        hidden_size: int,
        case_count: int,
        special_count: int,
    ) -> None:
        super().__init__()
        # The special candidates, NULL and the exophors, have learned embeddings and no path.
        self.special_arguments = nn.Parameter(0.1 * torch.randn(special_count, phrase_size))
        self.distance = nn.Embedding(2 * MAX_DISTANCE + 1, _DISTANCE_EMBEDDING_SIZE)
        # The hidden layers of all cases are concatenated.
        width = case_count * hidden_size
        self.from_predicate = nn.Linear(phrase_size, width)
        self.from_argument = nn.Linear(phrase_size, width, bias=False)
        self.from_path = nn.Linear(path_size + _DISTANCE_EMBEDDING_SIZE, width, bias=False)
        self.output = nn.Parameter(torch.randn(case_count, hidden_size) / hidden_size**0.5)

    def forward(
        self, phrases: torch.Tensor, paths: torch.Tensor, structure: StructureTensors
    ) -> torch.Tensor:
        """Return logits of shape (predicates, cases, candidates), with -inf for padding."""
        paths = torch.cat([paths, self.distance(structure["pair_distances"])], -1)
        special_hidden, pair_hidden = self._apply_hidden_layer(phrases, paths, structure)
        # Shape: (predicates, special candidates, cases)
        special_scores = self._apply_output_layer(special_hidden)
        # Shape: (1 + pairs, cases)
        pair_scores = nn.functional.pad(
            self._apply_output_layer(pair_hidden), (0, 0, 1, 0), value=-torch.inf
        )
        scores = torch.cat([special_scores, pair_scores[structure["candidate_pairs"]]], 1)
        return scores.transpose(1, 2)

    def _apply_hidden_layer(
        self, phrases: torch.Tensor, paths: torch.Tensor, structure: StructureTensors
    ) -> tuple[torch.Tensor, torch.Tensor]:
        predicates = self.from_predicate(phrases.index_select(0, structure["predicates"]))
        arguments = self.from_argument(torch.cat([self.special_arguments, phrases]))
        special_count = len(self.special_arguments)
        # Shape: (predicates, special candidates, cases * hidden_size)
        special_hidden = predicates.unsqueeze(1) + arguments[:special_count]
        # Shape: (pairs, cases * hidden_size)
        pair_hidden = (
            predicates.index_select(0, structure["pair_predicates"])
            + arguments.index_select(0, structure["pair_arguments"] + special_count)
            + self.from_path(paths)
        )
        return special_hidden, pair_hidden

    def _apply_output_layer(self, hidden: torch.Tensor) -> torch.Tensor:
        # One product with a block-diagonal matrix is faster than one product per case.
        case_mask = torch.eye(len(self.output), device=self.output.device).unsqueeze(-1)
        return nn.functional.linear(hidden.relu(), (case_mask * self.output).flatten(1)).float()


def _apply_lstm_gates(
    gates: torch.Tensor, cell: torch.Tensor | float
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the next hidden state and cell state."""
    input_gate, forget_gate, cell_gate, output_gate = gates.split([gates.size(-1) // 4] * 4, -1)
    next_cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
    return output_gate.sigmoid() * next_cell.tanh(), next_cell
