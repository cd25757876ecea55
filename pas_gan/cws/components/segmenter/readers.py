"""Dataset readers for segmented corpora and for raw text, and their fields.

A field holds code points, which the embedders look up themselves, so it needs no indexing.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import Any

import numpy as np
import torch
from allennlp.data import DatasetReader, Instance, TextFieldTensors, Vocabulary
from allennlp.data.fields import MetadataField, SequenceField
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from pas_gan.cws.inference.crf import boundaries_to_tags
from pas_gan.cws.text.batch import (
    CharacterBatch,
    WordSpans,
    batch_lines,
    build_labelled_batch,
    split_into_windows,
)
from pas_gan.cws.text.characters import from_codes, restore_variants, to_half_width
from pas_gan.cws.text.corpus import parse_raw_lines, parse_segmented_lines, require_nonempty
from pas_gan.io.lines import START_POSITION, LineReader, open_lines
from pas_gan.training import SeekableReader

CHARACTER_NAMESPACE, BIGRAM_NAMESPACE, WORD_NAMESPACE = "characters", "bigrams", "words"
# This namespace exists only if the reader had `simplify`. The model reads the setting from its
# vocabulary, so the two cannot disagree.
SIMPLIFY_NAMESPACE = "folding"
_SENTENCES_PER_GROUP = 1000

type TokenCounter = dict[str, dict[str, int]]


def get_tokens(vocab: Vocabulary, namespace: str) -> list[str]:
    """The tokens of `namespace`, without AllenNLP's padding and unknown tokens."""
    return list(vocab.get_token_to_index_vocabulary(namespace))[2:]


def get_codes(tokens: TextFieldTensors) -> Tensor:
    """The code points of a batched `CharactersField`. Shape: (batch_size, length)"""
    return tokens[CHARACTER_NAMESPACE]["codes"]


def get_path_list(paths: str | list[str]) -> list[str]:
    return paths if isinstance(paths, list) else [str(paths)]


