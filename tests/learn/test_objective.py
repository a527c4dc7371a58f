import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import laplacian_kernel

import edml
import oracles
from samples import make_blobs, make_pair_constraints, make_partial_labels, make_stripes

X, TRUTH = make_blobs(150, 4, 3, cluster_std=3)
Y = make_partial_labels(TRUTH, 15)
FACTORS = np.random.default_rng(0).normal(size=(6, 4, 4))
METRICS = FACTORS.transpose(0, 2, 1) @ FACTORS


@pytest.mark.parametrize("index", oracles.INDICES)
def test_fitness_matches_the_reference_pipeline(index):
    objective = edml.Objective(X, Y, 12, 3, index, 2.0)
    for L, M, fitness in zip(FACTORS, METRICS, objective.evaluate(METRICS), strict=True):
        Z = X @ L.T
        kmeans = KMeans(12, init=Z[objective.start_rows], n_init=1).fit(Z)
        hop_counts = oracles.compute_hop_counts(
            cdist(kmeans.cluster_centers_, kmeans.cluster_centers_), 3
        )
        result = objective.cluster(M)
        assert np.array_equal(result.labels, kmeans.labels_)
        assert np.array_equal(result.distances, hop_counts)
        assert (result.n_iter, result.fitness) == (kmeans.n_iter_, fitness)
        expected = oracles.INDICES[index](
            Y[Y >= 0], kmeans.labels_[Y >= 0], np.exp(-hop_counts / 2)
        )
        assert fitness == pytest.approx(expected)


def test_kernel_is_applied_after_the_upper_cholesky_factor():
    objective = edml.Objective(X, Y, 8, 2, kernel="laplacian", gamma=0.02)
    gram = laplacian_kernel(X @ np.linalg.cholesky(METRICS[0]), gamma=0.02)
    labels, squared_distances = oracles.fit_kernel_kmeans(gram, objective.start_rows)
    assert np.array_equal(objective.cluster(METRICS[0]).labels, labels)
    assert np.array_equal(
        objective.cluster(METRICS[0]).distances, oracles.compute_hop_counts(squared_distances, 2)
    )


def test_som_fitness_uses_grid_distances():
    result = edml.Objective(X, Y, sigma=2, structure="som", som_shape=(4, 3)).cluster(np.eye(4))
    som = edml.SOM((4, 3)).fit(X)
    assert np.array_equal(result.labels, som.labels_)
    smoothing_weights = np.exp(-som.grid_distances_ / 2)
    assert result.fitness == pytest.approx(
        oracles.compute_pairwise_f_measure(Y, som.labels_, smoothing_weights)
    )


def test_zero_neighbors_give_the_unsmoothed_index():
    result = edml.Objective(X, Y, n_neighbors=0).cluster(np.eye(4))
    assert result.fitness == pytest.approx(
        oracles.compute_pairwise_f_measure(Y, result.labels, np.eye(20))
    )


@pytest.mark.parametrize(
    "parameters",
    [{}, {"kernel": "rbf"}, {"kernel": "poly", "n_landmarks": 30}, {"structure": "som"}],
)
def test_fitness_is_invariant_to_order_thread_count_and_pickling(parameters):
    constraints = {
        "known_groups": [[1, 2, 3]],
        "must_link": make_pair_constraints(TRUTH)["must_link"],
    }
    serial, parallel = (edml.Objective(X, n_jobs=n, **constraints, **parameters) for n in (1, 2))
    fitness = serial.evaluate(METRICS)
    assert len(set(fitness)) == len(METRICS)
    assert np.array_equal(parallel.evaluate(METRICS[::-1])[::-1], fitness)
    assert np.array_equal(pickle.loads(pickle.dumps(serial)).evaluate(METRICS), fitness)


def test_fitness_is_invariant_to_metric_scale():
    objective = edml.Objective(X, Y)
    for scale in (2.0**-200, 2.0**200):
        assert np.array_equal(objective.evaluate(METRICS * scale), objective.evaluate(METRICS))


@pytest.mark.parametrize("kind", ["must_link", "cannot_link"])
def test_one_constraint_kind_ranks_the_informative_metric_higher(kind):
    table, truth = make_stripes()
    objective = edml.Objective(table, sigma=1, **{kind: make_pair_constraints(truth, 200)[kind]})
    informative_fitness, distractor_fitness = objective.evaluate(
        [np.diag([1, 0, 0, 0.0]), np.diag([0, 1, 0, 0.0])]
    )
    assert informative_fitness > distractor_fitness + 0.02


def test_singular_metrics_are_accepted():
    rank_one = np.outer(FACTORS[0, 0], FACTORS[0, 0])
    rank_two = FACTORS[1, :2].T @ FACTORS[1, :2]
    assert np.isfinite(edml.Objective(X, Y).evaluate([rank_one, rank_two, np.zeros((4, 4))])).all()


@pytest.mark.parametrize(
    ("M", "message"),
    [
        (np.eye(3), "X has 4 columns"),
        (np.diag([1, 1, -1, 1]), "semi-definite"),
        (np.eye(4)[::-1], "semi-definite"),
        (np.triu(np.ones((4, 4))), "symmetric"),
        (np.full((4, 4), np.nan), "finite"),
    ],
)
def test_invalid_metric_raises_a_descriptive_value_error(M, message):
    with pytest.raises(ValueError, match=message):
        edml.Objective(X, Y).evaluate([M])
