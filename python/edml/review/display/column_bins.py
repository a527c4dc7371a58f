"""Division of a column's values into the few bins that colour the map."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..._utils.typing import IndexArray
from .column_catalog import Column, ColumnCatalog, format_number

BLANK_LABEL = "(blank)"
MAX_RANGE_BINS = 6
_MAX_CATEGORY_BINS = 11


@dataclass(frozen=True, eq=False)
class ColumnBins:
    """A column's bins. Bin 0 is the background: missing or rare values, or a gene's zeros.

    Attributes:
        labels: The values of each bin, as text.
        indices: The bin of each requested row.
        is_ordered: Whether the bins are ascending ranges, and not categories.
    """

    labels: list[str]
    indices: IndexArray
    is_ordered: bool


def count_categories(categories: pl.Series) -> dict[str, int]:
    """Return the number of rows with each value, in descending order."""
    counts = categories.alias("value").value_counts()
    return dict(counts.sort("count", "value", descending=[True, False]).iter_rows())


def bin_column(catalog: ColumnCatalog, column: Column, rows: IndexArray) -> ColumnBins:
    """Bin the values of `rows`: by the most frequent categories, or else by quantiles."""
    kind = catalog.get_kind(column)
    if kind == "category":
        categories = catalog.get_categories(column).gather(rows)
        values = [value for value in count_categories(categories) if value]
        bins = {value: index for index, value in enumerate(values[:_MAX_CATEGORY_BINS], 1)}
        indices = np.array([bins.get(value, 0) for value in categories], np.intp)
        return ColumnBins(
            ["other" if len(values) > len(bins) else BLANK_LABEL, *bins], indices, False
        )
    numbers, is_gene = catalog.get_numbers(column)[rows], isinstance(column, int)
    is_binned = numbers != 0 if is_gene else np.isfinite(numbers)
    labels, indices = ["0" if is_gene else BLANK_LABEL], np.zeros(len(rows), np.intp)
    if is_binned.any():
        quantiles = np.arange(MAX_RANGE_BINS) / MAX_RANGE_BINS
        edges = np.unique(np.quantile(numbers[is_binned], quantiles, method="inverted_cdf"))
        indices[is_binned] = np.searchsorted(edges, numbers[is_binned], side="right")
        for index, edge in enumerate(edges, 1):
            bounds = (
                format_number(bound, kind) for bound in (edge, numbers[indices == index].max())
            )
            labels.append(" to ".join(dict.fromkeys(bounds)))
    return ColumnBins(labels, indices, True)
