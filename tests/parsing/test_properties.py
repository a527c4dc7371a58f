"""Property tests: formatted numbers, dates and tables parse back to their original values."""

import csv
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edml import read_table
from edml.parsing import type_inference
from edml.parsing.dates import parse_dates
from edml.parsing.numbers import parse_numbers

few_examples = settings(derandomize=True, max_examples=40, deadline=None, database=None)
WORDS = st.text("abcxyz\u00e9\u4e2d ,;\"'\n", max_size=12).map("k{}k".format)


@few_examples
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    st.sampled_from([(".", ","), (",", "."), (",", " "), (".", "'"), (".", ""), (",", "")]),
    st.sampled_from(["{}", "${}", "{} kg", " {} ", "{}%"]),
)
def test_numbers_round_trip_in_any_locale(cents, marks, template):
    translation = str.maketrans(dict(zip(".,", marks, strict=True)))
    cells = [template.format(f"{value / 100:,.2f}".translate(translation)) for value in cents]
    assert parse_numbers(pl.Series(cells), marks[0]).to_list() == [value / 100 for value in cents]


@few_examples
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y"]),
    st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %I:%M %p"]),
)
def test_dates_round_trip_in_any_format(timestamps, date_format, time_format):
    cells = [value.strftime(date_format + time_format) for value in timestamps]
    expected = [datetime.strptime(cell, date_format + time_format) for cell in cells]
    assert parse_dates(pl.Series(cells), date_format.startswith("%d")).to_list() == expected


@few_examples
@given(st.lists(st.text(max_size=20), min_size=1, max_size=8))
def test_arbitrary_text_parses_to_a_value_or_null(cells):
    text = pl.Series(cells)
    assert len(parse_numbers(text, ".")) == len(parse_dates(text, True)) == len(cells)


@pytest.mark.parametrize(
    "cell",
    [
        *("US$5", "-EUR 5", "(\u00a312)", "\u22125", "\uff11\uff12", "-inf", " True ", "9:30 pm"),
        *("SEPT 3, 2024", "(-inf, 5]", "[nan, nan, 1.5]", "[np.float32(0.5)]", "2024Q1"),
    ],
)
def test_prefilter_accepts_every_parsable_format(cell):
    assert type_inference.ColumnParser({"x": pl.Series([cell] * 3)}).parse("x").dtype != pl.String


def test_prefilter_skips_the_parsers_for_words(monkeypatch):
    for parser in ("parse_numbers", "parse_times", "parse_dates"):
        monkeypatch.delattr(type_inference, parser)
    words = pl.Series(["red", "Mary", "item 12", "A1", "Europe", "n/a", "information"])
    assert type_inference.ColumnParser({"x": words}).parse("x").to_list() == words.to_list()


@few_examples
@given(
    st.lists(st.tuples(WORDS, st.integers(-999, 999), WORDS), min_size=3, max_size=8),
    st.sampled_from(",;"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_tables_round_trip_in_any_dialect(tmp_path_factory, rows, separator, line_end, encoding):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=line_end)
        writer.writerows([("name", "count", "note"), *rows])
    assert read_table(path).rows() == rows
