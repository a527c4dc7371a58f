"""`read_table`: formats, header detection and non-data rows."""

import warnings
from datetime import date, datetime

import numpy as np
import openpyxl
import polars as pl
import pytest

from edml.tables import read_table

HEADER = ["id", "town", "size", "count", "day", "label"]
ROWS = [
    ["007", "Zürich", 1.5, 3, date(2024, 1, 31), "a"],
    ["008", "Oslo", 1234.25, 4, date(2024, 2, 1), None],
    ["009", "Oslo", -2.75, 5, date(2024, 2, 2), None],
    ["010", "Lima", 0.5, 9, date(2024, 2, 3), "b"],
    ["011", "Lima", 8.5, 1, date(2024, 2, 4), None],
]
EXPECTED = pl.DataFrame(ROWS, HEADER, orient="row").cast({"day": pl.Datetime("us")})
CLEAN_CSV = "".join(
    ",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in [HEADER, *ROWS]
)
LINES = CLEAN_CSV.splitlines(keepends=True)


def write_and_read(tmp_path, content, name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


def write_workbook(tmp_path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        CLEAN_CSV.encode("utf-8-sig"),
        CLEAN_CSV.replace(",", "\t").encode("utf-16"),
        CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace("\n", "\r\n", 2),
        CLEAN_CSV.rstrip(),
        CLEAN_CSV + "\n\n,,,,,\n",
        CLEAN_CSV.replace(",", "|"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN_CSV.replace("1234.25", '"1,234.25"'),
        CLEAN_CSV.replace("id,town", " id , town"),
        LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    ],
)
def test_dialects_and_encodings_give_the_same_frame(tmp_path, content):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert write_and_read(tmp_path, content).equals(EXPECTED)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("Sales, May\n\n" + CLEAN_CSV, "starts in row 3"),
        ("Sales,,,,,\n,,,,,\n" + CLEAN_CSV, "starts in row 3"),
        ("# Exported: 2024-05-01\n# By: me\n" + CLEAN_CSV, "starts in row 3"),
        ("sep=;\n" + CLEAN_CSV.replace(",", ";"), "starts in row 2"),
        ("Who,,What,,,\n" + CLEAN_CSV, "starts in row 2"),
        ("".join([*LINES[:2], "\n", "  \n", *LINES[2:]]), "2 blank rows"),
        ("".join([LINES[0], ",,cm,-,,\n", *LINES[1:]]), "Row 2 holds units"),
        ("".join([LINES[0], ",,-,-,,\n", *LINES[1:]]), "Row 2 holds units"),
        ("".join([LINES[0], "-,-,cm,-,-,-\n", *LINES[1:]]), "Row 2 holds units"),
        ("".join([*LINES[:3], LINES[0], *LINES[3:]]), "Row 4 repeats the header"),
        (CLEAN_CSV + "Total,,1242,22,,\n", "Row 7 holds totals"),
        (
            "".join(
                [
                    *LINES[:3],
                    ",Subtotal,1235.75,7,,\n",
                    *LINES[3:],
                    ",Lima total,6.25,15,,\nTotal,,1242,,,\n",
                ]
            ),
            "Row 4 holds totals",
        ),
        (CLEAN_CSV + ",,1242,22,,\nSource: a survey\n", "Row 7 holds totals"),
        (CLEAN_CSV.replace(",\n", "\n", 1), "1 row ended early"),
    ],
)
def test_skipped_rows_are_reported(tmp_path, content, warning):
    with pytest.warns(UserWarning, match=warning):
        assert write_and_read(tmp_path, content).equals(EXPECTED)


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        (CLEAN_CSV + "012,Total,3.5,2,2024-03-01,\n", 6),
        (CLEAN_CSV.replace("007,Zürich,1.5,3", "007,Zürich,n/a,n/a"), 5),
        (CLEAN_CSV.replace("007,Zürich,1.5", "007,Zürich,big"), 5),
        (CLEAN_CSV.replace("007", "#7"), 5),
        (CLEAN_CSV.replace("Oslo", '5" disk'), 5),
        (CLEAN_CSV.replace("Oslo", '"two\nlines"'), 5),
        ("text,label\nfirst one,\nsecond one,a\nthird,\n", 3),
        ("x,note,label\n1.5,,\n2.5,b,c\n3.5,d,e\n", 3),
        ("country,2019,2020\nA,1.5,2\nB,3,4\nC,5,6\n", 3),
        ("0,1,2\n0.5,0.1,0.3\n0.2,0.4,0.6\n", 2),
        ("x\n1.5\n2.5\n", 2),
        ("x,y\nNA,NA\n1,2\n3,5\n2,1\n7,4\n", 5),
        (CLEAN_CSV.replace("007,Zürich,1.5,3", "007,Zürich,-,-"), 5),
    ],
)
@pytest.mark.filterwarnings("ignore:.*with no number")
def test_data_rows_are_kept(tmp_path, content, n_rows):
    frame = write_and_read(tmp_path, content)
    assert frame.columns == content.partition("\n")[0].split(",")
    assert frame.height == n_rows


