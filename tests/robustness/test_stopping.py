"""SIGINT, time limits, warm starts, and exceptions from user callbacks."""

import os
import signal
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import edml
from edml._utils.validation import make_execution_context
from edml.estimators import unsupervised
from samples import (
    make_blobs,
    make_learner,
    make_partial_labels,
    parametrize_learners,
    parametrize_time_limited_learners,
)

X, TRUTH = make_blobs(3000, 30, 5, cluster_std=3)
Y = make_partial_labels(TRUTH, 20)
# Only `time_limit` or a signal ends this search.
UNBOUNDED_SEARCH = {"max_generations": 10**9, "patience": None, "time_limit": 120}
parametrize_evolutionary_learners = pytest.mark.parametrize("name", ["EDML", "KernelEDML"])


@contextmanager
def expect_interrupt_after(seconds):
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()


def assert_valid_model(model, stop_reason):
    assert model.stop_reason_ == stop_reason
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.isfinite(model.metric_).all()


@parametrize_evolutionary_learners
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_interrupt_keeps_the_best_model_and_warm_start_resumes(name, n_jobs):
    model = make_learner(name, warm_start=True, n_jobs=n_jobs, **UNBOUNDED_SEARCH)
    with expect_interrupt_after(0.7):
        model.fit(X, Y)
    assert_valid_model(model, "interrupted")
    interrupted_fitness, generation_count = model.fitness_, len(model.history_)
    model.set_params(max_generations=2).fit(X, Y)
    assert model.fitness_ >= interrupted_fitness
    assert len(model.history_) == generation_count + 3


@parametrize_learners
def test_interrupt_in_the_progress_callback_leaves_a_fitted_model(name):
    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    model = make_learner(name)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, progress=raise_interrupt)
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_interrupt_stops_validation(n_jobs):
    model = edml.GuidedClustering(random_state=0, n_jobs=n_jobs)
    with expect_interrupt_after(0.2):
        for _ in range(10_000):
            assert model.validate(X, Y).agreement > 0.5


def test_interrupt_stops_minimize_and_a_fit_with_a_callable_index():
    with expect_interrupt_after(0.2):
        edml.optimize.minimize(np.sum, [(0, 1)], time_limit=120)
    model = make_learner("EDML", index=edml.metrics.weighted_purity, **UNBOUNDED_SEARCH)
    with expect_interrupt_after(0.5):
        model.fit(X, Y)
    assert_valid_model(model, "interrupted")


@parametrize_evolutionary_learners
@pytest.mark.parametrize("seconds", [0, 0.003, 0.01, 0.03, 0.1, 0.4])
def test_time_limit_in_any_phase_leaves_a_valid_model(name, seconds):
    assert_valid_model(
        make_learner(name, **UNBOUNDED_SEARCH | {"time_limit": seconds}).fit(X, Y), "time_limit"
    )


@parametrize_time_limited_learners
def test_zero_time_limit_gives_a_valid_clustering(name):
    model = make_learner(name, time_limit=0).fit(X, Y)
    assert_valid_model(model, "time_limit")
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.4


def patch_unsupervised_time_limit(monkeypatch, seconds):
    """Inject a time limit into the unsupervised estimators, to stop them as SIGINT would."""
    monkeypatch.setattr(
        unsupervised,
        "make_execution_context",
        lambda n_jobs: make_execution_context(n_jobs, seconds),
    )


@pytest.mark.parametrize("seconds", [0, 0.002, 0.006, 0.02])
@pytest.mark.parametrize(
    "model",
    [
        edml.KMeans(100, random_state=0),
        edml.KernelKMeans(20, random_state=0),
        edml.KernelKMeans(20, n_landmarks=300, random_state=0),
        edml.SOM(),
    ],
    ids=["kmeans", "exact", "landmarks", "som"],
)
def test_unsupervised_fit_stopped_in_any_phase_is_valid(model, seconds, monkeypatch):
    wide_matrix = make_blobs(1500, 210, 5)[0]
    patch_unsupervised_time_limit(monkeypatch, seconds)
    model.fit(wide_matrix)
    monkeypatch.undo()
    assert np.array_equal(model.predict(wide_matrix), model.labels_)
    assert model.inertia_ == pytest.approx(-model.score(wide_matrix), rel=1e-3)


def test_kernel_kmeans_stopped_before_the_gram_matrix_keeps_its_initial_centers(monkeypatch):
    patch_unsupervised_time_limit(monkeypatch, 0)
    model = edml.KernelKMeans(6, kernel="linear", init=X[:6]).fit(X)
    assert np.array_equal(model.labels_, cdist(X, X[:6]).argmin(axis=1))
    np.testing.assert_allclose(model.center_distances_, cdist(X[:6], X[:6]), rtol=1e-4)


@parametrize_evolutionary_learners
def test_warm_start_never_lowers_fitness_and_accepts_new_data(name):
    model = make_learner(name, warm_start=True, random_state=None, init="random").fit(X, Y)
    model.fit(X, Y).fit(X, Y)
    assert (np.diff(model.history_) >= 0).all()
    assert model.set_params(time_limit=0).fit(X, Y).fitness_ == model.history_[-2]
    new_rows, truth = make_blobs()
    assert (model.set_params(time_limit=None).fit(new_rows, truth).labels_ == truth).mean() > 0.95


class CallbackError(Exception):
    pass


def test_callback_exception_propagates_unchanged():
    error = CallbackError("from the user")

    def raise_error(*arguments):
        raise error

    calls = iter(range(500))

    def raise_after_500_calls(*arguments):
        return raise_error() if next(calls, None) is None else 0.5

    for run_operation in (
        *(
            lambda name=name: make_learner(name).fit(X, Y, progress=raise_error)
            for name in ("GuidedClustering", "EDML", "KernelEDML", "DirectedKMeans")
        ),
        lambda: make_learner("EDML", index=raise_after_500_calls, n_jobs=2, **UNBOUNDED_SEARCH).fit(
            X, Y
        ),
        lambda: edml.optimize.minimize(raise_error, [(0, 1)]),
        lambda: edml.optimize.minimize(np.sum, [(0, 1)], callback=raise_error),
    ):
        with pytest.raises(CallbackError) as caught:
            run_operation()
        assert caught.value is error
