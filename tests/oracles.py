"""Reference implementations of the published equations, in unoptimised NumPy.

In the validity indices, `weights[i, j]` is the smoothing weight between clusters i and j.
"""

from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist


def compute_smoothed_counts(classes, clusters, weights):
    """Return the class sizes and the smoothed class-by-cluster contingency table."""
    counts = np.array(
        [
            [np.sum((classes == s) & (clusters == i)) for i in range(len(weights))]
            for s in set(classes)
        ]
    )
    return counts.sum(1), counts @ weights.T


def compute_purity(classes, clusters, weights):
    _, smoothed = compute_smoothed_counts(classes, clusters, weights)
    return smoothed.max(0).sum() / smoothed.sum()


def compute_f_measure(classes, clusters, weights):
    class_sizes, smoothed = compute_smoothed_counts(classes, clusters, weights)
    with np.errstate(invalid="ignore"):
        precision, recall = smoothed / smoothed.sum(0), smoothed / class_sizes[:, None]
        f_scores = np.nan_to_num(2 * precision * recall / (precision + recall))
    return (class_sizes / class_sizes.sum()) @ f_scores.max(1)


def compute_entropy(classes, clusters, weights):
    _, smoothed = compute_smoothed_counts(classes, clusters, weights)
    distributions = [column[column > 0] / column.sum() for column in smoothed.T if column.sum() > 0]
    return 1 - np.mean([-(p * np.log(p)).sum() / np.log(smoothed.sum()) for p in distributions])


def compute_pairwise_f_from_pairs(same_class_pairs, different_class_pairs, clusters, weights):
    true_positives = sum(weights[clusters[i], clusters[j]] for i, j in same_class_pairs)
    false_positives = sum(weights[clusters[i], clusters[j]] for i, j in different_class_pairs)
    precision, recall = (
        true_positives / (true_positives + false_positives),
        true_positives / len(same_class_pairs),
    )
    return 2 * precision * recall / (precision + recall)


def get_labeled_pairs(classes):
    """Return the same-class pairs and the different-class pairs among the labelled rows."""
    pairs = list(combinations(np.flatnonzero(classes >= 0), 2))
    return [
        [(i, j) for i, j in pairs if (classes[i] == classes[j]) == same_class]
        for same_class in (True, False)
    ]


def compute_pairwise_f_measure(classes, clusters, weights):
    return compute_pairwise_f_from_pairs(*get_labeled_pairs(classes), clusters, weights)


INDICES = {
    "wpur": compute_purity,
    "wfme": compute_f_measure,
    "went": compute_entropy,
    "wpfm": compute_pairwise_f_measure,
}


def compute_hop_counts(distances, n_neighbors):
    """Return the shortest-path lengths in the symmetrised k-NN graph of `distances`."""
    off_diagonal = distances + np.diag(np.full(len(distances), np.inf))
    adjacency = np.zeros_like(distances)
    for i, row in enumerate(np.argsort(off_diagonal, axis=1, kind="stable")):
        adjacency[i, row[:n_neighbors]] = 1
    return shortest_path(adjacency, directed=False, unweighted=True)


def fit_kernel_kmeans(gram, start_rows):
    """Return the labels at convergence and the squared distances between centres (Eq. 7)."""
    weights, labels = np.eye(len(gram))[start_rows], None
    while True:
        center_gram = weights @ gram @ weights.T
        nearest = (np.diag(center_gram) - 2 * gram @ weights.T).argmin(1)
        if np.array_equal(nearest, labels):
            return labels, np.diag(center_gram) + np.diag(center_gram)[:, None] - 2 * center_gram
        labels = nearest
        weights = np.array([(labels == c) / np.sum(labels == c) for c in range(len(start_rows))])


def fit_batch_som(X, shape, radii):
    """Return the nodes of a batch SOM with PCA initialisation, after one epoch per radius."""
    variances, axes = np.linalg.eigh(np.cov(X.T, bias=True))
    plane = (axes * np.sqrt(variances)).T[::-1][:2]
    plane *= np.sign(plane[[0, 1], np.abs(plane).argmax(1)])[:, None]
    grid = np.array(list(np.ndindex(shape)))
    nodes = X.mean(0) + (2 * grid / (np.array(shape) - 1) - 1) @ plane
    for radius in radii:
        neighborhood = np.exp(-cdist(grid, grid, "sqeuclidean") / (2 * radius**2))
        weights = neighborhood[cdist(X, nodes).argmin(1)]
        nodes = weights.T @ X / weights.sum(0)[:, None]
    return nodes
