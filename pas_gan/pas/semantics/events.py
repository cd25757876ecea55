"""Event detection: which predicted predicates state an event, with which extent and frame."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pas_gan.pas.document.document import Frame, Link, Mention, Prediction
from pas_gan.pas.document.schema import AUTHOR_NAME, PARTICLES, READER_NAME
from pas_gan.pas.document.sentence import (
    ROOT,
    Morpheme,
    Sentence,
    Span,
    find_content_word,
    find_last_word,
)
from pas_gan.pas.semantics.colloquial import SLURRED_NEGATIVE
from pas_gan.pas.semantics.expressions import ASKING, INTERROGATIVE, RECEIVING_AUXILIARY, WONDERING
from pas_gan.pas.semantics.extents import ADVERBIAL_FORMS, find_first_phrase, find_last_phrase
from pas_gan.pas.semantics.factuality import Clause, find_unasserted_clauses
from pas_gan.pas.semantics.grammar import (
    REQUEST_VERBS,
    THOUGHT_VERBS,
    ClauseContext,
    Mood,
    PredicateFeatures,
    extract_features,
)
from pas_gan.pas.semantics.lemmas import build_word_set
from pas_gan.pas.semantics.light_verbs import VERBS_WITH_COMPLEMENT, find_complement
from pas_gan.pas.semantics.spans import SpanExtractor, is_punctuation
from pas_gan.pas.text.mecab import is_animate

SUBJECT_CASE = "ガ"
# The approximate rate at which the reader is the subject of a command or a request in KWDLC.
_READER_PROBABILITY = 0.9

# A verb that functions as a compound particle (複合辞), with the preceding character.
_COMPOUND_PARTICLE = re.compile(
    "(?:に(?:よ(?:って|り|る|ると|れば|らず|りますと)|お(?:いて|ける|きまして)|於(?:いて|ける)"
    "|つ(?:いて|き|きまして|れて?)|(?:対|たい|関|かん|際)(?:して?|する|しまして)|とって|(?:わた|渡|亘)(?:って|り|る)"
    "|(?:あ|当)た(?:って|り)|(?:伴|ともな)(?:って|い|う)|(?:基|もと)づ(?:いて|き|く)|応じて?|かけて"
    "|(?:従|したが)(?:って|い)|加えて?|(?:比|くら)べて?|(?:限|かぎ)らず|して[はも]|し[ろよ]|せよ|先立(?:って|ち))"
    "|と(?:い|言)う[かと]|う(?:い|言)えば|に(?:応じ|基づい)た"
    "|[にも](?:かかわ|関わ|拘)らず|を(?:通じて?|通して|(?:めぐ|巡)(?:って|り|る)|はじめ(?:とする|として)?|もって|問わず)"
    "|と(?:して|しまして|(?:い|言)(?:えば|っても)|い(?:う|った)|すれば|すると)|[てどかは]い(?:う|え)|どいった)"
    "(?:[はもの]|か|より|の[はがもを])?[、，,。]?"
)
_REPORTING_VERBS = build_word_set(
    "思う おもう 思える 言う いう 云う 言える いえる 考える 聞く きく 感じる 話す 語る 述べる "
    "答える 伝える 書く 信じる 願う 叫ぶ 頼む 命じる 命ずる 尋ねる 知る 決める 認める 教える "
    "存じる 仰る おっしゃる 申す する 説明 主張 発表 判断 指摘 報告 予想 期待 想像 確信 実感 "
    "連絡 記載 表示 注意"
)
_AUTHOR_WORDS = build_word_set(f"{AUTHOR_NAME} 私 わたし わたくし 僕 ぼく 俺 我々 当方 弊社")
_ORGANIZATION_SUFFIXES = tuple(
    build_word_set("社 店 市 県 町 国 政府 行政 自治体 企業 メーカー 運営")
)
# The ニ argument of these verbs is a recipient or a destination.
_GOAL_VERBS = tuple(
    build_word_set(
        "送る 伝える 渡す 教える 届ける 置く 作る 来る 行く 入れる 付ける 会う なる にする "
        "連絡する 設置する"
    )
)
_SPONTANEOUS_VERBS = tuple(
    build_word_set("なる ある 晴れる 止む 降る 増える 減る 続く 治る 直る 残る")
)
_INTENSIFIERS = build_word_set("すごい 凄い ものすごい ひどい")


class Event(NamedTuple):
    """A predicate that states an event or a state.

    phrase: the index of the base phrase that the model marked as a predicate.
    first, last: the inclusive range of base phrases, with compound parts and auxiliaries.
    complement_case: the case of the argument that is also part of the lemma: ガ for 気がする.
    """

    phrase: int
    first: int
    last: int
    features: PredicateFeatures
    frame: Frame
    complement_case: str | None


def find_events(prediction: Prediction, spans: SpanExtractor) -> list[Event]:
    """Return the events of the sentence in text order. Their phrase ranges do not overlap."""
    events: list[Event] = []
    clauses: list[Clause] = []
    previous_last = -1
    for phrase, frame in _find_candidates(prediction).items():
        if phrase <= previous_last:
            continue
        last = find_last_phrase(spans, phrase)
        if last == phrase and not _is_event(spans, phrase, frame):
            continue
        first = max(find_first_phrase(spans, phrase), previous_last + 1)
        if first < last:
            frame = _merge_frames(prediction, frame, range(first, last + 1))
        context = _get_clause_context(prediction, spans, frame, first, last)
        features = extract_features(tuple(spans.get_morphemes(first, last)), context)
        is_directive = features.mood in (Mood.IMPERATIVE, Mood.REQUEST)
        features, complement_case = _add_complement(spans, first, features)
        clauses.append(clause := Clause(first, last, features, context.has_subject))
        # The subject of お願いします is the requester.
        if is_directive and features.lemma not in REQUEST_VERBS:
            # A directive that a verb of saying reports has its own addressee.
            if context.is_thought or not context.is_reported:
                frame = _assign_addressee(prediction, spans, frame, clause)
            elif _is_author(frame.get(SUBJECT_CASE)):
                frame = {case: link for case, link in frame.items() if case != SUBJECT_CASE}
        events.append(Event(phrase, first, last, features, frame, complement_case))
        previous_last = last
    if not (unasserted := find_unasserted_clauses(spans, clauses)):
        return events
    return [
        event._replace(features=event.features._replace(factual=False))
        if event.last in unasserted
        else event
        for event in events
    ]


def _add_complement(
    spans: SpanExtractor, first: int, features: PredicateFeatures
) -> tuple[PredicateFeatures, str | None]:
    """Prepend a light verb's complement to its lemma. Also return the complement's case."""
    if features.lemma not in VERBS_WITH_COMPLEMENT:
        return features, None
    if (complement := find_complement(spans, first, features.lemma)) is None:
        return features, None
    lemma, normalized = (
        complement.text + features.lemma,
        complement.normalized + features.normalized,
    )
    return features._replace(lemma=lemma, normalized=normalized), complement.case


def get_event_surface(event: Event, spans: SpanExtractor) -> tuple[str, Span]:
    """Return the text and the span of the predicate, without its final particles."""
    text, (start, end) = spans.get_surface(event.first, event.last, stripped_pos=("助詞",))
    # The particle of 買うな is kept, because it marks the prohibition.
    is_prohibition = event.features.negated and event.features.mood is Mood.IMPERATIVE
    if is_prohibition and spans.text.startswith("な", end - spans.sentence.offset):
        return f"{text}な", (start, end + 1)
    # The negative suffix of 入らねえ is tagged as a particle.
    suffix = event.features.negated and SLURRED_NEGATIVE.match(
        spans.text, end - spans.sentence.offset
    )
    if suffix and not text.endswith(("い", "ん", "す", "た")):
        return text + suffix[0], (start, end + len(suffix[0]))
    return text, (start, end)


def _find_candidates(prediction: Prediction) -> dict[int, Frame]:
    """Return the predicates, and each noun or stem that ends a clause, as in 部屋がきれい."""
    nominal_predicates = {
        phrase: frame
        for phrase, frame in prediction.event_nouns.items()
        if _ends_clause(prediction.sentence, phrase, frame)
    }
    if not nominal_predicates:
        return prediction.predicates
    return dict(sorted((prediction.predicates | nominal_predicates).items()))


def _ends_clause(sentence: Sentence, phrase: int, frame: Frame) -> bool:
    _, end, head = sentence.phrases[phrase][:3]
    word = sentence.morphemes[find_last_word(sentence, phrase)]
    if word.pos == "助詞" or not (head == ROOT or is_punctuation(sentence.morphemes[end - 1])):
        return False
    arguments = [_get_local_phrase(sentence, link) for link in frame.values()]
    return (head == ROOT and word.pos == "形容詞") or any(
        sentence.phrases[argument].head == phrase
        and sentence.morphemes[find_last_word(sentence, argument)].surface
        in ("が", "は", "も", "を")
        for argument in arguments
        if argument is not None
    )


def _is_event(spans: SpanExtractor, phrase: int, frame: Frame) -> bool:
    """False for interjections, compound particles, parts of compounds and adverbial uses."""
    sentence = spans.sentence
    base_phrase = sentence.phrases[phrase]
    first_pos = sentence.morphemes[base_phrase.start].pos
    # A sentence-initial copula is a conjunction: ですので.
    if first_pos == "感動詞" or (phrase == 0 and first_pos in ("判定詞", "助動詞")):
        return False
    is_final = base_phrase.head == ROOT or phrase + 1 == len(sentence.phrases)
    start, end = spans.get_start_offset(phrase), spans.get_end_offset(phrase)
    particle = start and _COMPOUND_PARTICLE.fullmatch(spans.text, start - 1, end)
    # A sentence-final match is usually a lexical verb, except in a heading such as 送料について.
    if particle and (not is_final or particle[0].rstrip("。").endswith("いて")):
        return _has_dependent_argument(sentence, phrase, frame.get("ヲ"), excluded=phrase - 1)
    words = spans.get_morphemes(phrase, phrase)
    if is_final:
        return not all(map(is_punctuation, words))
    if spans.find_compound_start(phrase + 1) <= phrase:
        return False
    has_comma = is_punctuation(sentence.morphemes[base_phrase.end - 1])
    if not _is_adverbial(words[:-1] if has_comma else words):
        return True
    # 部屋が広く清潔だ has two events, and 広く使われる has one.
    return words[-1 - has_comma].inflection == "基本連用形" and (
        (has_comma and words[0].lemma not in _INTENSIFIERS)
        or base_phrase.dependency_type == "P"
        or _has_dependent_argument(sentence, phrase, frame.get(SUBJECT_CASE))
    )


def _is_adverbial(words: Sequence[Morpheme]) -> bool:
    if not words or words[-1].inflection not in ADVERBIAL_FORMS:
        return False
    is_adjective = words[-1].pos == "形容詞" or words[-1].detailed_pos == "形容詞性名詞接尾辞"
    return is_adjective and all(word.inflection in ("*", "語幹") for word in words[:-1])


def _has_dependent_argument(
    sentence: Sentence, predicate: int, link: Link | None, excluded: int | None = None
) -> bool:
    """True if `link` refers to a dependent of `predicate` other than the phrase `excluded`."""
    argument = _get_local_phrase(sentence, link)
    if argument is None or argument == excluded:
        return False
    return sentence.phrases[argument].head == predicate


def _get_local_phrase(sentence: Sentence, link: Link | None) -> int | None:
    """Return the index of the phrase that `link` refers to, if that phrase is in `sentence`."""
    if link is None:
        return None
    referent = link.referent
    if isinstance(referent, Mention) and referent.sentence.id == sentence.id:
        return referent.phrase
    return None


def _merge_frames(prediction: Prediction, frame: Frame, phrases: range) -> Frame:
    """Add the arguments of the predicates in `phrases` to `frame`, except links into `phrases`."""
    merged: Frame = {}
    for phrase_frame in (frame, *[prediction.predicates.get(phrase, {}) for phrase in phrases]):
        for case, link in phrase_frame.items():
            if (
                case not in merged
                and all(link.referent != other.referent for other in merged.values())
                and _get_local_phrase(prediction.sentence, link) not in phrases
            ):
                merged[case] = link
    return {case: merged[case] for case in prediction.schema.cases if case in merged}


def _get_clause_context(
    prediction: Prediction, spans: SpanExtractor, frame: Frame, first: int, last: int
) -> ClauseContext:
    sentence, text = prediction.sentence, spans.text
    head = sentence.phrases[last].head
    start, end = spans.get_start_offset(first), spans.get_end_offset(last)
    is_reported = is_thought = is_requested = False
    if head != ROOT:
        verb = sentence.morphemes[find_content_word(sentence, head)]
        head_text = text[spans.get_start_offset(head) : spans.get_end_offset(head)]
        quotation = _get_local_phrase(sentence, prediction.predicates.get(head, {}).get("ト"))
        # The model also fills ト for the condition in 試さないと分からない.
        is_quotation = quotation == last and verb.pos != "形容詞" and "ない" not in head_text
        is_reported = verb.lemma in _REPORTING_VERBS or is_quotation
        is_thought = verb.lemma in THOUGHT_VERBS
        if asking := "よう" in text[start:end] and ASKING.search(text[end : end + 4] + head_text):
            # Only お願いします addresses the reader.
            is_requested, is_reported = True, asking[0] != "願"
    is_wondering = WONDERING.search(text, start, end) and INTERROGATIVE.search(text, 0, start)
    return ClauseContext(
        head == ROOT,
        is_reported,
        is_thought,
        is_requested,
        bool(is_wondering),
        _has_case_particle(sentence, frame, SUBJECT_CASE),
        _has_case_particle(sentence, frame, "ヲ"),
    )


def _has_case_particle(sentence: Sentence, frame: Frame, case: str) -> bool:
    """True if `case` is filled by a phrase of `sentence` that ends with the case's particle."""
    phrase = _get_local_phrase(sentence, frame.get(case))
    if phrase is None:
        return False
    return sentence.morphemes[find_last_word(sentence, phrase)].surface == PARTICLES[case]


