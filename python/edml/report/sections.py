"""Template values beyond the summary: the map, the group descriptions and the listed rows."""

from typing import Any

import numpy as np
import polars as pl

from .. import _core
from .._utils.formatting import truncate_text
from .._utils.sampling import sample_row_indices
from .._utils.typing import IndexArray
from ..explain.columns import is_embedding
from ..explain.privacy import mask_column_emails
from ..explain.quotes import MAX_QUOTE_LENGTH, QUOTE_COUNT
from ..explain.run import Run
from ..explain.title_selection import shorten_label
from ..explain.traits import find_traits, format_number
from ..parsing.label_lists import NO_GROUP
from ..parsing.normalization import as_text
from . import scatter
from .colors import UNGROUPED_COLOR, get_group_color

#: A matrix with more columns is treated as an embedding.
MAX_INTERPRETABLE_COLUMNS = 64

_MAX_SAMPLE_ROWS = 50_000
_MAX_SAMPLE_ELEMENTS = 4_000_000
_MIN_SAMPLE_ROWS_PER_CLUSTER = 100
_MAP_ROW_COUNT = 2000
_SUGGESTED_ROW_COUNT = 10
_MAX_DISPLAY_COLUMNS = 6
_MAX_EXPANDED_GROUPS = 6
_MAX_LARGE_LABELS = 20  # With more labels, the map uses a smaller font.
_MAX_MAP_LABELS = 40


def build_sections(run: Run) -> dict[str, Any]:
    """Return the values that the template needs. A large table is described from a sample."""
    target_row_count = min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_ELEMENTS // len(run.recipe.feature_names))
    sample, clusters = _sample_rows_by_cluster(run, target_row_count)
    coordinates = run.transform(sample)
    distinct_rows, first_indices = np.unique(sample, return_index=True)
    columns = select_display_columns(run)
    traits = find_traits(run, sample, clusters)
    colors = {cluster: get_group_color(rank) for rank, cluster in enumerate(run.clusters_by_size)}
    representatives = dict(
        enumerate(_core.find_representative_rows(coordinates, clusters, QUOTE_COUNT))
    )
    representative_rows = [
        [quote.row for quote in run.quotes[cluster]]
        or sample[representatives.get(cluster, [])].tolist()
        for cluster in run.clusters_by_size
    ]
    suspect_rows = [[int(row) for row in suspect.rows] for suspect in run.suspects or []]
    suggested_rows = _suggest_rows(run)
    listed_rows = sorted(
        {*suggested_rows, *(row for rows in representative_rows + suspect_rows for row in rows)}
    )
    return {
        "sample_row_count": len(distinct_rows),
        "id_column_name": run.rows.column_name,
        "display_columns": columns,
        "quoted_column": run.text_columns[0] if run.text_columns else None,
        "cells": _format_rows(run, np.array(listed_rows, dtype=np.intp), columns),
        "suspect_rows": suspect_rows,
        "suggested_rows": suggested_rows,
        "is_collapsed": len(run.names) > _MAX_EXPANDED_GROUPS,
        "groups": [
            {
                "color": colors[cluster],
                "label": run.chart_labels[cluster],
                "traits": traits[cluster],
                "words": run.keywords[cluster],
                "quotes": dict(run.quotes[cluster]),
                "representative_rows": rows,
            }
            for cluster, rows in zip(run.clusters_by_size, representative_rows, strict=True)
        ],
        "map": _build_map(run, distinct_rows, coordinates[first_indices], colors),
    }


def select_display_columns(run: Run) -> list[str]:
    """Return the few columns that best identify a row to a reader."""
    embeddings = {encoder.name for encoder in run.recipe.encoders if is_embedding(encoder)}
    used = [
        name for name in run.values if name in run.display_table.names and name not in embeddings
    ]
    by_importance = sorted(used, key=lambda name: -run.importances[name])
    if (
        embeddings or len(used) > MAX_INTERPRETABLE_COLUMNS
    ):  # The text is the source of the embedding.
        candidates = run.text_columns[:2] + by_importance
    else:
        candidates = (
            by_importance[: _MAX_DISPLAY_COLUMNS - 2] + run.text_columns[:1] + by_importance
        )
    return list(dict.fromkeys(candidates))[:_MAX_DISPLAY_COLUMNS]


