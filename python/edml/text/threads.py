"""The thread count for text embedding, which does not affect the results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .._utils.n_jobs import resolve_n_jobs

_N_JOBS: ContextVar[int | None] = ContextVar("n_jobs", default=None)


@contextmanager
def use_embedding_threads(n_jobs: int | None) -> Iterator[None]:
    """Apply an estimator's `n_jobs` to all embedding inside the `with` block."""
    token = _N_JOBS.set(n_jobs)
    try:
        yield
    finally:
        _N_JOBS.reset(token)


def get_thread_count() -> int:
    """Return the thread count from `n_jobs`, else the number of CPUs within OpenMP's limit."""
    if n_jobs := _N_JOBS.get():
        return resolve_n_jobs(n_jobs)
    from threadpoolctl import threadpool_info

    # As in the core, the OpenMP runtime reflects both OMP_NUM_THREADS and threadpoolctl.
    limits = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
    omp_setting = os.environ.get("OMP_NUM_THREADS", "")
    if not limits and omp_setting.isdecimal():  # The core is built without OpenMP.
        limits = [int(omp_setting)]
    return int(min(filter(None, [resolve_n_jobs(-1), *limits])))
