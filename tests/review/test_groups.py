"""Parents, descriptions, exhaustive names, validation, and the labels of added rows."""

import numpy as np
import polars as pl
import pytest

import edml
from multi_label_samples import CODEBOOK, TOPICS, make_comments


def make_single_topic_comments(seed=0):
    table, is_member = make_comments(500, seed)
    rows = np.flatnonzero(is_member.sum(axis=1) == 1)
    return table[rows], TOPICS[is_member[rows].argmax(axis=1)]


def review_comments(table, y=None, **arguments):
    recipe = edml.ColumnRecipe.learn(table, text="body", encoder="tfidf")
    return edml.Review(table, y, recipe=recipe, **arguments)


def test_parents_are_edited_saved_exported_and_undone(review, tmp_path):
    review.export(tmp_path / "before.csv")
    assert "parent" not in pl.read_csv(tmp_path / "before.csv").columns
    review.save(tmp_path / "t.review")
    assert not len(review.set_parent(["a", "group 1"], "Left").rows)
    review.set_parent("b", "right")
    review.rename_parent("left", "first")
    review.set_parent("b", None)
    expected = {"a": "first", "group 1": "first", "b": None, "group 2": None}
    reopened = edml.Review.open(tmp_path / "t.review")
    assert reopened.parents == expected

    reopened.export(tmp_path / "after.csv")
    exported = pl.read_csv(tmp_path / "after.csv")
    assert exported["parent"].to_list() == [expected[name] or name for name in review.groups]
    model = reopened.model
    parents = dict(zip(model.cluster_names_, model.cluster_parents_, strict=True))
    assert parents["a"] == parents["group 1"]
    assert len(model.parent_titles_) == 3
    assert model.parent_titles_[parents["a"]] == "first"
    assert model.parent_titles_[parents["b"]] == "b"

    reopened.undo()
    assert review.parents == expected | {"b": "right"}
    review.rename_parent("right", "FIRST")
    assert review.parents["b"] == "first"
    with pytest.raises(ValueError, match="there is no parent 'right'; the parents are 'first'"):
        review.rename_parent("right", "other")
    with pytest.raises(ValueError, match="blank"):
        review.set_parent("a", " ")


def test_split_and_regroup_keep_parents(review):
    review.set_parent(["a", "b"], "named")
    review.split("a")
    assert review.parents["group 3"] == "named"
    review.regroup()
    assert review.parents["a"] == review.parents["b"] == "named"


def test_codebook_gives_parents_and_descriptions_to_the_model():
    table, _ = make_single_topic_comments()
    parents = ["money", "money", "access"]
    codebook = pl.DataFrame(
        {"name": list(CODEBOOK), "description": list(CODEBOOK.values()), "parent": parents}
    )
    review = review_comments(table, codebook=codebook, resolution=0)
    assert review.parents == dict(zip(CODEBOOK, parents, strict=True))
    review.rename("login", "accounts")
    review.set_description("accounts", "password to log in")
    actual = review.model._get_result().codebook
    assert actual.names == ["billing", "delivery", "accounts"]
    assert actual.descriptions == [CODEBOOK["billing"], CODEBOOK["delivery"], "password to log in"]
    assert sorted(review.model.parent_titles_) == ["access", "money"]


def test_description_guides_regroup_after_reopening(tmp_path):
    table, topics = make_single_topic_comments()
    review = review_comments(table, codebook={"first": CODEBOOK["login"], "second": "parcel"})
    review.save(tmp_path / "t.review")
    assert (topics[review.groups == "first"] == "login").mean() > 0.8
    review.set_description("first", CODEBOOK["billing"])
    reopened = edml.Review.open(tmp_path / "t.review")
    reopened.regroup()
    assert (topics[reopened.groups == "first"] == "billing").mean() > 0.8


def test_description_needs_a_name_and_text_or_markers(review):
    with pytest.raises(ValueError, match="has no name"):
        review.set_description("group 1", "words")
    with pytest.raises(ValueError, match="needs text to compare its names with"):
        review.set_description("a", "words")
    assert not review.history


def test_exhaustive_names_dissolve_only_unnamed_groups(review, blobs, tmp_path):
    review.save(tmp_path / "t.review")
    before = review.groups
    is_named = np.isin(before, ["a", "b"])
    change = review.set_exhaustive()
    np.testing.assert_array_equal(change.rows, np.flatnonzero(~is_named))
    assert set(review.groups) == {"a", "b"}

    reopened = edml.Review.open(tmp_path / "t.review")
    reopened.add(blobs.sample(np.full(40, 6), 1))
    reopened.regroup()
    assert set(reopened.groups) == {"a", "b"}
    assert not len(reopened.set_exhaustive(False).rows)
    reopened.regroup()
    assert {"a", "b"} <= set(reopened.groups)
    for _ in range(5):
        reopened.undo()
    np.testing.assert_array_equal(reopened.groups, before)


def test_discovery_resumes_after_a_start_with_resolution_zero(blobs):
    review = edml.Review(blobs.X, blobs.y, resolution=0)
    assert set(review.groups) == {"a", "b"}
    review.set_exhaustive(False)
    review.regroup()
    assert len(set(review.groups)) > 2


