"""The tree over a fit's clusters, its cut into parents, and the parents' titles."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._utils.typing import FloatArray, FloatMatrix, IndexArray, IntArray
from .._utils.validation import check_integer
from ..fitting.batches import RowBatches
from ..fitting.encoding import TrainingData, correct_batches
from ..fitting.fit_result import FitResult
from ..fitting.hierarchy import ClusterHierarchy
from .term_ranking import TARGET_SAMPLE_ELEMENTS, StratifiedSample, list_members
from .title_selection import compute_fit_titles, get_chart_label, is_descriptive, is_stopped

_MAX_TITLE_PARTS = 3
# Up to this many groups are easier to read as one list, unless a codebook declares parents.
_MAX_FLAT_CLUSTERS = 6


def should_display_parents(cluster_count: int, parent_count: int, is_declared: bool) -> bool:
    """Return True if the clusters are easier to read under their parents than as one list."""
    return is_declared or (cluster_count > _MAX_FLAT_CLUSTERS and 1 < parent_count < cluster_count)


def recut_parents(result: FitResult, data: TrainingData, parent_count: int | None) -> FitResult:
    """Return `result` with a `hierarchy` of `parent_count` parents, or the default number.

    The count is clamped to the number of clusters, and to what the codebook's parents allow.
    """
    count = 0 if parent_count is None else check_integer("parent_count", parent_count, 1)
    linkage, parents = build_tree(result, data.features, data.batches, count)
    titles = compute_parent_titles(result, parents, partial(compute_fit_titles, result, data))
    return replace(result, hierarchy=ClusterHierarchy(linkage, parents, titles))


def compute_parent_titles(
    result: FitResult,
    parents: IntArray,
    compute_titles: Callable[[Any, int, list[str]], list[str]],
) -> list[str]:
    """Return each parent's declared name, or its only cluster's name or title, or its own title.

    Args:
        result: The fit, with its cluster titles.
        parents: Each cluster's parent.
        compute_titles: Takes the rows' parents, the parent count and the joined titles of each
            parent's clusters, and returns a title for each parent.
    """
    assignments = get_assignments(result)
    sizes = np.array([len(rows) for rows in list_members(assignments, result.cluster_count)])
    labels = [
        title if name is None else get_chart_label(str(name), title)
        for name, title in zip(result.cluster_names, result.cluster_titles, strict=True)
    ]
    children = list_members(parents, parents.max() + 1)
    declared_names = dict(
        item for item in zip(parents, result.list_declared_parents(), strict=True) if item[1]
    )
    titles = [
        declared_names.get(parent) or (labels[clusters[0]] if len(clusters) == 1 else None)
        for parent, clusters in enumerate(children)
    ]
    computed_titles = [""] * len(children)
    if None in titles:
        part_titles = [_join_largest_labels(labels, sizes, clusters) for clusters in children]
        if assignments.ndim == 1:
            row_parents = parents[assignments]
        else:
            row_parents = np.transpose([assignments[:, part].any(axis=1) for part in children])
        computed_titles = compute_titles(row_parents, len(children), part_titles)
    return [title or computed for title, computed in zip(titles, computed_titles, strict=True)]


def get_assignments(result: FitResult) -> Any:
    """Return each training row's cluster or, after a multi-label fit, a matrix of members."""
    if result.memberships is not None:
        return result.memberships >= _core.MEMBERSHIP_THRESHOLD
    return result.get_labels()


def _join_largest_labels(labels: list[str], sizes: IndexArray, clusters: IndexArray) -> str:
    by_size = clusters[np.argsort(-sizes[clusters], kind="stable")]
    parts = [
        labels[cluster] for cluster in by_size if sizes[cluster] and is_descriptive(labels[cluster])
    ]
    return " / ".join(parts[:_MAX_TITLE_PARTS])


def build_tree(
    result: FitResult,
    features: FloatMatrix,
    batches: RowBatches | None = None,
    parent_count: int = 0,
) -> tuple[FloatArray, IntArray]:
    """Return the linkage and each cluster's parent, from a sample of rows in the learned space."""
    # A fit that was requested to stop gets the smallest sample.
    elements_per_row = TARGET_SAMPLE_ELEMENTS if is_stopped(result) else 1
    sample = StratifiedSample(get_assignments(result), result.cluster_count, elements_per_row)
    rows, clusters = sample.rows, sample.clusters
    if not len(rows):  # `transform` needs a row.
        rows, clusters = np.zeros(1, np.intp), np.full(1, -1)
    batches = batches and batches.take_rows(rows)
    corrected = correct_batches(result, features[rows], batches, emit_warnings=False)
    sizes = np.array([len(rows) for rows in sample.members])
    declared: list[Hashable] = list(result.list_declared_parents())
    if result.codebook and any(result.codebook.parents):
        # An entry whose parent was left blank is at the top level, and joins no other's parent.
        entries = set(result.codebook.names)
        for index, name in enumerate(result.cluster_names):
            if declared[index] is None and name in entries:
                declared[index] = index
    cluster = result.empty_row_cluster
    if cluster is not None and declared[cluster] is None:
        # Empty rows have no position, so their cluster is a parent of its own.
        sizes[cluster], declared[cluster] = 0, cluster
    names = dict.fromkeys(name for name in declared if name is not None)
    indices: dict[Hashable, int] = {name: index for index, name in enumerate(names)}
    return _core.build_hierarchy(
        result.transform(corrected),
        clusters,
        sizes,
        [indices.get(name, -1) for name in declared],
        parent_count,
        result.make_context(),
    )
