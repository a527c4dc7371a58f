"""Finds the empty rows: those with every cell missing, no known word, or only zeros.

Prediction sees only features, so an empty row is recognised by its encoding.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._utils.forking import fork_safe
from .._utils.matrices import as_csr, is_sparse
from .._utils.typing import FloatArray, FloatMatrix, IndexArray
from ..parsing.frame_adapter import Frame, is_frame

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe

# With fewer numeric features, a row of zeros is a plausible measurement.
_MIN_ZERO_ROW_WIDTH = 10


def can_have_empty_rows(features: FloatMatrix, recipe: "ColumnRecipe | None") -> bool:
    """Return True if `find_empty_rows` can be True for some row of this width."""
    return recipe is not None or features.shape[1] >= _MIN_ZERO_ROW_WIDTH


def find_empty_rows(features: FloatMatrix, recipe: "ColumnRecipe | None") -> NDArray[np.bool_]:
    """Return True for each empty row. `recipe` is the one that encoded `features`, if any."""
    is_numeric = recipe is None or not any(encoder.levels for encoder in recipe.encoders)
    is_empty = np.zeros(features.shape[0], bool)
    if is_numeric and features.shape[1] >= _MIN_ZERO_ROW_WIDTH:
        is_empty = find_zero_rows(features)
    if recipe is not None:
        is_empty[_find_equal_rows(features, recipe.missing_row_features)] = True
    return is_empty


def find_zero_rows(features: FloatMatrix) -> NDArray[np.bool_]:
    """Return True for each row whose features are all 0."""
    if is_sparse(features):
        matrix = as_csr(features)
        stored_zero_rows = np.searchsorted(matrix.indptr, np.flatnonzero(matrix.data == 0), "right")
        zero_counts = np.bincount(stored_zero_rows - 1, minlength=matrix.shape[0])
        return np.asarray(zero_counts == np.diff(matrix.indptr))
    is_zero = np.zeros(features.shape[0], bool)
    is_zero[_find_equal_rows(features, np.zeros(features.shape[1]))] = True
    return is_zero


def perturb_median_rows(features: FloatMatrix, recipe: "ColumnRecipe", X: Any) -> FloatMatrix:
    """Return `features`, in which only the empty rows of `X` equal `missing_row_features`.

    A row that holds every column's median is encoded as a row of missing values is. Its first
    feature becomes the next floating-point number.
    """
    rows = _find_equal_rows(features, recipe.missing_row_features)
    if len(rows) and is_frame(X):
        rows = rows[_has_imputable_value(recipe, Frame(X).take(rows).native)]
    if not len(rows):
        return features
    features = np.array(features)  # It may be a view of `X`.
    features[rows, 0] = np.nextafter(features[rows, 0], features.dtype.type(np.inf))
    return features


@fork_safe
def _has_imputable_value(recipe: "ColumnRecipe", frame: Any) -> NDArray[np.bool_]:
    """Return True for each row that has a number, a date or a point on a scale."""
    values, has_value = recipe.parse_frame(frame)[0], np.zeros(len(frame), bool)
    for encoder in recipe.encoders:
        if encoder.kind in ("number", "date", "scale"):
            has_value |= ~encoder.find_imputed_cells(values[encoder.name])
    return has_value


def _find_equal_rows(features: FloatMatrix, expected: FloatArray) -> IndexArray:
    """Compare blocks of columns that double in width, as the first few exclude most rows."""
    expected = expected.astype(features.dtype)
    rows, start = np.flatnonzero(features[:, 0] == expected[0]), 1
    while len(rows) and start < len(expected):
        columns = slice(start, start + min(start, 64))
        rows = rows[(features[rows, columns] == expected[columns]).all(axis=1)]
        start = columns.stop
    return rows
