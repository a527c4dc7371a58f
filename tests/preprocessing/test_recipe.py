import json
import multiprocessing
import os
import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from edml.parsing.frame_adapter import is_frame
from edml.tables.columns import ColumnRecipe

N_ROWS = 200


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return {
        "n": list(range(N_ROWS)),
        "code": [f"{i:05d}" for i in rng.permutation(90_000)[:N_ROWS]],
        "age": rng.integers(18, 80, N_ROWS).tolist(),
        "height": [None, *rng.normal(170, 9, N_ROWS - 1).tolist()],
        "weight": [
            "n/a",
            *(f"{weight:.1f}".replace(".", ",") for weight in rng.normal(70, 9, N_ROWS - 1)),
        ],
        "city": ["Atlantis", *rng.choice(["Oslo", "oslo ", "Rome", "Lima"], N_ROWS - 1).tolist()],
        "member": rng.choice(["yes", "no"], N_ROWS).tolist(),
        "joined": [f"2024-{month:02d}-15" for month in rng.integers(1, 13, N_ROWS)],
        "remark": [f"said that {i} things were good" for i in range(N_ROWS)],
        "planet": ["Earth"] * N_ROWS,
    }


def encode_by_name(recipe, frame):
    return dict(zip(recipe.feature_names, recipe.encode(frame).T, strict=True))


@pytest.mark.parametrize(
    "make_frame", [pd.DataFrame, pl.DataFrame, lambda columns: pl.DataFrame(columns).to_arrow()]
)
def test_column_kinds_are_inferred_and_encoded(people, make_frame):
    frame = make_frame(people)
    recipe = ColumnRecipe.learn(frame)
    features = encode_by_name(recipe, frame)

    assert is_frame(frame)
    assert recipe.columns == list(people)
    assert recipe.left_out == {
        "n": "an id or row number",
        "code": "an id or name",
        "remark": "free text",
        "planet": "constant",
    }
    assert features["age"].tolist() == people["age"]
    assert features["height"][0] == np.median(people["height"][1:])
    assert features["weight"][1] == float(people["weight"][1].replace(",", "."))
    assert (
        features["joined"][0] == (date.fromisoformat(people["joined"][0]) - date(1970, 1, 1)).days
    )
    [oslo_indicator] = (values for name, values in features.items() if name.lower() == "city=oslo")
    assert oslo_indicator.tolist() == [city.strip().lower() == "oslo" for city in people["city"]]
    sources = [recipe.columns[source] for source in recipe.feature_sources]
    assert sources == ["age", "height", "weight", "city", "city", "city", "member", "joined"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_frame_is_encoded_without_copy(dtype):
    X = np.random.default_rng(0).normal(size=(50, 4)).astype(dtype)
    frame = pd.DataFrame(X, copy=False)
    encoded = ColumnRecipe.learn(frame).encode(frame)
    np.testing.assert_array_equal(encoded, X, strict=True)
    assert np.shares_memory(encoded, X)


def test_columns_are_matched_by_name(people):
    frame = pd.DataFrame(people)
    recipe = ColumnRecipe.learn(frame)
    reordered = frame.iloc[:, ::-1].drop(columns="remark").rename(columns={"age": " AGE"})
    np.testing.assert_array_equal(recipe.encode(reordered), recipe.encode(frame))
    with pytest.raises(ValueError, match="no column 'height'"):
        recipe.encode(frame.drop(columns="height"))


def test_single_row_encoding_matches_batch_encoding(people):
    frame = pl.DataFrame(people)
    recipe = ColumnRecipe.learn(frame)
    row_by_row = np.vstack([recipe.encode(frame[row : row + 1]) for row in range(10)])
    np.testing.assert_array_equal(row_by_row, recipe.encode(frame)[:10])


def test_unseen_category_matches_no_level(people):
    frame = pl.DataFrame(people)
    recipe = ColumnRecipe.learn(frame)
    features = encode_by_name(
        recipe, frame[:1].with_columns(city=pl.lit("Mu"), member=pl.lit("maybe"))
    )
    assert [
        column[0] for name, column in features.items() if name.startswith(("city", "member"))
    ] == [
        0,
        0,
        0,
        0.5,
    ]


def test_kind_mismatch_error_names_the_column(people):
    frame = pl.DataFrame(people)
    with pytest.raises(ValueError, match="'age' held a number"):
        ColumnRecipe.learn(frame).encode(frame.with_columns(age="remark"))


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("x", np.random.default_rng(0).permutation(N_ROWS) + 1000, False),
        ("x", np.sort(np.random.default_rng(0).choice(3 * N_ROWS, N_ROWS, replace=False)), False),
        ("order_id", np.random.default_rng(0).choice(10**9, N_ROWS), False),
        ("Unnamed: 0", np.arange(N_ROWS) * 1000, False),
        ("income", np.sort(np.random.default_rng(0).choice(10**6, N_ROWS, replace=False)), True),
        ("paid", np.random.default_rng(0).choice(10**6, N_ROWS), True),
        ("number", np.random.default_rng(0).integers(0, 9, N_ROWS), True),
    ],
)
def test_ids_are_distinguished_from_measurements(name, values, is_used):
    frame = pl.DataFrame({name: values, "other": np.linspace(0, 1, N_ROWS)})
    assert (name in ColumnRecipe.learn(frame).feature_names) == is_used


def test_repeated_id_is_categorical():
    frame = pl.DataFrame({"store_id": [7, 12, 30] * 10})
    recipe = ColumnRecipe.learn(frame)
    assert sorted(recipe.feature_names) == ["store_id=12", "store_id=30", "store_id=7"]
    string_frame = pl.DataFrame({"store_id": ["007", "12.0", "30"] * 10})
    np.testing.assert_array_equal(recipe.encode(string_frame), recipe.encode(frame))