def test_number_of_clusters_outweighs_resolution_zero(blobs):
    review = edml.Review(blobs.X, blobs.y, n_clusters=4, resolution=0)
    review.regroup()
    assert len(set(review.groups)) == 4


def test_exhaustive_names_keep_locked_groups_and_need_a_name(review, blobs):
    review.lock("group 1")
    locked_rows = review.groups == "group 1"
    review.set_exhaustive()
    np.testing.assert_array_equal(review.groups == "group 1", locked_rows)
    assert "group 2" not in review.groups
    with pytest.raises(ValueError, match="no group has a name"):
        edml.Review(blobs.X).set_exhaustive()


def test_validation_counts_only_the_users_labels(blobs):
    assert edml.Review(blobs.X).validate() is None
    review = edml.Review(blobs.X, blobs.y, random_state=0)
    expected = edml.GuidedClustering(random_state=0).validate(blobs.X, blobs.y)
    assert review.validate() == expected
    review.rename("group 1", "c")  # It pins exemplars.
    assert review.validate().n_held_out == expected.n_held_out
    review.label([100, 101], "a")
    assert review.validate().n_held_out == expected.n_held_out + 2


@pytest.mark.parametrize(("first", "second"), [(False, True), (True, False)])
def test_answer_that_contradicts_an_earlier_one_through_labels_is_refused(review, first, second):
    review.answer(33, 0, first)  # Rows 0 and 5 have the label "a".
    before = review.groups
    with pytest.raises(ValueError, match="earlier answer"):
        review.answer(33, 5, second)
    np.testing.assert_array_equal(review.groups, before)
    assert len(review.history) == 1


def test_answers_cannot_link_a_row_to_two_labels(review):
    review.answer(33, 0)
    with pytest.raises(ValueError, match="earlier answer"):
        review.answer(33, 2)


def test_batches_are_corrected_in_edits_additions_and_exports(blobs, tmp_path):
    def sample(batch_count, seed):
        blob, batch = np.arange(300) % 3, np.arange(300) * batch_count // 300
        return blobs.sample(blob, seed) + 15 * np.eye(8)[5 + batch], blob, batch

    X, blob, batch = sample(2, 0)
    names = np.array(["a", "b", "c"], object)
    review = edml.Review(X, np.where(np.arange(300) < 15, names[blob], None), batch=batch)
    np.testing.assert_array_equal(review.groups, names[blob])
    review.save(tmp_path / "t.review")
    review = edml.Review.open(tmp_path / "t.review")
    new_X, new_blob, new_batch = sample(3, 1)
    review.add(new_X, batch=new_batch)
    np.testing.assert_array_equal(review.groups[300:], names[new_blob])
    review.merge(["b", "c"])
    review.regroup()
    expected = np.array(["a", "b", "b"])[np.r_[blob, new_blob]]
    np.testing.assert_array_equal(review.groups, expected)
    np.testing.assert_array_equal(review.model.predict_names(X, batch=batch), expected[:300])
    review.export(tmp_path / "report.html")
    assert "Regrouped" in (tmp_path / "report.html").read_text()


def test_added_rows_get_the_models_prediction_unless_their_neighbors_were_edited():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    y = np.where(np.arange(600) < 60, X[:600, 0] + rng.normal(0, 0.3, 600) > 0, -1)
    review = edml.Review(X[:600], y, resolution=0)
    probabilities = review.model.predict_proba(X[600:])
    review.add(X[600:])
    assert np.median(abs(review.confidence[600:] - probabilities.max(axis=1))) < 0.002
    assert (review.groups[600:] == probabilities.argmax(axis=1).astype(str)).mean() > 0.98
    review.undo()
    review.move(X[:600, 0] > 1, "far")
    review.add(X[600:])
    assert set(review.groups[600:][X[600:, 0] > 1.4]) == {"far"}
    assert "far" not in review.groups[600:][X[600:, 0] < 0.3]


def test_refits_use_the_names_of_the_first_labels_after_reopening(tmp_path):
    table, topics = make_single_topic_comments()
    y = [CODEBOOK[topic] for topic in topics[:30]] + [None] * (len(topics) - 30)
    recipe = edml.ColumnRecipe.learn(table, text="body", encoder="tfidf")
    edml.Review(table, y, recipe=recipe).save(tmp_path / "t.review")
    review = edml.Review.open(tmp_path / "t.review")
    expected = review.confidence
    review.regroup()
    np.testing.assert_array_equal(review.confidence, expected)


def test_entry_without_a_parent_stays_at_the_top_level():
    table, _ = make_single_topic_comments()
    parents = ["money", None, None]
    codebook = pl.DataFrame(
        {"name": list(CODEBOOK), "description": list(CODEBOOK.values()), "parent": parents}
    )
    review = review_comments(table, codebook=codebook, resolution=0)
    assert review.parents == dict(zip(CODEBOOK, parents, strict=True))
    assert sorted(review.model.parent_titles_) == ["delivery", "login", "money"]
