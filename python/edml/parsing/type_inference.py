"""Inference of each column's kind, and parsing of its cells as values of that kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np
import polars as pl

from .._utils.formatting import format_count, format_list
from .._utils.memory import check_available_memory
from .._utils.sampling import sample_row_indices
from .arrow_extensions import unwrap_extension
from .dates import MONTH_PATTERN, parse_dates, parse_times
from .missing_values import PLACEHOLDERS, WEAK_PLACEHOLDERS
from .normalization import as_text, count_variants, normalize_key, stack_columns
from .numbers import (
    CURRENCY_PATTERN,
    downcast_to_integers,
    find_ambiguous_cell,
    infer_decimal_mark,
    parse_intervals,
    parse_numbers,
    parse_quantities,
)
from .numeric_columns import (
    detect_code_columns,
    detect_numeric_columns,
    parse_numeric_columns,
    sample_text_columns,
)
from .scales import MAX_SCALE_VARIANTS, detect_scale

ColumnKind = Literal["number", "date", "category", "tags", "vector"]

_SAMPLE_ROWS = 2000  # Cells of one column from which its kind is inferred.
_TABLE_SAMPLE_CELLS = 20_000  # Cells of all the text columns from which ParseOptions is inferred.
_VECTOR_PATTERN = r"^\[(?:[-+0-9.eE,\s]|nan|np\.float[0-9]+\(|\))+\]$"
# A prefilter that matches every cell that a parser can read, and is much faster than the parsers.
_POSSIBLE_VALUE_PATTERN = (
    rf"^\PL*(({CURRENCY_PATTERN}|(?i-u:{MONTH_PATTERN}|inf|nan|np\.float))\PL*)*\pN"
    r"|^\PL*((?i-u:true|false|inf|infinity|nan)\PL*)+$"
)
_VALUE_HINT = re.compile("[0-9]|true|false|inf|nan")
_DIGIT = re.compile("[0-9]")
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class ParseOptions:
    """The locale settings that disambiguate numbers and dates. None means unknown.

    Attributes:
        decimal: The decimal mark, "." or ",".
        day_first: Whether 03/04/2024 is in April.
    """

    decimal: str | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")

    def apply_defaults(self, defaults: "ParseOptions") -> "ParseOptions":
        """Return a copy in which each unknown setting is taken from `defaults`."""
        day_first = defaults.day_first if self.day_first is None else self.day_first
        return ParseOptions(self.decimal or defaults.decimal, day_first)


def get_column_kind(values: pl.Series) -> ColumnKind:
    """Return the kind of a column that `ColumnParser` has parsed. Tags are a "category" here."""
    dtype = values.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype == pl.Datetime:
        return "date"
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric():
        return "vector"
    return "category"


class ColumnParser:
    """Parses the columns of one table, sharing evidence about its locale between them.

    Args:
        columns: The table's cells, by column name.
        explicit: The options that the user supplied. They override the table's evidence.
        defaults: The options to use if neither `explicit` nor the table determines them.

    Attributes:
        options: The options that are known after the columns parsed so far.
        warnings: Messages for the user about how each column was parsed, by column name.
        units: The unit of each text column that was parsed as numbers, or "" if it has none.
    """

    def __init__(
        self,
        columns: Mapping[str, pl.Series],
        explicit: ParseOptions | None = None,
        defaults: ParseOptions | None = None,
    ) -> None:
        self._columns = columns
        self._explicit, self._defaults = explicit or ParseOptions(), defaults or ParseOptions()
        self.options = self._explicit
        self._numeric_columns: dict[str, pl.Series] = {}
        self._sampled_cells = pl.Series(dtype=pl.String)
        names, sample = sample_text_columns(columns)
        if sample.height:
            rows = sample_row_indices(sample.height, max(10, _TABLE_SAMPLE_CELLS // sample.width))
            self._sampled_cells = stack_columns(sample[rows]).drop_nulls()
            inferred = ParseOptions(infer_decimal_mark(self._sampled_cells))
            self.options = self._explicit.apply_defaults(inferred)
            mark = self.options.decimal
            numeric_names = compress(names, detect_numeric_columns(sample, mark))
            self._numeric_columns = parse_numeric_columns(columns, numeric_names, mark or ".")
        self.warnings: dict[str, list[str]] = {}
        self.units: dict[str, str] = {}

    def parse(self, name: str, kind: ColumnKind | None = None) -> pl.Series:
        """Return the column `name` parsed as `kind`, or as its inferred kind if that is None."""
        if name in self._numeric_columns and kind in (None, "number"):
            return downcast_to_integers(self._numeric_columns[name])
        cells = unwrap_extension(self._columns[name]).alias("")
        if name in self._numeric_columns:
            values = self._numeric_columns[name]
        elif cells.dtype == pl.String:
            check_available_memory(2 * cells.estimated_size() + 100 * len(cells))
            values = self._parse_text(name, cells, kind)
        elif kind and cells.dtype in (pl.Categorical, pl.Enum):
            values = self._parse_text(name, as_text(cells), kind)
        else:
            values = _standardize_dtype(cells)
        if kind and get_column_kind(values) != kind and values.null_count() < len(values):
            raise ValueError(
                f"column {name!r} held a {kind} when the model was fitted, but now holds "
                f"{format_list(as_text(cells.drop_nulls().head(3)))}"
            )
        return values

    def _parse_text(self, name: str, text: pl.Series, kind: ColumnKind | None) -> pl.Series:
        """Try each parser on a sample, and parse all of `text` with the first acceptable one."""
        sample = _sample_values(text)
        if sample.is_empty():
            return text.clear(len(text)).cast(pl.Float64)
        if kind is None and not _may_hold_values(sample):
            return text
        if kind is None and _is_scale(text, sample):
            return text  # Parsing it as numbers would lose the described points.
        is_code = kind is None and detect_code_columns(sample, 1)[0]
        if kind in (None, "number") and not is_code:
            mark = self._explicit.decimal or infer_decimal_mark(sample) or self.options.decimal
            if _is_parse_acceptable(sample, parse_numbers(sample, mark or "."), kind):
                mark = mark or self._resolve_decimal_mark(name, sample)
                numbers, self.units[name] = parse_quantities(text, mark)
                return self._report_failures(name, text, downcast_to_integers(numbers), "number")
            if _is_parse_acceptable(sample, parse_times(sample), kind):
                return self._report_failures(name, text, parse_times(text), "time")
            if _is_parse_acceptable(sample, parse_intervals(sample), kind):
                return self._report_failures(name, text, parse_intervals(text), "interval")
            if _is_parse_acceptable(sample, _parse_booleans(sample), kind):
                return self._report_failures(
                    name, text, _parse_booleans(text), "true or false value"
                )
        if kind in (None, "date") and any(
            _is_parse_acceptable(sample, parse_dates(sample, day_first), kind)
            for day_first in (True, False)
        ):
            return self._report_failures(
                name, text, self._parse_date_column(name, text, sample), "date"
            )
        if kind in (None, "vector") and sample.str.contains(_VECTOR_PATTERN).all():
            return _parse_vectors(name, text)
        if kind and sample.n_unique() == 1:
            return self._report_failures(name, text, text.clear(len(text)).cast(pl.Float64), kind)
        return text

    def _resolve_decimal_mark(self, name: str, sample: pl.Series) -> str:
        """Return the decimal mark for a column when the table has no evidence for either."""
        cell, mark = find_ambiguous_cell(sample), self._defaults.decimal
        if cell is None or ("." in cell and mark != ","):
            return "."
        if mark is None or "." in cell:
            raise ValueError(
                f"{cell!r} in column {name!r} could be in the thousands or have three decimals; "
                f"give the decimal mark with `decimal=`"
            )
        value = parse_numbers(pl.Series([cell]), mark)[0]
        self._add_warning(name, f"{cell!r} read as {value:g} (`decimal=` changes that)")
        self.options = replace(self.options, decimal=mark)
        return mark

    def _parse_date_column(self, name: str, text: pl.Series, sample: pl.Series) -> pl.Series:
        """Parse dates in the explicit order, or else in the order with fewer failures."""
        day_first = self._explicit.day_first
        if day_first is not None:
            return parse_dates(text, day_first)
        day_first_dates = parse_dates(text, True)
        if sample.str.contains("^[0-9]{4}").all():
            return day_first_dates
        month_first_dates = parse_dates(text, False)
        if day_first_dates.equals(month_first_dates):
            return day_first_dates
        if day_first_dates.null_count() != month_first_dates.null_count():
            day_first = day_first_dates.null_count() < month_first_dates.null_count()
        else:
            day_first = self._infer_day_first_from_table()
        if day_first is None:
            cell = text.filter(day_first_dates.ne_missing(month_first_dates))[0]
            raise ValueError(
                f"{cell!r} in column {name!r} could have the day or the month first; say which "
                f"with `day_first=True` or `day_first=False`"
            )
        self.options = replace(self.options, day_first=day_first)
        return day_first_dates if day_first else month_first_dates

    def _infer_day_first_from_table(self) -> bool | None:
        """Return the date order that the table's sampled cells support, or else the default."""
        cells = self._sampled_cells
        cells = cells.filter(cells.str.contains(r"^[0-9]{1,2}\D[0-9]{1,2}\D"))
        day_first_failures = parse_dates(cells, day_first=True).null_count()
        month_first_failures = parse_dates(cells, day_first=False).null_count()
        if day_first_failures == month_first_failures:
            return self._defaults.day_first
        return day_first_failures < month_first_failures

    def _report_failures(
        self, name: str, text: pl.Series, values: pl.Series, type_name: str
    ) -> pl.Series:
        """Record a warning about the non-blank cells that failed to parse, and return `values`."""
        if values.null_count() > text.null_count():
            failures = text.filter(values.is_null() & text.is_not_null())
            failures = failures.filter(failures.str.strip_chars() != "")
            if len(failures):
                examples = format_list(failures.unique(maintain_order=True).head(3))
                self._add_warning(
                    name, f"{format_count(len(failures), 'cell')} with no {type_name} ({examples})"
                )
        return values.alias("")

    def _add_warning(self, name: str, message: str) -> None:
        self.warnings.setdefault(name, []).append(message)


