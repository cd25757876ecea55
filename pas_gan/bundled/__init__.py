"""Paths of the files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent

# The configs and fixtures are inside the package in a wheel, and next to it in a checkout.
_ROOT = _PACKAGE if (_PACKAGE / "training_config").is_dir() else _PACKAGE.parent

BUNDLED = _PACKAGE / "bundled"
TRAINING_CONFIG = _ROOT / "training_config"
FIXTURES = _ROOT / "fixtures"
LOCK_FILE = _ROOT / "requirements.lock"
