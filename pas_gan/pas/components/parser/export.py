"""Exports a `base_phrase_parser` archive to the model file that `inference.parser` loads."""

import numpy as np
from allennlp.models.archival import Archive

from pas_gan.io.model_file import ModelFile
from pas_gan.pas.components.onnx_export import (
    GraphInputs,
    build_example_ids,
    export_graph,
    export_lookup,
    quantize_graph,
    to_text_field_tensors,
)
from pas_gan.pas.features.parser import batch_phrase_spans
from pas_gan.pas.inference.parser import FORMAT_VERSION, KIND

# The sentence lengths of the batch that is traced, and of the batch that verifies the graph.
_EXAMPLE_LENGTHS = [3, 5], [4, 11, 7]


def export_parser(archive: Archive, quantize: bool = True) -> ModelFile:
    """Export the encoder and the head scorer. With `quantize`, their weights are int8."""
    model = archive.model
    columns, arrays = export_lookup(model, archive.dataset_reader.token_indexers)

    def build_scorer_inputs(lengths: list[int]) -> GraphInputs:
        """Each morpheme is a phrase."""
        shape = len(lengths), max(lengths), model.encoder.get_output_dim()
        spans = batch_phrase_spans([[(i, i + 1) for i in range(length)] for length in lengths])
        return {"states": np.random.default_rng(0).random(shape, "f"), "edges": spans}

    encoder_graph = export_graph(
        model,
        lambda inputs: model.encode_morphemes(to_text_field_tensors(inputs["ids"], list(columns))),
        *({"ids": build_example_ids(lengths, len(columns))} for lengths in _EXAMPLE_LENGTHS),
    )
    scorer_graph = export_graph(
        model,
        lambda inputs: model.attacher(inputs["states"], inputs["edges"]),
        *map(build_scorer_inputs, _EXAMPLE_LENGTHS),
    )
    for name, graph in {"read": encoder_graph, "attach": scorer_graph}.items():
        arrays[name] = quantize_graph(graph) if quantize else graph
    metadata = {"columns": columns, "retagger": model.retagger.to_json()}
    return ModelFile(KIND, FORMAT_VERSION, metadata, arrays)
