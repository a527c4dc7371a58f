"""The names in the result column `parent`."""

import numpy as np

from .._utils.formatting import truncate_text
from ..fitting.fit_result import FitResult
from ..fitting.hierarchy import ClusterHierarchy

_MAX_TITLE_CLUSTERS = 3


def list_parent_names(
    result: FitResult, parent_count: int | None, is_saved: bool = False
) -> list[str] | None:
    """Return the name of each cluster's parent, for the value of --parents.

    A fit has already applied `parent_count`, whereas a model from a file (`is_saved`) has not.
    """
    if parent_count is None:
        return None
    hierarchy = result.hierarchy
    if hierarchy is None:
        raise ValueError("the model has no tree of groups for --parents; fit it again")
    if is_saved and parent_count and parent_count != len(hierarchy.parent_titles):
        hierarchy = _cut_saved_tree(result, hierarchy, parent_count)
    names = hierarchy.make_parent_names()
    return [names[parent] for parent in hierarchy.parents]


def _cut_saved_tree(
    result: FitResult, hierarchy: ClusterHierarchy, parent_count: int
) -> ClusterHierarchy:
    """Cut the tree without its training rows, so a new parent is titled by its first clusters."""
    if any(result.list_declared_parents()):
        raise ValueError(
            f"the model's codebook fixes its {len(hierarchy.parent_titles)} parents; give "
            "--parents without a number"
        )
    cluster_count = result.cluster_count
    nodes = np.arange(cluster_count)
    for step, merge in enumerate(hierarchy.linkage[: max(cluster_count - parent_count, 0)]):
        nodes[np.isin(nodes, merge[:2])] = cluster_count + step
    parents = np.unique(nodes, return_inverse=True)[1].astype(np.int32)
    titles = [_make_title(result, hierarchy, parents == parent) for parent in np.unique(parents)]
    return ClusterHierarchy(hierarchy.linkage, parents, titles)


def _make_title(result: FitResult, saved: ClusterHierarchy, is_member: np.ndarray) -> str:
    clusters = np.flatnonzero(is_member)
    saved_parent = saved.parents[clusters[0]]
    if np.array_equal(is_member, saved.parents == saved_parent):
        return str(saved.parent_titles[saved_parent])
    titles = (
        result.cluster_titles[cluster] if (name := result.cluster_names[cluster]) is None else name
        for cluster in clusters[:_MAX_TITLE_CLUSTERS]
    )
    return " / ".join(truncate_text(str(title)) for title in titles if title != "")
