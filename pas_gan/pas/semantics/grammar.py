"""The polarity, tense, voice and mood of a predicate, from its inflections and auxiliaries."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.semantics import expressions
from pas_gan.pas.semantics.colloquial import standardize_predicate
from pas_gan.pas.semantics.lemmas import (
    HONORIFIC_PREFIXES,
    NEGATIVE_EXISTENTIALS,
    build_word_set,
    lemmatize_predicate,
)
from pas_gan.pas.semantics.spans import is_punctuation


class Voice(StrEnum):
    ACTIVE = "active"
    PASSIVE = "passive"
    CAUSATIVE = "causative"
    CAUSATIVE_PASSIVE = "causative_passive"


class Mood(StrEnum):
    STATEMENT = "statement"
    QUESTION = "question"
    IMPERATIVE = "imperative"
    REQUEST = "request"
    WISH = "wish"
    OBLIGATION = "obligation"
    CONDITIONAL = "conditional"


class PredicateFeatures(NamedTuple):
    """normalized: `lemma` with one spelling for each word.

    factual: the predicate is stated to hold or to have happened or, if `negated`, not to.
    """

    lemma: str
    normalized: str
    negated: bool = False
    past: bool = False
    voice: Voice = Voice.ACTIVE
    mood: Mood = Mood.STATEMENT
    factual: bool = True


# Performative verbs whose subject is the requester.
REQUEST_VERBS = build_word_set("お願いする おねがいする 願う 希望する 要望する 望む")
THOUGHT_VERBS = build_word_set("思う おもう 思える 考える 信じる 感じる 実感")
_NEGATIVE_LEMMAS = frozenset(["ない", "無い", "ぬ", "まい", "かねる"])
_DEONTIC_TYPES = frozenset(["obligation", "prohibition"])
_OBLIGATION_AUXILIARIES = build_word_set("べきだ べし")
_DESIDERATIVE_AUXILIARIES = frozenset(["たい", "たがる", "ほしい", "欲しい"])
_CAUSATIVE_AUXILIARIES = frozenset(["せる", "させる", "す", "さす", "しめる"])
_BENEFACTIVE_VERBS = build_word_set("いただく 頂く いただける 頂ける もらう 貰う もらえる")
# After these verbs, られる is nearly always potential and not passive.
_RARELY_PASSIVE_VERBS = build_word_set(
    "食べる たべる 寝る ねる 起きる 来る くる いる 居る 出る 着る 借りる 降りる 生きる 耐える "
    "続ける 覚える 答える 応える 受ける 始める 信じる 忘れる やめる 辞める 出かける 逃げる 観る "
    "浴びる"
)
# These verbs have no imperative use, so な after them is exclamatory and not prohibitive.
NON_VOLITIONAL_VERBS = build_word_set(
    "ある いる なる できる 出来る 思う おもう わかる 分かる 違う 困る 見える 似る 要る かかる "
    "迷う 疲れる 憧れる 感じる 悩む すぎる 済む 驚く 分かれる 変わる 増える 減る 聞こえる 使える "
    "言える 気づく"
)
_MODAL_LEMMAS = NEGATIVE_EXISTENTIALS | build_word_set(
    "ほしい 欲しい そうだ ちょうだい くださる 下さる"
)
_NEUTRAL_LEMMAS = build_word_set("ます です だ いる おる のだ が を に は から し けど")
_PLAIN_INFLECTIONS = ("*", "語幹", "基本形", "タ形", "テ形", "基本連用形", "連体形")
_IMPERATIVE_SUFFIX = re.compile("ね|よ?(?:などと?|と|って)?")
_PROHIBITIVE_SUFFIX = re.compile("なよ?(?:などと?|と|って)?")
_QUESTION_PARTICLE = re.compile("(?:(?<![とんし])か(?![らもり])|っけ)[^/]*$")
_WORD_INTERNAL_NOISE = re.compile(r"[(（《].*?[)）》]|\W|(?<![ァ-ヶ])ー")
_INCOMPLETE_PUNCTUATION = re.compile(r"[…・、？?]|^。。|^\.\.")
_FINAL_PUNCTUATION = re.compile("[。．.！!？?」』♪]")


class ClauseContext(NamedTuple):
    """The syntactic context of a predicate.

    is_reported: the predicate depends on a verb of saying or thinking.
    is_thought: it depends on a verb of thinking.
    is_requested: it depends on a word of asking.
    is_wondering: it has a wh-word and ends in のだろう.
    has_subject, has_object: its ガ or ヲ argument is in the sentence and has the case particle.
    """

    is_root: bool
    is_reported: bool
    is_thought: bool
    is_requested: bool
    is_wondering: bool
    has_subject: bool
    has_object: bool


@lru_cache(maxsize=1 << 14)
def extract_features(morphemes: tuple[Morpheme, ...], context: ClauseContext) -> PredicateFeatures:
    """`morphemes` is the entire predicate, including trailing punctuation."""
    indices = [i for i, morpheme in enumerate(morphemes) if not is_punctuation(morpheme)] or [0]
    all_words = standardize_predicate([_clean_surface(morphemes[index]) for index in indices])
    all_words = _truncate_at_next_clause(all_words)
    lemma, normalized, lemma_index = lemmatize_predicate(all_words)
    # The rules read the last morpheme of the lemma, and everything after it.
    words = all_words[lemma_index:]
    start = indices[min(lemma_index, len(indices) - 1)]
    punctuation = "".join(
        [morphemes[i].surface for i in range(start, len(morphemes)) if i not in indices]
    )
    if punctuation in ("", "、", "。") and _is_plain_statement(
        lemma, words, context.is_root or punctuation == "。"
    ):
        past = any(word.inflection.endswith("タ形") for word in words)
        return PredicateFeatures(lemma, normalized, past=past)

    is_final = context.is_root or bool(_FINAL_PUNCTUATION.search(punctuation))
    is_guess = words[-1].surface in ("も", "かも")  # かも？
    has_question_mark = ("？" in punctuation or "?" in punctuation) and not is_guess
    # The bracket of 「意味がない」と ends the quotation, so ないと is not sentence-final.
    is_terminal = context.is_root or (is_final and indices[-1] + 1 < len(morphemes))
    terminator = "？" if has_question_mark else "。" if is_terminal else "、"
    ending = "".join([word.surface for word in words]) + terminator

    fixed = list(expressions.FIXED_EXPRESSION.finditer(ending))
    expression_types = {match.lastgroup for match in fixed}
    request_start = len(words[0].surface) if words[0].lemma in _BENEFACTIVE_VERBS else 0
    request = expressions.REQUEST.search(ending, request_start)
    matches = [*fixed, request] if request else fixed
    literal_words = _exclude_matched_words(words, matches)
    negation_count = (
        sum(word.lemma in _NEGATIVE_LEMMAS for word in literal_words if word is not words[0])
        + (words[0].lemma in NEGATIVE_EXISTENTIALS)
        + ("prohibition" in expression_types)
    )
    if idiom := expressions.NEGATIVE_IDIOM.match("".join([word.surface for word in all_words])):
        lemma = normalized = idiom[0] + "ない"
        negation_count = max(0, negation_count - 1)

    can_be_imperative = (is_final or context.is_reported) and not has_question_mark
    is_volitional = not context.has_subject and lemma not in NON_VOLITIONAL_VERBS
    is_casual_request = is_final and is_volitional and _is_casual_request(words, punctuation)
    has_literal_ending = literal_words[-1:] == words[-1:]
    is_indirect_request = context.is_requested and ending.endswith(("よう、", "ように、"))
    is_question = (
        has_question_mark or context.is_wondering or "かどうか" in ending or _is_question(words[1:])
    )
    is_advice = any(match["advice"] for match in fixed)
    wish = expressions.WISH.search(ending)
    if is_question and (wish or is_advice):
        is_question = not expressions.HEDGE.search(ending)
    if request or is_casual_request or is_indirect_request or _is_polite_request(lemma, words):
        mood = Mood.REQUEST
    elif can_be_imperative and is_volitional and not context.is_thought and _is_prohibition(words):
        mood, negation_count = Mood.IMPERATIVE, negation_count + 1
    elif can_be_imperative and _is_imperative(words):
        mood = Mood.IMPERATIVE
    elif is_question:
        mood = Mood.QUESTION
    elif wish:
        is_action = is_volitional and words[0].pos == "動詞" and "れる" not in ending
        is_wish = not is_action or expressions.WISH_MARKER.search(ending, wish.start() + 1)
        mood = Mood.WISH if is_wish else Mood.OBLIGATION
    elif has_literal_ending and _is_conditional(words, punctuation, context.is_reported):
        mood = Mood.CONDITIONAL
    elif expression_types & _DEONTIC_TYPES or _has_auxiliary(words, _OBLIGATION_AUXILIARIES):
        mood = Mood.OBLIGATION
    elif normalized == "欲しい" or _has_auxiliary(words, _DESIDERATIVE_AUXILIARIES):
        mood = Mood.WISH
    else:
        mood = Mood.STATEMENT

    # The た of た方がいい is not a past tense.
    tense_words = words[-1:] if is_advice else words
    past = any(word.inflection.endswith(("タ形", "タ系推量形")) for word in tense_words)
    voice_words = [words[0], *_exclude_matched_words(words, fixed)[1:]]
    voice = _detect_voice(lemma, voice_words, context.has_object and not past)
    if voice is Voice.PASSIVE and all_words[0].surface in HONORIFIC_PREFIXES:
        voice = Voice.ACTIVE  # される in ご希望される is honorific
    factual = mood is Mood.STATEMENT and _is_asserted(all_words, ending, len(words[0].surface))
    return PredicateFeatures(lemma, normalized, negation_count % 2 == 1, past, voice, mood, factual)


def _is_plain_statement(lemma: str, words: Sequence[Morpheme], is_final: bool) -> bool:
    """A fast path for most predicates: True only if no rule but that of tense can apply."""
    if lemma in REQUEST_VERBS or words[0].lemma in _MODAL_LEMMAS:
        return False
    for word in words:
        if not word.inflection.endswith(_PLAIN_INFLECTIONS):
            return False
        if word is not words[0] and word.lemma not in _NEUTRAL_LEMMAS:
            return False
    return not (is_final and words[-1].inflection == "タ系連用テ形")


def _truncate_at_next_clause(words: list[Morpheme]) -> list[Morpheme]:
    """Drop a verb after a concessive ても, which the parser can take for an auxiliary."""
    for index in range(2, len(words)):
        is_concessive = words[index - 1].surface == "も" and "テ形" in words[index - 2].inflection
        if is_concessive and words[index].lemma in ("できる", "出来る"):
            return words[:index]
    return words


def _is_asserted(words: Sequence[Morpheme], ending: str, auxiliary_start: int) -> bool:
    """False if the predicate's own form marks a guess, an intention or a permission."""
    if expressions.NON_ASSERTION.search(ending, auxiliary_start):
        return False
    if any(word.inflection.endswith(("意志形", "推量形")) for word in words):
        return False
    # そうだ is hearsay after a finite form (壊れたそうだ), and a guess after a stem (壊れそうだ).
    return not any(
        word.lemma == "そうだ" and not previous.inflection.endswith(("基本形", "タ形"))
        for previous, word in pairwise(words)
    )


