"""`edml review` on a table, and on supervision files, that have changed since it last ran."""

import json
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import edml
from edml.exceptions import DataWarning

OPTIONS = "--label kind --ignore secret -k 3"


@pytest.fixture
def table(months):
    return months.assign(secret=[f"hush{row}" for row in range(120)])


def read_export(path="out.csv"):
    edml.Review.open("t.review").export(path)
    return pd.read_csv(path)


def assert_not_stored(text):
    with closing(sqlite3.connect("t.review")) as database:
        for name, data in database.execute("SELECT name, data FROM parts"):
            is_frame = name in ("cells", "cell_details")
            assert text not in (pl.read_parquet(data).write_csv() if is_frame else str(data))


@pytest.mark.parametrize("id_option", ["--id id", ""])
def test_appended_rows_are_added_even_after_sorting(run_review, table, id_option):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} {id_option}")
    edml.Review.open("t.review").rename("a", "first")
    for row_count, sort_column in ((100, "id"), (120, "x")):
        table[:row_count].sort_values(sort_column).to_csv("t.csv", index=False)
        assert "warning" not in run_review(f"t.csv {OPTIONS} {id_option}")
    run_review("t.csv")
    history = edml.Review.open("t.review").history
    assert history == ["Renamed 'a' to 'first'", "Added 10 rows", "Added 20 rows"]
    exported = read_export().sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(exported.iloc[:, :-2], table)
    assert exported["cluster"].tolist() == ["first", "b", "c"] * 40
    assert_not_stored("hush")


@pytest.mark.parametrize("id_option", ["--id id", ""])
def test_edited_and_deleted_rows_are_reported(run_review, table, id_option):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} {id_option}")
    table.loc[40, "x"] = 77
    table.drop(index=5).assign(status="open").to_csv("t.csv", index=False)
    output = run_review("t.csv")
    assert "t.csv no longer has 1 row" in output
    assert "'x' changed in 1 row" in output
    with pytest.warns(DataWarning) as caught:
        exported = read_export()
    assert "leaves out 'secret' in 1 row" in str(caught[0].message)
    assert "'x' changed in 1 row" in str(caught[1].message)
    assert exported["id"].tolist() == table["id"].tolist()
    assert (exported["x"][40], exported["status"].count()) == (77, 119)


def test_typed_labels_apply_once_and_later_edits_take_priority(run_review, table):
    table.to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} --id id")
    review = edml.Review.open("t.review")
    review.rename("b", "second")
    review.exclude([62])
    table.loc[[0, 60, 61, 62], "kind"] = ["c", "b", "new", "a"]
    table.to_csv("t.csv", index=False)
    output = run_review("t.csv")
    assert "Applied 3 labels from t.csv" in output
    assert "not applied to 1 row ('1062'): an excluded" in output
    assert review.groups[[0, 60, 61, 62]].tolist() == ["c", "second", "new", None]
    review.move([60], "c")
    history = review.history
    assert "not applied to 1 row ('1060'): later edits" in run_review("t.csv")
    assert review.history == history
    assert read_export()["kind"][61] == "new"


def test_label_column_can_be_named_later(run_review, table):
    table.drop(columns="kind").to_csv("t.csv", index=False)
    run_review("t.csv --id id --ignore secret")
    table.to_csv("t.csv", index=False)
    assert "t.csv has changed" in run_review("t.review")
    assert "Applied 30 labels" in run_review("t.csv --label kind")


def test_another_table_with_the_same_ids_is_rejected_and_not_exported(run_review, table):
    table[:60].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} --id id")
    table[60:].assign(id=table["id"][:60].to_numpy()).to_csv("t.csv", index=False)
    assert "reviews another table" in run_review("t.csv", 1)
    with pytest.warns(DataWarning, match="leaves out 'secret' in 60 rows"):
        assert read_export()["x"].tolist() == table["x"][:60].tolist()


def test_other_files_are_added_with_renamed_and_newly_ignored_columns(run_review, table):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} --id id")
    later = table[90:].rename(columns={"x": "width"}).assign(phone="hush")
    later.to_csv("next.csv", index=False, sep=";")
    assert "--renamed NEW=OLD" in run_review("t.review --add next.csv", 1)
    assert "needs the review" in run_review("t.csv --add next.csv", 1)
    assert "Added 30 rows" in run_review("t.review --add next.csv --renamed width=x --ignore phone")
    assert "Added 0 rows" in run_review("t.review --add next.csv")
    assert_not_stored("hush")
    pd.testing.assert_frame_equal(read_export().iloc[:, :-3], table)
    with pytest.raises(ValueError, match="would overwrite"):
        read_export("next.csv")