def _sample_values(text: pl.Series) -> pl.Series:
    """Return at most `_SAMPLE_ROWS` cells that are neither null nor placeholders."""
    text = text.drop_nulls() if text.null_count() else text
    candidates = (
        text[sample_row_indices(len(text), _SAMPLE_ROWS)] if len(text) > _SAMPLE_ROWS else text
    )
    sample = _remove_placeholders(candidates.rechunk())
    if sample.is_empty() and len(text) > _SAMPLE_ROWS:
        return _remove_placeholders(text.unique(maintain_order=True)).head(_SAMPLE_ROWS)
    return sample


def _remove_placeholders(text: pl.Series) -> pl.Series:
    numbers = text.cast(pl.Float64, strict=False)
    if not numbers.null_count() and np.isfinite(numbers.to_numpy()).all():
        return text
    distinct = count_variants(text)
    has_digits = any(map(_DIGIT.search, distinct))
    placeholder_keys = {*PLACEHOLDERS, *(WEAK_PLACEHOLDERS if has_digits else ())}
    placeholders = [cell for cell in distinct if normalize_key(cell) in placeholder_keys]
    return text.filter(~text.is_in(placeholders)) if placeholders else text


def _may_hold_values(text: pl.Series) -> bool:
    """Return False if no cell can be parsed as anything but text."""
    distinct_text = "\n".join(count_variants(text))
    if distinct_text.isascii() and not _VALUE_HINT.search(distinct_text.lower()):
        return False  # Avoids a Polars query.
    return text.str.contains(_POSSIBLE_VALUE_PATTERN).any()


