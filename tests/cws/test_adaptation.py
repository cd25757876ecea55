"""The adaptation API with several input files."""

import pytest

from pas_gan import InputError, Segmenter
from pas_gan.cws.adaptation.inputs import (
    read_corrections,
    read_source_corpora,
    read_user_dictionaries,
)
from pas_gan.cws.adaptation.pipeline import AdaptationJob, adapt_segmenter


def write_files(directory, *texts):
    paths = [directory / f"{index}.txt" for index in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text, "utf-8")
    return paths


def run_job(directory, **options):
    adapt_segmenter(AdaptationJob(["今天浇水。"], **options), directory / "model")
    return Segmenter.load(directory / "model")


def test_every_labelled_file_is_used_and_conflicts_name_their_file(tmp_path, caplog):
    expected = [["冬季", "需要", "注意保暖", "。"], ["每周", "检查叶片", "。"]]
    texts = ["".join(words) for words in expected]
    assert all(map(list.__ne__, Segmenter.load().cut_many(texts), expected))
    paths = write_files(tmp_path, " ".join(expected[0]), " ".join(expected[1]) + "\n浇水 1 2 次")
    assert run_job(tmp_path, corrections=read_corrections(paths)).cut_many(texts) == expected
    assert "1.txt:2 is segmented as: 浇水 12 次" in caplog.text


def test_every_user_dictionary_is_used_and_the_last_entry_for_a_word_applies(tmp_path):
    paths = write_files(tmp_path, "的环\n了一\n", "在阳\n了一 0\n")
    segmenter = run_job(tmp_path, user_entries=read_user_dictionaries(paths), force_words=True)
    words = segmenter.cut("地球的环境，花在阳台，买了一盆")
    assert {"的环", "在阳", "了一"} & set(words) == {"的环", "在阳"}


def test_each_file_is_read_in_its_own_encoding(tmp_path):
    encodings = {tmp_path / "first.txt": "gbk", tmp_path / "second.txt": "utf-8"}
    for path, encoding in encodings.items():
        path.write_text("春天 浇水\n", encoding)
    assert read_source_corpora(encodings, encodings.get) == [["春天", "浇水"]] * 2


def test_each_labelled_file_is_validated_separately(tmp_path):
    paths = write_files(tmp_path, "春天 要 多 浇水\n" * 20, "夏天/t 遮阴/v\n")
    with pytest.raises(InputError, match=r"1\.txt: has a tag after each word"):
        read_corrections(paths)
