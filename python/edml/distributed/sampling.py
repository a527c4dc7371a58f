"""Sampling training rows from a table of delayed blocks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from .._utils.sampling import sample_row_indices
from .._utils.typing import IndexArray

_MIN_SAMPLE_ROWS = 10_000
_MAX_SAMPLE_ROWS = 100_000
_MAX_SAMPLE_CELLS = 20_000_000


def select_training_rows(
    n_rows: int, values_per_row: int, label_masks: Sequence[Any]
) -> IndexArray:
    """Return the indices of the labelled rows and a random sample, independent of chunking.

    Args:
        n_rows: The number of rows in the table.
        values_per_row: The scalar values per row. Wider tables get fewer rows, to bound memory.
        label_masks: A delayed mask of labelled rows per block, or empty without labels.
    """
    if not n_rows:
        raise ValueError("the table has no rows")
    sample_size = int(
        np.clip(_MAX_SAMPLE_CELLS // max(values_per_row, 1), _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS)
    )
    random_rows = sample_row_indices(n_rows, sample_size)
    if not label_masks:
        return random_rows
    lengths, label_counts = np.array(
        compute(*map(delayed(_count_rows_and_labels), label_masks)), dtype=np.intp
    ).T
    if lengths.sum() != n_rows:
        raise ValueError(f"y has {lengths.sum():,} rows, but X has {n_rows:,}")
    # Labelled rows are subsampled too if there are more than `sample_size`.
    ranks = _split_by_block(sample_row_indices(int(label_counts.sum()), sample_size), label_counts)
    blocks = zip(label_masks, ranks, lengths.cumsum() - lengths, strict=True)
    labeled_rows = compute(
        *(delayed(_find_labeled_rows)(*block) for block in blocks if len(block[1]))
    )
    return np.unique(np.concatenate([random_rows, *labeled_rows]))


def gather_rows(
    blocks: Sequence[Any],
    lengths: Sequence[int],
    rows: IndexArray,
    take_rows: Callable[[Any, IndexArray], Any],
) -> list[Any]:
    """Return `take_rows(block, local_indices)` for each block with any of the sorted `rows`."""
    pairs = zip(blocks, _split_by_block(rows, np.array(lengths)), strict=True)
    return list(
        compute(
            *(
                delayed(take_rows)(block, local_indices)
                for block, local_indices in pairs
                if len(local_indices)
            )
        )
    )


def _split_by_block(indices: IndexArray, lengths: IndexArray) -> list[IndexArray]:
    ends = lengths.cumsum()
    parts = np.split(indices, np.searchsorted(indices, ends[:-1]))
    return [part - start for part, start in zip(parts, ends - lengths, strict=True)]


def _count_rows_and_labels(mask: NDArray[np.bool_]) -> tuple[int, int]:
    return len(mask), int(mask.sum())


def _find_labeled_rows(mask: NDArray[np.bool_], ranks: IndexArray, start: int) -> IndexArray:
    return start + np.flatnonzero(mask)[ranks]
