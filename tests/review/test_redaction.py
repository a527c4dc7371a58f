"""A review's model holds nothing that only the excluded rows had."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import edml
from edml.preprocessing.row_restriction import restrict_recipe

EXCLUDED_COUNT = 12
WORDS = [f"{topic}{letter}" for topic in ("parcel", "refund") for letter in "abcdefgh"]


def make_table(secret, number):
    """Return two topics. Only the first `EXCLUDED_COUNT` rows depend on the arguments."""
    rng, topic = np.random.default_rng(0), np.arange(200) % 2
    words = np.array(WORDS)[8 * topic[:, None] + rng.integers(0, 8, (200, 5))]
    table = pd.DataFrame(
        {
            "text": list(map(" ".join, words)),
            "ward": np.array(["east", "west"])[topic],
            "tags": rng.choice(
                ["red;blue", "blue;green", "green;red", "red", "blue;red;green"], 200
            ),
            "weight": rng.normal(10 + 5 * topic).round(2),
            "dose": np.nan,
        }
    )
    rows = slice(0, EXCLUDED_COUNT - 1)
    table.loc[rows, "text"] += f" {secret}\n\nSent from the {secret} clinic"
    table.loc[rows, ["ward", "tags"]] = secret, f"red;{secret}"
    table.loc[rows, "weight"] = table.loc[rows, "dose"] = number + np.arange(EXCLUDED_COUNT)
    return table, np.array(["parcel", "refund"], object)[topic]


def make_review(secret, number, **options):
    table, y = make_table(secret, number)
    y[:EXCLUDED_COUNT] = secret
    recipe = edml.ColumnRecipe.learn(table, text="text", encoder="tfidf", **options)
    review = edml.Review(table, y, recipe=recipe)
    review.exclude(range(EXCLUDED_COUNT))
    return review


@pytest.mark.parametrize("regroups", [False, True])
@pytest.mark.parametrize("columns", [None, ["ward", "tags", "weight", "dose"]])
def test_model_omits_words_levels_labels_and_numbers_of_excluded_rows(tmp_path, columns, regroups):
    review = make_review("oncology", 98765.5, columns=columns)
    assert "oncology" in str(review._state.initial_fit.recipe.to_dict())
    if regroups:
        review.regroup()
    review.export(tmp_path / "exported.edml")
    review.model.save(tmp_path / "saved.edml")
    table, y = make_table("oncology", 98765.5)
    for path in tmp_path.glob("*.edml"):
        for secret in (b"oncology", b"clinic", b"9876", b"9877"):
            assert secret not in path.read_bytes()
        names = edml.load(path).predict_names(table)
        assert (names == y)[EXCLUDED_COUNT:].all()


def test_recipe_does_not_depend_on_excluded_rows():
    first, second = (
        make_review(*arguments, columns=["ward", "tags", "weight", "dose"]).model.recipe_.to_dict()
        for arguments in (("oncology", 98765.5), ("maternity", 50.5))
    )
    for recipe in (first, second):  # The imputed cells of "dose" are constant, so it is left out.
        assert recipe["columns"][-1] == {"name": "dose", "kind": "left_out", "reason": "constant"}
    assert first == second


def test_restricted_features_equal_those_of_the_restricted_recipe():
    class Encoder:
        def encode(self, texts):
            return np.array([[len(text), text.count("a"), 1.0] for text in texts])

    table = make_table("oncology", 98765.5)[0]
    for encoder in ("tfidf", Encoder()):
        recipe = edml.ColumnRecipe.learn(
            table, columns=table.columns[1:], text="text", encoder=encoder
        )
        included = table[EXCLUDED_COUNT:]
        cells = pl.DataFrame({"text": included["text"].tolist()})
        restricted, features = restrict_recipe(recipe, recipe.encode(included), cells, [])
        np.testing.assert_allclose(features, restricted.encode(included), atol=1e-6)


def test_model_omits_batch_and_row_totals_of_excluded_rows():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1 + 3 * (np.arange(120)[:, None] % 2 == np.arange(60) % 2))
    totals = np.where(np.arange(120) < 30, 1010.0, 1000.0)
    X = sparse.csr_array(np.log1p(counts / counts.sum(axis=1, keepdims=True) * totals[:, None]))
    review = edml.Review(X, batch=np.repeat(["withdrawn", "a", "b", "c"], 30))
    review.exclude(range(30))
    result = review._get_exported_model()
    assert "withdrawn" not in [*result.known_batches.names, *result.row_batches.names]
    assert result.matrix_state.max_total == pytest.approx(1000)


def test_too_few_included_rows_raise(tmp_path):
    review = edml.Review(pd.DataFrame({"ward": ["east", "west"] * 10}))
    review.exclude(range(18))
    with pytest.raises(ValueError, match="in the remaining 2 rows"):
        review.export(tmp_path / "model.edml")
