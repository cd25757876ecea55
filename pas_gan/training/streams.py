"""Data loading: infinite, resumable streams for training, and sorted batches for evaluation."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, islice
from typing import Any

import torch
from allennlp.common import FromParams
from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Field, Instance, Vocabulary, allennlp_collate
from allennlp.data.data_loaders import SimpleDataLoader, TensorDict
from allennlp.data.fields import TextField
from allennlp.nn.util import move_to_device
from overrides import overrides

from pas_gan.io.errors import InputError
from pas_gan.training.distributed import get_shard, get_world_size
from pas_gan.training.schedule import Step

# Relative noise added to lengths before sorting, so that batches differ between passes.
_LENGTH_NOISE = 0.15


class SeekableReader(DatasetReader):
    """A reader that can resume in the middle of a corpus without reading what precedes it."""

    # The trainer's device, for a reader that runs a model.
    device = torch.device("cpu")

    def read_after(self, path: Any, position: Any) -> Iterator[tuple[Instance, Any]]:
        """Yield each instance after `position` (`None` is the start), with the position after it.

        A position consists of tuples, lists, numbers and strings. Instances are not sharded here.
        """
        raise NotImplementedError

    def validate_path(self, path: Any) -> None:
        """Raise an error before training if a corpus is missing, without reading it."""

    def _read(self, file_path: Any) -> Iterator[Instance]:
        return (instance for instance, _ in self.read_after(file_path, None))


def get_instance_length(instance: Instance) -> int:
    """Return the length of the first field: in subwords, if it was indexed into subwords."""
    field = next(iter(instance.fields.values()))
    if isinstance(field, TextField) and instance.indexed:
        return max(field.get_padding_lengths().values())
    return len(field)


class Stream:
    """An infinite iterator over batches of similar length, whose order depends only on `seed`.

    The corpus is read on first use: entirely, or `window` instances at a time.
    """

    def __init__(
        self, reader: DatasetReader, path: Any, batch_size: int, window: int | None, seed: str
    ) -> None:
        if isinstance(reader, SeekableReader):
            reader.validate_path(path)
        self.reader = reader
        self.batch_size = batch_size
        self.window = window
        self.vocab: Vocabulary | None = None
        self.instances_drawn = 0
        self._seed = seed
        self.read_from(path)

    def read_from(self, path: Any) -> None:
        """Restart the stream on the corpus at `path`."""
        self.path = path
        self._corpus: list[Instance] | None = None
        self._instance_count: int | None = None
        self._instance_iterator: Iterator[tuple[Instance, Any]] | None = None
        self._batches: list[tuple[Instance, ...]] = []
        self._window_index = 0
        self._batch_index = 0
        self._window_start: Any = None
        self._window_end: Any = None

    def iter_instances(self) -> Iterator[Instance]:
        """Iterate over the corpus once, without changing the stream's position."""
        return self.reader.read(self.path) if self.window else iter(self._load_corpus())

    def get_current_window(self) -> list[Instance]:
        """Return the indexed instances of the current window, or of the corpus if it has none."""
        if not self._batches:
            self._load_window()
        return [instance for batch in self._batches for instance in batch]

    def __len__(self) -> int:
        """The number of batches in one pass. It is counted once, and saved in checkpoints."""
        if self._instance_count is None:
            self._instance_count = sum(1 for _ in self.iter_instances())
        return max(1, math.ceil(self._instance_count / self.batch_size))

    def __next__(self) -> TensorDict:
        if not self._batches:
            self._load_window()
        if self._batch_index == len(self._batches):
            self._window_index += 1
            self._batch_index = 0
            self._window_start = self._window_end
            self._load_window()
        batch = self._batches[self._batch_index]
        self._batch_index += 1
        self.instances_drawn += len(batch)
        return allennlp_collate(list(batch))

    def state_dict(self) -> dict[str, Any]:
        return {
            "path": self.path if isinstance(self.path, dict | list | None) else str(self.path),
            "seed": self._seed,
            "size": self._instance_count,
            "windows_done": self._window_index,
            "window_start": self._window_start,
            "batches_taken": self._batch_index,
            "instances_drawn": self.instances_drawn,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        corpus = self._corpus if state["path"] == self.path else None
        self.read_from(state["path"])
        self._corpus = corpus
        self._seed = state["seed"]
        self._instance_count = state["size"]
        self._window_index = state["windows_done"]
        self._window_start = state["window_start"]
        self._batch_index = state["batches_taken"]
        self.instances_drawn = state["instances_drawn"]

    def _load_window(self) -> None:
        instances = self._read_next_window() if self.window else self._load_corpus()
        assert self.vocab is not None, "call index_with() before reading batches"
        for instance in instances:
            self.reader.apply_token_indexers(instance)
            instance.index_fields(self.vocab)
        rng = random.Random(f"{self._seed}/{self._window_index}")

        def get_noisy_length(instance: Instance) -> float:
            return get_instance_length(instance) * rng.uniform(1 - _LENGTH_NOISE, 1 + _LENGTH_NOISE)

        self._batches = list(batched(sorted(instances, key=get_noisy_length), self.batch_size))
        rng.shuffle(self._batches)

    def _load_corpus(self) -> list[Instance]:
        if self._corpus is None:
            self._corpus = list(self.reader.read(self.path))
        if not self._corpus:
            raise InputError("has no training instances", self.path)
        return self._corpus

    def _read_next_window(self) -> list[Instance]:
        assert self.window is not None
        self._instance_iterator = self._instance_iterator or self._read_after(self._window_start)
        window = list(islice(self._instance_iterator, self.window * get_world_size()))
        if not window:
            if self._window_start is None:
                raise InputError("has no training instances", self.path)
            self._instance_iterator = self._window_start = None
            return self._read_next_window()
        self._window_end = window[-1][1]
        instances = [instance for instance, _ in window]
        if isinstance(self.reader, SeekableReader):
            return get_shard(instances) or instances
        return instances

    def _read_after(self, position: Any) -> Iterator[tuple[Instance, Any]]:
        if isinstance(self.reader, SeekableReader):
            return self.reader.read_after(self.path, position)
        numbered = enumerate(self.reader.read(self.path), start=1)
        return ((instance, count) for count, instance in islice(numbered, position, None))


@dataclass
class StreamConfig(FromParams):
    """The settings of one stream of a `streams` loader.

    # Parameters

    batch_size : `int`
        The number of instances in a batch.
    data : `str`, optional (default = the stream's name)
        The stream's key in `train_data_path`.
    reader : `DatasetReader`, optional (default = the config's `dataset_reader`)
        The reader of this stream's corpus.
    vocabulary : `bool`, optional (default = `True`)
        Whether the stream's instances are counted in the vocabulary.
    window : `int`, optional (default = `None`)
        Read and shuffle this many instances at a time, instead of loading the whole corpus.
    """

    batch_size: int
    data: str | None = None
    reader: DatasetReader | None = None
    vocabulary: bool = True
    window: int | None = None


class _InstanceField(Field):
    """Wraps an instance for vocabulary counting.

    Streams have different fields, but a distributed `--dry-run` puts all instances in one batch.
    """

    __slots__ = ["instance"]

    def __init__(self, instance: Instance) -> None:
        self.instance = instance

    @overrides
    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        self.instance.count_vocab_items(counter)

    @overrides
    def get_padding_lengths(self) -> dict[str, int]:
        return {"tokens": get_instance_length(self.instance)}


@DataLoader.register("streams")
class StreamsLoader(DataLoader):
    """The data loader of the `alternating` trainer: named streams of length-bucketed batches.

    # Parameters

    reader : `DatasetReader`
        The default reader. AllenNLP passes the config's `dataset_reader`.
    data_path : `dict[str, Any]`
        The corpora by name. AllenNLP passes the config's `train_data_path`.
    streams : `dict[str, StreamConfig]`
        The settings of each stream, by name.
    """

    def __init__(
        self, reader: DatasetReader, data_path: Any, streams: dict[str, StreamConfig]
    ) -> None:
        seed = random.getrandbits(32)
        self.streams: dict[str, Stream] = {}
        for name, config in streams.items():
            key = config.data or name
            if isinstance(data_path, str) or key not in data_path:
                raise ConfigurationError(f"stream {name!r} needs train_data_path.{key}")
            self.streams[name] = Stream(
                config.reader or reader,
                data_path[key],
                config.batch_size,
                config.window,
                seed=f"{seed}/{name}",
            )
        self._vocabulary_streams = [name for name in streams if streams[name].vocabulary]
        self._device = torch.device("cpu")

    def validate_stream_names(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if unknown := sorted(set(step.stream_names) - self.streams.keys()):
                raise ConfigurationError(
                    f"step {step.name!r} reads {unknown}, "
                    f"but the streams are {sorted(self.streams)}"
                )

    def get_next_batch(self, stream_name: str) -> TensorDict:
        batch = next(self.streams[stream_name])
        return batch if self._device.type == "cpu" else move_to_device(batch, self._device)

    def __iter__(self) -> Iterator[TensorDict]:
        raise ConfigurationError(
            "a `streams` loader works only with the `alternating` trainer; "
            "validation needs a `validation_data_loader`"
        )

    @overrides
    def iter_instances(self) -> Iterator[Instance]:
        for name in self._vocabulary_streams:
            for instance in self.streams[name].iter_instances():
                yield Instance({"length": _InstanceField(instance)})

    @overrides
    def index_with(self, vocab: Vocabulary) -> None:
        for stream in self.streams.values():
            stream.vocab = vocab

    @overrides
    def set_target_device(self, device: torch.device) -> None:
        self._device = device
        for stream in self.streams.values():
            if isinstance(stream.reader, SeekableReader):
                stream.reader.device = device


@DataLoader.register("length_sorted")
class LengthSortedLoader(SimpleDataLoader):
    """An evaluation loader that sorts instances by length to minimise padding.

    Unlike a batch sampler, it supports `allennlp evaluate --batch-size`.

    # Parameters

    reader : `DatasetReader`
        AllenNLP passes the validation dataset reader.
    data_path : `Any`
        AllenNLP passes the path of the corpus.
    batch_size : `int`
        The number of instances in a batch.
    """

    def __init__(self, reader: DatasetReader, data_path: Any, batch_size: int) -> None:
        instances = sorted(reader.read(data_path), key=get_instance_length)
        if not instances and get_world_size() == 1:
            raise InputError("has no evaluation instances", data_path)
        super().__init__(instances, batch_size)
