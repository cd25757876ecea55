"""The `summary` format: the number of records that report each event, or that ask for it."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from pas_gan.pas.document.sentence import Span, find_last_word
from pas_gan.pas.output import display
from pas_gan.pas.output.analysis import Analysis
from pas_gan.pas.semantics.chains import ResolvedLink
from pas_gan.pas.semantics.events import Event, get_event_surface
from pas_gan.pas.semantics.grammar import THOUGHT_VERBS, Mood, Voice
from pas_gan.pas.semantics.interpretation import Interpretation, ResolvedFrame
from pas_gan.pas.semantics.lemmas import HONORIFIC_PREFIXES, build_word_set
from pas_gan.pas.semantics.nouns import is_pronoun
from pas_gan.pas.semantics.orthography import normalize_spelling
from pas_gan.pas.semantics.spans import SpanExtractor

# In output order. A problem also happened, but has its own section so that praise does not bury it.
SECTION_TITLES = {
    "happened": "起きたこと",
    "problem": "起きたこと: 問題",
    "requested": "求められていること",
    "wished": "本人がしたいこと",
}
DEFAULT_MIN_PROBABILITY = 0.5
# The text table has this many rows in each section. CSV and .xlsx have every row.
MAX_TABLE_ROWS = 30
MAX_EXAMPLE_LENGTH = 60

# In order of preference. The object says more about an event than its agent does.
_MAIN_CASES = ("ヲ", "ガ", "ニ", "ヘ")
_DESIDERATIVE = re.compile("た(?:い|かっ|く|がっ|がる)")
# These frame another predicate, which has its own row.
_FRAMING_PREDICATES = THOUGHT_VERBS | build_word_set("言う 言える 気がする 感じがする")
_NEGATIVE_PREDICATE = re.compile(
    "悪い|少ない|狭い|汚い|遅い|遠い|暗い|臭い|不味い|まずい|うるさい|煩い|寒い|暑い|寂しい|酷い|ひどい|乏しい|弱い|"
    "(?:不便|残念|不親切|不十分|不潔|不快|不満|不安|不足|不良|面倒|邪魔|大変|割高|"
    "最悪|休み|今一つ|イマイチ)だ|"
    "壊れる|割れる|破れる|折れる|漏れる|外れる|剥がれる|汚れる|遅れる|止まる|閉まる|混む|迷う|困る|寂れる|売り切れる|"
    "(?:故障|破損|不足|混雑|渋滞|劣化|失敗|遅延|紛失|がっかり|フリーズ)する|.+(?:にくい|づらい|難い|辛い|すぎる|過ぎる)"
)
_NEGATIVE_NOUNS = build_word_set(
    "問題 不満 不便 不具合 不安 文句 支障 傷 汚れ 故障 混雑 渋滞 ストレス 心配"
)
# With a negation these form an idiom, and not the absence of a thing.
_IDIOM_NOUNS = build_word_set("仕方 しょう 勿体 申し訳 間違い 違い 興味 関係")
# 店があるといい asks for the same as 店が欲しい. Keys and values are a case and a predicate.
_REQUEST_SYNONYMS = {("ガ", "ある"): ("ガ", "欲しい"), ("ガ", "増える"): ("ヲ", "増やす")}
_COST_NOUN = re.compile(".*(?:[料代賃費]|料金|値段|価格)")
# Alone, these identify no event.
_GENERIC_NOUNS = build_word_set(
    "ところ 所 とこ 物 事 場所 人 方 感じ 気 点 部分 他 何 何も 為 必要 イメージ 印象"
)
# These keep their の modifier: 交通の便, バッテリーの持ち.
_RELATIONAL_NOUNS = _GENERIC_NOUNS | build_word_set(
    "便 持ち 数 本数 量 質 種類 中 前 周り 周辺 近く 位置 態度 状態 様子 調子 具合 一部 "
    "利き 効き 減り 出 幅 整備 充実 改善 設置 確保 拡充 強化"
)


class EventKey(NamedTuple):
    """What makes two events the same. `predicate` and `argument` are normalized spellings."""

    section: str
    argument: str
    case: str
    predicate: str
    negated: bool
    voice: str


class SummaryRow(NamedTuple):
    """`section` is a key of `SECTION_TITLES`. `example` is from the record at `file` and `line`."""

    section: str
    records: int
    argument: str
    case: str
    predicate: str
    negated: bool
    voice: str
    example: str
    file: str
    line: int


@dataclass(slots=True)
class _EventCount:
    record_count: int
    last_record: Hashable
    example: str
    file: str
    line: int


class EventCounter:
    """Counts each event once per record, in constant memory for each distinct event."""

    def __init__(self) -> None:
        self._counts: dict[EventKey, _EventCount] = {}

    def add_events(
        self, record: Hashable, file: str, line: int, events: Iterable[tuple[EventKey, str]]
    ) -> None:
        """Add events with their examples. The calls for one `record` must be consecutive."""
        for key, example in events:
            if (count := self._counts.get(key)) is None:
                self._counts[key] = _EventCount(1, record, example, file, line)
            elif count.last_record != record:
                count.record_count += 1
                count.last_record = record

    def build_rows(self) -> list[SummaryRow]:
        """Return the rows of each section by descending count, with the vague ones last."""
        rows = [
            SummaryRow(
                key.section, count.record_count, *key[1:], count.example, count.file, count.line
            )
            for key, count in self._counts.items()
        ]
        sections = list(SECTION_TITLES)
        return sorted(
            rows, key=lambda row: (sections.index(row.section), _is_vague(row), -row.records)
        )


def _is_vague(row: SummaryRow) -> bool:
    """True for 良い or ところがある, but not for 返金する, which is clear without an argument."""
    if row.argument:
        return row.argument in _GENERIC_NOUNS
    return not row.predicate.endswith("する") or row.predicate in ("する", "お願いする")


def summarize_events(
    analyses: Iterable[Analysis], min_probability: float = DEFAULT_MIN_PROBABILITY
) -> list[SummaryRow]:
    """Count events over `analyses`, one per record. A row's `line` is its 1-based record number."""
    counter = EventCounter()
    for number, analysis in enumerate(analyses, start=1):
        counter.add_events(number, "", number, extract_events(analysis.filter(min_probability)))
    return counter.build_rows()


