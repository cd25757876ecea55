"""The precision and recall of `--format restored` for each `--min-probability`.

    python benchmarks/pas_restoring.py kwdlc/id/split_for_pas/dev.id kwdlc/id/split_for_pas/test.id

The documents are analysed from plain text. The script selects the lowest threshold with a precision
of 90% on the first corpus. Recall is over the insertions that the gold tags would give. The script
also reports the precision of the rule that makes the reader the subject of a directive, and the
coreference F1 before and after the agreement rules.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from measuring import print_row

from pas_gan import Analyzer
from pas_gan.pas.document.document import Document, Link, Mention, Prediction
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA, READER_NAME, find_predicates
from pas_gan.pas.evaluation.document_scoring import judge, scores, sum_counts, tally
from pas_gan.pas.inference.pipeline import build_analysis
from pas_gan.pas.knp.alignment import get_phrase_offsets
from pas_gan.pas.knp.annotations import read_annotations
from pas_gan.pas.knp.corpus import read_documents
from pas_gan.pas.output.analysis import Analysis
from pas_gan.pas.output.restoring import DEFAULT_MIN_PROBABILITY, INSERTION_MODES
from pas_gan.pas.semantics.events import SUBJECT_CASE
from pas_gan.pas.semantics.grammar import Mood
from pas_gan.pas.semantics.insertions import find_insertions

THRESHOLDS = np.arange(10, 20) / 20
TARGET_PRECISION = 0.9

# A sentence id, a phrase index, and a case or "=".
type LinkKey = tuple[str, int, str]


def build_gold_analysis(document: Document) -> Analysis:
    """If a slot has several gold arguments, prefer a dependent of the predicate."""
    annotations = read_annotations(document, DOCUMENT_SCHEMA)
    gold = annotations.arguments
    mentions = [Mention(s, i) for s in document.sentences for i in range(len(s.phrases))]
    predictions = []
    for sentence, first in zip(document.sentences, get_phrase_offsets(document.sentences)):
        frames: dict[int, dict[str, Link]] = {index: {} for index in find_predicates(sentence)}
        for index, frame in frames.items():
            dependents = {
                first + i for i, phrase in enumerate(sentence.phrases) if phrase.head == index
            }
            for case, slot in gold.get(first + index, {}).items():
                if slot.required:
                    best = max(slot.required, key=dependents.__contains__)
                    frame[case] = Link(best if isinstance(best, str) else mentions[best], 1.0)
        coreference = {}
        for index in range(len(sentence.phrases)):
            if (answers := annotations.coreference.get(first + index)) and answers.required:
                best = max(answers.required, key=lambda answer: isinstance(answer, int))
                coreference[index] = Link(best if isinstance(best, str) else mentions[best], 1.0)
        predictions.append(Prediction(sentence, DOCUMENT_SCHEMA, frames, {}, coreference))
    return build_analysis(predictions)


def get_corrected_predictions(analysis: Analysis) -> list[Prediction]:
    """Return the events and the coreference links after the semantic stage, as predictions."""
    return [
        replace(
            s.prediction,
            predicates={event.phrase: event.frame for event, _ in s.interpretation.events},
            event_nouns={},
            coreference=s.interpretation.phrase_coreference,
        )
        for s in analysis
    ]


def find_correct_links(document: Document, analysis: Analysis) -> set[LinkKey]:
    return {
        (result.prediction.sentence.id, result.phrase, result.relation)
        for result in judge(document, get_corrected_predictions(analysis))
        if result.is_correct
    }


def list_insertions(analysis: Analysis, inserts_all: bool) -> list[LinkKey]:
    return [
        (sentence.id, insertion.phrase, insertion.relation)
        for sentence in analysis
        for insertion in find_insertions(sentence.interpretation, inserts_all)
    ]


def list_reader_subjects(analysis: Analysis) -> Iterator[LinkKey]:
    for sentence in analysis:
        for predicate in sentence.predicates:
            subject = predicate.arguments.get(SUBJECT_CASE)
            is_directive = predicate.mood in (Mood.IMPERATIVE, Mood.REQUEST)
            if is_directive and subject and subject.text == READER_NAME:
                yield sentence.id, predicate.phrase.index, SUBJECT_CASE


def compute_coreference_f1(documents: list[Document], predictions: list[list[Prediction]]) -> float:
    return 100 * scores(sum_counts(map(tally, documents, predictions)))["coreference_f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="dev first")
    parser.add_argument("--model")
    parser.add_argument("--insert", choices=INSERTION_MODES, default="named")
    args = parser.parse_args()
    analyzer, selected_threshold = Analyzer.load(args.model), None
    inserts_all = args.insert == "all"

    for corpus in args.corpora:
        documents = list(read_documents(corpus))
        texts = ["\n".join(sentence.text for sentence in d.sentences) for d in documents]
        analyses = analyzer.analyze_many(texts)
        correct = set().union(*map(find_correct_links, documents, analyses))
        gold_count = sum(
            len(list_insertions(build_gold_analysis(d), inserts_all)) for d in documents
        )
        readers = [
            key in correct for analysis in analyses for key in list_reader_subjects(analysis)
        ]
        print(f"{corpus}: {sum(readers)} of {len(readers)} reader subjects are correct")
        before = compute_coreference_f1(documents, [[s.prediction for s in a] for a in analyses])
        after = compute_coreference_f1(documents, list(map(get_corrected_predictions, analyses)))
        print(f"coreference F1: {before:.2f} from the model, {after:.2f} after the rules")
        print_row("Threshold", "Insertions", "Precision %", "Recall %")
        thresholds = {0.0, DEFAULT_MIN_PROBABILITY, selected_threshold or 0.0}
        for threshold in THRESHOLDS.tolist() if corpus == args.corpora[0] else sorted(thresholds):
            kept = [
                key in correct
                for analysis in analyses
                for key in list_insertions(analysis.filter(threshold), inserts_all)
            ]
            precision = sum(kept) / max(1, len(kept))
            print_row(f"{threshold:.2f}", len(kept), 100 * precision, 100 * sum(kept) / gold_count)
            if selected_threshold is None and precision >= TARGET_PRECISION:
                selected_threshold = threshold
        print("selected threshold:", selected_threshold)


if __name__ == "__main__":
    main()
