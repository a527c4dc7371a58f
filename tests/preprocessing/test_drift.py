"""Warnings about a column of new rows that is empty or rescaled."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from edml.preprocessing.recipe import ColumnRecipe

SAMPLERS = {
    "price": lambda rng, size: rng.normal(50, 10, size),
    "percentage": lambda rng, size: rng.uniform(0, 100, size),
    "heavy_tail": lambda rng, size: rng.lognormal(4, 1.2, size),
    "zero_inflated": lambda rng, size: rng.lognormal(4, 0.5, size) * (rng.random(size) < 0.3),
    "signed": lambda rng, size: rng.normal(10, 8, size),
}


def collect_warnings(fitted, new):
    stored = json.dumps(ColumnRecipe.learn(pl.DataFrame({"x": fitted})).to_dict())
    recipe = ColumnRecipe.from_dict(json.loads(stored))
    values, _ = recipe.parse_frame(pl.DataFrame({"x": new}))
    return recipe.encoders[0].collect_drift_warnings(values["x"])


@pytest.mark.parametrize("sample", SAMPLERS.values(), ids=list(SAMPLERS))
def test_rescaled_column_is_reported(sample):
    rng = np.random.default_rng(0)
    fitted, new = sample(rng, 600), sample(rng, 200)
    for rescaled in (new * 100, new / 100, (new - new.mean()) / new.std()):
        [message] = collect_warnings(fitted, rescaled)
        assert "rescaled" in message


@pytest.mark.parametrize("sample", [*SAMPLERS.values(), lambda rng, size: rng.pareto(0.7, size)])
def test_rows_from_the_fitted_distribution_are_not_reported(sample):
    rng = np.random.default_rng(0)
    fitted, new = sample(rng, 600), np.sort(sample(rng, 600))
    for batch in (new, new[-1:] * 100, new[-5:], new[:30], new[-30:], new[200:300]):
        assert collect_warnings(fitted, batch) == []


def test_one_distant_cluster_is_not_reported():
    rng = np.random.default_rng(0)
    fitted = np.r_[rng.normal(10, 1, 570), rng.normal(1000, 100, 30)]
    assert collect_warnings(fitted, rng.normal(1000, 100, 100)) == []


def test_later_dates_and_years_are_not_reported():
    days = [date(2020, 1, 1) + timedelta(days=index) for index in range(4000)]
    assert collect_warnings(days[:100], days[-100:]) == []
    assert collect_warnings([2020, 2021] * 50, [2030] * 50) == []


@pytest.mark.parametrize("fitted", [[1.5, 2.5], ["red", "blue"], [True, False]])
@pytest.mark.parametrize("cell", [None, float("nan"), " ", "n/a"])
def test_empty_column_is_reported_unless_the_batch_is_small(fitted, cell):
    assert collect_warnings(fitted * 30, [cell] * 30) == ["empty in every row, unlike in the fit"]
    assert collect_warnings(fitted * 30, [cell] * 3) == []


@pytest.mark.parametrize("fitted", [[1.5, 2.5], ["red", "blue"]])
def test_empty_column_is_not_reported_if_it_was_mostly_missing(fitted):
    assert collect_warnings(fitted * 10 + [None] * 80, [None] * 30) == []


@pytest.mark.parametrize("distribution", [[1.0], [0.0] * 8, ["1"] * 8, "1"])
def test_invalid_distribution_is_rejected(distribution):
    entry = {"name": "x", "kind": "number", "fill": [1.0], "distribution": distribution}
    with pytest.raises(ValueError, match="corrupt"):
        ColumnRecipe.from_dict({"version": 3, "columns": [entry]})
