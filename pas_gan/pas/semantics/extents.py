"""The extent of a predicate: the base phrases of its compound parts and auxiliaries."""

import re
from collections.abc import Sequence

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.semantics.expressions import (
    APPROVED_CONDITION,
    CROSS_PHRASE_EXPRESSION,
    CROSS_PHRASE_INITIALS,
)
from pas_gan.pas.semantics.lemmas import TE_COMPOUNDS, build_word_set
from pas_gan.pas.semantics.spans import SpanExtractor

ADVERBIAL_FORMS = ("基本連用形", "ダ列基本連用形", "ダ列特殊連用形")
_CONDITION_ENDINGS = ("ば", "ら", "と", "ば、", "ら、", "と、")
_MAX_APPROVAL_LENGTH = 16
_TE_AUXILIARIES = build_word_set(
    "いる おる ある しまう くださる 下さる くれる もらう もらえる いただく 頂く いただける "
    "頂ける ほしい 欲しい ない"
)
_ADJECTIVE_AUXILIARIES = build_word_set("なる する ない ある できる ございます")
_LIGHT_VERBS = build_word_set(
    "する できる 出来る いたす 致す なさる くださる 下さる いただく 頂く だ"
)
_COMPOUND_VERB_HEADS = build_word_set(
    "始める はじめる 続ける つづける 終わる 終える きる 切る きれる 切れる 込む こむ 出す だす "
    "直す なおす 合う あう すぎる 過ぎる 忘れる 損ねる 上げる やすい にくい づらい"
)
_VERB_STEM_ENDING = re.compile("[いきぎしちびみりえけげせてべめれ]$")


def find_first_phrase(spans: SpanExtractor, phrase: int) -> int:
    """A noun joins a verb only through する: 再|起動する is one predicate, but 問題|ある is not."""
    if not phrase:
        return 0
    previous, word = _get_boundary_morphemes(spans, phrase)
    is_apology = previous.surface == "申し訳" and word.lemma in _ADJECTIVE_AUXILIARIES
    if is_apology or _continues_verb(spans, phrase):
        return spans.find_compound_start(phrase - 1)
    if previous.detailed_pos == "時相名詞" and word.detailed_pos == "サ変名詞":  # 来年|開業する
        return phrase
    if previous.pos == "名詞":
        is_lexical_verb = (
            word.pos == "動詞"
            and word.lemma not in _LIGHT_VERBS
            and not _is_nominalized(spans, phrase)
        )
        if is_lexical_verb or word.lemma in ("ない", "無い", "お"):
            return phrase
    return spans.find_compound_start(phrase)


def find_last_phrase(spans: SpanExtractor, phrase: int) -> int:
    """Return the last phrase of the predicate that starts at `phrase`, with its auxiliaries."""
    last, phrase_count = phrase, len(spans.sentence.phrases)
    while last + 1 < phrase_count:
        if _continues_predicate(spans, last + 1):
            last += 1
        elif (approval := _find_approval(spans, last)) > last:
            last = approval
        else:
            break
    return last


def _find_approval(spans: SpanExtractor, phrase: int) -> int:
    """Return the phrase of 助かる in あると助かる, where it only marks a wish, or else `phrase`."""
    boundary = spans.get_end_offset(phrase)
    if not spans.text.endswith(_CONDITION_ENDINGS, 0, boundary):
        return phrase
    start = boundary - 2 - spans.text.startswith("、", boundary - 1)
    match = APPROVED_CONDITION.search(spans.text, max(0, start), boundary + _MAX_APPROVAL_LENGTH)
    if match and match.start() < boundary:
        while spans.get_end_offset(phrase) < match.end():
            phrase += 1
    return phrase


def _get_boundary_morphemes(spans: SpanExtractor, phrase: int) -> Sequence[Morpheme]:
    """Return the morpheme before `phrase`, and the first morpheme of `phrase`."""
    start = spans.sentence.phrases[phrase].start
    return spans.sentence.morphemes[start - 1 : start + 1]


def _is_nominalized(spans: SpanExtractor, phrase: int) -> bool:
    """True if the verb that starts `phrase` ends a noun, as in 家族向けだ or 手作りする."""
    first, *others = spans.sentence.get_phrase_morphemes(phrase)
    if first.inflection != "基本連用形":
        return False
    following = next((word for word in others if word.inflection != "*"), first)
    return following.pos in ("判定詞", "助動詞") or following.lemma == "する"


def _continues_verb(spans: SpanExtractor, phrase: int) -> bool:
    """True if `phrase` completes a verb that starts in the previous phrase."""
    previous, word = _get_boundary_morphemes(spans, phrase)
    if previous.detailed_pos == "サ変名詞":
        return word.lemma in _LIGHT_VERBS
    if previous.surface.endswith(("わかん", "分かん", "まん", "だん")):  # わかんない, つまんない
        return word.lemma == "ない"
    if previous.surface in TE_COMPOUNDS:
        return word.lemma in TE_COMPOUNDS[previous.surface]
    if previous.surface == "に" and word.lemma == "なる":  # the honorific お〜になる
        stem = spans.sentence.morphemes[spans.sentence.phrases[phrase].start - 2]
        return spans.text.startswith(("お", "ご"), spans.get_start_offset(phrase - 1)) and (
            stem.detailed_pos == "サ変名詞"
            or bool(_VERB_STEM_ENDING.search(stem.surface))
            or stem.surface.endswith("覧")
        )
    is_stem = previous.inflection.endswith("基本連用形") and _VERB_STEM_ENDING.search(
        previous.surface
    )
    return bool(is_stem) and (word.lemma in _COMPOUND_VERB_HEADS or _is_nominalized(spans, phrase))


def _continues_predicate(spans: SpanExtractor, phrase: int) -> bool:
    """True if `phrase` is an auxiliary of the previous phrase, or completes its verb."""
    if _continues_verb(spans, phrase):
        return True
    previous, word = _get_boundary_morphemes(spans, phrase)
    if previous.inflection == "タ系連用テ形" and word.lemma in _TE_AUXILIARIES:
        return previous.pos != "形容詞"
    if previous.pos == "形容詞" and previous.inflection in ADVERBIAL_FORMS:
        return word.lemma in _ADJECTIVE_AUXILIARIES
    if word.surface == "よう" and previous.inflection == "基本形":  # tagged as an adverb
        return True
    if previous.pos == "名詞" and word.lemma in _LIGHT_VERBS:
        return not spans.sentence.phrases[phrase].starts_bunsetsu
    if word.surface[:1] not in CROSS_PHRASE_INITIALS:
        return False
    boundary = spans.get_start_offset(phrase)
    left, right = spans.text[max(0, boundary - 5) : boundary], spans.text[boundary : boundary + 6]
    return any("|" in match[0] for match in CROSS_PHRASE_EXPRESSION.finditer(f"{left}|{right}"))
