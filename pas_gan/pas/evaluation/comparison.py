"""Score any tool's KNP output against a gold corpus, on the sentence and document tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pas_gan.io.errors import InputError
from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.document import Document, Link, Mention, Prediction
from pas_gan.pas.document.schema import BRIDGING, DOCUMENT_SCHEMA, ENTITY_TYPES
from pas_gan.pas.document.sentence import Sentence, normalize_word
from pas_gan.pas.evaluation import document_scoring, entity_scoring, sentence_scoring
from pas_gan.pas.knp.alignment import get_sentence_offsets, remove_whitespace
from pas_gan.pas.knp.annotations import Answers, read_annotations, read_named_entities
from pas_gan.pas.knp.corpus import Corpus, read_documents
from pas_gan.pas.knp.slots import read_slots


class _PredictedSentence(NamedTuple):
    """`sentence` keeps the id that its `rel` tags use. `prediction.sentence` is renumbered."""

    sentence: Sentence
    prediction: Prediction


def score_files(
    gold: Corpus, predicted: Corpus, encoding: str = "utf-8", predicted_encoding: str | None = None
) -> dict[str, float]:
    """Return the metrics of both tasks. Those of the document task have the prefix `document_`.

    `gold` and `predicted` must have the same text in the same order, in any segmentation.
    """
    sentence_counts = sentence_scoring.sum_counts([])
    document_counts = document_scoring.sum_counts([])
    entity_counts = MatchCounts()
    sentences = _read_predicted_sentences(read_documents(predicted, predicted_encoding or encoding))
    for document, aligned in _align_documents(read_documents(gold, encoding), sentences):
        predictions = [item.prediction for item in aligned]
        document_counts += document_scoring.tally(document, predictions)
        entity_counts += entity_scoring.count_matches(document, predictions)
        sentence_counts += _count_sentence_matches(document, [item.sentence for item in aligned])
    if not document_counts[..., document_scoring.GOLD].any():
        raise InputError("the gold corpus has no argument to score", str(gold))
    document_scores = document_scoring.scores(document_counts) | entity_counts.get_scores("entity_")
    return sentence_scoring.compute_scores(sentence_counts) | {
        f"document_{name}": score for name, score in document_scores.items()
    }


def read_predictions(document: Document, first_number: int = 0) -> list[Prediction]:
    """Convert the tags of `document` to predictions, taking the first answer of each slot.

    Sentence ids are renumbered from `first_number`, because a tool's ids may repeat.
    """
    annotations = read_annotations(document, document_scoring.SCORED_SCHEMA)
    predictions = [
        Prediction(replace(sentence, id=str(number)), DOCUMENT_SCHEMA, {})
        for number, sentence in enumerate(document.sentences, first_number)
    ]
    for prediction in predictions:
        entities = read_named_entities(prediction.sentence)
        prediction.named_entities = [entity for entity in entities if entity.type in ENTITY_TYPES]
    phrases = [(p, index) for p in predictions for index in range(len(p.sentence.phrases))]

    def create_link(answers: Answers) -> Link:
        if isinstance(referent := answers.required[0], str):
            return Link(referent, 1.0)
        prediction, index = phrases[referent]
        return Link(Mention(prediction.sentence, index), 1.0)

    for phrase, (prediction, index) in enumerate(phrases):
        slots = annotations.arguments.get(phrase, {})
        frame = {case: create_link(slot) for case, slot in slots.items() if slot.required}
        if owner := frame.pop(BRIDGING, None):
            prediction.owners[index] = owner
        if frame:
            prediction.predicates[index] = frame
        if (answers := annotations.coreference.get(phrase)) and answers.required:
            prediction.coreference[index] = create_link(answers)
    return predictions


def _read_predicted_sentences(documents: Iterable[Document]) -> Iterator[_PredictedSentence]:
    sentence_count = 0
    for document in documents:
        predictions = read_predictions(document, sentence_count)
        yield from map(_PredictedSentence, document.sentences, predictions)
        sentence_count += len(document.sentences)


def _count_sentence_matches(gold: Document, predicted: list[Sentence]) -> np.ndarray:
    gold_frames: sentence_scoring.GoldFrames = {}
    predicted_frames: sentence_scoring.PredictedFrames = {}
    for sentence, start in zip(gold.sentences, get_sentence_offsets(gold.sentences)):
        gold_frames |= sentence_scoring.read_gold_frames(sentence, start)
    for sentence, start in zip(predicted, get_sentence_offsets(predicted)):
        frames = read_slots(sentence).items()
        choices = {predicate: [slot.answers[0] for slot in frame] for predicate, frame in frames}
        predicted_frames |= sentence_scoring.build_predicted_frames(sentence, choices, start)
    return sentence_scoring.count_matches(gold_frames, predicted_frames)


def _align_documents(
    gold: Iterable[Document], predicted: Iterator[_PredictedSentence]
) -> Iterator[tuple[Document, list[_PredictedSentence]]]:
    """Pair each gold document with the predicted sentences that cover the same characters.

    Gold documents are concatenated if a predicted sentence crosses their boundary.
    """
    predicted = (item for item in predicted if remove_whitespace(item.sentence))
    gold_sentences: list[Sentence] = []
    aligned: list[_PredictedSentence] = []
    # The suffix of the last predicted sentence that no gold sentence has consumed yet.
    unmatched = ""
    for document in gold:
        for sentence in document.sentences:
            gold_sentences.append(sentence)
            text = remove_whitespace(sentence)
            while text:
                if not unmatched:
                    if (item := next(predicted, None)) is None:
                        raise _create_length_error(sentence, "predicted")
                    aligned.append(item)
                    unmatched = remove_whitespace(item.sentence)
                _validate_common_prefix(text, unmatched, sentence, aligned[-1].sentence)
                text, unmatched = text[len(unmatched) :], unmatched[len(text) :]
        if not unmatched:
            yield Document(document.id, gold_sentences), aligned
            gold_sentences, aligned = [], []
    if extra := (aligned[-1] if unmatched else next(predicted, None)):
        raise _create_length_error(extra.sentence, "gold")


def _validate_common_prefix(
    gold_text: str, predicted_text: str, gold: Sentence, predicted: Sentence
) -> None:
    """Raise `InputError` unless one text is a prefix of the other, ignoring width and case."""
    if gold_text != predicted_text and any(
        a != b and normalize_word(a) != normalize_word(b) for a, b in zip(gold_text, predicted_text)
    ):
        location = ":".join(map(str, gold.get_location(0)))
        message = f"the text differs from the gold text at {location}"
        raise InputError(message, *predicted.get_location(0))


def _create_length_error(sentence: Sentence, shorter_corpus: str) -> InputError:
    message = f"the {shorter_corpus} corpus ends before the end of this sentence"
    return InputError(message, *sentence.get_location(0))