def _has_auxiliary(words: Sequence[Morpheme], auxiliaries: frozenset[str]) -> bool:
    return any(word.lemma in auxiliaries for word in words[1:])


def _clean_surface(word: Morpheme) -> Morpheme:
    """Remove line breaks, ruby and vowel lengthening (くださーい) from an inflected word."""
    if word.inflection == "*" or not _WORD_INTERNAL_NOISE.search(word.surface):
        return word
    return word._replace(surface=_WORD_INTERNAL_NOISE.sub("", word.surface))


def _exclude_matched_words(
    words: Sequence[Morpheme], matches: Sequence[re.Match[str]]
) -> list[Morpheme]:
    """Drop the words that start inside `matches`, which index the concatenated surfaces."""
    if not matches:
        return list(words)
    remaining, start = [], 0
    for word in words:
        if not any(match.start() <= start < match.end() for match in matches):
            remaining.append(word)
        start += len(word.surface)
    return remaining


def _find_last_inflected(words: Sequence[Morpheme]) -> tuple[Morpheme, str]:
    """Return the last inflected word, and the text after it."""
    index, suffix = len(words) - 1, ""
    while index and words[index].inflection == "*":
        index, suffix = index - 1, words[index].surface + suffix
    return words[index], suffix


def _is_polite_request(lemma: str, words: Sequence[Morpheme]) -> bool:
    if lemma not in REQUEST_VERBS:
        return False
    if lemma.startswith("お") and _has_auxiliary(words, _DESIDERATIVE_AUXILIARIES):
        return True
    word, suffix = _find_last_inflected(words)
    return word.lemma == "ます" and word.inflection == "基本形" and suffix in ("", "ね")


