"""The document model: joint parsing, argument analysis and coreference across sentences.

Its inputs and targets are in `features/`, and its runtime and decoding are in `inference/`.
"""

from pas_gan.pas.components.adapters import AdaptedTransformerEmbedder
from pas_gan.pas.components.document.initialization import ExportedInitializer, ExportedVocabulary
from pas_gan.pas.components.document.model import DocumentAnalyzer
from pas_gan.pas.components.document.predictor import DocumentPredictor
from pas_gan.pas.components.document.readers import (
    KnpDocumentsReader,
    MadeZerosReader,
    RawDocumentsReader,
    TaughtDocumentsReader,
)
from pas_gan.pas.components.frozen_encoder import FrozenStatesIndexer

__all__ = [
    "AdaptedTransformerEmbedder",
    "DocumentAnalyzer",
    "DocumentPredictor",
    "ExportedInitializer",
    "ExportedVocabulary",
    "FrozenStatesIndexer",
    "KnpDocumentsReader",
    "MadeZerosReader",
    "RawDocumentsReader",
    "TaughtDocumentsReader",
]
