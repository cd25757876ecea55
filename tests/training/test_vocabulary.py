import gzip
import struct

import pytest
from allennlp.data import Instance, Token
from allennlp.data.fields import TextField
from allennlp.data.token_indexers import SingleIdTokenIndexer

from pas_gan.io.errors import InputError
from pas_gan.training import RecoverableVocabulary
from pas_gan.training.vocabulary import read_vectors

ROWS = "猫 0.5 1\n犬 -2 1e-3\n鳥 0 0\n"
EXPECTED = [("猫", "0.5 1"), ("犬", "-2 1e-3"), ("鳥", "0 0")]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "3 2\n" + ROWS,
        "3 2\r\n" + ROWS.replace("\n", " \r\n") + "\n",
        "5 2\nNew York 1 2\n" + ROWS + "iPhone 15 3 4\n",
    ],
    ids=["glove", "word2vec", "padded", "phrases"],
)
@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
def test_common_vector_formats_are_read(tmp_path, text, name):
    compress = gzip.compress if name.endswith("gz") else bytes
    (tmp_path / name).write_bytes(compress(text.encode()))
    assert list(read_vectors(str(tmp_path / name))) == EXPECTED


def test_key_with_a_space_is_not_added_to_the_vocabulary(tmp_path):
    (tmp_path / "v.txt").write_text(ROWS + "New York 1 2\n", "utf-8")
    vocabulary = RecoverableVocabulary.from_instances(
        [Instance({"text": TextField([Token("猫")], {"vector": SingleIdTokenIndexer("vector")})})],
        pretrained_files={"vector": str(tmp_path / "v.txt")},
        min_pretrained_embeddings={"vector": -1},
    )
    assert list(vocabulary.get_token_to_index_vocabulary("vector"))[2:] == ["猫", "犬", "鳥"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "v.bin: contains no word vectors"),
        (b"0 100\n", "contains no word vectors"),
        (b"1 2\ncat " + struct.pack("2f", -0.7, 0.3) + b"\n", "binary=True"),
        (b"1 2\ncat " + struct.pack("2f", 2, 8) + b"\n", "binary=True"),
        (ROWS.encode("utf-8-sig"), "byte-order mark"),
        (ROWS.encode("shift_jis"), "not UTF-8"),
        (("4 2\n" + ROWS + "馬 0.").encode(), "v.bin:5: has dimension 1; expected 2"),
    ],
)
def test_invalid_vector_file_is_reported(tmp_path, content, cause):
    (tmp_path / "v.bin").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        RecoverableVocabulary.from_instances([], pretrained_files={"v": str(tmp_path / "v.bin")})
