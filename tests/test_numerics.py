import numpy as np
import pytest
from scipy import special

from pas_gan.numerics import logit, quantize_int8, sigmoid


def test_sigmoid_matches_scipy_without_overflow():
    logits = np.array([-1e30, -8, 0, 0.3, 1e30], np.float32)
    with np.errstate(all="raise"):
        probabilities = sigmoid(logits)
    assert probabilities.dtype == np.float32
    assert probabilities == pytest.approx(special.expit(logits), abs=1e-7)


def test_logit_clips_to_epsilon():
    assert logit(np.array([0, 0.2, 1]), 0.01) == pytest.approx(special.logit([0.01, 0.2, 0.99]))


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_quantization_error_is_at_most_half_a_step(axis):
    values = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    values[1] = values[:, 2] = 0
    quantized, scale = quantize_int8(values, axis)
    assert (quantized.dtype, scale.dtype) == (np.int8, np.float32)
    assert np.abs(quantized).max() == 127
    assert (np.abs(quantized * scale - values) <= 0.501 * scale).all()
