"""The human-readable formats: a table for the terminal, and an SVG arc diagram for HTML."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pas_gan.io.terminal import escape_control_characters
from pas_gan.pas.document.schema import BRIDGING, ArgumentKind
from pas_gan.pas.semantics.grammar import Mood, Voice
from pas_gan.pas.semantics.interpretation import find_chains

if TYPE_CHECKING:
    from pas_gan.pas.output.analysis import Analysis, Argument, SentenceAnalysis

_LINE_BREAK = re.compile(r"(?P<in_latin>(?<=[A-Za-z,.])\s*[\r\n]\s*(?=[A-Za-z]))|\s*[\r\n]\s*")
_ASCII_OR_FULL_WIDTH = re.compile("[ -~、。ぁ-ゖァ-ー一-鿿！-～]*")

_FEATURE_LABELS = {
    Voice.PASSIVE: "受身",
    Voice.CAUSATIVE: "使役",
    Voice.CAUSATIVE_PASSIVE: "使役受身",
    Mood.QUESTION: "疑問",
    Mood.IMPERATIVE: "命令",
    Mood.REQUEST: "依頼",
    Mood.WISH: "願望",
    Mood.OBLIGATION: "義務",
    Mood.CONDITIONAL: "条件",
}

_COREFERENCE_LABEL = "="
_ARC_COLORS = {"ガ": "#0b62b8", "ヲ": "#c2410c", "ニ": "#0f7b4f", _COREFERENCE_LABEL: "#616e7c"}
_DEFAULT_ARC_COLOR = "#7c3aad"
# In pixels.
_HALF_WIDTH_CHARACTER = 9
_BOX_HEIGHT = 34
_MIN_BOX_WIDTH = 64
_BOX_SPACING = 12
_LEVEL_HEIGHT = 26
_PORT_SPACING = 14


def remove_line_breaks(text: str) -> str:
    """Join the lines of a hard-wrapped sentence, with a space only between Latin words."""
    if text.isprintable():
        return text
    return _LINE_BREAK.sub(lambda match: " " if match["in_latin"] else "", text)


def sanitize_text(text: str) -> str:
    """Remove line breaks and escape control characters."""
    return text if text.isprintable() else escape_control_characters(remove_line_breaks(text))


@lru_cache(maxsize=1 << 12)
def get_display_width(text: str) -> int:
    """Return the width in terminal columns of `text`, which has no control characters."""
    if _ASCII_OR_FULL_WIDTH.fullmatch(text):
        return 2 * len(text) - len(text.encode("ascii", "ignore"))
    from wcwidth import wcswidth  # slow to import

    return wcswidth(text)


def format_table(analysis: Analysis) -> str:
    """Return a table per sentence with a row per predicate, then a line per coreference chain."""
    chain_lines = [
        f"同一: {sanitize_text(' = '.join([mention.text for mention in chain]))}\n"
        for chain in find_chains(sentence.interpretation for sentence in analysis)
    ]
    tables = "".join(map(_format_sentence_table, analysis))
    return f"{tables}{''.join(chain_lines)}\n" if chain_lines else tables


def _format_sentence_table(sentence: SentenceAnalysis) -> str:
    lines = [f"# {sanitize_text(sentence.text)}"]
    if predicates := sentence.predicates:
        columns = [["述語", *[predicate.text for predicate in predicates]]]
        if any(features := [format_features(p.voice, p.negated, p.mood) for p in predicates]):
            columns.append(["様態", *features])
        filled_cases = {case for predicate in predicates for case in predicate.arguments}
        for case in filter(filled_cases.__contains__, sentence.prediction.schema.cases):
            cells = [_format_argument(predicate.arguments.get(case)) for predicate in predicates]
            columns.append([case, *cells])
        lines += [f"| {' | '.join(row)} |" for row in zip(*map(pad_column, columns))]
    return "\n".join(lines) + "\n\n"


def format_features(voice: Voice, negated: bool, mood: Mood = Mood.STATEMENT) -> str:
    labels = _FEATURE_LABELS.get(voice), negated and "否定", _FEATURE_LABELS.get(mood)
    return " ".join([label for label in labels if label])


def _format_argument(argument: Argument | None) -> str:
    if argument is None:
        return ""
    text = "、".join([member.text for member in argument.members])
    if argument.is_omitted:
        text = f"[^{text}]" if argument.kind is ArgumentKind.INTER else f"[{text}]"
    return f"{text} {argument.probability:.2f}"


def pad_column(column: Sequence[str]) -> list[str]:
    cells = list(map(sanitize_text, column))
    widths = list(map(get_display_width, cells))
    column_width = max(widths)
    return [cell + " " * (column_width - width) for cell, width in zip(cells, widths)]


class _Arc(NamedTuple):
    """`source` and `target` are box indices. `relation` is a case or `_COREFERENCE_LABEL`."""

    source: int
    target: int
    relation: str
    argument: Argument


# The text of a box, and the name of its style in the template.
type _Box = tuple[str, str]


@cache
def _load_macros() -> Any:
    from jinja2 import Environment, PackageLoader  # slow to import

    loader = PackageLoader("pas_gan.pas.output")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template("drawing.html").module


def render_page_header() -> str:
    return str(_load_macros().render_page_header())


def render_page_footer() -> str:
    return str(_load_macros().render_page_footer())


def draw_sentence(sentence: SentenceAnalysis) -> str:
    """Return SVG with a box per phrase and an arc per link.

    Exophors and phrases of earlier sentences get additional boxes on the left.
    """
    links, styles = [], {}
    for style, heads in (("predicate", sentence.predicates), ("noun", sentence.event_nouns)):
        for head in heads:
            styles[head.phrase.index] = style
            links += [(head.phrase, case, argument) for case, argument in head.arguments.items()]
    links += [
        (link.mention.phrase, _COREFERENCE_LABEL, link.same_as)
        for link in sentence.coreference
        if link.mention.phrase
    ]
    links += [
        (mention.phrase, BRIDGING, mention.owner)
        for mention in sentence.bridging
        if mention.phrase and mention.owner
    ]
    external_boxes = list(
        dict.fromkeys(box for *_, argument in links if (box := _get_external_box(argument)))
    )

    def find_box_index(argument: Argument) -> int:
        if box := _get_external_box(argument):
            return external_boxes.index(box)
        return len(external_boxes) + (argument.phrase.index if argument.phrase else 0)

    arcs = [
        _Arc(len(external_boxes) + source.index, find_box_index(argument), relation, argument)
        for source, relation, argument in links
    ]
    phrase_boxes = [
        (phrase.text, styles.get(phrase.index, "phrase")) for phrase in sentence.phrases
    ]
    spans, first_box = sentence.interpretation.spans, len(external_boxes)
    entities = [
        (name, first_box + spans.find_phrase(start), first_box + spans.find_phrase(end - 1))
        for name, start, end in sentence.prediction.named_entities
    ]
    return _render_svg(
        sanitize_text(sentence.text),
        external_boxes + phrase_boxes,
        [arc for arc in arcs if arc.source != arc.target],
        entities,
    )


def _get_external_box(argument: Argument) -> _Box | None:
    if argument.kind is ArgumentKind.INTER:
        return argument.text, "earlier"
    return (argument.text, "exophor") if argument.kind is ArgumentKind.EXOPHORA else None


def _render_svg(
    title: str,
    boxes: Sequence[_Box],
    arcs: Sequence[_Arc],
    entities: Sequence[tuple[str, int, int]],
) -> str:
    """Each of `entities` is a type, and the indices of its first and its last box."""
    levels = _assign_levels(arcs)
    ports = _assign_ports(len(boxes), arcs, levels)
    top = _LEVEL_HEIGHT * max(levels, default=0) + 14
    box_shapes, centers, left = [], [], 1
    for (text, style), box_ports in zip(boxes, ports):
        text = sanitize_text(text)
        text_width = get_display_width(text) * _HALF_WIDTH_CHARACTER + 16
        width = max(_MIN_BOX_WIDTH, text_width, len(box_ports) * _PORT_SPACING + 8)
        centers.append(left + width // 2)
        box_shapes.append((text, style, left, width, centers[-1]))
        left += width + _BOX_SPACING

    arc_shapes = []
    for index, (arc, level) in enumerate(zip(arcs, levels)):
        start, end = (
            centers[box]
            + _PORT_SPACING * ports[box].index(index)
            - _PORT_SPACING * (len(ports[box]) - 1) // 2
            for box in (arc.source, arc.target)
        )
        y, radius = top - level * _LEVEL_HEIGHT, 8 if end > start else -8
        path = (
            f"M{start} {top}V{y + 8}q0 -8 {radius} -8"
            f"H{end - radius}q{radius} 0 {radius} 8V{top - 7}"
        )
        arrowhead = f"M{end} {top}l-4 -8h8z"
        label = f"{arc.relation} {arc.argument.probability:.2f}"
        is_dashed = arc.argument.is_omitted and arc.relation != _COREFERENCE_LABEL
        color = _ARC_COLORS.get(arc.relation, _DEFAULT_ARC_COLOR)
        arc_shapes.append((path, arrowhead, color, is_dashed, label, (start + end) // 2, y - 4))
    types_by_extent: dict[tuple[int, int], list[str]] = {}
    for name, first, last in entities:
        extent = box_shapes[first][2], box_shapes[last][2] + box_shapes[last][3]
        types_by_extent.setdefault(extent, []).append(name)
    underlines = [(" ".join(names), *extent) for extent, names in types_by_extent.items()]
    render = _load_macros().render_sentence
    return str(render(title, box_shapes, arc_shapes, underlines, left, top, _BOX_HEIGHT))


def _assign_levels(arcs: Sequence[_Arc]) -> list[int]:
    """Give shorter arcs lower levels, and arcs that cross the same box boundary distinct levels."""
    levels = [0] * len(arcs)
    level_by_boundary: dict[int, int] = {}
    for index in sorted(range(len(arcs)), key=lambda i: abs(arcs[i].source - arcs[i].target)):
        boundaries = range(*sorted(arcs[index][:2]))
        levels[index] = 1 + max(level_by_boundary.get(boundary, 0) for boundary in boundaries)
        level_by_boundary.update(dict.fromkeys(boundaries, levels[index]))
    return levels


def _assign_ports(box_count: int, arcs: Sequence[_Arc], levels: list[int]) -> list[list[int]]:
    """Return the arc indices of each box from left to right, with higher arcs nearer its center."""
    endpoints: list[list[tuple[bool, int, int]]] = [[] for _ in range(box_count)]
    for index, (arc, level) in enumerate(zip(arcs, levels)):
        for box, other in ((arc.source, arc.target), (arc.target, arc.source)):
            endpoints[box].append((other > box, -level if other > box else level, index))
    return [[index for *_, index in sorted(box_endpoints)] for box_endpoints in endpoints]
