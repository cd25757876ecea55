"""Decoding with a user dictionary: combine a model's boundary logits with the user's matches.

Forced matches become constraints, and blocked matches are split. A soft match has a *cost*, which
is the total logit of the model's decisions that it reverses:

- At each end, the logit by which the model joins the characters. This keeps 美的 out of 完美的.
  It is discounted if the model's word there is not in the general dictionary. If that word is
  listed and the match crosses into the next word, a fixed penalty is added, unless the model
  leaves a rare character of the match as a word. The end is free before a suffix such as 式.
- Inside, the largest boundary logit, but only for a *known* word: one that the model does not
  split in isolation. The model's boundaries inside an unknown word are uninformative.

A soft match is accepted if its cost is below a threshold that grows with its length.
benchmarks/cws_user_words.py measures the constants.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from pas_gan.cws.dictionary.general import hash_spans, load_hashed_dictionary
from pas_gan.cws.dictionary.matching import Match, add_word_constraints, force_matches
from pas_gan.cws.dictionary.user import UserDictionary
from pas_gan.cws.inference.models import SegmentationModel
from pas_gan.cws.text.batch import CharacterBatch
from pas_gan.cws.text.characters import HAN
from pas_gan.cws.text.rules import SPLIT, UNCONSTRAINED
from pas_gan.numerics import logit

# The cost thresholds for words of 1, 2, 3, 4 and more characters.
_KNOWN_THRESHOLDS = (0.01, 2, 4, 20, 1000)
_UNKNOWN_THRESHOLDS = (0.01, 3.5, 8, 20, 1000)
_CROSSING_PENALTY = 3.5
_UNLISTED_WEIGHT = 0.5
_INNER_WEIGHT = 0.5
# A single character is rarely a word if its dictionary frequency has at most this many digits.
_RARE_CHARACTER_DIGITS = 4
# Suffixes that mean "of this type", so that their stem keeps its meaning.
_TYPE_SUFFIXES = "式型款"
# A word is known if all of its inner logits in isolation are below this.
_KNOWN_MAX_LOGIT = -2

# The logit of a position, indexed by its constraint.
_CONSTRAINT_LOGITS = np.array([0, 30, -30], np.float32)


class BoundaryLogits:
    """A model's boundary logits for `batch`. They reflect constraints that are added later."""

    def __init__(self, model: SegmentationModel, batch: CharacterBatch) -> None:
        self._model, self.batch = model, batch
        self._is_pointwise = hasattr(model, "predict_logits")
        if hasattr(model, "predict_logits"):
            self._logits = model.predict_logits(batch)
        else:
            probabilities = getattr(model, "predict_probabilities", model.predict_boundaries)(batch)
            self._logits = logit(probabilities.astype(np.float32), epsilon=1e-6)

    def get_logits(self) -> np.ndarray:
        constraints = self.batch.constraints
        return self._logits * (constraints == UNCONSTRAINED) + _CONSTRAINT_LOGITS.take(constraints)

    def decode_boundaries(self) -> np.ndarray:
        if self._is_pointwise:
            return self.batch.apply_constraints(self._logits > 0)
        # A CRF's decisions are interdependent, so it decodes again under the new constraints.
        return self._model.predict_boundaries(self.batch)


