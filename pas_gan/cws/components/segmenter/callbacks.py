"""Trainer callbacks for the steps between DAAT's phases. Each writes to `serialization_dir`."""

from pathlib import Path
from typing import Any, cast

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import allennlp_collate
from allennlp.nn.util import move_to_device
from allennlp.training.callbacks import TrainerCallback

from pas_gan.cws.adaptation import run_directory
from pas_gan.cws.components.mining import Miner
from pas_gan.cws.components.segmenter.daat import DOMAINS, DAATSegmenter
from pas_gan.cws.components.segmenter.export import convert_to_gcnn_file, copy_base_weights
from pas_gan.cws.components.segmenter.model import CrfSegmenter
from pas_gan.cws.components.segmenter.readers import get_codes, get_path_list
from pas_gan.cws.inference.models import find_model_file
from pas_gan.cws.mining.annotation import annotate_corpus
from pas_gan.cws.mining.pseudo_labels import predict_boundaries
from pas_gan.cws.text.corpus import read_raw_corpus, read_segmented_corpus
from pas_gan.io.archives import load_archive
from pas_gan.io.output import open_output
from pas_gan.training import AlternatingTrainer, PhaseCallback


class _PhaseStartCallback(PhaseCallback):
    def __init__(self, serialization_dir: str, phase: str) -> None:
        super().__init__(serialization_dir)
        self.directory = Path(serialization_dir).resolve()
        self.phase = phase

    def on_start(self, trainer: Any, is_primary: bool = True, **kwargs: Any) -> None:
        if self.phase not in (names := [phase.name for phase in trainer.phases]):
            raise ConfigurationError(f"a callback's phase {self.phase!r} is not one of {names}")

    def on_phase_start(self, trainer: AlternatingTrainer, phase_name: str) -> None:
        if phase_name == self.phase:
            self.prepare_phase(trainer, cast(CrfSegmenter, trainer.model.eval()))

    def prepare_phase(self, trainer: AlternatingTrainer, model: CrfSegmenter) -> None:
        raise NotImplementedError


@TrainerCallback.register("base_segmenter")
class BaseSegmenterCallback(_PhaseStartCallback):
    """Saves the base segmenter as `base.model`, and initialises the adaptation from it.

    # Parameters

    serialization_dir : `str`
        The run directory, which the trainer supplies.
    phase : `str`
        The callback runs before this phase.
    archive : `str`, optional (default = `None`)
        A `crf_segmenter` archive to load as the base segmenter. By default, the weights from the
        earlier phases are used.
    """

    def __init__(self, serialization_dir: str, phase: str, archive: str | None = None) -> None:
        super().__init__(serialization_dir, phase)
        self.archive = archive

    def prepare_phase(self, trainer: AlternatingTrainer, model: CrfSegmenter) -> None:
        if self.archive:
            base = load_archive(find_model_file(self.archive)).model
            if type(base) is not CrfSegmenter:
                raise ConfigurationError(
                    f"archive {self.archive} contains a {type(base).__name__}, "
                    "expected a crf_segmenter"
                )
            copy_base_weights(base, model)
        if gcnn_file := convert_to_gcnn_file(model):
            gcnn_file.save(self.directory / run_directory.BASE_MODEL_FILE)
        model.start_adaptation()


@TrainerCallback.register("distant_annotation")
class DistantAnnotationCallback(_PhaseStartCallback):
    """Distant annotation (Ding et al., 2020): mines raw text, then segments it.

    It writes `lexicon.tsv`, `annotated.txt` and `summary.json`.

    # Parameters

    serialization_dir : `str`
        The run directory, which the trainer supplies.
    phase : `str`
        The callback runs before this phase.
    raw : `str | list[str]`
        The files of raw target-domain text.
    stream : `str`, optional (default = `None`)
        The data stream that then reads the annotated text. Without one, the model stores the mined
        words, and matches them at inference.
    miner : `Miner`, optional (default = `None`)
        The word miner. By default, `Miner()`.
    gold : `str`, optional (default = `None`)
        Segmented target-domain text, used only for the report's OOV rates.
    encoding : `str`, optional (default = `"utf-8"`)
        The encoding of `raw` and `gold`.
    restart : `bool`, optional (default = `False`)
        Whether to reinitialise the model's weights afterwards.
    """

    def __init__(
        self,
        serialization_dir: str,
        phase: str,
        raw: str | list[str],
        stream: str | None = None,
        miner: Miner | None = None,
        gold: str | None = None,
        encoding: str = "utf-8",
        restart: bool = False,
    ) -> None:
        super().__init__(serialization_dir, phase)
        self.raw_paths = get_path_list(raw)
        self.stream = stream
        self.miner = miner or Miner()
        self.gold = gold
        self.encoding = encoding
        self.restart = restart

    def prepare_phase(self, trainer: AlternatingTrainer, model: CrfSegmenter) -> None:
        teacher = model.as_teacher()
        pseudo_labels = predict_boundaries(teacher, read_raw_corpus(self.raw_paths, self.encoding))
        corpus = annotate_corpus(pseudo_labels, teacher.known_words, self.miner)
        run_directory.write_lexicon(corpus.mined_words, self.directory / run_directory.LEXICON_FILE)
        annotated_path = self.directory / run_directory.ANNOTATED_FILE
        with open_output(annotated_path) as output:
            output.writelines(corpus.format_blocks())
        gold = read_segmented_corpus(self.gold, self.encoding) if self.gold else None
        summary_path = self.directory / run_directory.SUMMARY_FILE
        run_directory.write_json(corpus.summarize_oov_rates(gold), summary_path)

        if self.stream is None:
            model.set_lexicon([entry.word for entry in corpus.mined_words])
        else:
            trainer.data_loader.streams[self.stream].read_from(str(annotated_path))
        if self.restart:
            for module in model.modules():
                if reset_parameters := getattr(module, "reset_parameters", None):
                    reset_parameters()


@TrainerCallback.register("feature_sample")
class FeatureSampleCallback(PhaseCallback):
    """Saves a sample of a `daat_segmenter`'s sentence features, for the report's t-SNE plot.

    # Parameters

    serialization_dir : `str`
        The run directory, which the trainer supplies.
    phase : `str`
        The callback runs after this phase.
    size : `int`, optional (default = `200`)
        The number of sentences from each domain.
    """

    def __init__(self, serialization_dir: str, phase: str, size: int = 200) -> None:
        super().__init__(serialization_dir)
        self.phase = phase
        self.size = size

    def on_phase_end(self, trainer: AlternatingTrainer, phase_name: str) -> None:
        if phase_name != self.phase:
            return
        model = cast(DAATSegmenter, trainer.model.eval())
        features = {}
        for domain in DOMAINS:
            instances = trainer.data_loader.streams[domain].get_current_window()
            sample = instances[:: max(1, len(instances) // self.size)][: self.size]
            batch = move_to_device(allennlp_collate(sample), trainer.cuda_device)
            with torch.no_grad():
                vectors = model.compute_sentence_features(get_codes(batch["tokens"]), domain)
            for encoder, values in zip(("private", "shared"), vectors):
                features[f"{domain} {encoder}"] = values.double().cpu().numpy().round(3).tolist()
        path = Path(self.serialization_dir, run_directory.FEATURES_FILE)
        run_directory.write_json({"features": features}, path)
