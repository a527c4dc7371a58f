"""Conversion of pandas's Arrow extension types to the text that pandas displays."""

import json

import polars as pl

_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MICROSECONDS_PER_UNIT = {"h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}


def unwrap_extension(values: pl.Series) -> pl.Series:
    """Return periods and intervals as text, and other extension types as their storage type."""
    dtype = values.dtype
    if not isinstance(dtype, pl.BaseExtension):
        return values
    storage = values.ext.storage().alias("")
    if dtype.ext_name() == "pandas.period":
        return _format_periods(storage, json.loads(dtype.ext_metadata() or "")["freq"])
    if dtype.ext_name() == "pandas.interval":
        left, right = (storage.struct.field(end).cast(pl.String) for end in ("left", "right"))
        is_closed_left = json.loads(dtype.ext_metadata() or "")["closed"] == "left"
        opening, closing = "[)" if is_closed_left else "(]"
        return (opening + left + ", " + right + closing).alias("")
    return storage


def _format_periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Format pandas period ordinals, which count periods from the 1970 epoch."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A"):
        return (1970 + ordinals).cast(pl.String)
    if unit == "Q":
        return (1970 + ordinals // 4).cast(pl.String) + "Q" + (ordinals % 4 + 1).cast(pl.String)
    if unit == "M":
        month = (ordinals % 12 + 1).cast(pl.String).str.zfill(2)
        return (1970 + ordinals // 12).cast(pl.String) + "-" + month
    if unit == "W":
        return (7 * ordinals - 10 + _WEEKDAYS.index(anchor)).cast(pl.Date).cast(pl.String)
    if unit == "D":
        return ordinals.cast(pl.Date).cast(pl.String)
    if unit in _MICROSECONDS_PER_UNIT:
        return (
            (ordinals * _MICROSECONDS_PER_UNIT[unit])
            .cast(pl.Int64)
            .cast(pl.Datetime)
            .cast(pl.String)
        )
    return ordinals
