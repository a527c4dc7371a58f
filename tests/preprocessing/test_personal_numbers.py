"""No recipe stores the digit groups of a phone or card number."""

import numpy as np
import pandas as pd
import pytest

import edml


@pytest.mark.parametrize(
    "separator", [" ", "-", ".", "/", "_", " - ", ") ", "\u2013", "\u00a0", "\u200b"]
)
def test_vocabulary_omits_digit_groups(separator):
    numbers = [
        separator.join(["4111", "2222", "3333", "4444"]),
        separator.join(["555", "867", "5309"]),
    ]
    texts = [f"error 404 on page {letter} card {numbers[0]} tel{numbers[1]}" for letter in "abcdef"]
    recipe = edml.ColumnRecipe.learn(pd.DataFrame({"text": texts}), text="text", encoder="tfidf")
    assert [word for word in recipe.encoders[0].vocabulary.words if not word.isalpha()] == ["404"]


@pytest.mark.parametrize("columns", [None, ["note"]])
def test_levels_omit_phone_and_card_numbers_but_not_amounts_or_codes(columns):
    private = ["555-867-5309", "call +44 1632 960123", "06 12 34 56 78", "4111111111111111"]
    public = ["100,000-200,000", "50000-75000", "4006381333931", "1 000 000 000", "none"]
    table = pd.DataFrame({"note": (private + public * 2) * 10})
    assert sorted(edml.ColumnRecipe.learn(table, columns=columns).encoders[0].levels) == sorted(
        public
    )


def test_columns_of_phone_and_card_numbers_are_left_out_unless_named():
    index = np.arange(60)
    table = pd.DataFrame(
        {
            "paid_with": np.array([4111111111111111, 5555555555554444])[index % 2],
            "mobile": 5558675300 + index % 7,
            "contact": [f"555-867-530{digit}" for digit in index % 3],
            "revenue": 5558675300 + index % 7,
        }
    )
    assert list(edml.ColumnRecipe.learn(table).left_out) == ["paid_with", "mobile", "contact"]
    assert not edml.ColumnRecipe.learn(table, columns=table.columns).left_out