def test_table_with_no_header_keeps_its_first_row(tmp_path):
    with pytest.warns(UserWarning, match="no header"):
        frame = write_and_read(tmp_path, "5.1,3.5,a\n4.9,3,a\n6.2,2.9,b\n")
    assert frame.row(0, named=True) == {"column_1": 5.1, "column_2": 3.5, "column_3": "a"}


@pytest.mark.filterwarnings("ignore:.*with no number")
def test_first_data_row_with_an_unparsable_cell_is_not_the_header(tmp_path):
    frame = write_and_read(tmp_path, ",a,b\n0,unknown,3\n1,2,3\n2,4,5\n3,6,7\n")
    assert (frame.columns, frame.height) == (["column_1", "a", "b"], 4)


def test_years_after_a_blank_first_cell_are_the_header(tmp_path):
    frame = write_and_read(tmp_path, ",2019,2020\nA,1.5,2\nB,2.5,7\nC,1,1\n")
    assert (frame.columns, frame.height) == (["column_1", "2019", "2020"], 3)


def test_duplicate_and_blank_column_names_become_unique(tmp_path):
    assert write_and_read(tmp_path, ",a,a,a_2\n1,2,3,4\n").columns == [
        "column_1",
        "a",
        "a_3",
        "a_2",
    ]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN_CSV.encode("cp1252"), "t.csv", r"line 2.*`encoding='windows-1252'`"),
        (CLEAN_CSV.replace("ü", "u").encode("utf-16-le"), "t.csv", "`encoding='utf-16'`"),
        (CLEAN_CSV.replace("Oslo", "Oslo, Norway", 1), "t.csv", "row 3 .* has 7 cells"),
        (CLEAN_CSV.replace("Oslo", '"Oslo', 1), "t.csv", "quotation mark"),
        (CLEAN_CSV.replace("id,", ""), "t.csv", "has 6 cells, but the header has 5"),
        ("", "t.csv", "is empty"),
        (LINES[0], "t.csv", "no rows"),
        (CLEAN_CSV, "t.xlsx", "not a workbook"),
        (CLEAN_CSV, "t.parquet", "not a valid Parquet"),
        (CLEAN_CSV, "t.npy", "not a valid .npy"),
        ("[]", "t.zip", "not a table"),
    ],
)
def test_invalid_file_raises_with_the_cause(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, content, name)


def test_explicit_options_override_detection(tmp_path):
    assert write_and_read(tmp_path, CLEAN_CSV.encode("cp1252"), encoding="windows-1252").equals(
        EXPECTED
    )
    assert write_and_read(tmp_path, CLEAN_CSV.replace(",", "~"), separator="~").equals(EXPECTED)
    assert write_and_read(tmp_path, "0,1\n2,3\n", header_row=0).height == 2
    with pytest.warns(UserWarning, match="starts in row 2"):
        assert write_and_read(tmp_path, "a,b,c,d,e,f\n" + CLEAN_CSV, header_row=2).equals(EXPECTED)


def test_excel_sheet_and_table_offset_are_detected(tmp_path):
    assert read_table(write_workbook(tmp_path, data=[HEADER, *ROWS])).equals(EXPECTED)
    offset_rows = [["Sales"], [], *([None, *row] for row in [HEADER, *ROWS])]
    path = write_workbook(tmp_path, cover=[["Read me"]], data=offset_rows)
    with pytest.warns(UserWarning, match="sheet 'data'.*starts in row 3"):
        assert read_table(path).equals(EXPECTED)
    with pytest.raises(ValueError, match="its sheets are 'cover', 'data'"):
        read_table(path, sheet="other")


def test_excel_numbers_keep_their_precision_in_a_mixed_column(tmp_path):
    noon = datetime(2024, 1, 1, 12)
    rows = [["x", "at"], [1.23456789e-11, noon], ["n/a", noon.date()], [2, noon], ["#DIV/0!", None]]
    with pytest.warns(UserWarning, match="'n/a', '#DIV/0!'"):
        frame = read_table(write_workbook(tmp_path, data=rows))
    assert frame["x"].to_list() == [1.23456789e-11, None, 2, None]
    assert frame["at"].to_list() == [noon, datetime(2024, 1, 1), noon, None]


def test_parquet_and_npy_round_trip(tmp_path):
    EXPECTED.write_parquet(tmp_path / "t[1].parquet")
    assert read_table(tmp_path / "t[1].parquet").equals(EXPECTED)
    X = np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32)
    np.save(tmp_path / "t.npy", X)
    np.testing.assert_array_equal(read_table(tmp_path / "t.npy").to_numpy(), X, strict=True)


def test_pickle_in_a_npy_file_is_not_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[{}, {}]]), allow_pickle=True)
    with pytest.raises(ValueError, match="file of numbers"):
        read_table(tmp_path / "t.npy")
