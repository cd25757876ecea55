"""Pretrained transformer encoders over morphemes: subword indexers and their embedder.

AllenNLP's `pretrained_transformer_mismatched` indexer and embedder call tokenizer methods that
transformers has removed. The classes here are registered under the same name, with the same
arguments and state-dict keys, so configs and archives that name them keep working.
"""

from typing import Any

import torch
from allennlp.common import cached_transformers
from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.token_indexers.token_indexer import IndexedTokenList
from allennlp.modules import ScalarMix, TokenEmbedder
from allennlp.nn.util import batched_span_select
from overrides import overrides
from transformers import AutoConfig

from pas_gan.pas.features.subwords import TOKENIZATION_UNITS, SubwordAligner
from pas_gan.pas.inference.transformer import SegmentEncoder

_SUB_TOKEN_MODES = ("avg", "first")


@TokenIndexer.register("sentence_pieces")
class SentencePiecesIndexer(TokenIndexer):
    """Subword ids for the `pretrained_transformer_mismatched` embedder, on unspaced text.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    max_length : `int`, optional (default = `None`)
        A longer input is split into segments of this many subwords, special tokens included.
        It must equal the embedder's `max_length`.
    unit : `str`, optional (default = `"sentence"`)
        The tokenizer's input. With `sentence`, a morpheme gets the subwords that overlap it.
        Encoders pretrained on the output of a morphological analyser need `morpheme`, which would
        give any other encoder a word-start marker on each morpheme. `as_pretrained` infers the
        unit from the vocabulary. A tokenizer without offsets always gets morphemes.
    tokenizer_kwargs : `dict[str, Any]`, optional (default = `None`)
        Passed to `AutoTokenizer.from_pretrained`.
    """

    _EMPTY_OFFSETS: tuple[int, int] | None = None

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        unit: str = "sentence",
        tokenizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if unit not in TOKENIZATION_UNITS:
            raise ConfigurationError(f"unit {unit!r} is not one of {TOKENIZATION_UNITS}")
        super().__init__(token_min_padding_length=1)
        tokenizer = cached_transformers.get_tokenizer(model_name, **(tokenizer_kwargs or {}))
        self.aligner = SubwordAligner(tokenizer, max_length, unit, self._EMPTY_OFFSETS)

    @overrides
    def count_vocab_items(self, token: Token, counter: dict[str, dict[str, int]]) -> None:
        pass

    @overrides
    def tokens_to_indices(self, tokens: list[Token], vocabulary: Vocabulary) -> IndexedTokenList:
        """Return the fields of `AlignedSubwords`, and the masks of subwords and of tokens."""
        subwords = self.aligner.align_subwords([token.ensure_text() for token in tokens])
        masks = {"attention_mask": [True] * len(subwords.token_ids), "mask": [True] * len(tokens)}
        return subwords._asdict() | masks

    @overrides
    def get_empty_token_list(self) -> IndexedTokenList:
        return {key: [] for key in self._get_padding_values()}

    @overrides
    def as_padded_tensor_dict(
        self, tokens: IndexedTokenList, padding_lengths: dict[str, int]
    ) -> dict[str, torch.Tensor]:
        return {
            key: torch.tensor(tokens[key] + [padding] * (padding_lengths[key] - len(tokens[key])))
            for key, padding in self._get_padding_values().items()
        }

    def _get_padding_values(self) -> dict[str, Any]:
        return {
            "token_ids": self.aligner.tokenizer.pad_token_id or 0,
            "attention_mask": False,
            "subword_indices": 0,
            "offsets": (0, 0),
            "mask": False,
        }


