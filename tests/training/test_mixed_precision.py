import math

import pytest
import torch

from pas_gan.training import optimization
from tests.support import read_metrics, train_tiny_model


@pytest.mark.parametrize(
    ("is_supported", "dtype"), [(True, torch.bfloat16), (False, torch.float32)]
)
def test_autocast_uses_bfloat16_only_on_a_cpu_that_supports_it(monkeypatch, is_supported, dtype):
    monkeypatch.setattr(optimization, "supports_mixed_precision", lambda device: is_supported)
    with optimization.autocast(torch.device("cpu")):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == dtype


@pytest.mark.end_to_end
def test_bilstm_trains_with_mixed_precision_on_any_cpu(tmp_path):
    run_directory = train_tiny_model(tmp_path, "pas_gen", "epochs=3, mixed_precision=true")
    assert math.isfinite(read_metrics(run_directory)["training_loss"])
