"""A minimal model, reader and callback, to test the trainer without a task."""

from pathlib import Path

import torch
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import TensorField
from allennlp.models import Model
from allennlp.training.callbacks import TrainerCallback

from pas_gan.training import PhaseCallback


@DatasetReader.register("toy_numbers", exist_ok=True)
class NumbersReader(DatasetReader):
    def _read(self, file_path):
        for line in Path(file_path).read_text().split():
            yield Instance({"x": TensorField(torch.tensor([float(line)]))})


@Model.register("toy_two_layer", exist_ok=True)
class TwoLayerModel(Model):
    def __init__(self, vocab, scores: list = None, **kwargs):  # noqa: RUF013
        super().__init__(vocab, **kwargs)
        self.first = torch.nn.Linear(1, 8)
        self.second = torch.nn.Linear(8, 1)
        self.dropout = torch.nn.Dropout(0.3)
        self.scores = list(scores or [])

    def forward(self, x=None, left=None, right=None, losses=()):
        x = torch.cat([left["x"], right["x"]]) if x is None else x
        error = (self.second(self.dropout(self.first(x))) - 2 * x).square().mean()
        return {"loss": error, "fit_loss": error, "nan_loss": error * float("nan")}

    def split_rows(self, x):
        return [{"x": row} for row in x.split(1)]

    def get_metrics(self, reset=False):
        return {"score": self.scores.pop(0)} if self.scores and not self.training else {}


@TrainerCallback.register("toy_corpus_switch", exist_ok=True)
class CorpusSwitchCallback(PhaseCallback):
    """Writes a corpus between phases, as distant annotation does."""

    def on_phase_start(self, trainer, phase_name):
        with open(Path(self.serialization_dir) / "started.txt", "a") as log:
            print(phase_name, file=log)
        if phase_name == "two":
            corpus = Path(self.serialization_dir) / "generated.txt"
            corpus.write_text("0.5 0.25 0.75 0.1 0.9 0.3 0.7")
            trainer.data_loader.streams["b"].read_from(str(corpus))