def extract_events(analysis: Analysis) -> Iterator[tuple[EventKey, str]]:
    """Yield each event that is factual, requested or wished for, with an example."""
    for sentence in analysis:
        interpretation = sentence.interpretation
        for event, frame in interpretation.events:
            features = event.features
            section = _get_section(interpretation.spans, event)
            if section is None or features.normalized in _FRAMING_PREDICATES:
                continue
            case, arguments = _find_main_argument(interpretation, frame)
            example = _get_example(interpretation.spans, event)
            predicate = features.normalized, features.negated, features.voice.value
            # 〜たい takes が or を for the same object.
            case = "ヲ" if section == "wished" and case == "ガ" else case
            for argument in arguments or [""]:
                if features.negated and argument in _IDIOM_NOUNS:
                    continue
                key = EventKey(section, argument, case, *predicate)
                yield _refine_key(key), example


def _get_section(spans: SpanExtractor, event: Event) -> str | None:
    features = event.features
    if features.mood is Mood.WISH:
        # 行きたい is the writer's own plan, whereas あればいいのに asks for something.
        is_own_action = _DESIDERATIVE.search(get_event_surface(event, spans)[0])
        return "wished" if is_own_action else "requested"
    if features.mood in (Mood.REQUEST, Mood.IMPERATIVE):
        return "requested"
    return "happened" if features.factual else None


def _refine_key(key: EventKey) -> EventKey:
    if key.section == "happened" and _is_problem(key):
        return key._replace(section="problem")
    is_request = key.section == "requested" and key.argument and not key.negated
    if is_request and (synonym := _REQUEST_SYNONYMS.get((key.case, key.predicate))):
        return key._replace(case=synonym[0], predicate=synonym[1])
    return key


