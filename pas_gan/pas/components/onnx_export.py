"""Exports networks to ONNX graphs, and vocabularies to the arrays of a `FeatureLookup`."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from allennlp.data import TextFieldTensors, TokenIndexer
from allennlp.models import Model
from allennlp.modules import Embedding
from onnx import helper, numpy_helper

from pas_gan.io.errors import InputError
from pas_gan.io.model_file import ModelFile
from pas_gan.io.terminal import get_logger
from pas_gan.numerics import quantize_int8
from pas_gan.pas.components.morphemes import MorphemeIndexer
from pas_gan.pas.features.lookup import UNKNOWN_ID, build_length_mask
from pas_gan.pas.inference.onnx_runtime import OnnxGraph, dequantize_weight

logger = get_logger(__name__)

type GraphInputs = Mapping[str, np.ndarray]
type ForwardFunction = Callable[[dict[str, torch.Tensor]], Any]

_RESERVED_ROW_COUNT = UNKNOWN_ID + 1
_MIN_QUANTIZED_SIZE = 4096
# In a graph, the name of a parameter has this prefix.
_PARAMETER_PREFIX = "model."
# A few slots of a dev set change F1 by this much.
_MAX_F1_LOSS = 0.001
_EXPORT_FAILURE_MESSAGE = (
    "the ONNX graph does not reproduce the archive's scores: the weights are not finite, or a "
    "module such as a packed RNN cannot be traced; use `padded_bilstm`, or distil the model with "
    "pas_distill or pas_document_distill"
)


def export_lookup(
    model: Model, indexers: Mapping[str, TokenIndexer]
) -> tuple[dict[str, dict[str, str]], dict[str, np.ndarray]]:
    """Return the arguments of `FeatureLookup.from_arrays`.

    Duplicate embedding rows are merged, which modifies `model`.
    """
    columns, arrays = {}, {}
    for name, indexer in indexers.items():
        embedding = getattr(model.embedder, f"token_embedder_{name}")
        if not (isinstance(indexer, MorphemeIndexer) and isinstance(embedding, Embedding)):
            raise InputError(
                f"cannot export this model: token embedder {name!r} is not an `embedding` with a "
                "`morpheme` indexer; distil it with pas_distill or pas_document_distill"
            )
        weight = embedding.weight.detach()
        unique_rows, row_ids = weight[_RESERVED_ROW_COUNT:].unique(dim=0, return_inverse=True)
        embedding.weight.data = torch.cat([weight[:_RESERVED_ROW_COUNT], unique_rows])
        words = list(model.vocab.get_token_to_index_vocabulary(indexer.namespace))
        columns[name] = {
            "feature": indexer.feature,
            "words": "\n".join(words[_RESERVED_ROW_COUNT:]),
        }
        arrays[f"rows/{name}"] = (row_ids.numpy() + _RESERVED_ROW_COUNT).astype(np.int32)
    return columns, arrays


def to_text_field_tensors(ids: torch.Tensor, indexer_names: list[str]) -> TextFieldTensors:
    """Convert the output of `FeatureLookup.encode_batch` to the embedder's input."""
    return {name: {"tokens": ids[:, :, column]} for column, name in enumerate(indexer_names)}


def build_example_ids(lengths: list[int], column_count: int) -> np.ndarray:
    """Return the output of `FeatureLookup.encode_batch` for unknown-word sentences of `lengths`."""
    mask = build_length_mask(lengths)
    return UNKNOWN_ID * mask[:, :, None].repeat(column_count, 2).astype(np.int64)


def export_graph(
    model: Model, forward: ForwardFunction, trace_inputs: GraphInputs, test_inputs: GraphInputs
) -> np.ndarray:
    """Return a serialized graph of `forward`, which uses the weights of `model`.

    Tracing can specialize the graph to the shapes of `trace_inputs`, so it is verified on
    `test_inputs`, whose shapes must differ.
    """
    try:
        graph = _trace_graph(model, forward, trace_inputs)
    except torch.onnx.OnnxExporterError:
        raise InputError(_EXPORT_FAILURE_MESSAGE) from None
    with torch.no_grad():
        outputs = forward(_to_tensors(test_inputs))
    expected_outputs = [outputs] if torch.is_tensor(outputs) else outputs
    try:
        is_equivalent = all(
            np.allclose(actual, expected.numpy(), atol=1e-3)
            for actual, expected in zip(OnnxGraph(graph)(test_inputs), expected_outputs)
            if expected.is_floating_point()
        )
    except Exception:  # ONNX Runtime's exceptions have no other common base class
        is_equivalent = False
    if not is_equivalent:
        raise InputError(_EXPORT_FAILURE_MESSAGE)
    return graph


