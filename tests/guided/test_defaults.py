"""Clustering quality with default parameters, under realistic labelling patterns."""

import numpy as np
import polars as pl
import pytest
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

import edml
from samples import make_blobs

DIGIT_PIXELS, DIGIT_CLASSES = datasets.load_digits(return_X_y=True)


def fit_guided(X, y=None, **parameters):
    return edml.GuidedClustering(random_state=0, **parameters).fit(X, y)


def label_rows(truth, rows):
    """Return `truth` at the indices `rows`, and -1 elsewhere."""
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def label_first_rows(truth, labels_per_class, classes=None):
    classes = np.unique(truth) if classes is None else classes
    return label_rows(
        truth, np.concatenate([np.flatnonzero(truth == c)[:labels_per_class] for c in classes])
    )


def get_predicted_classes(model):
    """Return the class name of each row's cluster, or -1 for a discovered cluster."""
    return np.array([-1 if name is None else name for name in model.cluster_names_])[model.labels_]


def label_similar_digits():
    """Label the four nearest neighbours of one row of each digit, which is a biased sample."""
    distances = [
        np.linalg.norm(DIGIT_PIXELS - DIGIT_PIXELS[c == DIGIT_CLASSES][5], axis=1)
        for c in range(10)
    ]
    nearest = [
        np.argsort(np.where(c == DIGIT_CLASSES, distances[c], np.inf))[:4] for c in range(10)
    ]
    return label_rows(DIGIT_CLASSES, np.concatenate(nearest))


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
def test_accuracy_and_calibration_on_digits():
    scenarios = {
        "random_rows": (
            label_rows(
                DIGIT_CLASSES, np.random.default_rng(0).permutation(len(DIGIT_CLASSES))[:30]
            ),
            0.8,
        ),
        "four_per_class": (label_first_rows(DIGIT_CLASSES, 4), 0.8),
        "half_of_classes": (label_first_rows(DIGIT_CLASSES, 4, range(5)), 0.78),
        "near_duplicates": (label_similar_digits(), 0.78),
        "no_labels": (label_rows(DIGIT_CLASSES, []), 0.75),
    }
    calibration_errors, auc_scores = [], []
    for scenario, (y, min_ari) in scenarios.items():
        model = fit_guided(DIGIT_PIXELS, y)
        assert ari(DIGIT_CLASSES[y < 0], model.labels_[y < 0]) > min_ari, scenario
        cluster_masks = [model.labels_ == c for c in range(model.n_clusters_)]
        majority_classes = [np.bincount(DIGIT_CLASSES[mask]).argmax() for mask in cluster_masks]
        is_correct = np.take(majority_classes, model.labels_) == DIGIT_CLASSES
        confidence = model.predict_proba(DIGIT_PIXELS).max(axis=1)
        calibration_errors.append(abs(confidence.mean() - is_correct.mean()))
        auc_scores.append(roc_auc_score(is_correct, confidence))
        mean_confidences = [confidence[mask & (y < 0)].mean() for mask in cluster_masks]
        np.testing.assert_allclose(model.cluster_accuracies_, mean_confidences, atol=0.01)
    assert np.mean(calibration_errors) < 0.08
    assert np.mean(auc_scores) > 0.7


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
@pytest.mark.parametrize(("n_rows", "n_columns"), [(200, 2), (400, 3), (3000, 6), (3000, 30)])
@pytest.mark.parametrize("n_clusters", [1, 2, 4])
def test_isotropic_gaussian_clusters_are_not_split(n_rows, n_columns, n_clusters):
    X, truth = make_blobs(n_rows, n_columns, n_clusters, cluster_std=0.6)
    assert ari(truth, fit_guided(X).labels_) > 0.99


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
def test_distant_cluster_is_not_mistaken_for_skew():
    X, truth = datasets.make_blobs(600, centers=[(0, 0), (20, 0), (0, 20), (40, 0)], random_state=0)
    assert ari(truth, fit_guided(X).labels_) == 1


def test_labels_biased_along_a_drifting_column_generalize_and_are_reported():
    X, truth = make_blobs(1500, 5, 4)
    y = label_rows(truth, range(80))
    X = np.c_[X, np.arange(1500)]
    model = fit_guided(X, y)
    assert (get_predicted_classes(model) == truth).mean() > 0.97
    validation = model.validate(X, y)
    assert not validation.representative
    assert "unlike the rest" in validation.message
    assert model.validate(X, label_rows(truth, range(0, 1500, 19))).representative


