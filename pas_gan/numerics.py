"""Logit, sigmoid and int8 quantisation. NumPy only: SciPy is too slow to import at start-up."""

import numpy as np

_INT8_MAX = 127
_MIN_MAGNITUDE = 1e-12  # keeps the scale of an all-zero slice positive


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """The logistic function, computed with `tanh` so that it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def logit(probabilities: np.ndarray, epsilon: float = 0.0) -> np.ndarray:
    """The log-odds of `probabilities`, clipped to [`epsilon`, 1 - `epsilon`] first."""
    clipped = np.clip(probabilities, epsilon, 1 - epsilon)
    return np.log(clipped / (1 - clipped))


def quantize_int8(values: np.ndarray, axis: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Symmetric quantisation: return `(quantized, scale)`, whose product approximates `values`.

    The maximum magnitude is taken along `axis`, or over all values if `axis` is `None`. `scale`
    keeps the reduced dimensions, so it broadcasts against `quantized`.
    """
    scale = np.abs(values).max(axis, keepdims=True, initial=_MIN_MAGNITUDE) / _INT8_MAX
    return np.rint(values / scale).astype(np.int8), scale
