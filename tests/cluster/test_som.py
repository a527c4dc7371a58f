import numpy as np
import pytest
from scipy.spatial.distance import cdist

import edml
import oracles
from samples import make_blobs


@pytest.mark.parametrize(("n_rows", "n_columns", "shape"), [(200, 3, (5, 4)), (2500, 14, (4, 4))])
def test_fit_matches_reference_batch_som(n_rows, n_columns, shape):
    X = make_blobs(n_rows, n_columns, cluster_std=2)[0] * np.linspace(1, 2, n_columns)
    model = edml.SOM(shape, max_iter=4, radius=2, final_radius=0.7).fit(X)
    nodes = oracles.fit_batch_som(X, shape, np.geomspace(2, 0.7, 4))
    np.testing.assert_allclose(model.cluster_centers_, nodes, atol=1e-4)
    assert np.array_equal(model.labels_, cdist(X, nodes).argmin(1))
    assert np.array_equal(model.predict(X), model.labels_)
    grid = list(np.ndindex(shape))
    np.testing.assert_allclose(model.grid_distances_, cdist(grid, grid))


def test_one_dimensional_som_is_monotonic():
    X = np.random.default_rng(0).uniform(size=(500, 1))
    assert (np.diff(edml.SOM((1, 8)).fit(X).cluster_centers_[:, 0]) > 0).all()


def test_nodes_are_finite_with_more_nodes_than_rows_and_a_small_radius():
    X = np.array([[0.0, 1], [2, 1], [2, 1]])
    model = edml.SOM((30, 30), final_radius=0.01).fit(X)
    assert np.isfinite(model.cluster_centers_).all()
    assert model.inertia_ == pytest.approx(0, abs=1e-9)
