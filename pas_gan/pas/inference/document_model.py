"""The exported document model's runtime: documents to predictions, without AllenNLP.

Only a model with a pretrained encoder needs torch.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile
from pas_gan.pas.document.document import Document, Prediction
from pas_gan.pas.document.schema import Schema
from pas_gan.pas.features.document import (
    EncoderInput,
    PhraseTable,
    Window,
    count_window_phrases,
    split_into_windows,
)
from pas_gan.pas.features.lookup import FeatureLookup, build_length_mask, compute_row_starts
from pas_gan.pas.features.parser import Retagger
from pas_gan.pas.inference.document_constraints import GrammarConstraints
from pas_gan.pas.inference.document_decoding import (
    DecodedLinks,
    DecodedPhrases,
    add_named_entities,
    build_parses,
    build_predictions,
    decode_windows,
    merge_batches,
)
from pas_gan.pas.inference.onnx_runtime import OnnxGraph, batch_by_length
from pas_gan.pas.inference.parser import Parser

if TYPE_CHECKING:
    from pas_gan.pas.inference.transformer import AdaptedEncoder

KIND = "Japanese document"
# Version 2 adds bridging, named entities, pretrained encoders and parameter names.
FORMAT_VERSION = 2

# Above this phrase count, the pairwise scores dominate the cost of a window.
_QUADRATIC_COST_THRESHOLD = 20


class DocumentModel:
    """Runs an exported `document_analyzer`.

    `parser` replaces the model's own parse. `encoder` is a directory or a Hugging Face name from
    which the model's pretrained encoder is loaded, instead of the name that `file` stores.
    """

    def __init__(
        self, file: ModelFile, parser: Parser | None = None, encoder: StrPath | None = None
    ) -> None:
        metadata = file.metadata
        self._network_schema = Schema(tuple(metadata["cases"]), tuple(metadata["exophors"]))
        self.schema = self._network_schema.exclude_bridging()
        self._parser = parser
        self._lookup = FeatureLookup.from_arrays(metadata["columns"], file.arrays)
        self._pretrained_encoder = _load_encoder(file, encoder)
        # In model files, the sentence encoder is named `read` and the relation network `relate`.
        self._encoder = OnnxGraph(file.arrays["read"])
        self._relation_network = OnnxGraph(file.arrays["relate"])
        self._retagger = Retagger(**metadata["retagger"])
        self._threshold = metadata["threshold"]
        self._applies_constraints = metadata.get("grammar_constraints", True)
        self._calibration_curves = metadata["calibration"]

    def predict(self, documents: Sequence[Document]) -> list[list[Prediction]]:
        """Return a prediction for each sentence of each document, but not for its context."""
        sentences = [s for document in documents for s in (*document.context, *document.sentences)]
        if self._parser is not None:
            parses = iter(self._parser.parse([s for s in sentences if not s.phrases]))
            sentences = [sentence if sentence.phrases else next(parses) for sentence in sentences]
        sizes = [len(document.context) + len(document.sentences) for document in documents]
        document_spans = list(pairwise(accumulate(sizes, initial=0)))
        predictions = self._predict_sentences(EncoderInput(sentences), document_spans)
        return [
            predictions[start + len(document.context) : end]
            for document, (start, end) in zip(documents, document_spans)
        ]

    def _predict_sentences(
        self, inputs: EncoderInput, document_spans: list[tuple[int, int]]
    ) -> list[Prediction]:
        if not inputs.tokens:
            return [Prediction(sentence, self.schema, {}) for sentence in inputs.sentences]
        lengths = inputs.sentence_lengths.tolist()
        windows = [
            window
            for start, end in document_spans
            for window in split_into_windows(lengths[start:end], start)
        ]
        features = {"ids": self._lookup.encode(inputs.tokens).astype(np.int64)}
        if self._pretrained_encoder is None:
            states, *labels = self._encode_sentences(features, inputs.sentence_lengths)
            state_offsets = np.zeros(len(windows), dtype=np.int64)
        else:
            state_offsets, states, *labels = self._encode_windows(features, inputs, windows)
        boundaries, tag_ids, *entity_labels = labels
        table = inputs.build_phrase_table(boundaries)
        phrases, links = self._predict_relations(inputs, table, windows, states, state_offsets)
        parses = list(build_parses(inputs, table, boundaries, tag_ids, phrases, self._retagger))
        links = self._calibrate_links(links)
        predictions = build_predictions(parses, table, phrases, links, self._network_schema)
        if entity_labels:
            add_named_entities(predictions, inputs, *entity_labels)
        return predictions

    def _encode_sentences(
        self, features: dict[str, np.ndarray], lengths: np.ndarray
    ) -> list[np.ndarray]:
        """Return each token's state, boundary label, tag id and, if predicted, entity label."""
        first_tokens = compute_row_starts(lengths)
        results: list[np.ndarray] = []
        for batch in batch_by_length(lengths.tolist()):
            mask = build_length_mask(lengths[batch])
            token_indices = (first_tokens[batch, None] + np.arange(mask.shape[1])) * mask
            outputs = self._encoder(
                {name: rows[token_indices] * mask[:, :, None] for name, rows in features.items()}
            )
            if not results:
                results = [np.empty((lengths.sum(), *x.shape[2:]), x.dtype) for x in outputs]
            for result, output in zip(results, outputs):
                result[token_indices[mask]] = output[mask]
        return results

    def _encode_windows(
        self, features: dict[str, np.ndarray], inputs: EncoderInput, windows: list[Window]
    ) -> list[np.ndarray]:
        """Run the pretrained encoder once on each window, and then `_encode_sentences`.

        A token has a state in each of its windows, and the labels from the window in which it is a
        target. The first array has, for each window, a state's index minus its token's index.
        """
        assert self._pretrained_encoder is not None
        sentence_edges = np.append(0, np.cumsum(inputs.sentence_lengths))
        starts, target_starts, ends = sentence_edges[np.array(windows)].T
        token_indices = np.concatenate(list(map(np.arange, starts, ends)))
        surfaces = [token.surface for token in inputs.tokens]
        texts = [surfaces[start:end] for start, end in zip(starts, ends) if start < end]
        features = {name: rows[token_indices] for name, rows in features.items()}
        features["encoder_states"] = self._pretrained_encoder.encode_texts(texts)
        lengths = np.concatenate([inputs.sentence_lengths[w.start : w.end] for w in windows])
        states, *labels = self._encode_sentences(features, lengths)
        is_target = token_indices >= np.repeat(target_starts, ends - starts)
        state_offsets = compute_row_starts(ends - starts) - starts
        return [state_offsets, states, *(column[is_target] for column in labels)]

    def _predict_relations(
        self,
        inputs: EncoderInput,
        table: PhraseTable,
        windows: list[Window],
        states: np.ndarray,
        state_offsets: np.ndarray,
    ) -> tuple[DecodedPhrases, DecodedLinks]:
        schema, bounds = self._network_schema, table.get_window_bounds(windows)
        constraints = GrammarConstraints(inputs.tokens, table, schema)
        phrase_batches, link_batches = [], []
        phrase_counts = count_window_phrases(bounds).tolist()
        for batch in batch_by_length(phrase_counts, _QUADRATIC_COST_THRESHOLD):
            arrays = table.build_batch(bounds[batch])
            for name in ("first_words", "last_words"):
                arrays[name] += state_offsets[batch, None] * (arrays["sentences"] > 0)
            scores = self._relation_network(arrays | {"states": states})
            if self._applies_constraints:
                constraints.mask_links(scores, bounds[batch])
            phrases, links = decode_windows(scores, bounds[batch], schema, self._threshold)
            phrase_batches.append(phrases)
            link_batches.append(links)
        return merge_batches(phrase_batches), merge_batches(link_batches)

    def _calibrate_links(self, links: DecodedLinks) -> DecodedLinks:
        """A relation without its own curve uses that of the arguments."""
        curves, probabilities = self._calibration_curves, links.probabilities
        calibrated = np.interp(probabilities, *curves["arguments"])
        for index, name in enumerate([*self._network_schema.cases, "coreference"]):
            if name in curves:
                is_selected = links.relations == index
                calibrated[is_selected] = np.interp(probabilities[is_selected], *curves[name])
        return links._replace(probabilities=calibrated)


def _load_encoder(file: ModelFile, location: StrPath | None) -> AdaptedEncoder | None:
    if not file.metadata.get("encoder"):
        if location:
            raise InputError("an encoder was passed, but the model has no pretrained encoder")
        return None
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            "this model needs torch and transformers; install them with: "
            "pip install 'pas_gan[accurate]'"
        )
    from pas_gan.pas.inference.transformer import AdaptedEncoder  # slow to import

    return AdaptedEncoder(file, location)
