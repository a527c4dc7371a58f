"""The entry points for reading a table in any supported format."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core import check_shape
from .._utils.forking import require_polars
from .._utils.formatting import format_count, format_list
from .._utils.memory import check_available_memory
from .._utils.warnings import warn
from ..exceptions import DataWarning
from ..parsing.type_inference import ColumnParser, ParseOptions
from .delimited import read_delimited
from .directories import describe_directory
from .excel_reader import read_sheet, to_series, to_text_series
from .grid import Grid
from .h5ad import H5AD_SUFFIX, read_h5ad_table
from .header_detection import HEAD_ROWS, find_header, find_non_data_rows, make_unique_column_names
from .json_records import JSON_SUFFIXES, read_json_table
from .parquet import PARQUET_SUFFIXES, scan_parquet, translate_parquet_errors
from .survey_headers import find_survey_header
from .table import Table
from .text_files import get_format_suffix, is_gzipped

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNSUPPORTED_SUFFIXES = (
    ".gz",
    ".tar",
    ".tgz",
    ".bz2",
    ".xz",
    ".zst",
    ".mtx",
    ".zip",
    ".npz",
    ".pkl",
    ".feather",
    ".numbers",
    ".edml",
)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """Read a CSV, TSV, JSON, Excel, Parquet or .npy file as a Polars frame for any learner.

    Formatted numbers and dates are parsed, and codes with leading zeros stay text. A
    `DataWarning` reports rows that are skipped and cells that cannot be parsed.

    From an .h5ad file it returns the cell names and `obs`, and warns that the matrix X is not in
    the frame. To cluster X, pass `anndata.read_h5ad(path)` to the learner.

    Args:
        path: The path of the file. Its extension determines the format. A CSV, TSV, JSON or JSON
            Lines file may be gzipped.
        sheet: The name of a workbook's sheet. By default, the first that is not a cover page.
        header_row: The number of the row that holds the column names, counted from 1, or 0 if
            there is none. By default it is detected.
        separator: The character that separates the cells of a text file. By default it is detected.
        encoding: Python's name for a text file's encoding. A byte-order mark overrides it.
        decimal: The decimal mark, "." or ",", for ambiguous numbers such as 1,234. By default it
            is inferred.
        day_first: Whether the day precedes the month in dates such as 03/04/2024. By default it
            is inferred.

    Returns:
        A frame with one row for each data row of the file, and unique column names.

    Raises:
        FileNotFoundError: If `path` does not exist.
        ValueError: If the file is empty or malformed, or needs `decimal` or `day_first`.
    """
    require_polars("read_table")
    table = open_table(
        Path(path), sheet=sheet, header_row=header_row, separator=separator, encoding=encoding
    )
    parser = ColumnParser(
        table.parsable_columns, ParseOptions(decimal, day_first), table.default_parse_options
    )
    frame = pl.DataFrame({name: parser.parse(name) for name in table.names})
    messages = table.warnings + [
        f"{name}: {'; '.join(column_messages)}."
        for name, column_messages in parser.warnings.items()
    ]
    if table.annotated_data is not None:
        messages.append(
            "The frame holds the cell names and obs, without the matrix X; to cluster X, pass "
            "anndata.read_h5ad(path) to the learner."
        )
    if messages:
        warn(f"{path}: {' '.join(messages)}", DataWarning)
    return frame


def open_table(
    path: Path,
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    allow_empty: bool = False,
) -> Table:
    """Read a file's cells without parsing them. See `read_table` for the arguments.

    A table with no data rows raises ValueError, unless `allow_empty` is true.
    """
    suffix = get_format_suffix(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if path.is_dir():
        raise ValueError(describe_directory(path))
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise ValueError(
            f"{path} is not a table; give a CSV, TSV, JSON, JSON Lines, Excel, Parquet, .h5ad or "
            ".npy file"
        )
    if is_gzipped(path) and suffix in (*PARQUET_SUFFIXES, *_WORKBOOK_SUFFIXES, ".npy", H5AD_SUFFIX):
        raise ValueError(f"{path} is a gzipped {suffix} file; decompress it first")
    if suffix in JSON_SUFFIXES:
        table = read_json_table(path, encoding)
    elif suffix in PARQUET_SUFFIXES:
        table = _open_parquet(path)
    elif suffix == H5AD_SUFFIX:
        table = read_h5ad_table(path)
    elif suffix == ".npy":
        matrix = read_matrix(path)
        table = Table(
            pl.from_numpy(matrix, make_unique_column_names([""] * matrix.shape[1]), orient="row"),
            [],
        )
    elif suffix in _WORKBOOK_SUFFIXES:
        table = _open_sheet(path, sheet, header_row)
    else:
        table = _open_delimited(path, header_row, separator, encoding)
    if not (table.is_data.any() and table.names) and not allow_empty:
        raise ValueError(f"{path} has a header but no rows")
    return table


def read_matrix(path: Path) -> NDArray[np.generic]:
    """Read a .npy file that holds a non-empty 2-D array of numbers."""
    try:
        # Memory mapping checks the declared shape against the file's size before any allocation.
        matrix = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not a valid .npy file of numbers ({error})") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.size:
        raise ValueError(
            f"{path} holds {matrix.dtype} values of shape {matrix.shape}; save a two-dimensional "
            f"array of numbers, with one row for each item"
        )
    check_shape(*matrix.shape)
    is_float32 = matrix.dtype.kind == "f" and matrix.itemsize <= 4
    dtype = np.float32 if is_float32 else matrix.dtype.newbyteorder("=")
    return np.array(matrix, dtype=dtype, order="C")


def _open_parquet(path: Path) -> Table:
    with translate_parquet_errors(path):
        frame = scan_parquet(path)
        n_rows = frame.select(pl.len()).collect().item()
        check_shape(max(n_rows, 1), max(frame.collect_schema().len(), 1))
        check_available_memory(16 * n_rows * frame.collect_schema().len() + 2 * path.stat().st_size)
        return Table(frame.collect(), frame.collect_schema().names())


def _open_delimited(
    path: Path, header_row: int | None, separator: str | None, encoding: str
) -> Table:
    grid, widths, separator, needs_bom = read_delimited(path, separator, encoding)
    non_blank_rows = np.flatnonzero(widths)
    head = grid.get_rows(0, HEAD_ROWS)
    header, header_rows, rows, messages = _split_header(path, head, non_blank_rows, header_row)
    first_row = grid.n_rows - len(rows)
    most_frequent_width = int(np.bincount(widths[rows], minlength=1).argmax())
    header_widths = widths[non_blank_rows[first_row - len(header_rows) : first_row]]
    width = int(header_widths.max()) if header else most_frequent_width
    # A row that is longer than the others has misaligned cells, even if its last cell is blank.
    extra_columns = (
        grid.get_column(name)[first_row:] for name in grid.names[width:most_frequent_width]
    )
    extra_cell_masks = [
        column.str.contains(r"\S").fill_null(False).to_numpy() for column in extra_columns
    ]
    is_too_long = np.any(
        [widths[rows] > max(width, most_frequent_width), *extra_cell_masks], axis=0
    )
    if len(overflowing := rows[is_too_long]):
        raise ValueError(
            f"row {overflowing[0] + 1} of {path} has {widths[overflowing[0]]} cells, but the "
            f"header has {width}. Put quotes around any cell that holds {separator!r}, or "
            f"give `separator=` or `header_row=` if those were misjudged"
        )
    if len(short_rows := rows[widths[rows] < min(width, most_frequent_width)]):
        messages.append(
            f"{format_count(len(short_rows), 'row')} ended early "
            f"(the first is row {short_rows[0] + 1})."
        )
    cells = grid.slice_body(make_unique_column_names(header[:width] or [""] * width), first_row)
    table = _build_table(
        cells, header[:width], [row[:width] for row in header_rows], rows, messages
    )
    return replace(table, separator=separator, needs_bom=needs_bom)


def _open_sheet(path: Path, name: str | None, header_row: int | None) -> Table:
    grid, read_formats, sheet_messages = read_sheet(path, name)
    non_blank_rows = _find_non_blank_lines(grid)
    head = pl.DataFrame([to_text_series(column) for column in grid[non_blank_rows[:HEAD_ROWS]].T])
    header, header_rows, rows, messages = _split_header(path, head, non_blank_rows, header_row)
    # The table need not start in column A.
    used_columns = _find_non_blank_lines(grid[non_blank_rows[-len(rows) - len(header_rows)] :].T)
    column_range = slice(used_columns[0], used_columns[-1] + 1)
    typed_cells = grid[rows, column_range].T
    padding_formats = read_formats("00+")[rows, column_range].T
    names = make_unique_column_names(header[column_range] or [""] * len(typed_cells))
    cells = pl.DataFrame(
        dict(zip(names, map(to_series, typed_cells, padding_formats), strict=True))
    )
    header_rows = [row[column_range] for row in header_rows]
    table = _build_table(
        Grid(cells), header[column_range], header_rows, rows, sheet_messages + messages
    )
    texts = zip(table.cells, typed_cells, strict=True)
    mixed_type_cells = {
        text.name: original.copy() for text, original in texts if text.dtype == pl.String
    }
    return replace(
        table,
        mixed_type_cells=mixed_type_cells,
        load_number_formats=lambda: read_formats(".+")[rows, column_range].T,
    )


def _find_non_blank_lines(lines: np.ndarray) -> NDArray[np.intp]:
    """Return the indices of the rows of `lines` that have a non-blank cell."""
    return np.flatnonzero(
        [any(cell is not None and str(cell).strip() for cell in line) for line in lines]
    )


def _split_header(
    path: Path, head: pl.DataFrame, rows: NDArray[np.intp], header_row: int | None
) -> tuple[list[str], list[list[str]], NDArray[np.intp], list[str]]:
    """Return the column names, the header's rows, the file indices of later rows, and warnings.

    `rows` holds the file indices of all the non-blank rows, and `head` the cells of the first ones.
    """
    if not len(rows):
        raise ValueError(f"{path} is empty")
    if header_row is None:
        start, has_header = find_header(head)
    elif header_row == 0:
        start, has_header = 0, False
    elif header_row - 1 in rows[:HEAD_ROWS]:
        start, has_header = int(np.searchsorted(rows, header_row - 1)), True
    else:
        raise ValueError(f"row {header_row} of {path} is blank or too far down to be the header")
    messages, header_row_count = [], int(has_header)
    survey = None if header_row == 0 else find_survey_header(head, start, header_row is not None)
    if survey:
        start, header_row_count = survey.start, survey.row_count
        messages.append(f"The header has {header_row_count} rows, as in a {survey.tool} export.")
    if start:
        first_cell = next(cell for cell in head.row(0) if cell and cell.strip())
        messages.append(
            f"The table starts in row {rows[start] + 1}; {format_count(start, 'row')} above it "
            f"({format_list([first_cell])}) skipped (`header_row=` changes that)."
        )
    if not header_row_count and header_row is None:
        messages.append("The table has no header, so its columns are column_1, column_2 and so on.")
    header_rows = [
        [cell or "" for cell in row] for row in head.slice(start, header_row_count).iter_rows()
    ]
    header = survey.names if survey else next(iter(header_rows), [])
    rows = rows[start + header_row_count :]
    if len(rows) and (blank_count := int(rows[-1] - rows[0] + 1 - len(rows))):
        messages.append(f"{format_count(blank_count, 'blank row')} skipped.")
    return header, header_rows, rows, messages


def _build_table(
    cells: Grid,
    header: list[str],
    header_rows: list[list[str]],
    rows: NDArray[np.intp],
    messages: list[str],
) -> Table:
    reasons = find_non_data_rows(cells, header, rows)
    messages += [
        f"Row {rows[index] + 1} {reasons[index]}, so it is not data." for index in [*reasons][:5]
    ]
    if len(reasons) > 5:
        messages.append(f"Nor are {len(reasons) - 5:,} more such rows.")
    return Table(cells, header, sorted(reasons), messages, header_rows=header_rows)
