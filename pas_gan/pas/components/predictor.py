"""The base predictor of the parser, the sentence model and the document model."""

from collections.abc import Iterable
from itertools import batched

from allennlp.common.checks import ConfigurationError
from allennlp.common.util import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor
from overrides import overrides

from pas_gan.io import json_lines
from pas_gan.io.errors import InputError
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.reader import SENTENCE_ID_LINE, UNIT_LINE
from pas_gan.pas.text.morphology import tokenize_text

_OUTPUT_FORMATS = ("jsonl", "knp")
_SENTENCE_BATCH_SIZE = 64


class TextPredictor(Predictor):
    """Maps a line of plain text, or `{"text": ...}`, to `{"sentences": [...]}`.

    A subclass whose instances are sentences implements `_format_output`.

    # Parameters

    model : `Model`
        The trained model.
    dataset_reader : `DatasetReader`
        The reader that builds the model's instances.
    frozen : `bool`, optional (default = `True`)
        Whether the model is put in evaluation mode.
    output_format : `str`, optional (default = `"jsonl"`)
        `jsonl` or `knp`.
    """

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        output_format: str = "jsonl",
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        if output_format not in _OUTPUT_FORMATS:
            raise ConfigurationError(
                f"output_format {output_format!r} is not one of {_OUTPUT_FORMATS}"
            )
        self._writes_knp = output_format == "knp"

    @overrides
    def load_line(self, line: str) -> JsonDict:
        stripped = line.removeprefix("\ufeff").rstrip()
        if SENTENCE_ID_LINE.match(stripped) or UNIT_LINE.fullmatch(stripped):
            raise InputError(f"{stripped[:60]!r} is KNP, which needs --use-dataset-reader")
        return json_lines.parse_input(line)

    @overrides
    def dump_line(self, outputs: JsonDict) -> str:
        if self._writes_knp:
            return "".join(sentence["knp"] for sentence in outputs.get("sentences", [outputs]))
        return json_lines.format_output(outputs)

    @overrides
    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    @overrides
    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        groups = [list(self._read_sentences(record)) for record in inputs]
        instances = (self._dataset_reader.text_to_instance(s) for group in groups for s in group)
        results = (
            result
            for batch in batched(instances, _SENTENCE_BATCH_SIZE)
            for result in self.predict_batch_instance(list(batch))
        )
        return [{"sentences": [next(results) for _ in group]} for group in groups]

    @overrides
    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    @overrides
    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        for instance in instances:
            self._dataset_reader.apply_token_indexers(instance)
        return list(map(self._format_output, self._model.forward_on_instances(instances)))

    def _read_sentences(self, inputs: JsonDict) -> Iterable[Sentence]:
        if not isinstance(inputs, dict) or not isinstance(inputs.get("text"), str):
            raise InputError(f'expected {{"text": "..."}}, not {str(inputs)[:60]}')
        # A KNP sentence id cannot contain whitespace.
        text_id = "_".join(str(inputs.get("id", 1)).split())
        return tokenize_text(inputs["text"], text_id)

    def _format_output(self, outputs: JsonDict) -> JsonDict:
        """Convert the model's `outputs` for one instance to JSON."""
        raise NotImplementedError
