"""Cross-check the scorer against Kyoto University's cohesion-tools.

    pip install cohesion-tools
    pas-gan analyze kwdlc_test.knp --format knp -o predicted.knp
    python benchmarks/pas_cohesion_check.py kwdlc/id/split_for_pas/test.id predicted.knp

Both files must have the same base phrases. On the document task, every count should be equal. On
the sentence task, cohesion-tools scores against the published corpus, and against a copy with only
the answers that the task accepts. That separates differences in counting from those in the task.
"""

import logging
import sys
import time
from collections import Counter
from functools import reduce
from itertools import groupby
from operator import add

import numpy as np
import rhoknp
from cohesion_tools.evaluators.cohesion import CohesionEvaluator
from cohesion_tools.evaluators.pas import PASAnalysisEvaluator
from rhoknp.cohesion import ExophoraReferentType

from pas_gan.pas.document.document import Document
from pas_gan.pas.document.schema import CASES, DOCUMENT_SCHEMA, EXOPHORS, FIRST_PHRASE, NULL
from pas_gan.pas.document.sentence import Relation, Sentence
from pas_gan.pas.evaluation import document_scoring
from pas_gan.pas.evaluation.comparison import read_predictions, score_files
from pas_gan.pas.knp.corpus import read_corpus, read_documents
from pas_gan.pas.knp.slots import is_excluded, read_slots
from pas_gan.pas.knp.writer import format_sentence, replace_relations

COLUMNS = {"case": "dep", "in_sentence": "zero_endophora", "exophora": "exophora"}
DOCUMENT_COLUMNS = {name: name for name in ("all", "overt", "dep", "zero", "exophora")} | {
    "zero_in_text": "zero_endophora"
}


def format_accepted_answers(sentence: Sentence) -> str:
    features = dict.fromkeys(range(len(sentence.phrases)), "")
    for predicate, slots in read_slots(sentence).items():
        relations = [
            Relation(case, EXOPHORS[answer], "AND" if rank else "")
            if answer in EXOPHORS
            else Relation(case, "_", "AND" if rank else "", sentence.id, answer - FIRST_PHRASE)
            for case, slot in zip(CASES, slots)
            for rank, answer in enumerate(slot.answers)
            if answer != NULL
        ]
        features[predicate] = replace_relations("", CASES, relations)
    return format_sentence(sentence, features)


def score_with_cohesion_tools(
    gold: list[Sentence], predicted: list[Sentence], accepted_only: bool
) -> list[str]:
    scored = {
        (s.id, p) for s in gold for p, frame in read_slots(s).items() if not is_excluded(frame)
    }
    evaluator = PASAnalysisEvaluator(
        [ExophoraReferentType.WRITER, ExophoraReferentType.READER],
        CASES,
        lambda predicate: (predicate.sid, predicate.base_phrase.index) in scored,
    )
    counts: Counter[tuple[str, str]] = Counter()
    for _, document in groupby(zip(gold, predicted), lambda pair: pair[0].path):
        expected, actual = zip(*document)
        format_gold = format_accepted_answers if accepted_only else format_sentence
        table = evaluator.run(
            rhoknp.Document.from_knp("".join(map(format_accepted_answers, actual))),
            rhoknp.Document.from_knp("".join(map(format_gold, expected))),
        )
        for column in COLUMNS.values():
            for metric in table[column]:
                counts[column, "correct"] += metric.tp
                counts[column, "total"] += metric.tp_fp + metric.tp_fn
    return [f"{200 * counts[c, 'correct'] / counts[c, 'total']:.1f}" for c in COLUMNS.values()]


def convert_to_rhoknp(document: Document) -> rhoknp.Document:
    return rhoknp.Document.from_knp("".join(map(format_sentence, document.sentences)))


def compare_documents(gold_path: str, predicted_path: str) -> None:
    exophors = [ExophoraReferentType(name) for name in DOCUMENT_SCHEMA.exophors]
    evaluator = CohesionEvaluator(["pas", "coreference"], exophors, document_scoring.SCORED_CASES)
    results, counts, seconds = [], [], np.zeros(2)
    for gold, predicted in zip(
        read_documents(gold_path), read_documents(predicted_path), strict=True
    ):
        start = time.process_time()
        # rhoknp keeps the entities of the last document that it read, so gold comes second.
        results.append(evaluator.run_single(convert_to_rhoknp(predicted), convert_to_rhoknp(gold)))
        middle = time.process_time()
        counts.append(document_scoring.tally(gold, read_predictions(predicted)))
        seconds += (middle - start, time.process_time() - middle)
    reference = reduce(add, results).to_dict()
    scores = document_scoring.scores(document_scoring.sum_counts(counts))
    metrics = {name: reference["pas"][column] for name, column in DOCUMENT_COLUMNS.items()}
    print("Documents, F1: cohesion-tools, pas-gan")
    for name, metric in (metrics | {"coreference": reference["coreference"]["all"]}).items():
        print(f"  {name}: {100 * metric.f1:.3f}, {100 * scores[f'{name}_f1']:.3f}")
    print(f"  CPU seconds: {seconds[0]:.1f}, {seconds[1]:.1f}")


def main(gold_path: str, predicted_path: str) -> None:
    logging.getLogger("rhoknp").setLevel(logging.ERROR)
    compare_documents(gold_path, predicted_path)
    gold, predicted = list(read_corpus(gold_path)), list(read_corpus(predicted_path))
    scores = score_files(gold_path, predicted_path)
    print("Sentences, F1:", *COLUMNS)
    print("pas-gan:", *(f"{100 * scores[f'{name}_f1']:.1f}" for name in COLUMNS))
    print(
        "cohesion-tools, accepted answers:",
        *score_with_cohesion_tools(gold, predicted, accepted_only=True),
    )
    print(
        "cohesion-tools, published corpus:",
        *score_with_cohesion_tools(gold, predicted, accepted_only=False),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
