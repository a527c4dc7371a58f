"""Support for SciPy sparse matrices and AnnData. Importing this loads neither package."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core


def is_sparse(X: object) -> bool:
    """Return True if `X` is a SciPy sparse matrix or array."""
    scipy = sys.modules.get("scipy.sparse")
    return scipy is not None and bool(scipy.issparse(X))


def is_anndata(X: object) -> bool:
    """Return True if `X` is an AnnData."""
    return isinstance(X, getattr(sys.modules.get("anndata"), "AnnData", ()))


def unwrap_anndata(X: Any) -> Any:
    """Return `X.X` if `X` is an AnnData, and otherwise `X` unchanged."""
    if not is_anndata(X):
        return X
    if X.isbacked:
        raise ValueError("this AnnData is backed by a file; pass its to_memory()")
    if X.X is None:
        raise ValueError("this AnnData has no X; set it, or pass one of its layers")
    if not is_sparse(X.X) and not isinstance(X.X, np.ndarray):
        raise ValueError(f"this AnnData's X is a {type(X.X).__name__}; pass its to_memory()")
    return X.X if is_sparse(X.X) else np.asarray(X.X)


def select_variables(adata: Any, names: Sequence[str]) -> Any:
    """Return the columns of `adata.X` for `names`, in that order. Missing variables are zeros."""
    available = [str(name) for name in adata.var_names]
    indices = {name: index for index, name in enumerate(available)}
    name_counts = Counter([*available, *names])
    if duplicates := [name for name in names if name in indices and name_counts[name] > 2]:
        raise ValueError(
            f"more than one variable is named {duplicates[0]!r}, so they cannot be matched by "
            f"name; call var_names_make_unique() before fitting, and on X"
        )
    matrix = unwrap_anndata(adata)
    targets = np.flatnonzero([name in indices for name in names])
    sources = [indices[name] for name in names if name in indices]
    selected = (as_csr(matrix) if is_sparse(matrix) else matrix)[:, sources]
    if len(targets) == len(names):
        return selected
    shape = (matrix.shape[0], len(names))
    if is_sparse(selected):
        columns = targets.astype(selected.indices.dtype)[selected.indices]
        return type(selected)((selected.data, columns, selected.indptr), shape=shape)
    padded = np.zeros(shape, selected.dtype)
    padded[:, targets] = selected
    return padded


def has_valid_row_offsets(X: Any) -> bool:
    """Return True if SciPy, which does not check `indptr`, can safely read the rows of CSR `X`."""
    offsets = X.indptr
    return bool(
        offsets.shape == (X.shape[0] + 1,)
        and X.data.ndim == X.indices.ndim == 1
        and offsets.dtype.kind == X.indices.dtype.kind == "i"
        and offsets[0] == 0
        and offsets[-1] <= min(len(X.data), len(X.indices))
        and np.all(offsets[:-1] <= offsets[1:])
    )


def as_csr(X: Any) -> Any:
    """Return the sparse matrix `X` in CSR format, without a copy if it is already CSR."""
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions (rows and columns), got {X.ndim}")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"the sparse X must hold real numbers, not {X.dtype}")
    _core.check_sparse_shape(*X.shape)
    return X.tocsr()
