"""The `restored` format: the input text with omitted arguments and referents in brackets."""

import re
from typing import TYPE_CHECKING

from pas_gan.pas.semantics.insertions import find_insertions

if TYPE_CHECKING:
    from pas_gan.pas.output.analysis import Analysis, SentenceAnalysis

# The lowest threshold with a precision of 90% on KWDLC dev; see benchmarks/pas_restoring.py.
DEFAULT_MIN_PROBABILITY = 0.8
INSERTION_MODES = ("named", "all")

# Brackets are doubled in the input text and made half-width in an insertion.
_TO_DOUBLED_BRACKETS = str.maketrans({"［": "［［", "］": "］］"})
_TO_HALF_WIDTH_BRACKETS = str.maketrans("［］", "[]")
_ESCAPE_OR_INSERTION = re.compile("(［)［|(］)］|［[^［］]+］")


def restore_text(analysis: Analysis, inserts_all: bool = False) -> str:
    """Without `analysis.separators`, each sentence is written on its own line."""
    sentences = [_restore_sentence(sentence, inserts_all) for sentence in analysis]
    if not analysis.separators:
        return "".join([f"{sentence}\n" for sentence in sentences])
    *prefixes, suffix = map(_escape_brackets, analysis.separators)
    return "".join([prefix + sentence for prefix, sentence in zip(prefixes, sentences)]) + suffix


def remove_insertions(restored: str) -> str:
    """Return the exact input text from which `restored` was produced."""
    return _ESCAPE_OR_INSERTION.sub(lambda match: match[1] or match[2] or "", restored)


def _restore_sentence(sentence: SentenceAnalysis, inserts_all: bool) -> str:
    text, segments, start = sentence.text, list[str](), 0
    for insertion in find_insertions(sentence.interpretation, inserts_all):
        content = insertion.text.translate(_TO_HALF_WIDTH_BRACKETS)
        segments += _escape_brackets(text[start : insertion.offset]), f"［{content}］"
        start = insertion.offset
    return "".join(segments) + _escape_brackets(text[start:])


def _escape_brackets(text: str) -> str:
    return text.translate(_TO_DOUBLED_BRACKETS) if "［" in text or "］" in text else text
