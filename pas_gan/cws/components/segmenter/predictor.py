"""`allennlp predict` for the segmenters."""

from allennlp.common import JsonDict
from allennlp.data import DatasetReader, Instance
from allennlp.models import Model
from allennlp.predictors import Predictor

from pas_gan.cws.inference.output import build_results
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.io import json_lines
from pas_gan.io.errors import InputError
from pas_gan.io.word_lists import read_entries


@Predictor.register("cws")
class CwsPredictor(Predictor):
    """Segments `{"text": ...}`, or a line of plain text, into `words` and their `offsets`.

    # Parameters

    model : `Model`
        A `crf_segmenter` or a `daat_segmenter`.
    dataset_reader : `DatasetReader`
        A `cws_bmes` or `cws_raw` reader.
    frozen : `bool`, optional (default = `True`)
        Whether to put the model in evaluation mode.
    user_words : `str | list[str]`, optional (default = `None`)
        The path of a user dictionary, or a list of words.
    encoding : `str`, optional (default = `"utf-8"`)
        The user dictionary's encoding.
    force_words : `bool`, optional (default = `False`)
        Whether every match of a user word is a word. Otherwise, a match is scored against the
        model's prediction.
    """

    def __init__(
        self,
        model: Model,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        user_words: str | list[str] | None = None,
        encoding: str = "utf-8",
        force_words: bool = False,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        entries = read_entries(user_words, encoding) if user_words else []
        self._segmenter = Segmenter(model.as_teacher(), entries, force_words)

    def predict(self, text: str) -> JsonDict:
        return self.predict_json({"text": text})

    def load_line(self, line: str) -> JsonDict:
        return json_lines.parse_input(line)

    def dump_line(self, outputs: JsonDict) -> str:
        return json_lines.format_output(outputs)

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        texts = [instance["text"].metadata for instance in instances]
        return list(build_results(self._segmenter, texts))

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        text = json_dict.get("text", json_dict.get("sentence"))
        if not isinstance(text, str):
            raise InputError(f'expected a string as "text", but the keys are {list(json_dict)}')
        return self._dataset_reader.text_to_instance(text)
