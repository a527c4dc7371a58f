"""Rating scales, in words or with described points, are ordinal."""

import json

import numpy as np
import polars as pl
import pytest

import edml
from edml.cli import main
from edml.preprocessing.recipe import ColumnRecipe

AGREEMENT = "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree"
ANCHORED = "1 - Not at all|2|3|4|5|6|7 = Extremely"


def learn_recipe(points, dtype=pl.String):
    frame = pl.DataFrame({"x": points.split("|") * 10}, {"x": dtype})
    stored = json.dumps(ColumnRecipe.learn(frame).to_dict(), sort_keys=True)
    return ColumnRecipe.from_dict(json.loads(stored))


def encode_cells(recipe, cells):
    return recipe.encode(pl.DataFrame({"x": cells}))[:, 0].tolist()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "points",
    [
        AGREEMENT,
        ANCHORED,
        "Strongly disagree|Disagree|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neutral|Agree a little|Agree strongly",
        "Strongly Disagree|Disagree|Somewhat Disagree|Neutral|Somewhat Agree|Agree|Strongly Agree",
        "Very dissatisfied|Dissatisfied|Neither|Satisfied|Very satisfied",
        "Extremely unlikely|Somewhat unlikely|Neutral|Somewhat likely|Extremely likely",
        "Not at all important|Slightly important|Moderately important|Very important|Essential",
        "Not at all useful|Not so useful|Somewhat useful|Very useful|Extremely useful",
        "Very untidy|Untidy|Tidy|Very tidy",
        "Very hard to use|Hard to use|Easy to use|Very easy to use",
        "Very difficult|Difficult|Neutral|Easy|Very easy",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Sometimes|About half the time|Most of the time|Always",
        "Poor|Fair|Good|Very good|Excellent",
        "Very poor|Poor|Average|Good|Excellent",
        "Terrible|Poor|Average|Good|Excellent",
        "Not at all|A little|Moderately|Quite a bit|Extremely",
        "Very low|Low|Medium|High|Very high",
        "1 (Cold)|2|3|4|5|6|7|8|9|10 (Hot)",
        "1|2|3|4|Extremely likely 5",
        "Strongly disagree (1)|Disagree (2)|Neutral (3)|Agree (4)|Strongly agree (5)",
        "1. Strongly agree|2. Agree|3. Disagree|4. Strongly disagree",
    ],
)
def test_points_are_encoded_in_order(points, dtype):
    cells = points.split("|")
    recipe = learn_recipe(points, dtype)
    assert recipe.encoders[0].kind == "scale"
    expected = list(range(1, len(cells) + 1))
    assert encode_cells(recipe, cells) == expected
    assert (
        encode_cells(recipe, [f" {cell.upper()}".replace(" ", "  ") for cell in cells]) == expected
    )


@pytest.mark.parametrize(
    "levels",
    [
        "1 - Sales|2 - Support|3 - Legal|4 - Finance",
        "1 - Sales|2 - Support|3 - Legal|4|5 - Finance",
        "Sales (1)|Support (2)|Legal (3)",
        "Room 1|Room 2|Room 3",
        "red|green|blue|neutral",
        "yes|no|Don't know",
        "Agree|Disagree",
        "Very happy|Very angry|Very tired",
    ],
)
def test_nominal_column_is_a_category(levels):
    assert learn_recipe(levels).encoders[0].kind == "category"


def test_non_answers_are_imputed_and_reported():
    recipe = learn_recipe(f"{AGREEMENT}|Don\u2019t know|N/A|Prefer not to say")
    cells = ["Don't know", "N/A", "Prefer not to say", None, "Very easy"]
    assert encode_cells(recipe, cells) == [3] * 5
    [warning] = recipe.encode_with_warnings(pl.DataFrame({"x": cells}))[1]
    assert "4 cells with no point" in warning
    assert "5 gaps filled with the median, Neither agree nor disagree" in warning
    assert encode_cells(learn_recipe(f"{ANCHORED}|99 - Don't know"), ["99 - Don't know"]) == [4]


@pytest.mark.parametrize("omitted_index", range(5))
def test_point_unseen_in_the_fit_keeps_its_order(omitted_index):
    points = AGREEMENT.split("|")
    recipe = learn_recipe("|".join(np.delete(points, omitted_index)))
    assert (np.diff(encode_cells(recipe, points)) > 0).all()


@pytest.mark.parametrize("cells", [[1, 7], [1.0, 7.0], ["1", "7"], ["Not at all", "Extremely"]])
def test_anchored_scale_accepts_numbers_or_descriptions(cells):
    assert encode_cells(learn_recipe(ANCHORED), cells) == [1, 7]


def test_column_without_points_is_reported_as_drift():
    [encoder] = learn_recipe(AGREEMENT).encoders
    assert encoder.collect_drift_warnings(pl.Series([4] * 30))
    assert not encoder.collect_drift_warnings(pl.Series(["Agree"] * 30))


@pytest.mark.parametrize("points", [None, {}, {"Agree": "4"}])
def test_invalid_points_are_rejected(points):
    entry = {"name": "x", "kind": "scale", "fill": [1.0], "points": points}
    with pytest.raises(ValueError, match="corrupt"):
        ColumnRecipe.from_dict({"version": 3, "columns": [entry]})


def test_file_with_scales_is_clustered_described_and_written_unchanged(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 2
    anchored = rng.integers(1, 3, 200) + 3 * classes
    anchored[:2] = 0, 6  # So few described cells that the column could be parsed as numbers.
    table = pl.DataFrame(
        {
            "trust": np.array(AGREEMENT.split("|"))[rng.integers(0, 2, 200) + 3 * classes],
            "effort": np.array(ANCHORED.split("|"))[anchored],
            "label": ["critic", "fan"] * 10 + [None] * 180,
        }
    )
    table.write_csv("in.csv")
    main(
        [
            "cluster",
            "in.csv",
            "--label",
            "label",
            "-o",
            "out.csv",
            "--report",
            "report.html",
            "--save",
            "model.edml",
            "--json",
        ]
    )
    summary = json.loads(capsys.readouterr().out)
    assert [column["kind"] for column in summary["columns"]] == ["scale", "scale", "left_out"]
    assert any("high trust" in cluster["title"] for cluster in summary["clusters"])
    assert "Agree to Strongly agree" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pl.read_csv("out.csv", infer_schema=False).select(table.columns).equals(table)
    query = pl.DataFrame({"trust": ["strongly agree"], "effort": [7]})
    assert edml.load("model.edml").predict(query) == edml.load("model.edml").predict(table[1])
