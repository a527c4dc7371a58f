"""Plots of the learned metric and the column importances."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..estimators.learner import Learner
from ..fitting.linear_map import compute_component_importances
from ._canvas import LITERAL_TEXT, find_top_indices, format_labels, get_or_create_axes
from ._groups import check_fitted_learner


def metric(
    model: Learner, *, standardized: bool = True, max_columns: int = 30, ax: Axes | None = None
) -> Axes:
    """Draw the learned matrix M as a heat map, with the columns' names.

    Args:
        model: A fitted learner.
        standardized: Draw M for the z-scored columns, scaled to a trace of 1, so that it does not
            depend on their units. False draws `metric_` unchanged.
        max_columns: Draw at most this many columns, chosen by importance.
        ax: The axes to draw on.
    """
    check_fitted_learner(model)
    fractions = compute_component_importances(model._get_result())
    top_columns = np.sort(find_top_indices(fractions, max_columns))
    factor = model.components_[:, top_columns]
    if standardized:
        norms = np.linalg.norm(factor, axis=0)
        factor = factor * np.sqrt(fractions[top_columns]) / np.where(norms > 0, norms, 1)
    matrix = factor.T @ factor
    names = format_labels(model.component_names_, top_columns)

    ax = get_or_create_axes(ax)
    color_limit = float(np.abs(matrix).max()) or 1.0
    image = ax.imshow(
        matrix, cmap="RdBu_r", vmin=-color_limit, vmax=color_limit, interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax)
    style: dict[str, Any] = LITERAL_TEXT | {
        "fontsize": "small" if len(top_columns) <= 15 else "x-small"
    }
    ax.set_xticks(range(len(top_columns)), names, rotation=90, **style)
    ax.set_yticks(range(len(top_columns)), names, **style)
    ax.set_title(_format_title("Learned metric", len(top_columns), len(fractions)))
    return ax


def importances(model: Learner, *, max_columns: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the most important columns' fractions of the learned distance, the largest on top."""
    check_fitted_learner(model)
    fractions = model.feature_importances_
    top_columns = find_top_indices(fractions, max_columns)
    names = model.component_names_ if model.recipe_ is None else model.recipe_.columns

    ax = get_or_create_axes(ax)
    positions = range(len(top_columns), 0, -1)
    ax.barh(positions, fractions[top_columns])
    ax.set_yticks(positions, format_labels(names, top_columns), **LITERAL_TEXT)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("Share of the learned distance")
    ax.set_title(_format_title("Importance", len(top_columns), len(fractions)))
    return ax


def _format_title(title: str, displayed_count: int, total_count: int) -> str:
    return (
        title
        if displayed_count == total_count
        else f"{title}: the top {displayed_count} of {total_count:,} columns"
    )
