"""The gold standard of the document task, as the scorer uses it.

It joins the annotations of `pas_gan.pas.knp.annotations` with the gold dependencies, which decide
the category in which cohesion-tools counts each link. Phrase indices are document-level, from 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pas_gan.pas.document.document import Document
from pas_gan.pas.document.schema import PARTICLES, Schema
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.alignment import get_phrase_offsets
from pas_gan.pas.knp.annotations import Answers, Referent, read_annotations

# A link's relation is a case, `BRIDGING`, or this.
COREFERENCE = "="
# The categories of a link. IN_TEXT is a zero pronoun with an antecedent in any sentence.
OVERT, DEP, IN_TEXT, EXOPHORA = range(4)

_NO_ANSWERS = Answers()


class LinkClassifier:
    """Categorizes links by the dependencies of one parse of a document, gold or predicted."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._phrases = [
            (offset, phrase.head, sentence.morphemes[phrase.end - 1])
            for sentence, offset in zip(sentences, get_phrase_offsets(sentences))
            for phrase in sentence.phrases
        ]

    def classify_link(self, phrase: int, relation: str, referent: Referent) -> int:
        if isinstance(referent, str):
            return EXOPHORA
        offset, head, _ = self._phrases[phrase]
        referent_offset, referent_head, last_morpheme = self._phrases[referent]
        if referent_offset != offset or relation == COREFERENCE:
            return IN_TEXT
        if referent_head == phrase - offset:
            has_case_marker = (
                last_morpheme.detailed_pos == "格助詞"
                and last_morpheme.surface == PARTICLES.get(relation)
            )
            return OVERT if has_case_marker and relation != "ガ２" else DEP
        return DEP if head == referent - offset else IN_TEXT

    def is_in_earlier_sentence(self, phrase: int, referent: Referent) -> bool:
        return isinstance(referent, int) and referent < self._phrases[phrase][0]


@dataclass(frozen=True)
class GoldLinks:
    """Gold answers by phrase index, and the classifier of the gold parse."""

    arguments: dict[int, dict[str, Answers]]
    coreference: dict[int, Answers]
    classifier: LinkClassifier

    def get_answers(self, phrase: int, relation: str) -> Answers:
        """Return the answers for a case or `COREFERENCE`. They are empty if there is no tag."""
        if relation == COREFERENCE:
            return self.coreference.get(phrase, _NO_ANSWERS)
        return self.arguments.get(phrase, {}).get(relation, _NO_ANSWERS)

    def classify_answer(self, phrase: int, case: str, referent: Referent) -> int:
        """Return the category of an accepted answer. An approximate answer is never overt."""
        category = self.classifier.classify_link(phrase, case, referent)
        if category == OVERT and referent in self.get_answers(phrase, case).approximate:
            return DEP
        return category

    def is_intersentential(self, phrase: int, case: str) -> bool:
        """Whether the slot's required entity is no exophor and occurs only in earlier sentences."""
        answers = self.get_answers(phrase, case)
        return bool(answers.required) and all(
            self.classifier.is_in_earlier_sentence(phrase, referent)
            for referent in answers.identical
        )


def read_gold(document: Document, schema: Schema) -> GoldLinks:
    """Return each slot's tagged and accepted answers, for the cases and exophors of `schema`."""
    arguments, coreference = read_annotations(document, schema)
    return GoldLinks(arguments, coreference, LinkClassifier(document.sentences))
