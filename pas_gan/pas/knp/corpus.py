"""Read a KNP corpus in the directory layout of KWDLC and WAC, and group it into documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath, read_lines
from pas_gan.pas.document.document import Document
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.knp.reader import SENTENCE_ID_LINE, SentenceBlock, read_knp

# A file, a directory of KNP files, a split (`.id`) file, or a list of those.
type Corpus = StrPath | Sequence[StrPath]

_KWDLC_OR_WAC_DOCUMENT_ID = re.compile(r"(?:w\d{6}-\d{10}|wiki\d{8})(?=-\d)")
# When KNP extracts a parenthetical, it appends a second number to its id and to the remainder's.
_PARENTHETICAL_MARKERS = (" 括弧削除", " 括弧始:")
# Bounds the memory that duplicate detection needs in a long document.
_MAX_TRACKED_IDS = 10_000


def read_corpus(corpus: Corpus, encoding: str = "utf-8") -> Iterator[Sentence]:
    for path in list_corpus_files(corpus):
        yield from read_knp(path, encoding)


def read_documents(corpus: Corpus, encoding: str = "utf-8") -> Iterator[Document]:
    """Read a file, a directory of KNP files, a split (`.id`) file, or a list of those."""
    return build_documents(read_corpus(corpus, encoding))


def is_knp_path(path: StrPath) -> bool:
    return str(path).lower().endswith((".knp", ".knp.gz"))


def list_corpus_files(corpus: Corpus) -> list[Path]:
    if not isinstance(corpus, str) and isinstance(corpus, Sequence):
        return [path for member in corpus for path in list_corpus_files(member)]
    path = Path(corpus)
    if not path.exists():
        raise InputError("no such file or directory", path)
    if path.is_dir():
        return _find_knp_files(path)
    return _list_split_files(path) if path.suffix == ".id" else [path]


def validate_corpus_not_empty(corpus: Corpus) -> None:
    """Raise `InputError` if every file has size 0. No file is parsed."""
    if not any(path.stat().st_size for path in list_corpus_files(corpus)):
        raise InputError("has no training instances: the corpus is empty", str(corpus))


def validate_corpus_annotated(sentences: Iterable[Sentence], corpus: Corpus) -> None:
    """Raise `InputError` if `sentences` has no `rel` tag: every prediction would count as wrong."""
    if not any("<rel " in phrase.features for sentence in sentences for phrase in sentence.phrases):
        raise InputError("has no `rel` tag, so there is nothing to calibrate on", str(corpus))


def build_documents(sentences: Iterable[Sentence]) -> Iterator[Document]:
    for document_id, group in group_documents(sentences):
        yield Document(document_id, list(group))


def group_documents[Unit: (SentenceBlock, Sentence)](
    sentences: Iterable[Unit],
) -> Iterator[tuple[str, Iterator[Unit]]]:
    """Yield each document's id and its sentences, parsed or not. Lazy, like `itertools.groupby`.

    A new document starts at a new file, at a new id prefix, and at a duplicate sentence id.
    """
    seen_ids: set[str] = set()
    document_count, current_document = 0, None

    def get_group_key(sentence: Unit) -> tuple[int, str]:
        nonlocal document_count, current_document
        sentence_id, header = _find_header(sentence)
        document_id = get_document_id(sentence_id, header)
        if (sentence.path, document_id) != current_document or sentence_id in seen_ids:
            document_count, current_document = document_count + 1, (sentence.path, document_id)
            seen_ids.clear()
        elif len(seen_ids) > _MAX_TRACKED_IDS:
            seen_ids.clear()
        seen_ids.add(sentence_id)
        return document_count, document_id

    for (_, document_id), group in groupby(sentences, get_group_key):
        yield document_id, group


def get_document_id(sentence_id: str, header: str = "") -> str:
    """Return `sentence_id` without its sentence number. `header` is its `# S-ID` line.

    The result is empty for KNP's default ids, which are plain numbers.
    """
    if match := _KWDLC_OR_WAC_DOCUMENT_ID.match(sentence_id):
        return match[0]
    document_id = sentence_id
    for _ in range(1 + any(marker in header for marker in _PARENTHETICAL_MARKERS)):
        document_id = document_id.rstrip("0123456789").removesuffix("-")
    return document_id


def _find_header(sentence: SentenceBlock | Sentence) -> tuple[str, str]:
    """Return the sentence id and the `# S-ID` line, which is empty if there is none."""
    for line in sentence.lines:
        if id_match := SENTENCE_ID_LINE.match(line):
            return id_match[1], line
        if not line.startswith(("#", ";;")):
            break
    return (sentence.id if isinstance(sentence, Sentence) else ""), ""


def _find_knp_files(directory: Path) -> list[Path]:
    # Archives made on macOS have a `._NAME` metadata file beside each file.
    paths = sorted(p for p in directory.rglob("*") if is_knp_path(p) and not p.name.startswith("."))
    if not paths:
        raise InputError("the directory contains no .knp file", directory)
    return paths


def _list_split_files(split: Path) -> list[Path]:
    """Resolve the document ids in `split` against the `knp` directory of its nearest ancestor."""
    directory = next((p / "knp" for p in split.absolute().parents if (p / "knp").is_dir()), None)
    if directory is None:
        raise InputError("no parent directory of this split contains a `knp` directory", split)
    path_by_id = {path.name.partition(".knp")[0]: path for path in _find_knp_files(directory)}
    paths = []
    for line_number, line in enumerate(read_lines(split), start=1):
        if document_id := line.strip():
            if document_id not in path_by_id:
                message = f"document {document_id!r} is not under {directory}"
                raise InputError(message, split, line_number)
            paths.append(path_by_id[document_id])
    return paths
