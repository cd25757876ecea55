"""The Python API with the bundled models."""

import json
import pickle
import re
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import ForkingPickler

import pandas
import pytest
import rhoknp
from hypothesis import example, given
from hypothesis import strategies as st

from pas_gan import Analyzer, InputError
from pas_gan.bundled import FIXTURES
from pas_gan.pas.evaluation import document_scoring
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER
from pas_gan.pas.knp.corpus import read_documents
from pas_gan.pas.output.display import get_display_width
from tests.support import SAMPLE, SAMPLE_DEV, build_knp

ANALYZER = Analyzer.load()
LINES = (FIXTURES / "ja" / "raw.txt").read_text("utf-8").splitlines()


def get_frames(analysis):
    return {
        predicate.phrase.index: {
            case: (argument.phrase and argument.phrase.index, argument.kind)
            for case, argument in predicate.arguments.items()
        }
        for predicate in analysis.predicates
    }


def get_probabilities(analysis):
    return [a.probability for p in analysis.predicates for a in p.arguments.values()]


def get_heads(analysis):
    return [[phrase.head for phrase in sentence.phrases] for sentence in analysis]


def normalize_for_knp(text):
    """KNP cannot represent whitespace inside a word, and makes some symbols full-width."""
    return "".join(unicodedata.normalize("NFKC", "".join(text.split())).replace("”", '"').split())


def test_finds_overt_and_omitted_arguments():
    first, second = ANALYZER.analyze("姉は小説を読んで、友達に貸した。").predicates
    assert {case: a.text for case, a in second.arguments.items()} == {
        "ガ": "姉",
        "ヲ": "小説",
        "ニ": "友達",
    }
    assert (first.arguments["ヲ"].is_omitted, second.arguments["ヲ"].is_omitted) == (False, True)


def test_f1_on_held_out_sample():
    tallies = [
        document_scoring.tally(
            gold, [s.prediction for s in ANALYZER.analyze_parses(gold.sentences)]
        )
        for gold in read_documents(SAMPLE)
    ]
    assert document_scoring.scores(document_scoring.sum_counts(tallies))["all_f1"] > 0.7


def test_result_is_independent_of_batch():
    batched = ANALYZER.analyze_many([*LINES, "歩いて休んで、" * 400])
    for line, analysis in zip(LINES, batched):
        alone = ANALYZER.analyze(line)
        assert get_frames(alone) == get_frames(analysis)
        assert get_probabilities(alone) == pytest.approx(get_probabilities(analysis), abs=1e-4)


def test_half_width_text_matches_full_width_text():
    half, full = ANALYZER.analyze_many(
        ["XY社は1月にｹﾞｰﾑを出した。", "ＸＹ社は１月にゲームを出した。"]
    )
    assert (get_frames(half), get_probabilities(half)) == (
        get_frames(full),
        get_probabilities(full),
    )
    assert half.predicates[0].arguments["ヲ"].text == "ｹﾞｰﾑ"


def test_sentence_without_predicate_is_kept():
    analysis = ANALYZER.analyze("ああ！\n\n  ")
    assert ([sentence.text for sentence in analysis], analysis.predicates) == (["ああ！"], [])


@given(
    st.text(
        st.characters(codec="utf-8") | st.sampled_from('猫がを見た。「」 "<>#*+@;:\\'), max_size=40
    )
)
@example("U:0")
@example("# 昨日は曇った。")
@example("嬉しかった (> <)  です;")
@example('EOS\n* 1D\n+ "が<b>を見た')
def test_offsets_and_knp_round_trip_for_any_text(text):
    analysis = ANALYZER.analyze(text)
    for sentence in analysis:
        assert all(text[p.start : p.end] == p.text for p in sentence.phrases)
        reference = rhoknp.Sentence.from_knp(sentence.to_knp())
        assert normalize_for_knp(reference.text) == normalize_for_knp(sentence.text)
        # KNP tags each base phrase separately, whereas `predicates` merges multi-phrase predicates.
        for phrase, frame in sentence.interpretation.phrase_frames.items():
            tags = reference.base_phrases[phrase].rel_tags
            assert {tag.type: tag.base_phrase_index for tag in tags if tag.type != "="} == {
                case: getattr(link.referent, "phrase", None) for case, link in frame.items()
            }
        for predicate, (event, _) in zip(sentence.predicates, sentence.interpretation.events):
            if event.first == event.last:
                tags = reference.base_phrases[event.phrase].rel_tags
                assert {tag.type: tag.base_phrase_index for tag in tags} == {
                    case: argument.phrase and argument.phrase.index
                    for case, argument in predicate.arguments.items()
                }
    reloaded = ANALYZER.analyze_knp(analysis.to_knp())
    assert get_heads(reloaded) == get_heads(analysis)
    assert json.loads(json.dumps(analysis.to_json())) == analysis.to_json()


