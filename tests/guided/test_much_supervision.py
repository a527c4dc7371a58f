"""Supervision at scale: hundreds of classes, and a constraint on every pair of rows."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import edml


@pytest.mark.parametrize("n_classes", [60, 800])
def test_many_classes_are_recovered_and_model_size_is_linear_in_them(n_classes, tmp_path):
    X, truth = make_blobs(8 * n_classes, 10, centers=n_classes, cluster_std=0.3, random_state=0)
    y = np.where(np.random.default_rng(0).random(len(X)) < 0.6, truth, -1)
    model = edml.GuidedClustering(random_state=0).fit(X, y)
    names = np.array([-1 if name is None else name for name in model.cluster_names_])
    assert (names[model.labels_] == truth).mean() > 0.97
    model.save(tmp_path / "model.edml")
    assert (tmp_path / "model.edml").stat().st_size < 20_000 + 250 * n_classes
    loaded = edml.load(tmp_path / "model.edml")
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_flipped_constraints_are_detected_among_all_pairs():
    X, blob_ids = make_blobs(400, 6, centers=6, random_state=0)
    truth, pairs = blob_ids % 3, np.c_[np.triu_indices(len(X), 1)]
    is_must_link = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    is_must_link[::4000] ^= True
    model = edml.GuidedClustering(random_state=0)
    model.fit(X, must_link=pairs[is_must_link], cannot_link=pairs[~is_must_link])
    assert ari(truth, model.labels_) == 1
    suspect_pairs = {suspect.rows for suspect in model.suspects_ if suspect.probability > 0.5}
    assert suspect_pairs == set(map(tuple, pairs[::4000].tolist()))
