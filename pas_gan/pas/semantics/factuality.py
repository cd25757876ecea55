"""Factuality rules that depend on other clauses.

`grammar.extract_features` decides what a predicate's own ending shows. These rules also withdraw
factuality from a clause that is a plan, a purpose or a belief, or is in the scope of a wish or a
condition.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pas_gan.pas.document.sentence import ROOT, Morpheme, find_content_word, find_last_word
from pas_gan.pas.semantics.grammar import (
    NON_VOLITIONAL_VERBS,
    THOUGHT_VERBS,
    Mood,
    PredicateFeatures,
)
from pas_gan.pas.semantics.lemmas import build_word_set
from pas_gan.pas.semantics.spans import SpanExtractor

# A clause that modifies one of these nouns is not asserted.
_IRREALIS_NOUNS = build_word_set(
    "場合 予定 つもり 方針 見込み 見通し 可能 恐れ おそれ 虞 計画 意向 考え 構え 狙い 目的 はず "
    "必要 必要だ 疑い 危険 予感 ふり 予想 見方 心配 リスク 懸念 約束 検討 提案 覚悟"
)
# These have that effect only after a non-past verb: 出かける前.
_PROSPECTIVE_NOUNS = build_word_set("前 直前 寸前")
# The complement of these verbs, with と or こと, has not happened.
_IRREALIS_VERBS = build_word_set(
    "願う 祈る 期待 望む 希望 求める 要求 目指す めざす 検討 計画 予定 提案 勧める すすめる 薦める "
    "勧め すすめ 決める 決定 合意 防ぐ 禁止 予想 予測 推定 推測 想像 想定 仮定 見込む 疑う "
    "懸念 心配"
)
_BELIEF_VERBS = THOUGHT_VERBS - {"感じる", "実感"} | {"見る", "みる"}
_MODAL_ADVERB = re.compile("たぶん|多分|おそらく|恐らく|きっと|もしも?|たとえ|仮に|万が?一")
# The conditional forms of these verbs comment on the utterance: そう言えば, できれば.
_DISCOURSE_VERBS = build_word_set("言う いう 思う 考える 見る みる よる 比べる する")
_NON_FINITE_ENDING = re.compile(
    "(?:(?<![のん])で(?:も|から)?|(?<!な)んで(?:も|から)?|て(?:も|から)?|ながら|[ただ]り|つつ|ずに?)$"
)
_HYPOTHETICAL_ENDING = re.compile("(?:ば|[ただな]ら)$")
_HYPOTHETICAL_PARTICLE = re.compile(
    "[うくぐすつぬぶむ](?:より[はも]?|には|だけでは)$|(?<![てい])る(?:より[はも]?|には|だけでは)$"
)
_STATIVE_ENDING = re.compile("[てで](?:い|お[りる]|る|ま[すし])|なくて")
_QUOTATIVE_ENDING = re.compile("(?:と[はも]?|(?<=[るいただなね])って)$")


class Clause(NamedTuple):
    """A predicate in the base phrases `first` to `last`. `has_subject`: it has an overt が."""

    first: int
    last: int
    features: PredicateFeatures
    has_subject: bool


def find_unasserted_clauses(spans: SpanExtractor, clauses: Sequence[Clause]) -> set[int]:
    """Return the `last` phrase of each clause that is not factual because of its context."""
    phrases = spans.sentence.phrases
    by_phrase = {i: clause for clause in clauses for i in range(clause.first, clause.last + 1)}
    unasserted = {
        by_phrase[head].last for head in _find_modal_adverb_heads(spans) if head in by_phrase
    }
    # A head follows its dependents, so this order decides it first.
    for clause in reversed(clauses):
        if (head := phrases[clause.last].head) == ROOT:
            continue
        if clause.features.factual and _is_unasserted(spans, clause, by_phrase, unasserted):
            unasserted.add(clause.last)
        elif head in by_phrase and _is_consequent(spans, clause, by_phrase[head]):
            unasserted.add(by_phrase[head].last)
    return unasserted


def _find_modal_adverb_heads(spans: SpanExtractor) -> list[int]:
    if not _MODAL_ADVERB.search(spans.text):
        return []
    morphemes = spans.sentence.morphemes
    return [
        phrase.head
        for phrase in spans.sentence.phrases
        if _MODAL_ADVERB.fullmatch(morphemes[phrase.start].surface)
    ]


def _is_unasserted(
    spans: SpanExtractor, clause: Clause, by_phrase: dict[int, Clause], unasserted: set[int]
) -> bool:
    sentence, features = spans.sentence, clause.features
    head = sentence.phrases[clause.last].head
    head_word = sentence.morphemes[find_content_word(sentence, head)].lemma
    head_clause = by_phrase.get(head)
    word, text = _get_last_word(spans, clause.last), _get_text(spans, clause)
    is_verb = not features.lemma.endswith(("い", "だ"))
    if text.endswith(("ように", "よう")):
        # 使えるようになった states that it can be used.
        is_result = head_clause and head_word == "なる" and head_clause.features.factual
        is_comparison = features.past and head_word not in (*THOUGHT_VERBS, "見える")
        return not (is_comparison or (is_result and head not in unasserted))
    if is_verb and _HYPOTHETICAL_PARTICLE.search(text):
        return True
    if word.inflection.endswith(("基本形", "タ形", "連体形")) or text.endswith(("との", "という")):
        return _is_unasserted_modifier(spans, clause, head_word, by_phrase)
    if _QUOTATIVE_ENDING.search(text) and word.pos == "助詞":
        # An adjective under 思う is the author's evaluation, as is an exclamation: 食うなと思う.
        is_belief = head_word in _BELIEF_VERBS and is_verb and not re.search("な[あぁー]?と$", text)
        return is_belief or head_word in _IRREALIS_VERBS
    is_chained = word.inflection == "基本連用形" or _NON_FINITE_ENDING.search(text)
    is_action = is_verb and not (clause.has_subject or _STATIVE_ENDING.search(text))
    if not (head_clause and is_chained and (is_action or text.endswith("も"))):
        return False
    # 電源を切って、再起動してください requests both actions.
    is_head_irrealis = head_clause.features.mood not in (Mood.STATEMENT, Mood.QUESTION)
    return is_head_irrealis or head_clause.last in unasserted


def _is_unasserted_modifier(
    spans: SpanExtractor, clause: Clause, noun: str, by_phrase: dict[int, Clause]
) -> bool:
    """`clause` modifies `noun`, the content word of its head phrase."""
    sentence, features = spans.sentence, clause.features
    head = sentence.phrases[clause.last].head
    is_verb = not features.lemma.endswith(("い", "だ"))
    # An attributive adjective describes the noun itself: 新しい計画.
    if noun in _IRREALIS_NOUNS:
        return is_verb or clause.has_subject or noun == "場合"
    if noun == "気":
        return is_verb
    # 歩いた方が早い compares options. In 歩いている方が多い, 方 means a person.
    if noun == "ほう" or (noun == "方" and features.past):
        return is_verb and _get_last_word(spans, head).surface == "が"
    if not is_verb or features.past:
        return False
    if noun in ("ため", "為"):
        if _STATIVE_ENDING.search(_get_text(spans, clause)):
            return False
        is_action = not features.negated and features.lemma not in NON_VOLITIONAL_VERBS
        has_purpose_particle = _get_last_word(spans, head).surface in ("に", "の")
        return has_purpose_particle or (is_action and not clause.has_subject)
    if noun in _PROSPECTIVE_NOUNS:
        return True
    governor = by_phrase.get(sentence.phrases[spans.find_compound_end(head)].head)
    if governor is None:
        return False
    if noun in ("こと", "事", "の"):
        verb = sentence.morphemes[find_content_word(sentence, governor.first)].lemma
        return verb in _IRREALIS_VERBS or governor.features.lemma in ("ことにする", "事にする")
    # The place in 休める場所がほしい does not exist.
    is_sought = governor.features.mood in (Mood.WISH, Mood.REQUEST, Mood.CONDITIONAL)
    verb = governor.features.normalized
    return verb == "必要だ" or (is_sought and verb in ("欲しい", "ある", "作る", "増やす"))


def _is_consequent(spans: SpanExtractor, condition: Clause, clause: Clause) -> bool:
    """True if `clause` holds only under `condition`.

    With と or a past tense, the sentence reports what happens: 押すと止まる, 押したら止まった.
    """
    if condition.features.mood is not Mood.CONDITIONAL:
        return False
    if clause.features.past or condition.features.lemma in _DISCOURSE_VERBS:
        return False
    text = _get_text(spans, clause)
    if _QUOTATIVE_ENDING.search(text):  # あると楽しいと思う
        return True
    is_finite = not (_NON_FINITE_ENDING.search(text) or _STATIVE_ENDING.search(text))
    return is_finite and bool(_HYPOTHETICAL_ENDING.search(_get_text(spans, condition)))


def _get_last_word(spans: SpanExtractor, phrase: int) -> Morpheme:
    return spans.sentence.morphemes[find_last_word(spans.sentence, phrase)]


def _get_text(spans: SpanExtractor, clause: Clause) -> str:
    """Return the text of the predicate with its particles, but without trailing punctuation."""
    sentence = spans.sentence
    start, end = sentence.phrases[clause.first].start, find_last_word(sentence, clause.last) + 1
    return "".join([word.surface for word in sentence.morphemes[start:end]])
