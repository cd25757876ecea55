"""Extract the visible text of an HTML page or mail body."""

import os
import re
from collections.abc import Iterator

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

from pas_gan.io.files import BYTE_ORDER_MARK, open_text, reject_jis_escapes
from pas_gan.io.lines import ProgressCallback
from pas_gan.io.records import JsonObjects, Source

# `rt` and `rp` are ruby annotations, which would repeat each word as its reading.
_HIDDEN_TAGS = frozenset(
    """datalist head iframe noembed noframes noscript rp rt rtc script style svg template
    title""".split()  # noqa: SIM905
)
_BLOCK_TAGS = frozenset(
    """address article aside blockquote br button caption center dd details dialog div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol
    option p pre section summary table td textarea th tr ul""".split()  # noqa: SIM905
)
_XHTML_NAMESPACE = "http://www.w3.org/1999/xhtml"
_SELF_CLOSING_TAG = re.compile(r"<(iframe|noscript|script|style|textarea|title)(\s[^<>]*)?/>")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_PREFORMATTED_STYLE = re.compile(r"white-space\s*:\s*(pre|break-spaces)", re.IGNORECASE)
_WHITESPACE_RUN = re.compile(r"[ \t\n\f\r]+")
# As in CSS Text, a source line break between two wide characters is not rendered as a space.
_WIDE = r"[\p{ea=W}\p{ea=F}\p{ea=H}--\p{Hangul}]"
_BREAK_BETWEEN_WIDE = regex.compile(rf"(?V1)(?<={_WIDE})[ \t]*+\n[ \t\n]*+(?={_WIDE})")


def read_page(source: Source, on_progress: ProgressCallback) -> Iterator[JsonObjects]:
    """Read an HTML file as one record, with the fields `file`, `title` and `text`."""
    with open_text(source.path, source.encoding) as stream:
        markup = stream.read()
    reject_jis_escapes(markup, source.name, source.encoding)
    on_progress(os.path.getsize(source.path) if source.is_file else len(markup))
    page = _parse_page(markup.lstrip(BYTE_ORDER_MARK))
    title = page.css_first("head > title")
    fields = {
        "file": source.name,
        "title": _collapse_whitespace(title.text()) if title else "",
        "text": _render_text(page),
    }
    yield JsonObjects(source, False, [1], [fields], ["text"])


def extract_visible_text(markup: str) -> str:
    """Return one line for each block element or `<br>`, without empty lines."""
    return _render_text(_parse_page(markup))


def _parse_page(markup: str) -> LexborHTMLParser:
    if _XHTML_NAMESPACE in markup:
        # An HTML parser would read the rest of the page as the content of `<script/>`.
        markup = _SELF_CLOSING_TAG.sub(r"<\1\2></\1>", markup)
    return LexborHTMLParser(markup)


def _render_text(page: LexborHTMLParser) -> str:
    lines: list[list[str]] = [[]]
    # An explicit stack, since nesting can exceed the recursion limit. `None` ends a block element.
    stack: list[tuple[LexborNode | None, bool]] = [(page.root, False)]
    while stack:
        node, is_preformatted = stack.pop()
        if node is None:
            lines.append([])
        elif node.is_text_node:
            text = node.text_content or ""
            first, *others = text.split("\n") if is_preformatted else [text]
            lines[-1].append(first)
            lines.extend([line] for line in others)
        elif node.is_element_node and node.tag not in _HIDDEN_TAGS:
            attributes = node.attributes
            style = attributes.get("style") or ""
            if "hidden" in attributes or _HIDDEN_STYLE.search(style):
                continue
            if node.tag in _BLOCK_TAGS:
                lines.append([])
                stack.append((None, False))
            if node.tag in ("pre", "textarea") or _PREFORMATTED_STYLE.search(style):
                is_preformatted = True
            children = list(node.iter(include_text=True))
            stack.extend((child, is_preformatted) for child in reversed(children))
    return "\n".join(filter(None, (_collapse_whitespace("".join(line)) for line in lines)))


def _collapse_whitespace(text: str) -> str:
    return _WHITESPACE_RUN.sub(" ", _BREAK_BETWEEN_WIDE.sub("", text)).strip()
