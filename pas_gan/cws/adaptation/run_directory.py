"""The files in the output directory of `pas-gan adapt` or of a Chinese training run."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pas_gan.cws.inference.models import MODEL_FILE_NAME
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.mining.miner import MinedWord
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, read_lines
from pas_gan.io.output import open_output, remove_stale_partials, write_atomically
from pas_gan.io.terminal import get_logger
from pas_gan.io.word_lists import MINED_TABLE_HEADER, read_entries

logger = get_logger(__name__)

BASE_MODEL_FILE = "base.model"
LEXICON_FILE = "lexicon.tsv"
REJECTED_FILE = "rejected.txt"
ANNOTATED_FILE = "annotated.txt"
SUMMARY_FILE = "summary.json"
FEATURES_FILE = "features.json"
REPORT_FILE = "report.html"
# The files that `pas-gan adapt` overwrites.
OUTPUT_FILES = (MODEL_FILE_NAME, LEXICON_FILE, REJECTED_FILE, SUMMARY_FILE, REPORT_FILE)

# Holds intermediate results, and marks its parent as an output directory of `pas-gan adapt`.
_STAGES_DIRECTORY = "pas-gan-stages"
# The lexicon as `adapt` wrote it. The user's edits are the difference from this snapshot.
_LEXICON_SNAPSHOT = Path(_STAGES_DIRECTORY, LEXICON_FILE)
_MAX_LISTED_WORDS = 5


def is_chinese_run(directory: Path) -> bool:
    """Decided by the files present, since a custom model or reader may have any registered name."""
    return (directory / SUMMARY_FILE).is_file() or (
        directory / "vocabulary" / "characters.txt"
    ).is_file()


def format_lexicon(words: Iterable[MinedWord]) -> Iterator[str]:
    """The lines of `lexicon.tsv`. Words contain only Han characters, so need no escaping."""
    yield MINED_TABLE_HEADER + "\t".join(MinedWord._fields[2:]) + "\n"
    for word, count, *statistics in words:
        yield "\t".join([word, str(count), *(f"{value:.4g}" for value in statistics)]) + "\n"


def write_lexicon(words: Iterable[MinedWord], path: StrPath) -> None:
    with open_output(path) as output:
        output.writelines(format_lexicon(words))


def read_lexicon(path: StrPath) -> list[MinedWord]:
    words = []
    for line_number, line in enumerate(read_lines(path), start=1):
        if _is_data_line(line):
            try:
                word, count, *statistics = line.strip().split("\t")
                words.append(MinedWord(word, int(count), *map(float, statistics)))
            except TypeError, ValueError:
                message = f"expected the tab-separated columns {', '.join(MinedWord._fields)}"
                raise InputError(message, path, line_number) from None
    return words


def _is_data_line(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(MINED_TABLE_HEADER)


def _format_json(content: dict[str, Any]) -> str:
    return json.dumps({"version": 1} | content, ensure_ascii=False)


def write_json(content: dict[str, Any], path: Path) -> None:
    with open_output(path) as output:
        output.write(_format_json(content))


def read_json(path: Path) -> dict[str, Any]:
    """The object in `path`, or an empty one if the file does not exist."""
    if not path.is_file():
        return {}
    with suppress(ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    raise InputError("is not a valid JSON object; rerun the command that wrote it", path)


def validate_output_directory(directory: Path) -> None:
    """Raise `InputError` unless `directory` is missing, empty or an earlier output of `adapt`."""
    is_unused = not directory.exists() or (directory.is_dir() and not any(directory.iterdir()))
    if not is_unused and not (directory / _STAGES_DIRECTORY).is_dir():
        message = "exists, and was not created by `pas-gan adapt`; choose another output directory"
        raise InputError(message, directory)


@contextmanager
def open_stage_directory(output_directory: Path, job_key: str) -> Iterator[Path]:
    """Lock `output_directory`, and yield the directory for the job's intermediate results.

    The same `job_key` gives the same directory, so an interrupted job resumes. The directories of
    other jobs are removed only after this job has succeeded.
    """
    from filelock import FileLock, Timeout  # slow to import

    validate_output_directory(output_directory)
    stages_root = output_directory / _STAGES_DIRECTORY
    stages_root.mkdir(parents=True, exist_ok=True)
    stage_directory = stages_root / job_key
    # It holds the raw text, and an existing `output_directory` may be world-readable.
    stage_directory.mkdir(0o700, exist_ok=True)
    try:
        lock = FileLock(stages_root / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError("is locked by another `pas-gan adapt`", output_directory) from None
    with lock:
        remove_stale_partials(output_directory)
        yield stage_directory
        for path in stages_root.iterdir():
            if path != stage_directory and path.is_dir():
                shutil.rmtree(path)


def save_outputs(
    output_directory: Path,
    model: HashedNgramModel,
    mined_words: list[MinedWord],
    rejected_words: list[str],
    summary: dict[str, Any],
) -> None:
    """Write all files before renaming any, so that a full disk leaves the previous set intact."""
    lexicon = "".join(format_lexicon(mined_words))
    contents: dict[StrPath, str] = {
        _LEXICON_SNAPSHOT: lexicon,
        LEXICON_FILE: lexicon,
        SUMMARY_FILE: _format_json(summary),
        REJECTED_FILE: "".join(f"{word}\n" for word in rejected_words),
    }
    with ExitStack() as stack:
        for name, text in contents.items():
            stack.enter_context(write_atomically(output_directory / name)).write_bytes(
                text.encode()
            )
        model.save(output_directory / MODEL_FILE_NAME)
        # After a crash between the renames, a stale snapshot would be mistaken for user edits.
        (output_directory / _LEXICON_SNAPSHOT).unlink(missing_ok=True)


def read_rejected_words(output_directory: Path) -> list[str]:
    """The words of `rejected.txt`, and those whose rows the user has deleted from the lexicon."""
    rejected_path, lexicon_path = output_directory / REJECTED_FILE, output_directory / LEXICON_FILE
    rejected_words = _read_word_list(rejected_path) if rejected_path.is_file() else []
    if not lexicon_path.is_file():
        return rejected_words
    try:
        original_words = set(_read_word_list(output_directory / _LEXICON_SNAPSHOT))
    except InputError:
        logger.warning(
            f"{output_directory / _LEXICON_SNAPSHOT} is missing or unreadable, so edits to "
            f"{LEXICON_FILE} cannot be detected in this run; list unwanted words in {REJECTED_FILE}"
        )
        return rejected_words
    current_words = set(_read_word_list(lexicon_path))
    if added_words := sorted(current_words - original_words):
        raise InputError(
            f"has added rows ({_abbreviate_list(added_words)}), which this run would overwrite; "
            "move them to a file for --user-dict",
            lexicon_path,
        )
    if deleted_words := sorted(original_words - {*current_words, *rejected_words}):
        logger.info(
            f"moving the words deleted from {LEXICON_FILE} to {REJECTED_FILE}: "
            + _abbreviate_list(deleted_words)
        )
    return rejected_words + deleted_words


def _read_word_list(path: Path) -> list[str]:
    """Unlike a user dictionary, the lexicon and the list of rejected words may be empty."""
    if not any(map(_is_data_line, read_lines(path))):
        return []
    return [entry.word for entry in read_entries(path)]


def _abbreviate_list(words: list[str]) -> str:
    omitted_count = len(words) - _MAX_LISTED_WORDS
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(words[:_MAX_LISTED_WORDS]) + suffix
