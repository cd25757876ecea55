"""Word precision, recall and F1 by character spans, as in the SIGHAN bakeoffs."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

from pas_gan.cws.text.characters import to_half_width
from pas_gan.cws.text.corpus import read_numbered_sentences, read_segmented_corpus
from pas_gan.io.errors import InputError
from pas_gan.metrics import MatchCounts, divide_or_zero


@dataclass
class WordCounts:
    """Word counts over a corpus. An OOV word is a gold word that is not in `known_words`."""

    gold: int = 0
    predicted: int = 0
    correct: int = 0
    gold_oov: int = 0
    correct_oov: int = 0

    def add_sentence(
        self, gold: Sequence[str], predicted: Sequence[str], known_words: Container[str] = ()
    ) -> None:
        """Count one sentence. `gold` and `predicted` must segment the same text."""
        predicted_spans = set(compute_word_spans(predicted))
        self.gold += len(gold)
        self.predicted += len(predicted)
        for word, span in zip(gold, compute_word_spans(gold)):
            is_correct, is_oov = span in predicted_spans, to_half_width(word) not in known_words
            self.correct += is_correct
            self.gold_oov += is_oov
            self.correct_oov += is_oov and is_correct

    def compute_scores(self) -> dict[str, float]:
        return MatchCounts(self.correct, self.predicted, self.gold).get_scores()

    def compute_vocabulary_scores(self) -> dict[str, float]:
        gold_iv, correct_iv = self.gold - self.gold_oov, self.correct - self.correct_oov
        return {
            "oov_rate": divide_or_zero(self.gold_oov, self.gold),
            "oov_recall": divide_or_zero(self.correct_oov, self.gold_oov),
            "iv_recall": divide_or_zero(correct_iv, gold_iv),
        }


def build_vocabulary(sentences: Iterable[Sequence[str]]) -> set[str]:
    return set(map(to_half_width, {word for words in sentences for word in words}))


def score_files(
    gold: Path,
    predicted: Path,
    encoding: str = "utf-8",
    training: Path | None = None,
    *,
    predicted_encoding: str | None = None,
    training_encoding: str | None = None,
) -> dict[str, float]:
    """Score the segmented corpus `predicted` against `gold`.

    training: a segmented corpus whose vocabulary defines the OOV scores.
    encoding: that of `gold`, and the default for the other two files.
    """
    known_words = (
        build_vocabulary(read_segmented_corpus(training, training_encoding or encoding))
        if training
        else set()
    )
    counts = WordCounts()
    for gold_sentence, predicted_sentence in zip_longest(
        read_numbered_sentences(gold, encoding),
        read_numbered_sentences(predicted, predicted_encoding or encoding),
    ):
        if predicted_sentence is None:
            raise InputError(f"{predicted} ends before this sentence", gold, gold_sentence[0])
        if gold_sentence is None:
            raise InputError(f"{gold} ends before this sentence", predicted, predicted_sentence[0])
        (gold_line, gold_words), (predicted_line, predicted_words) = (
            gold_sentence,
            predicted_sentence,
        )
        if to_half_width("".join(gold_words)) != to_half_width("".join(predicted_words)):
            message = f"its characters differ from {gold}:{gold_line}"
            raise InputError(message, predicted, predicted_line)
        counts.add_sentence(gold_words, predicted_words, known_words)
    return counts.compute_scores() | (counts.compute_vocabulary_scores() if training else {})


def compute_word_spans(words: Sequence[str]) -> Iterable[tuple[int, int]]:
    return pairwise(accumulate(map(len, words), initial=0))
