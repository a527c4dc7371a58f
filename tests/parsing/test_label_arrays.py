"""Parsing of `y`, detection of label leakage, and the warnings of `fit` about its inputs."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import edml
from edml.parsing.label_arrays import encode_labels
from edml.preprocessing.label_leakage import find_label_columns
from edml.tables.columns import ColumnRecipe
from samples import make_blobs

X, TRUE_LABELS = make_blobs(240, 3)
CLASS_NAMES = np.array(["ant", "bee", "cat"], object)[TRUE_LABELS]
PARTIAL_NAMES = np.where(np.arange(240) % 4 == 0, CLASS_NAMES, None)
PARTIAL_CODES = np.where(np.arange(240) % 4 == 0, TRUE_LABELS, -1)
FEATURES = pd.DataFrame(X, columns=list("abc"))
TABLE = FEATURES.assign(kind=PARTIAL_NAMES)
ARROW_TABLE = pa.Table.from_pandas(TABLE)
ignore_data_warnings = pytest.mark.filterwarnings("ignore:In X")


def fit_model(*arguments, **options):
    return edml.DirectedKMeans(3, random_state=0).fit(*arguments, **options)


LEAKAGE_CASES = {
    "an array": (TABLE, PARTIAL_NAMES),
    "a list": (pl.from_arrow(ARROW_TABLE), list(PARTIAL_NAMES)),
    "an Arrow column": (ARROW_TABLE, ARROW_TABLE["kind"]),
    "another name": (TABLE, TABLE["kind"].rename("y")),
    "numbered columns": (pd.DataFrame(X).assign(kind=PARTIAL_NAMES), TABLE["kind"]),
    "renumbered": (TABLE, PARTIAL_CODES),
    "unlabelled as -1": (
        FEATURES.assign(kind=np.where(PARTIAL_CODES < 0, np.nan, PARTIAL_CODES)),
        PARTIAL_CODES,
    ),
    "unlabelled as 0": (FEATURES.assign(kind=PARTIAL_CODES + 1), PARTIAL_CODES),
    "unlabelled as ?": (TABLE.fillna("?"), PARTIAL_NAMES),
    "some held out": (TABLE, np.where(np.arange(240) < 120, PARTIAL_NAMES, None)),
    "some added": (TABLE, np.where(np.arange(240) < 30, CLASS_NAMES, PARTIAL_NAMES)),
    "one corrected": (TABLE, ["ant" if PARTIAL_NAMES[0] != "ant" else "bee", *PARTIAL_NAMES[1:]]),
    "most masked": (FEATURES.assign(kind=CLASS_NAMES), PARTIAL_NAMES),
    "all labelled": (FEATURES.assign(kind=CLASS_NAMES), TRUE_LABELS),
}


@ignore_data_warnings
@pytest.mark.parametrize("case", LEAKAGE_CASES)
def test_label_column_is_excluded_for_any_derivation_of_y(case):
    table, y = LEAKAGE_CASES[case]
    model = fit_model(table, y)
    assert model.recipe_.left_out == {"kind": "the labels"}
    np.testing.assert_array_equal(model.labels_, fit_model(X, y).labels_)


def test_label_column_is_excluded_from_a_supplied_recipe():
    assert fit_model(
        TABLE, PARTIAL_NAMES, recipe=ColumnRecipe.learn(TABLE)
    ).recipe_.feature_names == list("abc")


@ignore_data_warnings
def test_label_column_does_not_inflate_validation_agreement():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 3))).assign(kind=PARTIAL_NAMES)
    assert edml.GuidedClustering(3, random_state=0).validate(table, PARTIAL_NAMES).agreement < 0.3


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (np.array(["x", "y", "z"])[TRUE_LABELS], PARTIAL_NAMES),
        (TRUE_LABELS, PARTIAL_CODES),
        (np.where(TRUE_LABELS == 1, 1, -1), PARTIAL_CODES),
        (np.where(np.arange(240) % 3 == 0, TRUE_LABELS, np.nan), PARTIAL_CODES),
        (np.where(np.arange(240) % 30 == 1, (TRUE_LABELS + 1) % 3, TRUE_LABELS), TRUE_LABELS),
    ],
)
def test_column_that_only_predicts_the_labels_is_kept(column, y):
    assert not fit_model(FEATURES.assign(hint=column), y).recipe_.left_out


@pytest.mark.parametrize(
    "y",
    [
        pa.array(["b", None, "a"]),
        pa.array(["b", None, "a"]).dictionary_encode(),
        pa.chunked_array(
            [pa.array(["b", None]).dictionary_encode(), pa.array(["a"]).dictionary_encode()]
        ),
        pa.table({"y": pa.array(["b", None, "a"]).dictionary_encode()}),
        pa.array([True, None, False]),
        pa.array([2**60 + 1, None, 2**60]),
        pl.Series([2**60 + 1, None, 2**60]),
        pl.Series(["b", None, "a"]),
        pl.Series([True, None, False]),
        pl.Series([2.5, None, 1.0]),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
        pd.Series(pd.cut([5, np.nan, 1], [0, 2, 9])),
    ],
)
def test_null_is_unlabeled(y):
    assert encode_labels(y)[0].tolist() == [1, -1, 0]


def test_null_and_nan_in_one_polars_series_are_both_unlabeled():
    codes, classes = encode_labels(pl.Series([None, 2.0, np.nan, 1.0, None]))
    assert (codes.tolist(), classes) == ([-1, 1, -1, 0, -1], [1, 2])


def test_y_with_a_reordered_index_raises(tmp_path):
    table, y = FEATURES.sort_values("a"), TABLE["kind"]
    model = fit_model(table, y.loc[table.index])
    assert model.score(table, y.loc[table.index].to_numpy()) == 1
    for function in (
        fit_model,
        model.score,
        edml.GuidedClustering().validate,
        lambda *arguments: edml.write_report(
            tmp_path / "r.html", model, *arguments, validate=False
        ),
    ):
        with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
            function(table, y)
    fit_model(FEATURES[100:], y[100:].reset_index(drop=True))


@pytest.mark.parametrize("missing_value", [np.nan, None])
def test_minus_one_with_missing_values_is_unlabeled_and_warns(missing_value):
    with pytest.warns(UserWarning, match="both missing values and -1"):
        model = fit_model(
            X, np.array([missing_value if code < 0 else code - 1 for code in PARTIAL_CODES])
        )
    assert model.classes_.tolist() == [0, 1]


def test_placeholder_class_in_y_warns():
    with pytest.warns(UserWarning, match=r"'\?' in y counts as a class"):
        edml.DirectedKMeans().fit(X, TABLE["kind"].fillna("?"))


def test_fit_warns_about_excluded_columns_and_imputed_cells():
    table = TABLE.assign(
        n=range(240), a=[None, *X[1:, 0]], b=["?", *X[1:, 1]], hue=["red", "blue", "?"] * 80
    )
    with pytest.warns(UserWarning, match="In X") as caught:
        fit_model(table, table["kind"])
    [warning] = caught
    assert warning.filename == __file__
    assert "kind" not in str(warning.message)
    for expected_text in (
        "n: left out (an id or row number)",
        "a: 1 gap filled with the median",
        "b: 1 cell with no number ('?')",
        "hue: 80 cells read as blank ('?')",
    ):
        assert expected_text in str(warning.message)


@pytest.mark.filterwarnings("error")
def test_clean_frame_does_not_warn():
    assert fit_model(TABLE, TABLE["kind"]).n_clusters_ == 3


def test_fit_warns_when_it_reaches_the_time_limit():
    with pytest.warns(UserWarning, match="time limit ended the fit"):
        edml.EDML(time_limit=1e-6).fit(X, PARTIAL_CODES)


@pytest.mark.parametrize("n_classes", [2, 50, 400])
def test_partly_corrected_label_column_is_detected_for_any_class_count(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=1000)
    uncorrected = np.where(np.arange(1000) % 11, y, y + 1)
    table = pd.DataFrame({"size": rng.normal(size=1000), "kind": uncorrected, "hue": y[::-1]})
    assert find_label_columns(table, pd.Series(y, name="kind")) == ["kind"]
