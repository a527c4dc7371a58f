import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import edml

pytestmark = pytest.mark.filterwarnings("ignore:.*no labels")


@pytest.mark.parametrize("order", "CF")
def test_low_dimensional_input_is_standardized_and_constant_columns_are_dropped(order):
    X = np.random.default_rng(0).gamma(2, [1, 1e-9, 1e9, 1], size=(5000, 4))
    X[:, 3] = 0.1
    transformed = edml.EDML().fit_transform(np.array(X, order=order))
    np.testing.assert_allclose(transformed, ((X - X.mean(0)) / X.std(0))[:, :3], atol=1e-9)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(200, 30), (150, 400), (6, 300)])
def test_high_dimensional_input_is_reduced_by_pca(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10)) @ rng.normal(size=(10, n_columns))
    X += 0.3 * rng.normal(size=X.shape)
    expected = PCA(min(10, n_rows), svd_solver="full").fit_transform(scale(X))
    np.testing.assert_allclose(pdist(edml.EDML().fit_transform(X)), pdist(expected), rtol=1e-3)
