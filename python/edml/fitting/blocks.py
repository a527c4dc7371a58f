"""Prediction in blocks of rows, which bounds the memory of intermediate results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, FloatMatrix
from .encoding import encode_rows
from .fit_result import FitResult

_MIN_BLOCK_ROWS = 1000
_BLOCK_ELEMENTS = 4_000_000


def iterate_blocks(result: FitResult, rows: Any, encode: bool = False) -> Iterator[FloatMatrix]:
    """Yield the features of consecutive blocks of `rows`, encoding each if `encode` is set."""
    width = max(result.model.n_clusters, result.model.columns // 4)
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_ELEMENTS // width)
    for start in range(0, rows.shape[0], block_size):
        block = rows[start : start + block_size]
        yield encode_rows(result, block) if encode else block


def predict_with_confidence(
    result: FitResult, features: FloatMatrix
) -> tuple[NDArray[np.intp], FloatArray]:
    """Return each row's most probable cluster, and its probability."""
    clusters, confidences = [], []
    for probabilities in iterate_probabilities(result, features):
        clusters.append(probabilities.argmax(axis=1))
        confidences.append(probabilities[np.arange(len(probabilities)), clusters[-1]])
    return np.concatenate(clusters), np.concatenate(confidences)


def iterate_probabilities(result: FitResult, features: FloatMatrix) -> Iterator[FloatArray]:
    """Yield `predict_proba` of consecutive blocks of `features`."""
    return map(result.predict_proba, iterate_blocks(result, features))
