"""`nlp.add_pipe("pas_gan")`: predicates, arguments and coreference as spans of a spaCy `Doc`.

spaCy imports this module for every pipeline, so `Analyzer` is imported lazily.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

if TYPE_CHECKING:
    from pas_gan.pas.output.analysis import Analysis

# `Doc.user_data` holds plain data, which `DocBin` and `n_process` can serialize. Its keys have the
# form of a span extension's, `("._.", name, start_char, end_char)`, which `Doc.from_docs` shifts.
# Each value includes the original `start_char`, from which the getters compute that shift.
_EXTENSION_PREFIX = "._."
_PREDICATE_NAME = "pas_gan_predicate"
_CHAINS_NAME = "pas_gan_chains"
# Release 0.3 and earlier stored all predicates under this key.
_LEGACY_PREDICATES_KEY = "pas_gan.predicates"
_CLUSTER_PREFIX = "coref_clusters_"


class PasComponent:
    """Analyzes the text of a `Doc` as one document. It requires no tags and modifies no token.

    # Parameters

    model : `str`, optional (default = `None`)
        The path of a model from `pas-gan export`. `None` selects the bundled model.
    min_probability : `float`, optional (default = `0.0`)
        Arguments and coreference links with a lower probability are omitted.
    user_words : `str | list[str]`, optional (default = `None`)
        The path of a word list, or the words. Each is analyzed as one noun.
    """

    def __init__(
        self,
        model: str | None = None,
        min_probability: float = 0.0,
        user_words: str | list[str] | None = None,
    ) -> None:
        from pas_gan.pas.inference.analyzer import Analyzer

        self._analyzer = Analyzer.load(model, user_words=user_words or ())
        self._min_probability = min_probability

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            analyses = self._analyzer.analyze_many([doc.text for doc in batch])
            for doc, analysis in zip(batch, analyses):
                _annotate_doc(doc, analysis.filter(self._min_probability))
                yield doc


@Language.factory(
    "pas_gan", default_config={"model": None, "min_probability": 0.0, "user_words": None}
)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    min_probability: float,
    user_words: str | list[str] | None,
) -> PasComponent:
    return PasComponent(model, min_probability, user_words)


def merge_docs(docs: Sequence[Doc], **options: Any) -> Doc:
    """`Doc.from_docs`, but with the `coref_clusters_N` groups renumbered.

    spaCy concatenates span groups of the same name. `doc._.chains` is correct in either case.
    """
    merged = Doc.from_docs(list(docs), **options)
    if merged is not None:
        _set_cluster_groups(merged)
    return merged


def _annotate_doc(doc: Doc, analysis: Analysis) -> None:
    for key in [*_find_keys(doc, _PREDICATE_NAME), *_find_keys(doc, _CHAINS_NAME)]:
        del doc.user_data[key]
    predicates, arguments = [], []
    for predicate in analysis.predicates:
        predicates.append(span := _get_token_span(doc, predicate.span, predicate.lemma))
        value = span.start_char, predicate.to_json()
        doc.user_data.setdefault(_get_key(_PREDICATE_NAME, span), value)
        for case, argument in predicate.arguments.items():
            arguments += [
                _get_token_span(doc, member.span, case)
                for member in argument.members
                if member.span
            ]
    doc.spans["predicates"] = predicates
    doc.spans["arguments"] = list({(s.start, s.end, s.label): s for s in arguments}.values())
    if chains := [[mention.span for mention in chain if mention.span] for chain in analysis.chains]:
        doc.user_data[_get_key(_CHAINS_NAME, doc[:])] = 0, chains
    _set_cluster_groups(doc)
    _set_entities(doc, analysis)


def _set_cluster_groups(doc: Doc) -> None:
    for name in list(doc.spans):
        if name.startswith(_CLUSTER_PREFIX) and name.removeprefix(_CLUSTER_PREFIX).isdecimal():
            del doc.spans[name]
    for number, chain in enumerate(_get_chains(doc), start=1):
        doc.spans[f"{_CLUSTER_PREFIX}{number}"] = chain


def _set_entities(doc: Doc, analysis: Analysis) -> None:
    """`doc.ents` cannot overlap, so an earlier component's entities take precedence there."""
    entities = [_get_token_span(doc, (e.start, e.end), e.type) for e in analysis.entities]
    doc.spans["entities"] = entities
    if unclaimed := [span for span in entities if not any(token.ent_type for token in span)]:
        doc.ents = [*doc.ents, *filter_spans(unclaimed)]


def _get_token_span(doc: Doc, offsets: Sequence[int], label: str = "") -> Span:
    """Return the span of the tokens that overlap the character range `offsets`."""
    start, end = offsets
    return cast(Span, doc.char_span(start, end, label=label, alignment_mode="expand"))


def _get_key(name: str, span: Span) -> Any:
    """spaCy annotates the keys of `user_data` as `str`, although its own are such tuples."""
    return _EXTENSION_PREFIX, name, span.start_char, span.end_char


def _find_keys(doc: Doc, name: str) -> list[Any]:
    return [k for k in doc.user_data if isinstance(k, tuple) and k[:2] == (_EXTENSION_PREFIX, name)]


def _shift_offsets(value: Any, shift: int) -> Any:
    """Return a copy of a predicate's JSON object in which `shift` is added to every offset."""
    if isinstance(value, list | tuple):
        return [_shift_offsets(item, shift) for item in value]
    if not isinstance(value, Mapping):
        return value
    shifted = {key: _shift_offsets(item, shift) for key, item in value.items()}
    if "span" in value:
        shifted["span"] = [offset + shift for offset in value["span"]]
    return shifted | {key: value[key] + shift for key in ("start", "end") if key in value}


def _get_predicate(span: Span) -> dict[str, Any] | None:
    user_data = span.doc.user_data
    if (stored := user_data.get(_get_key(_PREDICATE_NAME, span))) is None:
        return user_data.get(_LEGACY_PREDICATES_KEY, {}).get(f"{span.start_char} {span.end_char}")
    original_start, predicate = stored
    return _shift_offsets(predicate, span.start_char - original_start)


def _get_chains(doc: Doc) -> list[list[Span]]:
    result = []
    for key in sorted(_find_keys(doc, _CHAINS_NAME)):
        original_start, chains = doc.user_data[key]
        shift = key[2] - original_start
        result += [
            [_get_token_span(doc, (start + shift, end + shift)) for start, end in chain]
            for chain in chains
        ]
    return result


def _get_arguments(span: Span) -> dict[str, Span | str]:
    """Return the arguments by case. An exophor, such as 著者, is a string."""
    arguments = {}
    for case, argument in (_get_predicate(span) or {}).get("arguments", {}).items():
        offsets = argument.get("antecedent", argument).get("span")
        arguments[case] = _get_token_span(span.doc, offsets, case) if offsets else argument["text"]
    return arguments


Span.set_extension("predicate", getter=_get_predicate, force=True)
Span.set_extension("arguments", getter=_get_arguments, force=True)
Doc.set_extension("chains", getter=_get_chains, force=True)