def _is_casual_request(words: Sequence[Morpheme], punctuation: str) -> bool:
    """True for a sentence that ends in the て form, such as 待ってね."""
    word, suffix = _find_last_inflected(words)
    is_action = word.pos == "動詞" or word.surface in ("ないで", "みて", "おいて")
    is_incomplete = bool(_INCOMPLETE_PUNCTUATION.search(punctuation))
    ends_in_te_form = word.inflection == "タ系連用テ形" and suffix in ("", "ね", "よ", "よね", "と")
    return ends_in_te_form and is_action and not is_incomplete


def _is_prohibition(words: Sequence[Morpheme]) -> bool:
    word, suffix = _find_last_inflected(words)
    is_verb = (
        word.pos == "動詞" or word.lemma in _CAUSATIVE_AUXILIARIES or word.lemma in ("する", "くる")
    )
    is_plain = word.inflection == "基本形" and word.lemma not in NON_VOLITIONAL_VERBS
    return is_verb and is_plain and bool(_PROHIBITIVE_SUFFIX.fullmatch(suffix))


def _is_imperative(words: Sequence[Morpheme]) -> bool:
    word, suffix = _find_last_inflected(words)
    is_imperative_form = "命令形" in word.inflection and word.lemma != "ます"
    return is_imperative_form and bool(_IMPERATIVE_SUFFIX.fullmatch(suffix))


