"""The reader for Parquet files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

PARQUET_SUFFIXES = (".parquet", ".pq")


def scan_parquet(path: Path) -> pl.LazyFrame:
    """Return the file as a lazy frame, with fixed-offset time zones converted to UTC."""
    # Polars has no other way to open a file whose time zone is an offset, such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)
    return frame.with_columns(
        pl.nth(index).dt.convert_time_zone("UTC")
        for index, dtype in enumerate(frame.collect_schema().dtypes())
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))
    )


@contextmanager
def translate_parquet_errors(path: Path) -> Iterator[None]:
    """Convert a Polars error in the block to a ValueError that names `path`."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is not a valid Parquet file ({error})") from None
