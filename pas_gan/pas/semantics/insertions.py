"""What restored text inserts into a sentence, and at which offset."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from pas_gan.pas.document.schema import PARTICLES, ArgumentKind
from pas_gan.pas.document.sentence import ROOT, find_last_word
from pas_gan.pas.semantics.chains import DISCOURSE_PARTICIPANTS, EXOPHOR_BY_PRONOUN, ResolvedLink
from pas_gan.pas.semantics.events import SUBJECT_CASE, Event
from pas_gan.pas.semantics.interpretation import Interpretation, ResolvedFrame
from pas_gan.pas.semantics.nouns import Trait, is_pronoun
from pas_gan.pas.semantics.spans import MentionSpan, Phrase, SpanExtractor, is_punctuation

COREFERENCE_RELATION = "="

_SUBJECT_CASES = (SUBJECT_CASE, "ガ２")
_CORE_CASES = (SUBJECT_CASE, "ヲ", "ニ")
# The links of それ and 自分 are right only half of the time.
_MARKED_PRONOUN_INITIALS = ("同", "彼")
_LOCAL_KINDS = (ArgumentKind.OVERT, ArgumentKind.DEP)
# A list marker, or a heading in brackets or before a colon.
_SENTENCE_PREFIX = re.compile(
    r"(?:\W{0,3}(?:[(（]?(?:\d{1,3}(?:[.．-]\d{1,3})*|[A-Za-zＡ-Ｚａ-ｚア-オ])[.．)）、](?!\d)|[①-⑳❶-➓])"
    r"|[【［〔\[][^】］〕\]]{1,20}[】］〕\]](?![ぁ-ん])"
    r"|[^：:、。「]{1,16}[：:](?![/\d]))\s*"
)


class Insertion(NamedTuple):
    """`text` belongs at `offset` of the sentence's text.

    phrase: the predicate or the pronoun.
    relation: a case, or `COREFERENCE_RELATION`.
    mentions: what `text` names.
    """

    offset: int
    text: str
    phrase: int
    relation: str
    mentions: list[MentionSpan]


def find_insertions(sentence: Interpretation, inserts_all: bool = False) -> list[Insertion]:
    """Return the insertions in text order.

    By default they are what the sentence lacks and the document names. `inserts_all` adds unnamed
    exophors, words of the same sentence, peripheral cases and the arguments of relative clauses.
    """
    referents = list(_find_referent_insertions(sentence))
    inserted_texts = {insertion.mentions[0].text for insertion in referents}
    arguments: list[Insertion] = []
    for event, frame in sentence.events:
        clause = []
        for case, link in frame.items():
            if not PARTICLES.get(case) or not _is_omitted(event, link):
                continue
            originals, sentence_id = link.get_mentions(), sentence.spans.sentence.id
            mentions = [sentence.mentions.find_referent(m, sentence_id) or m for m in originals]
            mentions = [
                m for _, m in sorted(zip(originals, mentions), key=lambda x: x[0].span or ())
            ]
            text = "と".join([mention.text for mention in mentions])
            if inserts_all or (
                text not in inserted_texts
                and _is_informative(sentence.spans, link, mentions)
                and _accepts_insertion(sentence.spans, event, case)
                and not (link.phrases and _has_competing_argument(sentence, event, case))
            ):
                inserted_texts.add(text)
                offset = _find_clause_offset(sentence, event, frame, case)
                clause.append(
                    Insertion(offset, text + str(PARTICLES[case]), event.phrase, case, mentions)
                )
        # At one offset, the insertions of a clause precede those of the clauses embedded in it.
        arguments[:0] = clause
    return sorted(referents + arguments, key=attrgetter("offset"))


def _find_referent_insertions(sentence: Interpretation) -> Iterator[Insertion]:
    """Yield ＝北山電機 after 同社, once for each entity that the sentence does not name."""
    spans, phrases = sentence.spans, set(sentence.coreference)
    participants = sentence.mentions.participants
    if participants.author or participants.reader or sentence.speaker:
        indices = range(len(spans.sentence.phrases))
        phrases.update(i for i in indices if spans.get_mention(i).text in EXOPHOR_BY_PRONOUN)
    inserted_texts = set()
    for phrase in sorted(phrases):
        mention = spans.get_mention(phrase)
        is_marked = mention.text in EXOPHOR_BY_PRONOUN or (
            mention.text.startswith(_MARKED_PRONOUN_INITIALS) and is_pronoun(mention.text)
        )
        if mention.span is None or not is_marked:
            continue
        referent = sentence.mentions.find_referent(mention, spans.sentence.id)
        if referent is None or referent.text in inserted_texts:
            continue
        # The model's links from 私 to a noun of the text are too often wrong.
        if referent.phrase and mention.text in EXOPHOR_BY_PRONOUN:
            continue
        if referent.phrase and not _is_identified(sentence, phrase, referent.phrase):
            continue
        inserted_texts.add(referent.text)
        offset = mention.span[1] - spans.sentence.offset
        yield Insertion(offset, f"＝{referent.text}", phrase, COREFERENCE_RELATION, [referent])


def _is_identified(sentence: Interpretation, pronoun: int, referent: Phrase) -> bool:
    """True for a name, or a noun of the gender of `pronoun`: 同番組［＝番組］ adds nothing."""
    traits = sentence.mentions.extractors[referent.sentence_id].get_traits(referent.index)
    shared = traits & sentence.spans.get_traits(pronoun)
    return Trait.NAME in traits or bool(shared & (Trait.MALE | Trait.FEMALE))


def _is_omitted(event: Event, link: ResolvedLink) -> bool:
    if link.kind is ArgumentKind.EXOPHORA:
        return link.source in DISCOURSE_PARTICIPANTS
    if link.kind is ArgumentKind.ZERO and (phrase := link.get_mentions()[0].phrase):
        # In 姉は本を読んで、貸した, the topic 姉は has scope over both verbs.
        return not (phrase.index < event.first and phrase.head > event.last)
    return link.kind is ArgumentKind.INTER


def _is_informative(spans: SpanExtractor, link: ResolvedLink, mentions: list[MentionSpan]) -> bool:
    """True if `mentions` are nouns or names that the sentence, apart from its label, lacks."""
    if link.kind is ArgumentKind.ZERO:
        return False
    if isinstance(link.source, str):
        # Only a name that the user or a label gave: the model's links to 著者 are unreliable.
        if mentions[0].phrase:
            return False
    elif not _is_salient(link.source, link.phrases[0]):
        return False
    text = spans.text[_get_prefix_length(spans) :]
    return not any(
        mention.text in DISCOURSE_PARTICIPANTS or is_pronoun(mention.text) or mention.text in text
        for mention in mentions
    )


def _is_salient(spans: SpanExtractor, phrase: int) -> bool:
    """True for a noun that is a topic, a subject, an object or the predicate of its sentence."""
    last = spans.get_coordination(phrase)[-1]
    particle = spans.sentence.morphemes[find_last_word(spans.sentence, last)].surface
    is_root = spans.sentence.phrases[last].head == ROOT
    return spans.has_noun_head(phrase) and (is_root or particle in ("は", "が", "も", "を"))


def _has_competing_argument(sentence: Interpretation, event: Event, case: str) -> bool:
    """True if a noun before the predicate could fill `case`, as a reader would assume it does."""
    for other, frame in sentence.events:
        if other is event:
            break
        if any(frame[name].kind in _LOCAL_KINDS for name in ("ヲ", case) if name in frame):
            # The shared subject of a sequence of actions is no competitor.
            subject = frame.get(SUBJECT_CASE)
            if case != SUBJECT_CASE or subject is None or subject.kind is not ArgumentKind.INTER:
                return True
    return False


def _accepts_insertion(spans: SpanExtractor, event: Event, case: str) -> bool:
    """False where an inserted argument would be ungrammatical or would attach to another verb."""
    sentence = spans.sentence
    # The ニ of ある is a location, which is as optional as the peripheral cases.
    if case not in _CORE_CASES or (case == "ニ" and event.features.normalized == "ある"):
        return False
    head = sentence.phrases[event.last].head
    last_word = sentence.morphemes[find_last_word(sentence, event.last)]
    # A sentence that ends in a bare noun is often a heading or a fragment.
    if last_word.pos == "名詞":
        return False
    is_attributive = last_word.inflection.endswith(("基本形", "タ形", "連体形"))
    return head == ROOT or not is_attributive


def _find_clause_offset(
    sentence: Interpretation, event: Event, frame: ResolvedFrame, case: str
) -> int:
    """Return the start of the clause, after any conjunction, topic or subordinate clause."""
    spans, phrases = sentence.spans, sentence.spans.sentence.phrases
    morphemes = spans.sentence.morphemes
    local_cases = {
        link.phrases[0]: name for name, link in frame.items() if link.kind in _LOCAL_KINDS
    }
    clause_ends = {other.last for other, _ in sentence.events}
    first = event.first
    while first and event.first <= phrases[dependent := first - 1].head <= event.last:
        word = morphemes[find_last_word(spans.sentence, dependent)]
        local_case = local_cases.get(dependent)
        has_comma = morphemes[phrases[dependent].end - 1].detailed_pos == "読点"
        is_modifier = word.surface == "の" or word.inflection.endswith(("基本形", "タ形", "連体形"))
        if not is_modifier and (
            word.pos == "接続詞"
            or (has_comma and local_case in (None, "時間") and word.surface != "と")
            or (dependent in clause_ends and local_case is None and word.surface != "と")
            or (local_case in _SUBJECT_CASES and case not in _SUBJECT_CASES)
        ):
            break
        first = spans.find_subtree_start(dependent)
    first = spans.find_compound_start(first)
    return _skip_symbols(spans, first, event)


def _skip_symbols(spans: SpanExtractor, phrase: int, event: Event) -> int:
    """Return the start of `phrase`, after symbols except a bracket that closes in the clause."""
    predicate_offset = spans.get_start_offset(event.last)
    offset = spans.get_start_offset(phrase)
    for morpheme in spans.sentence.get_phrase_morphemes(phrase):
        if not is_punctuation(morpheme) or spans.closes_before(offset, predicate_offset):
            break
        offset += len(morpheme.surface)
    prefix_length = _get_prefix_length(spans)
    is_before_predicate = prefix_length < spans.get_end_offset(event.last)
    return max(offset, prefix_length) if is_before_predicate else offset


def _get_prefix_length(spans: SpanExtractor) -> int:
    return match.end() if (match := _SENTENCE_PREFIX.match(spans.text)) else 0
