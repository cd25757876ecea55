"""Token embedders for normalised code points, of shape (batch_size, length) and zero-padded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from allennlp.common import FromParams
from allennlp.data import Vocabulary
from allennlp.modules import TokenEmbedder
from torch import Tensor, nn
from torch.nn import functional

from pas_gan.cws.components.segmenter.readers import (
    BIGRAM_NAMESPACE,
    CHARACTER_NAMESPACE,
    get_tokens,
)
from pas_gan.cws.dictionary.general import (
    CATEGORY_FEATURES,
    MAX_LOOKUP_LENGTH,
    WORD_POSITIONS,
    CategoryDictionary,
    extend_key,
    read_dictionary,
)
from pas_gan.cws.inference.gcnn_model import compute_bigram_keys, compute_ngram_key
from pas_gan.cws.text.characters import BLANK


def _find_rows(sorted_keys: Tensor, keys: Tensor) -> Tensor:
    """The index of each key in `sorted_keys`, or 0 if it is absent."""
    rows = torch.searchsorted(sorted_keys, keys.contiguous()).clamp(max=len(sorted_keys) - 1)
    return rows * (sorted_keys[rows] == keys)


class NgramEmbedding(nn.Module):
    """An embedding that is looked up by n-gram key. Unknown n-grams get the zero vector.

    Vectors are initialised to zero and dropout zeroes whole vectors, so that the network is
    trained on the input that unknown n-grams give.
    """

    keys: Tensor

    def __init__(self, ngrams: Sequence[str], dim: int, dropout: float) -> None:
        super().__init__()
        keys = torch.tensor([-1, *sorted(map(compute_ngram_key, ngrams))])
        self.register_buffer("keys", keys, persistent=False)
        self.weight = nn.Parameter(torch.zeros(len(keys), dim))
        self.dropout = dropout

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)

    def forward(self, keys: Tensor) -> Tensor:
        if not self.weight.size(1):
            # The backward pass of a zero-width embedding reads illegal memory on some GPUs.
            return self.weight.new_zeros(*keys.shape, 0) + self.weight.sum()
        rows = _find_rows(self.keys, keys)
        if self.training:
            rows = rows * (torch.rand(rows.shape, device=rows.device) >= self.dropout)
        return functional.embedding(rows, self.weight, padding_idx=0)

    def add_ngrams(self, ngrams: Sequence[str]) -> None:
        """Add a trainable zero vector for each of `ngrams` that has no vector yet."""
        keys = torch.cat(
            [self.keys, self.keys.new_tensor(list(map(compute_ngram_key, ngrams)))]
        ).unique()
        if len(keys) > len(self.keys):
            vectors = self.get_vectors(keys)
            self.keys, self.weight = keys, nn.Parameter(vectors, self.weight.requires_grad)

    def get_vectors(self, keys: Tensor) -> Tensor:
        """The vectors of `keys`, without dropout or gradient."""
        return self.weight.detach()[_find_rows(self.keys, keys.to(self.keys.device))]


class DictionaryFeatureEmbedding(nn.Module):
    """Embeds each character by the dictionary words that cover it.

    Each such word adds one vector for its frequency band and one for its tag, both specific to the
    word's length and the character's offset in it. The dictionary is part of the state dict.
    """

    keys: Tensor
    categories: Tensor
    category_features: Tensor
    word_positions: Tensor

    def __init__(self, dictionary: CategoryDictionary, dim: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("keys", torch.from_numpy(dictionary.keys))
        self.register_buffer("categories", torch.from_numpy(dictionary.categories))
        category_features = torch.tensor(CATEGORY_FEATURES).float()
        self.register_buffer("category_features", category_features, persistent=False)
        word_positions = torch.tensor(WORD_POSITIONS).T.contiguous()
        self.register_buffer("word_positions", word_positions, persistent=False)
        self.weight = nn.Parameter(
            torch.zeros(len(WORD_POSITIONS), CATEGORY_FEATURES.shape[1], dim)
        )
        self.dropout = dropout

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)

    def forward(self, codes: Tensor) -> Tensor:
        length = codes.size(1)
        padded_codes = functional.pad(codes, (0, MAX_LOOKUP_LENGTH), value=BLANK)
        keys = [torch.ones_like(codes)]
        for offset in range(MAX_LOOKUP_LENGTH):
            keys.append(extend_key(keys[-1], padded_codes[:, offset : offset + length]))
        # The words that start at each character. Shape: (batch_size, length, word lengths)
        categories = self.categories[_find_rows(self.keys, torch.stack(keys[1:], dim=-1))].long()
        if self.training:
            is_kept = torch.rand(categories.shape, device=codes.device) >= self.dropout
            categories = categories * is_kept
        word_lengths, offsets = self.word_positions
        starts = torch.arange(length, device=codes.device)[:, None] - offsets + MAX_LOOKUP_LENGTH
        # The words that cover each character. Shape: (batch_size, length, word positions)
        categories = functional.pad(categories, (0, 0, MAX_LOOKUP_LENGTH, 0))[
            :, starts, word_lengths - 1
        ]
        return self.category_features[categories].flatten(2) @ self.weight.flatten(0, 1)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        """Resize the buffers to the stored dictionary, whose size is not in the config."""
        for name in ("keys", "categories"):
            if prefix + name in state_dict:
                setattr(self, name, getattr(self, name).new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *args)


@dataclass
class DictionaryConfig(FromParams):
    """The `dictionary` argument of an embedder.

    # Parameters

    pretrained_file : `str`, optional (default = `None`)
        A dictionary in jieba's format. AllenNLP removes keys with this name when it loads an
        archive, which then takes the dictionary from its weights.
    dropout : `float`, optional (default = `0.15`)
        The fraction of matches to drop in training, since a new domain has more unknown words.
    """

    pretrained_file: str | None = None
    dropout: float = 0.15

    def build_embedding(self, dim: int) -> DictionaryFeatureEmbedding:
        entries = read_dictionary(self.pretrained_file) if self.pretrained_file else []
        return DictionaryFeatureEmbedding(
            CategoryDictionary.from_entries(entries), dim, self.dropout
        )


class CharacterBigramEmbedding(nn.Module):
    """Concatenates the embeddings of each character and of the bigram that starts at it."""

    def __init__(
        self,
        characters: NgramEmbedding,
        bigrams: NgramEmbedding,
        words: DictionaryFeatureEmbedding | None = None,
    ) -> None:
        super().__init__()
        self.characters = characters
        self.bigrams = bigrams
        self.words = words

    def forward(self, codes: Tensor) -> Tensor:
        next_codes = functional.pad(codes[:, 1:], (0, 1), value=BLANK)
        embeddings = torch.cat(
            [self.characters(codes), self.bigrams(compute_bigram_keys(codes, next_codes))], dim=-1
        )
        return embeddings if self.words is None else embeddings + self.words(codes)


@TokenEmbedder.register("character_bigram")
class CharacterBigramEmbedder(TokenEmbedder):
    """Character and character-bigram embeddings, trained from scratch.

    # Parameters

    vocab : `Vocabulary`
        Has the namespaces `characters` and `bigrams`.
    character_dim : `int`
        The size of a character embedding.
    bigram_dim : `int`
        The size of a bigram embedding. 0 disables bigrams.
    character_dropout : `float`, optional (default = `0.0`)
        The probability of zeroing a whole character embedding.
    bigram_dropout : `float`, optional (default = `0.0`)
        The probability of zeroing a whole bigram embedding.
    dictionary : `DictionaryConfig`, optional (default = `None`)
        Adds embeddings of the dictionary words that cover each character.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        character_dim: int,
        bigram_dim: int,
        character_dropout: float = 0.0,
        bigram_dropout: float = 0.0,
        dictionary: DictionaryConfig | None = None,
    ) -> None:
        super().__init__()
        self._output_dim = character_dim + bigram_dim
        characters = get_tokens(vocab, CHARACTER_NAMESPACE)
        self.network = CharacterBigramEmbedding(
            NgramEmbedding(characters, character_dim, character_dropout),
            NgramEmbedding(get_tokens(vocab, BIGRAM_NAMESPACE), bigram_dim, bigram_dropout),
            dictionary.build_embedding(self._output_dim) if dictionary else None,
        )

    def extend_vocab(self, extended_vocab: Vocabulary, **kwargs: Any) -> None:
        """AllenNLP calls this when an archive is fine-tuned with a larger vocabulary."""
        self.network.characters.add_ngrams(get_tokens(extended_vocab, CHARACTER_NAMESPACE))
        self.network.bigrams.add_ngrams(get_tokens(extended_vocab, BIGRAM_NAMESPACE))

    def get_output_dim(self) -> int:
        return self._output_dim

    def forward(self, codes: Tensor) -> Tensor:
        return self.network(codes)


