import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import edml
from edml.review.display.row_records import make_row_records


def test_move_target_keeps_number_after_regroup(blobs):
    review = edml.Review(blobs.X, blobs.y)
    name = review.groups[4]
    review.move([103], name)
    review.regroup()
    assert (review.groups[blobs.blob == 4] == name).mean() > 0.9


def test_label_renames_unnamed_group_and_move_creates_group(review, blobs):
    before = review.groups
    assert not len(review.label([3], "c").rows)
    assert (review.groups == np.where(blobs.blob == 3, "c", before)).all()
    assert review.move([4], "d").rows.tolist() == [4]
    assert review.groups[9] == before[9]


def test_names_are_case_insensitive_and_may_be_numeric(review):
    review.label(100, " B ")
    review.move(np.arange(500) == 101, 7.0)
    assert review.groups[[100, 101]].tolist() == ["b", "7"]


def test_overlong_label_can_be_renamed(blobs):
    review = edml.Review(blobs.X, [label and label * 300 for label in blobs.y])
    review.rename("b" * 300, "short")
    assert review.groups[2] == "short"


def test_rename_and_merge_move_no_other_rows(review):
    before = review.groups
    assert not len(review.rename("a", "z").rows)
    change = review.merge([before[3], "b"])
    assert change.moves == [(before[3], "b", 100)]
    assert review.groups.tolist() == [{"a": "z", before[3]: "b"}.get(g, g) for g in before]


def test_split_separates_blobs_and_reuses_no_number(review, blobs):
    review.rename("group 2", "named")
    change = review.split("a")
    assert set(change.after) == {"group 3"}
    assert len(change.rows) == 95  # Five of the blob's rows have the label "a".
    assert len(set(blobs.blob[change.rows])) == 1


def test_edits_persist_through_regroup(review, blobs):
    review.label([103], "b")
    review.exclude([50, 51])
    review.answer(102, 104, same=True)
    review.answer(200, 205, same=False)
    review.move(np.arange(303, 330, 5), "few")
    locked = review.groups[4]
    review.lock(locked)
    members = review.groups == locked
    review.regroup()
    groups = review.groups
    assert groups[[103, 50, 51, 303, 328]].tolist() == ["b", None, None, "few", "few"]
    assert groups[102] == groups[104]
    assert groups[200] != groups[205]
    assert ((groups == locked) == members).all()
    assert (groups[:25] == blobs.y[:25])[blobs.blob[:25] < 3].all()
    assert np.isnan(review.confidence).nonzero()[0].tolist() == [50, 51]


def test_regroup_preserves_names_numbers_and_merges(review):
    review.merge(["b", review.groups[3]], "both")
    before = review.groups
    review.regroup()
    assert (review.groups == before).mean() > 0.98


def test_must_linked_rows_move_together(review):
    review.answer(103, 108)
    review.answer(108, 104)
    assert len(set(review.groups[[103, 104, 108]])) == 1
    change = review.label([104], "b")
    assert sorted({*change.rows} - {*change.followed}) == [103, 104, 108]
    review.answer(103, 108, same=False)  # This replaces the first answer.
    assert review.groups[103] != review.groups[108] == "b"


def test_merge_overrides_cannot_link(review):
    review.answer(103, 104, same=False)
    review.merge([review.groups[3], review.groups[4]])
    assert review.label([100], "b").rows.tolist() == [100]


def test_undo_restores_every_edit_exactly(review, blobs):
    edits = [
        lambda: review.label([103], "b"),
        lambda: review.answer(102, 104),
        lambda: review.split("a"),
        lambda: review.rename("b", "c"),
        lambda: review.merge(["c", "a"]),
        lambda: review.exclude([7]),
        lambda: review.add(blobs.sample(np.arange(40) % 2 * 6, 1)),
        lambda: review.lock("c"),
        review.regroup,
    ]
    snapshots, changes = [], []
    for edit in edits:
        snapshots.append((review.groups, review.confidence))
        changes.append(edit())
    assert review.history == [change.summary for change in changes]
    for (groups, confidence), change in zip(snapshots[::-1], changes[::-1], strict=True):
        undone = review.undo()
        assert undone.rows.tolist() == change.rows.tolist()
        assert undone.after.tolist() == change.before.tolist()
        assert review.groups.tolist() == groups.tolist()
        np.testing.assert_array_equal(review.confidence, confidence)
    with pytest.raises(ValueError, match="no edit to undo"):
        review.undo()


@pytest.mark.parametrize("blob_ids", [np.arange(300) % 5, np.full(1500, 2), np.arange(3)])
def test_batch_from_known_groups_creates_no_group(review, blobs, blob_ids):
    before = review.groups
    review.add(blobs.sample(blob_ids, 1))
    assert review.groups.tolist() == [*before, *before[blob_ids]]


def test_novel_rows_form_groups_that_next_batch_joins():
    X, digit = load_digits(return_X_y=True)
    week = np.arange(len(X)) % 3
    is_initial = (week == 0) & (digit != 6)
    review = edml.Review(
        X[is_initial], np.where(np.arange(is_initial.sum()) < 150, digit[is_initial], -1)
    )
    before = review.groups
    change = review.add(X[week == 1])
    assert review.groups[: len(before)].tolist() == before.tolist()
    is_new, new_names = ~np.isin(change.after, before), set(change.after) - set(before)
    assert is_new[digit[week == 1] == 6].mean() > 0.8
    assert is_new[digit[week == 1] != 6].mean() < 0.1
    later = review.add(X[week == 2]).after
    assert np.isin(later[digit[week == 2] == 6], list(new_names)).mean() > 0.8