def _suggest_rows(run: Run) -> list[int]:
    if run.result.questions is None:
        return []
    return [int(row) for row in run.result.suggest_rows(_SUGGESTED_ROW_COUNT)]


def _sample_rows_by_cluster(run: Run, target_row_count: int) -> tuple[IndexArray, IndexArray]:
    """Return a Bernoulli sample of rows and their clusters, with a higher rate for small clusters.

    The rows that are in no cluster get the index after the last one.
    """
    rows, clusters = np.arange(len(run.clusters)), run.clusters
    if run.result.is_multi_label:
        rows, clusters = np.nonzero(np.c_[run.assignments, ~run.assignments.any(axis=1)])
    min_rates = _MIN_SAMPLE_ROWS_PER_CLUSTER / np.maximum(np.bincount(clusters), 1)
    rates = np.maximum(target_row_count / len(rows), min_rates)
    is_sampled = np.random.default_rng(0).random(len(rows)) < rates[clusters]
    return rows[is_sampled], clusters[is_sampled]


def _format_rows(run: Run, rows: IndexArray, columns: list[str]) -> dict[int, dict[str, Any]]:
    selected = run.display_table.take(rows)
    texts = [_format_cells(mask_column_emails(selected.get_column(name))) for name in columns]
    return {
        int(row): {
            "name": name,
            "group": _format_row_groups(run, row),
            "cells": [text[index] for text in texts],
        }
        for index, (row, name) in enumerate(
            zip(rows, _format_cells(as_text(run.rows.get_names(rows))), strict=True)
        )
    }


def _format_row_groups(run: Run, row: int) -> str:
    if not run.result.is_multi_label:
        return run.chart_labels[int(run.clusters[row])]
    clusters = np.flatnonzero(run.assignments[row])
    return "; ".join(run.chart_labels[cluster] for cluster in clusters) or NO_GROUP


def _format_cells(values: pl.Series) -> list[str]:
    if values.dtype.is_float():
        return ["" if cell is None else format_number(cell) for cell in values.fill_nan(None)]
    text = as_text(values).fill_null("").str.replace(r" 00:00:00(\.0+)?$", "")
    return [truncate_text(cell, MAX_QUOTE_LENGTH) for cell in text]


def _build_map(
    run: Run, sample: IndexArray, coordinates: np.ndarray, colors: dict[int, str]
) -> dict[str, Any]:
    is_labeled = run.labels.is_not_null().gather(sample).to_numpy()
    indices = np.union1d(
        sample_row_indices(len(sample), _MAP_ROW_COUNT),
        np.flatnonzero(is_labeled)[: _MAP_ROW_COUNT // 10],
    )
    rows = sample[indices]
    clusters = np.where(np.isin(rows, run.ungrouped_rows), -1, run.clusters[rows])
    points = scatter.compute_positions(coordinates[indices])
    visible_clusters = [cluster for cluster in run.clusters_by_size if cluster in clusters][
        :_MAX_MAP_LABELS
    ]
    labels = [shorten_label(run.chart_labels[cluster], 30) for cluster in visible_clusters]
    centers = [np.median(points[clusters == cluster], axis=0) for cluster in visible_clusters]
    row_names = _format_cells(as_text(run.rows.get_names(rows)))
    markers = [
        {
            "x": round(float(points[index, 0]), 1),
            "y": round(float(points[index, 1]), 1),
            "color": colors.get(clusters[index], UNGROUPED_COLOR),
            "is_labeled": bool(is_labeled[indices[index]]),
            "title": f"{row_names[index]}: {truncate_text(_format_row_groups(run, rows[index]))}",
        }
        for index in np.argsort(is_labeled[indices], kind="stable")
    ]
    font_size = 14 if len(labels) <= _MAX_LARGE_LABELS else 10
    label_positions = zip(
        labels, scatter.compute_label_positions(centers, labels, font_size), strict=True
    )
    return {
        "width": scatter.WIDTH,
        "height": scatter.HEIGHT,
        "markers": markers,
        "labels": [(label, *position) for label, position in label_positions if position],
        "font_size": font_size,
    }
