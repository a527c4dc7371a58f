"""Informed initialisation, micro-cluster merging on the k-NN graph, and kernel selection."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import edml
from samples import (
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    make_stripes,
)


def make_blobs_with_distractors():
    """Return three classes in 4 columns, and 12 distractor clusterings in 5 columns each."""
    X, truth = make_blobs(400)
    rng = np.random.default_rng(1)
    distractors = np.repeat(6 * rng.integers(2, size=(400, 12)), 5, axis=1) + rng.normal(
        size=(400, 60)
    )
    return np.hstack([X, distractors]), truth


@pytest.mark.parametrize("name", ["EDML", "KernelEDML"])
@pytest.mark.parametrize("supervision_kind", ["labels", "pairs", "groups"])
def test_informed_init_ignores_distractors_that_dominate_pca(name, supervision_kind):
    X, truth = make_blobs_with_distractors()
    supervision = {
        "labels": {"y": make_partial_labels(truth, 20)},
        "pairs": make_pair_constraints(truth, 240),
        "groups": {"known_groups": [np.flatnonzero(truth == c)[:20] for c in range(3)]},
    }[supervision_kind]
    model = make_learner(name, n_clusters=3).fit(X, **supervision)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert model.feature_importances_[:4].sum() > 0.5


def test_random_init_search_stays_in_the_principal_subspace():
    X, truth = make_blobs_with_distractors()
    model = make_learner("EDML", init="random").fit(X, make_partial_labels(truth, 20))
    principal_axes = PCA(10, svd_solver="full").fit(scale(X)).components_
    assert subspace_angles((model.components_ * X.std(0)).T, principal_axes.T).max() < 1e-3
    assert adjusted_rand_score(truth, model.labels_) < 0.5


def test_first_axis_approximates_fisher_lda_with_full_labels():
    rng = np.random.default_rng(0)
    truth = np.arange(2000) % 2
    common_factor = rng.normal(size=(2000, 1))
    X = common_factor + 0.7 * rng.normal(size=(2000, 3)) + np.outer(truth, [2.5, 2, -2])
    axis = edml.EDML(n_components=1, max_evaluations=1, random_state=0).fit(X, truth).components_
    fisher_axis = LinearDiscriminantAnalysis().fit(X, truth).coef_
    assert np.degrees(subspace_angles(axis.T, fisher_axis.T)[0]) < 10


def test_diagonal_metric_weights_the_input_columns():
    X, truth = make_stripes()
    M = make_learner("EDML", metric="diagonal").fit(X, make_partial_labels(truth, 25)).metric_
    assert np.array_equal(M, np.diag(np.diag(M)))
    assert np.argmax(np.diag(M) * X.var(0)) == 0


@pytest.mark.parametrize("labels_per_class", [2, 30])
def test_unlabeled_classes_get_the_remaining_clusters(labels_per_class):
    X, truth = make_blobs(600, 6, 5)
    model = make_learner("EDML", n_clusters=5).fit(
        X, np.where(truth < 2, make_partial_labels(truth, labels_per_class), -1)
    )
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_small_labeled_class_keeps_its_cluster():
    X, truth = make_blobs(600, n_clusters=2)
    truth[(truth == 0) & (X[:, 0] > np.quantile(X[truth == 0, 0], 0.9))] = 2
    model = make_learner("EDML").fit(X, make_partial_labels(truth, 10))
    assert set(model.cluster_names_) == {0, 1, 2}


def test_nearest_classes_merge_when_n_clusters_is_below_the_class_count():
    truth = np.arange(400) % 4
    X = np.array([0, 6, 12, 60])[truth, None] + np.random.default_rng(0).normal(size=(400, 1))
    model = make_learner("EDML", n_clusters=2).fit(X, make_partial_labels(truth))
    assert adjusted_rand_score(truth == 3, model.labels_) == 1


@pytest.mark.parametrize("sigma", ["auto", 6])
def test_auto_kernel_is_linear_unless_another_scores_higher(sigma):
    X, truth = make_blobs(cluster_std=2)
    edml_model, kernel_model = (
        estimator_class(sigma=sigma, random_state=0).fit(X, make_partial_labels(truth, 15))
        for estimator_class in (edml.EDML, edml.KernelEDML)
    )
    assert kernel_model.kernel_ == "linear"
    assert np.array_equal(kernel_model.labels_, edml_model.labels_)


def test_auto_kernel_separates_concentric_gaussians():
    truth = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 10)) * (1 + 4 * truth[:, None])
    model = make_learner("KernelEDML").fit(X, make_partial_labels(truth, 60))
    assert model.kernel_ in ("rbf", "laplacian")
    assert adjusted_rand_score(truth, model.labels_) > 0.85
