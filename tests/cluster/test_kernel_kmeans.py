import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, pairwise_kernels

import edml
import oracles
from samples import make_blobs

KERNELS = ["linear", "poly", "rbf", "laplacian", "sigmoid"]


# The shapes cover a cached Gram matrix, recomputed values, and a cache filled by symmetry.
@pytest.mark.parametrize("shape", [(300, 5), (1100, 5), (300, 45)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_exact_fit_follows_equation_7(kernel, shape):
    X = make_blobs(*shape, 4, cluster_std=2)[0] / 4
    parameters = {"gamma": 0.05, "degree": 2, "coef0": 0.3}
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, **parameters)
    labels, squared_distances = oracles.fit_kernel_kmeans(gram, np.arange(7))
    model = edml.KernelKMeans(7, kernel=kernel, init=X[:7], **parameters).fit(X)
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.predict(X), labels)
    np.testing.assert_allclose(model.center_distances_**2, squared_distances, atol=1e-5)
    assert np.array_equal(
        model.graph_distances(2), oracles.compute_hop_counts(squared_distances, 2)
    )
    inertia = np.trace(gram) - sum(
        gram[labels == c][:, labels == c].sum() / np.sum(labels == c) for c in range(7)
    )
    assert model.inertia_ == pytest.approx(inertia, rel=1e-4)


@pytest.mark.parametrize("n_landmarks", [None, 40])
def test_linear_kernel_matches_kmeans(n_landmarks):
    X = make_blobs(500, 6, 4, cluster_std=2)[0] + 1e4
    kmeans = edml.KMeans(8, tol=0, random_state=3).fit(X)
    model = edml.KernelKMeans(8, kernel="linear", n_landmarks=n_landmarks, tol=0, random_state=3)
    assert np.array_equal(model.fit_predict(X), kmeans.labels_)
    np.testing.assert_allclose(model.transform(X + 0.5), kmeans.transform(X + 0.5), atol=1e-3)


@pytest.mark.parametrize("kernel", ["poly", "rbf", "laplacian"])
def test_landmark_approximation_matches_exact_fit(kernel):
    X, truth = make_blobs(900, 4, 4)
    initial_centers = np.array([X[truth == group].mean(0) for group in range(4)])
    exact, approximate = (
        edml.KernelKMeans(
            4, kernel=kernel, init=initial_centers, n_landmarks=n, random_state=0
        ).fit(X)
        for n in (None, 150)
    )
    assert (exact.n_landmarks_, approximate.n_landmarks_) == (None, 150)
    assert adjusted_rand_score(exact.labels_, approximate.labels_) > 0.99
    assert approximate.inertia_ == pytest.approx(exact.inertia_, rel=0.02)
    assert approximate.score(X) == pytest.approx(-approximate.inertia_, rel=1e-3)
    assert np.array_equal(approximate.predict(X), approximate.labels_)


@pytest.mark.parametrize("kernel", KERNELS)
def test_default_gamma_is_scale_invariant(kernel):
    X = make_blobs(cluster_std=2)[0]
    small, large = (
        edml.KernelKMeans(5, kernel=kernel, random_state=0).fit(X * scale)
        for scale in (2**-20, 2**20)
    )
    assert np.array_equal(small.labels_, large.labels_)


@pytest.mark.parametrize("n_landmarks", [None, 20])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"gamma": 1e9},
        {"gamma": 1e-12},
        {"kernel": "sigmoid", "gamma": 5, "coef0": -2},
        {"kernel": "sigmoid", "gamma": 1e-9, "coef0": -9},
    ],
)
def test_degenerate_kernels_and_duplicate_rows_give_finite_results(parameters, n_landmarks):
    X = np.column_stack([np.repeat(make_blobs(10, 3)[0], 12, axis=0), np.ones(120)])
    model = edml.KernelKMeans(12, n_landmarks=n_landmarks, random_state=0, **parameters).fit(X)
    assert np.isfinite(
        [model.inertia_, *model.center_distances_.flat, *model.transform(X).flat]
    ).all()
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.n_iter_ < 100


@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_kernel_overflow_raises_value_error(n_landmarks):
    X = make_blobs()[0]
    model = edml.KernelKMeans(3, kernel="poly", degree=60, gamma=10, n_landmarks=n_landmarks)
    with pytest.raises(ValueError, match="overflows"):
        model.fit(X)
    with pytest.raises(ValueError, match="overflows"):
        model.set_params(degree=5).fit(X).predict(X * 1e12)
