import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from pas_gan import Analyzer
from pas_gan.integrations.spacy_japanese import merge_docs
from tests.pas.predicted import create_scripted_analyzer

WORDS = "兄 は 自転 車を 直し た 。 彼 は 昨日 売っ た 。".split()  # noqa: SIM905


@pytest.fixture
def nlp(monkeypatch):
    frames = {"直した": {"ガ": "兄", "ヲ": "自転車"}, "売った": {"ヲ": "自転車", "ニ": "不特定:人"}}
    analyzer = create_scripted_analyzer(frames, {}, {"彼": {"=": "兄"}})
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    nlp = spacy.blank("xx")
    nlp.add_pipe("pas_gan")
    return nlp


def build_doc(nlp, words):
    return Doc(nlp.vocab, words, [False] * len(words))


def test_spans_align_to_tokens_and_survive_serialization(nlp):
    doc, empty = nlp.pipe([build_doc(nlp, WORDS), build_doc(nlp, [])])
    assert list(empty.spans["predicates"]) == []
    serialized = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (doc,) = DocBin().from_bytes(serialized).get_docs(spacy.blank("xx").vocab)
    _, predicate = doc.spans["predicates"]
    assert (predicate.text, predicate.label_, predicate._.predicate["past"]) == (
        "売った",
        "売る",
        True,
    )
    assert {case: str(span) for case, span in predicate._.arguments.items()} == {
        "ヲ": "自転車を",
        "ニ": "不特定:人",
    }
    assert [(span.text, span.label_) for span in doc.spans["arguments"]] == [
        ("兄", "ガ"),
        ("自転車を", "ヲ"),
    ]
    assert [span.text for span in doc.spans["coref_clusters_1"]] == ["兄", "彼"]
    assert doc[:1]._.predicate is None


def describe_doc(doc):
    arguments = [
        {case: str(span) for case, span in predicate._.arguments.items()}
        for predicate in doc.spans["predicates"]
    ]
    return arguments, [[span.text for span in chain] for chain in doc._.chains]


@pytest.mark.parametrize("ensure_whitespace", [True, False])
def test_from_docs_keeps_arguments_and_chains(nlp, ensure_whitespace):
    docs = [nlp(build_doc(nlp, words)) for words in (WORDS, ["昔", "、", *WORDS])]
    merged = Doc.from_docs(docs, ensure_whitespace=ensure_whitespace)
    serialized = DocBin(docs=[merged], store_user_data=True).to_bytes()
    for doc in (merged, *DocBin().from_bytes(serialized).get_docs(nlp.vocab)):
        assert describe_doc(doc) == tuple(a + b for a, b in zip(*map(describe_doc, docs)))
        last = doc.spans["predicates"][-1]
        assert last._.arguments["ヲ"].start > len(WORDS)
        assert last._.predicate["span"] == [last.start_char, last.end_char]
        assert [chain[0].start for chain in doc._.chains] == [0, len(WORDS) + 2]


def test_merge_docs_renumbers_cluster_groups(nlp):
    merged = merge_docs([nlp(build_doc(nlp, WORDS)) for _ in range(2)])
    starts = [[span.start for span in merged.spans[f"coref_clusters_{n}"]] for n in (1, 2)]
    assert starts == [[0, 7], [len(WORDS), len(WORDS) + 7]]


def test_predicates_stored_by_earlier_release_are_readable(nlp):
    doc = build_doc(nlp, WORDS)
    doc.user_data["pas_gan.predicates"] = {"6 9": {"arguments": {"ガ": {"span": [0, 1]}}}}
    assert doc[4:6]._.arguments["ガ"].text == "兄"


def test_entities_do_not_replace_existing_ones(monkeypatch):
    analyzer = create_scripted_analyzer(
        {}, entities={"青葉銀行": "ORGANIZATION", "仙台": "LOCATION"}
    )
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    nlp = spacy.blank("xx")
    nlp.add_pipe("pas_gan")
    doc = build_doc(nlp, ["青葉", "銀行", "は", "仙台", "に", "ある"])
    doc.ents = [Span(doc, 3, 4, "City")]
    entities = [(span.text, span.label_) for span in nlp(doc).ents]
    assert entities == [("青葉銀行", "ORGANIZATION"), ("仙台", "City")]
    assert [span.label_ for span in doc.spans["entities"]] == ["ORGANIZATION", "LOCATION"]
