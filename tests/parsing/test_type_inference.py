"""Type inference and parsing of text columns."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

from edml.parsing.type_inference import ColumnParser, ParseOptions


def parse_column(cells, explicit=None, defaults=None, **other_columns):
    columns = {"x": pl.Series(cells)}
    columns |= {name: pl.Series(values * len(cells)) for name, values in other_columns.items()}
    return ColumnParser(columns, explicit, defaults).parse("x").to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "-0,25", "3"], [1.5, -0.25, 3]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1,23,456", "1,000"], [123456, 1000]),
        (["1\u202f234,5", "1'000", " 7 "], [1234.5, 1000, 7]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.5", "2.5", "3,5"], [1.5, 2.5, 3.5]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff14"], [-1.5, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["5 kg", "6kg", "7 kg", "300 g"], [5, 6, 7, None]),
        (["800", "900", "950", "1.2k"], [800, 900, 950, None]),
        (["1,5E-3", "2,0E+2"], [0.0015, 200]),
        (["1", "n/a", "NA", "#DIV/0!", "-", "2"], [1, None, None, None, None, 2]),
        (["07", *["31"] * 30], [7, *[31] * 30]),
        (["1", "2", "about 3"], [1, 2, None]),
        (["9:30", "1:15 PM", "12:00 am"], [9.5, 13.25, 0]),
        (["TRUE", "false", None], [True, False, None]),
    ],
)
def test_number_formats_are_parsed(cells, expected):
    assert parse_column(cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "120"],
        ["1st", "2nd", "3rd", "4th"],
        ["1", "2", "3+", "3+"],
        ["1.2.3", "1.2.4", "2.1.10"],
        ["18-25", "26-35"],
        ["12345678901234567", "12345678901234568"],
    ],
)
def test_codes_and_ordinals_stay_text(cells):
    assert parse_column(cells) == cells


@pytest.mark.parametrize(
    ("group_separator", "mark"), [(",", "."), (".", ","), (" ", ","), ("", ",")]
)
def test_formatted_amounts_round_trip(group_separator, mark):
    rng = np.random.default_rng(0)
    amounts = (rng.normal(size=500) * 10.0 ** rng.integers(0, 9, 500)).round(2).tolist()
    translation = str.maketrans({",": group_separator, ".": mark})
    assert parse_column([f"{amount:,.2f}".translate(translation) for amount in amounts]) == amounts


def test_ambiguous_number_is_resolved_from_evidence_or_raises():
    cells = ["1,234", "56"]
    assert parse_column(cells, other=["0,5"]) == [1.234, 56]
    assert parse_column(cells, other=["0.5"]) == [1234, 56]
    assert parse_column(cells, explicit=ParseOptions(decimal=","), other=["0.5"]) == [1.234, 56]
    assert parse_column(cells, defaults=ParseOptions(decimal=".")) == [1234, 56]
    with pytest.raises(ValueError, match=r"'1,234' in column 'x'.*`decimal=`"):
        parse_column(cells)
    with pytest.raises(ValueError, match="`decimal=`"):
        parse_column(["1.234", "56"], defaults=ParseOptions(decimal=","))


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-24",
        "January 31st, 2024",
    ],
)
def test_date_formats_are_parsed(cell):
    assert parse_column([cell]) == [datetime(2024, 1, 31)]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T13:05:00Z",
        "2024-01-31 18:35:00+05:30",
        "2024-01-31T08:05-0500",
        "1/31/2024 1:05 PM",
    ],
)
def test_timestamps_are_parsed_as_utc(cell):
    assert parse_column([cell]) == [datetime(2024, 1, 31, 13, 5)]


def test_ambiguous_date_is_resolved_from_evidence_or_raises():
    april, march = datetime(2024, 4, 3), datetime(2024, 3, 4)
    assert parse_column(["03/04/2024", "13/04/2024"])[0] == april
    assert parse_column(["03/04/2024"], other=["04/13/2024"]) == [march]
    assert parse_column(["03/04/2024"], explicit=ParseOptions(day_first=True)) == [april]
    with pytest.raises(ValueError, match=r"'03/04/2024' in column 'x'.*`day_first=True`"):
        parse_column(["03/04/2024"])


def test_parse_failures_are_reported():
    parser = ColumnParser({"x": pl.Series(["1", "2", "3", "tbc", " "])})
    parser.parse("x")
    assert parser.warnings == {"x": ["1 cell with no number ('tbc')"]}
