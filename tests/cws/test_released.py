"""Backward compatibility with files from earlier releases. `released/` is append-only."""

import json
import shutil
from pathlib import Path

import pytest

from pas_gan import Segmenter
from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.cws.adaptation.run_directory import read_lexicon
from pas_gan.cws.dictionary.general import HashedDictionary, concatenate_words, hash_spans
from pas_gan.io.word_lists import read_words

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("name", ["compact-1.model", "neural-1.model"])
def test_version_1_model_files_load(name):
    words = [
        "记者",
        "从",
        "交通",
        "部门",
        "了解",
        "到",
        "，",
        "新",
        "大桥",
        "将",
        "在",
        "明年",
        "5月",
        "通车",
        "。",
    ]
    assert Segmenter.load(RELEASED / name).cut("".join(words)) == words


@pytest.mark.end_to_end
def test_release_0_1_archive_loads():
    words = Segmenter.load(RELEASED / "daat-0.1.tar.gz").cut("龟背竹喜欢散射光")
    assert words == ["龟背竹", "喜欢", "散射光"]


def test_release_0_1_lexicon_loads():
    mined = read_lexicon(RELEASED / "lexicon-0.1.tsv")
    assert (len(mined), mined[1][:3]) == (18, ("月季", 2, 0.8294))
    assert read_words(RELEASED / "lexicon-0.1.tsv") == [word.word for word in mined]


EXPECTED_OUTPUTS = json.loads((RELEASED / "answers-0.2.json").read_text("utf-8"))
TEXT = "记者了解到，龟背竹和蝴蝶兰喜欢散射光，新大桥将在明年5月通车。"


@pytest.mark.parametrize(
    "name", ["neural-2.model", "adapt-0.2", "daat-0.2.tar.gz", "transformer-0.2.tar.gz"]
)
def test_release_0_2_segmenters_give_the_same_words(name, monkeypatch):
    monkeypatch.chdir(RELEASED)  # an archive stores the relative path of its pretrained encoder
    assert Segmenter.load(name).cut(TEXT) == EXPECTED_OUTPUTS[name]


def test_release_0_2_tagger_and_archive_give_the_same_tags(tmp_path):
    exported = tmp_path / "tagger.model"
    assert main(["export", str(RELEASED / "tagger-0.2.tar.gz"), "-o", str(exported)]) == 0
    for path in (RELEASED / "tagger-1.model", exported):
        assert (
            list(map(list, Segmenter.load(tagger=path).tag(TEXT)))
            == EXPECTED_OUTPUTS["tagger-1.model"]
        )


def test_version_1_hashed_dictionary_loads():
    dictionary = HashedDictionary.load(RELEASED / "dictionary-1.model")
    digits = dictionary.get_frequency_digits(
        hash_spans(*concatenate_words(["龟背竹", "了解", "通车"]))
    )
    assert digits[1] > digits[0] > digits[2]


def test_release_0_2_adapt_directory_supports_report_and_adapt(tmp_path, capsys):
    directory = shutil.copytree(RELEASED / "adapt-0.2", tmp_path / "model")
    assert main(["report", str(directory)]) == 0
    assert "蝴蝶兰" in capsys.readouterr().out
    raw = tmp_path / "raw.txt"
    raw.write_bytes((FIXTURES / "cws" / "garden_raw.txt").read_bytes() * 30)
    assert main(["adapt", str(raw), "-o", str(directory)]) == 0
    assert "蝴蝶兰" in Segmenter.load(directory).cut("我的蝴蝶兰开花了")
