"""Label cells that hold several names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from edml.exceptions import LabelWarning
from edml.parsing.label_arrays import encode_labels
from edml.parsing.label_lists import join_names, split_label_cell
from edml.parsing.label_sets import LabelSets
from edml.parsing.labels import parse_label_column

LISTS = [["a", "b"], None, [], ["b"]]


@pytest.mark.parametrize(
    "y",
    [
        LISTS,
        pl.Series(LISTS),
        pd.Series([("b", "a"), np.nan, set(), np.array(["b", "b"])]),
        ["a; b", "", "(None)", "b;"],
        pd.Series(["a|b", None, "[]", "['b']"]),
    ],
)
def test_notations_give_the_same_sets(y):
    label_sets = LabelSets.read(y)
    assert label_sets.rows.tolist() == [0, 2, 3]
    assert label_sets.names == [{"a", "b"}, set(), {"b"}]


def test_empty_list_is_unlabeled_if_no_cell_is_none():
    assert LabelSets.read([[1, 2], [], [2]]).rows.tolist() == [0, 2]
    assert LabelSets.read(["a", "[]", "(none)"]).rows.tolist() == [0, 2]
    for cells in (pl.Series([["a"], []]), pl.Series(["a", "[]"])):
        assert parse_label_column(cells, multi_label=True).values.to_list() == ["a", None]


def test_column_merges_variants_of_each_name():
    cells = pl.Series(["service; Food", "food|food", "", "(none)", "[]", '["food", "a;b"]', "?"])
    labels = parse_label_column(cells, multi_label=True)
    expected = ["food;service", "food", None, "(none)", "(none)", '["a;b", "food"]', None]
    assert labels.values.to_list() == expected
    assert any("are one label" in warning for warning in labels.warnings)


@pytest.mark.parametrize("names", [[], ["a"], ["a", "b"], ["a;b"], ["x|y", "z"], ["[]"]])
def test_joined_names_split_again(names):
    assert split_label_cell(join_names(names)) == names


def test_joined_names_without_the_option_get_a_message():
    message = "'food;service' counts as one group.*`multi_label=True`"
    with pytest.warns(LabelWarning, match=message):
        assert encode_labels(["food;service", "food"], emit_warnings=True)[1][1] == "food;service"
    assert "`multi_label=True`" in parse_label_column(pl.Series(["a|b", "a"])).warnings[0]
    assert not parse_label_column(pl.Series(["a;", "b"])).warnings


def test_names_joined_by_commas_get_a_message():
    with pytest.warns(LabelWarning, match="'food, service' counts as one group"):
        assert LabelSets.read(["food, service", "food"]).list_classes() == ["food", "food, service"]