def _is_problem(key: EventKey) -> bool:
    """Negation reverses the polarity of the words: 動かない is a problem, and 問題がない is not."""
    is_negative = (
        _NEGATIVE_PREDICATE.fullmatch(key.predicate) is not None
        or (key.predicate in ("ある", "多い") and key.argument in _NEGATIVE_NOUNS)
        or (key.predicate == "高い" and _COST_NOUN.fullmatch(key.argument) is not None)
    )
    return is_negative != key.negated


def _find_main_argument(sentence: Interpretation, frame: ResolvedFrame) -> tuple[str, list[str]]:
    """Return the case, and the normalized text of each conjunct."""
    for case in _MAIN_CASES:
        if case in frame and (arguments := list(_normalize_argument(sentence, frame[case]))):
            return case, arguments
    return "", []


def _normalize_argument(sentence: Interpretation, link: ResolvedLink) -> Iterator[str]:
    index = sentence.mentions
    for mention in link.get_mentions() if link.phrases else ():
        if isinstance(link.source, SpanExtractor) and not link.source.has_noun_head(
            link.phrases[0]
        ):
            return
        if is_pronoun(mention.text):
            mention = index.find_referent(mention, sentence.spans.sentence.id) or mention
        if mention.phrase is None or mention.span is None or is_pronoun(mention.text):
            continue
        spans = index.extractors[mention.phrase.sentence_id]
        text = _normalize_noun(spans, mention.span)
        modifier = spans.find_compound_start(mention.phrase.index) - 1
        if text in _RELATIONAL_NOUNS and modifier >= 0:
            particle = spans.sentence.morphemes[find_last_word(spans.sentence, modifier)].surface
            if particle == "の" and (span := spans.get_mention(modifier).span):
                text = f"{_normalize_noun(spans, span)}の{text}"
        yield text


def _normalize_noun(spans: SpanExtractor, span: Span) -> str:
    """Drop an honorific prefix, so that お蕎麦 and そば are counted together."""
    words = spans.get_words(span)
    has_prefix = (
        len(words) > 1 and words[0].pos == "接頭辞" and words[0].surface in HONORIFIC_PREFIXES
    )
    return normalize_spelling(words[has_prefix:])


def _get_example(spans: SpanExtractor, event: Event) -> str:
    """Return the sentence, or the part of a long one that ends just after the predicate."""
    text = spans.text
    if len(text) > MAX_EXAMPLE_LENGTH:
        end = max(spans.get_end_offset(event.last), MAX_EXAMPLE_LENGTH)
        start = end - MAX_EXAMPLE_LENGTH
        text = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return display.remove_line_breaks(text)


def format_summary_table(rows: Sequence[SummaryRow]) -> str:
    """Return a table of the first `MAX_TABLE_ROWS` rows of each section."""
    lines = []
    for section, group in groupby(rows, attrgetter("section")):
        section_rows = list(group)
        cells = [("件数", "項", "格", "述語", "様態")] + [
            (
                str(row.records),
                *(row.argument, row.case, row.predicate),
                display.format_features(Voice(row.voice), row.negated),
            )
            for row in section_rows[:MAX_TABLE_ROWS]
        ]
        examples = [
            "例",
            *[display.sanitize_text(row.example) for row in section_rows[:MAX_TABLE_ROWS]],
        ]
        lines.append(f"# {SECTION_TITLES[section]} ({section})")
        columns = [*map(display.pad_column, zip(*cells)), examples]
        lines += [f"| {' | '.join(row)}" for row in zip(*columns)]
        if (omitted_count := len(section_rows) - MAX_TABLE_ROWS) > 0:
            lines.append(
                f"{omitted_count:,} more rows; -o NAME.csv or -o NAME.xlsx writes them all"
            )
        lines.append("")
    return "".join([f"{line}\n" for line in lines])
