"""`write_table`, and the names of the result columns."""

import csv
from datetime import datetime

import openpyxl
import polars as pl
import pytest

from edml.io.reading import open_table
from edml.io.result_columns import (
    find_previous_result_columns,
    make_group_names,
    make_result_column_names,
)
from edml.io.writing import check_output_format, write_table

CELLS = [
    ["id", " price", "", "note", "note", "^big$"],
    ["007", "1.50", "1e3", ' a "b", c ', "=1+1", "12345678901234567"],
    ["008", "2.00", "1.10", "two\r\nlines", "", "1"],
]
RESULTS = pl.DataFrame({"cluster": ["=SUM(A1)", "-1"], "confidence": [0.5, 1.0]})


def convert_file(source, target, results=RESULTS):
    with target.open("wb") as file:
        write_table(file, target.suffix, open_table(source), results)
    return target


def read_sheet_cells(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows()]


@pytest.fixture
def source(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(CELLS)
    return tmp_path / "in.csv"


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.TSV", "\t")])
def test_delimited_output_preserves_every_cell(source, name, separator):
    with convert_file(source, source.with_name(name)).open(newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    assert [row[:-2] for row in rows] == CELLS
    assert [row[-2:] for row in rows] == [RESULTS.columns, ["'=SUM(A1)", "0.5"], ["-1", "1.0"]]


def test_excel_output_has_only_lossless_numbers_and_no_formulas(source):
    rows = read_sheet_cells(convert_file(source, source.with_name("out.xlsx")))
    assert [cell.value for cell in rows[1]] == ["007", 1.5, *CELLS[1][2:], "=SUM(A1)", 0.5]
    assert rows[1][1].number_format == "0.00"
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}


def test_parquet_output_has_only_lossless_numbers(source):
    frame = pl.read_parquet(convert_file(source, source.with_name("out.parquet")))
    assert frame.row(0) == ("007", 1.5, *CELLS[1][2:], "=SUM(A1)", 0.5)


def test_sheet_cell_types_are_preserved(tmp_path):
    rows = [
        ["a", "b", "c", "d"],
        [1.25, datetime(2024, 1, 2, 3), True, "12"],
        ["n/a", None, False, "13"],
    ]
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(tmp_path / "in.xlsx")
    written = read_sheet_cells(convert_file(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))
    assert [[cell.value for cell in row[:-2]] for row in written] == rows
    text = convert_file(tmp_path / "in.xlsx", tmp_path / "out.csv").read_text()
    assert text.splitlines()[1] == "1.25,2024-01-02 03:00:00,true,12,'=SUM(A1),0.5"


def test_zero_padding_from_a_number_format_is_preserved(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["zip", "share"], [2139, 0.25], [94103, 0.5]]:
        workbook.active.append(row)
    for code, fraction in workbook.active.iter_rows(min_row=2):
        code.number_format, fraction.number_format = "00000", "0%"
    workbook.save(tmp_path / "in.xlsx")
    written = read_sheet_cells(convert_file(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))[1]
    assert [(cell.value, cell.number_format) for cell in written[:2]] == [
        (2139, "00000"),
        (0.25, "0%"),
    ]
    assert "\n02139,0.25," in convert_file(tmp_path / "in.xlsx", tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    "text", ["<r><t>a</t> & b</r>", "{=A1}", "http://a.b", "a\x01b", "_x0041_"]
)
def test_special_text_round_trips_through_excel(source, text):
    results = pl.DataFrame({"cluster": [text, text]})
    written = open_table(convert_file(source, source.with_name("out.xlsx"), results))
    assert written.cells["cluster"].to_list() == [text, text]


def test_semicolon_file_keeps_its_dialect_and_totals_row(tmp_path):
    (tmp_path / "in.csv").write_text("n;x\nä;1,5\nb;2\nc;3\nTotal;6,5\n", encoding="utf-8-sig")
    results = pl.DataFrame({"cluster": ["p", "q", "p"], "confidence": [0.5, 0.25, 0.75]})
    written = convert_file(tmp_path / "in.csv", tmp_path / "out.csv", results).read_text("utf-8")
    assert (
        written
        == "\ufeffn;x;cluster;confidence\nä;1,5;p;0,5\nb;2;q;0,25\nc;3;p;0,75\nTotal;6,5;;\n"
    )


def test_text_over_the_excel_limit_raises(tmp_path):
    (tmp_path / "in.csv").write_text(f'a,b\n1,"{"x" * 200_000}"\n')
    with pytest.raises(ValueError, match="too long for Excel"):
        check_output_format(tmp_path / "out.xlsx", open_table(tmp_path / "in.csv"))


def test_result_and_group_names_do_not_collide():
    assert make_result_column_names(["x"]) == ["cluster", "confidence"]
    assert make_result_column_names(["Confidence", "cluster_2"]) == ["cluster_3", "confidence_3"]
    assert find_previous_result_columns(["cluster", "confidence", "cluster_2"]) == [
        "cluster",
        "confidence",
    ]
    assert make_group_names([None, "Group 1", 2.0, None]) == ["group 2", "Group 1", "2", "group 3"]
