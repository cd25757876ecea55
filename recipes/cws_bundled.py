"""Rebuild the bundled segmenter and base segmenter. Finished stages in RUNS are reused.

python recipes/cws_bundled.py PKU_TRAIN DICTIONARY RAW... --for-bert RAW... --runs RUNS -o DIRECTORY

1. A fine-tuned BERT and a GCNN label the text of --for-bert, and are distilled into a new GCNN.
2. A GCNN with dictionary features is trained on PKU: the base segmenter.
3. A supervised hashed n-gram model is trained on the same data.
4. These three label all the raw text, and synthetic contexts of the dictionary's words.
5. The bundled model is trained on PKU, those pseudo-labels, and synthetic overlapping pairs.

The networks are trained on a GPU if there is one.
"""

import re
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np
from cws_synthetic_data import (
    CLAUSES_PER_LINE,
    SyntheticLine,
    apply_span_prior,
    generate_dictionary_contexts,
    generate_overlapping_pairs,
    split_merged_pairs,
)

from pas_gan import Segmenter
from pas_gan.cws.adaptation.distillation import DistillationExample, Distiller, make_gold_examples
from pas_gan.cws.adaptation.teachers import load_or_predict_boundaries, train_config
from pas_gan.cws.components.segmenter.export import convert_to_gcnn_file
from pas_gan.cws.dictionary.general import read_dictionary
from pas_gan.cws.inference.models import BUNDLED_BASE_MODEL, BUNDLED_NGRAM_MODEL, load_teacher
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.text.batch import CharacterBatch, WordSpans, batch_lines
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus
from pas_gan.io.archives import load_archive
from pas_gan.io.output import open_output, write_atomically
from pas_gan.io.word_lists import Entry

DISTILLER = Distiller(epochs=3, dropout_count=4, batch_size=256, max_entries=1_800_000)
HASH_BITS = 22
GOLD_WEIGHT, SYNTHETIC_WEIGHT, OVERLAP_WEIGHT = 2.0, 0.5, 0.1
# The minimum count in PKU of a frequent word.
MIN_FREQUENT_COUNT = 30
# The prior odds ratio in favour of the word that a synthetic context was built around.
SPAN_ODDS_RATIO = 16
BLOCK_SIZE = 1 << 18
HAN_WORD = re.compile("[\u4e00-\u9fff]+")