def quantize_if_accurate(
    file: ModelFile, graph_names: Iterable[str], compute_f1: Callable[[ModelFile], float]
) -> ModelFile:
    """Return `file` with the named graphs in int8, or `file` itself if that lowers F1."""
    int8_graphs = {name: quantize_graph(file.arrays[name]) for name in graph_names}
    int8_file = replace(file, arrays={**file.arrays, **int8_graphs})
    float32_f1, int8_f1 = compute_f1(file), compute_f1(int8_file)
    is_accurate = int8_f1 >= float32_f1 - _MAX_F1_LOSS
    logger.info(
        "F1 on dev: %.2f in float32, %.2f in int8; kept %s",
        100 * float32_f1,
        100 * int8_f1,
        "int8" if is_accurate else "float32",
    )
    return int8_file if is_accurate else file


def quantize_graph(serialized_graph: np.ndarray) -> np.ndarray:
    """Store large weights as int8 with a scale for each row. They are dequantized on loading.

    Dynamic quantization of activations would make a prediction depend on the rest of its batch.
    """
    proto = onnx.load_from_string(serialized_graph.tobytes())
    graph = proto.graph
    for tensor in list(graph.initializer):
        weight, name = numpy_helper.to_array(tensor), tensor.name
        if weight.dtype != np.float32 or weight.size < _MIN_QUANTIZED_SIZE:
            continue
        int8_weight, scale = quantize_int8(weight, axis=-1)
        int8_name, scale_name, float_name = f"{name}/int8", f"{name}/scale", f"{name}/float"
        graph.initializer.remove(tensor)
        graph.initializer.append(numpy_helper.from_array(int8_weight, int8_name))
        graph.initializer.append(numpy_helper.from_array(scale, scale_name))
        cast = helper.make_node("Cast", [int8_name], [float_name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
        graph.node.insert(1, helper.make_node("Mul", [float_name, scale_name], [name]))
    return _serialize_graph(proto)


def read_graph_weights(serialized_graph: np.ndarray) -> dict[str, np.ndarray]:
    """Return the float32 parameters in a graph, keyed as in the model's state dict."""
    arrays = {
        tensor.name.removeprefix(_PARAMETER_PREFIX): numpy_helper.to_array(tensor)
        for tensor in onnx.load_from_string(serialized_graph.tobytes()).graph.initializer
        if tensor.name.startswith(_PARAMETER_PREFIX)
    }
    names = {key.partition("/")[0] for key in arrays}
    return {
        name: arrays[name] if name in arrays else dequantize_weight(arrays, name) for name in names
    }


def _trace_graph(model: Model, forward: ForwardFunction, inputs: GraphInputs) -> np.ndarray:
    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, inputs: dict[str, torch.Tensor]) -> Any:
            return forward(inputs)

    dynamic_shapes = {
        name: dict.fromkeys(range(min(2, array.ndim)), torch.export.Dim.AUTO)
        for name, array in inputs.items()
    }
    program = torch.onnx.export(
        Wrapper().eval(),
        kwargs={"inputs": _to_tensors(inputs)},
        input_names=list(inputs),
        dynamic_shapes={"inputs": dynamic_shapes},
        optimize=False,
        verbose=False,
    )
    assert program is not None
    _optimize_graph(program, model)
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, which contain local paths
    return _serialize_graph(proto)


def _optimize_graph(program: torch.onnx.ONNXProgram, model: Model) -> None:
    """Optimize `program` without folding the parameters of `model` into unnamed constants."""
    graph = program.model.graph
    input_count = len(graph.inputs)
    # The optimizer leaves a graph input unchanged, and logs a warning for each one.
    names = {_PARAMETER_PREFIX + name for name in model.state_dict()}
    graph.inputs.extend([value for name, value in graph.initializers.items() if name in names])
    logging.getLogger("onnx_ir.passes.common.initializer_deduplication").setLevel(logging.ERROR)
    program.optimize()
    while len(graph.inputs) > input_count:
        graph.inputs.pop()


def _to_tensors(inputs: GraphInputs) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in inputs.items()}


def _serialize_graph(proto: onnx.ModelProto) -> np.ndarray:
    return np.frombuffer(proto.SerializeToString(), dtype=np.uint8)
