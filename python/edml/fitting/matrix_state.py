"""Detects how a matrix of counts is normalised.

Two kinds of evidence are used: constant row totals, and rows whose values are integer multiples of
their minimum. The second holds for a single row, and for a subset of the columns.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from .._utils.matrices import has_valid_row_offsets, is_anndata, is_sparse
from .._utils.sampling import sample_row_indices
from .._utils.typing import FloatArray

StateKind = Literal["counts", "normalized", "log_normalized", "scaled"]

#: The ratio within which row totals are considered equal.
TOTAL_RATIO_TOLERANCE = 1.02
#: A larger value is not the logarithm of a count.
MAX_LOG_VALUE = 30
_SAMPLE_ROWS = 64
_BLOCK_ENTRIES = 1_000_000
_MIN_ARRAY_COLUMNS = 200
_MIN_CONSTANT_TOTAL_ROWS = 8
_MIN_NEGATIVE_FRACTION = 0.25
_MAX_INTEGER_ROW_FRACTION = 0.02
_INTEGER_TOLERANCE = 1e-3


@dataclass(frozen=True)
class MatrixState:
    """The normalisation of a matrix.

    Attributes:
        kind: Raw counts, counts times a factor per row, log(1 + those), or centred values.
        log_base: The base of the logarithm, or None if none was taken.
        min_total: The least total of a non-empty row before the logarithm, if it is normalised.
        max_total: The greatest such total.
    """

    kind: StateKind
    log_base: float | None = None
    min_total: float = 0.0
    max_total: float = 0.0

    def __post_init__(self) -> None:
        log_bases = (math.e, 2) if self.kind == "log_normalized" else (None,)
        if (
            self.kind not in get_args(StateKind)
            or self.log_base not in log_bases
            or not 0 <= self.min_total <= self.max_total < math.inf
        ):
            raise ValueError(f"invalid matrix state: {self}")

    @property
    def target_total(self) -> float | None:
        """The total that all rows have, or None if they differ."""
        is_constant = 0 < self.max_total <= TOTAL_RATIO_TOLERANCE * self.min_total
        return (self.min_total + self.max_total) / 2 if is_constant else None


class NonzeroRows:
    """A float64 copy of the non-zeros of a dense or CSR matrix. Reductions skip empty rows."""

    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csr_matrix

        self.matrix = csr_matrix(matrix, dtype=np.float64, copy=True)
        self.matrix.sum_duplicates()
        self.matrix.eliminate_zeros()
        self.values: FloatArray = self.matrix.data
        lengths = np.diff(self.matrix.indptr)
        self.lengths, self._starts = lengths[lengths > 0], self.matrix.indptr[:-1][lengths > 0]

    def reduce_rows(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce `values`, which has an element for each non-zero, to one for each row."""
        return operation.reduceat(values, self._starts)

    def broadcast_rows(self, row_values: NDArray[Any]) -> NDArray[Any]:
        """Repeat each row's element of `row_values` for each of its non-zeros."""
        return np.repeat(row_values, self.lengths)

    def invert_log(self, log_base: float | None) -> FloatArray:
        """Return the values before log(1 + x) was taken, or unchanged if `log_base` is None."""
        return self.values if log_base is None else np.expm1(self.values * math.log(log_base))

    def compute_totals(self, log_base: float | None) -> FloatArray:
        """Return the row totals of `invert_log`."""
        return self.reduce_rows(np.add, self.invert_log(log_base))

    def divide_by_minimum(self, values: FloatArray) -> FloatArray:
        """Divide `values` by the minimum of their row."""
        ratios: FloatArray = values / self.broadcast_rows(self.reduce_rows(np.minimum, values))
        return ratios

    def find_integer_rows(self, values: FloatArray) -> NDArray[np.bool_]:
        """Return True for each row whose `values` are positive integers, up to rounding error."""
        error = np.abs(values - np.maximum(np.rint(values), 1))
        return self.reduce_rows(np.logical_and, error <= _INTEGER_TOLERANCE + 2e-6 * values)


def sample_nonzero_rows(matrix: Any) -> NonzeroRows:
    """Return a deterministic, bounded sample of the rows of a dense or CSR `matrix`."""
    if is_sparse(matrix) and not has_valid_row_offsets(matrix):
        return NonzeroRows(np.zeros((1, 1)))  # The core reports the error.
    return NonzeroRows(matrix[sample_row_indices(matrix.shape[0], _SAMPLE_ROWS)])


