"""The alternating trainer and its data streams, independent of any task."""

from pas_gan.training.callbacks import PhaseCallback
from pas_gan.training.schedule import Phase, Step
from pas_gan.training.streams import LengthSortedLoader, SeekableReader, Stream, StreamsLoader
from pas_gan.training.trainer import AlternatingTrainer
from pas_gan.training.vocabulary import RecoverableVocabulary

__all__ = [
    "AlternatingTrainer",
    "LengthSortedLoader",
    "Phase",
    "PhaseCallback",
    "RecoverableVocabulary",
    "SeekableReader",
    "Step",
    "Stream",
    "StreamsLoader",
]