def test_fit_is_invariant_to_row_order_and_duplicates():
    y = label_first_rows(DIGIT_CLASSES, 3, range(6))
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.r_[np.arange(len(y)), rng.integers(20, size=3000)])
    np.testing.assert_array_equal(
        fit_guided(DIGIT_PIXELS, y).predict_proba(DIGIT_PIXELS).max(axis=1)[rows].round(4),
        fit_guided(DIGIT_PIXELS[rows], y[rows])
        .predict_proba(DIGIT_PIXELS[rows])
        .max(axis=1)
        .round(4),
    )


def test_clustering_is_stable_under_one_added_label():
    y = label_first_rows(DIGIT_CLASSES, 3)
    initial_labels = fit_guided(DIGIT_PIXELS, y).labels_
    extended_labelings = [
        np.where(np.arange(len(y)) == row, DIGIT_CLASSES, y) for row in range(300, 1500, 200)
    ]
    assert (
        np.mean(
            [
                ari(initial_labels, fit_guided(DIGIT_PIXELS, labels).labels_)
                for labels in extended_labelings
            ]
        )
        > 0.95
    )


def test_outliers_are_clipped_and_reported_in_wild_rows():
    X, truth = make_blobs(500)
    X[200, 1], X[321] = -1e7, 9999
    model = fit_guided(X, label_first_rows(truth, 4))
    assert (get_predicted_classes(model) == truth).mean() > 0.99
    assert model.wild_rows_.tolist() == [200, 321]
    assert fit_guided(make_blobs(500)[0], label_first_rows(truth, 4)).wild_rows_.tolist() == []


def test_small_distant_cluster_is_discovered_after_subsampling():
    X, truth = make_blobs(60_000, 8, 3)
    X[-15:] += 12
    model = edml.GuidedClustering(random_state=0)
    model._sample_size = 1000
    labels = model.fit(X, label_rows(truth, range(60))).labels_
    assert np.flatnonzero(labels == labels[-1]).tolist() == list(range(59_985, 60_000))
    assert model.cluster_names_[labels[-1]] is None


def test_many_well_separated_clusters_are_discovered():
    X, truth = datasets.make_blobs(4500, 12, centers=150, random_state=0)
    assert ari(truth, fit_guided(X, label_first_rows(truth, 5, range(4))).labels_) > 0.97


def test_counts_are_normalized_unless_row_totals_are_informative():
    rng = np.random.default_rng(0)
    truth, base_rates = np.arange(600) % 3, rng.gamma(1, 0.5, 200)
    rates = base_rates * rng.choice([1, 4], (3, 200), p=[0.9, 0.1])
    counts = rng.poisson(rates[truth] * rng.lognormal(0, 0.8, (600, 1)))
    model = fit_guided(counts, label_first_rows(truth, 4))
    assert model.used_profiles_
    assert (get_predicted_classes(model) == truth).mean() > 0.93
    assert not fit_guided(counts, label_first_rows(truth, 4), profiles=False).used_profiles_
    totals_model = fit_guided(
        rng.poisson(np.outer(2.0**truth, base_rates)), label_first_rows(truth, 8)
    )
    assert not totals_model.used_profiles_
    assert (get_predicted_classes(totals_model) == truth).mean() > 0.93
    assert not fit_guided(DIGIT_PIXELS, label_first_rows(DIGIT_CLASSES, 3)).used_profiles_


def test_resolution_controls_the_number_of_discovered_clusters():
    y = label_first_rows(DIGIT_CLASSES, 4, range(3))
    models = [fit_guided(DIGIT_PIXELS, y, resolution=value) for value in (0, 0.2, 1, 5)]
    assert models[0].cluster_names_ == [0, 1, 2]
    assert np.diff([model.n_clusters_ for model in models[1:]]).min() > 0
    with pytest.raises(ValueError, match="no labels"):
        edml.GuidedClustering(resolution=0).fit(DIGIT_PIXELS, must_link=[(0, 10)])
    with pytest.raises(ValueError, match="resolution must be"):
        fit_guided(DIGIT_PIXELS, y, resolution=-1)


def test_discovered_cluster_reports_its_nearest_class():
    X, truth = datasets.make_blobs(400, centers=[(0, 0), (40, 0), (9, 9), (40, 12)], random_state=0)
    model = fit_guided(X, np.array(["west", "east", None])[label_first_rows(truth, 6, [0, 1])])
    nearest = [model.cluster_nearest_[model.labels_[truth == c][0]] for c in range(4)]
    assert nearest == [None, None, "west", "east"]