def _is_question(auxiliaries: Sequence[Morpheme]) -> bool:
    particles = "".join([word.surface if word.pos == "助詞" else "/" for word in auxiliaries])
    return bool(_QUESTION_PARTICLE.search(particles))


def _is_conditional(words: Sequence[Morpheme], punctuation: str, is_reported: bool) -> bool:
    word, suffix = _find_last_inflected(words)
    if "条件形" in word.inflection or "なら" in suffix:
        return True
    has_comma = punctuation in ("、", "，", ",")
    is_quoted = not has_comma and (is_reported or bool(_FINAL_PUNCTUATION.search(punctuation)))
    return suffix == "と" and word.inflection.endswith("基本形") and not is_quoted


def _detect_voice(lemma: str, words: Sequence[Morpheme], has_nonpast_object: bool) -> Voice:
    is_causative = is_passive = False
    for index, (previous, word) in enumerate(pairwise(words)):
        following_lemmas = [following.lemma for following in words[index + 2 :]]
        if word.lemma in _CAUSATIVE_AUXILIARIES and "未然形" in previous.inflection:
            is_causative = _BENEFACTIVE_VERBS.isdisjoint(
                following_lemmas
            )  # させていただく is humble
        elif word.lemma == "れる":
            is_passive = previous.inflection_type not in ("母音動詞", "カ変動詞", "カ変動詞来")
        elif word.lemma == "られる":
            # られる is usually potential when negated or with を, but never before ている.
            is_potential = has_nonpast_object or not _NEGATIVE_LEMMAS.isdisjoint(
                following_lemmas[:2]
            )
            is_potential = is_potential and word.inflection != "タ系連用テ形"
            is_passive = is_causative or not (
                is_potential or index or lemma in _RARELY_PASSIVE_VERBS
            )
    if is_causative:
        return Voice.CAUSATIVE_PASSIVE if is_passive else Voice.CAUSATIVE
    return Voice.PASSIVE if is_passive else Voice.ACTIVE
