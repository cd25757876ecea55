"""Train teacher models in a subprocess, and cache their pseudo-labels. Both steps can resume."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pas_gan.bundled import TRAINING_CONFIG
from pas_gan.cws.adaptation.run_directory import FEATURES_FILE, LEXICON_FILE, SUMMARY_FILE
from pas_gan.cws.inference.models import ARCHIVE_FILE_NAME, Ensemble, load_teacher
from pas_gan.cws.mining.pseudo_labels import (
    BoundaryProbabilities,
    Mapper,
    join_into_blocks,
    predict_boundaries,
)
from pas_gan.io.cache import hash_file
from pas_gan.io.errors import InputError
from pas_gan.io.model_file import ModelFile
from pas_gan.io.output import open_output
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)

_CACHE_KIND, _CACHE_VERSION = "teacher's reading", 1

# The subprocess exits when its stdin closes. Otherwise it would outlive a killed `adapt`, and keep
# writing to the directory that the next run resumes from.
_ALLENNLP_LAUNCHER = """
import os, runpy, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
runpy.run_module("allennlp", run_name="__main__")
"""


def train_teacher(
    source_sentences: Iterable[list[str]],
    raw_lines: Iterable[str],
    stage_directory: Path,
    encoder: str | None = None,
    mixed_precision: bool = False,
) -> Path:
    """Fine-tune `encoder`, or without one train DAAT. Return the archive's path."""
    source_path = _write_lines(map(" ".join, source_sentences), stage_directory / "source.txt")
    arguments = {"source": source_path, "mixed_precision": mixed_precision}
    if encoder:
        logger.info("fine-tuning %s", encoder)
        run = stage_directory / "transformer"
        return train_config("cws_transformer", run, **arguments, encoder=encoder)
    logger.info("training DAAT")
    raw_path = _write_lines(raw_lines, stage_directory / "raw.txt")
    return train_config("cws_daat", stage_directory / "daat", **arguments, raw=raw_path)


def _write_lines(lines: Iterable[str], path: Path) -> Path:
    with open_output(path) as output:
        output.writelines(line + "\n" for line in lines)
    return path.resolve()


def train_config(config_name: str, serialization_dir: Path, **arguments: Any) -> Path:
    """Run `allennlp train` on a bundled config called with `arguments`. Return the archive's path.

    A finished run is reused, an interrupted run is recovered, and a corrupt run is restarted.
    """
    archive_path, checksum_path = (
        serialization_dir / ARCHIVE_FILE_NAME,
        serialization_dir / "finished",
    )
    if checksum_path.exists():
        if checksum_path.read_bytes() == _compute_checksum(serialization_dir):
            return archive_path
        logger.warning("checksum mismatch in %s; restarting training", serialization_dir)
        shutil.rmtree(serialization_dir)
    config_path = serialization_dir.with_name(f"{serialization_dir.name}.jsonnet")
    _write_config(config_path, config_name, arguments)

    has_checkpoint = any(serialization_dir.glob("model_state_*.th"))
    if has_checkpoint and not all(map(zipfile.is_zipfile, serialization_dir.glob("*.th"))):
        logger.warning("a checkpoint in %s is corrupt; restarting training", serialization_dir)
        has_checkpoint = False
    options = ["-s", str(serialization_dir), "--recover" if has_checkpoint else "--force"]
    with subprocess.Popen(
        [sys.executable, "-c", _ALLENNLP_LAUNCHER, "train", str(config_path), *options],
        env=os.environ | {"ALLENNLP_LOG_LEVEL": "WARNING"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    ) as process:
        if exit_status := process.wait():
            message = f"training failed with exit status {exit_status}; see above, or this log"
            raise InputError(message, serialization_dir / "out.log")
    checksum_path.write_bytes(_compute_checksum(serialization_dir))
    return archive_path


def _write_config(path: Path, config_name: str, arguments: dict[str, Any]) -> None:
    import_path = json.dumps(str(TRAINING_CONFIG / f"{config_name}.jsonnet"))
    keywords = (f"{name}={json.dumps(value, default=str)}" for name, value in arguments.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"(import {import_path})({', '.join(keywords)})\n", "utf-8")


def _compute_checksum(serialization_dir: Path) -> bytes:
    """A checksum of the outputs that later stages read."""
    names = ARCHIVE_FILE_NAME, LEXICON_FILE, SUMMARY_FILE, FEATURES_FILE
    paths = [serialization_dir / name for name in names]
    return " ".join(hash_file(path) for path in paths if path.is_file()).encode()


def load_or_predict_boundaries(
    teacher_paths: Sequence[Path | None], lines: list[str], cache_path: Path, mapper: Mapper = map
) -> tuple[BoundaryProbabilities, set[str]]:
    """The teacher ensemble's pseudo-labels for `lines` and its vocabulary, cached in `cache_path`.

    `None` in `teacher_paths` selects the bundled teacher.
    """
    if cache_path.exists():
        try:
            cache = ModelFile.load(cache_path, _CACHE_KIND, _CACHE_VERSION)
        except InputError:
            logger.warning("%s is corrupt; recomputing the pseudo-labels", cache_path)
        else:
            logger.info("resuming from the cached pseudo-labels")
            texts = join_into_blocks(lines)
            probabilities = [cache.arrays[str(index)] for index in range(len(texts))]
            return BoundaryProbabilities(texts, probabilities), set(cache.metadata["known_words"])
    teacher = Ensemble(list(map(load_teacher, teacher_paths)))
    pseudo_labels = predict_boundaries(teacher, lines, mapper)
    known_words = set(teacher.known_words)
    arrays = {str(index): array for index, array in enumerate(pseudo_labels.probabilities)}
    metadata = {"known_words": sorted(known_words)}
    ModelFile(_CACHE_KIND, _CACHE_VERSION, metadata, arrays).save(cache_path)
    return pseudo_labels, known_words
