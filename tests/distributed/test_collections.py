import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone

import edml

LEARNERS = [
    edml.GuidedClustering(3, random_state=0),
    edml.EDML(max_generations=3, random_state=0),
    edml.KernelEDML(kernel="rbf", max_generations=2, random_state=0),
    edml.DirectedKMeans(3, random_state=0),
]


def make_labeled_blobs(n_rows, n_labels=60):
    rng = np.random.default_rng(0)
    true_labels = np.arange(n_rows) % 3
    X = rng.normal(size=(n_rows, 4)) + 8 * np.eye(4)[true_labels]
    y = np.full(n_rows, -1)
    labeled_rows = rng.choice(n_rows, n_labels, replace=False)
    y[labeled_rows] = true_labels[labeled_rows]
    return X, y, true_labels


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_dask_array_matches_local_result_lazily(learner, tmp_path):
    X, y, _ = make_labeled_blobs(300)
    lazy_X = da.from_array(X, chunks=((100, 0, 200), 2))
    local, lazy = clone(learner).fit(X, y), clone(learner).fit(lazy_X, da.from_array(y, chunks=70))

    assert isinstance(lazy.labels_, da.Array)
    np.testing.assert_array_equal(lazy.labels_.compute(), local.labels_)
    for method in ("predict", "predict_proba", "transform"):
        result, expected = getattr(lazy, method)(lazy_X), getattr(local, method)(X)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(result.compute(), expected)
    lazy.save(tmp_path / "m.edml")
    loaded = edml.load(tmp_path / "m.edml")
    assert not hasattr(loaded, "labels_")
    np.testing.assert_array_equal(loaded.predict(X), local.labels_)


def test_dask_frame_with_label_column_matches_local_result():
    X, y, _ = make_labeled_blobs(300)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(town=["Oslo", "Lima"] * 150)
    names = pd.Series(y).map({0: "p", 1: "q", 2: "r"})
    local = clone(LEARNERS[1]).fit(frame, names)
    table = dd.from_pandas(frame.assign(kind=names), npartitions=4)
    lazy = clone(LEARNERS[1]).fit(table, "kind")

    assert lazy.cluster_names_ == local.cluster_names_
    np.testing.assert_array_equal(lazy.labels_.compute(), local.labels_)
    np.testing.assert_array_equal(lazy.micro_labels_.compute(), local.micro_labels_)
    np.testing.assert_array_equal(lazy.transform(table).compute(), local.transform(frame))


def test_sample_includes_all_labels_for_any_chunking():
    X, y, true_labels = make_labeled_blobs(300_000)
    mislabeled_row = np.flatnonzero(y >= 0)[-1]
    y[mislabeled_row] = (y[mislabeled_row] + 1) % 3
    first, second = (
        clone(LEARNERS[0]).fit(da.from_array(X, (rows, 4)), y) for rows in (70_000, 200_000)
    )

    assert len(first.sample_rows_) < 101_000
    assert np.isin(np.flatnonzero(y >= 0), first.sample_rows_).all()
    np.testing.assert_array_equal(first.labels_.compute(), second.labels_.compute())
    assert (first.labels_.compute() == true_labels).mean() > 0.99
    assert first.suspects_[0].rows == (mislabeled_row,)
    assert np.isin(first.suggest_rows(10), first.sample_rows_).all()


def test_lazy_prediction_is_unaffected_by_refit():
    X, y, _ = make_labeled_blobs(300)
    learner = clone(LEARNERS[3]).fit(X, y)
    lazy, expected = learner.predict(da.from_array(X)), learner.labels_
    learner.set_params(n_clusters=2).fit(-X, y)
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_invalid_supervision_is_rejected():
    X, y, _ = make_labeled_blobs(300)
    with pytest.raises(ValueError, match="column of labels"):
        edml.EDML().fit(da.from_array(X), must_link=[(0, 1)])
    with pytest.raises(ValueError, match="y has 299 rows"):
        edml.EDML().fit(da.from_array(X), y[1:])


def make_mixed_frame():
    X, y, true_labels = make_labeled_blobs(300)
    return pd.DataFrame(
        {
            "grade": pd.Categorical(np.sort(true_labels) * 10),
            "arrays": list(X[:, :2].round(3)),
            "lists": [list(row) for row in X[:, 2:]],
            "tags": [["a", "b"], ["b"], ["c", "a"]] * 100,
            "kind": [-1 if code < 0 else "pqr"[code] for code in y],
        }
    )


@pytest.mark.parametrize("known_categories", [True, False])
def test_categories_missing_labels_and_vectors_match_local_frame(known_categories):
    frame = make_mixed_frame()
    table = dd.from_pandas(frame, npartitions=4)
    if not known_categories:
        table["grade"] = table["grade"].astype(int).astype("category")
    local = clone(LEARNERS[3]).fit(frame.drop(columns="kind"), frame["kind"])
    lazy = clone(LEARNERS[3]).fit(table, "kind")

    assert lazy.classes_.tolist() == ["p", "q", "r"]
    assert lazy.recipe_.feature_names == local.recipe_.feature_names
    np.testing.assert_array_equal(lazy.transform(table).compute(), local.transform(frame))
    np.testing.assert_array_equal(local.predict(table).compute(), local.labels_)


def test_truncated_vector_strings_are_rejected():
    frame = pd.DataFrame({"v": list(np.random.default_rng(0).normal(size=(20, 1500)))})
    with pytest.raises(ValueError, match="convert-string"):
        edml.DirectedKMeans(2).fit(dd.from_pandas(frame, npartitions=2), [0, 1] * 10)


def test_in_memory_labels_keep_missing_values_and_index():
    X, y, _ = make_labeled_blobs(300)
    frame = pd.DataFrame(X, columns=list("abcd"))
    names = pd.Series(y).map({0: "p", 1: "q", 2: "r"}).astype("category")
    for labels in (names, pa.chunked_array([pa.array(names)]), np.ma.masked_less(y + 1, 1)):
        assert len(clone(LEARNERS[3]).fit(dd.from_pandas(frame, 3), labels).classes_) == 3
    with pytest.raises(ValueError, match="index of y"):
        clone(LEARNERS[3]).fit(dd.from_pandas(frame, 3), names[::-1])
