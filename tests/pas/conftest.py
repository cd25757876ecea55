import json

import _jsonnet
import pytest
import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Model

from tests.support import SAMPLE_DEV, write_config


@pytest.fixture
def build_model(tmp_path):
    """Return a function that builds a shipped config's untrained model, its dataset reader, and
    the indexed instances of the sample's dev split."""

    def build_model(config_name, arguments="", overrides=""):
        config_path = write_config(tmp_path, config_name, arguments, overrides)
        config = json.loads(_jsonnet.evaluate_file(str(config_path)))
        reader = DatasetReader.from_params(Params(config["dataset_reader"]))
        instances = list(reader.read(SAMPLE_DEV))
        torch.manual_seed(0)
        vocabulary = Vocabulary.from_instances(instances)
        model = Model.from_params(Params(config["model"]), vocab=vocabulary)
        for instance in instances:
            instance.index_fields(vocabulary)
        return model, reader, instances

    return build_model


@pytest.fixture(scope="session")
def tiny_bert_directory(tmp_path_factory):
    """The directory of an untrained three-layer BERT with a character vocabulary."""
    from transformers import BertConfig, BertModel, BertTokenizerFast

    directory = tmp_path_factory.mktemp("tiny_bert")
    characters = sorted(set(SAMPLE_DEV.read_text("utf-8") + "猫犬") - set(" \n"))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    (directory / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    BertTokenizerFast(str(directory / "vocab.txt")).save_pretrained(directory)
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    torch.manual_seed(0)
    model = BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=3, **sizes))
    model.save_pretrained(directory)
    return str(directory)
