"""The teacher model of knowledge distillation, and the cache of its pseudo-labels."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import torch
from allennlp.data import allennlp_collate
from allennlp.models import Model
from allennlp.models.archival import Archive, get_weights_path
from allennlp.nn.util import move_to_device

from pas_gan.io.archives import load_archive
from pas_gan.io.cache import get_cached_file, hash_file
from pas_gan.io.files import StrPath
from pas_gan.training.optimization import autocast
from pas_gan.training.streams import get_instance_length


class Teacher:
    """A trained model that labels a student's training data. It is loaded on the first cache miss.

    # Parameters

    path : `StrPath`
        An AllenNLP archive or a serialization directory.
    cache_directory : `StrPath`, optional (default = `None`)
        Where pseudo-labels are cached. The default is the user's cache directory.
    mixed_precision : `bool`, optional (default = `False`)
        Whether the model runs under `autocast`.
    submodule : `str`, optional (default = `None`)
        An attribute of the archived model to run instead of the model, if it has one: for example,
        the generator of an adversarial model.
    """

    def __init__(
        self,
        path: StrPath,
        cache_directory: StrPath | None = None,
        mixed_precision: bool = False,
        submodule: str | None = None,
    ) -> None:
        self._path = path
        self._cache_directory = cache_directory
        self._mixed_precision = mixed_precision
        self._submodule = submodule

    @cached_property
    def archive(self) -> Archive:
        # Building a model consumes random numbers. A run must not depend on cache hits.
        with torch.random.fork_rng(devices=[]):
            archive = load_archive(self._path)
        archive.model.eval()
        return archive

    @property
    def model(self) -> Model:
        model = self.archive.model
        return getattr(model, self._submodule, model) if self._submodule else model

    @cached_property
    def _weights_hash(self) -> str:
        return hash_file(get_weights_path(self._path) if os.path.isdir(self._path) else self._path)

    def get_label_file(
        self, source: StrPath, settings: Any, suffix: str, write_labels: Callable[[Path], object]
    ) -> Path:
        """Return the cached pseudo-labels of `source`, calling `write_labels(path)` on a miss.

        The cache key covers the teacher's weights, the content of `source`, and `settings`.
        """
        key_settings = [self._weights_hash, settings]
        return get_cached_file(self._cache_directory, [source], key_settings, suffix, write_labels)

    def predict_batches(
        self, inputs: Iterable[Any], batch_size: int, device: torch.device
    ) -> Iterator[dict[str, Any]]:
        """Yield the model's output for each batch of `inputs`, in order of increasing length.

        Each input is the argument of `text_to_instance` of the teacher's own dataset reader.
        """
        model, reader = self.model.to(device), self.archive.validation_dataset_reader
        instances = [reader.text_to_instance(item) for item in inputs]
        for instance in instances:
            reader.apply_token_indexers(instance)
            instance.index_fields(model.vocab)
        for batch in batched(sorted(instances, key=get_instance_length), batch_size):
            with torch.no_grad(), autocast(device, self._mixed_precision):
                outputs = model(**move_to_device(allennlp_collate(list(batch)), device))
            yield outputs
