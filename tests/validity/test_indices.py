from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import pair_confusion_matrix

import oracles
from edml import metrics

INDEX_FUNCTIONS = {
    "wpur": metrics.weighted_purity,
    "wfme": metrics.weighted_f_measure,
    "went": metrics.weighted_entropy,
    "wpfm": metrics.weighted_pairwise_f_measure,
}


def make_case(seed):
    """Return partial labels, clusters (some empty), and hop counts, which may be infinite."""
    rng = np.random.default_rng(seed)
    k = rng.integers(4, 15)
    centers = rng.normal(size=(k + 2, 3))
    distances = oracles.compute_hop_counts(cdist(centers, centers), 1 + seed % 3)
    return rng.integers(-1, 4, 60), rng.integers(k, size=60), distances


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("index", INDEX_FUNCTIONS)
def test_index_matches_reference_implementation(index, seed):
    y, clusters, distances = make_case(seed)
    sigma, labeled = 0.5 + seed, y >= 0
    oracle = oracles.INDICES[index]
    smoothed = oracle(y[labeled], clusters[labeled], np.exp(-distances / sigma))
    assert INDEX_FUNCTIONS[index](y, clusters, distances, sigma) == pytest.approx(
        smoothed, rel=1e-12
    )
    classical = oracle(y[labeled], clusters[labeled], np.eye(len(distances)))
    assert INDEX_FUNCTIONS[index](y, clusters) == pytest.approx(classical, rel=1e-12)


def test_classical_pairwise_f_matches_scikit_learn_for_any_cluster_ids():
    y, clusters = np.random.default_rng(0).integers(5, size=(2, 200))
    (_, false_positives), (false_negatives, true_positives) = pair_confusion_matrix(y, clusters)
    expected = 2 * true_positives / (2 * true_positives + false_positives + false_negatives)
    for cluster_ids in (clusters, clusters - 1, clusters * 10**9, clusters.astype(str)):
        assert metrics.weighted_pairwise_f_measure(y, cluster_ids) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_pairwise_f_combines_labels_constraints_and_groups(seed):
    y, clusters, distances = make_case(seed)
    must_link, cannot_link, groups = (
        [(0, 1), (5, 2), (7, 7)],
        [(3, 4), (8, 30)],
        [[9, 10, 11, 9], [20, 21]],
    )
    same_class_pairs, different_class_pairs = oracles.get_labeled_pairs(y)
    same_class_pairs += must_link[:2] + [
        pair for group in groups for pair in combinations(set(group), 2)
    ]
    expected = oracles.compute_pairwise_f_from_pairs(
        same_class_pairs, different_class_pairs + cannot_link, clusters, np.exp(-distances / 2)
    )
    assert metrics.weighted_pairwise_f_measure(
        y, clusters, distances, 2, must_link=must_link, cannot_link=cannot_link, known_groups=groups
    ) == pytest.approx(expected, rel=1e-12)


def test_entropy_of_a_single_row_is_one():
    assert metrics.weighted_entropy([0], [0]) == 1


@pytest.mark.parametrize(("k", "n_neighbors"), [(1, 5), (6, 0), (4, 9), (20, 5), (65, 2), (150, 3)])
def test_graph_distances_are_shortest_paths(k, n_neighbors):
    centers = np.random.default_rng(k).normal(size=(k, 5))
    expected = oracles.compute_hop_counts(cdist(centers, centers), min(n_neighbors, k - 1))
    for scale in (1, 1e-25, 1e25):
        assert np.array_equal(metrics.knn_graph_distances(centers * scale, n_neighbors), expected)


def test_selected_sigma_nearly_maximizes_margin_over_shuffled_distances():
    rng = np.random.default_rng(0)
    clusters = np.arange(96) % 12
    y, distances = clusters // 4, np.abs(np.arange(12.0) - np.arange(12.0)[:, None])
    upper = np.triu_indices(12, 1)

    def compute_margin(sigma):
        shuffled, scores = np.zeros((12, 12)), []
        for _ in range(200):
            shuffled[upper] = rng.permutation(distances[upper])
            scores.append(INDEX_FUNCTIONS["wpfm"](y, clusters, shuffled + shuffled.T, sigma))
        return INDEX_FUNCTIONS["wpfm"](y, clusters, distances, sigma) - np.mean(scores)

    max_margin = max(compute_margin(sigma) for sigma in (0.25, 0.5, 1, 2, 4, 8, 16))
    assert compute_margin(metrics.select_sigma(y, clusters, distances)) > 0.95 * max_margin


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0, 1, 1]), "2 labels"),
        (([-1, -1], [0, 1]), "nothing to score"),
        (([0, 1], [0, 2], np.zeros((2, 2))), "match the distances"),
        (([0, 1], [0, 1], [[0, 1], [2, 0]]), "symmetric"),
        (([0, 1], [0, 1], [[0, np.nan], [np.nan, 0]]), "NaN"),
        (([0, 1], [0, 1], np.zeros((2, 3))), "square"),
        (([0, 1], [0, 1], np.zeros((2, 2)), 0), "sigma"),
    ],
)
def test_invalid_input_raises_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        metrics.weighted_purity(*arguments)
