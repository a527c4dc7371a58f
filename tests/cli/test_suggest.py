import json

import openpyxl
import polars as pl
import pytest

pytestmark = pytest.mark.usefixtures("shop")


def get_summary(run_cli, options):
    return json.loads(
        run_cli(f"cluster shop.csv --label kind --no-validate --json {options}").stdout
    )


def test_row_questions_round_trip_through_csv(run_cli, shop, true_labels):
    run_cli("suggest shop.csv --label kind -n 6 -o ask.csv")
    questions = pl.read_csv("ask.csv", infer_schema=False)
    rows = questions["row"].cast(int).to_numpy() - 1
    assert questions["note"].equals(shop["note"][rows])
    assert shop["kind"][rows].null_count() == questions["kind"].null_count() == 6

    questions.with_columns(kind=pl.Series([*true_labels[rows[:5]], None])).write_csv("ask.csv")
    assert get_summary(run_cli, "--answers ask.csv")["labelled_rows"] == 45 + 5
    next_questions = json.loads(
        run_cli("suggest shop.csv --label kind --answers ask.csv --json").stdout
    )
    assert set(next_questions["rows"]).isdisjoint(rows[:5] + 1)


def test_pair_questions_round_trip_through_excel(run_cli):
    run_cli("suggest shop.csv --label kind --id id --ask pairs -n 4 -o ask.xlsx")
    workbook = openpyxl.load_workbook("ask.xlsx")
    assert [cell.value for cell in workbook.active[1]][:5] == [
        "id_a",
        "id_b",
        "same",
        "size_a",
        "size_b",
    ]
    for cell, answer in zip(workbook.active["C"][1:], ["yes", "No", "no", None], strict=True):
        cell.value = answer
    workbook.save("ask.xlsx")
    summary = get_summary(run_cli, "--id id --pairs ask.xlsx")
    assert (summary["must_links"], summary["cannot_links"]) == (1, 2)


def test_suggest_works_without_label_column(run_cli, shop):
    shop.drop("kind").write_csv("shop.csv")
    run_cli("suggest shop.csv -n 4 -o ask.csv")
    pl.read_csv("ask.csv").with_columns(label=pl.Series(list("abab"))).write_csv("ask.csv")
    assert "4 labels" in run_cli("cluster shop.csv --answers ask.csv").stderr


def test_existing_output_is_not_overwritten(run_cli, tmp_path):
    (tmp_path / "ask.csv").write_text("an hour's work")
    assert "may hold answers" in run_cli("suggest shop.csv -o ask.csv", expected_code=1).stderr
    assert (tmp_path / "ask.csv").read_text() == "an hour's work"
