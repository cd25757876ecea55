"""The task definition: cases, exophors, candidates, predicates and argument kinds.

A candidate is an index: `NULL`, then the schema's exophors, then the base phrases. To add a case or
an exophor, extend a `Schema` here or in a config.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from pas_gan.pas.document.sentence import ROOT, Morpheme, Sentence, remove_punctuation

# The candidate that represents an empty slot.
NULL = 0

AUTHOR_NAME, READER_NAME = "著者", "読者"

# The particle that marks each case in the text. 時間 has none.
PARTICLES = {
    "ガ": "が",
    "ヲ": "を",
    "ニ": "に",
    "ガ２": "が",
    "デ": "で",
    "ト": "と",
    "カラ": "から",
    "ヘ": "へ",
    "ヨリ": "より",
    "マデ": "まで",
    "時間": None,
}
# The `rel` type of a bridging reference, from a noun to its owner or whole. Configs and networks
# list it among the cases, but a `Prediction` has it in `owners`, and neither in frames nor schema.
BRIDGING = "ノ"

# The named entity types of IREX, in label order.
ENTITY_TYPES = (
    *("PERSON", "LOCATION", "ORGANIZATION", "ARTIFACT"),
    *("DATE", "TIME", "MONEY", "PERCENT"),
)


@dataclass(frozen=True)
class Schema:
    """The cases and the exophors that a model predicts."""

    cases: tuple[str, ...]
    exophors: tuple[str, ...]

    @property
    def first_phrase(self) -> int:
        """The candidate index of the first base phrase."""
        return NULL + 1 + len(self.exophors)

    def exclude_bridging(self) -> Schema:
        """Return the schema of predictions, whose cases are those of frames."""
        return Schema(tuple(case for case in self.cases if case != BRIDGING), self.exophors)


# The task of Kurita et al. (2018).
SENTENCE_SCHEMA = Schema(("ガ", "ヲ", "ニ"), (AUTHOR_NAME, READER_NAME))
DOCUMENT_SCHEMA = Schema(tuple(PARTICLES), (AUTHOR_NAME, READER_NAME, "不特定:人", "不特定:物"))

# The cases and candidates of the sentence task.
CASES = SENTENCE_SCHEMA.cases
CASE_NAMES = ("nom", "acc", "dat")
EXOPHORS = dict(enumerate(SENTENCE_SCHEMA.exophors, start=NULL + 1))
AUTHOR, READER = EXOPHORS
FIRST_PHRASE = SENTENCE_SCHEMA.first_phrase

_PREDICATE_SUFFIXES = ("動詞性接尾辞", "形容詞性述語接尾辞", "形容詞性名詞接尾辞")
_NOUN_SUFFIXES = ("名詞性述語接尾辞", "名詞性名詞接尾辞")


class ArgumentKind(StrEnum):
    """The syntactic relation of an argument to its predicate, in order of difficulty."""

    OVERT = "overt"  # depends on the predicate, with the case's own particle
    DEP = "dep"  # otherwise depends on the predicate, or is its head
    ZERO = "zero"  # any other phrase of the sentence
    INTER = "inter"  # a phrase of an earlier sentence, which only the document task has
    EXOPHORA = "exophora"  # an entity outside the text, such as the author


def find_predicates(sentence: Sentence) -> list[int]:
    """Return the indices of the base phrases that the sentence task treats as predicates."""
    return [
        index
        for index, phrase in enumerate(sentence.phrases)
        if _is_predicate(
            remove_punctuation(sentence.get_phrase_morphemes(index)), phrase.head == ROOT
        )
    ]


def _is_predicate(words: Sequence[Morpheme], is_root: bool) -> bool:
    has_predicative_word = False
    for word in words:
        if word.pos == "判定詞":
            return True
        if (
            word.pos in ("動詞", "形容詞")
            or word.detailed_pos in _PREDICATE_SUFFIXES
            or (is_root and word.pos == "名詞")
        ):
            has_predicative_word = True
    return has_predicative_word and not _is_nominalized(words)


def _is_nominalized(words: Sequence[Morpheme]) -> bool:
    particles = _get_trailing_particles(words)
    word = words[-1 - len(particles)]
    if word.detailed_pos in _NOUN_SUFFIXES or word.inflection == "語幹":
        return True
    is_continuative_verb = word.pos == "動詞" and word.inflection == "基本連用形"
    return is_continuative_verb and particles[:1] in (["が"], ["を"], ["の"])


def _get_trailing_particles(words: Sequence[Morpheme]) -> list[str]:
    particles = takewhile(lambda word: word.pos == "助詞", reversed(words))
    return [word.surface for word in particles][::-1]


def classify_argument(
    sentence: Sentence, predicate: int, case: str, candidate: int
) -> ArgumentKind:
    """Return the kind of `candidate`, which is not `NULL`, as the `case` of phrase `predicate`."""
    if candidate in EXOPHORS:
        return ArgumentKind.EXOPHORA
    argument = candidate - FIRST_PHRASE
    if sentence.phrases[argument].head == predicate:
        particles = _get_trailing_particles(
            remove_punctuation(sentence.get_phrase_morphemes(argument))
        )
        return ArgumentKind.OVERT if PARTICLES.get(case) in particles else ArgumentKind.DEP
    return ArgumentKind.DEP if sentence.phrases[predicate].head == argument else ArgumentKind.ZERO
