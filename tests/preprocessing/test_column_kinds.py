"""Encoding of high-cardinality categories, rare levels, tags, units and pandas extension types."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import edml
from edml.cli import main
from edml.parsing.type_inference import ColumnParser
from edml.tables.columns import ColumnRecipe
from samples import make_blobs, make_learner, make_partial_labels, parametrize_learners

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def encode_by_name(frame):
    recipe = ColumnRecipe.learn(frame)
    return dict(zip(recipe.feature_names, recipe.encode(frame).T.tolist(), strict=True))


@pytest.mark.parametrize("n_levels", [60, 400])
def test_high_cardinality_category_is_one_hot_encoded(n_levels):
    levels = np.arange(10 * n_levels) % n_levels
    features = encode_by_name(pl.DataFrame({"item": [f"item {level}" for level in levels]}))
    assert features == {
        f"item=item {level}": (levels == level).tolist() for level in range(n_levels)
    }


def test_rare_level_is_kept_regardless_of_row_positions():
    cells = np.array(["none", "almond"] * 25_000, object)
    cells[[11, 25_000, 49_999]], cells[7] = "musty", "slip"
    features = encode_by_name(pd.DataFrame({"odour": cells}))
    assert features["odour=musty"] == (cells == "musty").tolist()
    assert len(features) == 3
    assert encode_by_name(pd.DataFrame({"a": cells == "musty"}).replace({True: "y", False: "n"}))


@parametrize_learners
def test_informative_rare_level_determines_the_class(name):
    rng = np.random.default_rng(0)
    odor = rng.choice(["none", "almond", "foul", "musty"], 3000, p=[0.3, 0.29, 0.4, 0.01])
    true_labels = np.where(np.isin(odor, ["foul", "musty"]), "poisonous", "edible")
    table = pd.DataFrame({"odour": odor, "size": rng.normal(size=3000)})
    y = np.where(np.arange(3000) < 600, true_labels, None)
    model = make_learner(name, n_clusters=2).fit(table, y)
    assert "odour=musty" in model.component_names_
    if name == "GuidedClustering":  # The other learners cannot merge well-separated clusters.
        assert {model.cluster_names_[cluster] for cluster in model.labels_[odor == "musty"]} == {
            "poisonous"
        }


@pytest.mark.parametrize("name", ["EDML", "DirectedKMeans"])
def test_uninformative_rare_levels_are_dropped(name):
    X, true_labels = make_blobs(1500)
    rng, y = np.random.default_rng(1), make_partial_labels(true_labels, 30)
    table = pd.DataFrame(X).assign(
        many=[f"item {level}" for level in rng.integers(0, 100, 1500)],
        tail=rng.choice(list("abcd"), 1500, p=[0.6, 0.38, 0.01, 0.01]),
    )
    model = make_learner(name).fit(table, y)
    assert model.recipe_.feature_names == [*"0123", "tail=a"]
    assert (model.labels_ == true_labels).mean() > 0.98


def test_repeated_names_and_email_addresses_are_excluded():
    rng = np.random.default_rng(0)
    first_ids, last_ids = rng.integers(0, 60, (2, 1000))
    frame = pl.DataFrame(
        {
            "who": [
                f"Last{last_id}, First{first_id}"
                for last_id, first_id in zip(last_ids, first_ids, strict=True)
            ],
            "contact": [f"user{index}@example.org" for index in first_ids],
            "x": rng.normal(size=1000),
        }
    )
    assert ColumnRecipe.learn(frame).feature_names == ["x"]


TAGS = [["red"], ["red", "big"], ["big", "old"], ["old", "red", "big"], [], ["old"]] * 10


@pytest.mark.parametrize(
    "cells",
    [
        *([separator.join(row_tags) for row_tags in TAGS] for separator in ("|", "; ", ", ", "\n")),
        *(list(map(convert, TAGS)) for convert in (list, tuple, set, np.array, str, json.dumps)),
        [str(np.array(row_tags)) for row_tags in TAGS],
        [row_tags or None for row_tags in TAGS],
    ],
)
def test_tags_are_multi_hot_encoded(cells):
    expected = {f"t={tag}": [tag in row_tags for row_tags in TAGS] for tag in ("red", "big", "old")}
    assert encode_by_name(pd.DataFrame({"t": cells})) == expected


def test_encode_accepts_unseen_reordered_and_list_tags():
    recipe = ColumnRecipe.learn(pl.DataFrame({"t": ["|".join(row_tags) for row_tags in TAGS]}))
    assert recipe.feature_names == ["t=big", "t=old", "t=red"]
    for cells in (["RED | new|big", None], [["red", "new", "big"], []]):
        matrix, warnings = recipe.encode_with_warnings(pl.DataFrame({"t": cells}))
        assert matrix.tolist() == [[1, 0, 1], [0, 0, 0]]
        assert warnings == ["t: 1 tag too rare or new to use ('new')"]


def test_sorted_and_integer_tags_are_detected():
    tags = [sorted(row_tags) for row_tags in TAGS]
    assert len(encode_by_name(pl.DataFrame({"t": ["|".join(row_tags) for row_tags in tags]}))) == 3
    codes = [[ord(tag[0]) for tag in row_tags] for row_tags in TAGS]
    assert set(encode_by_name(pd.DataFrame({"t": codes}))) == {"t=114", "t=98", "t=111"}


def test_list_tags_can_contain_commas_and_apostrophes():
    cells = [["a, b", "it's"], ["it's"], ["c", "a, b"]] * 5
    for frame in (pd.DataFrame({"t": cells}), pl.DataFrame({"t": cells})):
        assert set(encode_by_name(frame)) == {"t=a, b", "t=it's", "t=c"}


def test_category_with_comma_is_not_split_into_tags():
    towns = ["Oslo, Norway", "Bergen, Norway", "Lima, Peru"]
    assert set(encode_by_name(pl.DataFrame({"t": towns * 9}))) == {f"t={town}" for town in towns}


@pytest.mark.parametrize(
    ("majority_unit", "other_unit", "is_same"),
    [
        ("MW", "mW", False),
        ("mPa", "MPa", False),
        ("MB", "Mb", False),
        ("mm", "mM", False),
        ("kg", "KG", True),
        ("ml", "mL", True),
    ],
)
def test_units_are_case_sensitive_where_case_changes_magnitude(majority_unit, other_unit, is_same):
    cells = pl.Series([*(f"{n} {majority_unit}" for n in range(1, 20)), f"5 {other_unit}"])
    assert ColumnParser({"x": cells}).parse("x")[-1] == (5 if is_same else None)
    levels = pl.DataFrame({"x": [f"at 5 {majority_unit}", f"at 5 {other_unit}", "off", "low"] * 5})
    assert len(encode_by_name(levels)) == (3 if is_same else 4)


def test_unit_mismatch_is_rejected(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, unit in {"old": "mW", "same": "mw", "bare": "", "new": "MW"}.items():
        pl.DataFrame({"power": [f"{n}.5 {unit}" for n in range(30)]}).write_csv(f"{name}.csv")
    assert main(["cluster", "old.csv", "--save", "m"]) == 0
    assert [main(["predict", "m", f"{name}.csv"]) for name in ("same", "bare", "new")] == [0, 0, 1]
    assert "was in mW when the model was fitted, but is now in MW" in capsys.readouterr().err
    with pytest.raises(ValueError, match="now in MW"):
        ColumnRecipe.learn(pl.read_csv("old.csv")).encode(pl.read_csv("new.csv"))


def test_level_count_is_bounded_by_row_count():
    codes = np.random.default_rng(0).integers(0, 900, (2, 200_000))
    frame = pl.DataFrame({"a": codes[0], "b": codes[1]}).select(pl.all().cast(str) + "th item")
    assert len(ColumnRecipe.learn(frame).feature_names) == 64_000_000 // 200_000


def to_epoch_days(*dates):
    return [(date.fromisoformat(iso_date) - date(1970, 1, 1)).days for iso_date in dates]


def make_period_case(frequency, *starts):
    return pd.PeriodIndex([*starts, None], freq=frequency), to_epoch_days(*starts, starts[1])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        make_period_case("M", "1969-11-01", "2020-02-01", "2021-12-01"),
        make_period_case("Q", "1969-10-01", "2020-04-01", "2021-01-01"),
        make_period_case("W", "1969-12-01", "2024-01-08", "2024-02-05"),
        make_period_case("W-TUE", "2024-01-03", "2024-01-10", "2024-02-07"),
        make_period_case("D", "2024-01-03", "2024-01-10", "2024-02-07"),
        make_period_case("h", "2024-01-03", "2024-01-10", "2024-02-07"),
        (pd.IntervalIndex.from_breaks([0, 1, 3, np.inf]), [0.5, 2, 3]),
        (pd.IntervalIndex.from_breaks([0, 1, 4], closed="left"), [0.5, 2.5]),
        (
            pd.interval_range(pd.Timestamp("2024-01-01"), periods=2),
            to_epoch_days("2024-01-01", "2024-01-02"),
        ),
        (pd.to_datetime(["1970-01-02 05:30+05:30", "1970-01-03 17:30+05:30"]), [1, 2.5]),
        (pd.array([date(1970, 1, 2), None, date(1970, 1, 4)], "date32[pyarrow]"), [1, 3, 3]),
        (pd.array([date(1970, 1, 2), None, date(1970, 1, 4)], "date64[pyarrow]"), [1, 3, 3]),
    ],
)
def test_pandas_types_encode_equally_from_pandas_arrow_and_parquet(tmp_path, column, expected):
    frame, path = pd.DataFrame({"x": column}), tmp_path / "t.parquet"
    frame.to_parquet(path)
    for table in (frame, pa.Table.from_pandas(frame), edml.read_table(path)):
        assert encode_by_name(table) == {"x": expected}


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_pandas_types_and_tags_round_trip_through_the_cli(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    columns = {
        "month": pd.period_range("2020-01", periods=60, freq="M"),
        "band": pd.interval_range(0, 60),
        "at": pd.date_range("2024-01-01 10:00+05:30", periods=60),
        "t": TAGS,
    }
    pd.DataFrame(columns).to_parquet("t.parquet")
    assert main(["cluster", "t.parquet", "-o", output, "--report", "r.html", "--save", "m"]) == 0
    assert not edml.load("m").recipe_.left_out
    written = edml.read_table(output).drop("cluster", "confidence")
    assert encode_by_name(written) == encode_by_name(pd.DataFrame(columns))


def test_recipe_version_2_is_backward_compatible():
    stored = json.loads((Path(__file__).parent / "recipe-2.json").read_text())
    recipe = ColumnRecipe.from_dict(stored)
    frame = pl.DataFrame(
        {"size": ["1,5", None], "day": ["01/02/1970", None], "hue": ["blue", "pink"]}
        | {"uses": ["Work; play", "rest"], "v": [[1, 2], None]}
    )
    assert recipe.encode(frame).tolist() == [[1.5, 31, 0, 1, 1, 1, 2], [4, 10, 0.5, 0, 0, 7, 8]]
    assert recipe.to_dict() == stored | {"version": 3}


def test_read_table_rejects_too_many_columns(tmp_path):
    np.save(tmp_path / "t.npy", np.zeros((2, 100_001), np.int8))
    with pytest.raises(ValueError, match="limit"):
        edml.read_table(tmp_path / "t.npy")


def test_recipe_version_3_is_backward_compatible():
    stored = json.loads((Path(__file__).parent / "recipe-3.json").read_text())
    recipe = ColumnRecipe.from_dict(stored)
    texts = ["<p>The parcel is late</p><p>Sent from my tablet</p>", "The parcel is late"]
    frame = pl.DataFrame({"body": texts, "trust": ["Agree", "Disagree"]})
    assert recipe.encoders[0].clean(frame["body"]).to_list() == [texts[1]] * 2
    features = recipe.display_recipe.encode(frame)
    assert (np.linalg.norm(features[0, :-1]), features[0, -1] - features[1, -1]) == pytest.approx(
        (1, 2)
    )
    assert recipe.to_dict() == stored