def test_model_predicts_reviewed_groups(review, blobs, tmp_path):
    for _ in range(2):
        model = review.model
        assert type(model) is edml.GuidedClustering
        model.save(tmp_path / "model.edml")
        loaded = edml.load(tmp_path / "model.edml")
        names = np.array(loaded.cluster_names_)[loaded.predict(blobs.X)]
        assert (names == review.groups).mean() > 0.98
        review.merge(sorted(set(review.groups))[1:3], "joined")


def test_suggestions_skip_locked_excluded_and_labeled_rows(review, blobs):
    review.lock("a")
    review.exclude(np.flatnonzero(blobs.blob == 3))
    suggested = review.suggest_rows(5)
    assert len(suggested) == 5
    assert set(blobs.blob[suggested]) <= {2, 4}
    review.label(suggested, "b")
    assert not set(review.suggest_rows(20)) & set(suggested)
    pairs = review.suggest_pairs(5)
    assert pairs.shape == (5, 2)
    assert set(blobs.blob[pairs.ravel()]) <= {2, 4}


def test_mislabeled_row_stays_pinned_and_is_suspect(blobs):
    y = np.array(list("abcde"), object)[blobs.blob]
    y[100:], y[60] = None, "b"
    review = edml.Review(blobs.X, y)
    review.exclude([0, 1])
    assert review.groups[60] == "b"
    assert [(suspect.rows, suspect.given, suspect.suggested) for suspect in review.suspects] == [
        ((60,), "b", "a")
    ]


def test_regroup_uses_initial_constraints(blobs):
    known = [
        np.flatnonzero(np.isin(blobs.blob[:100], blob_ids)) for blob_ids in ([0, 1], [2, 3], [4])
    ]
    review = edml.Review(
        blobs.X, known_groups=iter(known), cannot_link=[(0, 2), (2, 4), (0, 4)], n_clusters=3
    )
    review.exclude([5])
    review.regroup()
    assert adjusted_rand_score(blobs.blob[6:] // 2, review.groups[6:]) > 0.95


def test_input_array_is_copied(blobs):
    X = blobs.X.copy()
    reviews = [edml.Review(data, blobs.y) for data in (X, pd.DataFrame(X, copy=False))]
    X[:] = 0
    for review in reviews:
        np.testing.assert_array_equal(review._state.space.features, blobs.X)


def test_invalid_edits_raise_and_leave_state_unchanged(review, blobs):
    review.answer(103, 108)
    review.answer(108, 113)
    review.exclude([499])
    review.lock("b")
    before = review.groups.tolist()
    for message, call in {
        "no row 500": lambda: review.label([500], "a"),
        "no row -1": lambda: review.exclude([-1]),
        "no rows were given": lambda: review.label([], "a"),
        "must be positions": lambda: review.label([0.5], "a"),
        "cannot be blank": lambda: review.label([0], " "),
        "must be text": lambda: review.label([0], None),
        "200 characters": lambda: review.rename("a", "x" * 201),
        "no group 'c'": lambda: review.lock("c"),
        "already a group 'b'": lambda: review.rename("a", "B"),
        "at least two": lambda: review.merge(["a", "a"]),
        "at least 2": lambda: review.split("a", 1),
        "only 200 rows": lambda: review.split("a", 300),
        "'b' is locked": lambda: review.label([2], "a"),
        "b' is locked": lambda: review.merge(["a", "b"]),
        "is locked": lambda: review.split("b"),
        "unlock it": lambda: review.exclude([102]),
        "two different rows": lambda: review.answer(3, 3),
        "True or False": lambda: review.answer(3, 4, "no"),
        "is excluded": lambda: review.answer(3, 499),
        "held apart": lambda: review.answer(0, 2),
        "held together": lambda: review.answer(0, 1, same=False),
        "contradicts": lambda: review.answer(103, 113, same=False),
        "has 3 features": lambda: review.add(blobs.X[:, :3]),
        "table has 2 rows": lambda: review.add(blobs.X, pd.DataFrame({"text": ["p", "q"]})),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert (review.groups.tolist(), len(review.history)) == (before, 4)
    review.unlock("b")
    assert review.label([2], "a").rows.tolist() == [2]


@pytest.mark.parametrize("rows", [2, 3, 12])
def test_minimal_tables(rows, tmp_path):
    review = edml.Review(np.arange(2.0 * rows).reshape(rows, 2) ** 2)
    review.answer(0, 1, same=False)
    review.add([[0, 1]])
    review.regroup()
    review.export(tmp_path / "r.html")
    assert review.groups[0] != review.groups[1]


def test_rows_moved_in_bulk_are_not_certain(review, blobs):
    rows = np.flatnonzero(blobs.blob == 3)
    review.move(rows[:5], "few")
    review.move(rows[5:65], "many")
    for _ in range(2):
        assert (review.confidence[rows[:5]] == 1).all()
        np.testing.assert_allclose(review.confidence[rows[5:65]], 0.8)
        records = make_row_records(review._state, rows[4:6])
        assert [record["confidence"] for record in records] == ["yours", "80%"]
        review.regroup()


def test_only_a_group_with_tested_labels_has_an_accuracy_interval(review):
    review.rename(review.groups[3], "renamed")
    for expected_names in ({"a", "b"}, {"a", "b", "renamed"}):
        state = review._state
        low, high = state.accuracy_intervals.T
        has_interval = (low < state.accuracies) & (state.accuracies < high)
        assert set(state.names[:-1][has_interval]) == expected_names
        review.regroup()
