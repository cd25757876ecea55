import json

from pas_gan.bundled import FIXTURES
from pas_gan.cli.main import main
from pas_gan.cws.adaptation.run_directory import read_lexicon
from pas_gan.cws.text.corpus import read_raw_corpus
from pas_gan.io.word_lists import read_words

RAW = str(FIXTURES / "cws" / "garden_raw.txt")


def test_the_table_is_ranked_and_both_formats_are_user_dictionaries(tmp_path):
    table, dictionary = tmp_path / "table", tmp_path / "dictionary"
    assert main(["mine", RAW, "-o", str(table)]) == 0
    assert main(["mine", RAW, "--format", "jieba", "-o", str(dictionary)]) == 0
    rows = read_lexicon(table)
    assert rows[0].count > rows[-1].count
    assert {row.word: row.count for row in rows}["腐叶土"] == 6
    assert read_words(table) == read_words(dictionary) == [row.word for row in rows]


def test_paper_scorer_selects_nothing_at_the_paper_threshold(capsys):
    assert main(["mine", RAW, "--scorer", "paper", "--threshold", "0.95"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_records_directories_and_workers_give_the_same_words(tmp_path, capsys):
    garden = list(read_raw_corpus([RAW]))
    assert main(["mine", RAW]) == 0
    expected = capsys.readouterr().out
    for name, lines in [("a.jsonl", garden[:9]), ("b.jsonl", garden[9:])]:
        (tmp_path / name).write_text("".join(json.dumps({"body": line}) + "\n" for line in lines))
    assert main(["mine", str(tmp_path), "--column", "body", "--workers", "2"]) == 0
    assert capsys.readouterr().out == expected


def test_an_empty_file_is_an_error(tmp_path, capsys):
    (tmp_path / "empty").write_text("\n")
    assert main(["mine", str(tmp_path / "empty")]) == 1
    assert "empty: contains no text" in capsys.readouterr().err
