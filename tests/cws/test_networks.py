"""The segmenter models: their outputs, and the parameters that each loss updates."""

import numpy as np
import pytest
import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import Vocabulary, allennlp_collate
from allennlp.models import Model

from pas_gan.bundled import FIXTURES
from pas_gan.cws.components import CwsBmesReader, CwsRawReader
from pas_gan.cws.components.mining import Miner, WordScorer
from pas_gan.cws.components.segmenter.daat import TextCnn
from pas_gan.cws.components.segmenter.export import convert_to_gcnn_file, copy_base_weights
from pas_gan.cws.components.segmenter.network import GatedConvolutions
from pas_gan.cws.components.segmenter.readers import get_codes
from pas_gan.cws.inference.gcnn_model import GcnnModel
from pas_gan.cws.text.batch import MAX_WINDOW_LENGTH

NEWS = list(CwsBmesReader().read(FIXTURES / "cws" / "news_train.txt"))
GARDEN = list(CwsBmesReader().read(FIXTURES / "cws" / "garden_dev.txt"))


def build_model(model_type, instances=NEWS + GARDEN, layers=2):
    torch.manual_seed(0)
    config = {
        "type": model_type,
        "embedder": {"type": "character_bigram", "character_dim": 5, "bigram_dim": 3},
        "encoder": {"type": "gcnn", "input_dim": 8, "hidden_dim": 6, "num_layers": layers},
    }
    model = Model.from_params(Params(config), vocab=Vocabulary.from_instances(instances))
    for name, parameter in model.named_parameters():
        if name.startswith(("embedder", "crf")):
            torch.nn.init.normal_(parameter[1:])
    return model.eval()


def collate_instances(instances):
    for instance in instances:
        instance.index_fields(Vocabulary())
    return allennlp_collate(instances)


CODES = get_codes(collate_instances(NEWS[:5])["tokens"])


def test_gated_convolution_matches_the_published_formula():
    network = GatedConvolutions(4, 3, num_layers=1, kernel_size=3, dropout=0)
    inputs = torch.randn(1, 5, 4)
    weight, bias = network.layers[0].parameters()
    preactivations = torch.einsum("oik,ki->o", weight, inputs[0, 1:4]) + bias
    outputs = network(inputs, torch.ones(1, 5, dtype=torch.bool))
    torch.testing.assert_close(outputs[0, 2], preactivations[:3] * preactivations[3:].sigmoid())


def test_padding_does_not_change_outputs():
    model, length = build_model("crf_segmenter"), len(NEWS[2]["tokens"])
    assert length < CODES.size(1)
    unpadded = model.compute_emissions(CODES[2:3, :length])
    torch.testing.assert_close(model.compute_emissions(CODES)[2:3, :length], unpadded)

    discriminator, features = TextCnn(4, 3, [3, 5]), torch.randn(1, 9, 4)
    mask = torch.arange(9)[None] < 2
    torch.testing.assert_close(
        discriminator(features, mask), discriminator(features[:, :2], mask[:, :2])
    )


TAGGER_MODULES = {"embedder", "shared_encoder", "projection", "shared_projection", "crf"}


@pytest.mark.parametrize(
    ("loss", "expected_modules"),
    [
        ("source", TAGGER_MODULES | {"encoder"}),
        ("target", TAGGER_MODULES | {"target_encoder"}),
        ("discriminator", {"discriminator"}),
        ("confusion", {"shared_encoder"}),
    ],
)
def test_each_loss_updates_only_its_modules(loss, expected_modules):
    model = build_model("daat_segmenter")
    model.start_adaptation()
    all_losses = ["source", "target", "discriminator", "confusion"]
    outputs = model(
        source=collate_instances(NEWS[:4]), target=collate_instances(GARDEN), losses=all_losses
    )
    outputs[f"{loss}_loss"].backward()
    updated = [name for name, value in model.named_parameters() if value.grad is not None]
    assert {name.split(".")[0] for name in updated} == expected_modules


def test_confusion_loss_is_the_discriminator_loss_with_flipped_labels():
    model = build_model("daat_segmenter")
    output = model.discriminator.output
    torch.nn.init.zeros_(output.weight)
    torch.nn.init.constant_(output.bias, np.log(0.8 / 0.2))  # always "source", at 0.8
    losses = ["discriminator", "confusion"]
    outputs = model(
        source=collate_instances(NEWS[:3]), target=collate_instances(GARDEN[:1]), losses=losses
    )
    assert outputs["discriminator_loss"].item() == pytest.approx(-np.log(0.8**3 * 0.2) / 4)
    assert outputs["confusion_loss"].item() == pytest.approx(-np.log(0.2**3 * 0.8) / 4)
    assert model.get_metrics(reset=True)["discriminator_accuracy"] == 3 / 4


def test_adaptation_starts_from_a_base_segmenter_with_another_vocabulary():
    base, model = build_model("crf_segmenter", NEWS), build_model("daat_segmenter")
    copy_base_weights(base, model)
    model.start_adaptation()
    codes = get_codes(collate_instances(GARDEN)["tokens"])
    torch.testing.assert_close(model.compute_emissions(codes), base.compute_emissions(codes))


@pytest.mark.parametrize("layers", [1, 3])
def test_a_base_segmenter_of_another_size_is_rejected(layers):
    with pytest.raises(ConfigurationError, match="the base segmenter has"):
        copy_base_weights(
            build_model("crf_segmenter", layers=layers), build_model("daat_segmenter")
        )


def test_numpy_model_matches_the_torch_model(tmp_path):
    model = build_model("crf_segmenter", GARDEN)
    convert_to_gcnn_file(model).save(tmp_path / "base.model")
    loaded = GcnnModel.load(tmp_path / "base.model")
    mask = CODES.numpy() != 0
    expected = model.compute_emissions(CODES).detach().numpy()
    np.testing.assert_allclose(
        loaded.compute_emissions(CODES.numpy())[mask], expected[mask], atol=5e-3
    )
    assert "龟背竹" in loaded.known_words


def test_reader_windows_cover_a_long_line(tmp_path):
    (tmp_path / "long.txt").write_text("天气 很 好 " * 200, "utf-8")
    for reader in (CwsBmesReader(), CwsRawReader()):
        lengths = [len(instance["tokens"]) for instance in reader.read(tmp_path / "long.txt")]
        assert max(lengths) <= MAX_WINDOW_LENGTH
        assert sum(lengths) >= 800


def test_a_config_can_select_a_custom_scorer():
    @WordScorer.register("shortest", exist_ok=True)
    class ShortestFirstScorer(WordScorer):
        def __call__(self, candidates):
            return 1 / candidates.length

    miner = Miner.from_params(Params({"scorer": "shortest", "threshold": 0.4}))
    assert isinstance(miner.scorer, ShortestFirstScorer)
    assert miner.threshold == 0.4
