"""Label-error detection (`suspects_`) and active learning (`suggest_rows`, `suggest_pairs`)."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import edml

CLASS_NAMES = np.array(["ash", "elm", "oak"], dtype=object)


def fit_guided(X, y=None, **supervision):
    return edml.GuidedClustering(3, random_state=0).fit(X, y, **supervision)


def make_three_blobs(n_rows=450, cluster_std=1.0):
    return make_blobs(
        n_rows, centers=[(0, 0), (8, 0), (0, 8)], cluster_std=cluster_std, random_state=0
    )


@pytest.mark.parametrize(("n_rows", "n_labeled"), [(900, 450), (30_000, 30_000)])
def test_flipped_labels_are_the_top_suspects(n_rows, n_labeled):
    X, truth = make_three_blobs(n_rows, 0.7)
    y = np.where(np.arange(n_rows) < n_labeled, CLASS_NAMES[truth], None)
    flipped = np.arange(0, n_labeled, 15)
    y[flipped] = CLASS_NAMES[(truth[flipped] + 1 + np.arange(len(flipped)) % 2) % 3]
    model = fit_guided(X, y)
    probable_errors = [suspect for suspect in model.suspects_ if suspect.probability > 0.5]
    assert sorted(suspect.rows for suspect in probable_errors) == [(row,) for row in flipped]
    for suspect in probable_errors:
        row = suspect.rows[0]
        assert (suspect.kind, suspect.given) == ("label", y[row])
        assert (
            suspect.suggested == CLASS_NAMES[truth[row]] == model.cluster_names_[model.labels_[row]]
        )
    probabilities = [suspect.probability for suspect in model.suspects_]
    assert probabilities == sorted(probabilities, reverse=True)


def test_flipped_constraints_are_the_top_suspects():
    X, truth = make_three_blobs()
    pairs = np.arange(300).reshape(-1, 2)
    is_must_link = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    is_must_link[:10] ^= True
    top_suspects = fit_guided(
        X, must_link=pairs[is_must_link], cannot_link=pairs[~is_must_link]
    ).suspects_[:10]
    kinds = np.where(is_must_link, "must_link", "cannot_link")
    assert {(suspect.kind, suspect.rows) for suspect in top_suspects} == {
        (kinds[i], tuple(pairs[i])) for i in range(10)
    }


def test_refit_on_correct_labels_clears_the_suspects():
    X, truth = make_three_blobs()
    model = fit_guided(X, np.r_[(truth[0] + 1) % 3, truth[1:]])
    assert model.suspects_[0].rows == (0,)
    assert not [suspect for suspect in model.fit(X, truth).suspects_ if suspect.probability > 0.5]


def test_suggested_rows_are_unlabeled_uncertain_and_diverse():
    X, truth = make_three_blobs(900, 2.0)
    model = fit_guided(X, np.where(np.arange(900) < 30, truth, -1))
    rows = model.suggest_rows(12)
    confidence = model.predict_proba(X).max(1)
    assert len(set(rows)) == 12
    assert rows.min() >= 30
    assert confidence[rows].mean() < confidence.mean() - 0.03
    assert set(truth[rows]) == {0, 1, 2}
    assert model.suggest_rows(5).tolist() == rows[:5].tolist()
    assert sorted(model.suggest_rows(10_000)) == list(range(30, 900))


def test_suggested_pairs_exclude_existing_constraints():
    X, truth = make_three_blobs(120, 2.0)
    queried_pairs = np.array([(0, 1)])
    for _ in range(4):
        is_must_link = truth[queried_pairs[:, 0]] == truth[queried_pairs[:, 1]]
        pairs = fit_guided(
            X, must_link=queried_pairs[is_must_link], cannot_link=queried_pairs[~is_must_link]
        ).suggest_pairs(15)
        assert pairs.shape == (15, 2)
        queried_pairs = np.r_[queried_pairs, pairs]
    assert (queried_pairs[:, 0] != queried_pairs[:, 1]).all()
    assert len(np.unique(np.sort(queried_pairs), axis=0)) == len(queried_pairs)


def test_suggested_pairs_exclude_implied_constraints():
    X, truth = make_three_blobs(60)
    class_0_rows, class_1_rows, class_2_rows = (
        np.flatnonzero(truth == label) for label in range(3)
    )
    must_link_paths = [np.c_[rows[:-1], rows[1:]] for rows in (class_0_rows, class_1_rows)]
    model = fit_guided(
        X, must_link=np.vstack(must_link_paths), cannot_link=[(class_0_rows[0], class_1_rows[-1])]
    )
    pairs = model.suggest_pairs(100)
    assert len(pairs) >= 10
    assert np.isin(pairs, class_2_rows).any(axis=1).all()


@pytest.mark.filterwarnings("ignore::edml.exceptions.NoSupervisionWarning")
def test_suggested_pairs_merge_distant_blobs_of_one_class():
    X, blob_ids = make_blobs(1200, n_features=8, centers=8, random_state=0)
    truth, queried_pairs = blob_ids % 2, np.empty((0, 2), int)
    for _ in range(6):
        is_must_link = truth[queried_pairs[:, 0]] == truth[queried_pairs[:, 1]]
        model = edml.GuidedClustering(random_state=0)
        model.fit(
            X, must_link=queried_pairs[is_must_link], cannot_link=queried_pairs[~is_must_link]
        )
        queried_pairs = np.r_[queried_pairs, model.suggest_pairs(10)]
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_suggestions_are_empty_when_all_rows_are_labeled():
    model = fit_guided(*make_three_blobs())
    assert model.suggest_rows(3).shape == (0,)
    assert model.suggest_pairs(3).shape == (0, 2)


def test_loaded_model_has_suspects_but_cannot_suggest_rows(tmp_path):
    X, truth = make_three_blobs()
    model = fit_guided(X, np.r_[(truth[0] + 1) % 3, truth[1:60], np.full(390, -1)])
    model.save(tmp_path / "model.edml")
    loaded = edml.load(tmp_path / "model.edml")
    assert loaded.suspects_ == model.suspects_ != []
    with pytest.raises(ValueError, match="fit on the table again"):
        loaded.suggest_rows(3)


@pytest.mark.parametrize(
    "copy_model",
    [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))],
    ids=["deepcopy", "pickle"],
)
def test_copied_model_gives_the_same_suggestions(copy_model):
    X, truth = make_three_blobs()
    model = fit_guided(X, np.r_[(truth[0] + 1) % 3, truth[1:60], np.full(390, -1)])
    restored = copy_model(model)
    assert restored.suggest_rows(3).tolist() == model.suggest_rows(3).tolist() != []
    assert restored.suggest_pairs(3).tolist() == model.suggest_pairs(3).tolist() != []
    assert restored.suspects_ == model.suspects_ != []
