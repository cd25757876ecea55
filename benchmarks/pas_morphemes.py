"""F1 and CPU time of tokenization, compared with MeCab without user dictionary or normalization.

python benchmarks/pas_morphemes.py kwdlc/id/split_for_pas/dev.id wac/id/dev.id
"""

import sys
import time
from collections.abc import Sequence

from pas_gan.pas.document.sentence import Morpheme, Sentence
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.text import mecab
from pas_gan.pas.text.morphology import analyze_morphemes

SYSTEM_TAGGER = mecab.create_tagger(None)


def analyze_with_mecab_only(text: str) -> list[Morpheme]:
    lines = mecab.run_tagger(SYSTEM_TAGGER, text.translate(mecab.TO_FULL_WIDTH))
    return [morpheme for line in lines for morpheme in mecab.parse_output_line(line)]


def extract_units(
    sentences: Sequence[Sequence[Morpheme]], with_pos: bool
) -> set[tuple[object, ...]]:
    return {
        (index, span, with_pos and morpheme.pos)
        for index, morphemes in enumerate(sentences)
        for span, morpheme in zip(Sentence("", morphemes, []).get_morpheme_spans(), morphemes)
    }


def main(corpora: list[str]) -> None:
    for corpus in corpora:
        sentences = list(read_corpus(corpus))
        texts, gold = [s.text for s in sentences], [s.morphemes for s in sentences]
        for analyze in (analyze_morphemes, analyze_with_mecab_only):
            mecab.parse_output_line.cache_clear()
            start = time.process_time()
            predicted = list(map(analyze, texts))
            microseconds = 1e6 * (time.process_time() - start) / len(texts)
            pairs = [
                (extract_units(gold, with_pos), extract_units(predicted, with_pos))
                for with_pos in (False, True)
            ]
            words, tagged = (200 * len(a & b) / (len(a) + len(b)) for a, b in pairs)
            print(f"{corpus} {analyze.__name__}: {words:.1f}, {tagged:.1f}, {microseconds:.0f} µs")


if __name__ == "__main__":
    main(sys.argv[1:])