def test_ignored_columns_of_an_upload_are_restored_from_beside_the_review(run_review, table):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS}")
    Path("upload").mkdir()
    table[90:].to_excel("upload/next.xlsx", index=False)
    edml.Review.open("t.review").add("upload/next.xlsx")
    shutil.move("upload/next.xlsx", "elsewhere.xlsx")
    with pytest.warns(DataWarning, match="'secret' in 30 rows.*Put next.xlsx"):
        assert read_export()["secret"].count() == 90
    shutil.move("elsewhere.xlsx", "next.xlsx")
    pd.testing.assert_frame_equal(read_export().iloc[:, :-2], table)


def test_overlapping_file_changes_no_old_row(run_review, table):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} --id id")
    table[80:].assign(x=table["x"].where(table.index != 85, 77)).to_csv("next.csv", index=False)
    assert "'x' changed in 1 row ('1085')" in run_review("t.review --add next.csv")
    pd.testing.assert_frame_equal(read_export().iloc[:, :-2], table)
    Path("t.csv").unlink()
    with pytest.warns(DataWarning, match="'secret' in 81 rows"):
        assert read_export()["x"].tolist() == table["x"].tolist()


def test_ignored_column_stays_out_under_a_new_name(run_review, table):
    table[:90].to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS} --id id")
    table.rename(columns={"secret": "private"}).to_csv("t.csv", index=False)
    assert "no column 'secret', and 'private' is new" in run_review("t.csv")
    assert_not_stored("hush")


