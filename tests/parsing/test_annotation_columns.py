"""Detection of a labelling tool's columns, which are filled only in the labelled rows."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from edml.preprocessing.label_leakage import find_annotation_columns

ROWS = np.arange(400)
IS_LABELED = ROWS % 20 == 0
ANNOTATION_COLUMNS = ["annotator", "created_at", "lead_time"]
CONVERTERS = {
    "pandas": lambda table: table,
    "nullable pandas": pd.DataFrame.convert_dtypes,
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
    "raw text": lambda table: pl.from_pandas(table).cast(pl.String).fill_null(""),
    "printed missing values": lambda table: table.astype(str),
}


def make_export(is_opened):
    rows = np.arange(len(is_opened))
    metadata = pd.DataFrame(
        {"annotator": "kim", "created_at": pd.to_datetime(rows, unit="m"), "lead_time": rows / 7}
    )
    return pd.DataFrame({"size": rows % 9}).join(metadata[is_opened])


@pytest.mark.parametrize("converter", CONVERTERS)
@pytest.mark.parametrize(
    "is_opened",
    [IS_LABELED, IS_LABELED | (ROWS < 5), IS_LABELED & (ROWS > 100)],
    ids=["exact", "opened but unlabelled", "labelled later"],
)
def test_annotation_columns_are_found(converter, is_opened):
    table = CONVERTERS[converter](make_export(is_opened))
    assert find_annotation_columns(table, IS_LABELED) == ANNOTATION_COLUMNS


@pytest.mark.parametrize("is_labeled", [ROWS % 5 > 0, np.arange(50_000) < 12])
def test_annotation_columns_are_found_at_any_label_rate(is_labeled):
    assert find_annotation_columns(make_export(is_labeled), is_labeled) == ANNOTATION_COLUMNS


@pytest.mark.parametrize("is_labeled", [ROWS >= 0, ROWS < 0, ROWS > 3])
def test_nothing_is_found_without_both_labelled_and_unlabelled_rows(is_labeled):
    assert find_annotation_columns(make_export(is_labeled), is_labeled) == []


@pytest.mark.parametrize("labeled_count", [2, 6, 40, 370])
def test_sparse_features_are_kept(labeled_count):
    is_filled = np.random.default_rng(0).random((400, 1000)) < np.geomspace(0.002, 0.9, 1000)
    table = pd.DataFrame(np.where(is_filled, 1.0, np.nan))
    assert find_annotation_columns(table, labeled_count > ROWS) == []


def test_feature_of_the_only_labelled_class_is_kept():
    assert find_annotation_columns(make_export(ROWS % 5 == 0), IS_LABELED) == []


def test_features_are_kept_if_the_unlabelled_rows_are_empty():
    assert find_annotation_columns(make_export(IS_LABELED)[ANNOTATION_COLUMNS], IS_LABELED) == []
