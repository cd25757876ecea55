"""The sentence model of Kurita et al. (2018): one sentence, three cases and two exophors.

Its inputs and targets are in `pas.features.sentence`, and its runtime and decoder are in
`pas.inference.sentence_model`.
"""

from pas_gan.pas.components.sentence.model import HeadSelectionGenerator
from pas_gan.pas.components.sentence.predictor import PasPredictor
from pas_gan.pas.components.sentence.raw_readers import RawCorpusReader, TeacherLabelledReader
from pas_gan.pas.components.sentence.readers import (
    HeldOutErrorsReader,
    KwdlcKnpReader,
    SwappedArgumentsReader,
)

__all__ = [
    "HeadSelectionGenerator",
    "HeldOutErrorsReader",
    "KwdlcKnpReader",
    "PasPredictor",
    "RawCorpusReader",
    "SwappedArgumentsReader",
    "TeacherLabelledReader",
]
