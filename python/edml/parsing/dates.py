"""Parsing of dates and times in common formats."""

import polars as pl

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_PATTERN = "(?:" + "|".join(_MONTHS) + ")[a-z]*"
_TIME_PATTERN = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:\.[0-9]+)?))? ?"
    r"(?P<meridiem>[ap]m)? ?"
    r"(?:z|utc|(?P<zone_sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_DATE_FIELD_PATTERN = "[0-9]{1,4}|" + MONTH_PATTERN
_DATE_PATTERN = (
    rf"^(?P<a>{_DATE_FIELD_PATTERN})[-/. ]+(?P<b>{_DATE_FIELD_PATTERN})(?:st|nd|rd|th)?"
    rf"[-/., ]+(?P<c>[0-9]{{1,4}})(?:(?:t|,? +){_TIME_PATTERN})?$"
)
# Excludes version numbers (1.2.3) and similar codes, which `_DATE_PATTERN` also matches.
_PLAUSIBLE_DATE_PATTERN = (
    r"^[0-9]{4}\D|[a-z]{3}|^[0-9]{1,2}\D+[0-9]{1,2}\D+[0-9]{4}|/.*/|^([0-9]{2}\D){2}[0-9]{2}"
)
_ISO_DATE_PATTERN = r"[0-9]{4}-[0-9]{2}-[0-9]{2}[^,/]*"
_DATE_RANGE_PATTERN = (
    rf"^(?:({_ISO_DATE_PATTERN})/{_ISO_DATE_PATTERN}"
    rf"|[(\[]({_ISO_DATE_PATTERN}), {_ISO_DATE_PATTERN}[)\]])$"
)
MICROSECONDS_PER_DAY = 86_400e6


def parse_dates(text: pl.Series, day_first: bool) -> pl.Series:
    """Parse `text` as timestamps, in UTC where it has an offset. Other cells become null.

    If `day_first` is true, 03/04/2024 is in April. A month, a quarter (2024Q1) or a range of dates
    is parsed as its start.
    """
    distinct = text.drop_nulls().unique()
    normalized = (
        distinct.str.strip_chars()
        .str.to_lowercase()
        .str.replace(_DATE_RANGE_PATTERN, "${1}${2}")
        .str.replace(r"^([0-9]{4})[- ]?(q[1-4])$", "${1}-${2}")
        .str.replace_many(["-q1", "-q2", "-q3", "-q4"], ["-01", "-04", "-07", "-10"])
        .str.replace(r"^([0-9]{4}-[0-9]{2})$", "${1}-01")
    )
    first, second, third = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = first.str.contains("^[0-9]{4}$")
    month_first = first.str.contains("^[a-z]") | (second.str.contains("^[0-9]") & (not day_first))
    year = _to_integer(pl.when(year_first).then(first).otherwise(third))
    month = pl.when(month_first & ~year_first).then(first).otherwise(second).str.head(3)
    date = pl.format(
        "{}-{}-{}",
        pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year),
        month.replace(_MONTHS, [str(number) for number in range(1, 13)]),
        pl.when(year_first).then(third).when(month_first).then(second).otherwise(first),
    ).str.to_date("%Y-%m-%d", strict=False)
    microseconds = date.cast(pl.Int64) * int(MICROSECONDS_PER_DAY) + _compute_time_of_day()
    parts = normalized.str.extract_groups(_DATE_PATTERN).struct.unnest()
    timestamps = parts.select(
        pl.when(normalized.str.contains(_PLAUSIBLE_DATE_PATTERN)).then(microseconds)
    )
    parsed = text.replace_strict(
        distinct, timestamps.to_series(), default=None, return_dtype=pl.Int64
    )
    return parsed.cast(pl.Datetime("us"))


def parse_times(text: pl.Series) -> pl.Series:
    """Parse times of day and durations such as 14:30 as hours. Other cells become null."""
    parts = text.str.strip_chars().str.to_lowercase().str.extract_groups(f"^{_TIME_PATTERN}$")
    hours = pl.when(pl.col("hour").is_not_null()).then(_compute_time_of_day() / 3600e6)
    return parts.struct.unnest().select(hours).to_series().alias("")


def _to_integer(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Int64, strict=False)


def _compute_time_of_day() -> pl.Expr:
    """Return microseconds since midnight UTC, from the capture groups of `_TIME_PATTERN`."""

    def get_field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    hour = (
        pl.when(pl.col("meridiem").is_null())
        .then(get_field("hour"))
        .otherwise(get_field("hour") % 12 + 12 * (pl.col("meridiem") == "pm"))
    )
    offset_minutes = (60 * get_field("zone_hour") + get_field("zone_minute")) * (
        pl.when(pl.col("zone_sign") == "-").then(-1).otherwise(1)
    )
    seconds = 60 * (60 * hour + get_field("minute") - offset_minutes) + get_field("second")
    return (seconds * 1e6).round().cast(pl.Int64)
