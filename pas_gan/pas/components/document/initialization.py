"""Starts training from an exported document model: its vocabulary and its weights."""

import json
from collections.abc import Iterator

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary
from allennlp.nn import Initializer

from pas_gan.io.errors import InputError
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.components.morphemes import add_retagger_items
from pas_gan.pas.components.onnx_export import read_graph_weights
from pas_gan.pas.features.lookup import PADDING_ID, UNKNOWN_ID
from pas_gan.pas.features.parser import Retagger
from pas_gan.pas.inference.document_model import FORMAT_VERSION, KIND
from pas_gan.pas.inference.onnx_runtime import dequantize_weight


@Vocabulary.register("exported", constructor="from_model_file")
class ExportedVocabulary(Vocabulary):
    """The vocabulary of an exported document model.

    # Parameters

    model_file : `str`
        A file from `pas-gan export`.
    """

    @classmethod
    def from_model_file(cls, model_file: str) -> Vocabulary:
        metadata = _load_trainable_file(model_file).metadata
        embedders = metadata["model_config"]["embedder"]["token_embedders"]
        vocab = Vocabulary()
        for name, column in metadata["columns"].items():
            words = column["words"].split("\n") if column["words"] else []
            vocab.add_tokens_to_namespace(words, embedders[name].get("vocab_namespace", "tokens"))
        add_retagger_items(Retagger(**metadata["retagger"]), vocab)
        return vocab


@Initializer.register("exported")
class ExportedInitializer(Initializer):
    """Initializes each parameter from that of the same name in an exported document model.

    Use it with the `exported` vocabulary. Weights that were exported in int8 are dequantized.

    # Parameters

    model_file : `str`
        A file from `pas-gan export`.
    """

    def __init__(self, model_file: str) -> None:
        file = _load_trainable_file(model_file)
        self._path = model_file
        self._config = file.metadata["model_config"]
        self._weights = dict(_read_weights(file))

    def __call__(self, tensor: torch.Tensor, parameter_name: str, **kwargs: object) -> None:
        weight = self._weights.get(parameter_name)
        if weight is None or weight.shape != tensor.shape:
            actual = "is missing" if weight is None else f"has shape {weight.shape}"
            raise ConfigurationError(
                f"{self._path}: parameter {parameter_name!r} {actual}, expected shape "
                f"{tuple(tensor.shape)}; the file's model config is "
                + json.dumps(self._config, ensure_ascii=False)
            )
        tensor.data.copy_(torch.tensor(weight))


def _load_trainable_file(path: str) -> ModelFile:
    file = ModelFile.load(path, KIND, FORMAT_VERSION)
    if "model_config" not in file.metadata:
        raise InputError(
            f"has format version {file.version}, which stores no parameter names; "
            "export its archive again",
            path,
        )
    return file


def _read_weights(file: ModelFile) -> Iterator[tuple[str, np.ndarray]]:
    weights = read_graph_weights(file.arrays["read"]) | read_graph_weights(file.arrays["relate"])
    for name in file.metadata["columns"]:
        # The export merged duplicate rows.
        key = f"embedder.token_embedder_{name}.weight"
        weights[key] = weights[key][
            np.append([PADDING_ID, UNKNOWN_ID], file.arrays[f"rows/{name}"])
        ]
    yield from weights.items()
    if encoder := file.metadata["encoder"]:
        prefix = f"embedder.token_embedder_{encoder['indexer']}._matched_embedder.transformer_model"
        for layer in encoder["adapted_layers"]:
            for key in (f"{layer}.up.weight", f"{layer}.down.weight"):
                yield f"{prefix}.{key}", dequantize_weight(file.arrays, f"adapters/{key}")
