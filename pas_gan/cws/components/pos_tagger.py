"""The part-of-speech tagger: its dataset reader, network, model and export."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from allennlp.data import DatasetReader, Field, Instance, Vocabulary
from allennlp.models import Model
from allennlp.training.metrics import CategoricalAccuracy
from torch import Tensor, nn

from pas_gan.cws.components.segmenter.readers import TokenCounter, get_tokens
from pas_gan.cws.dictionary.general import concatenate_words, hash_spans
from pas_gan.cws.inference.pos_tagger import AMBIGUOUS, PosTagger, compute_word_features
from pas_gan.cws.text.characters import from_codes, normalize_codes, to_codes
from pas_gan.cws.text.corpus import mark_surnames, read_tagged_corpus

WORD_NAMESPACE, FEATURE_NAMESPACE, TAG_NAMESPACE = "pos_words", "pos_features", "pos_tags"
# The same words as `WORD_NAMESPACE`, with a higher `min_count`.
FREQUENT_WORD_NAMESPACE = "pos_common_words"
PADDING_ID, UNKNOWN_ID = 0, 1
_UNKNOWN_TAG_ID = -1


@cache
def _extract_tokens(word: str) -> tuple[str, ...]:
    """The vocabulary tokens of `word`: its normalised form, followed by its features."""
    spans = concatenate_words([word])
    features = compute_word_features(*spans, hash_spans(*spans))
    return from_codes(normalize_codes(to_codes(word))[0]), *map(str, features[:, 0].tolist())


class TaggedWordsField(Field):
    """One row per word: its id, its feature ids and its tag id. A padding row ends the sentence.

    A batch concatenates its sentences, so that they need not be padded to one length.
    """

    __slots__ = ["_rows", "tags", "words"]

    def __init__(self, words: Sequence[str], tags: Sequence[str]) -> None:
        self.words = [_extract_tokens(word) for word in words]
        self.tags = tags

    def count_vocab_items(self, counter: TokenCounter) -> None:
        for (word, *features), tag in zip(self.words, self.tags):
            counter[WORD_NAMESPACE][word] += 1
            counter[FREQUENT_WORD_NAMESPACE][word] += 1
            counter[TAG_NAMESPACE][tag] += 1
            for feature in features:
                counter[FEATURE_NAMESPACE][feature] += 1

    def index(self, vocab: Vocabulary) -> None:
        word_ids, feature_ids, tag_ids = map(
            vocab.get_token_to_index_vocabulary, (WORD_NAMESPACE, FEATURE_NAMESPACE, TAG_NAMESPACE)
        )
        rows = [
            [
                word_ids.get(word, UNKNOWN_ID),
                *[feature_ids.get(feature, UNKNOWN_ID) for feature in features],
                tag_ids.get(tag, _UNKNOWN_TAG_ID),
            ]
            for (word, *features), tag in zip(self.words, self.tags)
        ]
        self._rows = torch.tensor([*rows, [PADDING_ID] * len(rows[0])])

    def __len__(self) -> int:
        return len(self.words)

    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    def as_tensor(self, padding_lengths: dict[str, int]) -> Tensor:
        return self._rows

    def batch_tensors(self, tensor_list: list[Tensor]) -> Tensor:
        return torch.cat(tensor_list)


@DatasetReader.register("cws_tagged")
class CwsTaggedReader(DatasetReader):
    """Reads a corpus with a sentence or paragraph of space-separated `word/tag` on each line.

    # Parameters

    encoding : `str`, optional (default = `"utf-8"`)
        The corpus's encoding.
    """

    def __init__(self, encoding: str = "utf-8", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoding = encoding

    def _read(self, file_path: str) -> Iterator[Instance]:
        for sentence in read_tagged_corpus(file_path, self.encoding):
            yield self.text_to_instance([word for word, _ in sentence], mark_surnames(sentence))

    def text_to_instance(self, words: list[str], tags: list[str]) -> Instance:
        return Instance({"words": TaggedWordsField(words, tags)})


class WindowNetwork(nn.Module):
    """One hidden layer over a window of words, each the sum of word and feature embeddings."""

    def __init__(
        self,
        word_count: int,
        feature_count: int,
        tag_count: int,
        embedding_size: int,
        hidden_size: int,
        window_radius: int,
        dropout: float,
        word_dropout: float,
    ) -> None:
        super().__init__()
        self.window_radius = window_radius
        self.word_dropout = word_dropout
        self.words = nn.Embedding(word_count, embedding_size)
        self.features = nn.Embedding(feature_count, embedding_size)
        self.hidden = nn.Linear((2 * window_radius + 1) * embedding_size, hidden_size)
        self.output = nn.Linear(hidden_size, tag_count)
        self.dropout = nn.Dropout(dropout)
        nn.init.normal_(self.words.weight, std=0.01)
        nn.init.normal_(self.features.weight, std=0.03)

    def embed_words(self, word_ids: Tensor, feature_ids: Tensor) -> Tensor:
        """From shapes (words,) and (words, features) to (words, embedding_size)."""
        return self.words(word_ids) + self.features(feature_ids).sum(dim=1)

    def forward(self, word_ids: Tensor, feature_ids: Tensor) -> Tensor:
        """Tag logits for concatenated sentences, each of which ends with `PADDING_ID`."""
        is_word, radius = word_ids != PADDING_ID, self.window_radius
        if self.training:
            is_dropped = torch.rand(word_ids.shape, device=word_ids.device) < self.word_dropout
            word_ids = word_ids.masked_fill(is_dropped, UNKNOWN_ID)
        embeddings = self.dropout(self.embed_words(word_ids[is_word], feature_ids[is_word]))
        # Separate the sentences by `radius` zero vectors.
        indices = torch.arange(len(embeddings), device=word_ids.device)
        indices += radius * ((~is_word).cumsum(0)[is_word] + 1)
        padded = embeddings.new_zeros(int(indices[-1]) + radius + 1, embeddings.shape[1])
        padded[indices] = embeddings
        offsets = range(-radius, radius + 1)
        # Shape: (words, window_size * embedding_size)
        windows = torch.cat([padded.index_select(0, indices + offset) for offset in offsets], dim=1)
        return self.output(self.hidden(windows).relu())


@Model.register("window_pos_tagger")
class WindowPosTagger(Model):
    """A feed-forward tagger over a window of words (Collobert et al., 2011). Reports `accuracy`.

    # Parameters

    vocab : `Vocabulary`
        Has the namespaces `pos_words`, `pos_common_words`, `pos_features` and `pos_tags`.
    embedding_size : `int`, optional (default = `24`)
        The size of the word and feature embeddings.
    hidden_size : `int`, optional (default = `64`)
        The size of the hidden layer.
    reach : `int`, optional (default = `2`)
        The number of context words on each side.
    dropout : `float`, optional (default = `0.1`)
        The dropout rate of the embeddings.
    word_dropout : `float`, optional (default = `0.2`)
        The probability of replacing a word with the unknown token, which trains the model to tag
        unknown words from their features.
    sure_share : `float`, optional (default = `0.98`)
        In the exported tagger, a word of `pos_common_words` that has one tag in at least this
        fraction of its training occurrences gets that tag without running the network.
    """

    tag_counts: Tensor

    def __init__(
        self,
        vocab: Vocabulary,
        embedding_size: int = 24,
        hidden_size: int = 64,
        reach: int = 2,
        dropout: float = 0.1,
        word_dropout: float = 0.2,
        sure_share: float = 0.98,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        word_count = vocab.get_vocab_size(WORD_NAMESPACE)
        tag_count = vocab.get_vocab_size(TAG_NAMESPACE)
        self.network = WindowNetwork(
            word_count,
            vocab.get_vocab_size(FEATURE_NAMESPACE),
            tag_count,
            embedding_size,
            hidden_size,
            reach,
            dropout,
            word_dropout,
        )
        self.sure_share = sure_share
        self.register_buffer("tag_counts", torch.zeros(word_count, tag_count))
        self.accuracy = CategoricalAccuracy()

    def forward(self, words: Tensor) -> dict[str, Tensor]:
        logits = self.network(words[:, 0], words[:, 1:-1])
        rows = words[words[:, 0] != PADDING_ID]
        gold_tags = rows[:, -1]
        if self.training:
            indices = rows[:, 0], gold_tags
            self.tag_counts.index_put_(indices, logits.new_ones(()), accumulate=True)
        self.accuracy(logits, gold_tags)
        # An out-of-vocabulary tag counts as an error, but is masked out of the loss.
        loss = nn.functional.cross_entropy(logits, gold_tags, ignore_index=_UNKNOWN_TAG_ID)
        return {"loss": loss}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return {"accuracy": self.accuracy.get_metric(reset)}

    @torch.no_grad()
    def export(self, archive: Any | None = None) -> PosTagger:
        """For `pas-gan export`: the NumPy tagger, with each known word's embedding precomputed."""
        network, vocab = self.network.cpu(), self.vocab
        words = get_tokens(vocab, WORD_NAMESPACE)
        spans = concatenate_words(words)
        keys = hash_spans(*spans)
        id_by_feature = vocab.get_token_to_index_vocabulary(FEATURE_NAMESPACE)
        features = compute_word_features(*spans, keys).T
        feature_ids = [
            id_by_feature.get(str(feature), UNKNOWN_ID) for feature in features.ravel().tolist()
        ]
        word_embeddings = network.embed_words(
            torch.arange(len(words)) + UNKNOWN_ID + 1,
            torch.tensor(feature_ids, dtype=torch.long).view(features.shape),
        )
        return PosTagger(
            list(vocab.get_token_to_index_vocabulary(TAG_NAMESPACE)),
            keys,
            torch.cat([network.words.weight[UNKNOWN_ID, None], word_embeddings]).numpy(),
            np.array([AMBIGUOUS, *self._find_unambiguous_tags(words)], np.int16),
            np.array(list(map(int, get_tokens(vocab, FEATURE_NAMESPACE))), np.uint32),
            network.features.weight[UNKNOWN_ID:].detach().numpy(),
            network.hidden.weight.T.contiguous().numpy(),
            network.hidden.bias.detach().numpy(),
            network.output.weight.T.contiguous().numpy(),
            network.output.bias.detach().numpy(),
        )

    def _find_unambiguous_tags(self, words: list[str]) -> list[int]:
        """The tag id of each frequent word that reaches `sure_share`."""
        frequent_words = set(get_tokens(self.vocab, FREQUENT_WORD_NAMESPACE))
        counts = self.tag_counts[UNKNOWN_ID + 1 :]
        max_counts, tag_ids = counts.max(dim=1)
        mask = (max_counts >= self.sure_share * counts.sum(dim=1)) & (max_counts > 0)
        return [
            tag_id if is_unambiguous and word in frequent_words else AMBIGUOUS
            for word, tag_id, is_unambiguous in zip(words, tag_ids.tolist(), mask.tolist())
        ]
