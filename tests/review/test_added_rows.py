"""`Review.add`: the cells, labels and ids of added rows."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import edml
from edml.exceptions import DataWarning
from edml.io.reading import open_table
from edml.review.tables.columns import MissingColumnsError
from edml.tables.columns import ColumnRecipe

pytestmark = pytest.mark.filterwarnings("ignore:In X, id. left out")


@pytest.fixture
def review(months):
    return edml.Review(months[:90], months.kind[:90], id_column="id", n_clusters=3)


def export_text(review, path="out.csv"):
    review.export(path)
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_added_rows_keep_their_cells_and_change_no_old_one(review, months):
    before = export_text(review)
    ids, sizes = [f"{row:05}" for row in range(30)], [f"{size:.3f}" for size in months.x[90:]]
    review.save("a.review")
    review.add(months[90:].assign(id=ids, x=sizes, flag=True).rename(columns={"y": "Y "}))
    after = export_text(edml.Review.open("a.review"))
    assert list(after) == [*months, "flag", "cluster", "confidence"]
    pd.testing.assert_frame_equal(after[:90].drop(columns="flag"), before)
    assert after[90:][["id", "x", "y", "flag"]].to_dict("list") == {
        "id": ids,
        "x": sizes,
        "y": months.y[90:].astype(str).tolist(),
        "flag": ["true"] * 30,
    }


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (7, 8.0, [7, 8]),
        (7, 8.5, [7.0, 8.5]),
        (7, "8", [7, 8]),
        (7, "008", ["7", "008"]),
        (2**60 + 1, 0.5, [str(2**60 + 1), "0.5"]),
        (True, 2, ["true", "2"]),
        (date(2024, 1, 2), None, [date(2024, 1, 2), None]),
        ([1], "none", ["[1]", "none"]),
    ],
)
def test_column_of_two_types_keeps_every_value(blobs, old, new, expected, tmp_path):
    review = edml.Review(blobs.X[:30], table=pl.DataFrame({"value": [old] * 30}))
    review.add(blobs.X[:1], pl.DataFrame({"value": [new]}))
    assert review._state.space.cells["value"][-2:].to_list() == expected
    review.export(tmp_path / "out.parquet")
    actual = pl.read_parquet(tmp_path / "out.parquet")["value"][-2:].to_list()
    assert actual == ([str(old), new] if new == "8" else expected)


def test_rows_added_without_cells_do_not_shift_later_cells(blobs, tmp_path):
    review = edml.Review(blobs.X[:30], table=pl.DataFrame({"text": ["old"] * 30}))
    review.add(blobs.X[:2])
    review.add(blobs.X[:1], pl.DataFrame({"text": ["new"]}))
    review.export(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["text"][-4:].to_list() == ["old", None, None, "new"]


def test_labels_of_added_rows_bind_and_follow_renames_and_merges(review, months):
    review.rename("a", "first")
    review.merge(["b", "c"], "rest")
    with pytest.warns(DataWarning, match="count as unlabelled"):
        review.add(months[90:].assign(kind=["violet", "A", "c", "b", "?", *[None] * 25]))
    expected = ["violet", "first", "rest", "rest", "rest"]
    assert review.groups[90:95].tolist() == expected
    review.regroup()
    assert review.groups[90:94].tolist() == expected[:4]


def test_y_labels_added_rows_of_an_array(blobs):
    review = edml.Review(blobs.X, blobs.y)
    assert review.add(blobs.X[:2], y=["b", None]).after.tolist() == ["b", "a"]
    with pytest.raises(ValueError, match="rows"):
        review.add(blobs.X[:2], y=["b"])


def test_labels_that_y_withholds_do_not_bind(months):
    table = months.assign(kind=list("abc") * 40)
    review = edml.Review(table[:90], table.kind[:90].where(table.index[:90] < 30), n_clusters=3)
    assert review.add(table[90:91].assign(kind="b")).after.tolist() == ["a"]


def test_multi_label_cells_bind_in_new_and_known_rows(months):
    review = edml.Review(months[:90], months.kind[:90], id_column="id", multi_label=True)
    with pytest.warns(DataWarning, match="Skipped 2 rows"):
        review.add(months[88:92].assign(kind=["a;new", "(none)", "b|c", "(none)"]))
    assert review.groups[88:].tolist() == [["a", "new"], [], ["b", "c"], []]


def test_known_ids_are_skipped_and_their_changes_reported(review, months):
    table = months[80:].copy()
    table.loc[81, "x"], table.loc[82, "kind"] = 99, "a"
    with pytest.warns(DataWarning) as caught:
        change = review.add(pd.concat([table, table[-1:].assign(x=5)]))
    assert [str(warning.message).split(". ")[0] for warning in caught] == [
        "Skipped 10 rows ('1080', '1081', '1082', '1083', '1084' and 5 more) that the review "
        "already has.",
        "In the new table, 'x' changed in 1 row ('1081')",
        "Skipped 1 row whose id is that of another row of the new table ('1119')",
    ]
    assert change.summary == "Added 30 rows. Applied 1 label from the new table"
    assert (len(review.groups), review.groups[82]) == (120, "a")
    with pytest.warns(DataWarning, match="Skipped 30 rows"):
        assert review.add(months[90:]).summary == "Added 0 rows"
    review.undo()
    review.undo()
    assert (len(review.groups), review.groups[82], review.history) == (90, "b", [])


def test_new_column_of_known_rows_is_reported(review, months):
    with pytest.warns(DataWarning) as caught:
        review.add(months[88:].assign(region="north"))
    assert "cells of 'region' are not taken for 2 rows" in str(caught[1].message)


def test_ids_match_exactly_unless_all_other_cells_agree(months):
    table = months.assign(id=["007", "aB", None, *map(str, range(100, 217))])
    review = edml.Review(table[:90], table.kind[:90], id_column="id")
    with pytest.warns(DataWarning, match=r"Skipped 1 row \('007'\)"):
        change = review.add(table.iloc[[0, 91, 92, 93]].assign(id=["7", "Ab", None, None]))
    assert change.summary == "Added 3 rows"


def test_renamed_columns_are_matched_on_request(review, months):
    table = months[90:].rename(columns={"x": "width", "id": "ticket"})
    with pytest.raises(
        MissingColumnsError, match=r"no column 'x'; it has 'ticket', 'width'.*columns="
    ):
        review.add(table)
    with pytest.raises(MissingColumnsError, match="no column 'id'"):
        review.add(table, columns={"width": "x"})
    for columns, message in [
        ({"x": "width"}, "table has no column 'x'"),
        ({"width": "z"}, "review has no column 'z'"),
        ({"width": "y"}, "two columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            review.add(table, columns=columns)
    review.add(table, columns={"width": "x", "ticket": "id"})
    review.export("out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").iloc[:, :3], months.iloc[:, :3])


def test_possibly_renamed_label_column_is_reported(review, months):
    with pytest.warns(DataWarning, match="no column 'kind', and 'topic' is new"):
        review.add(months[90:].rename(columns={"kind": "topic"}))


@pytest.mark.parametrize(
    ("selection", "stored"), [({"ignore": ["secret"]}, ["extra"]), ({"columns": ["x", "y"]}, [])]
)
def test_excluded_columns_stay_out_and_their_loss_is_reported(months, selection, stored):
    table = months[["x", "y"]].assign(secret="hush")
    review = edml.Review(table[:90], recipe=ColumnRecipe.learn(table[:90], **selection))
    review.add(table[90:].rename(columns={"secret": "Secret"}).assign(extra=1))
    assert review._state.space.cells.columns == ["x", "y", *stored]
    with pytest.warns(DataWarning, match="leaves out 'secret'") as caught:
        review.export("out.csv")
    assert ("'extra' in 30 rows" in str(caught[1].message)) == (not stored)


def test_workbook_keeps_types_and_formats_without_its_file(review, months, tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    for row in [["id", "x", "y", "due"], [7, 0.5, 1, date(2024, 1, 2)], ["n7", 0.25, 2, "=soon"]]:
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].number_format, sheet["D3"].data_type = (
        "00000",
        "0.0%",
        "s",
    )
    workbook.save("next.xlsx")
    review.save("a.review")
    with pytest.warns(DataWarning, match="'due' is new"):
        review.add("next.xlsx")
    (tmp_path / "next.xlsx").unlink()
    edml.Review.open("a.review").export("out.xlsx")
    old, first, second = openpyxl.load_workbook("out.xlsx").active[91:93]
    assert [(cell.value, cell.number_format) for cell in (old[0], *first[:2], second[0])] == [
        (1089, "General"),
        (7, "00000"),
        (0.5, "0.0%"),
        ("n7", "General"),
    ]
    assert (first[4].value.date(), second[4].value, second[4].data_type) == (
        date(2024, 1, 2),
        "=soon",
        "s",
    )
    assert export_text(review)["id"][90] == "00007"


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_csv_rows_take_the_types_of_the_earlier_cells(months, suffix):
    table = pl.DataFrame(
        {"x": list(months.x), "y": list(months.y), "^name.*$": "a", "day": date(2024, 1, 2)}
        | {"is_open": True}
    )
    review = edml.Review(table[:90], recipe=ColumnRecipe.learn(table[:90]))
    table[90:].write_csv("next.csv", separator=";", decimal_comma=True)
    review.add("next.csv")
    review.export(f"out.{suffix}")
    exported = open_table(Path(f"out.{suffix}")).cells
    assert [row[:-2] for row in exported.rows()] == table.rows()


def test_only_cells_that_were_not_in_a_csv_are_escaped(review, months, tmp_path):
    months[90:91].assign(note="=csv").to_csv("next.csv", index=False)
    review.add("next.csv")
    review.add(months[91:92].assign(note="=frame"))
    (tmp_path / "next.csv").unlink()
    assert export_text(review)["note"][90:].tolist() == ["=csv", "'=frame"]


def test_json_records_keep_their_nesting_without_their_file(review, tmp_path):
    record = {"id": 1, "x": 0.5, "y": 1, "kind": None, "meta": {"tags": [1, "a"], "ok": True}}
    (tmp_path / "next.jsonl").write_text(json.dumps(record))
    review.save("a.review")
    review.add(tmp_path / "next.jsonl")
    (tmp_path / "next.jsonl").unlink()
    edml.Review.open("a.review").export("out.jsonl")
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert (len(records), records[0]["id"]) == (91, 1000)
    assert list(records[-1].items())[:-2] == list(record.items())


def test_file_without_ids_is_added_once(months):
    table = months.drop(columns="id")
    review = edml.Review(table[:90], table.kind[:90])
    table[90:].to_csv("next.csv", index=False)
    review.add("next.csv")
    table[::-1].to_excel("all.xlsx", index=False)
    for path in ("next.csv", "all.xlsx"):
        with pytest.warns(DataWarning, match="Skipped"):
            assert review.add(path).summary == "Added 0 rows"
    table[:5].to_csv("few.csv", index=False)
    with pytest.warns(DataWarning, match="same cells as 5 of the added"):
        assert review.add("few.csv").summary == "Added 5 rows"


def test_equal_answers_in_another_month_are_new_rows(tmp_path):
    answers = np.random.default_rng(0).choice(["yes", "no"], (200, 3))
    table = pl.DataFrame(answers, list("pqr"))
    review = edml.Review(table[:80], n_clusters=2)
    table[80:].write_csv(tmp_path / "next.csv")
    with pytest.warns(DataWarning, match="they count as new"):
        review.add(tmp_path / "next.csv")
    assert len(review.groups) == 200
