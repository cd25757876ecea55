import pytest

from pas_gan.cws.adaptation import run_directory
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.mining.miner import MinedWord
from pas_gan.io.errors import InputError

MINED_WORDS = [MinedWord("腐叶土", 3, 0.5, 1, 2, 0.25, 1, 0)]


def save_outputs(directory, mined_words):
    with run_directory.open_stage_directory(directory, "key"):
        run_directory.save_outputs(directory, HashedNgramModel.create_empty(8), mined_words, [], {})


def test_lexicon_allows_blank_lines_but_not_incomplete_rows(tmp_path):
    path = tmp_path / "lexicon.tsv"
    run_directory.write_lexicon(MINED_WORDS, path)
    text = path.read_text("utf-8")
    path.write_text(f"{text}\n", "utf-8")
    assert run_directory.read_lexicon(path) == MINED_WORDS
    path.write_text(f"{text}新词\n", "utf-8")
    with pytest.raises(InputError, match=r"lexicon\.tsv:3: expected the tab-separated columns"):
        run_directory.read_lexicon(path)


def test_empty_lexicon_and_rejected_file_are_valid(tmp_path, caplog):
    save_outputs(tmp_path, [])
    assert run_directory.read_rejected_words(tmp_path) == []
    assert not caplog.records


def test_deleting_every_lexicon_row_rejects_every_word(tmp_path):
    save_outputs(tmp_path, MINED_WORDS)
    run_directory.write_lexicon([], tmp_path / "lexicon.tsv")
    assert run_directory.read_rejected_words(tmp_path) == ["腐叶土"]


def test_rejected_file_accepts_entries_with_zero_frequency(tmp_path):
    (tmp_path / "rejected.txt").write_text("泥炭土 0\n水苔\n", "utf-8")
    assert run_directory.read_rejected_words(tmp_path) == ["泥炭土", "水苔"]
