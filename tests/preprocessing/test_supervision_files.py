"""Parsing of hand-typed labels, label corrections and pairwise constraints."""

import polars as pl
import pytest

from edml.io.supervision_files import RowNames, read_pairs, read_row_labels
from edml.parsing.labels import parse_label_column

ROW_IDS = RowNames(5, pl.Series("id", ["007", "A", "b", "=x", "B"]))


@pytest.mark.parametrize(
    ("cells", "expected_labels", "expected_warning"),
    [
        (["Loyal", " loyal", "Loyal", " ", None], ["Loyal"] * 3 + [None] * 2, "are one label"),
        (["1", "1.0", "1", "2"], ["1", "1", "1", "2"], "are one label"),
        (["a", "?", "n/a", None], ["a", None, None, None], "count as unlabelled"),
        (["0", "1", "-1"], ["0", "1", None], "'-1' count as unlabelled"),
        (["EU", "NA", "NA"], ["EU", None, None], "'NA' count as unlabelled"),
        (["EU", "NA", None], ["EU", "NA", None], ""),
        (["1", "-1", None], ["1", "-1", None], ""),
        ([1.0, float("nan"), 2.5], ["1", None, "2.5"], ""),
        ([None, None], [None, None], ""),
    ],
)
def test_labels_are_normalized_with_warnings(cells, expected_labels, expected_warning):
    result = parse_label_column(pl.Series("y", cells))
    assert result.values.to_list() == expected_labels
    assert expected_warning in " ".join(result.warnings)
    assert bool(expected_warning) == bool(result.warnings)


def test_labels_of_only_minus_one_and_one_are_rejected():
    with pytest.raises(ValueError, match="only -1 and 1"):
        parse_label_column(pl.Series("y", [-1, 1, 1]))


def test_annotations_override_labels():
    result = parse_label_column(pl.Series(["a", "a", None, "b"]), pl.Series([None, "b", "B ", "?"]))
    assert result.values.to_list() == ["a", "b", "b", "b"]
    assert "replaced 1 label" in result.warnings[0]


def test_appended_annotation_is_not_dropped_as_footer(tmp_path):
    unanswered_lines = "".join(
        f"{name},Oslo,{index}.5,7,red,\n" for index, name in enumerate(["007", "b", "=x", "B"])
    )
    text = f"id,town,size,count,hue,label\n{unanswered_lines}\nA,,,,,late\nChecked,,,,,Ann\n"
    (tmp_path / "a.csv").write_text(text)
    rows, labels = read_row_labels(tmp_path / "a.csv", ROW_IDS, "label")
    assert (rows.tolist(), labels.to_list()) == ([1], ["late"])


def read_pair_lists(tmp_path, text, row_names):
    (tmp_path / "p.csv").write_text(text)
    result = read_pairs(tmp_path / "p.csv", row_names)
    return result.must_link.tolist(), result.cannot_link.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "a,b,same\n007,A,yes\nb,B,no\nA,=x,\n",
        "x;y;relation\n7;a;Must-link\nB;b;cannot_link\n",
        "007,A,same\nb,B,different\n",
        "verdict,left,right\n1,007,A\n0,b,B\n",
        ",a,b,same\n0,007,A,True\n1,b,B,False\n",
        "why,a,b,same\nhunch,007,A,y\n,b,B,n\n,'=x,A,?\n",
    ],
)
def test_pairs_are_resolved_by_id(tmp_path, text):
    assert read_pair_lists(tmp_path, text, ROW_IDS) == ([[0, 1]], [[2, 4]])


@pytest.mark.parametrize(
    "text", ["a,b,c\n1,2,1\n3.0,5,0\n", "1,2,same\n3,5,different\n", "1,2,1\n3,5,-1\n"]
)
def test_pairs_are_resolved_by_row_number(tmp_path, text):
    assert read_pair_lists(tmp_path, text, RowNames(5)) == ([[0, 1]], [[2, 4]])


@pytest.mark.parametrize(
    ("text", "row_names", "message"),
    [
        ("a,b,same\nA,Q9,yes\n", ROW_IDS, "'Q9', not found in column 'id'"),
        ("Q9,A,same\nA,b,same\n", ROW_IDS, "'Q9', not found"),
        ("a,b,same,age\nQ8,Q9,yes,7\n", ROW_IDS, "'Q8', not found"),
        ("a,b,same\nA,C,yes\n", RowNames(3, pl.Series("id", ["A", "A", "C"])), "more than one row"),
        ("a,b,same\n0,2,yes\n", RowNames(5), "'0'.*numbered from 1"),
        ("a,b,same\n1,6,yes\n", RowNames(5), "'6'.*to 5"),
        ("a,b,same\n1,2,maybe\n", RowNames(5), "the answer 'maybe'"),
        ("a,b,different\n1,2,yes\n", RowNames(5), "under the heading 'different'"),
        ("a,b\n1,2\n", RowNames(5), "three columns"),
    ],
)
def test_invalid_pair_files_are_rejected(tmp_path, text, row_names, message):
    with pytest.raises(ValueError, match=message):
        read_pair_lists(tmp_path, text, row_names)