class CharacterTransformer(nn.Module):
    """Runs a BERT-style Hugging Face encoder with exactly one token per character."""

    keys: Tensor
    token_ids: Tensor

    def __init__(
        self, transformer: Any, tokenizer: Any, words: DictionaryFeatureEmbedding | None = None
    ) -> None:
        super().__init__()
        self.transformer = transformer
        self.words = words
        character_tokens = sorted(
            (ord(token), token_id)
            for token, token_id in tokenizer.get_vocab().items()
            if len(token) == 1
        )
        keys, token_ids = zip((-1, tokenizer.unk_token_id), *character_tokens)
        self.register_buffer("keys", torch.tensor(keys), persistent=False)
        self.register_buffer("token_ids", torch.tensor(token_ids), persistent=False)
        self._cls_id, self._sep_id = tokenizer.cls_token_id, tokenizer.sep_token_id

    def forward(self, codes: Tensor) -> Tensor:
        # Shape: (batch_size, 1)
        sep_indices = (codes != BLANK).sum(dim=1, keepdim=True) + 1
        ids = self.token_ids[_find_rows(self.keys, codes)]
        # Shape: (batch_size, length + 2)
        ids = functional.pad(ids, (1, 1), value=self._cls_id).scatter(1, sep_indices, self._sep_id)
        mask = torch.arange(ids.size(1), device=ids.device) <= sep_indices
        embeddings = self.transformer.get_input_embeddings()(ids)
        if self.words is not None:
            embeddings = embeddings + functional.pad(self.words(codes), (0, 0, 1, 1))
        return self.transformer(inputs_embeds=embeddings, attention_mask=mask.long())[0][:, 1:-1]


