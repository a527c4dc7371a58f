"""A fast path that parses text columns of simple numbers in batches, with one query for each batch.

A simple number has only digits, a sign, a decimal mark and an exponent.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.memory import check_available_memory
from .._utils.sampling import sample_row_indices
from .normalization import stack_columns
from .numbers import parse_simple_numbers

_SAMPLE_CELLS = 200_000
_BATCH_CELLS = 4_000_000


def sample_text_columns(columns: Mapping[str, pl.Series]) -> tuple[list[str], pl.DataFrame]:
    """Return the names of the text columns, and a sample of their rows."""
    names, samples = list[str](), list[pl.Series]()
    for batch in _iter_text_batches(columns, columns):
        text = _to_frame(batch.values())
        names += batch
        rows = sample_row_indices(text.height, max(50, _SAMPLE_CELLS // len(columns)))
        samples += text[rows].get_columns()
    return names, _to_frame(samples)


def detect_numeric_columns(sample: pl.DataFrame, mark: str | None) -> NDArray[np.bool_]:
    """Return a mask of the columns of `sample` that hold only simple numbers, and are not codes.

    If the decimal `mark` is None, a column that contains "." is ambiguous, and is excluded.
    """
    cells = stack_columns(sample)
    numbers = pl.select(parse_simple_numbers(pl.lit(cells), mark or ".")).to_series()
    is_failure = numbers.is_null() & cells.is_not_null()
    if mark is None:
        is_failure |= cells.str.contains(".", literal=True)
    failure_counts = _count_per_column(is_failure, sample.width)
    return np.asarray((failure_counts == 0) & ~detect_code_columns(cells, sample.width))


def parse_numeric_columns(
    columns: Mapping[str, pl.Series], names: Iterable[str], mark: str
) -> dict[str, pl.Series]:
    """Parse the columns `names`, and return those that are not empty and have no parse failure."""
    parsed = {}
    for batch in _iter_text_batches(columns, names):
        text = _to_frame(batch.values())
        check_available_memory(24 * text.height * text.width)
        numbers = text.select(parse_simple_numbers(pl.all(), mark)).rechunk()
        for (name, cells), values in zip(batch.items(), numbers, strict=True):
            if values.null_count() == cells.null_count() < len(cells):
                parsed[name] = values.alias("")
    return parsed


def detect_code_columns(cells: pl.Series, n_columns: int) -> NDArray[np.bool_]:
    """Return a mask of the columns whose digits a float would lose: leading zeros, or 16 or more.

    `cells` holds `n_columns` columns of equal length, in column-major order.
    """
    fraction_counts, code_counts, non_null_counts = (
        _count_per_column(cells.str.contains(pattern), n_columns)
        for pattern in ("[0-9][.,][0-9]", "^(0[0-9]+|[0-9]{16,})$", "")
    )
    # In more than 20 cells, a single 07 is treated as a typing error.
    return np.asarray((code_counts > (non_null_counts > 20)) & (fraction_counts == 0))


def _iter_text_batches(
    columns: Mapping[str, pl.Series], names: Iterable[str]
) -> Iterator[dict[str, pl.Series]]:
    """Yield the text columns among `names`, in batches of about `_BATCH_CELLS` cells."""
    batch = {}
    for name in names:
        if (cells := columns[name]).dtype == pl.String:
            batch[name] = cells
        if len(batch) * len(cells) >= _BATCH_CELLS:
            yield batch
            batch = {}
    if batch:
        yield batch


def _to_frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([cells.alias(f"c{index}") for index, cells in enumerate(columns)])


def _count_per_column(flags: pl.Series, n_columns: int) -> NDArray[np.intp]:
    return np.asarray(flags.fill_null(False).to_numpy().reshape(n_columns, -1).sum(axis=1))
