"""Type checks and conversions of the user's arguments. The core validates the values further."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from .. import _core
from .forking import check_polars_usable
from .matrices import as_csr, is_sparse, unwrap_anndata
from .n_jobs import resolve_n_jobs
from .typing import FloatMatrix, ProgressCallback, RandomStateLike

_INT32_MAX = 2**31 - 1


def to_float_matrix(X: Any, sparse: bool = False) -> FloatMatrix:
    """Return `X` as a 2-D float array, without a copy if it is one. Values are not checked.

    If `sparse` is true, a sparse matrix is returned as CSR, which only the guided learner and its
    model accept. Otherwise it raises TypeError.
    """
    check_polars_usable(X)
    X = unwrap_anndata(X)
    if is_sparse(X):
        if not sparse:
            raise TypeError(
                "X is sparse, and dense data is required here; GuidedClustering takes sparse "
                "matrices, or convert a small one with toarray()"
            )
        csr_matrix: FloatMatrix = as_csr(X)
        return csr_matrix
    shape = getattr(X, "shape", ())
    if len(shape) == 2 and min(shape) > 0:
        _core.check_shape(*shape)
        if type(X) is np.ndarray and X.dtype in (np.float64, np.float32) and X.flags.aligned:
            return X
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        X = np.where(X.mask, np.nan, X.data)
    matrix: FloatMatrix = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite=False)
    return matrix if matrix.flags.aligned else matrix.copy()


def check_integer(name: str, value: Any, minimum: int = 1) -> int:
    """Return the parameter `name` as an int, which must be from `minimum` to 2**31 - 1."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    if int(value) > _INT32_MAX:
        raise ValueError(f"{name} must not exceed the limit of {_INT32_MAX}, got {value}")
    return int(value)


def check_integer_or_auto(name: str, value: Any) -> int:
    """Return a positive integer, or 0 (automatic, to the core) if `value` is None."""
    return 0 if value is None else check_integer(name, value)


def check_integer_or_none(name: str, value: Any, minimum: int = 1) -> int | None:
    """Return an integer of at least `minimum`, or None if `value` is None."""
    return None if value is None else check_integer(name, value, minimum)


def check_real(name: str, value: Any) -> float:
    """Return the parameter `name` as a float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, got {value!r}")
    return float(value)


def check_positive_or_auto(name: str, value: Any, auto_value: str | None) -> float:
    """Return a positive float, or 0 (automatic, to the core) if `value` is `auto_value`."""
    if isinstance(value, str | None) and value == auto_value:
        return 0.0
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise ValueError(f"{name} must be a positive number or {auto_value!r}, got {value!r}")
    return float(value)


def check_string(name: str, value: Any) -> str:
    """Return the parameter `name`, which must be a string."""
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a string, got {value!r}")
    return value


def make_kernel(name: Any, gamma: Any, degree: Any, coef0: Any) -> _core.Kernel:
    """Return the core's kernel for scikit-learn's parameters."""
    return _core.Kernel(
        "poly" if check_string("kernel", name) == "polynomial" else name,
        check_positive_or_auto("gamma", gamma, None),
        check_integer("degree", degree),
        check_real("coef0", coef0),
    )


def check_som_shape(name: str, shape: Any) -> tuple[int, int]:
    """Return the (rows, columns) of a self-organising map, both positive integers."""
    if np.shape(shape) != (2,):
        raise ValueError(f"{name} must be (rows, columns), got {shape!r}")
    return check_integer(f"{name}[0]", shape[0]), check_integer(f"{name}[1]", shape[1])


def to_seed(random_state: RandomStateLike) -> int:
    """Return the core's seed for a `random_state`: an int, RandomState, Generator or None."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(_INT32_MAX))


def make_execution_context(
    n_jobs: Any, time_limit: Any = None, progress: ProgressCallback = None
) -> _core.ExecutionContext:
    """Return the thread count, time limit and progress callback for one call into the core.

    With `n_jobs=None` the core chooses the thread count. -1 means all CPUs, -2 all but one.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None, a number of threads, or -1 for all, got {n_jobs!r}")
    thread_count = 0 if n_jobs is None else resolve_n_jobs(int(n_jobs))
    time_limit_seconds = None if time_limit is None else check_real("time_limit", time_limit)
    return _core.ExecutionContext(min(thread_count, _INT32_MAX), time_limit_seconds, progress)
