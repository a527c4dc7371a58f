"""The contract that all four learners share."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import edml
from edml.exceptions import NoSupervisionWarning
from samples import (
    SMALL_BUDGETS,
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    make_stripes,
    parametrize_learners,
)

X, TRUTH = make_blobs()
Y = make_partial_labels(TRUTH)


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
@parametrize_with_checks(
    [*map(make_learner, SMALL_BUDGETS), edml.KMeans(3), edml.KernelKMeans(3), edml.SOM((3, 1))]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@parametrize_learners
@pytest.mark.parametrize("supervision_kind", ["labels", "pairs", "groups", "all"])
def test_supervision_overrides_a_stronger_distractor_clustering(name, supervision_kind):
    table, truth = make_stripes()
    supervision = {
        "labels": {"y": make_partial_labels(truth, 15)},
        "pairs": make_pair_constraints(truth, 100),
        "groups": {"known_groups": [np.flatnonzero(truth == c)[-15:] for c in (0, 1)]},
    }
    supervision["all"] = supervision["labels"] | supervision["pairs"] | supervision["groups"]
    model = make_learner(name, n_clusters=2)
    assert (
        adjusted_rand_score(truth, model.fit_predict(table, **supervision[supervision_kind])) > 0.9
    )
    assert model.feature_importances_.argmax() == 0


@parametrize_learners
def test_fitted_attributes_are_mutually_consistent(name):
    table = make_blobs(n_columns=14, cluster_std=2)[0] * np.geomspace(1e-3, 1e3, 14)
    model = make_learner(name)
    Z = model.fit_transform(table, Y)
    assert np.array_equal(model.predict(table), model.labels_)
    assert set(model.labels_) == set(range(model.n_clusters_))
    probabilities = model.predict_proba(table)
    np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-6)
    assert np.array_equal(probabilities.argmax(1), model.labels_)
    np.testing.assert_allclose(model.metric_, model.components_.T @ model.components_, atol=1e-9)
    if name == "GuidedClustering":  # Partial L2 normalisation preserves only the directions.
        linear = (table - table.mean(0)) @ model.components_.T
        np.testing.assert_allclose(pdist(Z, "cosine"), pdist(linear, "cosine"), atol=1e-4)
    else:
        mahalanobis_distances = pdist(table, "mahalanobis", VI=model.metric_)
        np.testing.assert_allclose(pdist(Z), mahalanobis_distances, rtol=1e-4)
    assert model.feature_importances_.sum() == pytest.approx(1)


@parametrize_learners
def test_explicit_n_clusters_overrides_the_class_count(name):
    for n_clusters in (1, 2, 5):
        assert len(set(make_learner(name, n_clusters=n_clusters).fit(X, Y).labels_)) == n_clusters


@parametrize_learners
def test_fit_without_supervision_warns_and_clusters_unsupervised(name):
    with pytest.warns(NoSupervisionWarning, match="plain clustering"):
        model = make_learner(name, n_clusters=3).fit(X, np.full(len(X), -1), must_link=[(4, 4)])
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.95
    assert model.cluster_names_ == [None] * 3


@parametrize_learners
@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame])
def test_frame_columns_are_matched_by_name_without_label_leakage(name, frame_class):
    labels = [None if label < 0 else "xyz"[label] for label in Y]
    table = frame_class({"a": X[:, 0], "kind": labels, "b": X[:, 1], "c": X[:, 2], "d": X[:, 3]})
    model, array_model = make_learner(name).fit(table, table["kind"]), make_learner(name).fit(X, Y)
    assert model.component_names_ == list(model.feature_names_in_) == list(table.columns)
    assert model.feature_importances_[1] == 0
    np.testing.assert_allclose(np.delete(np.delete(model.metric_, 1, 0), 1, 1), array_model.metric_)
    assert np.array_equal(model.predict(table[["d", "c", "b", "a"]]), array_model.labels_)


def test_column_is_kept_when_labels_are_derived_from_it():
    table = pd.DataFrame(X, columns=list("abcd"))
    assert make_learner("DirectedKMeans").fit(table, table["a"] > 0).weights_[0] > 0.1


@parametrize_learners
def test_progress_increases_monotonically_to_one(name):
    fractions = []
    make_learner(name).fit(X, Y, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def make_matrix_containing(value):
    table = X.copy()
    table[77, 2] = value
    return table


@parametrize_learners
@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, {"X": make_matrix_containing(np.nan)}, "NaN at row 77, column 2"),
        ({}, {"X": make_matrix_containing(-np.inf)}, "infinity at row 77, column 2"),
        ({}, {"X": make_matrix_containing(1e300)}, "too (large|far)"),
        ({}, {"X": X[:, 0]}, "Reshape your data"),
        ({}, {"y": Y[1:]}, "119 labels, but X has 120 rows"),
        ({}, {"y": "kind"}, "not their column's name"),
        ({}, {"y": np.where(TRUTH, 1, -1)}, "ambiguous"),
        ({}, {"must_link": [(0, 120)]}, r"must_link\[0\] names row 120.*row_aligned"),
        ({}, {"cannot_link": [(0, 1), (-1, 3)]}, r"cannot_link\[1\] names row -1"),
        ({}, {"must_link": [(0, 1, 2)]}, "pairs of rows"),
        ({}, {"must_link": [(0, 1.5)]}, "integer row indices"),
        ({}, {"known_groups": [3, 4]}, "list of lists"),
        ({"n_clusters": 121}, {}, "more than the rows"),
        ({"n_clusters": 0}, {}, "n_clusters"),
        ({"n_clusters": 2.5}, {}, "n_clusters"),
        ({"n_jobs": 0}, {}, "n_jobs"),
    ],
)
def test_invalid_input_raises_a_descriptive_value_error(name, parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_learner(name, **parameters).fit(**{"X": X, "y": Y, **arguments})


@pytest.mark.parametrize("option", ["index", "metric", "optimizer", "structure", "init", "kernel"])
def test_unknown_option_value_error_lists_the_choices(option):
    with pytest.raises(ValueError, match=f"unknown {option} 'nope'; choose from"):
        make_learner("KernelEDML" if option == "kernel" else "EDML", **{option: "nope"}).fit(X, Y)
