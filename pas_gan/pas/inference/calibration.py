"""Evaluates exported models on annotated data, and calibrates their probabilities on it.

The sentence model uses temperature scaling. The document model sums probabilities over coreferent
mentions after the softmax, so it uses Platt scaling (Platt, 1999) of the decoded links.
"""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from pas_gan.numerics import logit, sigmoid
from pas_gan.pas.document.document import Document, Prediction
from pas_gan.pas.document.schema import BRIDGING, CASES, find_predicates
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.evaluation import document_scoring, sentence_scoring
from pas_gan.pas.features.document import strip_annotations
from pas_gan.pas.features.sentence import build_target_mask
from pas_gan.pas.inference.pipeline import Model
from pas_gan.pas.inference.sentence_model import ExportedGenerator, get_candidate_indices, softmax

# The knots of a piecewise linear function: raw probabilities, and calibrated probabilities.
type CalibrationCurve = list[list[float]]

IDENTITY_CURVE: CalibrationCurve = [[0.0, 1.0], [0.0, 1.0]]

_DOCUMENT_BATCH_SIZE = 256
_TEMPERATURES = np.arange(0.5, 3.01, 0.05)
_KNOTS = sigmoid(np.linspace(-2, 9, 34))
# With fewer correct or incorrect links, a fitted curve is worse than the identity.
_MIN_LINKS_PER_CLASS = 30


def predict_annotated(
    model: Model, documents: Sequence[Document], given: str
) -> Iterator[tuple[Document, list[Prediction]]]:
    """Yield each gold document with its predictions. `given` is as in `strip_annotations`."""
    for batch in batched(documents, _DOCUMENT_BATCH_SIZE):
        inputs = [
            Document(gold.id, [strip_annotations(sentence, given) for sentence in gold.sentences])
            for gold in batch
        ]
        yield from zip(batch, model.predict(inputs))


def evaluate_documents(model: Model, documents: Sequence[Document], given: str) -> dict[str, float]:
    """Return the document task's scores. `given` is as in `strip_annotations`."""
    counts = (document_scoring.tally(*pair) for pair in predict_annotated(model, documents, given))
    return document_scoring.scores(document_scoring.sum_counts(counts))


def compute_sentence_f1(generator: ExportedGenerator, sentences: Sequence[Sentence]) -> float:
    """Return the mean of the sentence task's case F1 and zero F1."""
    counts = (
        sentence_scoring.count_matches(
            sentence_scoring.read_gold_frames(gold),
            sentence_scoring.build_predicted_frames(gold, get_candidate_indices(prediction)),
        )
        for gold, prediction in zip(sentences, generator.predict(sentences))
    )
    scores = sentence_scoring.compute_scores(sentence_scoring.sum_counts(counts))
    return (scores["case_f1"] + scores["zero_f1"]) / 2


def fit_temperature(generator: ExportedGenerator, sentences: Sequence[Sentence]) -> float:
    """Return the softmax temperature of maximum likelihood on `sentences` (Guo et al., 2017)."""
    log_likelihoods = np.zeros(len(_TEMPERATURES))
    for sentence in sentences:
        if predicates := find_predicates(sentence):
            logits = generator.compute_logits([sentence], [predicates]).astype(np.float64)
            gold_mask = build_target_mask(sentence, sentence, predicates, CASES)
            for index, temperature in enumerate(_TEMPERATURES):
                likelihoods = (softmax(logits, temperature) * gold_mask).sum(-1)
                log_likelihoods[index] += np.log(likelihoods[gold_mask.any(-1)]).sum()
    return round(float(_TEMPERATURES[log_likelihoods.argmax()]), 2)


def fit_link_curves(model: Model, documents: Sequence[Document]) -> dict[str, CalibrationCurve]:
    """Fit the `arguments`, `coreference` and `BRIDGING` curves on the plain text of `documents`.

    The arguments of event nouns are excluded, since users filter those of predicates.
    """
    samples: dict[str, list[tuple[float, bool]]] = {
        "arguments": [],
        "coreference": [],
        BRIDGING: [],
    }
    for pair in predict_annotated(model, documents, "text"):
        for prediction, phrase, relation, link, is_correct in document_scoring.judge(*pair):
            if relation == document_scoring.COREFERENCE:
                samples["coreference"].append((link.probability, is_correct))
            elif relation == BRIDGING:
                samples[BRIDGING].append((link.probability, is_correct))
            elif phrase in prediction.predicates:
                samples["arguments"].append((link.probability, is_correct))
    return {name: fit_platt_curve(*np.reshape(rows, (-1, 2)).T) for name, rows in samples.items()}


def fit_platt_curve(probabilities: np.ndarray, is_correct: np.ndarray) -> CalibrationCurve:
    """Fit a logistic regression of `is_correct` on the logits of `probabilities`."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    if min(is_correct.sum(), (1 - is_correct).sum()) < _MIN_LINKS_PER_CLASS:
        return IDENTITY_CURVE
    regression = LogisticRegression().fit(_to_logit_column(probabilities), is_correct)
    calibrated = regression.predict_proba(_to_logit_column(_KNOTS))[:, 1]
    return [_KNOTS.round(6).tolist(), calibrated.round(4).tolist()]


def _to_logit_column(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(_KNOTS[0], _KNOTS[-1]))[:, None]
