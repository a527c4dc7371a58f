"""Checks of available memory, because Polars aborts the process when an allocation fails."""

from functools import cache

import numpy as np

_MARGIN_BYTES = 128_000_000  # Covers the small allocations between two checks.


def check_available_memory(n_bytes: float) -> None:
    """Raise MemoryError unless `n_bytes` plus a margin can be allocated. No page is touched."""
    _start_polars_threads()
    np.empty(int(n_bytes) + _MARGIN_BYTES, np.uint8)


@cache
def _start_polars_threads() -> None:
    """Start Polars's threads, so that the address space they reserve counts in every check."""
    import polars as pl

    np.empty(_MARGIN_BYTES, np.uint8)
    pl.read_csv(b"a\n1")
