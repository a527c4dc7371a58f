"""Reviews in which a row may be in several groups."""

import numpy as np
import polars as pl
import pytest

import edml
from multi_label_samples import (
    CODEBOOK,
    NAMES,
    TOPICS,
    make_comments,
    make_logistic_table,
    to_label_lists,
)

X, IS_MEMBER, _ = make_logistic_table()


@pytest.fixture
def review():
    return edml.Review(X, to_label_lists(IS_MEMBER, 100), multi_label=True, resolution=0)


def get_mask(review, name):
    return np.array([name in (names or ()) for names in review.groups])


def test_review_starts_from_the_fit_with_its_labels_pinned(review):
    y = to_label_lists(IS_MEMBER, 100)
    model = edml.GuidedClustering(multi_label=True, resolution=0, random_state=0).fit(X, y)
    assert review.groups.tolist() == y[:100] + model.predict_name_lists(X)[100:].tolist()
    memberships = model.predict_membership(X)[100:]
    assert review.memberships.columns == NAMES.tolist()
    np.testing.assert_allclose(review.memberships.to_numpy()[100:], memberships, atol=1e-6)
    expected = np.maximum(memberships, 1 - memberships).prod(axis=1)
    np.testing.assert_allclose(review.confidence, np.r_[np.ones(100), expected], atol=1e-5)


def test_membership_edits_change_one_group_and_survive_regroup(review, tmp_path):
    review.save(tmp_path / "t.review")
    initial = review.groups.tolist()
    row = 100 + initial[100:].index(["a"])
    change = review.add_to_group([row], "B")
    assert (change.rows.tolist(), change.moves) == ([row], [("a", "a;b", 1)])
    assert review.remove_from_group([row], "a").moves == [("a;b", "b", 1)]
    assert review.remove_from_group([row], "b").moves == [("b", "(none)", 1)]
    review.add_to_group([row], "c")
    review.label([300], ["a", "new"])
    review.label([301], [])
    assert review.groups[row] == ["c"]

    reopened = edml.Review.open(tmp_path / "t.review")
    assert reopened.groups.tolist() == review.groups.tolist()
    reopened.regroup()
    assert reopened.groups[[row, 300, 301]].tolist() == [["c"], ["a", "new"], []]
    while reopened.history:
        reopened.undo()
    assert reopened.groups.tolist() == initial


def test_bulk_additions_are_not_certain_and_do_not_inflate_a_group():
    y = to_label_lists(IS_MEMBER[:, :2], 20, NAMES[:2])
    review = edml.Review(X, y, multi_label=True, resolution=0)
    rows = 20 + np.flatnonzero(X[20:, 5] > 1)[:60]
    review.add_to_group(rows, "high")
    np.testing.assert_allclose(review.memberships["high"].to_numpy()[rows], 0.8)
    review.regroup()
    is_high = get_mask(review, "high")
    assert is_high[rows].all()
    assert is_high.sum() > len(rows)
    assert (X[is_high, 5] > 0.5).mean() > 0.9


def test_merge_is_a_union_and_split_is_a_partition(review):
    is_a, is_b, is_c = (get_mask(review, name) for name in NAMES)
    review.merge(["a", "b"], "either")
    np.testing.assert_array_equal(get_mask(review, "either"), is_a | is_b)
    review.split("either")
    first, second = get_mask(review, "either"), get_mask(review, "group 1")
    np.testing.assert_array_equal(first ^ second, is_a | is_b)
    assert second.any()
    assert not second[:100].any()
    np.testing.assert_array_equal(get_mask(review, "c"), is_c)
    review.set_exhaustive(True)
    assert review.memberships.columns == ["either", "c"]


def test_locked_group_keeps_its_rows(review):
    is_a = get_mask(review, "a")
    row = np.flatnonzero(is_a)[-1]
    review.lock("a")
    for edit in (review.exclude, lambda rows: review.label(rows, "b")):
        with pytest.raises(ValueError, match="'a' is locked"):
            edit([row])
    with pytest.raises(ValueError, match="'a' is locked"):
        review.remove_from_group([row], "a")
    review.label(np.flatnonzero(~is_a)[100:115], ["b"])
    review.regroup()
    np.testing.assert_array_equal(get_mask(review, "a"), is_a)


def test_export_has_the_command_lines_columns(review, tmp_path):
    review.label([200], ["b", "c"])
    review.label([201], "(none)")
    review.exclude([202])
    assert review.groups[202] is None
    review.export(tmp_path / "t.csv")
    exported = pl.read_csv(tmp_path / "t.csv")[200:203].select("cluster", "confidence", "clusters")
    assert exported.rows() == [("b", 1, "b;c"), ("(none)", 1, "(none)"), (None, None, None)]
    review.add_to_group([202], "a")
    assert "a" in review.groups[202]


def test_unavailable_edits_name_their_cause(review):
    with pytest.raises(ValueError, match="takes no pairs"):
        review.answer(0, 1)
    with pytest.raises(ValueError, match="only lists the rows that are in no group"):
        review.rename("(none)", "other")
    with pytest.raises(ValueError, match="means no group"):
        review.rename("a", "(None)")
    with pytest.raises(ValueError, match="needs a review with `multi_label=True`"):
        edml.Review(X).add_to_group([0], "a")


def test_texts_are_added_and_modelled_under_their_reviewed_names(tmp_path):
    table, is_member = make_comments(300)
    recipe = edml.ColumnRecipe.learn(table, text="body", encoder="tfidf")
    y = to_label_lists(is_member[:200], 60, TOPICS)
    edml.Review(table[:200], y, codebook=CODEBOOK, recipe=recipe, multi_label=True).save(
        tmp_path / "t.review"
    )
    review = edml.Review.open(tmp_path / "t.review")
    assert review.validate().agreement > 0.8
    review.rename("login", "access")
    before = review.groups.tolist()
    review.add(table[200:])
    assert review.groups[:200].tolist() == before
    assert (get_mask(review, "access") == is_member[:, 2])[200:].mean() > 0.95

    review.export(tmp_path / "t.edml")
    predicted = edml.load(tmp_path / "t.edml").predict_name_lists(table)
    assert (np.array(["access" in names for names in predicted]) == is_member[:, 2]).mean() > 0.95
    review.export(tmp_path / "t.html")
    assert "access" in (tmp_path / "t.html").read_text()
