"""A review's rows under the learned metric."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import _core
from .._utils.matrices import is_sparse
from .._utils.sampling import sample_row_indices
from .._utils.typing import FloatArray, FloatMatrix, IndexArray, IntArray
from ..explain.projection import MAX_LAYOUT_ROWS, compute_neighbor_embedding
from ..fitting.batches import RowBatches, concatenate_batches
from ..fitting.blocks import iterate_blocks
from ..fitting.encoding import correct_batches
from ..fitting.fit_result import FitResult
from .origin import Batch
from .tables.batches import concatenate_cells

Points = NDArray[np.float32]

_MIN_MAP_ROWS_PER_BATCH = 500


class MetricSpace:
    """Lazily computed data that depends only on the rows and the latest fit."""

    def __init__(self, batches: tuple[Batch, ...], fit_result: FitResult) -> None:
        self.batches, self.fit_result = batches, fit_result
        self.n_rows = sum(batch.n_rows for batch in batches)
        self._points = np.empty((self.n_rows, fit_result.model.dimensions), np.float32)
        self._is_projected = np.zeros(self.n_rows, bool)

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The raw cells of all batches."""
        return concatenate_cells(self.batches)

    @cached_property
    def features(self) -> FloatMatrix:
        """The encoded features of all batches, without batch correction."""
        return stack_rows([batch.features for batch in self.batches])

    @cached_property
    def row_batches(self) -> RowBatches | None:
        """Each row's value of the batch variable, if the fit corrects for one."""
        parts = [batch.row_batches for batch in self.batches if batch.row_batches]
        return concatenate_batches(parts) if parts else None

    @cached_property
    def model_input(self) -> FloatMatrix:
        """The input of the fit's prediction methods: `features`, with any batch correction."""
        batches = self.row_batches if self.fit_result.known_batches else None
        return correct_batches(self.fit_result, self.features, batches, emit_warnings=False)

    def get_points(self, rows: IndexArray) -> Points:
        """Return the cached coordinates of `rows` in the learned metric space."""
        if len(missing := rows[~self._is_projected[rows]]):
            self._points[missing] = self._project(self.model_input[missing])
            self._is_projected[missing] = True
        return self._points[rows]

    @cached_property
    def embedding_2d(self) -> tuple[IndexArray, FloatArray]:
        """The plotted rows, sampled with a minimum per batch, and their 2-D coordinates."""
        parts, offset = [], 0
        for batch in self.batches:
            size = batch.n_rows
            sample_size = max(size * MAX_LAYOUT_ROWS // self.n_rows, _MIN_MAP_ROWS_PER_BATCH)
            parts.append(offset + sample_row_indices(size, sample_size))
            offset += size
        rows = np.concatenate(parts)
        return rows, compute_neighbor_embedding(
            self.get_points(rows), self.fit_result.parameters.n_jobs
        )

    def _project(self, features: FloatMatrix) -> Points:
        blocks = (
            self.fit_result.transform(block) for block in iterate_blocks(self.fit_result, features)
        )
        return np.concatenate([block.astype(np.float32) for block in blocks])

    def find_nearest(self, anchors: Points, points: Points, count: int) -> IntArray:
        """Return the indices of each point's `count` nearest anchors, nearest first."""
        return _core.find_nearest_anchors(anchors, points, count, self.fit_result.make_context())


def sample_rows(rows: IndexArray, count: int) -> IndexArray:
    """Return a deterministic sample of up to `count` of `rows`."""
    return rows[sample_row_indices(len(rows), count)]


def stack_rows(parts: list[FloatMatrix]) -> FloatMatrix:
    """Stack dense or sparse matrices vertically."""
    if len(parts) == 1:
        return parts[0]
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    from scipy import sparse

    matrix: FloatMatrix = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return matrix
