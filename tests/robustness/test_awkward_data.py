"""Degenerate columns and duplicate rows."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from samples import make_blobs, make_learner, make_partial_labels, parametrize_learners

X, TRUTH = make_blobs()
Y = make_partial_labels(TRUTH)
TABLES = {
    "constant": np.column_stack([np.zeros(120), X, np.full(120, 0.1)]),
    "duplicated": np.tile(X, 4),
    "collinear": np.column_stack([X, X @ [1, -2, 3, 0.5]]),
    "more columns than rows": X @ np.random.default_rng(0).normal(size=(4, 300)),
    "single column": 10 * TRUTH[:, None] + X[:, :1] / 5,
    "near 1e9": 1e9 + np.eye(3)[TRUTH],
    "extreme scales": X * [1e-12, 1e12, 1, 1e-12],
}


@parametrize_learners
@pytest.mark.parametrize("kind", TABLES)
def test_classes_are_recovered_from_degenerate_columns(name, kind):
    model = make_learner(name).fit(TABLES[kind], Y)
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.9
    assert np.isfinite(model.metric_).all()
    if kind == "constant":
        assert model.feature_importances_[[0, -1]].tolist() == [0, 0]


@parametrize_learners
def test_fit_is_invariant_to_column_scale_and_offset(name):
    table = make_blobs(cluster_std=3)[0]
    transformed = table * [1e-12, 1e12, 3.7, 1] + [0, 5e12, -40, 1e4]
    original_model, transformed_model = (
        make_learner(name).fit(table, Y),
        make_learner(name).fit(transformed, Y),
    )
    assert np.array_equal(original_model.labels_, transformed_model.labels_)
    # The guided learner orders rows by a hash of their values, so its folds depend on the units.
    tolerance = 5e-3 if name == "GuidedClustering" else 1e-4
    np.testing.assert_allclose(
        original_model.feature_importances_, transformed_model.feature_importances_, atol=tolerance
    )


@parametrize_learners
def test_classes_are_recovered_when_most_rows_are_duplicates(name):
    table = np.vstack([X[TRUTH > 0], np.tile(X[TRUTH == 0][0], (2000, 1))])
    truth = np.concatenate([TRUTH[TRUTH > 0], np.zeros(2000, int)])
    assert (
        make_learner(name).fit(table, make_partial_labels(truth)).labels_ == truth
    ).mean() > 0.998


@parametrize_learners
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_fit_accepts_fewer_distinct_rows_than_clusters(name, n_distinct):
    truth = np.arange(60) % n_distinct
    model = make_learner(name, n_clusters=5).fit(
        X[truth], make_partial_labels(np.arange(60) % 3, 2)
    )
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert np.isfinite(model.predict_proba(X)).all()
