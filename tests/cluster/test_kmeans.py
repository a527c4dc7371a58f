import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import edml
from samples import make_blobs

# Few and many columns, centres and row blocks, to cover each path of the nearest-centre search.
SHAPES = [(150, 1, 3), (150, 4, 20), (700, 13, 9), (4500, 10, 7), (900, 150, 40), (4200, 20, 160)]
SHAPES += [(2300, 133, 70)]


@pytest.mark.parametrize("tol", [0, 1e-4])
@pytest.mark.parametrize(("n_rows", "n_columns", "k"), SHAPES)
def test_matches_scikit_learn_from_the_same_initial_centers(n_rows, n_columns, k, tol):
    X = make_blobs(n_rows, n_columns, 5, seed=k)[0].astype(np.float32).astype(float)
    model = edml.KMeans(k, init=X[:k], tol=tol).fit(X)
    reference = KMeans(k, init=X[:k], n_init=1, tol=tol).fit(X)
    assert np.array_equal(model.labels_, reference.labels_)
    assert model.n_iter_ == reference.n_iter_
    assert model.inertia_ == pytest.approx(reference.inertia_, rel=1e-5)
    assert model.score(X) == pytest.approx(reference.score(X), rel=1e-5)
    np.testing.assert_allclose(model.cluster_centers_, reference.cluster_centers_, atol=1e-5)
    np.testing.assert_allclose(model.transform(X), reference.transform(X), atol=1e-4)


@pytest.mark.parametrize("max_iter", [1, 2, 5, 300])
@pytest.mark.parametrize(("n_columns", "k"), [(3, 12), (16, 30), (24, 200), (130, 50), (140, 260)])
def test_distance_pruning_preserves_assignments_with_ties(n_columns, k, max_iter):
    X = np.random.default_rng(k).integers(3, size=(2500, n_columns)).astype(float)
    model = edml.KMeans(k, max_iter=max_iter, random_state=0).fit(X)
    assert np.array_equal(model.labels_, model.predict(X))
    distances = cdist(X, model.cluster_centers_)
    np.testing.assert_allclose(distances[np.arange(2500), model.labels_], distances.min(1), 1e-5)


@pytest.mark.parametrize("n_columns", [2, 20])
def test_nearby_clusters_are_resolved_despite_distant_rows(n_columns):
    X, truth = make_blobs(400, n_columns, 4, cluster_std=0.3)
    with_distant_rows = np.vstack([X, X + 3e4, np.full((1, n_columns), 1e9)])
    initial_centers = np.array([X[truth == group][0] for group in range(4)])
    model = edml.KMeans(
        9, init=np.vstack([initial_centers, initial_centers + 3e4, with_distant_rows[-1:]]), tol=0
    ).fit(with_distant_rows)
    assert np.array_equal(model.labels_, np.concatenate([truth, truth + 4, [8]]))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_labels_are_scale_invariant(scale):
    X, truth = make_blobs()
    assert adjusted_rand_score(truth, edml.KMeans(3, random_state=0).fit_predict(X * scale)) == 1


def test_empty_cluster_is_relocated_as_in_scikit_learn():
    X = make_blobs()[0]
    initial_centers = np.vstack([X[:3], np.full((1, 4), 100)])
    model, reference = (
        edml.KMeans(4, init=initial_centers).fit(X),
        KMeans(4, init=initial_centers, n_init=1).fit(X),
    )
    assert np.array_equal(model.labels_, reference.labels_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_fewer_distinct_rows_than_clusters(init):
    X = np.repeat([[0.1, 0], [1, 0.7], [5, 5]], [200, 3, 1], axis=0)
    model = edml.KMeans(6, init=init, random_state=0).fit(X)
    assert len(set(model.labels_)) == 3
    assert model.inertia_ == 0
    assert model.n_iter_ < 10


@pytest.mark.parametrize(("n_columns", "k", "restarts"), [(30, 25, (1, 5)), (128, 70, (1,))])
def test_inertia_after_seeding_and_restarts_is_comparable_to_scikit_learn(n_columns, k, restarts):
    X = make_blobs(1500, n_columns, k, cluster_std=0.5)[0]
    for n_init in restarts:
        inertia, reference_inertia = (
            np.mean([estimator(k, n_init=n_init, random_state=s).fit(X).inertia_ for s in range(8)])
            for estimator in (edml.KMeans, KMeans)
        )
        assert inertia < 1.1 * reference_inertia


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_data_frame_columns_are_matched_by_name(make_frame):
    columns = dict(zip("abcd", make_blobs()[0].T, strict=True))
    model = edml.KMeans(3, random_state=0).fit(make_frame(columns))
    assert np.array_equal(model.predict(make_frame(dict(reversed(columns.items())))), model.labels_)


@pytest.mark.parametrize("shape", [(9000, 37), (4500, 130)])
def test_results_are_bit_identical_across_thread_counts_and_memory_layouts(shape):
    X = make_blobs(*shape, 6, cluster_std=3)[0].astype(np.float32)
    expected = edml.KMeans(120, random_state=0, n_jobs=1).fit(X)
    for table, n_jobs in ((np.asfortranarray(X), 2), (np.repeat(X, 2, 1)[:, ::2].astype(float), 3)):
        actual = edml.KMeans(120, random_state=0, n_jobs=n_jobs).fit(table)
        assert np.array_equal(actual.cluster_centers_, expected.cluster_centers_)
        assert actual.inertia_ == expected.inertia_
