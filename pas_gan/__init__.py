"""Japanese predicate-argument analysis and cross-domain Chinese word segmentation."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pas_gan.io.errors import InputError

if TYPE_CHECKING:
    from pas_gan.cws.inference.segmenter import Segmenter
    from pas_gan.pas.inference.analyzer import Analyzer

__version__ = "0.3.0"
__all__ = ["Analyzer", "InputError", "Segmenter"]

# By default, importing ONNX Runtime starts a thread that uploads usage events. Analysis is offline,
# and the extra thread would also prevent `--workers` from forking.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that neither language adds to the other's start-up time.
_LAZY_IMPORTS = {
    "Analyzer": "pas_gan.pas.inference.analyzer",
    "Segmenter": "pas_gan.cws.inference.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_IMPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_IMPORTS[name]), name)
