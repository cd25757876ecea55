"""Runtime and decoder of the sentence model (Kurita et al., 2018), without torch or AllenNLP.

A candidate index is `NULL`, an exophor, or `FIRST_PHRASE` plus the index of a base phrase.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from pas_gan.io.model_file import ModelFile
from pas_gan.pas.document.document import Document, Link, Mention, Prediction
from pas_gan.pas.document.schema import CASES, FIRST_PHRASE, NULL, SENTENCE_SCHEMA, find_predicates
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.features.lookup import FeatureLookup
from pas_gan.pas.features.sentence import batch_structures, extract_structure
from pas_gan.pas.inference.onnx_runtime import OnnxGraph, map_in_batches
from pas_gan.pas.inference.parser import Parser

KIND = "Japanese predicate-argument"
FORMAT_VERSION = 1


class SentenceModel:
    """A parser followed by an exported generator. The parser loads on the first unparsed input."""

    schema = SENTENCE_SCHEMA

    def __init__(self, model_file: ModelFile, load_parser: Callable[[], Parser]) -> None:
        self._generator = ExportedGenerator(model_file)
        self._load_parser = load_parser

    @cached_property
    def _parser(self) -> Parser:
        return self._load_parser()

    def predict(self, documents: Sequence[Document]) -> list[list[Prediction]]:
        sentences = [sentence for document in documents for sentence in document.sentences]
        if unparsed := list(filter(_is_unparsed, sentences)):
            parsed = iter(self._parser.parse(unparsed))
            sentences = [
                next(parsed) if _is_unparsed(sentence) else sentence for sentence in sentences
            ]
        predictions = iter(self._generator.predict(sentences))
        return [list(islice(predictions, len(document.sentences))) for document in documents]


class ExportedGenerator:
    """Runs the ONNX graph of `head_selection_generator` on parsed sentences."""

    def __init__(self, model_file: ModelFile) -> None:
        self._lookup = FeatureLookup.from_arrays(model_file.metadata["columns"], model_file.arrays)
        self._graph = OnnxGraph(model_file.arrays["score"])
        self._null_penalty = model_file.metadata["null_penalty"]
        self._temperature = model_file.metadata["temperature"]

    def predict(self, sentences: Sequence[Sentence]) -> list[Prediction]:
        return map_in_batches(self._predict_batch, sentences)

    def compute_logits(
        self, sentences: Sequence[Sentence], predicates: Sequence[list[int]]
    ) -> np.ndarray:
        """Return uncalibrated logits of shape (predicates, cases, candidates)."""
        if not any(predicates):
            return np.zeros((0, len(CASES), FIRST_PHRASE), dtype=np.float32)
        structure = batch_structures(list(map(extract_structure, sentences, predicates)))
        token_ids = self._lookup.encode_batch([sentence.morphemes for sentence in sentences])
        return self._graph(structure | {"ids": token_ids})[0]

    def _predict_batch(self, sentences: list[Sentence]) -> list[Prediction]:
        predicates = list(map(find_predicates, sentences))
        logits = self.compute_logits(sentences, predicates)
        choices = decode_arguments(logits, self._null_penalty)
        return build_predictions(sentences, predicates, choices, softmax(logits, self._temperature))


def decode_arguments(scores: np.ndarray, null_penalty: float = 0.0) -> np.ndarray:
    """Select the best candidate of each slot such that no argument fills two cases of a predicate.

    scores: (predicates, cases, candidates) log probabilities or logits
    null_penalty: subtracted from the score of NULL, to trade precision for recall
    """
    scores = scores.copy()
    scores[:, :, NULL] -= null_penalty
    choices = scores.argmax(-1)
    has_conflict = np.zeros(len(choices), dtype=bool)
    for first, second in combinations(range(len(CASES)), 2):
        has_conflict |= (choices[:, first] == choices[:, second]) & (choices[:, first] != NULL)
    for row in np.flatnonzero(has_conflict):
        choices[row] = _solve_assignment(scores[row])
    return choices


def softmax(scores: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    weights = np.exp((scores - scores.max(-1, keepdims=True)) / temperature)
    return weights / weights.sum(-1, keepdims=True)


def build_predictions(
    sentences: Sequence[Sentence],
    predicates: Sequence[Sequence[int]],
    choices: np.ndarray,
    probabilities: np.ndarray,
) -> list[Prediction]:
    """Convert decoded candidate indices to one `Prediction` per sentence.

    choices: (predicates of all sentences, cases)
    probabilities: (predicates of all sentences, cases, candidates)
    """
    choice_probabilities = np.take_along_axis(probabilities, choices[:, :, None], -1)[:, :, 0]
    rows = zip(choices.tolist(), choice_probabilities.tolist())
    predictions = []
    for sentence, sentence_predicates in zip(sentences, predicates):
        frames = {
            predicate: {
                case: Link(_get_referent(sentence, candidate), probability)
                for case, candidate, probability in zip(CASES, *next(rows))
                if candidate != NULL
            }
            for predicate in sentence_predicates
        }
        predictions.append(Prediction(sentence, SENTENCE_SCHEMA, frames))
    return predictions


def get_candidate_indices(prediction: Prediction) -> dict[int, list[int]]:
    """Invert `build_predictions`: map each predicate to the candidate index of each case.

    An argument outside the sentence task, such as a phrase of an earlier sentence, becomes NULL.
    """
    return {
        predicate: [_get_candidate_index(prediction.sentence, frame.get(case)) for case in CASES]
        for predicate, frame in prediction.predicates.items()
    }


def _is_unparsed(sentence: Sentence) -> bool:
    return bool(sentence.morphemes) and not sentence.phrases


def _solve_assignment(scores: np.ndarray) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment  # slow to import

    # Several cases may be NULL, so the NULL column is repeated once per case.
    columns = np.append(np.full(len(scores), NULL), np.arange(NULL + 1, scores.shape[1]))
    return columns[linear_sum_assignment(scores[:, columns], maximize=True)[1]]


def _get_referent(sentence: Sentence, candidate: int) -> Mention | str:
    if candidate < FIRST_PHRASE:
        return SENTENCE_SCHEMA.exophors[candidate - NULL - 1]
    return Mention(sentence, candidate - FIRST_PHRASE)


def _get_candidate_index(sentence: Sentence, link: Link | None) -> int:
    if link is None:
        return NULL
    if isinstance(link.referent, Mention):
        is_in_sentence = link.referent.sentence.id == sentence.id
        return FIRST_PHRASE + link.referent.phrase if is_in_sentence else NULL
    exophors = SENTENCE_SCHEMA.exophors
    return NULL + 1 + exophors.index(link.referent) if link.referent in exophors else NULL
