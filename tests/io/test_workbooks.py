"""Reading and writing of Excel workbooks, including the variants that other programs produce."""

import re
import tempfile
import zipfile

import openpyxl
import polars as pl
import pytest

from edml import read_table
from edml.io import excel_writer
from edml.io.reading import open_table
from edml.io.writing import check_output_format, write_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RECORDS = [["id", "x", "y", "z", "label"], *([f"r{n}", n + 0.5, 2 * n, 7, None] for n in range(12))]


def save_workbook(directory, rows, formats=()):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for address, code in dict(formats).items():
        workbook.active[address].number_format = code
    workbook.save(directory / "in.xlsx")
    return directory / "in.xlsx"


def convert_file(source, name):
    table = open_table(source)
    with source.with_name(name).open("wb") as file:
        write_table(file, name[name.index(".") :], table, pl.DataFrame())
    return source.with_name(name)


@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_numbers_do_not_depend_on_the_decimal_mark(tmp_path, decimal):
    cells = [1.125, -2.375, 1e-7, 1500, "2,5", "1.234", "0,5"]
    path = save_workbook(tmp_path, [["x"], *([cell] for cell in cells)])
    expected = [1.125, -2.375, 1e-7, 1500, 2.5, 1234, 0.5]
    assert read_table(path, decimal=decimal)["x"].to_list() == expected
    assert convert_file(path, "out.csv").read_text().split()[1:3] == ["1.125", "-2.375"]


def test_typed_numbers_in_a_text_column_keep_their_format(tmp_path):
    path = save_workbook(
        tmp_path, [["n", "size"], *([1, size] for size in [1.5, "S", "M", "L"] * 3)]
    )
    assert read_table(path)["size"][0] == "1.5"


def to_strict_ooxml(xml):
    for old, new in (
        (b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
        (b"schemas.openxmlformats.org/officeDocument/2006", b"purl.oclc.org/ooxml/officeDocument"),
    ):
        xml = xml.replace(old, new)
    return xml


@pytest.mark.parametrize(
    "transform_xml",
    [
        bytes,
        to_strict_ooxml,
        lambda xml: re.sub(rb"<fill><patternFill ?/></fill>", b"<fill/>", xml),
        lambda xml: re.sub(rb"<dimension [^>]*>", b"", xml),
        lambda xml: re.sub(rb'(<c|<row) r="[A-Z]*[0-9]+"', rb"\1", xml),
    ],
    ids=["unchanged", "strict", "empty fill", "no dimension", "no addresses"],
)
def test_number_formats_are_preserved_per_cell(tmp_path, transform_xml):
    codes = ['"$"0.00'] * 30 + ['"€"0.00', "0%", "General"]
    formats = {f"B{row}": code for row, code in enumerate(codes, 2)} | {"A33": "00000"}
    path = save_workbook(tmp_path, [["zip", "price"], *([n, n + 0.5] for n in range(33))], formats)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "changed.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, transform_xml(old.read(name)))
    sheet = openpyxl.load_workbook(convert_file(tmp_path / "changed.xlsx", "out.xlsx")).active
    assert [cell.number_format for cell in sheet["B"][1:]] == codes
    assert open_table(tmp_path / "changed.xlsx").cells["zip"][30:].to_list() == [
        "30",
        "00031",
        "32",
    ]


@pytest.mark.parametrize(
    "footnotes",
    [
        [["Checked by"], [None, None, "see also", "last year"], [None, None, None, None, "Ann"]],
        [["Source:", "a survey"]],
        [[], ["Updated", 2024], ["* provisional"]],
    ],
)
def test_footnotes_are_neither_rows_nor_labels(tmp_path, footnotes):
    expected = read_table(save_workbook(tmp_path, RECORDS))
    assert read_table(save_workbook(tmp_path, RECORDS + footnotes)).equals(expected)


@pytest.mark.parametrize(
    "last_row", [["r12", None, None, None, "a"], ["r12", "n/a", "?", None, None], [None, 3.5]]
)
def test_last_record_with_missing_values_is_not_a_footnote(tmp_path, last_row):
    assert len(read_table(save_workbook(tmp_path, [*RECORDS, last_row]))) == 13


def test_sheet_with_a_huge_used_range_raises(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "a", 1
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match="too large a sheet"):
        read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": ["x" * 40_000]}, {"a": pl.Categorical}),
        pl.DataFrame({"a": [b"x" * 40_000]}),
        pl.DataFrame({"a": ["\U0001f600" * 20_000]}),
        pl.DataFrame({"x" * 40_000: [1]}),
    ],
)
def test_text_over_the_excel_limit_raises_for_any_dtype(tmp_path, frame):
    frame.write_parquet(tmp_path / "in.parquet")
    with pytest.raises(ValueError, match="too long for Excel"):
        convert_file(tmp_path / "in.parquet", "out.xlsx")
    if frame.columns == ["a"]:
        with pytest.raises(ValueError, match="column 'a'"):
            check_output_format(tmp_path / "out.xlsx", open_table(tmp_path / "in.parquet"))


def test_text_from_a_typed_file_is_formula_escaped_in_csv(tmp_path):
    cells = ["=1+1", "@A1", "-2+3", "-2.5", "-1e-05", "-"]
    frame = pl.DataFrame({"=top": cells, "same": pl.Series(cells, dtype=pl.Categorical)})
    frame.write_parquet(tmp_path / "in.parquet")
    from_sheet = convert_file(convert_file(tmp_path / "in.parquet", "in.xlsx"), "sheet.csv")
    for path in (from_sheet, convert_file(tmp_path / "in.parquet", "out.csv")):
        written = pl.read_csv(path, infer_schema=False)
        expected = ["'=1+1", "'@A1", "'-2+3", *cells[3:]]
        assert written.to_dict(as_series=False) == {"'=top": expected, "same": expected}


def test_interrupted_write_removes_its_temporary_files(tmp_path, monkeypatch):
    def yield_one_row_and_interrupt(columns):
        yield tuple(column.cells[0] for column in columns)
        assert any(spool_directory.iterdir())
        raise KeyboardInterrupt

    path, spool_directory = save_workbook(tmp_path, RECORDS), tmp_path / "spool"
    spool_directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool_directory))
    monkeypatch.setattr(excel_writer, "_iter_rows", yield_one_row_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        convert_file(path, "out.xlsx")
    assert not any(spool_directory.iterdir())
