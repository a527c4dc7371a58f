"""Deterministic row sampling."""

import numpy as np
from numpy.typing import NDArray


def sample_row_indices(n_rows: int, sample_size: int) -> NDArray[np.intp]:
    """Return at most `sample_size` sorted indices, drawn without replacement with a fixed seed."""
    if n_rows <= sample_size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, sample_size, replace=False))