def test_old_rows_keep_their_number_formats_and_totals(run_review, table):
    table[:90].to_excel("t.xlsx", index=False)
    workbook = openpyxl.load_workbook("t.xlsx")
    workbook.active["B2"].number_format = "0.0%"
    workbook.active.append(["Total", table["x"][:90].sum(), table["y"][:90].sum()])
    workbook.save("t.xlsx")
    run_review(f"t.xlsx {OPTIONS} --id id")
    review = edml.Review.open("t.review")
    review.add(table[90:].drop(columns="secret"))
    review.export("out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["A"][90:93]] == [1089, "Total", 1090]
    assert (sheet["B2"].number_format, sheet["F92"].value, sheet["F93"].value) == (
        "0.0%",
        None,
        "a",
    )
    Path("t.xlsx").unlink()
    with pytest.warns(DataWarning, match="'secret' in 90 rows and 1 row of totals"):
        review.export("out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["B2"].number_format == "0.0%"


def test_csv_is_exported_as_it_came_without_its_file(run_review, months):
    months.assign(note="@shop").to_csv(
        "t.csv", index=False, sep=";", decimal=",", float_format="%.3f"
    )
    lines = Path("t.csv").read_text().splitlines()
    run_review("t.csv --label kind")
    Path("t.csv").unlink()
    review = edml.Review.open("t.review")
    review.add(months[:1].assign(x=1.5, y=2))
    review.export("out.csv")
    exported = [line.rsplit(";", 2)[0] for line in Path("out.csv").read_text().splitlines()]
    assert exported == [*lines, "1000;1,5;2;a;"]


def test_column_deleted_from_the_table_is_still_exported(run_review, table):
    table.assign(note="=kept").to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS}")
    table.to_csv("t.csv", index=False)
    assert read_export()[["secret", "note"]].iloc[-1].tolist() == ["hush119", "=kept"]


def test_ignored_json_keys_are_not_stored(run_review, table):
    records = [
        {"x": row.x, "meta": {"y": row.y, "secret": row.secret}} for row in table.itertuples()
    ]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    run_review("t.jsonl --ignore meta.secret")
    assert_not_stored("hush")
    Path("t.jsonl").unlink()
    with pytest.warns(DataWarning, match="meta.secret"):
        edml.Review.open("t.review").export("out.jsonl")
    assert pd.read_json("out.jsonl", lines=True)["meta"][0] == {"y": table["y"][0]}


def test_appended_rows_take_their_vectors(run_review, table):
    for row_count in (90, 120):
        table[["id", "kind"]][:row_count].to_csv("t.csv", index=False)
        np.save("vectors.npy", table[["x", "y"]][:row_count].to_numpy())
        if row_count == 120:
            assert "--vectors" in run_review("t.csv", 1)
        run_review("t.csv --label kind --id id --vectors vectors.npy -k 3")
    assert edml.Review.open("t.review").groups.tolist() == list("abc") * 40


def test_appended_rows_bring_their_batch(run_review, table):
    table = table.assign(site=np.repeat(["north", "south", "east"], 40))
    for row_count in (80, 120):
        table[:row_count].to_csv("t.csv", index=False)
        run_review(f"t.csv {OPTIONS} --id id --batch site")
    row_batches = edml.Review.open("t.review")._state.space.row_batches
    assert np.array(row_batches.names)[row_batches.indices].tolist() == table["site"].tolist()


def test_new_pairs_and_answers_apply_to_the_rows_that_they_name(run_review, table):
    table[:90].to_csv("t.csv", index=False)
    Path("pairs.csv").write_text("a,b,same\n40,43,yes\n")
    Path("answers.csv").write_text("row,kind\n50,b\n")
    command = f"t.csv {OPTIONS} --pairs pairs.csv --answers answers.csv"
    run_review(command)
    assert "warning" not in run_review(command)
    review = edml.Review.open("t.review")
    assert review.history == []
    review.add(table[110:])
    table[:110].to_csv("t.csv", index=False)
    Path("pairs.csv").write_text("a,b,same\n91,92,no\n1,2,yes\n")
    Path("answers.csv").write_text("row,kind\n100,new\n")
    expected = ["Applied 1 label from answers.csv", "Said that rows 101 and 102 differ"]
    for _ in range(2):
        output = run_review(command)
        assert "pairs.csv no longer has 1 pair" in output
        assert "A pair in pairs.csv is not applied: rows 1 and 2 are held apart" in output
        assert review.history[2:] == expected
    assert review.groups[109] == "new"
    for changed_table in (table[:110][::-1], table[1:110]):
        changed_table.to_csv("t.csv", index=False)
        assert "Nothing is applied from answers.csv, pairs.csv" in run_review(command)
        assert review.history[2:] == expected


def test_decimal_mark_of_the_first_run_applies_to_appended_rows(run_review, months):
    table = months.assign(x=[f"{1 + row % 3},{100 + row}" for row in range(120)])
    table[:90].to_csv("t.csv", index=False)
    run_review("t.csv --label kind --id id --decimal ,")
    table.to_csv("t.csv", index=False)
    run_review("t.csv")
    assert edml.Review.open("t.review")._state.space.features[-1, 0] == 3.219


def test_changed_codebook_is_applied_or_reported(run_review, table):
    table.assign(z=-table["x"]).to_csv("t.csv", index=False)
    Path("book.csv").write_text("name,description,parent\nb,x,\nc,y,\n")
    command = f"t.csv {OPTIONS} --id id --codebook book.csv"
    run_review(command)
    review = edml.Review.open("t.review")
    review.rename("b", "second")
    assert "warning" not in run_review(command)
    Path("book.csv").write_text('name,description,parent\nb,"x, y",top\nfresh,z,\n')
    for _ in range(2):
        output = run_review(command)
        assert "'fresh' is not applied" in output
        assert "book.csv no longer has 'c'" in output
        assert review.history[1:] == ["Described 'second'", "Put 'second' under 'top'"]


def test_options_that_cannot_take_effect_are_named(run_review, table):
    table.to_csv("t.csv", index=False)
    run_review(f"t.csv {OPTIONS}")
    assert "use --clusters, --label, --ignore," in run_review("t.csv -k 4 --ignore x --label y")


def test_verdict_is_printed_at_the_start(run_review, months):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 5))).add_prefix("c")
    noise.assign(kind=months["kind"]).to_csv("t.csv", index=False)
    assert "chance" in run_review("t.csv --label kind")


@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o440, 0o640), (0o666, 0o644)])
def test_file_is_no_more_readable_than_its_tables(run_review, table, mode, expected, request):
    request.addfinalizer(partial(os.umask, os.umask(0o022)))
    table[:90].to_csv("t.csv", index=False)
    Path("t.csv").chmod(mode)
    run_review(f"t.csv {OPTIONS}")
    assert stat.S_IMODE(Path("t.review").stat().st_mode) == expected
    table[90:].to_csv("next.csv", index=False)
    Path("next.csv").chmod(0o600)
    run_review("t.review --add next.csv")
    assert stat.S_IMODE(Path("t.review").stat().st_mode) == 0o600
    Path("t.review").chmod(0o644)
    assert ("more users can read" in run_review("t.csv")) == (mode != 0o666)
