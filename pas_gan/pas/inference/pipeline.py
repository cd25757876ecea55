"""The stages of Japanese analysis, and the two groupings of text that they work on.

`split_text` divides a document into parts of bounded length, and `group_parts` collects parts
into chunks. `run_pipeline` tokenizes, predicts and interprets one chunk.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple, Protocol

from pas_gan.pas.document.document import Document, Prediction, split_into_parts
from pas_gan.pas.document.schema import Schema
from pas_gan.pas.document.sentence import Morpheme, Sentence
from pas_gan.pas.knp.reader import SentenceBlock, parse_block
from pas_gan.pas.output.analysis import Analysis, SentenceAnalysis, ValidatorScores
from pas_gan.pas.output.formats import RecordContext
from pas_gan.pas.semantics.interpretation import interpret_document
from pas_gan.pas.semantics.participants import Participants, find_speaker_label
from pas_gan.pas.text.morphology import tokenize_sentence
from pas_gan.pas.text.splitting import TextSpan, split_sentences
from pas_gan.pas.text.user_dictionary import UserDictionary

# A chunk ends at either limit. Its length is in characters of text or in lines of KNP.
MAX_CHUNK_SENTENCES = 1024
MAX_CHUNK_LENGTH = 40_000

_SYMBOL_TAGS = ("特殊", "0", "記号", "0", "*", "0", "*", "0")


class Model(Protocol):
    """The interface of an exported model."""

    @property
    def schema(self) -> Schema: ...

    def predict(self, documents: Sequence[Document]) -> list[list[Prediction]]:
        """Return a prediction per sentence of each document, parsing those without phrases."""


class RawSentence(NamedTuple):
    """A sentence of plain text. `separator` is the whitespace that precedes it.

    label: the speaker label that starts the text, if it has one.
    speaker: the speaker of its turn, which lasts until the next label or blank line.
    """

    id: str
    span: TextSpan
    separator: str
    label: str = ""
    speaker: str | None = None


# Text is tokenized and KNP is parsed inside `run_pipeline`, which runs on the workers.
type InputSentence = RawSentence | SentenceBlock | Sentence


class DocumentPart(NamedTuple):
    """Consecutive sentences of one document.

    context: the preceding sentences, which can contain antecedents.
    separators: see `Analysis`.
    record: the input data that the streaming job writes next to the results.
    participants: the names of the author and the reader.
    """

    document_id: str
    sentences: Sequence[InputSentence]
    context: Sequence[InputSentence] = ()
    separators: Sequence[str] = ()
    record: RecordContext | None = None
    participants: Participants = Participants()


def run_pipeline(
    model: Model, parts: Sequence[DocumentPart], user_dictionary: UserDictionary | None = None
) -> list[Analysis]:
    """Return one `Analysis` per part."""
    documents = [_tokenize_part(part, user_dictionary) for part in parts if part.sentences]
    predictions = iter(model.predict(documents) if documents else [])
    return [
        build_analysis(
            next(predictions) if part.sentences else [],
            separators=part.separators,
            participants=_collect_participants(part),
        )
        for part in parts
    ]


def build_analysis(
    predictions: Sequence[Prediction],
    validator_scores: Sequence[ValidatorScores | None] | None = None,
    separators: Sequence[str] = (),
    participants: Participants | None = None,
) -> Analysis:
    """Run the semantic stage on one document. `validator_scores` has one item per prediction."""
    interpretations = interpret_document(predictions, participants)
    sentences = map(SentenceAnalysis, interpretations, validator_scores or repeat(None))
    return Analysis(list(sentences), separators)


def _collect_participants(part: DocumentPart) -> Participants:
    speakers = {
        sentence.id: sentence.speaker
        for sentence in (*part.context, *part.sentences)
        if isinstance(sentence, RawSentence) and sentence.speaker
    }
    return replace(part.participants, speakers=speakers) if speakers else part.participants


def _tokenize_part(part: DocumentPart, user_dictionary: UserDictionary | None) -> Document:
    sentences = [_tokenize_sentence(sentence, user_dictionary) for sentence in part.sentences]
    context = [_tokenize_sentence(sentence, user_dictionary) for sentence in part.context]
    return Document(part.document_id, sentences, context)


def _tokenize_sentence(sentence: InputSentence, user_dictionary: UserDictionary | None) -> Sentence:
    if isinstance(sentence, RawSentence):
        (text, offset), label = sentence.span, sentence.label
        tokenized = tokenize_sentence(
            sentence.id, TextSpan(text[len(label) :], offset), user_dictionary
        )
        if label:
            # One symbol, so that no part of the label becomes an argument or a predicate.
            tokenized.morphemes = [
                Morpheme(label, label, label, *_SYMBOL_TAGS),
                *tokenized.morphemes,
            ]
        return tokenized
    return parse_block(sentence) if isinstance(sentence, SentenceBlock) else sentence


def split_text(
    document_id: str,
    lines: Iterable[str],
    wrap_width: int | None = None,
    user_dictionary: UserDictionary | None = None,
) -> Iterator[DocumentPart]:
    """Yield at least one part of the document whose text is the concatenation of `lines`.

    An item of `lines` can contain line breaks, but no sentence continues into the next item.
    `wrap_width` is the width of a full line, if the text is known to be hard-wrapped.
    """
    whitespace: list[str] = []

    def iterate_sentences() -> Iterator[RawSentence]:
        sentence_count = offset = 0
        speaker = None
        for line in lines:
            end = 0
            for text, start in split_sentences(line, wrap_width, user_dictionary):
                sentence_count += 1
                separator = "".join(whitespace) + line[end:start]
                whitespace.clear()
                end = start + len(text)
                span = TextSpan(text, offset + start)
                if label := find_speaker_label(text):
                    speaker = label[:-1].strip()
                elif separator.count("\n") > 1:
                    speaker = None
                sentence_id = f"{document_id}-{sentence_count}"
                yield RawSentence(sentence_id, span, separator, label, speaker)
            whitespace.append(line[end:])
            offset += len(line)

    def build_part(
        sentences: list[RawSentence], context: list[RawSentence], suffix: str
    ) -> DocumentPart:
        separators = [*[sentence.separator for sentence in sentences], suffix]
        return DocumentPart(document_id, sentences, context, separators)

    # Look ahead by one part, because only the last part has the trailing whitespace.
    groups = split_into_parts(iterate_sentences())
    group = next(groups, ([], []))
    for next_group in groups:
        yield build_part(*group, suffix="")
        group = next_group
    yield build_part(*group, suffix="".join(whitespace))


def split_parses(document_id: str, sentences: Iterable[Sentence]) -> Iterator[DocumentPart]:
    for part_sentences, context in split_into_parts(sentences):
        yield DocumentPart(document_id, part_sentences, context)


def group_parts(parts: Iterable[DocumentPart | None]) -> Iterator[list[DocumentPart]]:
    """Yield chunks of bounded size for `run_pipeline`. A `None` in `parts` flushes the chunk."""
    chunk: list[DocumentPart] = []
    sentence_count = length = 0
    for part in parts:
        if part is not None:
            chunk.append(part)
            sentence_count += len(part.sentences) or 1
            length += sum(map(_get_sentence_length, part.sentences))
        is_full = sentence_count >= MAX_CHUNK_SENTENCES or length >= MAX_CHUNK_LENGTH
        if chunk and (part is None or is_full):
            yield chunk
            chunk, sentence_count, length = [], 0, 0
    if chunk:
        yield chunk


def _get_sentence_length(sentence: InputSentence) -> int:
    return len(sentence.span.text) if isinstance(sentence, RawSentence) else len(sentence.lines)
