"""Measure a Japanese user dictionary that lists a corpus's own nouns and named entities.

    python benchmarks/pas_user_words.py kwdlc/id/split_for_pas/test.id wac/id/dev.id

"Whole" is the share of the annotated occurrences that are one morpheme. "Broken" counts the
morpheme boundaries that fall inside an annotated morpheme, which a false match adds to.
"""

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace

from measuring import print_row

from pas_gan.io.word_lists import Entry
from pas_gan.pas.document.sentence import Sentence, Span
from pas_gan.pas.knp.corpus import read_documents
from pas_gan.pas.text.morphology import analyze_morphemes
from pas_gan.pas.text.user_dictionary import UserDictionary

NAME_TAG = re.compile("<NE:(?:PERSON|LOCATION|ORGANIZATION|ARTIFACT):([^>]+)>")
NOUN_CLASSES = ("普通名詞", "サ変名詞", "固有名詞", "人名", "地名", "組織名")


def find_names(sentence: Sentence) -> list[Span]:
    spans = []
    for phrase, (_, phrase_end) in zip(sentence.phrases, sentence.get_phrase_spans()):
        for name in NAME_TAG.findall(phrase.features):
            if (start := sentence.text.rfind(name, 0, phrase_end)) >= 0:
                spans.append((start, start + len(name)))
    return spans


def find_nouns(sentence: Sentence) -> list[Span]:
    return [
        span
        for morpheme, span in zip(sentence.morphemes, sentence.get_morpheme_spans())
        if morpheme.detailed_pos in NOUN_CLASSES and len(morpheme.surface) > 1
    ]


def score_dictionary(
    sentences: Sequence[Sentence], targets: Sequence[list[Span]], dictionary: UserDictionary
) -> tuple[str, int]:
    whole_count = broken_count = 0
    for gold, target_spans in zip(sentences, targets):
        morphemes = analyze_morphemes(gold.text, dictionary)
        spans = replace(gold, morphemes=morphemes).get_morpheme_spans()
        whole_count += sum(span in spans for span in target_spans)
        broken_count += len(dict(spans).keys() - dict(gold.get_morpheme_spans()).keys())
    return f"{100 * whole_count / sum(map(len, targets)):.1f}", broken_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    print_row("Corpus", "List", "Words", "Whole", "Broken", "Whole with list", "Broken with list")
    for corpus in parser.parse_args().corpora:
        sentences = [s for document in read_documents(corpus) for s in document.sentences]
        for name, find_targets in (("names", find_names), ("nouns", find_nouns)):
            targets = list(map(find_targets, sentences))
            dictionary = UserDictionary(
                Entry(sentence.text[start:end])
                for sentence, spans in zip(sentences, targets)
                for start, end in spans
            )
            without_list = score_dictionary(sentences, targets, UserDictionary())
            with_list = score_dictionary(sentences, targets, dictionary)
            print_row(corpus, name, len(dictionary), *without_list, *with_list)


if __name__ == "__main__":
    main()