@TokenEmbedder.register("character_transformer")
class CharacterTransformerEmbedder(TokenEmbedder):
    """A pretrained BERT-style encoder (Devlin et al., 2019), with frozen input embeddings.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    num_layers : `int`, optional (default = `None`)
        The number of layers to keep, counted from the input. By default, all.
    dictionary : `DictionaryConfig`, optional (default = `None`)
        Adds embeddings of the dictionary words that cover each character to the encoder's input.
    """

    def __init__(
        self,
        model_name: str,
        num_layers: int | None = None,
        dictionary: DictionaryConfig | None = None,
    ) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        super().__init__()
        config = AutoConfig.from_pretrained(model_name)
        if num_layers is not None:
            config.num_hidden_layers = min(config.num_hidden_layers, num_layers)
        # On short windows, fused attention and attention dropout only slow training down.
        config._attn_implementation = "eager"
        config.attention_probs_dropout_prob = 0.0
        transformer = AutoModel.from_pretrained(model_name, config=config, dtype=torch.float32)
        transformer.train()
        transformer.pooler = None
        # Frozen, so that characters absent from the training data stay comparable to the others.
        input_embeddings = transformer.get_input_embeddings().requires_grad_(False)
        self.network = CharacterTransformer(
            transformer,
            AutoTokenizer.from_pretrained(model_name),
            dictionary.build_embedding(input_embeddings.embedding_dim) if dictionary else None,
        )
        self._output_dim = config.hidden_size

    def get_output_dim(self) -> int:
        return self._output_dim

    def forward(self, codes: Tensor) -> Tensor:
        return self.network(codes)
