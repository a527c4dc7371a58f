from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import edml
from edml._core import directed_loss
from samples import make_blobs


def compute_reference_loss(logits, squared_differences, spread):
    weights = softmax(logits)
    return (
        np.log(np.sqrt(squared_differences @ weights).mean())
        - spread / (2 * len(weights)) * np.log(weights).sum()
    )


@pytest.mark.parametrize("spread", [0, 1, 3])
def test_loss_and_gradient_match_finite_differences(spread):
    rng = np.random.default_rng(spread)
    squared_differences, logits = rng.exponential(size=(30, 5)), rng.normal(size=5)
    squared_differences[0] = 0
    value, gradient = directed_loss(squared_differences, spread, logits)
    assert value == pytest.approx(compute_reference_loss(logits, squared_differences, spread))
    np.testing.assert_allclose(
        gradient,
        approx_fprime(logits, compute_reference_loss, 1e-7, squared_differences, spread),
        atol=1e-6,
    )


def test_weights_minimize_the_loss():
    X, truth = make_blobs(60, 5)
    group = np.flatnonzero(truth == 0)
    Z = scale(X)
    squared_differences = np.array([(Z[a] - Z[b]) ** 2 + 1e-3 for a, b in combinations(group, 2)])
    expected = softmax(
        minimize(compute_reference_loss, np.zeros(5), (squared_differences, 1), tol=1e-10).x
    )
    labels = np.where(truth == 0, 0, -1)
    for supervision in (
        {"known_groups": [group[::-1]]},
        {"must_link": list(combinations(group, 2))},
        {"y": labels},
    ):
        weights = edml.DirectedKMeans(3).fit(X, **supervision).weights_
        np.testing.assert_allclose(weights, expected, atol=1e-4)


@pytest.mark.parametrize("shape", ["rows", "columns", "squares"])
def test_one_known_group_determines_the_partition_of_a_grid(shape):
    cells = np.repeat(list(np.ndindex(4, 4)), 25, axis=0)
    X = cells + np.random.default_rng(0).normal(0, 0.1, cells.shape)
    truth = {"rows": cells[:, 0], "columns": cells[:, 1], "squares": cells // 2 @ [2, 1]}[shape]
    model = edml.DirectedKMeans(4, random_state=0).fit(X, known_groups=[np.flatnonzero(truth == 0)])
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_weights_collapse_onto_one_column_only_with_zero_spread():
    X, truth = make_blobs()
    X = np.column_stack([X, np.full(len(X), 7), truth == 0])
    groups = [np.flatnonzero(truth == 0)]
    collapsed, regularized = (
        edml.DirectedKMeans(3, spread).fit(X, known_groups=groups) for spread in (0, 1)
    )
    assert collapsed.weights_[5] > 0.9999
    assert regularized.weights_[4] == 0
    assert regularized.weights_[:4].min() > 1e-4
    assert regularized.weights_.sum() == pytest.approx(1)


def test_nearly_constant_columns_do_not_dominate_the_weights():
    X, truth = load_digits(return_X_y=True)
    y = np.where(np.arange(len(X)) % 17 == 0, truth, -1)
    model = edml.DirectedKMeans(random_state=0).fit(X, y)
    assert adjusted_rand_score(truth, model.labels_) > 0.55
