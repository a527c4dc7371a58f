"""Traits: the columns in which each cluster differs most from the other rows, in input units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl

from .._utils.typing import IndexArray
from ..preprocessing.encoders import to_numeric_matrix
from ..preprocessing.scale_encoder import ScaleEncoder
from .columns import InterpretableColumn, iter_interpretable_columns
from .privacy import mask_emails
from .run import Run

_MAX_TRAITS_PER_CLUSTER = 4
_MIN_EFFECT_SIZE = 0.5


@dataclass(frozen=True)
class Trait:
    """One difference between a cluster and the entire table, formatted for display.

    Attributes:
        column: The column's name.
        direction: The direction of the difference, such as "higher" or "more often red".
        in_group: The cluster's level frequency, or its median and interquartile range.
        overall: The table's level frequency or median.
    """

    column: str
    direction: str
    in_group: str
    overall: str


def find_traits(run: Run, sample: IndexArray, clusters: IndexArray) -> list[list[Trait]]:
    """Return each cluster's traits, in descending order of effect size.

    `sample` has a row once for each of its `clusters`. One past the last cluster means no group.
    """
    sizes = np.bincount(clusters, minlength=len(run.names) + 1)
    # Small clusters are oversampled; inverse sampling rates restore the table's proportions.
    weights = (np.append(run.sizes, run.ungrouped_count) / np.maximum(sizes, 1))[clusters]
    row_weights = weights
    if run.result.is_multi_label:
        row_weights = weights / np.maximum(run.assignments[sample].sum(axis=1), 1)
    variables, effect_sizes = [], []
    for column in iter_interpretable_columns(run.recipe):
        for level, values in _iter_variables(column, run.values[column.name][sample]):
            variables.append((column, level, values))
            effect_sizes.append(_compute_effect_sizes(values, clusters, weights, len(sizes)))
    members = np.split(np.argsort(clusters, kind="stable"), sizes.cumsum())
    get_overall = cache(lambda index: _compute_overall_statistic(variables[index][2], row_weights))
    traits: list[list[Trait]] = [[] for _ in run.names]
    for cluster, effects in enumerate(np.transpose(effect_sizes)[:-1]):
        for index in np.argsort(-np.abs(effects), kind="stable"):
            column, level, values = variables[index]
            is_full = len(traits[cluster]) == _MAX_TRAITS_PER_CLUSTER
            if is_full or abs(effects[index]) < _MIN_EFFECT_SIZE:
                break
            if all(trait.column != column.name for trait in traits[cluster]):
                is_higher = bool(effects[index] > 0)
                cluster_values = values[members[cluster]]
                trait = _make_trait(column, level, cluster_values, get_overall(index), is_higher)
                traits[cluster] += [trait] if trait else []
    return traits


def format_number(value: float) -> str:
    """Format `value` with three or four significant digits, or as an integer from 1000 to 1e15."""
    if 1000 <= abs(value) < 1e15:
        return f"{value:.0f}" if abs(value) < 10_000 else f"{value:,.0f}"
    return f"{value:.4g}" if abs(value) >= 100 else f"{value:.3g}"


def _iter_variables(
    column: InterpretableColumn, values: pl.Series
) -> Iterator[tuple[str | None, np.ndarray]]:
    """Yield each level's name and boolean indicator, or None and the column's numeric values."""
    if level_names := column.level_names:
        rows, codes = column.encoder.find_level_occurrences(values)
        for code, level in enumerate(level_names):
            yield level, np.bincount(rows[codes == code], minlength=len(values)) > 0
    elif isinstance(column.encoder, ScaleEncoder):
        yield None, column.encoder.to_numbers(values)
    elif values.dtype == pl.Boolean:
        yield "true", values.fill_null(False).to_numpy()
        yield "false", (~values).fill_null(False).to_numpy()
    elif column.encoder.kind in ("number", "date"):
        yield None, to_numeric_matrix(column.name, values)[:, 0]


def _compute_effect_sizes(
    values: np.ndarray, clusters: IndexArray, weights: np.ndarray, cluster_count: int
) -> np.ndarray:
    """Return the standardised mean difference between each cluster and all other rows."""
    is_indicator = values.dtype == bool
    is_valid = ~np.isnan(values)
    values = values[is_valid].astype(float)
    clusters, weights = clusters[is_valid], weights[is_valid]
    if not len(values):
        return np.zeros(cluster_count)
    if not is_indicator:  # Ranks are robust to outliers.
        values = pl.Series(values).rank().to_numpy()
    centered = values - np.average(values, weights=weights)
    deviation = np.sqrt(np.average(centered**2, weights=weights))
    totals = np.bincount(clusters, weights, cluster_count)
    with np.errstate(all="ignore"):
        effects = np.bincount(clusters, weights * centered, cluster_count) / totals / deviation
        effects = np.nan_to_num(effects / (1 - totals / totals.sum()), posinf=0, neginf=0)
    # An over-represented level is more informative than an under-represented one.
    return np.asarray(np.where(is_indicator & (effects < 0), effects / 2, effects))


def _compute_overall_statistic(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted mean of a boolean indicator, or the weighted median of other values."""
    if values.dtype == bool:
        return float(np.average(values, weights=weights))
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    cumulative = weights[order].cumsum()
    return float(values[order[np.searchsorted(cumulative, cumulative[-1] / 2, side="right")]])


def _make_trait(
    column: InterpretableColumn,
    level: str | None,
    cluster_values: np.ndarray,
    overall: float,
    is_higher: bool,
) -> Trait | None:
    """Format a difference, or return None if the displayed quartiles would not support it."""
    if level is not None:
        direction = f"{'more' if is_higher else 'less'} often {mask_emails(level)}"
        return Trait(column.name, direction, f"{cluster_values.mean():.0%}", f"{overall:.0%}")
    format_value: Callable[[float], str] = _format_date if column.is_date else format_number
    if isinstance(column.encoder, ScaleEncoder):
        format_value = column.encoder.format_point
    lower, median, upper = np.nanquantile(cluster_values, [0.25, 0.5, 0.75], method="higher")
    if (median < overall if is_higher else median > overall) or lower == upper == overall:
        return None
    directions = ("earlier", "later") if column.is_date else ("lower", "higher")
    in_group = format_value(median)
    if not column.is_date and format_value(lower) != format_value(upper):
        in_group += f" ({format_value(lower)} to {format_value(upper)})"
    return Trait(column.name, directions[int(is_higher)], in_group, format_value(overall))


def _format_date(epoch_days: float) -> str:
    return (date(1970, 1, 1) + timedelta(days=int(np.floor(epoch_days)))).isoformat()
