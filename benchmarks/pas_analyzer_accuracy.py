"""The accuracy of an exported Japanese model, by default the bundled one.

python benchmarks/pas_analyzer_accuracy.py kwdlc/id/split_for_pas/test.id wac/id/dev.id
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from measuring import print_row

from pas_gan import Analyzer
from pas_gan.metrics import MatchCounts
from pas_gan.pas.document.document import Document, Prediction
from pas_gan.pas.document.schema import ENTITY_TYPES
from pas_gan.pas.evaluation import document_scoring, entity_scoring, parse_scoring
from pas_gan.pas.evaluation.comparison import score_files
from pas_gan.pas.inference import calibration
from pas_gan.pas.inference.pipeline import build_analysis
from pas_gan.pas.knp.corpus import read_documents

DOCUMENT_METRICS = (
    *("all_f1", "overt_f1", "dep_f1", "zero_f1", "zero_in_text_f1", "exophora_f1"),
    *("earlier_sentence_recall", "coreference_f1", "other_cases_f1"),
)
SENTENCE_METRICS = ("case_f1", "zero_f1", "in_sentence_f1", "exophora_f1", "filled_case_f1")
BIN_EDGES = [0, 0.5, 0.7, 0.9, 1.001]

type PredictedCorpus = list[tuple[Document, list[Prediction]]]


def get_plain_text(document: Document) -> str:
    """Concatenate the sentences. A sentence without a final 。 is followed by a line break."""
    return "".join(s.text + ("" if s.text.endswith("。") else "\n") for s in document.sentences)


def print_scores(title: str, scores: dict[str, float], names: tuple[str, ...]) -> None:
    print_row(title, *(f"{100 * scores[name]:.1f}" for name in names))


def score_document_task(run: PredictedCorpus) -> dict[str, float]:
    return document_scoring.scores(
        document_scoring.sum_counts(document_scoring.tally(*p) for p in run)
    )


def score_sentence_task(corpus: str, run: PredictedCorpus) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        predicted = Path(directory, "predicted.knp")
        predicted.write_text("".join(build_analysis(p).to_knp() for _, p in run), encoding="utf-8")
        return score_files(corpus, predicted)


def score_parsing(run: PredictedCorpus) -> dict[str, float]:
    pairs = (pair for gold, predictions in run for pair in zip(gold.sentences, predictions))
    return parse_scoring.compute_scores(
        parse_scoring.sum_counts(parse_scoring.count_matches(gold, p.sentence) for gold, p in pairs)
    )


def print_entity_scores(run: PredictedCorpus) -> None:
    print_row("Named entities, plain text", "Gold", "Precision", "Recall", "F1")
    for title, types in {"all": ENTITY_TYPES, **{name: (name,) for name in ENTITY_TYPES}}.items():
        counts = sum((entity_scoring.count_matches(*pair, types) for pair in run), MatchCounts())
        print_row(title, counts.gold, *(f"{100 * x:.1f}" for x in counts.get_scores().values()))


def print_calibration(run: PredictedCorpus) -> None:
    results = [result for pair in run for result in document_scoring.judge(*pair)]
    table = np.array(
        [
            (result.link.probability, result.is_correct)
            for result in results
            if result.relation != document_scoring.COREFERENCE
            and result.phrase in result.prediction.predicates
        ]
    )
    print_row("Probability from", "Arguments", "Mean probability", "Precision")
    for low, high in itertools.pairwise(BIN_EDGES):
        bin_rows = table[(low <= table[:, 0]) & (table[:, 0] < high)]
        print_row(low, len(bin_rows), *bin_rows.mean(0).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--model")
    args = parser.parse_args()
    analyzer = Analyzer.load(args.model)

    for corpus in args.corpora:
        gold = list(read_documents(corpus))
        parse, phrases, sentences = (
            list(calibration.predict_annotated(analyzer.model, gold, given))
            for given in ("parse", "phrases", "text")
        )
        analyses = analyzer.analyze_many(map(get_plain_text, gold))
        text = [(document, [s.prediction for s in a]) for document, a in zip(gold, analyses)]
        runs = {"gold parse": parse, "gold phrases": phrases, "plain text": text}

        print(f"\n{corpus}")
        has_owners = any(p.owners for _, predictions in text for p in predictions)
        metrics = (*DOCUMENT_METRICS, "bridging_f1") if has_owners else DOCUMENT_METRICS
        print_row("Document task", *metrics)
        for title, run in runs.items():
            print_scores(title, score_document_task(run), metrics)
        print_row("Sentence task", *SENTENCE_METRICS)
        for title, run in runs.items():
            print_scores(title, score_sentence_task(corpus, run), SENTENCE_METRICS)
        units = tuple(f"{unit}_f1" for unit in parse_scoring.UNITS)
        print_row("Parsing", *units)
        print_scores("gold phrases", score_parsing(phrases), units)
        print_scores("the text of each sentence", score_parsing(sentences), units)
        if any(p.named_entities for _, predictions in text for p in predictions):
            print_entity_scores(text)
        print_calibration(text)


if __name__ == "__main__":
    main()
