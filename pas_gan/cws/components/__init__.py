"""The Chinese AllenNLP components. Importing this package registers them."""

from pas_gan.cws.components.pos_tagger import CwsTaggedReader
from pas_gan.cws.components.segmenter import callbacks, daat, predictor  # noqa: F401
from pas_gan.cws.components.segmenter.readers import CwsBmesReader, CwsRawReader

__all__ = ["CwsBmesReader", "CwsRawReader", "CwsTaggedReader"]
