"""The author and the reader of a document, and the speaker labels that change the author."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from pas_gan.pas.document.schema import AUTHOR_NAME, READER_NAME
from pas_gan.pas.semantics.nouns import Trait, get_word_traits
from pas_gan.pas.text.morphology import analyze_morphemes

# The lookahead excludes a time, a ratio and a URL.
_LABEL = re.compile(r"(\w[\w・ 　]{0,15})(?:：|:)(?!//|(?<=\d.)\d)(?=\s*\S)")
_PLACEHOLDER_SPEAKER = re.compile("[甲乙丙丁A-ZＡ-Ｚ]|司会|店側|オペレーター?|ユーザー?")
_SPEAKER_NUMBER = re.compile(r"(?<=\w)[ 　]?(?:\d+|(?<![A-Za-zＡ-Ｚａ-ｚ])[A-ZＡ-Ｚ])$")
# Fields of a form or of minutes. They denote people, but do not start a turn.
_FIELD_NAME = re.compile(
    "(?:担当|出席|欠席|参加|対象|責任|作成|記録|発行|差出|受取|宛|著|作|訳|筆|編|監督|出演|講師)[者人]?"
)


@dataclass(frozen=True)
class Participants:
    """The names of the exophors. `speakers` maps a sentence id to the speaker of its turn."""

    author: str | None = None
    reader: str | None = None
    speakers: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for parameter, name in (("author", self.author), ("reader", self.reader)):
            if name is not None and not (isinstance(name, str) and is_valid_name(name)):
                raise ValueError(f"{parameter} must be a name on one line, got {name!r}")

    def get_name(self, exophor: str, sentence_id: str) -> str | None:
        """Return the name that `exophor` has in a sentence, if it has one."""
        speaker = self.speakers.get(sentence_id)
        if exophor == AUTHOR_NAME:
            return speaker or self.author
        if exophor != READER_NAME:
            return None
        # In the named reader's own turn, the addressee is the named author.
        return self.author if speaker and speaker == self.reader else self.reader


def is_valid_name(name: str) -> bool:
    return bool(name.strip()) and name.replace("\u3000", " ").isprintable()


def find_speaker_label(sentence: str) -> str:
    """Return the label that starts `sentence`, with its colon, or "" if it names no speaker."""
    match = _LABEL.match(sentence)
    return match[0] if match and _is_speaker(match[1].strip()) else ""


@lru_cache(maxsize=1 << 10)
def _is_speaker(label: str) -> bool:
    """True for 甲, Ａ, 佐藤 and 店員1, but not for a heading such as 注意 or 日時."""
    name = _SPEAKER_NUMBER.sub("", label)
    if _PLACEHOLDER_SPEAKER.fullmatch(name):
        return True
    # The honorific makes MeCab prefer the reading of an ambiguous word as a surname: 森, 小川.
    *words, _ = morphemes = analyze_morphemes(f"{name}さん")
    if not words or _FIELD_NAME.fullmatch(name) or any(m.pos == "助詞" for m in morphemes):
        return False
    return Trait.PERSON in get_word_traits(words[-1])
