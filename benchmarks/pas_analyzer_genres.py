"""Score an exported Japanese model on visitors' reviews, customer dialogue, news and stories.

    python benchmarks/pas_analyzer_genres.py documents/ [--model MODEL]

The labels in `genre_labels.jsonl` are model-labelled. They contain offsets and no text, so the
directory of raw documents is required. A labelled slot lists every acceptable argument.

The `visitor_reviews` and `wikinews` documents are lines whose number is a multiple of 20. They were
selected for omitted arguments, so they are harder than a random sample.

The last two columns count opposite errors in ガ: an earlier predicate's subject where the author is
meant, and the author where the text names the subject.
"""

import argparse
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from measuring import print_row

from pas_gan import Analyzer
from pas_gan.io.files import read_lines
from pas_gan.pas.document.document import Frame, Mention, Prediction
from pas_gan.pas.document.schema import AUTHOR_NAME
from pas_gan.pas.document.sentence import Span
from pas_gan.pas.evaluation.document_scoring import SCORED_CASES

LABELS_PATH = Path(__file__).with_name("genre_labels.jsonl")
SUBJECT = "ガ"


def read_labelled_texts(directory: Path) -> Iterator[tuple[dict[str, Any], str]]:
    records = list(map(json.loads, read_lines(LABELS_PATH)))
    lines = {
        name: list(read_lines(directory / f"{name}.txt.gz"))
        for name in {r["file"] for r in records}
    }
    for record in records:
        text = lines[record["file"]][record["line"] - 1]
        if not hashlib.sha1(text.encode()).hexdigest().startswith(record["sha1"]):
            raise SystemExit(f"line {record['line']} of {record['file']} does not match its sha1")
        yield record, text


def get_mention_span(mention: Mention) -> Span:
    start, end = mention.sentence.get_phrase_spans()[mention.phrase]
    return mention.sentence.offset + start, mention.sentence.offset + end


def spans_overlap(first: Sequence[int], second: Sequence[int]) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def find_frame(span: Sequence[int], predictions: Sequence[Prediction]) -> Frame | None:
    """Return the frame of the first predicate that overlaps `span`."""
    for prediction in predictions:
        for phrase, frame in prediction.predicates.items():
            if spans_overlap(span, get_mention_span(Mention(prediction.sentence, phrase))):
                return frame
    return None


def is_earlier_subject(mention: Mention, offset: int, predictions: Sequence[Prediction]) -> bool:
    """Whether `mention` is the predicted subject of a predicate that ends by `offset`."""
    return any(
        isinstance(subject := frame[SUBJECT].referent, Mention)
        and get_mention_span(subject) == get_mention_span(mention)
        and get_mention_span(Mention(prediction.sentence, phrase))[1] <= offset
        for prediction in predictions
        for phrase, frame in prediction.predicates.items()
        if SUBJECT in frame
    )


def count_subject_errors(
    predicate: dict[str, Any], error: Mention | str | None, predictions: Sequence[Prediction]
) -> Counter[str]:
    """`error` is the predicted subject if it is incorrect, and otherwise `None`."""
    if AUTHOR_NAME in predicate[SUBJECT]:
        offset = predicate["at"][0]
        is_kept = isinstance(error, Mention) and is_earlier_subject(error, offset, predictions)
        return Counter(author_subjects=1, subject_kept=is_kept)
    if all(isinstance(answer, list) for answer in predicate[SUBJECT]):
        return Counter(named_subjects=1, author_chosen=error == AUTHOR_NAME)
    return Counter()


def count_matches(record: dict[str, Any], predictions: Sequence[Prediction]) -> Counter[str]:
    """Only the labelled predicates are scored. An undetected one misses all its slots."""
    counts: Counter[str] = Counter()
    starts = [prediction.sentence.offset for prediction in predictions]
    for predicate in record["predicates"]:
        frame = find_frame(predicate["at"], predictions)
        counts.update(predicates=1, found=frame is not None)
        sentence_start = max(start for start in starts if start <= predicate["at"][0])
        for case in SCORED_CASES:
            answers, link = predicate.get(case, []), (frame or {}).get(case)
            is_correct = link is not None and any(
                answer == link.referent
                if isinstance(answer, str) or isinstance(link.referent, str)
                else spans_overlap(answer, get_mention_span(link.referent))
                for answer in answers
            )
            is_required = bool(answers) and case not in predicate.get("optional", [])
            counts.update(
                correct=is_correct, predicted=link is not None, gold=is_correct or is_required
            )
            if is_required and all(isinstance(a, list) and a[1] <= sentence_start for a in answers):
                counts.update(earlier=1, earlier_correct=is_correct)
            if is_required and case == SUBJECT:
                error = None if link is None or is_correct else link.referent
                counts += count_subject_errors(predicate, error, predictions)
    return counts


def print_scores(
    records: Sequence[dict[str, Any]], results: Sequence[Sequence[Prediction]]
) -> None:
    genres: dict[str, Counter[str]] = defaultdict(Counter)
    for record, predictions in zip(records, results):
        genres[record["file"]] += count_matches(record, predictions)
    print_row(
        "Genre",
        "Predicates found",
        "F1",
        "Earlier-sentence slots",
        "Of those, found",
        "Subject kept",
        "Author chosen",
    )
    for genre, counts in [*genres.items(), ("all", sum(genres.values(), Counter()))]:
        recall = counts["found"] / counts["predicates"]
        f1 = 2 * counts["correct"] / (counts["predicted"] + counts["gold"])
        print_row(
            genre,
            f"{100 * recall:.1f}",
            f"{100 * f1:.1f}",
            counts["earlier"],
            counts["earlier_correct"],
            f"{counts['subject_kept']} of {counts['author_subjects']}",
            f"{counts['author_chosen']} of {counts['named_subjects']}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("--model", help="any model that `Analyzer.load` accepts (default: bundled)")
    args = parser.parse_args()
    records, texts = zip(*read_labelled_texts(args.documents))
    analyses = Analyzer.load(args.model).analyze_many(texts)
    print_scores(records, [[sentence.prediction for sentence in analysis] for analysis in analyses])


if __name__ == "__main__":
    main()
