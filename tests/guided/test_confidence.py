"""Confidence and the accuracy intervals agree with the accuracy on unlabelled rows."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import edml
from edml import _core
from edml.explain.accuracy import format_accuracy
from edml.fitting.encoding import encode_training_data
from edml.fitting.fit_guided import make_guided_options
from edml.fitting.parameters import GuidedParameters
from edml.fitting.warm_start import WarmStart


def make_overlapping_classes(row_count, label_count, seed=0):
    """Return rows, classes and labels. The means are 1 apart, so the Bayes accuracy is 0.69."""
    rng = np.random.default_rng(seed)
    truth, X = rng.integers(2, size=row_count), rng.normal(size=(row_count, 6))
    X[:, 0] += truth
    return X, truth, np.where(np.arange(row_count) < label_count, truth, -1)


def fit_model(X, y, **parameters):
    return edml.GuidedClustering(**{"random_state": 0, "resolution": 0} | parameters).fit(X, y)


@pytest.mark.parametrize(("label_count", "tolerance"), [(100, 0.06), (1000, 0.03)])
def test_confidence_matches_accuracy_of_overlapping_classes(label_count, tolerance):
    errors = []
    for seed in range(3):
        X, truth, y = make_overlapping_classes(3000, label_count, seed)
        model = fit_model(X, y)
        probabilities = model.predict_proba(X)
        np.testing.assert_array_equal(probabilities.argmax(axis=1), model.labels_)
        confidence, is_correct = probabilities.max(axis=1)[y < 0], (model.labels_ == truth)[y < 0]
        assert roc_auc_score(is_correct, confidence) > 0.55
        errors.append(abs(confidence.mean() - is_correct.mean()))
    assert np.mean(errors) < tolerance


def test_random_labels_get_chance_confidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 30)), np.r_[rng.integers(4, size=600), [-1] * 900]
    model = fit_model(X, y)
    assert model.predict_proba(X[600:]).max(axis=1).mean() < 0.32
    assert (model.cluster_accuracy_intervals_[:, 0] < 0.3).all()


def test_each_cluster_is_calibrated_separately():
    """Class 0 is isolated, and classes 1 and 2 have one distribution."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=1800)
    X = rng.normal(size=(1800, 5)) + 6 * (truth == 0)[:, None]
    model = fit_model(X, np.where(np.arange(1800) < 600, truth, -1))
    np.testing.assert_allclose(model.cluster_accuracies_, [1, 0.5, 0.5], atol=0.08)
    confidence = model.predict_proba(X[600:]).max(axis=1)
    means = [confidence[model.labels_[600:] == cluster].mean() for cluster in range(3)]
    np.testing.assert_allclose(means, model.cluster_accuracies_, atol=0.01)


def test_interval_narrows_with_labels_and_is_saved(tmp_path):
    widths = []
    for label_count in (20, 1000):
        X, _, y = make_overlapping_classes(2000, label_count)
        model = fit_model(X, y)
        low, high = model.cluster_accuracy_intervals_.T
        assert ((low < model.cluster_accuracies_) & (model.cluster_accuracies_ < high)).all()
        widths.append((high - low).mean())
    assert widths[0] > 0.2 > widths[1]
    model.save(tmp_path / "model.edml")
    loaded = edml.load(tmp_path / "model.edml")
    np.testing.assert_array_equal(loaded.cluster_accuracy_intervals_, np.c_[low, high])
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_biased_labels_do_not_certify_the_other_rows():
    """The labels are the extremes of each class, so every held-out prediction is correct."""
    X, truth, _ = make_overlapping_classes(2000, 0)
    y = np.where((X[:, 0] - 0.5) * (2 * truth - 1) > 1.8, truth, -1)
    model = fit_model(X, y)
    validation = model.validate(X, y)
    assert validation.agreement > 0.95
    assert validation.message.startswith("The rows with examples are unlike the rest")
    assert "balanced accuracy" in validation.message
    assert (model.cluster_accuracy_intervals_[:, 0] < 0.85).all()


@pytest.mark.parametrize("random_state", [0, None])
def test_validate_reuses_the_folds_only_of_the_same_fit(random_state):
    X, _, y = make_overlapping_classes(600, 100)
    model = pickle.loads(pickle.dumps(fit_model(X, y, random_state=random_state)))
    validation = model.validate(X, y)
    assert validation == model.validate(X[::-1], y[::-1])
    # Stored folds that put every row in one cluster score at chance, if they are used.
    seed, fingerprint, clusters = model._result.folds.__getstate__()
    folds = _core.FoldFits.__new__(_core.FoldFits)
    folds.__setstate__((seed, fingerprint, np.zeros_like(clusters).tolist()))
    object.__setattr__(model._result, "folds", folds)
    assert validation.agreement > 0.1 > abs(model.validate(X, y).agreement)
    assert model.validate(X + 1, y).agreement != pytest.approx(0, abs=1e-6)
    assert model.validate(X, np.r_[-1, y[1:]]).agreement != pytest.approx(0, abs=1e-6)
    assert model.set_params(n_clusters=2).validate(X, y).agreement != pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("fold_count", [0, 2, 5])
def test_validation_is_independent_of_the_number_of_reused_folds(fold_count):
    X, _, y = make_overlapping_classes(600, 100)
    parameters = GuidedParameters(random_state=0)
    data = encode_training_data(parameters, X, y)
    arguments = X, data.supervision.core, make_guided_options(parameters, data, WarmStart())
    overrides = {"calibration.fold_count": fold_count}
    folds = _core.fit_guided(*arguments, overrides, _core.ExecutionContext()).folds
    assert len(folds) == fold_count
    agreement = _core.validate_guided(*arguments, folds, _core.ExecutionContext()).agreement
    assert agreement == edml.GuidedClustering(random_state=0).validate(X, y).agreement


def test_probabilities_are_independent_of_thread_count():
    X, _, y = make_overlapping_classes(600, 100)
    serial, parallel = (fit_model(X, y, n_jobs=n_jobs).predict_proba(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(serial, parallel)


@pytest.mark.parametrize(
    ("accuracy", "interval", "label_count", "expected"),
    [
        (0.8, (0.77, 0.83), 20, "77-83% right"),
        (0.8, (0.7, 0.88), 500, "70-88% right"),
        (0.8, (0.77, 0.83), 500, "about 80% right"),
        (0.999, (0.995, 1), 50, "about 99% right"),
        (0.8, None, 0, "80% cohesion"),
    ],
)
def test_accuracy_is_a_range_until_it_is_precise(accuracy, interval, label_count, expected):
    assert format_accuracy(accuracy, interval, label_count) == expected


@pytest.mark.parametrize("level_counts", [(6,), (6, 4)])
def test_confidence_is_calibrated_on_a_table_with_few_distinct_rows(level_counts):
    rng = np.random.default_rng(0)
    codes = [rng.integers(0, count, 2000) for count in level_counts]
    X = np.hstack([np.eye(count)[code] for count, code in zip(level_counts, codes, strict=True)])
    y = np.where(rng.random(2000) < 0.5, codes[0] % 3, rng.choice(3, 2000, p=[0.6, 0.25, 0.15]))
    model = edml.GuidedClustering(random_state=0).fit(X, np.where(np.arange(2000) < 600, y, -1))
    accuracy = (model.predict_names(X) == y.astype(str))[600:].mean()
    assert model.predict_proba(X).max(axis=1)[600:].mean() == pytest.approx(accuracy, abs=0.07)
