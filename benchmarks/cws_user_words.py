"""The effect of a user dictionary on accuracy, with soft and with forced matching.

python benchmarks/cws_user_words.py DATA jieba/dict.txt --split dev

An occurrence of a listed string is *positive* if it is a gold word, and *negative* if it starts or
ends inside one.
"""

import random
from collections import Counter
from pathlib import Path

import regex
from cws_common import compute_f1, create_argument_parser, read_gold_sentences
from measuring import print_row

from pas_gan import Segmenter
from pas_gan.cws.dictionary.matching import WordMatcher
from pas_gan.cws.text.batch import WordSpans, build_labelled_batch
from pas_gan.io.word_lists import read_words

type Sentences = list[list[str]]


def build_word_lists(sentences: Sentences, dictionary: Path) -> dict[str, list[str]]:
    is_han = regex.compile(r"\p{Han}{2,}").fullmatch
    dictionary_words = list(filter(is_han, read_words(dictionary)))
    batch, boundaries = build_labelled_batch(sentences)
    gold_words = WordSpans.from_boundaries(batch, boundaries).get_words()
    predicted_words = Segmenter.load().compute_word_spans(batch.lines).get_words()
    missed_words = Counter(gold_words) - Counter(predicted_words)
    return {
        "words that the model gets wrong": list(filter(is_han, missed_words)),
        "a random tenth of the dictionary": random.Random(0).sample(
            dictionary_words, len(dictionary_words) // 10
        ),
        "the whole dictionary": dictionary_words,
    }


def compute_match_rates(
    segmenter: Segmenter, words: list[str], sentences: Sentences
) -> list[float]:
    """Return the percentages of positive and of negative occurrences that are output as a word."""
    batch, boundaries = build_labelled_batch(sentences)
    spans = segmenter.compute_word_spans(batch.lines)
    predicted_spans = set(zip(spans.starts.tolist(), spans.ends.tolist()))
    positives, negatives = [], []
    for _, start, end in WordMatcher(words).find_matches(batch):
        if not (boundaries[start] and boundaries[end]):
            negatives.append((start, end) in predicted_spans)
        elif not boundaries[start + 1 : end].any():
            positives.append((start, end) in predicted_spans)
    return [100 * sum(cases) / len(cases) for cases in (positives, negatives)]


if __name__ == "__main__":
    parser = create_argument_parser(__doc__)
    parser.add_argument("dictionary", type=Path)
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    sentences = [
        s
        for name in ("pku", "dl", "dm", "pt")
        for s in read_gold_sentences(args.data, name, args.split)
    ]
    print_row("list", "matching", "true positive rate", "false positive rate", "F1")
    for name, words in build_word_lists(sentences, args.dictionary).items():
        for matching, segmenter in {
            "none": Segmenter.load(),
            "soft": Segmenter.load(user_words=words),
            "forced": Segmenter.load(user_words=words, force=True),
        }.items():
            rates = compute_match_rates(segmenter, words, sentences)
            print_row(name, matching, *rates, compute_f1(segmenter.cut_many, sentences))