def test_accepts_crossing_arcs_and_multiple_roots():
    text = build_knp(("猫/名 が/助", 2), ("魚/名 を/助", 3), ("寝る/動", -1), ("焼く/動", -1))
    first, second = ANALYZER.analyze_knp(text).predicates
    assert (first.arguments["ガ"].text, second.arguments["ヲ"].text) == ("猫", "魚")


def test_gold_tags_do_not_affect_predictions():
    gold = SAMPLE_DEV.read_text("utf-8")
    untagged = re.sub(r" ?<rel[^>]*>", "", gold)
    assert ANALYZER.analyze_knp(gold).to_knp() == ANALYZER.analyze_knp(untagged).to_knp()


def test_table_is_aligned_and_escapes_control_characters():
    title, *rows = str(ANALYZER.analyze("=1+1\x1b[2Jを見て、ABC社がｿﾌﾄを作った。")).split("\n")
    assert title.startswith("# =1+1\\x1b")
    columns = {tuple(map(get_display_width, row.split("|"))) for row in rows}
    assert (len(rows), len(columns)) == (3, 1)


def test_analyzer_is_picklable_and_thread_safe():
    expected = [ANALYZER.analyze(line).to_json() for line in LINES]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(pickle.loads(pickle.dumps(ANALYZER)).analyze, LINES * 3)
    assert [result.to_json() for result in results] == expected * 3


def test_process_pool_pickles_model_path_and_plain_pickle_embeds_model(tmp_path):
    analyzer = Analyzer.load(shutil.copy(BUNDLED_ANALYZER, tmp_path / "custom.model"))
    pool_pickle, plain_pickle = ForkingPickler.dumps(analyzer), pickle.dumps(analyzer)
    assert len(pool_pickle) < 1000 and pickle.loads(pool_pickle) is pickle.loads(pool_pickle)
    assert len(pickle.dumps(ANALYZER)) < 1000
    (tmp_path / "custom.model").unlink()
    for data in (plain_pickle, ForkingPickler.dumps(analyzer)):
        assert (
            pickle.loads(data).analyze(LINES[0]).to_json() == analyzer.analyze(LINES[0]).to_json()
        )


def test_unpickling_rejects_modified_model_file(tmp_path):
    pool_pickle = ForkingPickler.dumps(
        Analyzer.load(shutil.copy(BUNDLED_ANALYZER, tmp_path / "custom"))
    )
    (tmp_path / "custom").write_bytes(b"another")
    with pytest.raises(InputError, match="custom: has changed"):
        pickle.loads(pool_pickle)


def test_accepts_series_and_rejects_non_string_items():
    series = pandas.Series(["鳥が鳴く。", "", "雨が降る。"], index=[7, 8, 9])
    assert [len(analysis) for analysis in ANALYZER.analyze_many(series)] == [1, 0, 1]
    for invalid_value in (None, float("nan"), 3):
        with pytest.raises(TypeError, match="item 1"):
            ANALYZER.analyze_many(["鳥が鳴く。", invalid_value])
        for method in (ANALYZER.analyze, ANALYZER.analyze_knp):
            with pytest.raises(TypeError, match=f"{method.__name__} takes a string"):
                method(invalid_value)


def test_inference_imports_neither_torch_nor_allennlp():
    code = (
        "import sys, pas_gan.cli.analyze; pas_gan.Analyzer.load().analyze('猫が寝た。');"
        "print(sorted({'torch', 'allennlp', 'onnx'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"[]"