def _is_scale(text: pl.Series, sample: pl.Series) -> bool:
    """Return True if `text` is a rating scale. Its `sample` may lack the described points."""
    return sample.n_unique() <= MAX_SCALE_VARIANTS and bool(detect_scale(count_variants(text)))


def _is_parse_acceptable(sample: pl.Series, values: pl.Series, kind: ColumnKind | None) -> bool:
    """Return True if `values`, parsed from `sample`, has few enough nulls to accept the parser.

    More failures are tolerated if `kind` is required than if it is being inferred.
    """
    failure_count = values.null_count()
    if failure_count in (0, len(sample)):
        return failure_count == 0
    if failure_count <= max(1 if len(sample) > 2 else 0, len(sample) // (2 if kind else 10)):
        return True
    # Accept up to three distinct words for "unknown" among measurements, however frequent.
    return sample.filter(values.is_null()).n_unique() <= 3 and bool(kind or values.n_unique() > 10)


def _parse_vectors(name: str, text: pl.Series) -> pl.Series:
    if text.str.contains("...", literal=True).any():
        raise ValueError(
            f"column {name!r} holds vectors that were printed with '...' for most entries; keep "
            f"them as lists. In Dask, set the option dataframe.convert-string to False"
        )
    cells = text.set(~text.str.contains("[0-9]").fill_null(False), None)
    entries = cells.str.replace_all(r"np\.float[0-9]+", "").str.extract_all("[-+0-9.eE]+|nan")
    return entries.cast(pl.List(pl.Float64), strict=False)


def _parse_booleans(text: pl.Series) -> pl.Series:
    normalized = text.str.strip_chars().str.to_lowercase()
    return normalized.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def _standardize_dtype(values: pl.Series) -> pl.Series:
    """Cast a typed column to the dtype that parsing text of the same kind produces."""
    if values.dtype in (pl.Date, pl.Datetime):
        return values.dt.epoch("us").cast(pl.Datetime("us"))
    if values.dtype == pl.Time:
        return values.cast(pl.Int64) / 3600e9
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 3600e6
    if values.dtype in (pl.Decimal, pl.Null):
        return values.cast(pl.Float64)
    return values
