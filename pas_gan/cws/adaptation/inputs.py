"""Read and validate adaptation data: raw text, segmented corpora and user dictionaries."""

import heapq
import random
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from pas_gan.cws.text.batch import batch_lines, split_into_chunks
from pas_gan.cws.text.characters import HAN, normalize_codes, to_codes
from pas_gan.cws.text.corpus import read_numbered_sentences
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, get_display_name
from pas_gan.io.terminal import get_logger
from pas_gan.io.word_lists import Entry, read_entries

logger = get_logger(__name__)

# Longer raw text is sampled, which bounds the time and memory of distillation.
MAX_SAMPLE_CHARACTERS = 5_000_000
_BLOCK_SIZE = 1 << 18

_HAN_CHARACTER = re.compile("[\u2e80-\u2fdf\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# Raw text is Chinese if it reaches either limit.
_MIN_HAN_FRACTION, _MIN_HAN_COUNT = 0.05, 8_000
# Japanese has about as many hiragana as Han characters; Chinese that quotes it has far fewer.
_MAX_HIRAGANA_PER_HAN = 0.3

_HAN_RUN = re.compile("[\u3400-\u9fff]+")
_UNSEGMENTED_CLAUSES = re.compile("[\u3400-\u9fff]{2}[，。；！？][\u3400-\u9fff]{2}")
_TAGGED_WORD = re.compile(r".*[\u3400-\u9fff][/_][A-Za-z]+")
# In every segmentation standard, the mean word length is below two Han characters.
_MAX_MEAN_WORD_LENGTH = 3.2
_MAX_SINGLE_WORD_LINE_LENGTH = 11
# A shorter corpus may consist of single-character words by chance.
_MIN_CHARACTER_SPLIT_WORDS = 50

type EncodingResolver = Callable[[StrPath], str]


class LabelledSentence(NamedTuple):
    """A segmented sentence, and its location for messages."""

    words: list[str]
    file_name: str
    line_number: int


def filter_chinese_lines(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines with Han characters, then raise `InputError` if the text is not Chinese."""
    character_count = han_count = hiragana_count = 0
    for block in batch_lines(chain.from_iterable(map(split_into_chunks, lines)), _BLOCK_SIZE):
        codes = to_codes("".join(block))
        character_count += len(codes)
        han_count += count_han_characters(block)
        hiragana_count += int(np.count_nonzero((codes >= ord("ぁ")) & (codes <= ord("ゖ"))))
        yield from filter(_HAN_CHARACTER.search, block)
    if not han_count or han_count < min(_MIN_HAN_FRACTION * character_count, _MIN_HAN_COUNT):
        raise InputError(
            f"only {han_count:,} of the raw text's {character_count:,} characters are Chinese. "
            "For CSV or JSON Lines, give --input-format and --column"
        )
    if hiragana_count > _MAX_HIRAGANA_PER_HAN * han_count:
        raise InputError(
            f"the raw text is Japanese ({hiragana_count:,} hiragana, {han_count:,} Han "
            "characters), expected Chinese"
        )


def sample_chinese_lines(lines: Iterable[str]) -> list[str]:
    """A seeded reservoir sample of `filter_chinese_lines`, in input order."""
    rng = random.Random(0)
    # A min-heap of (priority, input offset, line).
    reservoir: list[tuple[float, int, str]] = []
    sample_size = input_size = 0
    min_priority = 0.0
    for line in filter_chinese_lines(lines):
        input_size += len(line)
        if (priority := rng.random()) >= min_priority:
            line = line[:MAX_SAMPLE_CHARACTERS]
            heapq.heappush(reservoir, (priority, input_size, line))
            sample_size += len(line)
            while sample_size > MAX_SAMPLE_CHARACTERS:
                min_priority, _, evicted_line = heapq.heappop(reservoir)
                sample_size -= len(evicted_line)
    if sample_size < input_size:
        logger.info(f"training on a random sample: {sample_size:,} of {input_size:,} characters")
    return [line for _, _, line in sorted(reservoir, key=itemgetter(1))]


def count_han_characters(lines: Iterable[str]) -> int:
    block_types = (
        normalize_codes(to_codes("".join(block)))[1] for block in batch_lines(lines, _BLOCK_SIZE)
    )
    return sum(int(np.count_nonzero(types == HAN)) for types in block_types)


def _get_default_encoding(path: StrPath) -> str:
    return "utf-8"


def read_user_dictionaries(
    paths: Iterable[StrPath], get_encoding: EncodingResolver = _get_default_encoding
) -> list[Entry]:
    """The entries of all `paths`, in order."""
    return [entry for path in paths for entry in read_entries(path, get_encoding(path))]


def read_source_corpora(
    paths: Iterable[StrPath], get_encoding: EncodingResolver = _get_default_encoding
) -> list[list[str]]:
    """The sentences of all `paths`. Each file must be segmented."""
    return [sentence.words for path in paths for sentence in _read_corpus(path, get_encoding(path))]


def read_corrections(
    paths: Iterable[StrPath], get_encoding: EncodingResolver = _get_default_encoding
) -> list[LabelledSentence]:
    """The sentences of all `paths`. The model will reproduce each, so each must be segmented."""
    sentences = [sentence for path in paths for sentence in _read_corpus(path, get_encoding(path))]
    for words, file_name, line_number in sentences:
        is_single_long_word = (
            len(words) == 1 and sum(_get_han_run_lengths(words)) > _MAX_SINGLE_WORD_LINE_LENGTH
        )
        if is_single_long_word or any(map(_UNSEGMENTED_CLAUSES.search, words)):
            message = "this line is not segmented: put a space between words"
            raise InputError(message, file_name, line_number)
    return sentences


def _read_corpus(path: StrPath, encoding: str) -> list[LabelledSentence]:
    file_name = get_display_name(path)
    sentences = [
        LabelledSentence(words, file_name, line_number)
        for line_number, words in read_numbered_sentences(path, encoding)
    ]
    _validate_segmentation([sentence.words for sentence in sentences], file_name)
    return sentences


def _validate_segmentation(sentences: list[list[str]], file_name: str) -> None:
    all_words = list(chain.from_iterable(sentences))
    lengths = _get_han_run_lengths(all_words)
    has_no_spaces = all(len(words) == 1 and not words[0].isalnum() for words in sentences)
    if not lengths:
        message = "contains no Chinese words"
    elif 2 * sum(bool(_TAGGED_WORD.fullmatch(word)) for word in all_words) > len(lengths):
        message = "has a tag after each word; remove the tags"
    elif sum(lengths) > _MAX_MEAN_WORD_LENGTH * len(lengths) or has_no_spaces:
        message = "is not segmented: put a space between words (a word list is for --user-dict)"
    elif max(lengths) == 1 and len(lengths) >= _MIN_CHARACTER_SPLIT_WORDS:
        message = "has a space after every character, expected spaces only between words"
    else:
        return
    raise InputError(message, file_name)


def _get_han_run_lengths(words: Iterable[str]) -> list[int]:
    return [len(run) for word in words for run in _HAN_RUN.findall(word)]
