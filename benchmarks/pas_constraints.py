"""How often each grammar constraint agrees with annotated corpora, and its effect on a model.

python benchmarks/pas_constraints.py --train kwdlc/id/split_for_pas/train.id wac/id/train.id \
    --dev kwdlc/id/split_for_pas/dev.id wac/id/dev.id
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from measuring import print_row

from pas_gan.io.model_file import ModelFile
from pas_gan.pas.document.document import Document
from pas_gan.pas.document.schema import AUTHOR_NAME, DOCUMENT_SCHEMA
from pas_gan.pas.evaluation.gold_links import COREFERENCE, read_gold
from pas_gan.pas.features.document import EncoderInput
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER
from pas_gan.pas.inference.calibration import evaluate_documents
from pas_gan.pas.inference.document_constraints import (
    Trigger,
    compute_phrase_triggers,
    find_quoted_pronouns,
)
from pas_gan.pas.inference.document_model import FORMAT_VERSION, KIND, DocumentModel
from pas_gan.pas.knp.annotations import Answers
from pas_gan.pas.knp.corpus import read_documents

METRICS = ("all_f1", "zero_f1", "earlier_sentence_recall", "coreference_f1")


def check_rules(document: Document) -> Iterator[tuple[str, bool]]:
    """Yield the name of each rule that applies to a phrase, and whether the gold tags obey it."""
    inputs, gold = EncoderInput(document.sentences), read_gold(document, DOCUMENT_SCHEMA)
    table = inputs.build_phrase_table(np.zeros(len(inputs.tokens)))
    triggers = compute_phrase_triggers(inputs.tokens, table)
    for phrase, frame in gold.arguments.items():
        subject, dative = (frame.get(case, Answers()) for case in ("ガ", "ニ"))
        if triggers[phrase] & Trigger.NON_AUTHOR_SUBJECT:
            yield "ガ is not the author", AUTHOR_NAME not in subject.identical
            yield "ガ is not empty", bool(subject.tagged)
        if triggers[phrase] & Trigger.NON_AUTHOR_DATIVE:
            yield "ニ is not the author", AUTHOR_NAME not in dative.identical
    for pronoun, end in find_quoted_pronouns(inputs.tokens, table, triggers):
        speakers = gold.get_answers(end + table.head_offsets[end], "ガ").accepted
        antecedents = gold.get_answers(pronoun, COREFERENCE).accepted
        yield "a quoted 私 is the speaker", bool(antecedents & speakers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", nargs="*", default=[])
    parser.add_argument("--dev", nargs="*", default=[])
    parser.add_argument("--model", default=BUNDLED_ANALYZER)
    args = parser.parse_args()

    documents = (document for corpus in args.train for document in read_documents(corpus))
    counts = Counter(result for document in documents for result in check_rules(document))
    print_row("Rule", "Obeyed", "Violated")
    for rule in sorted({rule for rule, _ in counts}):
        print_row(rule, counts[rule, True], counts[rule, False])

    file = ModelFile.load(args.model, KIND, FORMAT_VERSION)
    print_row("Plain text", "Constraints", *METRICS)
    for corpus in args.dev:
        gold = list(read_documents(corpus))
        for is_enabled in (False, True):
            metadata = {**file.metadata, "grammar_constraints": is_enabled}
            model = DocumentModel(replace(file, metadata=metadata))
            scores = evaluate_documents(model, gold, "text")
            print_row(corpus, is_enabled, *(f"{100 * scores[name]:.2f}" for name in METRICS))


if __name__ == "__main__":
    main()
