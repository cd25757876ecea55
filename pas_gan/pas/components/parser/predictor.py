"""`allennlp predict` for the parser."""

from allennlp.common.util import JsonDict
from allennlp.predictors import Predictor

from pas_gan.pas.components.predictor import TextPredictor
from pas_gan.pas.knp.writer import format_sentence


@Predictor.register("ja_parser")
class ParserPredictor(TextPredictor):
    """Predicts the base phrases and dependencies of each sentence with a `base_phrase_parser`.

    The input is plain text, `{"text": ...}`, or KNP with `--use-dataset-reader`.

    # Parameters

    model, dataset_reader, frozen, output_format :
        As in `TextPredictor`.
    """

    def _format_output(self, outputs: JsonDict) -> JsonDict:
        parse = outputs["parse"]
        return {"knp": format_sentence(parse)} if self._writes_knp else parse.to_json()
