"""Writing of a table's original cells, followed by result columns, in any supported format."""

import io
from collections.abc import Callable, Iterable
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from .._utils.memory import check_available_memory
from ..parsing.arrow_extensions import unwrap_extension
from ..parsing.normalization import as_text
from ..parsing.type_inference import ColumnParser
from .atomic import replace_atomically
from .excel_writer import SheetColumn, check_sheet_limits, write_workbook
from .h5ad import H5AD_SUFFIX, write_h5ad
from .header_detection import make_unique_column_names
from .json_records import JSON_LINES_SUFFIXES, build_unflattened_table, encode_json
from .parquet import PARQUET_SUFFIXES
from .table import Table

DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", "")
_SIGNED_NUMBER_PATTERN = r"^\s*(--|[-+][0-9.,%\s\p{Sc}]*([eE][-+]?[0-9]+)?)$"


def check_output_format(path: Path, table: Table | None = None) -> None:
    """Raise ValueError if `path` has an unsupported extension, or cannot hold `table`."""
    suffix = path.suffix.lower()
    if suffix == H5AD_SUFFIX:
        if table is not None and table.annotated_data is None:
            raise ValueError(
                f"cannot write {path}: an .h5ad output is a copy of an .h5ad input, and these rows "
                "are not those of such a file; end it in .csv, .tsv, .jsonl, .xlsx or .parquet"
            )
    elif suffix not in (*DELIMITED_SUFFIXES, *PARQUET_SUFFIXES, *JSON_LINES_SUFFIXES, ".xlsx"):
        raise ValueError(
            f"cannot write {suffix} files; end {path} in .csv, .tsv, .jsonl, .xlsx or .parquet"
        )
    if suffix == ".xlsx" and table is not None:
        check_sheet_limits(_to_output_table(table, suffix).cells, len(table.header_rows) or 1)


def save_table(path: Path, table: Table, results: pl.DataFrame) -> None:
    """Write `table` and `results` to `path` atomically, in the format of its extension."""
    with replace_atomically(path) as temporary_path:
        if path.suffix.lower() == H5AD_SUFFIX:
            write_h5ad(temporary_path, table.annotated_data, results)
        else:
            with temporary_path.open("wb") as file:
                write_table(file, path.suffix, table, results)


def write_table(file: BinaryIO, suffix: str, table: Table, results: pl.DataFrame) -> None:
    """Write the cells of `table` unchanged, and `results`, which has a row for each data row."""
    results, suffix = table.reindex_results(results), suffix.lower()
    if table.load_records and suffix in JSON_LINES_SUFFIXES:
        for record, result in zip(table.load_records(), results.iter_rows(named=True), strict=True):
            file.write(encode_json(record | result) + b"\n")
        return
    table = _to_output_table(table, suffix)
    header = (table.header or table.names) + results.columns
    if suffix == ".xlsx":
        header_rows = _make_header_rows(header, table)
        for frame in table.cells, results, pl.DataFrame({"headings": [*chain(*header_rows)]}):
            check_sheet_limits(frame, len(header_rows))
        columns = _make_sheet_columns(header_rows, table, results)
        _write_buffered(file, write_workbook, columns=columns)
    elif suffix in PARQUET_SUFFIXES:
        _write_buffered(file, _make_typed_frame(header, table, results).write_parquet)
    elif suffix in JSON_LINES_SUFFIXES:
        frame = _make_typed_frame(header, table, results)
        json_columns = {column.name: _to_json_column(column) for column in frame}
        _write_buffered(file, pl.DataFrame(json_columns).write_ndjson)
    else:
        write_delimited(file, suffix, header, table, results)


def _to_output_table(table: Table, suffix: str) -> Table:
    if table.load_records is None:
        return table
    return build_unflattened_table(table.load_records(), keep_lists=suffix in PARQUET_SUFFIXES)


def _make_header_rows(header: list[str], table: Table) -> list[list[str]]:
    """Return the rows of the table's header, with the result names of `header` in the first."""
    if not table.header_rows:
        return [header]
    first_row, *other_rows = table.header_rows
    result_names = header[len(first_row) :]
    return [first_row + result_names, *(row + [""] * len(result_names) for row in other_rows)]


def _make_typed_frame(header: list[str], table: Table, results: pl.DataFrame) -> pl.DataFrame:
    as_numbers = (to_numbers_if_lossless(table.grid.get_column(name))[0] for name in table.names)
    original_columns = as_numbers if table.separator else table.cells
    names = header if len(set(header)) == len(header) else make_unique_column_names(header)
    frame = pl.DataFrame(dict(zip(names, [*original_columns, *results], strict=True)))
    check_available_memory(2 * frame.estimated_size())
    return frame


def _to_json_column(column: pl.Series) -> pl.Series:
    """Convert binary values, on which Polars's JSON writer panics, to text."""
    column = unwrap_extension(column)
    return as_text(column) if "Binary" in str(column.dtype) else column