@TokenIndexer.register("pretrained_transformer_mismatched", exist_ok=True)
class MismatchedTransformerIndexer(SentencePiecesIndexer):
    """`sentence_pieces` with the behaviour of AllenNLP's indexer of this name.

    Each token is tokenized separately, and a token without subwords gets a zero vector.

    # Parameters

    model_name, max_length, tokenizer_kwargs :
        As in `sentence_pieces`.
    namespace : `str`, optional (default = `"tags"`)
        Unused: subwords are not added to the vocabulary.
    """

    _EMPTY_OFFSETS = (-1, -1)

    def __init__(
        self,
        model_name: str,
        namespace: str = "tags",
        max_length: int | None = None,
        tokenizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(model_name, max_length, "morpheme", tokenizer_kwargs)


@TokenEmbedder.register("pretrained_transformer_mismatched", exist_ok=True)
class MismatchedTransformerEmbedder(TokenEmbedder):
    """One vector for each token, pooled from a pretrained transformer's subword states.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    max_length : `int`, optional (default = `None`)
        The indexer's `max_length`.
    sub_module : `str`, optional (default = `None`)
        The attribute of the transformer to use in its place, such as `encoder`.
    train_parameters : `bool`, optional (default = `True`)
        Whether the transformer is fine-tuned.
    last_layer_only : `bool`, optional (default = `True`)
        If false, the states are a learned mixture of all layers.
    override_weights_file, override_weights_strip_prefix, load_weights :
        Passed to AllenNLP's `cached_transformers.get`.
    gradient_checkpointing : `bool`, optional (default = `None`)
        Whether activations are recomputed in the backward pass, to save memory.
    tokenizer_kwargs : `dict[str, Any]`, optional (default = `None`)
        The indexer's `tokenizer_kwargs`. The embedding table is resized to the tokenizer's size.
    transformer_kwargs : `dict[str, Any]`, optional (default = `None`)
        Passed to `AutoModel.from_pretrained`. A dropout rate that the architecture does not have
        is ignored.
    sub_token_mode : `str`, optional (default = `"avg"`)
        `avg` takes the mean of a token's subword states, and `first` takes the first one.
    """

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        sub_module: str | None = None,
        train_parameters: bool = True,
        last_layer_only: bool = True,
        override_weights_file: str | None = None,
        override_weights_strip_prefix: str | None = None,
        load_weights: bool = True,
        gradient_checkpointing: bool | None = None,
        tokenizer_kwargs: dict[str, Any] | None = None,
        transformer_kwargs: dict[str, Any] | None = None,
        sub_token_mode: str = "avg",
    ) -> None:
        if sub_token_mode not in _SUB_TOKEN_MODES:
            raise ConfigurationError(
                f"sub_token_mode {sub_token_mode!r} is not one of {_SUB_TOKEN_MODES}"
            )
        super().__init__()
        config = AutoConfig.from_pretrained(model_name)
        transformer_kwargs = {
            key: value
            for key, value in (transformer_kwargs or {}).items()
            if "dropout" not in key or hasattr(config, key)
        }
        transformer = cached_transformers.get(
            model_name,
            make_copy=True,
            override_weights_file=override_weights_file,
            override_weights_strip_prefix=override_weights_strip_prefix,
            load_weights=load_weights,
            **{"dtype": torch.float32} | transformer_kwargs,
        )
        tokenizer = cached_transformers.get_tokenizer(model_name, **(tokenizer_kwargs or {}))
        if transformer.get_input_embeddings().num_embeddings != len(tokenizer):
            transformer.resize_token_embeddings(len(tokenizer))
        if gradient_checkpointing:
            transformer.gradient_checkpointing_enable()
        transformer = getattr(transformer, sub_module) if sub_module else transformer
        scalar_mix = None if last_layer_only else ScalarMix(transformer.config.num_hidden_layers)
        self._matched_embedder = SegmentEncoder(
            transformer.requires_grad_(train_parameters), max_length, scalar_mix
        )
        self._output_dim: int = config.hidden_size
        self._sub_token_mode = sub_token_mode

    def get_output_dim(self) -> int:
        return self._output_dim

    def forward(
        self,
        token_ids: torch.Tensor,
        attention_mask: torch.Tensor,
        subword_indices: torch.Tensor,
        offsets: torch.Tensor,
        mask: torch.Tensor,
    ) -> torch.Tensor:
        states = self._matched_embedder(token_ids, attention_mask)
        # Shape: (batch_size, subword_count, hidden_size)
        states = states.take_along_dim(subword_indices[:, :, None], dim=1)
        # Shape: (batch_size, token_count, max_span_width, hidden_size)
        span_states, span_mask = batched_span_select(states, offsets)
        span_states = span_states * span_mask[..., None]
        if self._sub_token_mode == "first":
            return span_states[:, :, 0]
        return span_states.sum(2) / span_mask.sum(2, keepdim=True).clamp(min=1)
