"""A file cache for expensive results, keyed on their inputs, their settings and the version."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pas_gan import __version__
from pas_gan.io.files import StrPath, open_binary
from pas_gan.io.output import write_atomically
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)


def hash_file(path: StrPath) -> str:
    """Return the SHA-256 digest of a file's content, in hexadecimal."""
    with open_binary(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def compute_cache_key(settings: Any, paths: Sequence[StrPath] = ()) -> str:
    """Hash `settings`, the content of `paths` and the package version."""
    parts = [__version__, settings, list(map(hash_file, paths))]
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:32]


def create_cache_directory(directory: StrPath | None = None) -> Path:
    """Return `directory` or the user's cache directory, created with mode 700: it holds text."""
    from platformdirs import user_cache_dir  # slow to import

    path = Path(directory or user_cache_dir("pas_gan", appauthor=False))
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    return path


def get_cached_file(
    directory: StrPath | None,
    source_paths: Sequence[StrPath],
    settings: Any,
    suffix: str,
    write_file: Callable[[Path], object],
) -> Path:
    """Return the cached file derived from `source_paths`, calling `write_file(path)` on a miss."""
    from filelock import FileLock  # slow to import

    path = create_cache_directory(directory) / (compute_cache_key(settings, source_paths) + suffix)
    with FileLock(f"{path}.lock"):  # all processes of a distributed run request it at once
        if not path.exists():
            logger.info("caching %s as %s", ", ".join(map(str, source_paths[:1])), path)
            with write_atomically(path, source_paths) as partial_path:
                write_file(partial_path)
    return path