def test_labeled_class_inside_another_keeps_its_cluster():
    X, truth = make_blobs(300)
    y = label_first_rows(truth, 10)
    y[250] = 7
    model = fit_guided(X, y)
    assert model.cluster_names_ == [0, 1, 2, 7]
    assert get_predicted_classes(model)[250] == 7


def test_rows_of_unseen_classes_are_detected_as_novel():
    is_training = (DIGIT_CLASSES < 8) & (np.arange(len(DIGIT_CLASSES)) % 3 > 0)
    model = fit_guided(DIGIT_PIXELS[is_training], label_first_rows(DIGIT_CLASSES[is_training], 8))
    is_unseen_class, is_novel = (
        DIGIT_CLASSES[~is_training] >= 8,
        model.is_unfamiliar(DIGIT_PIXELS[~is_training]),
    )
    assert roc_auc_score(is_unseen_class, -model.score_samples(DIGIT_PIXELS[~is_training])) > 0.9
    assert 0.01 < is_novel[~is_unseen_class].mean() < 0.1
    assert is_novel[is_unseen_class].mean() > 0.5


def test_warm_start_preserves_the_indices_of_persistent_clusters(tmp_path):
    X, truth = datasets.make_blobs(1400, 8, centers=7, random_state=0)
    first_batch, second_batch = (
        (np.arange(1400) < 700) & (truth < 6),
        (np.arange(1400) >= 700) & (truth != 3),
    )
    first_model = fit_guided(X[first_batch], label_first_rows(truth[first_batch], 5, [1, 2]))
    first_model.save(tmp_path / "model.edml")
    second_model = edml.load(tmp_path / "model.edml").set_params(warm_start=True)
    second_model.fit(X[second_batch], label_first_rows(truth[second_batch], 5, [0, 2]))
    assert ari(truth[second_batch], second_model.labels_) > 0.99
    is_persistent = truth[second_batch] < 6
    np.testing.assert_array_equal(
        second_model.labels_[is_persistent], first_model.predict(X[second_batch][is_persistent])
    )


def test_landmarks_are_not_training_rows():
    X, truth = make_blobs(240, cluster_std=2)
    model = fit_guided(X, label_first_rows(truth, 10))
    landmarks = model._result.model.to_archive()["landmarks"]
    distances = np.linalg.norm(model.transform(X)[:, None] - landmarks, axis=2)
    assert len(landmarks) <= 240 / 3
    assert distances.min() > 1e-3


def test_stop_reason_is_converged_within_the_time_limit():
    X, truth = make_blobs()
    assert fit_guided(X, label_first_rows(truth, 3), time_limit=1000).stop_reason_ == "converged"


def test_labels_from_one_batch_transfer_to_a_shifted_batch():
    X, truth = make_blobs(1200, 12, 4)
    X[600:] += np.random.default_rng(1).normal(size=12) * 1.5
    assert (
        get_predicted_classes(fit_guided(X, label_first_rows(truth, 15))) == truth
    ).mean() > 0.97


def test_weak_classes_in_high_dimensions_do_not_collapse_into_one():
    rng = np.random.default_rng(0)
    truth, letters = rng.choice(3, 2000, p=[0.5, 0.25, 0.25]), rng.integers(4, size=(2000, 50))
    for c, motif in ((1, slice(10, 15)), (2, slice(30, 35))):
        letters[truth == c, motif] *= rng.random(((truth == c).sum(), 5)) < 0.1
    X = np.eye(4)[letters].reshape(2000, -1)
    assert (get_predicted_classes(fit_guided(X, label_first_rows(truth, 6))) == truth).mean() > 0.85


@pytest.mark.parametrize("informative_column", ["vector", "category"])
def test_embedding_and_scalar_columns_are_weighted_comparably(informative_column):
    rng = np.random.default_rng(0)
    truths = {"vector": rng.integers(3, size=900), "category": rng.integers(3, size=900)}
    vectors = rng.normal(size=(900, 300)) + 0.3 * rng.normal(size=(3, 300))[truths["vector"]]
    X = pl.DataFrame(
        {"v": vectors, "c": np.array(list("abc"))[truths["category"]], "n": rng.normal(size=900)}
    )
    assert (
        get_predicted_classes(fit_guided(X, label_first_rows(truths[informative_column], 12)))
        == truths[informative_column]
    ).mean() > 0.9
