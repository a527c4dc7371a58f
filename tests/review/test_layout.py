import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from edml import _core
from edml.explain.projection import compute_neighbor_embedding, compute_pca_embedding
from edml.review.display.queries import expand_map_selection


def test_embedding_is_more_trustworthy_than_pca():
    X = load_digits().data
    assert (
        trustworthiness(X, compute_neighbor_embedding(X))
        > 0.98
        > 0.9
        > trustworthiness(X, compute_pca_embedding(X))
    )


@pytest.mark.parametrize("sample_size", [1000, 3000])
def test_layout_separates_groups_at_any_thread_count(sample_size):
    rng, group = np.random.default_rng(0), np.arange(3000) % 100
    X = 2 * rng.normal(size=(100, 30))[group] + rng.normal(size=(3000, 30))
    serial, parallel = (
        _core.neighbor_layout(X, sample_size, _core.ExecutionContext(n)) for n in (1, 3)
    )
    np.testing.assert_array_equal(serial, parallel)
    assert cross_val_score(KNeighborsClassifier(), serial, group).mean() > 0.95


@pytest.mark.parametrize("X", [np.ones((1, 3)), np.eye(2), np.ones((50, 1)), 1e200 * np.eye(9)])
def test_degenerate_rows_get_distinct_finite_coordinates(X):
    points = compute_neighbor_embedding(X)
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == len(X)


def test_nearest_anchors_match_scikit_learn():
    anchors, rows = np.split(np.random.default_rng(0).normal(size=(500, 7)), [300])
    expected = NearestNeighbors(n_neighbors=4).fit(anchors).kneighbors(rows)[1]
    np.testing.assert_array_equal(
        _core.find_nearest_anchors(anchors, rows, 4, _core.ExecutionContext()), expected
    )
    with pytest.raises(ValueError, match="have 2 columns"):
        _core.find_nearest_anchors(anchors, rows[:, :2], 4, _core.ExecutionContext())
    with pytest.raises(ValueError, match="NaN"):
        _core.neighbor_layout(np.full((3, 2), np.nan), 10, _core.ExecutionContext())


def test_lasso_selection_includes_unplotted_rows(review, blobs, monkeypatch):
    monkeypatch.setattr("edml.review.metric_space.MAX_LAYOUT_ROWS", 100)
    monkeypatch.setattr("edml.review.metric_space._MIN_MAP_ROWS_PER_BATCH", 1)
    review.merge(review.groups[3:5])
    mapped, _ = review._state.space.embedding_2d
    selected = expand_map_selection(review._state, mapped[blobs.blob[mapped] == 3])
    assert (len(mapped), selected.tolist()) == (100, np.flatnonzero(blobs.blob == 3).tolist())
