"""The parser's dataset reader and its label field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from allennlp.data import DatasetReader, Instance, Vocabulary
from allennlp.data.fields import MetadataField

from pas_gan.pas.components.morphemes import (
    MorphemeReader,
    build_morpheme_field,
    count_retagger_items,
    index_pos_tags,
)
from pas_gan.pas.document.sentence import Morpheme, Sentence
from pas_gan.pas.features.parser import (
    IGNORE_INDEX,
    ParseLabels,
    batch_phrase_spans,
    project_labels,
)
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.text.morphology import analyze_morphemes


@dataclass
class ParsingExample:
    """The input `sentence`, and its `gold` parse, whose tokenization may differ."""

    sentence: Sentence
    gold: Sentence | None = None

    def to_json(self) -> dict[str, Any]:
        return {"id": self.sentence.id, "text": self.sentence.text}


class ParseLabelsField(MetadataField):
    """Batches `ParseLabels` into padded tensors, and counts the `Retagger`'s vocabulary items."""

    __slots__ = ["_gold_morphemes", "_tag_ids"]

    def __init__(self, labels: ParseLabels, gold_morphemes: Sequence[Morpheme]) -> None:
        super().__init__(labels)
        self._gold_morphemes = gold_morphemes
        self._tag_ids: list[int] = []

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        labels = self.metadata
        count_retagger_items(labels.tags, labels.corrections, self._gold_morphemes, counter)

    def index(self, vocab: Vocabulary) -> None:
        self._tag_ids = index_pos_tags(self.metadata.tags, vocab)

    def as_tensor(self, padding_lengths: dict[str, int]) -> ParseLabels:
        return self.metadata._replace(tags=self._tag_ids)

    def batch_tensors(self, tensor_list: list[ParseLabels]) -> dict[str, torch.Tensor]:
        spans = batch_phrase_spans([labels.phrase_spans for labels in tensor_list])
        batch = {"phrase_spans": torch.from_numpy(spans)}
        for name in ("boundaries", "tags", "heads", "dependency_types"):
            rows = [getattr(labels, name) for labels in tensor_list]
            length = max(map(len, rows))
            batch[name] = torch.tensor([row + [IGNORE_INDEX] * (length - len(row)) for row in rows])
        return batch


@DatasetReader.register("knp_parses")
class KnpParsesReader(MorphemeReader):
    """Reads the phrases, POS tags and dependencies of a KNP corpus, one sentence per instance.

    # Parameters

    gold_morphemes : `bool`, optional (default = `False`)
        Whether the input is the corpus's tokenization. Otherwise it is MeCab's, and the labels are
        projected onto it by character offset.
    token_indexers, encoding :
        As in `MorphemeReader`.
    """

    def __init__(self, gold_morphemes: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._uses_gold_morphemes = gold_morphemes

    def _read(self, file_path: Any) -> Iterator[Instance]:
        for gold in read_corpus(file_path, self.encoding):
            if morphemes := gold.morphemes:
                if not self._uses_gold_morphemes:
                    morphemes = analyze_morphemes(gold.text)
                yield self.text_to_instance(Sentence(gold.id, morphemes, []), gold)

    def text_to_instance(self, sentence: Sentence, gold: Sentence | None = None) -> Instance:
        example = MetadataField(ParsingExample(sentence, gold))
        instance = Instance({"morphemes": build_morpheme_field(sentence), "examples": example})
        if gold is not None:
            labels = project_labels(gold, sentence.morphemes)
            instance.add_field("labels", ParseLabelsField(labels, gold.morphemes))
        return instance
