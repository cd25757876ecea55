"""The accuracy of predicate lemmas and features on a model-labelled sample.

    python benchmarks/pas_descriptions.py documents/
    python benchmarks/pas_descriptions.py documents/ --labels benchmarks/labels/pas_events.tsv

The directory has GENRE.txt.gz for each genre of the labels, with one document per line. A label
identifies its predicate by line number and character offset, and contains no sentence. Undetected
predicates are counted separately.
"""

import argparse
import csv
import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pas_gan import Analyzer
from pas_gan.io.files import read_lines
from pas_gan.pas.output.analysis import Analysis

LABELS_PATH = Path(__file__).parent / "labels" / "pas_predicates.tsv"
FEATURES = ("lemma", "negated", "past", "voice", "mood", "factual")
# The features whose recall is reported for each value.
SKEWED_FEATURES = ("negated", "mood", "factual")


def analyze_labelled_documents(
    directory: Path, analyzer: Analyzer, labels_path: Path = LABELS_PATH
) -> Iterator[tuple[dict[str, str], Analysis]]:
    """Return each label row with the analysis of its document."""
    rows = list(csv.DictReader(read_lines(labels_path), delimiter="\t"))
    genres = {row["genre"] for row in rows}
    lines = {genre: list(read_lines(directory / f"{genre}.txt.gz")) for genre in genres}
    texts = [lines[row["genre"]][int(row["line"]) - 1] for row in rows]
    for row, text in zip(rows, texts):
        if not hashlib.sha256(text.encode()).hexdigest().startswith(row.get("sha256", "")):
            raise ValueError(f"{row['genre']}:{row['line']}: expected SHA-256 {row['sha256']}")
    return zip(rows, analyzer.analyze_many(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--labels", type=Path, default=LABELS_PATH)
    parser.add_argument("--model")
    args = parser.parse_args()
    analyzer = Analyzer.load(args.model)

    totals: Counter[str] = Counter()
    correct: Counter[str] = Counter()
    for row, analysis in analyze_labelled_documents(args.directory, analyzer, args.labels):
        offset = int(row["offset"])
        found = [p for p in analysis.predicates if p.span[0] <= offset < p.span[1]]
        totals["detected"] += 1
        correct["detected"] += bool(found)
        for name in [name for name in FEATURES if found and name in row]:
            actual = str(getattr(found[0], name))
            keys = [name, f"{name}={row[name]}"] if name in SKEWED_FEATURES else [name]
            totals.update(keys)
            if actual == row[name]:
                correct.update(keys)
            else:
                location = f"{row['genre']}:{row['line']}:{offset}"
                print(f"{location}: {found[0].text}: {name} is {actual}, expected {row[name]}")
    for key, total in sorted(totals.items()):
        print(f"{key}: {100 * correct[key] / total:.1f}% ({correct[key]}/{total})")


if __name__ == "__main__":
    main()
