"""`allennlp predict` for the document model."""

from collections.abc import Iterable, Sequence
from itertools import batched

from allennlp.common.util import JsonDict
from allennlp.data import Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from overrides import overrides

from pas_gan.pas.components.predictor import TextPredictor
from pas_gan.pas.document.document import Prediction
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.features.document import EncoderInput, split_into_windows
from pas_gan.pas.inference.pipeline import build_analysis
from pas_gan.pas.knp.corpus import build_documents
from pas_gan.pas.knp.reader import parse_knp

_WINDOW_BATCH_SIZE = 16


@Predictor.register("pas_document")
class DocumentPredictor(TextPredictor):
    """Analyzes documents with a `document_analyzer`, in overlapping windows.

    The input is plain text, `{"text": ...}`, `{"knp": ...}`, or KNP with `--use-dataset-reader`.
    The output for a line or a document is `{"sentences": [...]}`.

    # Parameters

    model, dataset_reader, frozen, output_format :
        As in `TextPredictor`.
    """

    @overrides
    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        return [
            self._format_documents(map(self._predict_document, self._read_documents(record)))
            for record in inputs
        ]

    @overrides
    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        outputs = self._model.forward_on_instances(instances)
        return [self._format_documents([output["predictions"]]) for output in outputs]

    def _read_documents(self, inputs: JsonDict) -> list[Sequence[Sentence]]:
        if isinstance(inputs, dict) and isinstance(inputs.get("knp"), str):
            return [document.sentences for document in build_documents(parse_knp(inputs["knp"]))]
        return [list(self._read_sentences(inputs))]

    def _predict_document(self, sentences: Sequence[Sentence]) -> list[Prediction]:
        """A pretrained encoder can chunk one sentence differently in two windows.

        A document of several windows therefore gets a second pass, on the first pass's parses.
        """
        predictions = self._predict_windows(sentences)
        if len(list(split_into_windows(EncoderInput(sentences).sentence_lengths.tolist()))) > 1:
            return self._predict_windows([prediction.sentence for prediction in predictions])
        return predictions

    def _predict_windows(self, sentences: Sequence[Sentence]) -> list[Prediction]:
        lengths = EncoderInput(sentences).sentence_lengths.tolist()
        generator: Model = getattr(self._model, "generator", self._model)
        if not any(lengths):
            return [Prediction(sentence, generator.schema, {}) for sentence in sentences]
        predictions = []
        for windows in batched(split_into_windows(lengths), _WINDOW_BATCH_SIZE):
            instances = [
                self._dataset_reader.text_to_instance(sentences[window.start : window.end])
                for window in windows
            ]
            for window, output in zip(windows, generator.forward_on_instances(instances)):
                predictions += output["predictions"][window.target_start - window.start :]
        return predictions

    def _format_documents(self, documents: Iterable[list[Prediction]]) -> JsonDict:
        analyses = list(map(build_analysis, documents))
        if self._writes_knp:
            return {"knp": "".join(analysis.to_knp() for analysis in analyses)}
        return {"sentences": [sentence.to_json() for analysis in analyses for sentence in analysis]}
