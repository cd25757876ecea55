"""Export of the sentence model to a model file for ONNX Runtime."""

from dataclasses import replace

import torch
from allennlp.models.archival import Archive

from pas_gan.io.model_file import ModelFile
from pas_gan.io.terminal import get_logger
from pas_gan.pas.components.onnx_export import (
    GraphInputs,
    build_example_ids,
    export_graph,
    export_lookup,
    quantize_if_accurate,
    to_text_field_tensors,
)
from pas_gan.pas.document.schema import CASES
from pas_gan.pas.document.sentence import ROOT
from pas_gan.pas.features.sentence import SentenceStructure, batch_structures
from pas_gan.pas.inference.calibration import compute_sentence_f1, fit_temperature
from pas_gan.pas.inference.sentence_model import FORMAT_VERSION, KIND, ExportedGenerator
from pas_gan.pas.knp.corpus import Corpus, read_corpus, validate_corpus_annotated

logger = get_logger(__name__)


def export_generator(
    archive: Archive, dev: Corpus | None = None, encoding: str = "utf-8"
) -> ModelFile:
    """Export the generator of `archive`, without its validator.

    With `dev`, the weights are quantised to int8 unless that lowers F1, and the probabilities are
    calibrated by temperature scaling.
    """
    generator = getattr(archive.model, "generator", archive.model)
    columns, arrays = export_lookup(generator, archive.dataset_reader.token_indexers)
    metadata = {"columns": columns, "null_penalty": generator.null_penalty, "temperature": 1.0}

    def compute_logits(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        morphemes = to_text_field_tensors(inputs["ids"], list(columns))
        return generator.compute_logits(morphemes, inputs)[:, : len(CASES)]

    trace_inputs = _build_example_inputs([3, 5], len(columns))
    check_inputs = _build_example_inputs([4, 11, 7], len(columns))
    graphs = {"score": export_graph(generator, compute_logits, trace_inputs, check_inputs)}
    model_file = ModelFile(KIND, FORMAT_VERSION, metadata, arrays | graphs)
    if dev is None:
        return model_file
    sentences = list(read_corpus(dev, encoding))
    validate_corpus_annotated(sentences, dev)
    model_file = quantize_if_accurate(
        model_file,
        graphs,
        lambda candidate: compute_sentence_f1(ExportedGenerator(candidate), sentences),
    )
    temperature = fit_temperature(ExportedGenerator(model_file), sentences)
    logger.info("temperature: %.2f", temperature)
    return replace(model_file, metadata=metadata | {"temperature": temperature})


def _build_example_inputs(lengths: list[int], column_count: int) -> GraphInputs:
    """Build a batch in which each morpheme is a phrase that depends on the next one."""
    structures = []
    for length in lengths:
        heads = [*range(1, length), ROOT]
        phrases = [(index, index, head, False) for index, head in enumerate(heads)]
        structures.append(SentenceStructure(length, phrases, [length // 2, length - 1]))
    return {"ids": build_example_ids(lengths, column_count)} | batch_structures(structures)