def detect_state(rows: NonzeroRows) -> MatrixState | None:
    """Return the state of `rows`, or None without positive evidence, as for binary or TF-IDF."""
    values = rows.values
    if not len(values) or not np.abs(values).max() < 1e15:  # Also true for NaN.
        return None
    if values.min() < 0:
        return MatrixState("scaled") if np.mean(values < 0) >= _MIN_NEGATIVE_FRACTION else None
    if rows.find_integer_rows(values).all():
        return MatrixState("counts") if values.max() > 1.5 else None
    if values.min() < 1e-100:  # The ratios to it could overflow.
        return None
    log_bases = [None, math.e, 2.0] if values.max() <= MAX_LOG_VALUE else [None]
    for has_evidence in (has_constant_total, _has_count_ratios):
        matches = [log_base for log_base in log_bases if has_evidence(rows, log_base)]
        if len(matches) == 1:
            return _make_normalized_state(matches[0], rows.compute_totals(matches[0]))
    return None


def has_constant_total(rows: NonzeroRows, log_base: float | None) -> bool:
    """Return True if enough distinct rows have the same total before the logarithm."""
    if len(np.unique(rows.reduce_rows(np.maximum, rows.values))) < _MIN_CONSTANT_TOTAL_ROWS:
        return False
    totals = rows.compute_totals(log_base)
    return bool(totals.max() <= 1.001 * totals.min())


def describe_training_matrix(X: Any, features: Any) -> MatrixState | None:
    """Return the state of `features`, the matrix of `X`, if every row is consistent with it.

    All rows are checked, so that no block of them is later found to be in another state. A dense
    array may be any table, so it needs stronger evidence than a sparse matrix or an AnnData.
    """
    is_plain_array = not is_anndata(X) and not is_sparse(features)
    if is_plain_array and features.shape[1] < _MIN_ARRAY_COLUMNS:
        return None
    sample = sample_nonzero_rows(features)
    state = detect_state(sample)
    if state is None or (is_plain_array and not _is_count_array(sample, state)):
        return None
    if state.kind == "counts":
        return state if _holds_only_counts(features) else None
    totals, integer_row_count = [], 0
    for rows in map(NonzeroRows, _iterate_row_blocks(features)):
        if state.kind == "scaled":
            if not rows.reduce_rows(np.logical_or, rows.values < 0).all():
                return None
            continue
        limit = MAX_LOG_VALUE if state.log_base else 1e15
        if not np.all((rows.values > 0) & (rows.values <= limit)):
            return None
        totals.append(rows.compute_totals(state.log_base))
        integer_row_count += int(rows.find_integer_rows(rows.values).sum())
    if state.kind == "scaled":
        return state
    state = _make_normalized_state(state.log_base, np.concatenate(totals))
    # Without a logarithm, a row whose scale factor is an integer stays integer.
    max_integer_rows = 0 if state.log_base else _MAX_INTEGER_ROW_FRACTION * features.shape[0]
    return state if state.target_total or integer_row_count <= max_integer_rows else None


def _make_normalized_state(log_base: float | None, totals: FloatArray) -> MatrixState:
    kind: StateKind = "log_normalized" if log_base else "normalized"
    return MatrixState(kind, log_base, float(totals.min()), float(totals.max()))


def _has_count_ratios(rows: NonzeroRows, log_base: float | None) -> bool:
    """Return True if at least half of the rows are multiples of counts that include a 1."""
    ratios = rows.divide_by_minimum(rows.invert_log(log_base))
    is_match = rows.find_integer_rows(ratios) & ~rows.find_integer_rows(rows.values)
    for count in (2, 3):  # A row with few distinct values could match by chance.
        is_match &= rows.reduce_rows(np.logical_or, np.rint(ratios) == count)
    return bool(is_match.mean() >= 0.5)


def _is_count_array(sample: NonzeroRows, state: MatrixState) -> bool:
    """Return True for log-normalised counts, or for counts whose frequency falls from 0 to 3."""
    if state.kind != "counts":
        return state.kind == "log_normalized"
    zero_count = math.prod(sample.matrix.shape) - len(sample.values)
    frequencies = [np.count_nonzero(sample.values == count) for count in (1, 2, 3)]
    return bool(zero_count > frequencies[0] > frequencies[1] > frequencies[2] > 0)


def _holds_only_counts(matrix: Any) -> bool:
    values = matrix.data[: matrix.indptr[-1], None] if is_sparse(matrix) else matrix
    return all(
        block.min() >= 0
        and (block.dtype.kind != "f" or _compute_rounding_error(block) <= _INTEGER_TOLERANCE)
        for block in _iterate_row_blocks(values)
    )


def _iterate_row_blocks(matrix: Any) -> Iterator[Any]:
    block_size = max(1, _BLOCK_ENTRIES * matrix.shape[0] // max(matrix.size, 1))
    return (matrix[start : start + block_size] for start in range(0, matrix.shape[0], block_size))


def _compute_rounding_error(values: FloatArray) -> float:
    with np.errstate(invalid="ignore"):  # The core reports infinite values.
        return float(np.abs(values - np.rint(values)).max())
