"""Which rows follow an edit."""

import numpy as np
import pytest

import edml


def test_isolated_row_moves_alone(review):
    before = review.groups
    change = review.label([103], "b")
    assert (change.rows.tolist(), change.followed.tolist()) == ([103], [])
    assert change.moves == [(before[103], "b", 1)]
    assert (review.groups == np.where(np.arange(500) == 103, "b", before)).all()


def test_separate_community_follows_labeled_rows(review, blobs):
    review.merge([review.groups[3], review.groups[4]], "mixed")
    before = review.groups
    is_pinned = review._state.assignments["pin_level"] > 0
    change = review.label(np.flatnonzero(is_pinned & (blobs.blob == 4)), "apart")
    assert len(change.followed) > 80
    assert set(blobs.blob[change.rows]) == {4}
    assert change.rows.tolist() == np.flatnonzero(review.groups != before).tolist()


def test_typical_row_relabels_unedited_group(review, blobs):
    # "a" is already disconnected, so one label is enough to add another component.
    change = review.label([103], "a")
    assert change.rows.tolist() == np.flatnonzero(blobs.blob == 3).tolist()
    assert len(change.followed) == 99
    review.undo()
    assert review.move([103], "a").rows.tolist() == [103]
    assert review.label([108], review.groups[4]).rows.tolist() == [108]
    review.label([4], review.groups[4])
    assert review.label([104], "a").rows.tolist() == [104]


def test_disconnected_group_needs_second_label(review):
    assert [len(review.label([row], "b").rows) for row in (103, 108)] == [1, 99]


def test_low_confidence_row_does_not_relabel_group():
    x = np.random.default_rng(0).normal(size=(600, 2)) + np.arange(600)[:, None] % 2 * [3.5, 0]
    review = edml.Review(x, n_clusters=2)
    review.rename("group 1", "named")
    rows = np.flatnonzero(review.groups == "group 2")
    uncertain, *_, typical = rows[np.argsort(review.confidence[rows])]
    assert len(review.label([uncertain], "named").rows) < 30
    review.undo()
    assert review.label([typical], "named").rows.tolist() == rows.tolist()


@pytest.mark.parametrize("row_count", [1, 5, 60])
@pytest.mark.parametrize("target", ["b", "new"])
def test_moved_rows_do_not_split_homogeneous_group(review, blobs, row_count, target):
    rows = np.flatnonzero(blobs.blob == 3)[:row_count]
    assert len(review.move(rows, target).followed) <= 2


def test_small_new_group_attracts_unsampled_rows_with_any_thread_count(blobs, tmp_path):
    blob = np.where(np.arange(6000) % 30 == 0, 1, 0)
    X, changes = blobs.sample(blob, 0), []
    for n_jobs in (1, 2):
        review = edml.Review(X, n_clusters=1, n_jobs=n_jobs)
        if n_jobs == 2:
            review.save(tmp_path / "r.review")
            review = edml.Review.open(tmp_path / "r.review")
        changes.append((review.move([0, 30, 60], "small").rows, review.confidence))
    assert changes[0][0].tolist() == np.flatnonzero(blob).tolist()
    np.testing.assert_equal(*changes)


def test_locked_group_attracts_no_row(blobs):
    review = edml.Review(blobs.X, n_clusters=1)
    review.move([0], "apart")
    review.lock("apart")
    assert not len(review.move([1, 6, 11], "apart").followed)


def test_community_follows_bulk_move_except_its_labeled_row(blobs):
    review = edml.Review(blobs.X, n_clusters=1)
    review.label([1], "group 1")
    change = review.move(np.arange(6, 200, 5), "other")
    assert len(change.followed) > 40
    assert set(blobs.blob[change.rows]) == {1}
    assert review.groups[1] == "group 1"
    assert (review.confidence[change.followed] < 1).all()


def test_correction_moves_few_rows_of_densely_labeled_groups():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 4 == 0
    x = rng.normal(size=(1500, 4)) + truth[:, None] * 0.7
    review = edml.Review(x, np.where(np.arange(1500) < 600, truth, -1), resolution=0)
    row = np.flatnonzero(truth & (review.groups == "0"))[0]
    assert len(review.label([row], "1").followed) < 5


@pytest.mark.parametrize("X", [np.zeros((30, 3)), np.arange(30.0)[:, None], np.eye(30)[:3]])
def test_degenerate_points_give_valid_confidence(X):
    review = edml.Review(np.r_[X, X[-1:] + 1], n_clusters=1)
    review.move([0], "first")
    review.move([1], "first")
    assert ((review.confidence > 0) & (review.confidence <= 1)).all()
