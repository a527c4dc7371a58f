import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import edml
import oracles
from samples import (
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    make_rings,
    make_stripes,
)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        *({"metric": metric} for metric in ("diagonal", "full")),
        *({"optimizer": optimizer} for optimizer in ("jde", "de", "pso", "rga", "random")),
        *({"index": index} for index in ("wpur", "wfme", "went")),
        {"structure": "som", "som_shape": (5, 4)},
    ],
    ids=str,
)
def test_search_improves_fitness_and_score_reproduces_it(parameters):
    X, truth = make_stripes()
    y = make_partial_labels(truth, 25)
    model = edml.EDML(init="random", max_generations=25, tol=0, random_state=0, **parameters)
    model.fit(X, y)
    assert (np.diff(model.history_) >= 0).all()
    assert model.history_[-1] > model.history_[0]
    assert model.history_[-1] == model.fitness_ == model.score(X, y)
    assert np.array_equal(model.predict_micro(X), model.micro_labels_)
    assert adjusted_rand_score(truth, model.labels_) > 0.9


@pytest.mark.parametrize("n_landmarks", [None, 40])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "laplacian", "sigmoid"])
def test_kernel_model_score_reproduces_the_best_fitness(kernel, n_landmarks):
    X, truth = make_blobs(cluster_std=3)
    y = make_partial_labels(truth, 12)
    model = make_learner("KernelEDML", kernel=kernel, n_landmarks=n_landmarks).fit(X, y)
    assert model.kernel_ == kernel
    assert model.history_[-1] == model.score(X, y)


def test_linear_kernel_is_equivalent_to_edml():
    X, truth = make_blobs(cluster_std=3)
    edml_model = edml.EDML(max_generations=5, random_state=0).fit(X, make_partial_labels(truth))
    kernel_model = edml.KernelEDML(kernel="linear", max_generations=5, random_state=0)
    assert np.array_equal(
        kernel_model.fit(X, make_partial_labels(truth)).metric_, edml_model.metric_
    )


@pytest.mark.parametrize("seed", range(3))
def test_kernel_edml_separates_rings_with_default_settings(seed):
    X, truth = make_rings(seed=seed)
    model = edml.KernelEDML(random_state=seed).fit(X, make_partial_labels(truth, 20))
    new_rows, new_truth = make_rings(seed=seed + 10)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert adjusted_rand_score(new_truth, model.predict(new_rows)) > 0.95


def test_score_evaluates_new_rows_on_the_fitted_graph():
    X, truth = make_blobs(200, cluster_std=3)
    model = make_learner("EDML", sigma=3).fit(X[:140], make_partial_labels(truth[:140]))
    smoothing_weights = np.exp(-model.micro_distances_ / 3)
    expected = oracles.compute_pairwise_f_measure(
        truth[140:], model.predict_micro(X[140:]), smoothing_weights
    )
    assert model.score(X[140:], truth[140:]) == pytest.approx(expected)


def test_random_init_metric_is_diagonally_dominant_on_z_scores():
    X, truth = make_blobs(cluster_std=3)
    model = edml.EDML(init="random", random_state=0).fit(X, make_partial_labels(truth))
    M = model.metric_ * np.outer(X.std(0), X.std(0))
    assert (2 * np.diag(M) >= np.abs(M).sum(1) - 1e-9).all()


def test_search_stops_on_stall_or_evaluation_limit():
    X, truth = make_blobs(cluster_std=3)
    y = make_partial_labels(truth)
    assert edml.EDML(max_generations=10_000, random_state=0).fit(X, y).stop_reason_ == "stalled"
    limited_model = edml.EDML(max_evaluations=95, random_state=0).fit(X, y)
    assert (limited_model.stop_reason_, limited_model.evaluations_[-1]) == ("evaluation_limit", 95)


@pytest.mark.parametrize("name", ["EDML", "KernelEDML"])
def test_callable_index_matches_the_builtin_index(name):
    X, truth = make_blobs(cluster_std=3)
    builtin_model, callable_model = (
        make_learner(name, index=index, n_jobs=2).fit(X, make_partial_labels(truth))
        for index in ("wfme", edml.metrics.weighted_f_measure)
    )
    np.testing.assert_allclose(callable_model.history_, builtin_model.history_)
    assert callable_model.score(X, truth) == pytest.approx(builtin_model.score(X, truth))


def test_set_based_indices_require_labels():
    X, truth = make_blobs()
    with pytest.raises(ValueError, match="need labels"):
        edml.EDML(index="wpur").fit(X, **make_pair_constraints(truth))


@pytest.mark.parametrize(("init", "expected_count"), [("random", 3 * 30), ("informed", 900 // 5)])
def test_micro_cluster_count_grows_with_the_cluster_count(init, expected_count):
    X, truth = make_blobs(900, 30, 30, cluster_std=0.2)
    model = make_learner("EDML", init=init).fit(X, make_partial_labels(truth, 2))
    assert len(model.micro_distances_) == expected_count
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_default_evaluation_limit_is_lower_for_expensive_evaluations():
    X, truth = make_blobs(12_000, 10, 300)
    model = edml.EDML(random_state=0).fit(X, make_partial_labels(truth, 2))
    assert model.stop_reason_ == "evaluation_limit"
    assert model.evaluations_[-1] < 200


def test_subsample_includes_every_supervised_row():
    X, truth = make_blobs(3000, cluster_std=3)
    y, pairs = make_partial_labels(truth[::-1], 20)[::-1], make_pair_constraints(truth)
    model = make_learner("EDML", sample_size=100).fit(X, y, **pairs)
    assert model.fitness_ == model.score(X, y, **pairs)
