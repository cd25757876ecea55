"""Grammatical constraints on the document model's links.

A constraint sets the probability of impossible candidates to zero and renormalizes the slot,
so the best remaining candidate is decoded. The AllenNLP model, its pseudo-labels and the exported
model share this module. `benchmarks/pas_constraints.py` checks each rule on annotated corpora.
"""

from collections.abc import Iterator, Sequence
from enum import IntFlag, auto

import numpy as np

from pas_gan.pas.document.schema import AUTHOR_NAME, NULL, Schema
from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.features.document import PhraseTable, count_window_phrases
from pas_gan.pas.features.lookup import build_length_mask, pad_rows
from pas_gan.pas.inference.document_decoding import find_entities


class Trigger(IntFlag):
    """The constraints that a word imposes on its base phrase."""

    NON_AUTHOR_SUBJECT = auto()
    NON_AUTHOR_DATIVE = auto()
    FIRST_PERSON = auto()


_TRIGGER_BY_LEMMA = {
    lemma: trigger.value
    for trigger, lemmas in {
        # Benefactives that are directed towards the speaker, and subject honorifics.
        Trigger.NON_AUTHOR_SUBJECT: "くれる くださる 下さる おっしゃる 仰る いらっしゃる なさる",
        # The speaker is not the giver of もらう, the recipient of あげる, or the agent of てほしい.
        Trigger.NON_AUTHOR_DATIVE: "もらう 貰う いただく 頂く あげる 差し上げる やる ほしい 欲しい",
        Trigger.FIRST_PERSON: "私 わたし わたくし あたし 僕 ぼく 俺 おれ 我々 われわれ",
    }.items()
    for lemma in lemmas.split()
}
# The trigger and the excluded candidates of each case. `None` is the empty slot.
_ARGUMENT_CONSTRAINTS: dict[str, tuple[Trigger, list[str | None]]] = {
    "ガ": (Trigger.NON_AUTHOR_SUBJECT, [AUTHOR_NAME, None]),
    "ニ": (Trigger.NON_AUTHOR_DATIVE, [AUTHOR_NAME]),
}
_COREFERENCE = -1


def compute_phrase_triggers(tokens: Sequence[Morpheme], table: PhraseTable) -> np.ndarray:
    """Return the `Trigger` bits of each phrase of `table`."""
    triggers = np.array([_TRIGGER_BY_LEMMA.get(token.lemma, 0) for token in tokens], dtype=np.int64)
    return np.bitwise_or.reduceat(triggers, table.starts)


def find_quoted_pronouns(
    tokens: Sequence[Morpheme], table: PhraseTable, triggers: np.ndarray
) -> Iterator[tuple[int, int]]:
    """Yield the phrase of each first-person pronoun in 「…」と, and the phrase of that と."""
    for phrase in np.flatnonzero(triggers & Trigger.FIRST_PERSON).tolist():
        root, depth = table.sentence_starts[table.sentence_indices[phrase] + 1] - 1, 0
        for index in range(table.starts[phrase] + 1, table.starts[root] - 1):
            depth += (tokens[index].surface == "「") - (tokens[index].surface == "」")
            if depth < 0:
                if tokens[index + 1].surface in ("と", "って"):
                    yield phrase, int(np.searchsorted(table.starts, index + 1, side="right")) - 1
                break


class GrammarConstraints:
    """The link constraints on the phrases of `table`, whose token indices refer to `tokens`."""

    def __init__(self, tokens: Sequence[Morpheme], table: PhraseTable, schema: Schema) -> None:
        self._schema = schema
        self._candidates = {name: i for i, name in enumerate([None, *schema.exophors], start=NULL)}
        self._triggers = compute_phrase_triggers(tokens, table)
        # For a quoted pronoun, the distance to the end of its quotation. Otherwise -1.
        self._quotation_offsets = np.full(len(self._triggers), -1)
        for pronoun, end in find_quoted_pronouns(tokens, table, self._triggers):
            self._quotation_offsets[pronoun] = end - pronoun

    def mask_links(self, scores: Sequence[np.ndarray], bounds: np.ndarray) -> None:
        """Modify the link probabilities in place. The arguments are as in `decode_windows`."""
        heads, *_, links = scores
        mask = build_length_mask(count_window_phrases(bounds))
        phrases = (bounds[:, :1] + np.arange(mask.shape[1]))[mask]
        if "ガ" in self._schema.cases:
            offsets = pad_rows(self._quotation_offsets[phrases], mask, -1)
            for window, row in np.argwhere(offsets >= 0).tolist():
                verb = heads[window, row + offsets[window, row]].argmax()
                self._link_to_speaker(links[window], row, verb)

        # A mention in the author's chain is the author.
        entities = find_entities(links[:, :, _COREFERENCE], self._schema.first_phrase)
        triggers = pad_rows(self._triggers[phrases], mask, 0)
        for case, (trigger, names) in _ARGUMENT_CONSTRAINTS.items():
            windows, rows = np.nonzero(triggers & trigger)
            if len(rows) and case in self._schema.cases:
                excluded = [self._candidates[name] for name in names if name in self._candidates]
                slots = windows, rows, self._schema.cases.index(case)
                links[slots] = _renormalize(links[slots], np.isin(entities[windows], excluded))
                if case == "ガ":
                    self._reserve_subjects(links, heads, entities, windows, rows)

    def _reserve_subjects(
        self,
        links: np.ndarray,
        heads: np.ndarray,
        entities: np.ndarray,
        windows: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        """Exclude the omitted subject of each phrase `(windows, rows)` from its ニ.

        A referent fills one case. In 業者に頼んだが直してくれない, the model takes 業者 for the ニ
        of both verbs, which would leave the obligatory ガ empty.
        """
        cases, offset = self._schema.cases, self._schema.first_phrase
        subjects = links[windows, rows, cases.index("ガ")].argmax(-1)
        subject_heads = heads[windows, (subjects - offset).clip(0)].argmax(-1)
        is_omitted = (subjects >= offset) & (subject_heads != rows)
        if "ニ" in cases:
            is_subject = entities[windows] == entities[windows, subjects][:, None]
            slots = windows, rows, cases.index("ニ")
            links[slots] = _renormalize(links[slots], is_subject & is_omitted[:, None])

    def _link_to_speaker(self, links: np.ndarray, pronoun: int, verb: int) -> None:
        """A quoted first-person `pronoun` corefers with the subject of the reporting `verb`."""
        speakers = links[verb, self._schema.cases.index("ガ")].copy()
        # An antecedent precedes its anaphor, so a speaker who follows the quotation gives no link.
        later = slice(self._schema.first_phrase + pronoun, None)
        speakers[NULL] += speakers[later].sum()
        speakers[later] = 0
        links[pronoun, _COREFERENCE] = speakers


def _renormalize(slots: np.ndarray, is_excluded: np.ndarray) -> np.ndarray:
    remaining = np.where(is_excluded, 0, slots)
    # If every remaining probability underflowed, the slot is empty.
    remaining[..., NULL] += np.finfo(slots.dtype).tiny
    return remaining / remaining.sum(-1, keepdims=True)
