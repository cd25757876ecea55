"""Inputs and targets of the sentence model (Kurita et al., 2018), as NumPy arrays.

The inputs are index arrays over the base phrases, predicate-argument pairs and dependency paths of
a batch. Pairs and paths are not padded.

The path from `source` to `target` extends the path from `source` to a neighbour of `target` by one
phrase. Paths are therefore grouped into levels by length, and each stores the index of its prefix
in the previous level, so that the path LSTM takes one step per path.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pas_gan.pas.document.schema import FIRST_PHRASE
from pas_gan.pas.document.sentence import ROOT, Sentence, find_content_word, find_last_word
from pas_gan.pas.knp.alignment import get_candidate_keys
from pas_gan.pas.knp.slots import expand_answers, is_excluded, read_slots

# Signed predicate-argument distances, in phrases, are clipped to this magnitude.
MAX_DISTANCE = 8
# In phrases, endpoints included. A longer path is encoded as empty, as is a disconnected pair.
MAX_PATH_LENGTH = 7
# From predicate to argument, and from argument to predicate.
DIRECTIONS = ("outward", "inward")

# A move is the type of the arc by which a path reaches its last phrase.
MOVE_COUNT = 5
START, UP, DOWN, UP_COORDINATE, DOWN_COORDINATE = range(MOVE_COUNT)


class SentenceStructure(NamedTuple):
    """The parse of one sentence as the network reads it. It holds no gold argument."""

    morpheme_count: int
    # (content word index, last word index, head index, is coordinate) for each base phrase
    phrases: list[tuple[int, int, int, bool]]
    predicates: list[int]


class _PathLevel(NamedTuple):
    """All paths of one length. Each array has the shape (paths,)."""

    sources: np.ndarray
    targets: np.ndarray
    moves: np.ndarray
    prefixes: np.ndarray


def extract_structure(sentence: Sentence, predicates: list[int]) -> SentenceStructure:
    phrases = [
        (
            find_content_word(sentence, index),
            find_last_word(sentence, index),
            phrase.head,
            phrase.dependency_type == "P",
        )
        for index, phrase in enumerate(sentence.phrases)
    ]
    return SentenceStructure(len(sentence.morphemes), phrases, predicates)


def batch_structures(structures: Sequence[SentenceStructure]) -> dict[str, np.ndarray]:
    """Build the index arrays of a batch. Their names are the inputs of exported graphs.

    content_words, last_words: (phrases,) indices into the padded, flattened morphemes
    dependents: (phrases, max dependents) 1 + the index of each dependent, or 0 for padding
    predicates: (predicates,) phrase indices
    pair_predicates, pair_arguments, pair_distances: (pairs,)
    candidate_pairs: (predicates, max phrases) 1 + the pair index, or 0 for padding and for the
        predicate itself
    outward_*, inward_*: the arrays of `_build_path_steps` for each direction
    """
    padded_length = max(1, *[structure.morpheme_count for structure in structures])
    phrase_counts = np.array([len(structure.phrases) for structure in structures])
    phrases = [phrase for structure in structures for phrase in structure.phrases]
    if not phrases:
        # The network needs at least one phrase, even if every sentence is empty.
        phrases, phrase_counts[0] = [(0, 0, ROOT, False)], 1
    content_words, last_words, local_heads, is_coordinate = np.array(phrases, dtype=np.int64).T
    sentence_indices, local_indices = _expand_counts(phrase_counts)
    phrase_offsets = np.cumsum(phrase_counts) - phrase_counts
    heads = np.where(local_heads == ROOT, ROOT, local_heads + phrase_offsets[sentence_indices])
    predicates = np.array(
        [
            offset + predicate
            for offset, structure in zip(phrase_offsets.tolist(), structures)
            for predicate in structure.predicates
        ],
        dtype=np.int64,
    )

    rows, columns = _expand_counts(phrase_counts[sentence_indices[predicates]])
    distances = columns - local_indices[predicates[rows]]
    rows, columns, distances = (array[distances != 0] for array in (rows, columns, distances))
    # Phrases that are not predicates map to the extra last row, which holds no pair.
    candidate_pairs = np.zeros((len(predicates) + 1, phrase_counts.max()), dtype=np.int64)
    candidate_pairs[rows, columns] = 1 + np.arange(len(rows))
    row_by_phrase = np.full(len(phrases), len(predicates))
    row_by_phrase[predicates] = np.arange(len(predicates))

    arrays = {
        "content_words": sentence_indices * padded_length + content_words,
        "last_words": sentence_indices * padded_length + last_words,
        "dependents": _build_dependent_indices(heads),
        "predicates": predicates,
        "pair_predicates": rows,
        "pair_arguments": predicates[rows] + distances,
        "pair_distances": distances.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE,
        "candidate_pairs": candidate_pairs[:-1],
    }

    def find_pair_indices(predicate_phrases: np.ndarray, arguments: np.ndarray) -> np.ndarray:
        return candidate_pairs[row_by_phrase[predicate_phrases], local_indices[arguments]] - 1

    levels = _enumerate_paths(heads, is_coordinate)
    outward = [find_pair_indices(level.sources, level.targets) for level in levels]
    inward = [find_pair_indices(level.targets, level.sources) for level in levels]
    for direction, pair_indices in zip(DIRECTIONS, (outward, inward)):
        steps = _build_path_steps(levels, pair_indices, len(rows))
        arrays |= {f"{direction}_{name}": array for name, array in steps.items()}
    return arrays


def build_target_mask(
    annotated: Sentence, parsed: Sentence, predicates: Sequence[int], cases: Sequence[str]
) -> np.ndarray:
    """Mark the candidates that the scorer accepts, in shape (predicates, cases, candidates).

    `parsed` is `annotated` or another parse of its text, and `predicates` are phrases of `parsed`.
    A slot is all false, and so masked out of the loss, if its predicate is excluded from the task
    or `parsed` has no phrase with the span of the predicate or of a gold argument.
    """
    aligned = _align_candidates(annotated, parsed)
    row_by_candidate = {FIRST_PHRASE + predicate: row for row, predicate in enumerate(predicates)}
    mask = np.zeros((len(predicates), len(cases), FIRST_PHRASE + len(parsed.phrases)), dtype=bool)
    for predicate, slots in read_slots(annotated, cases).items():
        row = row_by_candidate.get(aligned.get(FIRST_PHRASE + predicate, -1))
        if row is None or is_excluded(slots):
            continue
        for case_index, slot in enumerate(slots):
            accepted = expand_answers(annotated, slot.answers) - {FIRST_PHRASE + predicate}
            mask[row, case_index, [aligned[gold] for gold in accepted if gold in aligned]] = True
    return mask


def _align_candidates(annotated: Sentence, parsed: Sentence) -> dict[int, int]:
    """Map each candidate of `annotated` to the candidate of `parsed` that has the same span."""
    if parsed is annotated:
        # Spans are ambiguous when two adjacent phrases consist only of whitespace.
        return {index: index for index in range(FIRST_PHRASE + len(parsed.phrases))}
    candidate_by_key = {key: index for index, key in enumerate(get_candidate_keys(parsed))}
    return {
        index: candidate_by_key[key]
        for index, key in enumerate(get_candidate_keys(annotated))
        if key in candidate_by_key
    }


def _build_dependent_indices(heads: np.ndarray) -> np.ndarray:
    dependents = np.argsort(heads, kind="stable")[np.count_nonzero(heads == ROOT) :]
    dependent_counts = np.bincount(heads[dependents], minlength=len(heads))
    indices = np.zeros((len(heads), dependent_counts.max(initial=1)), dtype=np.int64)
    indices[_expand_counts(dependent_counts)] = 1 + dependents
    return indices


def _enumerate_paths(heads: np.ndarray, is_coordinate: np.ndarray) -> list[_PathLevel]:
    """Find every path of a forest by a breadth-first search from all phrases at once."""
    dependents = np.flatnonzero(heads != ROOT)
    move_offsets = (UP_COORDINATE - UP) * is_coordinate[dependents]
    edge_sources = np.concatenate([dependents, heads[dependents]])
    order = np.argsort(edge_sources, kind="stable")
    edge_targets = np.concatenate([heads[dependents], dependents])[order]
    edge_moves = np.concatenate([UP + move_offsets, DOWN + move_offsets])[order]
    degrees = np.bincount(edge_sources, minlength=len(heads))
    edge_offsets = np.cumsum(degrees) - degrees

    phrases = np.arange(len(heads))
    levels = [_PathLevel(phrases, phrases, np.full_like(phrases, START), np.zeros_like(phrases))]
    predecessors = np.full_like(phrases, -1)
    while len(levels) < MAX_PATH_LENGTH:
        previous = levels[-1]
        prefixes, edge_ranks = _expand_counts(degrees[previous.targets])
        edges = edge_offsets[previous.targets[prefixes]] + edge_ranks
        is_unvisited = edge_targets[edges] != predecessors[prefixes]
        prefixes, edges = prefixes[is_unvisited], edges[is_unvisited]
        predecessors = previous.targets[prefixes]
        levels.append(
            _PathLevel(previous.sources[prefixes], edge_targets[edges], edge_moves[edges], prefixes)
        )
    return levels


def _build_path_steps(
    levels: list[_PathLevel], pair_indices: list[np.ndarray], pair_count: int
) -> dict[str, np.ndarray]:
    """Select the LSTM steps that some pair requires.

    `pair_indices` holds, for each path of each level, the index of its pair or -1. The result has:

    phrases, moves: (steps,) the inputs of all levels, concatenated
    prefixes_DEPTH: (steps of that level,) the index of each step's prefix in the previous level
    ends: (pairs,) 1 + the index of the pair's last step, or 0 if it has no path
    """
    is_required = [pairs >= 0 for pairs in pair_indices]
    for depth in range(len(levels) - 1, 0, -1):
        is_required[depth - 1][levels[depth].prefixes[is_required[depth]]] = True

    phrases, moves, prefixes = [], [], []
    ends = np.zeros(pair_count, dtype=np.int64)
    step_count, compacted_indices = 0, np.zeros(1, dtype=np.int64)
    for level, pairs, mask in zip(levels, pair_indices, is_required):
        selected = np.flatnonzero(mask)
        # An exported graph runs every level, so an empty level is padded with one unused step.
        padding = np.zeros(0 if len(selected) else 1, dtype=np.int64)
        phrases += [level.targets[selected], padding]
        moves += [level.moves[selected], padding]
        prefixes.append(np.concatenate([compacted_indices[level.prefixes[selected]], padding]))
        is_pair = pairs[selected] >= 0
        ends[pairs[selected][is_pair]] = 1 + step_count + np.flatnonzero(is_pair)
        step_count += len(prefixes[-1])
        compacted_indices = np.cumsum(mask) - 1
    steps = {"phrases": np.concatenate(phrases), "moves": np.concatenate(moves), "ends": ends}
    return steps | {f"prefixes_{depth}": indices for depth, indices in enumerate(prefixes)}


def _expand_counts(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column indices of a ragged array whose rows have `counts` elements."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
