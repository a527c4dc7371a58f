"""Label dtypes, minimal supervision, and duplicate or contradictory constraints."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from samples import (
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    parametrize_learners,
)

X, TRUTH = make_blobs()
Y = make_partial_labels(TRUTH)
PAIRS = make_pair_constraints(TRUTH)


def encode_labels(names, missing_marker):
    return [names[label] if label >= 0 else missing_marker for label in Y]


STRING_CLASSES, INTEGER_CLASSES = ["ant", "bee", "cat"], [-7, 40, 10**12]
LABEL_ENCODINGS = {
    "text and None": (encode_labels(STRING_CLASSES, None), STRING_CLASSES),
    "text and empty": (np.array(encode_labels(STRING_CLASSES, "")), STRING_CLASSES),
    "text and -1": (encode_labels(STRING_CLASSES, -1), STRING_CLASSES),
    "text and -1, through NumPy": (np.array(encode_labels(STRING_CLASSES, -1)), STRING_CLASSES),
    "text and NaN": (encode_labels(STRING_CLASSES, np.nan), STRING_CLASSES),
    "pandas text": (pd.Series(encode_labels(STRING_CLASSES, None), dtype="string"), STRING_CLASSES),
    "pandas categories": (
        pd.Series(encode_labels(STRING_CLASSES, None), dtype="category"),
        STRING_CLASSES,
    ),
    "pandas integers": (
        pd.Series(encode_labels(INTEGER_CLASSES, None), dtype="Int64"),
        INTEGER_CLASSES,
    ),
    "Polars text": (pl.Series(encode_labels(STRING_CLASSES, None)), STRING_CLASSES),
    "Polars integers": (pl.Series(encode_labels(INTEGER_CLASSES, None)), INTEGER_CLASSES),
    "floats and NaN": (np.array(encode_labels([0.5, 1.0, 2.5], np.nan)), [0.5, 1, 2.5]),
    "non-contiguous integers": (np.array(encode_labels(INTEGER_CLASSES, -1)), INTEGER_CLASSES),
    "masked": (np.ma.array(TRUTH, mask=Y < 0), [0, 1, 2]),
    "column vector": (Y[:, None], [0, 1, 2]),
}


@parametrize_learners
def test_all_label_encodings_give_the_same_clusters(name):
    expected = make_learner(name).fit(X, Y).labels_
    for encoding, (y, names) in LABEL_ENCODINGS.items():
        model = make_learner(name).fit(X, y)
        assert model.cluster_names_ == names, encoding
        assert np.array_equal(model.labels_, expected), encoding


@parametrize_learners
def test_boolean_labels_are_preserved_as_cluster_names(name):
    table, truth = make_blobs(n_clusters=2)
    partial_labels = [None if label < 0 else bool(label) for label in make_partial_labels(truth)]
    for y in (partial_labels, truth == 1):
        model = make_learner(name).fit(table, y)
        assert [repr(label) for label in model.cluster_names_] == ["False", "True"]
        assert (model.labels_ == truth).mean() > 0.98


SUPERVISION = {
    "one row of one class": {"y": np.where(TRUTH == 2, make_partial_labels(TRUTH, 1), Y)},
    "one row of each class": {"y": make_partial_labels(TRUTH, 1)},
    "one labelled class": {"y": np.where(Y == 0, 0, -1)},
    "one labelled row": {"y": np.where(np.arange(120) == 0, 0, -1)},
    "every row": {"y": TRUTH},
    "only must-links": {"must_link": PAIRS["must_link"]},
    "only cannot-links": {"cannot_link": PAIRS["cannot_link"]},
    "contradictions": PAIRS | {"cannot_link": [*PAIRS["cannot_link"], *PAIRS["must_link"][:4]]},
    "pairs that contradict labels": {"y": Y, "must_link": PAIRS["cannot_link"][:2]},
    "repeated and reversed": {kind: [*rows, *rows, *rows[:, ::-1]] for kind, rows in PAIRS.items()},
    "self pairs": {kind: [*rows, (3, 3), (9, 9)] for kind, rows in PAIRS.items()},
    "sets and degenerate groups": {
        "known_groups": [set(np.flatnonzero(TRUTH == 0)[:9]), [], [5], [6, 6]]
    },
}


@parametrize_learners
@pytest.mark.parametrize("kind", SUPERVISION)
def test_minimal_or_inconsistent_supervision_recovers_separated_clusters(name, kind):
    model = make_learner(name, n_clusters=3).fit(X, **SUPERVISION[kind])
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.85