class _IntegerSequenceField(SequenceField):
    __slots__ = ["values"]

    def __init__(self, values: np.ndarray) -> None:
        self.values = values.astype(np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def sequence_length(self) -> int:
        return len(self)

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Tensor:
        return torch.from_numpy(self.values)

    def batch_tensors(self, tensor_list: list[Tensor]) -> Any:
        return pad_sequence(tensor_list, batch_first=True)


class CharactersField(_IntegerSequenceField):
    """Normalised code points, batched like a `TextField` so that stock models accept them."""

    __slots__ = ["is_simplified"]

    def __init__(self, codes: np.ndarray, is_simplified: bool = True) -> None:
        super().__init__(codes)
        self.is_simplified = is_simplified

    def count_vocab_items(self, counter: TokenCounter) -> None:
        if self.is_simplified:
            counter[SIMPLIFY_NAMESPACE]["simplified"] += 1
        text = from_codes(self.values)
        character_counts, bigram_counts = counter[CHARACTER_NAMESPACE], counter[BIGRAM_NAMESPACE]
        for character in text:
            character_counts[character] += 1
        for start in range(len(text) - 1):
            bigram_counts[text[start : start + 2]] += 1

    def batch_tensors(self, tensor_list: list[Tensor]) -> TextFieldTensors:
        return {CHARACTER_NAMESPACE: {"codes": super().batch_tensors(tensor_list)}}


class TagsField(_IntegerSequenceField):
    """BMES tag indices. `words` are added to the vocabulary, for the OOV metrics and the miner."""

    __slots__ = ["words"]

    def __init__(self, tags: np.ndarray, words: Sequence[str]) -> None:
        super().__init__(tags)
        self.words = words

    def count_vocab_items(self, counter: TokenCounter) -> None:
        for word in self.words:
            counter[WORD_NAMESPACE][to_half_width(word)] += 1


class _CwsReader(SeekableReader):
    """Reads one file or a list of files, and can resume after any instance."""

    def __init__(
        self,
        encoding: str = "utf-8",
        whole_lines: bool = False,
        simplify: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoding = encoding
        self.whole_lines = whole_lines
        self.simplify = simplify

    def text_to_instance(self, text: str, gold: list[str] | None = None) -> Instance:
        fields = {"text": text} if gold is None else {"text": text, "gold": gold}
        return Instance({name: MetadataField(value) for name, value in fields.items()})

    def read_after(self, path: str | list[str], position: Any) -> Iterator[tuple[Instance, Any]]:
        """A position is (file index, start of a group in the file, instances read from it)."""
        first_index, group_start, skip_count = position or (0, START_POSITION, 0)
        for index, file in enumerate(get_path_list(path)[first_index:], start=first_index):
            with open_lines(file, self.encoding, group_start) as lines:
                for group in require_nonempty(self._read_groups(lines, file), file):
                    for count, instance in islice(enumerate(group, start=1), skip_count, None):
                        yield instance, (index, group_start, count)
                    group_start, skip_count = lines.get_position(), 0
            group_start = START_POSITION

    def _make_characters_field(
        self, batch: CharacterBatch, start: int, end: int
    ) -> CharactersField:
        codes = batch.normalized_codes[start:end]
        if not self.simplify:
            codes = restore_variants(codes, batch.codes[start:end])
        return CharactersField(codes, self.simplify)

    def _read_groups(self, lines: LineReader, file: str) -> Iterator[Iterable[Instance]]:
        """Yield the instances of a group of lines at a time, without reading past the group."""
        raise NotImplementedError


@DatasetReader.register("cws_bmes")
class CwsBmesReader(_CwsReader):
    """Reads a segmented corpus: space-separated words, or a character and its BMES tag per line.

    # Parameters

    encoding : `str`, optional (default = `"utf-8"`)
        The corpus's encoding.
    whole_lines : `bool`, optional (default = `False`)
        If false, for training, an instance is a window of a line, with `tokens` and `tags`.
        If true, for evaluation and prediction, it is a line, with `text` and `gold`.
    simplify : `bool`, optional (default = `True`)
        Whether Traditional characters are normalised to Simplified, also at inference.
    """

    def _read_groups(self, lines: LineReader, file: str) -> Iterator[Iterable[Instance]]:
        sentences = (
            words for _, words in parse_segmented_lines(lines, file, lines.next_line_number)
        )
        return map(self._make_instances, batched(sentences, _SENTENCES_PER_GROUP))

    def _make_instances(self, sentences: Sequence[list[str]]) -> Iterator[Instance]:
        if self.whole_lines:
            yield from (self.text_to_instance("".join(words), words) for words in sentences)
            return
        batch, boundaries = build_labelled_batch(sentences)
        spans = WordSpans.from_boundaries(batch, boundaries)
        for start, end, _, _ in split_into_windows(batch):
            words = spans.select_range(start, end).get_words()
            tokens = self._make_characters_field(batch, start, end)
            tags = TagsField(boundaries_to_tags(boundaries[start:end]), words)
            yield Instance({"tokens": tokens, "tags": tags})


@DatasetReader.register("cws_raw")
class CwsRawReader(_CwsReader):
    """Reads unsegmented text.

    # Parameters

    encoding : `str`, optional (default = `"utf-8"`)
        The text's encoding.
    whole_lines : `bool`, optional (default = `False`)
        If false, for training, an instance is a window of a line, with `tokens`.
        If true, for prediction, it is a line, with `text`.
    simplify : `bool`, optional (default = `True`)
        Whether Traditional characters are normalised to Simplified, also at inference.
    """

    def _read_groups(self, lines: LineReader, file: str) -> Iterator[Iterable[Instance]]:
        return map(self._make_instances, batch_lines(parse_raw_lines(lines)))

    def _make_instances(self, lines: list[str]) -> Iterator[Instance]:
        if self.whole_lines:
            yield from map(self.text_to_instance, lines)
            return
        batch = CharacterBatch.from_lines(lines)
        for start, end, _, _ in split_into_windows(batch):
            yield Instance({"tokens": self._make_characters_field(batch, start, end)})
