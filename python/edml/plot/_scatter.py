"""Scatter plots of rows and micro-clusters."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray
from sklearn.preprocessing import scale
from sklearn.utils import _safe_indexing

from .._utils.validation import check_integer
from ..estimators import EDML, KernelEDML
from ..estimators.learner import Learner
from ..explain.projection import compute_neighbor_embedding, compute_pca_embedding
from ..fitting.encoding import encode_features
from ._canvas import get_or_create_axes, get_or_create_panels
from ._groups import Groups, check_fitted_learner, count_rows

Layout = Literal["neighbors", "pca"]


def rows(
    model: Learner,
    X: Any,
    y: Any = None,
    *,
    learned: bool = True,
    layout: Layout = "neighbors",
    max_rows: int = 5000,
    ax: Axes | None = None,
) -> Axes:
    """Draw a two-dimensional embedding of the rows.

    Args:
        model: A fitted learner.
        X: Rows with the columns that it was fitted on.
        y: Labels to colour by. None colours by cluster.
        learned: Use the learned metric. False uses the z-scored columns.
        layout: "neighbors" preserves local neighbourhoods, as the report and the review page do.
            "pca" takes the first two principal components, which preserve global structure.
        max_rows: A larger table is sampled, with up to half the sample reserved for labelled rows.
        ax: The axes to draw on.
    """
    check_fitted_learner(model)
    if layout not in ("neighbors", "pca"):
        raise ValueError(f'layout must be "neighbors" or "pca", got {layout!r}')
    groups = None if y is None else Groups.from_labels(y, X)
    sample_indices = _sample_rows(count_rows(X), groups, check_integer("max_rows", max_rows))
    sample = _safe_indexing(X, sample_indices)
    if groups is None:
        groups = Groups.from_clusters(model, sample)
        codes = groups.codes
    else:
        codes = groups.codes[sample_indices]
    coordinates = (
        model.transform(sample)
        if learned
        else scale(encode_features(model._get_result(), sample).astype(float))
    )
    points = (
        compute_pca_embedding(coordinates)
        if layout == "pca"
        else compute_neighbor_embedding(coordinates, model.n_jobs)
    )
    colors = groups.get_colors(codes)

    ax = get_or_create_axes(ax)
    for layer in (codes < 0, codes >= 0):
        x_values, y_values = points[layer].T
        ax.scatter(x_values, y_values, c=colors[layer], s=12 if len(codes) < 1500 else 4, lw=0)
    _configure_axes(ax, "Learned metric" if learned else "Plain metric", layout)
    groups.draw_legend(ax, codes)
    return ax


def before_after(
    model: Learner,
    X: Any,
    y: Any = None,
    *,
    layout: Layout = "neighbors",
    max_rows: int = 5000,
    ax: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw `rows` under the z-scored metric and the learned one. `ax` is a pair of axes."""
    check_fitted_learner(model)
    before, after = get_or_create_panels(ax, 2, (4.5, 3.8))
    rows(model, X, y, learned=False, layout=layout, max_rows=max_rows, ax=before)
    if legend := before.get_legend():
        legend.remove()
    return [before, rows(model, X, y, layout=layout, max_rows=max_rows, ax=after)]


def cluster_graph(model: Learner, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the micro-clusters of an `EDML` or `KernelEDML`, with a line between neighbours.

    Each node is at the mean of its rows in `X` under the learned metric, and its area grows with
    their number. Its colour is its most frequent label in `y`, or without `y` its final cluster.
    """
    model._get_result()
    if not (isinstance(model, EDML | KernelEDML) and hasattr(model, "micro_distances_")):
        raise ValueError(
            f"this {type(model).__name__} has no graph of micro-clusters; fit an EDML or KernelEDML"
        )
    groups = Groups.from_clusters(model, X) if y is None else Groups.from_labels(y, X)
    micro_labels, micro_count = model.predict_micro(X), len(model.micro_distances_)
    sizes = np.bincount(micro_labels, minlength=micro_count)
    nonempty = np.flatnonzero(sizes)
    sums = [
        np.bincount(micro_labels, column, micro_count)
        for column in np.asarray(model.transform(X)).T
    ]
    points = compute_pca_embedding(np.transpose(sums)[nonempty] / sizes[nonempty, None])
    edges = np.argwhere(np.triu(model.micro_distances_[np.ix_(nonempty, nonempty)] == 1))
    codes = groups.find_modal_codes(micro_labels, micro_count)[nonempty]

    ax = get_or_create_axes(ax)
    ax.add_collection(LineCollection(list(points[edges]), colors="0.7", linewidths=0.7, zorder=1))
    areas = 10 + min(300, 10_000 / len(nonempty)) * sizes[nonempty] / sizes.max()
    x_values, y_values = points.T
    ax.scatter(
        x_values, y_values, s=areas, c=groups.get_colors(codes), edgecolors="white", zorder=2
    )
    _configure_axes(ax, "Micro-cluster graph", "pca")
    groups.draw_legend(ax, codes)
    return ax


def _sample_rows(row_count: int, groups: Groups | None, max_rows: int) -> NDArray[np.intp]:
    if row_count <= max_rows:
        return np.arange(row_count)
    rng = np.random.default_rng(0)
    is_labeled = np.zeros(row_count, bool) if groups is None else groups.codes >= 0
    labeled_rows, unlabeled_rows = np.flatnonzero(is_labeled), np.flatnonzero(~is_labeled)
    labeled_count = min(len(labeled_rows), max(max_rows // 2, max_rows - len(unlabeled_rows)))
    samples = (
        rng.choice(labeled_rows, labeled_count, False),
        rng.choice(unlabeled_rows, max_rows - labeled_count, False),
    )
    return np.concatenate(samples)


def _configure_axes(ax: Axes, title: str, layout: Layout) -> None:
    if layout == "pca":
        ax.set(title=title, xlabel="Principal component 1", ylabel="Principal component 2")
    else:
        ax.set(title=title, xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
