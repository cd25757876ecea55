"""Exports a `document_analyzer` archive to the model file that `inference.document_model` loads."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from allennlp.common import Params
from allennlp.data import TokenIndexer
from allennlp.models import Model
from allennlp.models.archival import Archive
from allennlp.models.model import remove_weights_related_keys_from_params
from allennlp.modules.token_embedders import PassThroughTokenEmbedder

from pas_gan.io.model_file import ModelFile
from pas_gan.numerics import quantize_int8
from pas_gan.pas.components.adapters import AdaptedTransformerEmbedder
from pas_gan.pas.components.onnx_export import (
    GraphInputs,
    build_example_ids,
    export_graph,
    export_lookup,
    quantize_graph,
    quantize_if_accurate,
    to_text_field_tensors,
)
from pas_gan.pas.components.pretrained import SentencePiecesIndexer
from pas_gan.pas.features.document import PhraseTable, Window
from pas_gan.pas.features.lookup import PADDING_ID
from pas_gan.pas.inference.calibration import IDENTITY_CURVE, evaluate_documents, fit_link_curves
from pas_gan.pas.inference.document_model import FORMAT_VERSION, KIND, DocumentModel
from pas_gan.pas.inference.transformer import compute_fingerprint
from pas_gan.pas.knp.corpus import Corpus, read_documents, validate_corpus_annotated

# The sentence lengths of the batch that is traced, and of the batch that verifies the graph.
_EXAMPLE_LENGTHS = [3, 2, 4], [4, 11, 7, 2]


def export_analyzer(
    model: Model,
    archive: Archive,
    dev: Corpus | None = None,
    encoding: str = "utf-8",
    dev_documents: int | None = None,
) -> ModelFile:
    """With `dev`, probabilities are calibrated, and weights are int8 unless that lowers F1.

    `dev_documents` limits `dev` to an evenly spaced sample. A model with an adapted encoder is
    always int8, since each pass over `dev` is slow. This function modifies `model`.
    """
    documents = None
    if dev is not None:  # validated first, since tracing is slow
        documents = list(read_documents(dev, encoding))
        if dev_documents:
            step = max(len(documents) // dev_documents, 1)
            documents = list(islice(documents[::step], dev_documents))
        validate_corpus_annotated((s for document in documents for s in document.sentences), dev)
    indexers = dict(archive.dataset_reader.token_indexers)
    encoder, encoder_arrays = _extract_encoder(model, indexers)
    columns, arrays = export_lookup(model, indexers)
    graphs = _export_graphs(model, list(columns), encoder)
    metadata = {
        "columns": columns,
        "encoder": encoder,
        "retagger": model.retagger.to_json(),
        "cases": model.schema.cases,
        "exophors": model.schema.exophors,
        "threshold": model.threshold,
        "grammar_constraints": model.grammar_constraints,
        "calibration": {"arguments": IDENTITY_CURVE, "coreference": IDENTITY_CURVE},
        "model_config": _get_model_config(archive),
    }
    if encoder:
        graphs = {name: quantize_graph(graph) for name, graph in graphs.items()}
    file = ModelFile(KIND, FORMAT_VERSION, metadata, arrays | encoder_arrays | graphs)
    if documents is None:
        return file

    def compute_dev_f1(candidate: ModelFile) -> float:
        return evaluate_documents(DocumentModel(candidate), documents, "text")["all_f1"]

    if not encoder:
        file = quantize_if_accurate(file, graphs, compute_dev_f1)
    curves = fit_link_curves(DocumentModel(file), documents)
    return replace(file, metadata=metadata | {"calibration": curves})


def _get_model_config(archive: Archive) -> dict[str, Any]:
    """Return the config of the `document_analyzer`, without the paths of its initial weights."""
    config = archive.config.duplicate().as_dict(quiet=True)["model"]
    params = Params(config.get("generator", config))
    remove_weights_related_keys_from_params(params)
    return params.as_dict(quiet=True)


def _extract_encoder(
    model: Model, indexers: dict[str, TokenIndexer]
) -> tuple[dict[str, Any] | None, dict[str, np.ndarray]]:
    """Return the metadata and arrays of an `adapted_transformer`, if `model` has one.

    It is removed from `indexers`, and replaced in `model` by an embedder that takes its states.
    """
    for name, indexer in indexers.items():
        embedder = getattr(model.embedder, f"token_embedder_{name}")
        if type(indexer) is SentencePiecesIndexer and type(embedder) is AdaptedTransformerEmbedder:
            break
    else:
        return None, {}
    del indexers[name]
    state_size = embedder.get_output_dim()
    setattr(model.embedder, f"token_embedder_{name}", PassThroughTokenEmbedder(state_size))
    adapters = embedder.get_adapters()
    arrays = {"fingerprint": compute_fingerprint([a.base.weight for a in adapters.values()])}
    for key, adapter in adapters.items():
        for factor in ("up", "down"):
            weight = getattr(adapter, factor).weight.detach().numpy()
            prefix = f"adapters/{key}.{factor}.weight"
            arrays[f"{prefix}/int8"], arrays[f"{prefix}/scale"] = quantize_int8(weight, axis=-1)
    settings = {
        "indexer": name,
        "model_name": embedder.model_name,
        "layers": embedder.layer_count,
        "state_size": state_size,
        "max_length": indexer.aligner.max_length,
        "unit": indexer.aligner.unit,
        "adapted_layers": list(adapters),
    }
    return settings, arrays


def _export_graphs(
    model: Model, indexer_names: list[str], encoder: dict[str, Any] | None
) -> dict[str, np.ndarray]:
    def encode_sentences(inputs: dict[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
        ids = inputs["ids"]
        morphemes = to_text_field_tensors(ids, indexer_names)
        if encoder:
            morphemes[encoder["indexer"]] = {"tokens": inputs["encoder_states"]}
        states = model.encoder(model.embedder(morphemes), ids[:, :, 0] != PADDING_ID)
        heads = filter(None, [model.boundary, model.tag, model.entity])
        return states, *(head(states).argmax(-1) for head in heads)

    def score_relations(inputs: dict[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return tuple(model.relations(inputs["states"], inputs).normalize_links())

    def build_encoder_inputs(lengths: list[int]) -> GraphInputs:
        inputs = {"ids": build_example_ids(lengths, len(indexer_names))}
        if encoder:
            shape = len(lengths), max(lengths), encoder["state_size"]
            inputs["encoder_states"] = np.random.default_rng(0).random(shape, "f")
        return inputs

    def build_relation_inputs(lengths: list[int]) -> GraphInputs:
        """Each token is a phrase. The last sentence is a separate window."""
        token_count, last = sum(lengths), len(lengths) - 1
        boundaries, lemma_hashes = np.ones(token_count), np.arange(token_count)
        table = PhraseTable.from_boundaries(np.array(lengths), boundaries, lemma_hashes)
        bounds = table.get_window_bounds([Window(0, 0, last), Window(last, last, last + 1)])
        states = np.random.default_rng(0).random((token_count, model.encoder.get_output_dim()), "f")
        return table.build_batch(bounds) | {"states": states}

    encoder_inputs = map(build_encoder_inputs, _EXAMPLE_LENGTHS)
    relation_inputs = map(build_relation_inputs, _EXAMPLE_LENGTHS)
    return {
        "read": export_graph(model, encode_sentences, *encoder_inputs),
        "relate": export_graph(model, score_relations, *relation_inputs),
    }
