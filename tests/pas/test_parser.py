import pytest
import torch
from allennlp.modules.seq2seq_encoders import LstmSeq2SeqEncoder
from allennlp.predictors import Predictor
from hypothesis import given
from hypothesis import strategies as st

from pas_gan.io.archives import load_archive
from pas_gan.pas.components.layers import PaddedBiLstmEncoder
from pas_gan.pas.components.parser.export import export_parser
from pas_gan.pas.document.sentence import ROOT
from pas_gan.pas.evaluation import parse_scoring
from pas_gan.pas.features.parser import IGNORE_INDEX, Retagger, build_phrases, project_labels
from pas_gan.pas.inference.parser import Parser
from pas_gan.pas.knp.corpus import read_corpus
from pas_gan.pas.knp.reader import parse_knp
from pas_gan.pas.text.morphology import analyze_morphemes, tokenize_text
from tests.support import SAMPLE, build_knp, read_metrics, train_tiny_model

BUNDLED_PARSER = Parser.load()


def test_padded_bilstm_matches_allennlp_lstm():
    encoder = PaddedBiLstmEncoder(5, 4, 2)
    reference = LstmSeq2SeqEncoder(5, 4, 2, bidirectional=True)
    weights = {}
    for name, value in encoder.state_dict().items():
        direction, layer, parameter = name.split(".")
        weights[parameter[:-1] + layer + "_reverse" * (direction == "backwards")] = value
    reference._module.load_state_dict(weights)
    inputs, mask = torch.randn(3, 6, 5), torch.arange(6) < torch.tensor([[2], [6], [1]])
    torch.testing.assert_close(encoder(inputs, mask)[mask], reference(inputs, mask)[mask])


def test_labels_reconstruct_the_gold_parse():
    for gold in read_corpus(SAMPLE):
        labels = project_labels(gold, gold.morphemes)
        phrases = build_phrases(labels.boundaries, labels.heads, labels.dependency_types)
        assert phrases == [phrase._replace(features="") for phrase in gold.phrases]


def test_phrase_starting_inside_a_morpheme_merges_into_the_preceding_phrase():
    (gold,) = parse_knp(
        build_knp(("赤い/形", 2), ("子/名", 2), ("猫/名 が/助", 3), ("寝る/動", -1))
    )
    (retokenized,) = parse_knp(build_knp(("赤い/名 子猫/名 が/助 寝る/動", -1)))
    labels = project_labels(gold, retokenized.morphemes)
    assert labels.phrase_spans == [(0, 1), (1, 3), (3, 4)]
    assert labels.heads == [1, 2, IGNORE_INDEX]
    assert (labels.tags[1], labels.corrections) == (None, [gold.morphemes[0]])


def test_retagger_applies_only_corrections_from_training():
    copula = "で で だ 判定詞 4 * 0 判定詞 25 ダ列タ系連用テ形 12"
    retagger = Retagger(["判定詞 *"], [copula], ["名詞 6 普通名詞 1 * 0 * 0"])
    noun, corrected = retagger.retag_morphemes(analyze_morphemes("公園で"), [0, 0])
    assert noun[3:7] == ("名詞", "6", "普通名詞", "1")
    assert " ".join(corrected) == copula


def test_parse_scores_match_precomputed_values():
    (gold,) = parse_knp(
        build_knp(("赤い/形", 2), ("子/名", 2), ("猫/名 が/助", 3), ("寝る/動", -1))
    )
    (parse,) = parse_knp(build_knp(("赤い/名", 2), ("子/名", 3), ("猫が/名", 3), ("寝る/動", -1)))
    scores = parse_scoring.compute_scores(parse_scoring.count_matches(gold, parse))
    assert list(scores.values()) == pytest.approx([6 / 9, 4 / 9, 1, 1, 4 / 6])


@given(st.text(st.characters() | st.sampled_from("猫が魚を見て、食べたのは「」。"), max_size=60))
def test_every_parse_is_a_tree_that_covers_the_sentence(text):
    for sentence in BUNDLED_PARSER.parse(list(tokenize_text(text))):
        *dependents, root = sentence.phrases
        assert root.head == ROOT
        for index, phrase in enumerate(dependents):
            assert index < phrase.head <= len(dependents)
        phrase_texts = [sentence.text[start:end] for start, end in sentence.get_phrase_spans()]
        assert "".join(phrase_texts) == sentence.text


def test_bundled_parser_accuracy_on_the_held_out_sample():
    gold = list(read_corpus(SAMPLE))
    scores = parse_scoring.compute_scores(
        sum(map(parse_scoring.count_matches, gold, BUNDLED_PARSER.reparse(gold)))
    )
    assert scores["phrase_f1"] > 0.95
    assert scores["dependency_f1"] > 0.9


@pytest.mark.end_to_end
def test_trained_parser_matches_its_export(tmp_path):
    run_directory = train_tiny_model(tmp_path, "ja_parser", "epochs=4")
    assert read_metrics(run_directory)["best_validation_dependency_f1"] > 0.7
    archive_path = run_directory / "model.tar.gz"
    text = "兄が釣った魚を、母は台所で焼いた。おいしい。！"
    expected = Predictor.from_archive(load_archive(archive_path)).predict_json({"text": text})
    parser = Parser(export_parser(load_archive(archive_path), quantize=False))
    parses = parser.parse(list(tokenize_text(text)))
    assert [parse.to_json() for parse in parses] == expected["sentences"]
