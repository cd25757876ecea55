import subprocess
import sys

import pytest
import torch
from allennlp.commands.train import train_model_from_file
from allennlp.data import Batch
from hypothesis import given, settings
from hypothesis import strategies as st

from pas_gan import InputError, Segmenter
from pas_gan.bundled import FIXTURES, TRAINING_CONFIG
from pas_gan.cli.main import main
from pas_gan.cws.components import CwsTaggedReader
from pas_gan.cws.text.batch import WordSpans, build_labelled_batch
from pas_gan.cws.text.corpus import mark_surnames, read_tagged_corpus

SEGMENTER = Segmenter.load()
SAMPLE = list(read_tagged_corpus(FIXTURES / "cws" / "news_tagged.txt"))


@pytest.mark.parametrize(
    "tagged",
    [
        "张晓梅/nr 昨天/t 在/p 杭州/ns 买/v 了/u 三/m 本/q 书/n 。/w",
        "張曉梅/nr 昨天/t 在/p 杭州/ns 買/v 了/u 三/m 本/q 書/n 。/w",
        "一/m 把/q 椅子/n",
        "他/r 把/p 门/n 打开/v 。/w",
        "我们/r 学习/v Python/nx ../w 😀/w",
    ],
)
def test_bundled_tagger_predicts_expected_tags(tagged):
    pairs = [tuple(item.split("/")) for item in tagged.split()]
    assert SEGMENTER.tag(" ".join(word for word, _ in pairs)) == pairs


def test_adjacent_or_space_separated_names_are_not_merged():
    assert SEGMENTER.tag("记者王建国 李秀英报道")[1:3] == [("王建国", "nr"), ("李秀英", "nr")]
    assert "王 建国" not in dict(SEGMENTER.tag("记者王 建国报道"))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text("王李小明在研究的把，a1/ \n😀", max_size=10), max_size=4))
def test_every_interface_gives_the_same_tags(texts):
    expected = [SEGMENTER.tag(text) for text in texts]
    assert SEGMENTER.tag_many(texts) == expected
    lines = [" ".join(map("/".join, pairs)) + "\n" for pairs in expected]
    assert SEGMENTER.cut_to_text(texts, mode="pos") == "".join(lines)
    assert ["".join(word for word, _ in pairs) for pairs in expected] == [
        "".join(text.split()) for text in texts
    ]


def test_tagger_is_loaded_lazily():
    program = (
        "import sys; sys.addaudithook(lambda event, args: event == 'open' and print(args[0]));"
        "import pas_gan; pas_gan.Segmenter.load().cut('你好')"
    )
    opened_paths = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "segmenter.model" in opened_paths
    assert "tagger.model" not in opened_paths and "dictionary.model" not in opened_paths


def test_reader_accepts_the_published_pku_format(tmp_path):
    path = tmp_path / "tagged.txt"
    path.write_text(
        "19990203-04-005-006/m  [市/n  图书馆/n]nt  1/2/m  [/w  //w\n\n好/a 坏\n", "utf-8"
    )
    sentences = read_tagged_corpus(path)
    assert next(sentences) == [("市", "n"), ("图书馆", "n"), ("1/2", "m"), ("[", "w"), ("/", "w")]
    with pytest.raises(InputError, match="txt:3: expected word/tag, not '坏'"):
        next(sentences)


def test_surnames_are_marked_in_pairs():
    names = [(word, "nr") for word in ["王", "平", "欧阳", "小雨", "莎士比亚", "李"]]
    assert mark_surnames(names) == ["nr+", "nr", "nr+", "nr", "nr", "nr"]


def test_exported_tagger_matches_the_torch_model(tmp_path, capfd):
    model = train_model_from_file(
        TRAINING_CONFIG / "cws_pos.jsonnet", tmp_path / "run", return_model=True
    ).eval()
    assert main(["export", str(tmp_path / "run/model.tar.gz"), "-o", str(tmp_path / "pos")]) == 0
    tagger = Segmenter.load(tagger=tmp_path / "pos").tagger

    unseen = [("陌生", "a"), ("的", "u"), ("词语", "n"), ("ABC", "nx")]
    words = [[word for word, _ in sentence] for sentence in [*SAMPLE, unseen]]
    tags = list(map(mark_surnames, [*SAMPLE, unseen]))
    batch = Batch(map(CwsTaggedReader().text_to_instance, words, tags))
    batch.index_instances(model.vocab)
    rows = batch.as_tensor_dict()["words"]
    with torch.no_grad():
        expected = model.network(rows[:, 0], rows[:, 1:-1]).argmax(dim=1).tolist()
    spans = WordSpans.from_boundaries(*build_labelled_batch(words))
    assert model.export().predict_tag_indices(spans).tolist() == expected
    gold = [tag for sentence in tags for tag in sentence]
    correct_count = sum(
        tagger.tag_names[index] == tag
        for index, tag in zip(tagger.predict_tag_indices(spans), gold)
    )
    assert correct_count > 0.85 * len(gold)

    (tmp_path / "in.txt").write_text("专家李大山认为\n", "utf-8")
    capfd.readouterr()
    assert (
        main(["segment", str(tmp_path / "in.txt"), "--pos", "--tagger", str(tmp_path / "pos")]) == 0
    )
    assert capfd.readouterr().out == "专家/n 李大山/nr 认为/v\n"
