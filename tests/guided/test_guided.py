"""GuidedClustering finds the clusters that its supervision implies."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from edml import GuidedClustering, ModelFileError, _core
from edml.exceptions import NoSupervisionWarning
from samples import make_rings


def fit_guided(X, y=None, n_clusters="auto", **supervision):
    return GuidedClustering(n_clusters, random_state=0).fit(X, y, **supervision)


def label_first_rows(truth, labels_per_class, classes=None):
    y = np.full(len(truth), -1)
    for label in np.unique(truth) if classes is None else classes:
        y[np.flatnonzero(truth == label)[:labels_per_class]] = label
    return y


def make_noisy_constraints(truth, n_pairs, n_flipped=0):
    pairs = np.random.default_rng(0).integers(len(truth), size=(n_pairs, 2))
    is_must_link = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    is_must_link[:n_flipped] ^= True
    return {"must_link": pairs[is_must_link], "cannot_link": pairs[~is_must_link]}


def make_two_clusterings():
    """Return rows with two independent clusterings, each in two columns, and both labellings."""
    X, truth = make_blobs(450, centers=[(0, 0), (7, 0), (0, 7)], random_state=0)
    alternative_columns, alternative_truth = make_blobs(
        450, centers=[(0, 0), (9, 0), (0, 9)], random_state=1
    )
    return np.c_[X, alternative_columns], truth, alternative_truth


@pytest.mark.parametrize("kind", ["labels", "pairs", "groups", "mix"])
@pytest.mark.parametrize("clustering_index", [0, 1])
def test_each_supervision_kind_selects_between_alternative_clusterings(kind, clustering_index):
    X, *clusterings = make_two_clusterings()
    truth = clusterings[clustering_index]
    groups = [np.flatnonzero(truth == label)[-8:] for label in range(3)]
    supervision = {
        "labels": {"y": label_first_rows(truth, 8)},
        "pairs": make_noisy_constraints(truth, 120),
        "groups": {"known_groups": groups},
        "mix": {"y": label_first_rows(truth, 4, [0, 1]), "known_groups": groups[2:]}
        | make_noisy_constraints(truth, 40),
    }[kind]
    model = fit_guided(X, n_clusters=3, **supervision)
    assert ari(truth, model.labels_) > 0.95
    assert model.feature_importances_.reshape(2, 2)[clustering_index].sum() > 0.95


@pytest.mark.parametrize(
    ("data", "labels_per_class"),
    [(make_rings(), 4), (make_moons(400, noise=0.06, random_state=0), 1)],
)
def test_non_convex_classes_are_recovered(data, labels_per_class):
    X, truth = data
    assert ari(truth, fit_guided(X, label_first_rows(truth, labels_per_class), 2).labels_) > 0.95


def test_classes_are_recovered_from_skewed_columns():
    X, truth = make_blobs(600, 6, centers=4, cluster_std=2, random_state=1)
    assert ari(truth, fit_guided(np.exp(X / 2), label_first_rows(truth, 5), 4).labels_) > 0.95


@pytest.mark.parametrize("labels_per_class", [1, 5])
def test_balanced_labels_do_not_force_balanced_clusters(labels_per_class):
    X, truth = make_blobs([600, 80, 20], centers=[(0, 0), (6, 0), (0, 7)], random_state=0)
    assert ari(truth, fit_guided(X, label_first_rows(truth, labels_per_class), 3).labels_) > 0.95


def test_classes_are_recovered_with_more_columns_than_rows():
    X, truth = make_blobs(200, 1536, centers=4, cluster_std=20, random_state=0)
    assert ari(truth, fit_guided(X, label_first_rows(truth, 3), 4).labels_) > 0.95


def test_weak_signal_across_many_columns_is_recovered():
    X, truth = make_blobs(4000, 1536, centers=20, cluster_std=30, random_state=0)
    assert ari(truth, fit_guided(X, np.where(np.arange(4000) < 100, truth, -1), 20).labels_) > 0.8


def test_classes_separated_along_a_low_variance_direction_are_recovered():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 2
    X = rng.normal(size=(900, 120)) @ rng.normal(size=(120, 300)) + rng.normal(size=(900, 300))
    X += np.outer(truth, rng.normal(0, 2, 300))
    assert ari(truth, fit_guided(X, label_first_rows(truth, 150), 2).labels_) > 0.8


def test_fit_is_robust_to_flipped_constraints():
    X, truth = load_wine(return_X_y=True)
    assert (
        ari(
            truth,
            fit_guided(X, n_clusters=3, **make_noisy_constraints(truth, 150, n_flipped=15)).labels_,
        )
        > 0.85
    )


def test_unlabeled_classes_are_discovered_without_names():
    X, truth = make_blobs(600, 6, centers=5, random_state=0)
    y = np.array(["a", "b", "c", "d", "e", None])[label_first_rows(truth, 10, [1, 3])]
    model = fit_guided(X, y)
    assert model.cluster_names_ == ["b", "d", None, None, None]
    assert ari(truth, model.labels_) > 0.98
    assert set(model.labels_[truth == 3]) == {1}


@pytest.mark.parametrize("n_clusters", [2, 7, 21])
def test_auto_estimates_the_number_of_well_separated_clusters(n_clusters):
    X, truth = make_blobs(40 * n_clusters, 10, centers=n_clusters, random_state=0)
    with pytest.warns(NoSupervisionWarning, match="plain"):
        assert ari(truth, fit_guided(X).labels_) == 1
    assert fit_guided(X, **make_noisy_constraints(truth, 100)).n_clusters_ == n_clusters


def test_auto_merges_blobs_with_the_same_label():
    X, blob_ids = make_blobs(600, 5, centers=6, random_state=0)
    assert ari(blob_ids % 2, fit_guided(X, label_first_rows(blob_ids % 2, 25)).labels_) == 1


def test_explicit_n_clusters_overrides_the_class_count():
    X, truth = make_blobs(300, centers=[(0, 0), (5, 0), (40, 0)], random_state=0)
    assert ari(truth == 2, fit_guided(X, label_first_rows(truth, 10), 2).labels_) == 1


@pytest.mark.parametrize(("n_rows", "n_clusters"), [(1000, 100), (120, 30), (20, 20), (3000, 150)])
def test_all_requested_clusters_are_nonempty(n_rows, n_clusters):
    X, truth = make_blobs(n_rows, 4, centers=3, random_state=0)
    model = fit_guided(X, n_clusters=n_clusters, **make_noisy_constraints(truth, 60))
    assert len(set(model.labels_)) == model.n_clusters_ == n_clusters
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("n_clusters", ["many", 0, 2.5, None])
def test_invalid_n_clusters_raises_value_error(n_clusters):
    with pytest.raises(ValueError, match='n_clusters, unless "auto"'):
        fit_guided(np.eye(4), [0, 1, 0, 1], n_clusters)


def test_unsupervised_fit_outperforms_kmeans_on_digits():
    X, truth = load_digits(return_X_y=True)
    with pytest.warns(NoSupervisionWarning, match="plain"):
        labels = fit_guided(X, n_clusters=10).labels_
    assert ari(truth, labels) > ari(truth, KMeans(10, random_state=0).fit_predict(X))


def test_large_must_link_components_are_handled():
    X, truth = make_blobs(100_003, 3, centers=3, random_state=2, shuffle=False)
    starts = np.flatnonzero(truth[:-1] == truth[1:])
    assert (
        ari(truth, fit_guided(X, n_clusters=3, must_link=np.c_[starts, starts + 1]).labels_) > 0.98
    )


def test_predict_proba_approximates_the_true_posterior():
    X, truth = make_blobs(3000, centers=[(0, 0), (2.5, 0)], random_state=0)
    model = fit_guided(X[:1000], label_first_rows(truth[:1000], 100), 2)
    posterior = softmax(-cdist(X[1000:], [(0, 0), (2.5, 0)], "sqeuclidean") / 2, axis=1)
    assert np.abs(model.predict_proba(X[1000:]) - posterior).mean() < 0.08


def test_zero_time_limit_recovers_well_separated_clusters():
    X, truth = make_blobs(3000, 5, centers=4, random_state=0)
    model = GuidedClustering(4, time_limit=0, random_state=0).fit(X, label_first_rows(truth, 5))
    assert model.stop_reason_ == "time_limit"
    assert ari(truth, model.labels_) > 0.95


@pytest.fixture(scope="module")
def skewed_fit():
    """Return rows whose column 1 is log-normal, and a model fitted to them."""
    X, truth = make_blobs(300, 18, centers=3, cluster_std=3, random_state=0)
    X[:, 1] = np.exp(X[:, 1] / 2)
    return X, fit_guided(X, label_first_rows(truth, 10))


def test_archive_reproduces_the_documented_formula(skewed_fit):
    X, model = skewed_fit
    archive = model._result.model.to_archive()
    output_scale = archive["curve_gain"]
    assert np.flatnonzero(output_scale).tolist() == [1]
    scaled = (X - archive["curve_offset"]) * archive["curve_scale"]
    scaled = np.where(
        output_scale != 0, output_scale * np.sign(scaled) * np.log1p(np.abs(scaled)), scaled
    )
    projected = (
        scaled.clip(archive["low"], archive["high"]) @ archive["projection"].T - archive["centre"]
    )
    projected /= (np.square(projected).sum(axis=1, keepdims=True) + 0.25) ** (
        archive["angularity"] / 2
    )
    np.testing.assert_allclose(model.transform(X), projected, atol=1e-4)
    distances = archive["steepness"] * cdist(projected, archive["landmarks"])
    scores = (1 + distances) * np.exp(-distances) @ archive["weights"] + archive["bias"]
    floor, inverse_temperature = archive["link"].ravel()
    logits = inverse_temperature * np.sign(scores) * np.log1p(np.abs(scores) / floor)
    logits *= archive["link_factors"].ravel()[scores.argmax(axis=1), None]
    np.testing.assert_allclose(model.predict_proba(X), softmax(logits, axis=1), atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "scale",
        "projection",
        "curve_gain",
        "importances",
        "landmarks",
        "weights",
        "bias",
        "link_factors",
        "range_centers",
        "range_radii",
    ],
)
def test_inconsistent_array_shape_raises_model_file_error(skewed_fit, name):
    archive = skewed_fit[1]._result.model.to_archive()
    archive[name] = archive[name][:, :-1]
    with pytest.raises(ModelFileError, match=name):
        _core.load_model(archive)