@dataclass
class Recipe:
    source: Path
    dictionary: Path
    raw: list[Path]
    for_bert: list[Path]
    runs: Path
    output: Path
    encoder: str = "google-bert/bert-base-chinese"
    mixed_precision: bool = False

    def build_models(self) -> None:
        self.output.mkdir(parents=True, exist_ok=True)
        student_path, base_path = self.runs / "bert_student.model", self.runs / "base.model"
        if not student_path.exists():
            export_gcnn(self.train_bert_student(), student_path)
        if not base_path.exists():
            archive = self.train_model("cws_gcnn", "base", dictionary=self.dictionary, epochs=6)
            export_gcnn(archive, base_path)
        (self.output / BUNDLED_BASE_MODEL.name).write_bytes(base_path.read_bytes())

        supervised_model = replace(DISTILLER, epochs=4).distil(
            make_gold_examples(self.sentences),
            HashedNgramModel.create_empty(HASH_BITS),
            self.entries,
        )
        examples = [
            *make_gold_examples(self.sentences, GOLD_WEIGHT),
            *make_gold_examples(self.generate_overlaps(supervised_model), OVERLAP_WEIGHT),
            *self.make_ensemble_examples(student_path, base_path, supervised_model),
        ]
        model = DISTILLER.distil(examples, HashedNgramModel.create_empty(HASH_BITS), self.entries)
        frequent_words = [
            word for word, count in self.word_counts.items() if count >= MIN_FREQUENT_COUNT
        ]
        vocabulary = {*self.word_counts, *(entry.word for entry in self.entries)}
        model = split_merged_pairs(model, frequent_words, vocabulary)
        model.save(self.output / BUNDLED_NGRAM_MODEL.name)

    def train_bert_student(self) -> Path:
        """BERT is too slow to label all the text on a CPU, so it is distilled into a GCNN."""
        teacher_paths = [
            self.train_model("cws_transformer", "transformer", encoder=self.encoder),
            self.train_model("cws_gcnn", "gcnn"),
        ]
        pseudo_labels, _ = load_or_predict_boundaries(
            teacher_paths, list(read_raw_corpus(self.for_bert)), self.runs / "readings.model"
        )
        with open_output(labelled_path := self.runs / "labelled.txt") as output:
            for batch, probabilities in pseudo_labels:
                output.write(WordSpans.from_boundaries(batch, probabilities > 0.5).format_lines())
        source_paths = [self.source, labelled_path]
        return self.train_model("cws_gcnn", "bert_student", source=source_paths, epochs=10)

    def predict_labels(self, model_path: Path) -> np.ndarray:
        """A network's boundary probabilities for all `batches`, scaled to uint8 and cached."""
        if not (cache_path := model_path.with_suffix(".npz")).exists():
            teacher = load_teacher(model_path)
            scaled = (255 * teacher.predict_probabilities(batch) for batch, _ in self.batches)
            labels = np.concatenate([np.rint(values).astype(np.uint8) for values in scaled])
            with write_atomically(cache_path) as path, open(path, "wb") as file:
                np.savez_compressed(file, labels=labels)
        return np.load(cache_path)["labels"]

    def make_ensemble_examples(
        self, student_path: Path, base_path: Path, supervised_model: HashedNgramModel
    ) -> Iterator[DistillationExample]:
        student_labels, base_labels = map(self.predict_labels, (student_path, base_path))
        remaining_sums = (student_labels.astype(np.float32) + base_labels) / 255
        for batch, synthetic_lines in self.batches:
            sums, remaining_sums = np.split(remaining_sums, [len(batch.text)])
            targets = (sums + supervised_model.predict_probabilities(batch)) / 3
            if synthetic_lines:
                targets = apply_span_prior(synthetic_lines, batch, targets, SPAN_ODDS_RATIO)
            yield DistillationExample(batch, targets, SYNTHETIC_WEIGHT if synthetic_lines else 1.0)
        assert not len(remaining_sums), f"the labels cached in {self.runs} are for another text"

    def generate_overlaps(self, model: HashedNgramModel) -> Iterator[list[str]]:
        """Sentences of PKU's words, and of the dictionary words that `model` does not split."""
        frequencies = {word: float(count) for word, count in self.word_counts.items()}
        candidates = [
            (word, frequency)
            for word, frequency, _ in self.entries
            if 2 <= len(word) <= 3 and word not in frequencies and frequency and frequency >= 16
        ]
        predictions = Segmenter(model).cut_many(word for word, _ in candidates)
        for (word, frequency), predicted in zip(candidates, predictions):
            if len(predicted) == 1:
                # The dictionary's corpus is about 50 times the size of PKU.
                frequencies[word] = min(frequency / 50, 9) + 0.3
        vocabulary = {*frequencies, *(entry.word for entry in self.entries)}
        pairs = generate_overlapping_pairs(frequencies, vocabulary)
        for clauses in batched(pairs, CLAUSES_PER_LINE):
            yield [word for clause in clauses for word in (*clause, "，")]

    @cached_property
    def batches(self) -> list[tuple[CharacterBatch, list[SyntheticLine]]]:
        """The text to label. A batch of synthetic text is paired with its lines."""
        raw_lines = dict.fromkeys(read_raw_corpus(sorted(self.raw)))
        batches: list[tuple[CharacterBatch, list[SyntheticLine]]] = [
            (CharacterBatch.from_lines(block), []) for block in batch_lines(raw_lines, BLOCK_SIZE)
        ]
        synthetic_lines = list(generate_dictionary_contexts(self.entries, self.sentences))
        remaining_lines = iter(synthetic_lines)
        for block in batch_lines((line.text for line in synthetic_lines), BLOCK_SIZE):
            batches.append(
                (CharacterBatch.from_lines(block), list(islice(remaining_lines, len(block))))
            )
        return batches

    @cached_property
    def sentences(self) -> list[list[str]]:
        return list(read_segmented_corpus(self.source))

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(
            word for words in self.sentences for word in words if HAN_WORD.fullmatch(word)
        )

    @cached_property
    def entries(self) -> list[Entry]:
        return read_dictionary(self.dictionary)

    def train_model(self, config_name: str, run_name: str, **arguments: Any) -> Path:
        defaults = {"source": self.source, "mixed_precision": self.mixed_precision}
        return train_config(config_name, self.runs / run_name, **defaults | arguments)


def export_gcnn(archive_path: Path, output_path: Path) -> None:
    gcnn_file = convert_to_gcnn_file(load_archive(archive_path).model)
    assert gcnn_file is not None
    gcnn_file.save(output_path)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("source", metavar="PKU_TRAIN", type=Path)
    parser.add_argument("dictionary", metavar="DICTIONARY", type=Path, help="jieba's dict.txt")
    parser.add_argument("raw", metavar="RAW", type=Path, nargs="+")
    parser.add_argument("--for-bert", metavar="RAW", type=Path, nargs="+", required=True)
    parser.add_argument("--runs", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--encoder", default=Recipe.encoder)
    parser.add_argument("--mixed-precision", action="store_true")
    Recipe(**vars(parser.parse_args())).build_models()
