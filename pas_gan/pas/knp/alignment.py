"""Align the base phrases of a predicted parse with those of the gold parse of the same text.

Character offsets here do not count whitespace, which some tools drop.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from pas_gan.pas.document.schema import FIRST_PHRASE
from pas_gan.pas.document.sentence import Sentence, Span, find_content_word

# Identifies a candidate in any parse: a phrase's span, or an index below `FIRST_PHRASE`.
type CandidateKey = Span | int


def remove_whitespace(sentence: Sentence) -> str:
    """Return the text of `sentence` without whitespace."""
    return "".join(sentence.text.split())


def get_sentence_offsets(sentences: Sequence[Sentence]) -> list[int]:
    """Return the character offset of each sentence, followed by the total character count."""
    return list(accumulate([len(remove_whitespace(sentence)) for sentence in sentences], initial=0))


def get_phrase_offsets(sentences: Sequence[Sentence]) -> list[int]:
    """Return the document-level index of each sentence's first phrase, then the phrase count."""
    return list(accumulate([len(sentence.phrases) for sentence in sentences], initial=0))


def get_candidate_keys(sentence: Sentence, start: int = 0) -> list[CandidateKey]:
    """Return the key of each candidate of the sentence task. `start` is the sentence's offset."""
    return [*range(FIRST_PHRASE), *sentence.get_alignment_spans(start)]


def align_phrases(parse: Sequence[Sentence], gold: Sequence[Sentence]) -> list[int]:
    """Return the document-level index of the gold phrase for each phrase of `parse`.

    It is the gold phrase with the same span, or else the one in which the content word ends.
    """
    offsets, gold_offsets = get_sentence_offsets(parse), get_sentence_offsets(gold)
    if offsets[-1] != gold_offsets[-1]:
        raise ValueError(f"parse has {offsets[-1]} characters, but gold has {gold_offsets[-1]}")
    spans, gold_spans = _get_document_spans(parse, offsets), _get_document_spans(gold, gold_offsets)
    if spans == gold_spans:
        return list(range(len(spans)))
    gold_index_by_span = {span: index for index, span in enumerate(gold_spans)}
    gold_starts = [start for start, _ in gold_spans]
    phrases = [(sentence, index) for sentence in parse for index in range(len(sentence.phrases))]
    return [
        gold_index_by_span[span]
        if span in gold_index_by_span
        else bisect_right(gold_starts, span[0] + max(_find_content_end(*phrase), 1) - 1) - 1
        for span, phrase in zip(spans, phrases)
    ]


def _get_document_spans(sentences: Sequence[Sentence], offsets: list[int]) -> list[Span]:
    return [
        span
        for sentence, offset in zip(sentences, offsets)
        for span in sentence.get_alignment_spans(offset)
    ]


def _find_content_end(sentence: Sentence, phrase: int) -> int:
    """Return the offset, within the phrase, of the end of its content word or compound noun."""
    start, end = sentence.phrases[phrase][:2]
    morphemes, last = sentence.morphemes, find_content_word(sentence, phrase)
    while last + 1 < end and morphemes[last].pos == morphemes[last + 1].pos == "名詞":
        last += 1
    return sum(len("".join(morpheme.surface.split())) for morpheme in morphemes[start : last + 1])
