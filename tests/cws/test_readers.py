import gzip

import pytest

from pas_gan.cws.components import CwsBmesReader, CwsRawReader


def get_field_values(pairs):
    return [[field.values.tolist() for field in instance.values()] for instance, _ in pairs]


def format_bmes(words):
    tags = "".join("S" if len(word) == 1 else f"B{'M' * (len(word) - 2)}E" for word in words)
    return "".join(f"{character} {tag}\r\n" for character, tag in zip("".join(words), tags))


@pytest.mark.parametrize(
    ("reader_class", "format_words"),
    [(CwsRawReader, "".join), (CwsBmesReader, " ".join), (CwsBmesReader, format_bmes)],
)
def test_reader_resumes_from_any_position(reader_class, format_words, news, tmp_path):
    text = "\ufeff" + "".join(format_words(words) + "\r\n" for words in news * 30)
    (tmp_path / "a").write_bytes(text.encode())
    (tmp_path / "b.gz").write_bytes(gzip.compress(text.encode()))
    files, reader = [str(tmp_path / "a"), str(tmp_path / "b.gz")], reader_class()
    items = list(reader.read_after(files, None))
    assert len(items) == 60 * len(news)
    expected = get_field_values(items)
    for count in [1, 999, 1000, 1001, 2000, len(items) // 2, len(items) - 40, len(items)]:
        assert get_field_values(reader.read_after(files, items[count - 1][1])) == expected[count:]