def write_delimited(
    file: BinaryIO, suffix: str, header: list[str], table: Table, results: pl.DataFrame
) -> None:
    """Write CSV or TSV. With an empty `header`, write only rows, to append to earlier output."""
    separator = "\t" if suffix in (".tsv", ".tab") else table.separator or ","
    if suffix == ".csv" and separator == "\t":
        separator = ","
    result_columns = [escape_formulas(_format_for_delimited(column)) for column in results]
    if separator == ";" and uses_decimal_comma(table):
        result_columns = list(map(_write_decimal_commas, result_columns))
    csv_options = {"separator": separator, "include_header": False}
    if header:
        header_rows = _make_header_rows(header, table)
        if not table.separator:
            header_rows = [escape_formulas(pl.Series(row)).to_list() for row in header_rows]
        header_frame = pl.DataFrame(
            [[name or None for name in row] for row in header_rows], orient="row"
        )
        _write_buffered(file, header_frame.write_csv, **csv_options, include_bom=table.needs_bom)
    start = 0
    for block in table.grid.iter_blocks():
        check_available_memory(4 * block.estimated_size())
        original_columns = list(map(_format_for_delimited, block))
        if not table.separator:  # "=1+1" was text in a workbook or Parquet file, and must stay so.
            original_columns = list(map(escape_formulas, original_columns))
        columns = original_columns + [column.slice(start, len(block)) for column in result_columns]
        body = pl.DataFrame({f"c{index}": column for index, column in enumerate(columns)})
        _write_buffered(file, body.write_csv, **csv_options)
        start += len(block)


def format_like_delimited(cells: pl.Series, table: Table, target: Table) -> pl.Series:
    """Return `cells`, a column of `table`, as text for a delimited file in `target`'s locale."""
    if not table.separator:
        cells = escape_formulas(_format_for_delimited(cells))
        if cells.dtype.is_float() and uses_decimal_comma(target):
            cells = _write_decimal_commas(cells)
    return cells.cast(pl.String).alias("")


def _write_decimal_commas(column: pl.Series) -> pl.Series:
    return as_text(column).str.replace(r"\.", ",") if column.dtype.is_float() else column


def uses_decimal_comma(table: Table) -> bool:
    """Return True if `table` is separated by ; and its numbers do not show a decimal point."""
    if table.separator != ";":
        return False
    return ColumnParser(table.grid.get_rows(0, 100).to_dict()).options.decimal != "."


def _write_buffered(file: BinaryIO, write: Callable[..., Any], **options: Any) -> None:
    """Call `write` on a buffer and copy it to `file`, so that I/O failures raise OSError."""
    buffer = io.BytesIO()
    write(buffer, **options)
    file.write(buffer.getbuffer())


def escape_formulas(text: pl.Series) -> pl.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    if text.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return text
    cells = as_text(text)
    if not (is_formula := cells.str.contains(r"^\s*[-=+@]")).any():
        return cells
    is_formula &= ~cells.str.contains(_SIGNED_NUMBER_PATTERN)
    return ("'" + cells).zip_with(is_formula.fill_null(False), cells)


def _format_for_delimited(column: pl.Series) -> pl.Series:
    column = column if column.dtype.is_float() else to_scalar_column(column)
    is_time = column.dtype in (pl.Datetime, pl.Time, pl.Duration)
    return as_text(column).str.replace(r"\.0+($|[-+])", "${1}") if is_time else column


def to_scalar_column(column: pl.Series) -> pl.Series:
    """Convert the dtypes that CSV and Excel cannot represent: extension, nested and binary."""
    column = unwrap_extension(column)
    if column.dtype == pl.Float32:  # Through text, so that 0.1 does not become 0.10000000149.
        return as_text(column).cast(pl.Float64)
    return as_text(column) if column.dtype.is_nested() or column.dtype == pl.Binary else column


def to_numbers_if_lossless(text: pl.Series) -> tuple[Any, Iterable[str | int]]:
    """Cast `text` to numbers if no digit changes. Also return each cell's number format."""
    cells = as_text(text).drop_nulls().str
    is_simple_number = cells.contains(r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$") & (cells.len_bytes() <= 15)
    if text.dtype != pl.String or is_simple_number.is_empty() or not is_simple_number.all():
        return text, repeat(0)
    decimal_places = (cells.len_bytes() - cells.find(".", literal=True) - 1).fill_null(0).unique()
    if len(decimal_places) > 1:
        return (text if cells.contains(r"\.[0-9]+0$").any() else text.cast(pl.Float64)), repeat(0)
    number_format = "0." + "0" * decimal_places[0] if decimal_places[0] else 0
    return text.cast(pl.Float64 if decimal_places[0] else pl.Int64), repeat(number_format)


def _make_sheet_columns(
    header_rows: list[list[str]], table: Table, results: pl.DataFrame
) -> list[SheetColumn]:
    if table.separator:
        original_columns = [to_numbers_if_lossless(column) for column in table.cells]
    else:
        cells = [
            table.mixed_type_cells.get(column.name, to_scalar_column(column))
            for column in table.cells
        ]
        original_columns = list(
            zip_longest(cells, table.load_number_formats(), fillvalue=repeat(0))
        )
    columns = original_columns + [(to_scalar_column(column), repeat(0)) for column in results]
    return [
        SheetColumn(header_cells, cells, formats)
        for header_cells, (cells, formats) in zip(
            zip(*header_rows, strict=True), columns, strict=True
        )
    ]
