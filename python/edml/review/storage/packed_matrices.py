"""Lossless compact storage of a feature matrix, which unpacks about as fast as it would load."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.matrices import is_sparse
from ..._utils.sampling import sample_row_indices
from ..._utils.typing import FloatMatrix

_SAMPLE_ROW_COUNT = 255
#: A column is sparse if at most this fraction of its values differ from its median.
_MAX_EXCEPTION_FRACTION = 0.25
_NARROW_DTYPES = (np.uint8, np.uint16, np.float32)

Arrays = dict[str, NDArray[Any]]


def pack_matrix(matrix: Any) -> tuple[dict[str, Any], Arrays]:
    """Return the JSON metadata and the arrays that represent a dense or CSR `matrix`."""
    metadata = {"dtype": matrix.dtype.name}
    if is_sparse(matrix):
        return metadata, {
            "data": _narrow_values(matrix.data),
            "indices": _narrow_indices(matrix.indices),
            "indptr": matrix.indptr,
            "shape": np.array(matrix.shape),
        }
    metadata["order"] = "F" if np.isfortran(matrix) else "C"
    sample = matrix[sample_row_indices(len(matrix), _SAMPLE_ROW_COUNT)]
    medians = np.sort(sample, axis=0)[len(sample) // 2]
    is_sparse_column = (sample != medians).mean(axis=0) <= _MAX_EXCEPTION_FRACTION
    if not is_sparse_column.any():
        return metadata, {"features": _narrow_values(matrix)}
    rows, columns = np.nonzero((matrix != medians) & is_sparse_column)
    return metadata, {
        "features": _narrow_values(matrix[:, ~is_sparse_column]),
        "is_sparse_column": is_sparse_column,
        "column_fills": medians * is_sparse_column,
        "exception_rows": _narrow_indices(rows),
        "exception_columns": _narrow_indices(columns),
        "exception_values": _narrow_values(matrix[rows, columns]),
    }


def unpack_matrix(
    metadata: dict[str, Any], names: Collection[str], load_array: Callable[[str], Any]
) -> FloatMatrix:
    """Invert `pack_matrix`, whose arrays are among `names`. In version 1, `metadata` is empty."""
    dtype, order = metadata.get("dtype"), metadata.get("order")
    if "indptr" in names:
        from scipy import sparse

        indptr = load_array("indptr")
        arrays = load_array("data"), load_array("indices").astype(indptr.dtype), indptr
        matrix: Any = sparse.csr_array(arrays, tuple(load_array("shape")), dtype)
    elif "is_sparse_column" in names:
        dense_columns, fills = load_array("features"), load_array("column_fills")
        matrix = np.zeros((len(dense_columns), len(fills)), dtype, order)
        matrix[:, fills != 0] = fills[fills != 0]
        matrix[:, ~load_array("is_sparse_column")] = dense_columns
        rows, columns = load_array("exception_rows"), load_array("exception_columns")
        matrix[rows, columns] = load_array("exception_values")
    else:
        matrix = np.asarray(load_array("features"), dtype, order)
    return matrix  # type: ignore[no-any-return]


def _narrow_indices(indices: NDArray[Any]) -> NDArray[Any]:
    return indices.astype(np.min_scalar_type(indices.max(initial=0)))


def _narrow_values(values: NDArray[Any]) -> NDArray[Any]:
    """Return `values` in the smallest dtype that represents them exactly."""
    # Testing the first values avoids copying a large array that cannot be narrowed.
    blocks = values[:_SAMPLE_ROW_COUNT], values
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in _NARROW_DTYPES:
            if all(np.array_equal(block.astype(dtype), block) for block in blocks):
                return values.astype(dtype, copy=False)
    return values
