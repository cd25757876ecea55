"""A frozen pretrained transformer with trainable low-rank adapters (LoRA; Hu et al., 2022)."""

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.modules import TokenEmbedder
from torch import nn
from transformers import AutoConfig

from pas_gan.pas.components.pretrained import MismatchedTransformerEmbedder
from pas_gan.pas.inference.transformer import suppress_loading_report


class AdaptedLinear(nn.Module):
    """y = base(x) + up(down(x)). `up` is initialized to zero, so training starts from `base`."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Linear(base.in_features, rank, bias=False)
        self.up = nn.Linear(rank, base.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.base(inputs) + self.up(self.down(inputs))


@TokenEmbedder.register("adapted_transformer")
class AdaptedTransformerEmbedder(MismatchedTransformerEmbedder):
    """A frozen transformer with a low-rank adapter on each linear layer (Hu et al., 2022).

    The pretrained weights are not in the state dict, so an archive stores only the adapters. Use
    the `sentence_pieces` indexer.

    # Parameters

    model_name : `str`
        A Hugging Face model name, or a directory.
    layers : `int`
        The number of transformer layers to run.
    rank : `int`, optional (default = `32`)
        The rank of each adapter.
    max_length : `int`, optional (default = `None`)
        The indexer's `max_length`.
    """

    def __init__(
        self, model_name: str, layers: int, rank: int = 32, max_length: int | None = None
    ) -> None:
        available_count = AutoConfig.from_pretrained(model_name).num_hidden_layers
        if not 1 <= layers <= available_count:
            raise ConfigurationError(
                f"layers is {layers}, but {model_name} has layers 1 to {available_count}"
            )
        with suppress_loading_report():
            super().__init__(
                model_name, max_length, transformer_kwargs={"num_hidden_layers": layers}
            )
        self.model_name = model_name
        self.layer_count = layers
        transformer = self._matched_embedder.transformer_model
        transformer.pooler = None
        for name, module in list(transformer.named_modules()):
            for key, parameter in list(module.named_parameters(recurse=False)):
                delattr(module, key)
                module.register_buffer(key, parameter.detach(), persistent=False)
            if isinstance(module, nn.Linear):
                transformer.set_submodule(name, AdaptedLinear(module, rank))

    def get_adapters(self) -> dict[str, AdaptedLinear]:
        """The keys are the names of the linear layers in the pretrained model."""
        modules = self._matched_embedder.transformer_model.named_modules()
        return {name: module for name, module in modules if isinstance(module, AdaptedLinear)}
