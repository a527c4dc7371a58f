"""Cluster validity indices that give partial credit for neighbouring clusters. Higher is better.

Each index takes:

- `labels_true`: the class of each row, shape (n_samples,). Unlabelled rows (-1, None, NaN, "")
  are excluded.
- `clusters`: the cluster of each row, shape (n_samples,). With `distances`, these must be integer
  indices into it.
- `distances`: a symmetric matrix of shape (n_clusters, n_clusters), such as the result of
  `knn_graph_distances`. If None, the index is the classical, unsmoothed one.
- `sigma`: the smoothing bandwidth. Two clusters at distance r have weight `exp(-r / sigma)`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._utils.typing import FloatArray, IntArray, RandomStateLike
from ._utils.validation import check_integer, check_real, check_string, to_float_matrix, to_seed
from .fitting.supervision import Supervision

__all__ = [
    "knn_graph_distances",
    "select_sigma",
    "weighted_entropy",
    "weighted_f_measure",
    "weighted_pairwise_f_measure",
    "weighted_purity",
]


def weighted_purity(
    labels_true: Any, clusters: ArrayLike, distances: ArrayLike | None = None, sigma: float = 1.0
) -> float:
    """Compute weighted purity (wPUR): the smoothed fraction of rows in a cluster's majority class.

    Args:
        labels_true: The class of each row, shape (n_samples,). Unlabelled rows are excluded.
        clusters: The cluster of each row, shape (n_samples,).
        distances: Distances between clusters, shape (n_clusters, n_clusters). None disables
            smoothing.
        sigma: The bandwidth of the weights `exp(-distances / sigma)`.

    Returns:
        The index, at most 1.
    """
    return _compute_index("wpur", labels_true, clusters, distances, sigma)


def weighted_f_measure(
    labels_true: Any, clusters: ArrayLike, distances: ArrayLike | None = None, sigma: float = 1.0
) -> float:
    """Compute the weighted F-measure (wFME).

    Each class takes its maximum smoothed F-measure over the clusters. These are averaged with
    weights proportional to class size.

    Args:
        labels_true: The class of each row, shape (n_samples,). Unlabelled rows are excluded.
        clusters: The cluster of each row, shape (n_samples,).
        distances: Distances between clusters, shape (n_clusters, n_clusters). None disables
            smoothing.
        sigma: The bandwidth of the weights `exp(-distances / sigma)`.

    Returns:
        The index. Higher is better.
    """
    return _compute_index("wfme", labels_true, clusters, distances, sigma)


def weighted_entropy(
    labels_true: Any, clusters: ArrayLike, distances: ArrayLike | None = None, sigma: float = 1.0
) -> float:
    """Compute weighted entropy (wENT).

    This is 1 minus the mean normalised entropy of the clusters' smoothed class distributions.

    Args:
        labels_true: The class of each row, shape (n_samples,). Unlabelled rows are excluded.
        clusters: The cluster of each row, shape (n_samples,).
        distances: Distances between clusters, shape (n_clusters, n_clusters). None disables
            smoothing.
        sigma: The bandwidth of the weights `exp(-distances / sigma)`.

    Returns:
        The index, at most 1.
    """
    return _compute_index("went", labels_true, clusters, distances, sigma)


def weighted_pairwise_f_measure(
    labels_true: Any,
    clusters: ArrayLike,
    distances: ArrayLike | None = None,
    sigma: float = 1.0,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    known_groups: Any = None,
) -> float:
    """Compute the weighted pairwise F-measure (wPFM): the smoothed F-measure over pairs of rows.

    Args:
        labels_true: The class of each row, shape (n_samples,), or None to use only the
            constraints. Unlabelled rows are excluded.
        clusters: The cluster of each row, shape (n_samples,).
        distances: Distances between clusters, shape (n_clusters, n_clusters). None disables
            smoothing.
        sigma: The bandwidth of the weights `exp(-distances / sigma)`.
        must_link: Pairs of row indices in the same class, shape (n_pairs, 2).
        cannot_link: Pairs of row indices in different classes, shape (n_pairs, 2).
        known_groups: Lists of row indices. The rows of each list are in the same class.

    Returns:
        The index, at most 1.
    """
    constraints = must_link, cannot_link, known_groups
    return _compute_index("wpfm", labels_true, clusters, distances, sigma, *constraints)


def knn_graph_distances(centers: ArrayLike, n_neighbors: int = 5) -> FloatArray:
    """Compute shortest-path lengths in the symmetrised k-nearest-neighbour graph of `centers`.

    Args:
        centers: The cluster centres, shape (n_clusters, n_features).
        n_neighbors: The number of nearest centres to which each centre is connected.

    Returns:
        Hop counts, shape (n_clusters, n_clusters). They are infinite between different connected
        components.
    """
    return _core.knn_graph_distances(
        to_float_matrix(centers), check_integer("n_neighbors", n_neighbors, 0)
    )


def select_sigma(
    labels_true: Any,
    clusters: ArrayLike,
    distances: ArrayLike,
    index: str = "wpfm",
    random_state: RandomStateLike = 0,
) -> float:
    """Select the `sigma` at which `index` differs most from its mean under permuted distances.

    Args:
        labels_true: The class of each row, shape (n_samples,). Unlabelled rows are excluded.
        clusters: The index into `distances` of each row's cluster, shape (n_samples,).
        distances: Distances between clusters, shape (n_clusters, n_clusters).
        index: "wpur", "wfme", "went" or "wpfm".
        random_state: The seed of the permutations.

    Returns:
        A value from the geometric grid from 0.25 to 16 with ratio sqrt(2).
    """
    cluster_indices = _to_cluster_indices(clusters, distances)
    supervision = Supervision.read(len(cluster_indices), labels_true).core
    seed = to_seed(random_state)
    return _core.select_sigma(
        check_string("index", index), supervision, cluster_indices, distances, seed
    )


def _compute_index(
    name: str, y: Any, clusters: Any, distances: Any, sigma: Any, *constraints: Any
) -> float:
    cluster_indices = _to_cluster_indices(clusters, distances)
    supervision = Supervision.read(len(cluster_indices), y, *constraints).core
    return _core.smoothed_index(
        name, supervision, cluster_indices, distances, check_real("sigma", sigma)
    )


def _to_cluster_indices(clusters: Any, distances: Any) -> IntArray:
    """Return `clusters` as int32 indices. Without `distances`, other values are factorised."""
    values = np.asarray(clusters)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"clusters must be non-empty and 1-dimensional, got shape {values.shape}")
    is_integral = values.dtype.kind in "iu" or (values.dtype.kind == "f" and not (values % 1).any())
    if is_integral and values.min() >= 0 and values.max() < _core.MAX_CLUSTERS:
        return values.astype(np.int32, copy=False)
    if distances is not None:
        raise ValueError(
            f"clusters must be integer indices into distances, from 0 to {_core.MAX_CLUSTERS - 1}, "
            f"got {values.dtype} values {np.array2string(values, threshold=6)}"
        )
    return np.unique(values, return_inverse=True)[1].astype(np.int32)
