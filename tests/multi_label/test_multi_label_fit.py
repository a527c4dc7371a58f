"""The multi-label learner on numeric tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score, f1_score

import edml
from edml.exceptions import DataWarning, NoSupervisionWarning, TimeLimitWarning
from multi_label_samples import (
    NAMES,
    compute_f1,
    make_logistic_table,
    make_marker_counts,
    make_model,
    to_label_lists,
)
from samples import make_blobs


@pytest.fixture(scope="module")
def fitted():
    X, is_member, _ = make_logistic_table()
    y = to_label_lists(is_member, 300)
    return make_model().fit(X, y), X, y


def test_memberships_approach_the_generating_probabilities(fitted):
    X, is_member, probabilities = make_logistic_table(4000, seed=1)
    memberships = fitted[0].predict_membership(X)
    assert fitted[0].cluster_names_ == list(NAMES)
    assert np.abs(memberships - probabilities).mean() < 0.05
    bins = np.digitize(memberships.ravel(), [0.1, 0.3, 0.5, 0.7, 0.9])
    errors = np.bincount(bins, (memberships - is_member).ravel()) / np.bincount(bins)
    assert np.abs(errors).max() < 0.07
    precisions = [is_member[memberships[:, c] >= 0.5, c].mean() for c in range(3)]
    low, high = fitted[0].cluster_accuracy_intervals_.T
    assert (np.abs(fitted[0].cluster_accuracies_ - precisions) < high - low).all()
    assert (high - low).max() < 0.25


def test_log_odds_match_a_scipy_solution_of_the_documented_model():
    X, is_member, _ = make_logistic_table(200)
    X = X / np.ptp(X, axis=0)
    targets = is_member[:9]  # Too few for cross-validation, so the priors are the defaults.
    model = make_model(resolution=0).fit(X, to_label_lists(is_member, 9))
    archive = model._result.model.to_archive()
    assert not archive["membership_curve_gain"].any()
    features = (X - X.mean(axis=0)) * archive["membership_curve_scale"]
    features /= np.sqrt(features.var(axis=0).sum())
    base = np.log((targets.sum() + 1) / ((~targets).sum() + 1))

    def compute_logits(x):
        return base + features @ x[:18].reshape(6, 3) + x[18:21] + x[21]

    def compute_loss(x):
        logits, variances = compute_logits(x)[:9], np.repeat([20, 2, 4], [18, 3, 1])
        return np.sum(np.logaddexp(0, logits) - targets * logits) + np.sum(x**2 / variances) / 2

    expected = expit(0.8 * compute_logits(minimize(compute_loss, np.zeros(22)).x))
    np.testing.assert_allclose(model.predict_membership(X), expected, atol=0.02)


def test_predictions_follow_from_the_memberships(fitted):
    model, X, y = fitted
    memberships = model.predict_membership(X)
    is_member = memberships >= 0.5
    assert set(is_member.sum(axis=1)) == {0, 1, 2, 3}
    np.testing.assert_array_equal(model.labels_, memberships.argmax(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_allclose(model.predict_proba(X), memberships / memberships.sum(1)[:, None])
    np.testing.assert_allclose(expit(model.transform(X)), memberships)
    assert model.predict_name_lists(X).tolist() == to_label_lists(is_member, len(X))
    expected_names = np.where(is_member.any(axis=1), NAMES[model.labels_], "(none)")
    np.testing.assert_array_equal(model.predict_names(X), expected_names)
    truth = make_logistic_table()[1][:300]
    assert model.score(X, y) == pytest.approx(f1_score(truth, is_member[:300], average="micro"))
    assert model.feature_importances_[:3].sum() > 0.9
    assert np.ptp(model.transform(X) - X @ model.components_.T, axis=0).max() < 1e-3
    assert model.is_unfamiliar(np.full((1, 6), 50.0)).all()


def test_save_pickle_and_thread_count_keep_the_memberships(fitted, tmp_path):
    model, X, y = fitted
    model.save(tmp_path / "model.edml")
    loaded = edml.load(tmp_path / "model.edml")
    assert loaded.multi_label
    for other in (loaded, pickle.loads(pickle.dumps(model)), make_model(n_jobs=1).fit(X, y)):
        np.testing.assert_array_equal(other.predict_membership(X), model.predict_membership(X))


def test_suggested_rows_are_unlabeled_and_uncertain(fitted):
    model, X, _ = fitted
    rows, margins = model.suggest_rows(20), np.abs(model.predict_membership(X) - 0.5).sum(axis=1)
    assert len(set(rows)) == 20
    assert rows.min() >= 300
    assert margins[rows].mean() < margins.mean()


def test_validation_distinguishes_signal_from_shuffled_labels(fitted):
    model, X, y = fitted
    validation = model.validate(X, y)
    assert (validation.verdict, validation.n_held_out) == ("helped", 300)
    assert 0.55 < validation.agreement < 0.8
    assert model.validate(X[::-1], y).verdict == "no_signal"
    assert model.validate(X, y[:3] + [None] * 597).verdict == "too_little"


def test_nonlinear_groups_are_learned():
    X = np.random.default_rng(0).uniform(-1, 1, size=(600, 3))
    is_member = np.c_[X[:, 0] * X[:, 1] > 0, np.hypot(X[:, 0], X[:, 1]) < 0.7, X[:, 0] > 0.3]
    model = make_model().fit(X, to_label_lists(is_member, 300))
    assert compute_f1(model.predict_membership(X[300:]), is_member[300:]) > 0.9
    assert model.feature_importances_[2] < 0.1


@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray])
def test_wide_counts_are_learned_and_saved(container, tmp_path):
    counts, is_member = make_marker_counts(column_count=1100)
    X = container(counts)
    model = make_model().fit(X, to_label_lists(is_member, 100))
    assert compute_f1(model.predict_membership(X)[100:], is_member[100:]) > 0.9
    model.save(tmp_path / "model.edml")
    np.testing.assert_array_equal(
        edml.load(tmp_path / "model.edml").predict_membership(counts), model.predict_membership(X)
    )


def test_marker_columns_alone_find_the_groups():
    counts, is_member = make_marker_counts(column_count=60)
    table = pd.DataFrame(counts).add_prefix("g")
    codebook = {name: [f"g{10 * i}", f"g{10 * i + 1}"] for i, name in enumerate(NAMES.tolist())}
    model = make_model().fit(table, codebook=codebook)
    assert compute_f1(model.predict_membership(table), is_member) > 0.9
    assert np.isnan(model.cluster_accuracy_intervals_).all()


def test_clusters_are_discovered_without_supervision():
    X, truth = make_blobs(300, cluster_std=0.5)
    with pytest.warns(NoSupervisionWarning):
        model = make_model().fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert (model.predict_membership(X).max(axis=1) >= 0.5).mean() > 0.95


def test_cluster_count_includes_the_classes(fitted):
    _, X, y = fitted
    assert make_model(n_clusters=5).fit(X, y).cluster_names_ == [*NAMES, None, None]


@pytest.mark.parametrize("to_cell", [list, ";".join, ", ".join])
def test_label_column_of_a_frame_is_not_a_feature(to_cell):
    X, is_member, _ = make_logistic_table(120)
    y = to_label_lists(is_member, 120)
    table = pd.DataFrame(X).add_prefix("x").assign(themes=list(map(to_cell, y)))
    with pytest.warns(DataWarning, match="themes: left out"):
        model = make_model().fit(table, y)
    assert "themes" not in [encoder.name for encoder in model.recipe_.encoders]


def test_time_limit_still_gives_a_usable_model(fitted):
    _, X, y = fitted
    with pytest.warns(TimeLimitWarning):
        model = make_model(time_limit=1e-6).fit(X, y)
    assert model.score(X, y) > 0.7


def test_dask_array_gives_the_same_memberships(fitted):
    da = pytest.importorskip("dask.array")
    expected, X, y = fitted
    lazy = da.from_array(X, chunks=(250, -1))
    model = make_model().fit(lazy, y)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_)
    np.testing.assert_allclose(model.predict_membership(lazy), expected.predict_membership(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _, X, y: make_model().fit(X, y, batch=np.arange(600) % 2), "`batch=`"),
        (lambda _, X, y: make_model(warm_start=True).fit(X, y), "`warm_start=True`"),
        (lambda _, X, y: make_model(n_clusters=2).fit(X, y), "3 classes"),
        (lambda _, X, y: make_model().fit(X, y[1:]), "y has 599 rows"),
        (lambda _, X, y: make_model().fit(X, X > 0), "indicator matrix"),
        (lambda _, X, y: make_model(multi_label=False).fit(X, y), "`multi_label=True`"),
        (lambda model, X, y: model.suggest_pairs(), "not pairs"),
        (lambda model, X, y: model.score(X), "needs labels"),
        (lambda model, X, y: model.find_passages(X), "text column"),
    ],
)
def test_unsupported_use_names_its_cause(fitted, call, message):
    with pytest.raises(ValueError, match=message):
        call(*fitted)
