"""A warm start keeps the names of classes that have no label in the new rows."""

import numpy as np
import pytest

import edml

pytestmark = pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")

NAMES = np.array(["low", "high", "other"], object)


def make_rows(seed, class_count=2, separation=7):
    rng = np.random.default_rng(seed)
    truth = np.arange(600) % class_count
    return rng.normal(size=(600, 3)) + separation * np.eye(3)[truth], NAMES[truth]


def keep_leading_labels(names, count=60):
    return np.where(np.arange(len(names)) < count, names, None)


def fit_previous(separation=7, **parameters):
    X, names = make_rows(0, separation=separation)
    model = edml.GuidedClustering(random_state=0, warm_start=True, **parameters)
    return model.fit(X, keep_leading_labels(names))


def get_row_names(model):
    return np.array(model.cluster_names_, object)[model.labels_]


@pytest.mark.parametrize("parameters", [{}, {"resolution": 0}, {"n_clusters": 2}])
def test_names_of_overlapping_classes_are_kept_without_labels(parameters):
    model = fit_previous(2.2, **parameters)
    previous_names = model.cluster_names_[:2]
    X, names = make_rows(1, separation=2.2)
    model.fit(X)
    assert model.cluster_names_[:2] == previous_names
    assert np.mean(get_row_names(model) == names) > 0.85
    # The previous model's predictions are not evidence for themselves.
    assert np.isnan(model.cluster_accuracy_intervals_).all()
    assert not model.suspects_


def test_new_class_does_not_take_a_kept_name(tmp_path):
    fit_previous().save(tmp_path / "model.edml")
    X, names = make_rows(1, 3)
    model = edml.load(tmp_path / "model.edml").fit(X)
    assert np.mean(get_row_names(model) == np.where(names == "other", None, names)) > 0.98
    model.fit(X, keep_leading_labels(np.where(names == "other", names, None)))
    assert np.mean(get_row_names(model) == names) > 0.98


def test_new_label_on_the_rows_of_a_class_renames_it():
    X, names = make_rows(1)
    model = fit_previous().fit(X, keep_leading_labels(np.where(names == "low", "basic", None)))
    assert np.mean(get_row_names(model) == np.where(names == "low", "basic", names)) > 0.98
    assert sorted(model.classes_) == ["basic", "high"]


def test_labeled_class_has_priority_within_n_clusters():
    X, names = make_rows(1, 3)
    y = keep_leading_labels(np.where(names == "other", names, None))
    model = fit_previous(n_clusters=2).fit(X, y)
    used_names = set(get_row_names(model))
    assert len(used_names) == 2
    assert "other" in used_names
