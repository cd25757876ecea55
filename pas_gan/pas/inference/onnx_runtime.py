"""Runs exported networks with ONNX Runtime, in batches of similar length."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import onnxruntime

from pas_gan.pas.document.sentence import Sentence

# Tokens in a batch, padding included. A larger batch uses more memory and is no faster.
_MAX_BATCH_COST = 768
# Above this sentence length, the pairwise scores dominate the cost.
_QUADRATIC_COST_THRESHOLD = 48


class OnnxGraph:
    """A single-threaded ONNX Runtime session. The commands parallelize with processes."""

    def __init__(self, serialized_graph: np.ndarray) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # input shapes rarely repeat
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            serialized_graph.tobytes(), options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [argument.name for argument in self._session.get_inputs()]

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(None, {name: inputs[name] for name in self._input_names})


def dequantize_weight(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """Return the float32 weight that is stored as `NAME/int8` and `NAME/scale`."""
    return arrays[f"{name}/int8"] * arrays[f"{name}/scale"]


def map_in_batches[Result](
    function: Callable[[list[Sentence]], Sequence[Result]], sentences: Sequence[Sentence]
) -> list[Result]:
    """Apply `function` to batches of similar length, and return the results in input order."""
    results: dict[int, Result] = {}
    for batch in batch_by_length([len(sentence.morphemes) for sentence in sentences]):
        results.update(zip(batch, function([sentences[index] for index in batch])))
    return [results[index] for index in range(len(sentences))]


def batch_by_length(
    lengths: list[int],
    quadratic_cost_threshold: int = _QUADRATIC_COST_THRESHOLD,
    max_cost: int = _MAX_BATCH_COST,
) -> Iterator[list[int]]:
    """Yield batches of indices into `lengths`, in ascending order of length.

    A row's cost is linear in its length up to `quadratic_cost_threshold`, and quadratic above it.
    """
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        row_cost = lengths[index] * max(1, lengths[index] / quadratic_cost_threshold)
        if batch and (len(batch) + 1) * row_cost > max_cost:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
