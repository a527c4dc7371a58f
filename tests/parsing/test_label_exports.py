"""Labels as tools export them: lists of one name, and "Unknown" for an unlabelled row."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import edml
from edml.exceptions import LabelWarning
from edml.parsing.label_arrays import ResolvedLabels, encode_labels
from edml.parsing.label_markers import MarkerCounts
from edml.parsing.labels import compute_label_mask, count_cell_markers, parse_label_column
from edml.preprocessing.label_leakage import find_label_columns
from samples import make_blobs

X, TRUE_LABELS = make_blobs(240, 3)
FEATURES = pd.DataFrame(X, columns=list("abc"))
CLASS_NAMES = ["ant, red", "bee's", "caf\u00e9"]
NAMES = [CLASS_NAMES[code] if row % 4 == 0 else None for row, code in enumerate(TRUE_LABELS)]
LISTS = [[name] if name else [] for name in NAMES]
UNKNOWN_NAMES = [name or "Unknown" for name in NAMES]
COLUMN_CONVERTERS = {
    "Polars": pl.Series,
    "Polars with nulls": lambda lists: pl.Series([items or None for items in lists]),
    "Python text": lambda lists: pl.Series([str(items) if items else None for items in lists]),
    "JSON text": lambda lists: pl.Series(map(json.dumps, lists)),
    "NumPy text": lambda lists: pl.Series([str(np.array(items)) for items in lists]),
}
CONVERTERS = COLUMN_CONVERTERS | {
    "list": list,
    "object array": lambda lists: np.fromiter(map(np.array, lists), object),
    "pandas": pd.Series,
    "Arrow": pa.array,
    "Arrow in pandas": lambda lists: pd.Series(lists, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
}


def decode_labels(y):
    codes, classes = encode_labels(y)
    return [classes[code] if code >= 0 else None for code in codes]


@pytest.mark.parametrize("converter", CONVERTERS)
def test_lists_in_y_are_unwrapped(converter):
    convert = CONVERTERS[converter]
    assert decode_labels(convert(LISTS)) == NAMES
    assert decode_labels(convert([["a"], ["b"]])) == ["a", "b"]
    with pytest.raises(ValueError, match=r"row 2 has .a.*.b."):
        encode_labels(convert([[], ["a"], ["a", "b"], ["c", "d"]]))


@pytest.mark.parametrize("converter", COLUMN_CONVERTERS)
def test_lists_in_a_column_are_unwrapped(converter):
    convert = COLUMN_CONVERTERS[converter]
    parsed = parse_label_column(convert(LISTS))
    assert (parsed.values.to_list(), parsed.warnings) == (NAMES, [])
    assert parse_label_column(convert([[3], [], [4]])).values.to_list() == ["3", None, "4"]
    with pytest.raises(ValueError, match=r"row 3 has .a.*.b."):
        parse_label_column(convert([[], ["a"], ["a", "b"]]))


def test_bracketed_class_names_are_not_lists():
    names = ["[0, 5]", "[5, 10)", "[urgent]", "['a'] or b"]
    assert decode_labels(names) == parse_label_column(pl.Series(names)).values.to_list() == names


@pytest.mark.parametrize("cells", [LISTS, list(map(str, LISTS)), UNKNOWN_NAMES])
@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame, pa.table])
def test_source_column_of_y_is_found(cells, frame_class):
    table = frame_class({"size": X[:, 0], "kind": cells})
    corrected_names = [next(name for name in CLASS_NAMES if name != NAMES[0]), *NAMES[1:]]
    for y in table["kind"], cells, corrected_names:
        assert find_label_columns(table, y) == ["kind"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Unknown", " UNKNOWN", "a"], [None, None, "a"]),
        (["unlabelled", "Not_assigned", "a"], [None, None, "a"]),
        (["Unlabeled", "Unlabeled", "Unknown"], [None, None, "Unknown"]),
        (["Unknown", "Unknown", "a", "b"], ["Unknown", "Unknown", "a", "b"]),
        (["Unknown", "Unknown", None], ["Unknown", "Unknown", None]),
        (["['Unknown']", "['Unknown']", "[]"], ["Unknown", "Unknown", None]),
        (["unknown caller", "unknown caller", "a"], ["unknown caller", "unknown caller", "a"]),
    ],
)
def test_unknown_is_unlabelled_only_in_most_rows_without_blanks(cells, expected):
    assert decode_labels(cells) == expected
    assert parse_label_column(pl.Series(cells)).values.to_list() == expected


def test_resolved_labels_are_literal():
    names = ["unknown", "unknown", "[]"]
    assert decode_labels(ResolvedLabels(names)) == names


def test_unknown_equals_none_in_fit_score_and_validate():
    model = edml.GuidedClustering(random_state=0).fit(X, NAMES)
    with pytest.warns(LabelWarning, match="Unknown.* means unlabelled"):
        actual = edml.GuidedClustering(random_state=0).fit(X, UNKNOWN_NAMES)
    np.testing.assert_array_equal(actual.labels_, model.labels_)
    for method in model.score, model.validate:
        with pytest.warns(LabelWarning):
            assert method(X, UNKNOWN_NAMES) == method(X, NAMES)


def test_score_keeps_a_learned_class_named_unknown():
    y = np.array(["Unknown", "a", "b"])[TRUE_LABELS]
    model = edml.GuidedClustering(random_state=0).fit(X, y)
    rows = np.flatnonzero((y == "Unknown") | (np.arange(240) < 20))
    assert model.score(X[rows], np.roll(y[rows], 1)) == pytest.approx(
        model.score(X[rows], np.roll(TRUE_LABELS[rows], 1))
    )


def test_blocks_follow_the_counts_of_the_entire_column():
    blocks = [pl.Series(["Unknown"] * 5), pl.Series(["a", "b", "Unknown"])]
    counts = sum((count_cell_markers(block, 0) for block in blocks), MarkerCounts())
    assert compute_label_mask(blocks[1], counts).to_list() == [True, True, False]
    parsed = parse_label_column(blocks[1], column_counts=counts)
    assert parsed.values.to_list() == ["a", "b", None]
    assert "Unknown" in parsed.warnings[0]
    assert compute_label_mask(blocks[0], counts + count_cell_markers(pl.Series([""]), 8)).all()


def fit_dask_frame(cells):
    table = dd.from_pandas(FEATURES.assign(kind=cells), npartitions=4)
    return edml.GuidedClustering(random_state=0).fit(table, "kind")


def test_dask_decides_on_the_entire_column(monkeypatch):
    monkeypatch.setattr("edml.distributed.sampling._MAX_SAMPLE_ROWS", 60)
    monkeypatch.setattr("edml.distributed.sampling._MIN_SAMPLE_ROWS", 60)
    names = np.array(CLASS_NAMES, object)[TRUE_LABELS]
    with pytest.warns(LabelWarning, match="Unknown"):
        model = fit_dask_frame(np.where(np.arange(240) < 55, names, "Unknown"))
    assert list(model.classes_) == CLASS_NAMES
    assert set(range(55)) <= set(model.sample_rows_)
    unsampled_row = min(set(range(55, 240)) - set(model.sample_rows_))
    cells = np.where(np.arange(240) < 55, names, "Unknown")
    cells[unsampled_row] = None
    assert "Unknown" in fit_dask_frame(cells).classes_


def test_dask_unwraps_lists_and_reports_the_row_in_the_table():
    assert list(fit_dask_frame(LISTS).classes_) == CLASS_NAMES
    with pytest.raises(ValueError, match="row 239 has"):
        fit_dask_frame([*LISTS[:-1], ["a", "b"]])
