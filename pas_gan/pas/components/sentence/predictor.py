"""The sentence model's predictor, for `allennlp predict`."""

from collections.abc import Iterable

from allennlp.common.util import JsonDict
from allennlp.predictors import Predictor

from pas_gan.pas.components.predictor import TextPredictor
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.reader import parse_knp


@Predictor.register("pas")
class PasPredictor(TextPredictor):
    """Predicate-argument analysis with the sentence model of Kurita et al. (2018).

    An input line is plain text, `{"text": ...}` or `{"knp": ...}`. A KNP file needs
    `--use-dataset-reader`.

    # Parameters

    model : `Model`
        A `head_selection_generator`, or an `adversarial_pas` that holds one.
    dataset_reader : `DatasetReader`
        A `SentenceReader`. Its `parser` parses plain text.
    frozen : `bool`, optional (default = `True`)
        Put the model in evaluation mode.
    output_format : `str`, optional (default = `"jsonl"`)
        `jsonl` or `knp`.
    """

    def _read_sentences(self, inputs: JsonDict) -> Iterable[Sentence]:
        if isinstance(inputs, dict) and isinstance(inputs.get("knp"), str):
            return parse_knp(inputs["knp"])
        return self._dataset_reader.parser.parse(list(super()._read_sentences(inputs)))

    def _format_output(self, outputs: JsonDict) -> JsonDict:
        analysis = outputs["analysis"]
        return {"knp": analysis.to_knp()} if self._writes_knp else analysis.to_json()
