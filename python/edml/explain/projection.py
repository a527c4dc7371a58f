"""Two-dimensional embeddings of rows, for the review page, the report and the plots."""

from typing import Any

import numpy as np

from .. import _core
from .._utils.typing import FloatArray
from .._utils.validation import make_execution_context

#: The layout is optimised for at most this many rows. Others are positioned by their neighbours.
MAX_LAYOUT_ROWS = 10_000


def compute_neighbor_embedding(points: Any, n_jobs: int | None = None) -> FloatArray:
    """Return a neighbour-preserving 2-D embedding of `points`, centred on the origin."""
    positions = _core.neighbor_layout(
        _center_and_scale(points), MAX_LAYOUT_ROWS, make_execution_context(n_jobs)
    )
    centered: FloatArray = positions - positions.mean(axis=0)
    return centered


def compute_pca_embedding(points: Any) -> FloatArray:
    """Return the first two principal components of `points`. A missing component is zero."""
    points = np.asarray(points, float)
    axes = np.zeros((2, points.shape[1]))
    if (scaled := _center_and_scale(points)).any():
        principal_axes = _core.compute_principal_axes(scaled, 2)
        axes[: len(principal_axes)] = principal_axes
    components: FloatArray = (points - points.mean(axis=0)) @ axes.T
    return components


def _center_and_scale(points: Any) -> FloatArray:
    """Centre `points` and scale them into [-1, 1], as the core works in single precision."""
    centered: FloatArray = np.asarray(points, float) - np.mean(points, axis=0)
    return centered / (np.abs(centered).max() or 1)
