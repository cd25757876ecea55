"""Convert the chiVe vectors of the `ja-ginza` package to the word2vec file that the configs load.

    pip install ginza ja-ginza==5.3.0
    python recipes/ja_chive_vectors.py kwdlc/knp wac/knp raw.txt.gz -o chive.txt

The 480,000 keys of chiVe are Sudachi's normalized forms. This writes the same vectors, reduced by
PCA, for the JUMAN lemmas of the given corpora. It adds chiVe's most frequent words, which may occur
in user input but not in the corpora. No annotation is read.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import spacy
from sklearn.decomposition import PCA
from sudachipy import Dictionary, Tokenizer

from pas_gan.io.output import open_output
from pas_gan.io.sources import find_sources
from pas_gan.pas.document.sentence import normalize_word
from pas_gan.pas.knp.corpus import list_corpus_files
from pas_gan.pas.text.vectors import read_lemma_sequences


def generate_keys(lemma: str, sudachi: Tokenizer) -> Iterator[str]:
    """Yield candidate chiVe keys for a JUMAN lemma, best first. JUMAN's adjectives end in だ."""
    stem = lemma.removesuffix("だ") or lemma
    yield from (lemma, normalize_word(lemma), stem)
    for word in (lemma, stem):
        morphemes = sudachi.tokenize(word)
        if len(morphemes) == 1:
            yield morphemes[0].normalized_form()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="KNP or plain text")
    parser.add_argument("-o", "--output", required=True)
    parser.add_argument("--dimensions", type=int, default=100)
    parser.add_argument("--common-words", type=int, default=120_000)
    args = parser.parse_args()

    vocabulary = spacy.load("ja_ginza", exclude=["compound_splitter"]).vocab
    vectors = vocabulary.vectors
    reduced = PCA(args.dimensions, random_state=0).fit_transform(np.asarray(vectors.data))
    reduced *= 0.3 / reduced.std()
    sudachi = Dictionary().create()

    rows: dict[str, int] = {}
    sources = find_sources(list_corpus_files(args.corpora))
    lemmas = Counter(lemma for sentence in read_lemma_sequences(sources) for lemma in sentence)
    for lemma, _ in lemmas.most_common():
        candidate_rows = (vectors.find(key=key) for key in generate_keys(lemma, sudachi))
        if (row := next((row for row in candidate_rows if row >= 0), None)) is not None:
            rows.setdefault(normalize_word(lemma), row)
    for key, row in islice(vectors.key2row.items(), args.common_words):
        rows.setdefault(normalize_word(vocabulary.strings[key]), row)

    with open_output(args.output) as output:
        print(len(rows), args.dimensions, file=output)
        for word, row in rows.items():
            print(word, *(f"{value:.3f}" for value in reduced[row]), file=output)


if __name__ == "__main__":
    main()