def _assign_addressee(
    prediction: Prediction, spans: SpanExtractor, frame: Frame, clause: Clause
) -> Frame:
    """Return the frame of a directive, with the one who is asked to act as its subject."""
    sentence, subject = prediction.sentence, frame.get(SUBJECT_CASE)
    text = spans.text[spans.get_start_offset(clause.first) : spans.get_end_offset(clause.last)]
    # The corpora annotate 私は店に直してほしい with the requester as ガ and the agent as ニ.
    is_receiving = bool(RECEIVING_AUXILIARY.search(text, 1))
    predicate = range(clause.first, clause.last + 1)
    is_overt = any(_has_dependent_argument(sentence, phrase, subject) for phrase in predicate)
    if is_overt and not (is_receiving and _is_author(subject)):
        return frame
    others = {case: link for case, link in frame.items() if case != SUBJECT_CASE}
    if is_receiving and _is_agent(others.get("ニ"), clause.features.normalized):
        return {SUBJECT_CASE: others.pop("ニ"), **others}
    # Nobody can be asked to 晴れる or 有名になる.
    is_spontaneous = is_receiving and clause.features.normalized.endswith(_SPONTANEOUS_VERBS)
    if is_spontaneous or READER_NAME not in prediction.schema.exophors:
        return others if is_receiving and _is_author(subject) else frame
    probability = _READER_PROBABILITY
    if subject is not None and subject.referent == READER_NAME:
        probability = max(probability, subject.probability)
    others = {case: link for case, link in others.items() if link.referent != READER_NAME}
    return {SUBJECT_CASE: Link(READER_NAME, probability), **others}


def _get_referent_lemma(link: Link | None) -> str:
    """Return the content word of a mention, the name of an exophor, or "" for no link."""
    if link is None or isinstance(link.referent, str):
        return str(link.referent) if link else ""
    sentence, phrase = link.referent
    return sentence.morphemes[find_content_word(sentence, phrase)].lemma


def _is_author(link: Link | None) -> bool:
    return _get_referent_lemma(link) in _AUTHOR_WORDS


def _is_agent(link: Link | None, verb: str) -> bool:
    """True if the ニ argument `link` is a person or an organization, and not the goal of `verb`."""
    if link is None or isinstance(link.referent, str) or _is_author(link):
        return False
    if verb.endswith(_GOAL_VERBS):
        return False
    noun = _get_referent_lemma(link)
    return noun.endswith(_ORGANIZATION_SUFFIXES) or is_animate(noun)