def test_columns_and_ignore_override_inference(people):
    frame = pl.DataFrame(people)
    assert ColumnRecipe.learn(frame, columns=["n", "age"]).feature_names == ["n", "age"]
    assert "age" not in ColumnRecipe.learn(frame, ignore=["age"]).feature_names
    with pytest.raises(ValueError, match="did you mean 'height'"):
        ColumnRecipe.learn(frame, ignore=["heigth"])


def test_column_that_varies_only_outside_the_sample_is_used():
    rare = np.zeros(100_000)
    rare[77_777] = 2.5
    assert ColumnRecipe.learn(pl.DataFrame({"rare": rare})).feature_names == ["rare"]


@pytest.mark.parametrize(
    "make_frame",
    [
        lambda X: pd.DataFrame({"v": list(X)}),
        lambda X: pl.DataFrame({"v": X}),
        lambda X: pl.DataFrame({"v": [str(row) for row in X.tolist()]}),
    ],
)
def test_vector_column_is_encoded_and_its_length_is_checked(make_frame):
    X = np.random.default_rng(0).normal(size=(20, 5))
    recipe = ColumnRecipe.learn(make_frame(X))
    np.testing.assert_array_equal(recipe.encode(make_frame(X)), X)
    with pytest.raises(ValueError, match="length 4"):
        recipe.encode(make_frame(X[:, :4]))


def test_pandas_extension_dtypes_are_encoded():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, 3], dtype="Int64"),
            "grade": pd.Categorical([1, 1, 2, 2]),
            "at": pd.to_datetime(["1970-01-02 01:00+01:00", None, "1970-01-04 01:00+01:00", None]),
            "took": pd.to_timedelta([1, 2, 3, 4], unit="h"),
            "mixed": [1.5, "2.5", None, 4],
            "*": [True, False, True, True],
        }
    )
    expected = [
        [1, 3, 3, 3],
        [1, 1, 0, 0],
        [1, 3, 3, 3],
        [1, 2, 3, 4],
        [1.5, 2.5, 2.5, 4],
        [1, 0, 1, 1],
    ]
    assert ColumnRecipe.learn(frame).encode(frame).T.tolist() == expected


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"a": [1.5, np.inf, 2]}), "'a' holds infinity in row 2"),
        (pd.DataFrame([[1.5, 2], [2.5, 3]], columns=["a", "a"]), "more than one column"),
        (pd.DataFrame({"a": [1.5, 1.5]}), "no column is left"),
        (pd.DataFrame({"a": []}), "no rows"),
    ],
)
def test_invalid_frames_are_rejected(frame, message):
    with pytest.raises(ValueError, match=message):
        ColumnRecipe.learn(frame).encode(frame)


def test_recipe_round_trips_through_json_and_pickle(people):
    recipe = ColumnRecipe.learn(pl.DataFrame(people))
    assert ColumnRecipe.from_dict(json.loads(json.dumps(recipe.to_dict()))) == recipe
    assert pickle.loads(pickle.dumps(recipe)) == recipe


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_does_not_deadlock(people):
    frame = pd.concat([pd.DataFrame(people)] * 30)
    recipe = ColumnRecipe.learn(frame)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(ColumnRecipe.learn, [frame]).get(60) == recipe
        assert pool.apply_async(ColumnRecipe.from_dict, [recipe.to_dict()]).get(60) == recipe
        with pytest.raises(ValueError, match="'age' held a number"):
            pool.apply_async(recipe.encode, [frame.assign(age=frame["remark"])]).get(60)
        encoded = pool.apply_async(recipe.encode, [frame.rename(columns=str.upper)]).get(60)
    np.testing.assert_array_equal(encoded, recipe.encode(frame))


RECIPE_VERSION_1 = {
    "version": 1,
    "decimal": ",",
    "day_first": True,
    "columns": [
        {"name": "id", "kind": "left_out", "reason": "an id"},
        {"name": "size", "kind": "number", "fill": [4.0]},
        {"name": "day", "kind": "date", "fill": [10.0]},
        {"name": "hue", "kind": "category", "levels": ["Red", "Blue", ""]},
        {"name": "v", "kind": "vector", "fill": [7.0, 8.0]},
    ],
}


def test_recipe_version_1_is_backward_compatible():
    frame = pl.DataFrame(
        {
            "size": ["1,250", None],
            "day": ["01/02/1970", None],
            "hue": ["RED", None],
            "v": [[1, 2], None],
        }
    )
    encoded = ColumnRecipe.from_dict(RECIPE_VERSION_1).encode(frame)
    assert encoded.tolist() == [[1.25, 31, 1, 0, 0, 1, 2], [4, 10, 0, 0, 1, 7, 8]]


@pytest.mark.parametrize(
    "overrides",
    [
        {"version": 4},
        {"decimal": ";"},
        {"columns": []},
        {"columns": [3]},
        {"columns": [{"name": "a", "kind": "code"}]},
        {"columns": [{"name": "a", "kind": "number", "fill": [float("nan")]}]},
        {"columns": [{"name": "a", "kind": "category", "levels": ["x", "X"]}]},
        {"columns": RECIPE_VERSION_1["columns"] * 2},
    ],
)
def test_malformed_recipe_is_rejected(overrides):
    with pytest.raises(ValueError, match=r"recipe|decimal mark"):
        ColumnRecipe.from_dict(RECIPE_VERSION_1 | overrides)
