"""The output formats of `pas-gan analyze`. To add one, add an entry to `FORMATS`.

CSV and .xlsx repeat an input record for each event, and JSON Lines for each sentence. To keep the
output linear in the input, a long record is written in full once and is abridged after that.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from pas_gan.io.json_lines import encode_json, format_output
from pas_gan.io.table_output import format_header, format_rows
from pas_gan.pas.document.document import Link, Mention
from pas_gan.pas.document.schema import BRIDGING, SENTENCE_SCHEMA, Schema
from pas_gan.pas.document.sentence import Relation, Sentence, get_model_token_indices
from pas_gan.pas.knp.writer import format_sentence, replace_entities, replace_relations
from pas_gan.pas.output import display, restoring
from pas_gan.pas.semantics.interpretation import Interpretation

if TYPE_CHECKING:
    from pas_gan.pas.output.analysis import Analysis, Argument

# In characters, with one separator per cell. A longer record is abridged after its first row.
MAX_REPEATED_RECORD_LENGTH = 2000
# An abridged record keeps its short cells, such as ids and dates, from the left up to a total.
MAX_ABRIDGED_CELL_LENGTH = 100
MAX_ABRIDGED_RECORD_LENGTH = 1000
# Even empty cells cost a separator per row. With more input columns than this, they follow the
# result columns, so that a row can end at its last non-empty cell.
MAX_LEADING_COLUMNS = 2000

_PREDICATE_COLUMNS = ("predicate", "lemma", "negated", "past", "voice", "mood")
_COREFERENCE_TYPE = "="
_BRIDGING_TYPES = frozenset([BRIDGING, f"{BRIDGING}？", f"{BRIDGING}≒"])


class RecordContext(NamedTuple):
    """The input data that a format writes next to the results of a document.

    line: the line number at which the document starts.
    fields: the fields of a table row or JSON object except the text; `None` for other input.
    cells: the record under the output's input columns, if the format `keeps_columns`.
    is_continuation: an earlier part of the document has already been written.
    """

    file: str
    line: int
    fields: dict[str, Any] | None = None
    cells: Sequence[Any] = ()
    is_continuation: bool = False

    @property
    def requires_result(self) -> bool:
        """A row or object gets a result even if it has no text, so that joins lose no record."""
        return self.fields is not None and not self.is_continuation

    def abridge_record(self) -> RecordContext:
        """Return the context for every result after the first."""
        fields, cells = self.fields and _abridge_fields(self.fields), _abridge_cells(self.cells)
        return RecordContext(self.file, self.line, fields, cells, is_continuation=True)


def _abridge_fields(fields: dict[str, Any]) -> dict[str, Any]:
    lengths = [len(name) + _get_cell_length(value) for name, value in fields.items()]
    if (indices := _select_repeated_cells(lengths)) is None:
        return fields
    return {name: value for index, (name, value) in enumerate(fields.items()) if index in indices}


def _abridge_cells(cells: Sequence[Any]) -> Sequence[Any]:
    if (indices := _select_repeated_cells(list(map(_get_cell_length, cells)))) is None:
        return cells
    return [cell if index in indices else None for index, cell in enumerate(cells)]


def _get_cell_length(cell: Any) -> int:
    return 0 if cell is None else len(cell if isinstance(cell, str) else encode_json(cell))


def _select_repeated_cells(lengths: Sequence[int]) -> set[int] | None:
    """Return the indices of the cells that an abridged record keeps, or `None` to keep all."""
    if sum(lengths) + len(lengths) <= MAX_REPEATED_RECORD_LENGTH:
        return None
    indices, total_length = set(), 0
    for index, length in enumerate(lengths):
        is_short = length <= MAX_ABRIDGED_CELL_LENGTH
        total_length += 1 + (length if is_short else 0)
        if total_length > MAX_ABRIDGED_RECORD_LENGTH:
            break
        if is_short:
            indices.add(index)
    return indices


def _format_json_lines(analysis: Analysis, context: RecordContext, schema: Schema) -> str:
    results = [sentence.to_json() for sentence in analysis]
    if not results and context.requires_result:
        empty = Sentence("", [], []).to_json()
        list_keys = "predicates", "event_nouns", "coreference", "bridging", "entities"
        results = [empty | {"id": None, "speaker": None} | dict.fromkeys(list_keys, ())]
    lines = []
    keys: dict[str, Any] = {"file": context.file, "line": context.line}
    if context.fields is not None:
        keys["record"] = context.fields
    for index, result in enumerate(results):
        if index == 1 and context.fields:
            keys["record"] = _abridge_fields(context.fields)
        lines.append(format_output(keys | result))
    return "".join(lines)


def get_event_columns(schema: Schema) -> list[str]:
    """New columns go at the end, because programs may read the earlier ones by position."""

    def list_case_columns(*suffixes: str) -> list[str]:
        return [case + suffix for case in schema.cases for suffix in suffixes]

    return [
        *("sentence_id", "sentence", *_PREDICATE_COLUMNS),
        *list_case_columns("", "_kind", "_probability"),
        *("factual", "normalized", "speaker"),
        *list_case_columns("_full_text", "_referent", "_owner"),
    ]


def build_event_rows(analysis: Analysis) -> Iterator[list[Any]]:
    """Yield one row per predicate, under `get_event_columns`. An unfilled case has `None`s."""
    for sentence in analysis:
        sentence_text = display.remove_line_breaks(sentence.text)
        for predicate in sentence.predicates:
            row: list[Any] = [sentence.id, sentence_text, predicate.text, predicate.lemma]
            row += predicate.negated, predicate.past, predicate.voice.value, predicate.mood.value
            details: list[Any] = [predicate.factual, predicate.normalized, sentence.speaker]
            for case in sentence.prediction.schema.cases:
                if argument := predicate.arguments.get(case):
                    text, *cells = _get_argument_cells(argument)
                    row += text, argument.kind.value, round(argument.probability, 4)
                    details += cells
                else:
                    row += None, None, None
                    details += None, None, None
            yield row + details


def _get_argument_cells(argument: Argument) -> list[str | None]:
    """Return the text, the full text, the referent and the owner, joining conjuncts with 、."""
    cells = [
        (m.text, m.full_text, m.referent.text, m.owner.referent.text if m.owner else None)
        for m in argument.members
    ]
    if len(cells) == 1:
        return list(cells[0])
    return ["、".join(filter(None, column)) or None for column in zip(*cells)]


def _format_event_header(table_format: str, input_columns: Sequence[str], schema: Schema) -> str:
    result_columns = ["file", "line", *get_event_columns(schema)]
    if len(input_columns) > MAX_LEADING_COLUMNS:
        # On a name collision the result column is renamed, as in the default column order.
        input_names = set(input_columns)
        for index in range(len(result_columns)):
            while result_columns[index] in input_names:
                result_columns[index] += "_"
        return format_header([*result_columns, *input_columns], table_format=table_format)
    return format_header(input_columns, result_columns, table_format)


def _format_event_rows(
    table_format: str, analysis: Analysis, context: RecordContext, schema: Schema
) -> str:
    events = list(build_event_rows(analysis))
    if not events and context.requires_result:
        events = [[None] * len(get_event_columns(schema))]
    rows = _join_record(context, context.cells, events[:1])
    if len(events) > 1:
        rows += _join_record(context, _abridge_cells(context.cells), events[1:])
    return format_rows(rows, table_format)


def _join_record(
    context: RecordContext, cells: Sequence[Any], events: Iterable[list[Any]]
) -> list[list[Any]]:
    if len(cells) <= MAX_LEADING_COLUMNS:
        return [[*cells, context.file, context.line, *event] for event in events]
    end = max((i + 1 for i, cell in enumerate(cells) if cell not in (None, "")), default=0)
    return [[context.file, context.line, *event, *cells[:end]] for event in events]


def format_knp(interpretation: Interpretation) -> str:
    """Return the parse as KNP. The predicted links replace the input's `rel` tags.

    The input's ノ and `NE` tags are replaced only in a sentence that has predicted ones.
    """
    prediction = interpretation.prediction
    links = {phrase: list(frame.items()) for phrase, frame in interpretation.phrase_frames.items()}
    for phrase, link in interpretation.phrase_owners.items():
        links.setdefault(phrase, []).append((BRIDGING, link))
    for phrase, link in interpretation.phrase_coreference.items():
        links.setdefault(phrase, []).append((_COREFERENCE_TYPE, link))

    phrases, predicted_types = prediction.sentence.phrases, _get_predicted_types(prediction.schema)
    if prediction.owners:
        predicted_types |= _BRIDGING_TYPES
    # The sentence model predicts only for predicates, so other phrases keep their input tags.
    if prediction.schema != SENTENCE_SCHEMA:
        links = {i: [] for i, phrase in enumerate(phrases) if "<rel" in phrase.features} | links
    features = {
        index: replace_relations(
            phrases[index].features,
            predicted_types,
            [_build_relation(relation_type, link) for relation_type, link in phrase_links],
        )
        for index, phrase_links in links.items()
    }
    if prediction.named_entities:
        spans, entities = interpretation.spans, defaultdict(list)
        for entity_type, start, end in prediction.named_entities:
            entities[spans.find_phrase(end - 1)].append((entity_type, spans.text[start:end]))
        for index, phrase_line in enumerate(phrases):
            tags = features.get(index, phrase_line.features)
            features[index] = replace_entities(tags, entities[index])
    return format_sentence(prediction.sentence, features)


@lru_cache
def _get_predicted_types(schema: Schema) -> frozenset[str]:
    if schema == SENTENCE_SCHEMA:
        return frozenset(schema.cases)
    exact_types = [*schema.cases, "判ガ", _COREFERENCE_TYPE, "=構", "=役"]
    return frozenset([*exact_types, *[f"{name}≒" for name in exact_types]])


def _build_relation(relation_type: str, link: Link) -> Relation:
    if not isinstance(link.referent, Mention):
        return Relation(relation_type, link.referent)
    sentence, phrase = link.referent
    morphemes = sentence.get_phrase_morphemes(phrase)
    tokens = [morphemes[index] for index in get_model_token_indices(morphemes)]
    if content := [i for i, token in enumerate(tokens) if token.pos not in ("特殊", "助詞")]:
        tokens = tokens[content[0] : content[-1] + 1]
    target = "".join("".join([token.surface for token in tokens]).splitlines())
    return Relation(relation_type, target, "", sentence.id, phrase)


class OutputFormat(NamedTuple):
    """One value of `--format`.

    format_analysis: formats a document, or one part of a long document.
    format_header: receives the input's column names if `keeps_columns` is true.
    min_probability: the default of `--min-probability`.
    """

    suffix: str
    format_analysis: Callable[[Analysis, RecordContext, Schema], str]
    format_header: Callable[[Sequence[str], Schema], str] = lambda columns, schema: ""
    format_footer: Callable[[], str] = str
    keeps_columns: bool = False
    min_probability: float = 0.0


def _create_tabular_format(table_format: str) -> OutputFormat:
    return OutputFormat(
        f".events.{table_format}",
        partial(_format_event_rows, table_format),
        partial(_format_event_header, table_format),
        keeps_columns=True,
    )


FORMATS = {
    "table": OutputFormat(".txt", lambda analysis, *_: display.format_table(analysis)),
    "jsonl": OutputFormat(".jsonl", _format_json_lines),
    "csv": _create_tabular_format("csv"),
    "xlsx": _create_tabular_format("xlsx"),
    "restored": OutputFormat(
        ".restored.txt",
        lambda analysis, *_: restoring.restore_text(analysis),
        min_probability=restoring.DEFAULT_MIN_PROBABILITY,
    ),
    "knp": OutputFormat(".knp", lambda analysis, *_: analysis.to_knp()),
    "html": OutputFormat(
        ".html",
        lambda analysis, *_: "".join(map(display.draw_sentence, analysis)),
        lambda columns, schema: display.render_page_header(),
        display.render_page_footer,
    ),
}