class MatchDecoder:
    """Resolves user-dictionary matches against `model`, and caches which words it knows."""

    def __init__(self, model: SegmentationModel) -> None:
        self.model = model
        self._is_known: dict[str, bool] = {}

    def decode_boundaries(
        self, logits: BoundaryLogits, dictionary: UserDictionary, matches: Sequence[Match]
    ) -> np.ndarray:
        """Add the accepted `matches` to the batch's constraints, and return its boundaries."""
        batch = logits.batch
        soft, forced, blocked = dictionary.group_by_role(matches)
        if forced:
            soft = _remove_overlapping(soft, force_matches(batch, forced))
        if soft:
            self._update_known_words({dictionary.words[index] for index, _, _ in soft})
            scored_matches = self._score_matches(soft, dictionary.words, logits)
            add_word_constraints(batch, select_best_matches(scored_matches))
        boundaries = logits.decode_boundaries()
        if blocked:
            return _split_blocked_words(blocked, batch, logits.get_logits(), boundaries)
        return boundaries

    def _update_known_words(self, words: set[str]) -> None:
        new_words = [word for word in words if word not in self._is_known]
        if not new_words:
            return
        batch = CharacterBatch.from_lines(new_words)
        logits = BoundaryLogits(self.model, batch).get_logits().data
        for word, end in zip(new_words, batch.get_line_ends().tolist()):
            inner_logits = logits[end - len(word) + 1 : end]
            self._is_known[word] = max(inner_logits, default=0) < _KNOWN_MAX_LOGIT

    def _score_matches(
        self, matches: list[Match], words: Sequence[str], boundary_logits: BoundaryLogits
    ) -> list[tuple[float, Match]]:
        """Return (score, match) for each of `matches` whose cost is below its threshold."""
        batch, logit_array = boundary_logits.batch, boundary_logits.get_logits()
        logits, types = logit_array.data, batch.character_types.data
        digits = None
        scored_matches = []
        for match in matches:
            word_index, start, end = match
            inner_logit = max([0, *logits[start + 1 : end]])
            cost = 0.0
            for position, character_index in ((start, start), (end, end - 1)):
                # All letters share one code, so the model cannot tell where a Latin word ends.
                if logits[position] <= 0 and types[character_index] == HAN:
                    is_suffix = position == end > start + 1 and batch.text[end] in _TYPE_SUFFIXES
                    if is_suffix and logits[end + 1] > 0:
                        continue
                    digits = digits or _get_word_frequency_digits(batch, logit_array > 0).data
                    if digits[position]:
                        opposite = start + end - 1 - character_index
                        is_rare_single = (
                            min(logits[opposite : opposite + 2]) > 0
                            and digits[opposite] <= _RARE_CHARACTER_DIGITS
                        )
                        is_penalized = inner_logit > 0 and not is_rare_single
                        cost += _CROSSING_PENALTY * is_penalized - logits[position]
                    else:
                        cost -= _UNLISTED_WEIGHT * logits[position]
            thresholds = _UNKNOWN_THRESHOLDS
            if self._is_known[words[word_index]]:
                thresholds = _KNOWN_THRESHOLDS
                cost += _INNER_WEIGHT * inner_logit
            threshold = thresholds[min(end - start, len(thresholds)) - 1]
            if cost < threshold:
                # The length is squared so that a word outscores its substrings together.
                scored_matches.append(((end - start) ** 2 * (1 - cost / threshold), match))
        return scored_matches


def select_best_matches(scored_matches: list[tuple[float, Match]]) -> list[Match]:
    """Solve weighted interval scheduling for (score, match) pairs that are sorted by end."""
    ends = [match[2] for _, match in scored_matches]
    best_scores, compatible_counts = [0.0], []
    for score, (_, start, _) in scored_matches:
        compatible_counts.append(compatible_count := bisect_right(ends, start))
        best_scores.append(max(best_scores[-1], best_scores[compatible_count] + score))
    selected, count = [], len(scored_matches)
    while count:
        if best_scores[count] > best_scores[count - 1]:
            selected.append(scored_matches[count - 1][1])
            count = compatible_counts[count - 1]
        else:
            count -= 1
    return selected


def _get_word_frequency_digits(batch: CharacterBatch, boundaries: np.ndarray) -> np.ndarray:
    """Return, for each character, the digit count of its word's dictionary frequency, or 0."""
    positions = boundaries.nonzero()[0]
    keys = hash_spans(batch.normalized_codes, positions[:-1], positions[1:])
    digits = np.zeros(len(positions) + 1, np.uint8)
    digits[1:-1] = load_hashed_dictionary().get_frequency_digits(keys)
    return digits.take(boundaries.cumsum())


def _remove_overlapping(matches: list[Match], forced: list[Match]) -> list[Match]:
    covered = {index for _, start, end in forced for index in range(start, end)}
    return [match for match in matches if covered.isdisjoint(range(*match[1:]))]


def _split_blocked_words(
    blocked: list[Match], batch: CharacterBatch, logits: np.ndarray, boundaries: np.ndarray
) -> np.ndarray:
    """Split each word that equals a `blocked` match, at an unconstrained position."""
    constraints = batch.constraints
    # Longest first, since a resulting substring may be blocked too.
    for _, start, end in sorted(blocked, key=lambda match: match[1] - match[2]):
        if boundaries[start] and boundaries[end] and not boundaries[start + 1 : end].any():
            inner = range(start + 1, end)
            if candidates := [index for index in inner if constraints[index] == UNCONSTRAINED]:
                position = _select_split(batch.normalized_codes, logits, start, end, candidates)
                constraints[position], boundaries[position] = SPLIT, True
    return batch.apply_constraints(boundaries)  # also splits the other side of a connector


def _select_split(
    codes: np.ndarray, logits: np.ndarray, start: int, end: int, candidates: list[int]
) -> int:
    """Return the position that gives the most dictionary words, and then the maximum logit."""
    splits = np.array(candidates) - start
    keys = hash_spans(
        codes[start:end],
        np.append(np.zeros_like(splits), splits),
        np.append(splits, np.full_like(splits, end - start)),
    )
    word_counts = (load_hashed_dictionary().table[keys] > 0).reshape(2, -1).sum(axis=0)
    return max(zip(word_counts.tolist(), logits[candidates].tolist(), candidates))[2]
