"""The Python API of Japanese predicate-argument analysis. `pipeline` has its stages."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from pas_gan.bundled import BUNDLED
from pas_gan.io.errors import InputError
from pas_gan.io.files import StrPath
from pas_gan.io.model_file import ModelFile, ModelPaths, PicklableByPath, read_model_kind
from pas_gan.io.records import validate_text, validate_texts
from pas_gan.io.word_lists import WordList, read_entries
from pas_gan.pas.document.sentence import Sentence
from pas_gan.pas.inference import document_model, sentence_model
from pas_gan.pas.inference.parser import Parser, load_parser_file
from pas_gan.pas.inference.pipeline import (
    DocumentPart,
    Model,
    group_parts,
    run_pipeline,
    split_parses,
    split_text,
)
from pas_gan.pas.knp.corpus import group_documents
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.output.analysis import Analysis, SentenceAnalysis
from pas_gan.pas.semantics.participants import Participants
from pas_gan.pas.text.user_dictionary import UserDictionary

BUNDLED_ANALYZER = BUNDLED / "ja" / "analyzer.model"


class Analyzer(PicklableByPath):
    """Predicate-argument analysis and coreference resolution. Picklable and thread-safe."""

    def __init__(
        self,
        model: ModelFile,
        parser: ModelFile | None = None,
        user_dictionary: UserDictionary | None = None,
        encoder: StrPath | None = None,
    ) -> None:
        # A worker may have another working directory.
        self._encoder = os.path.abspath(encoder) if encoder and os.path.isdir(encoder) else encoder
        self.user_dictionary = user_dictionary
        self._model_files = model, parser
        self.model: Model
        if model.kind == sentence_model.KIND:
            if encoder:
                raise InputError("an encoder was passed, but the model has no pretrained encoder")
            self.model = sentence_model.SentenceModel(model, lambda: self.parser)
        else:
            self.model = document_model.DocumentModel(
                model, self.parser if parser else None, self._encoder
            )

    @classmethod
    def load(
        cls,
        path: StrPath | None = None,
        parser: StrPath | None = None,
        *,
        user_words: WordList = (),
        encoding: str = "utf-8",
        encoder: StrPath | None = None,
    ) -> Analyzer:
        """`path` and `parser` are files from `pas-gan export`; `None` selects the bundled model.

        user_words: strings, (word, frequency, tag) tuples, a path or an open file in `encoding`.
            Each is one noun wherever a plain text has it as a word.
        encoder: a local copy of the model's pretrained encoder. `None` downloads it by name.
        """
        user_dictionary = UserDictionary(read_entries(user_words, encoding))
        model_path = path or BUNDLED_ANALYZER
        is_sentence_model = read_model_kind(model_path) == sentence_model.KIND
        runtime = sentence_model if is_sentence_model else document_model
        model_file = ModelFile.load(model_path, runtime.KIND, runtime.FORMAT_VERSION)
        analyzer = cls(
            model_file, load_parser_file(parser) if parser else None, user_dictionary, encoder
        )
        analyzer._set_model_paths(path, parser)
        return analyzer

    def _reduce(self, by_path: bool) -> tuple[Any, ...]:
        if by_path:
            return _unpickle_from_files, (
                type(self),
                self._model_paths,
                self.user_dictionary,
                self._encoder,
            )
        return type(self), (*self._model_files, self.user_dictionary, self._encoder)

    @cached_property
    def parser(self) -> Parser:
        """Used by a sentence model, and by a document model only if `parser` was passed."""
        return Parser(self._model_files[1] or load_parser_file(None))

    def analyze(
        self, text: str, *, author: str | None = None, reader: str | None = None
    ) -> Analysis:
        """Analyze `text` as one document. All offsets in the result index `text`.

        `author` and `reader` are names, which become the `referent` of 著者 and of 読者.
        """
        return self.analyze_many([validate_text(text, "analyze")], author=author, reader=reader)[0]

    def analyze_many(
        self, texts: Iterable[str], *, author: str | None = None, reader: str | None = None
    ) -> list[Analysis]:
        """Return one result per text. Batching makes this faster than a loop over `analyze`."""
        numbered_texts = enumerate(validate_texts(texts, "analyze_many", "analyze"), start=1)
        parts = (
            part
            for number, text in numbered_texts
            for part in split_text(str(number), [text], None, self.user_dictionary)
        )
        return self._analyze_documents(parts, Participants(author, reader))

    def analyze_knp(
        self, knp: str, *, author: str | None = None, reader: str | None = None
    ) -> Analysis:
        """Analyze sentences in the KNP format. Their `rel` tags do not affect the prediction."""
        sentences = parse_knp(validate_text(knp, "analyze_knp"))
        return Analysis(self.analyze_parses(sentences, author=author, reader=reader))

    def analyze_parses(
        self, sentences: Sequence[Sentence], *, author: str | None = None, reader: str | None = None
    ) -> list[SentenceAnalysis]:
        """Analyze parsed sentences, which are grouped into documents by their ids."""
        parts = (part for group in group_documents(sentences) for part in split_parses(*group))
        analyses = self._analyze_documents(parts, Participants(author, reader))
        return [sentence for analysis in analyses for sentence in analysis]

    def analyze_parts(self, parts: Sequence[DocumentPart]) -> list[Analysis]:
        """Return one result per part of a chunk. The streaming job also calls this."""
        return run_pipeline(self.model, parts, self.user_dictionary)

    def _analyze_documents(
        self, parts: Iterable[DocumentPart], participants: Participants
    ) -> list[Analysis]:
        """Return one result per document. Only the first part of a document has no `context`."""
        documents: list[list[Analysis]] = []
        for chunk in group_parts(part._replace(participants=participants) for part in parts):
            for part, analysis in zip(chunk, self.analyze_parts(chunk)):
                if not part.context:
                    documents.append([])
                documents[-1].append(analysis)
        return list(map(_concatenate_parts, documents))


def _concatenate_parts(parts: list[Analysis]) -> Analysis:
    if len(parts) == 1:
        return parts[0]
    prefixes = [separator for part in parts for separator in part.separators[:-1]]
    sentences = [sentence for part in parts for sentence in part]
    return Analysis(sentences, [*prefixes, *parts[-1].separators[-1:]])


def _unpickle_from_files(
    cls: type[Analyzer],
    model_paths: ModelPaths,
    user_dictionary: UserDictionary | None,
    encoder: StrPath | None,
) -> Analyzer:
    """Analyzers with different dictionaries share the cached models."""
    cached = _load_cached_analyzer(cls, model_paths, encoder)  # type: ignore[arg-type]
    if not user_dictionary:
        return cached
    analyzer = object.__new__(cls)
    vars(analyzer).update(vars(cached), user_dictionary=user_dictionary)
    return analyzer


@lru_cache(maxsize=4)
def _load_cached_analyzer(
    cls: type[Analyzer], model_paths: ModelPaths, encoder: StrPath | None
) -> Analyzer:
    return cls.load(*model_paths.get_paths(), encoder=encoder)
