"""The reader for CSV and TSV files.

Polars parses blocks of regular rows. Any other block is parsed as the standard `csv` module would.
"""

import csv
import io
import operator
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.memory import check_available_memory
from .grid import Grid, GridOnDisk
from .separator_detection import QUOTED_CELL, detect_separator
from .text_files import get_format_suffix, read_as_utf8

_BARE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")
_SNIFFED_CHARACTERS = 100_000  # The dialect is detected from about this much text.
_BLOCK_BYTES = 16_000_000  # The size of a block for parsing.
_MEMORY_BYTES = 250_000_000  # The cells of a larger file are spilled to disk.
_MAX_COLUMNS, _MAX_CELL_CHARACTERS = 100_000, 100_000_000

RowWidths = NDArray[np.int32]


@dataclass(frozen=True)
class _Dialect:
    """A file's CSV dialect. `width` is the most frequent cell count in its first rows."""

    separator: str
    is_quoted: bool
    has_space_before_quote: bool  # As in: 1, "a", "b"
    width: int


def read_delimited(
    path: Path, separator: str | None, encoding: str
) -> tuple[Grid, RowWidths, str, bool]:
    """Read a delimited file as text cells. If `separator` is None, detect it.

    Returns:
        The non-blank rows, the cell count of every row (0 if it is blank), the separator, and
        whether output for this file needs a byte-order mark.
    """
    data, needs_bom = read_as_utf8(path, encoding)
    head = "".join(_open_lines(data).readlines(_SNIFFED_CHARACTERS))
    unquoted_head = QUOTED_CELL.sub("", head)
    if separator is None:
        is_tsv = get_format_suffix(path) in (".tsv", ".tab")
        separator = detect_separator(head, "\t" if is_tsv else ",")
    if not re.fullmatch(r'[^"\r\n0-9A-Za-z]', separator):
        raise ValueError(f"the separator must be one character such as ; or |, not {separator!r}")
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
    is_quoted = b'"' in data and (separator != "\t" or _is_quoted_tsv(data))
    space_before_quote = r'(?m){0} "[^"]*"({0}|\r?$)'.format(re.escape(separator))
    has_space_before_quote = is_quoted and bool(re.search(space_before_quote, unquoted_head))
    separator_counts = [line.count(separator) for line in unquoted_head.split("\n") if line]
    width = 1 + int(np.bincount(separator_counts or [0]).argmax())
    widths = [np.empty(0, np.int32)]
    blocks = _iter_blocks(
        path, data, _Dialect(separator, is_quoted, has_space_before_quote, width), widths
    )
    if len(data) > _MEMORY_BYTES:
        grid: Grid = GridOnDisk(blocks)
    else:
        grid = Grid(pl.concat([pl.DataFrame(schema={"c0": pl.String}), *blocks], how="diagonal"))
    return grid, np.concatenate(widths), separator, needs_bom


def _iter_blocks(
    path: Path, data: bytes, dialect: _Dialect, widths: list[RowWidths]
) -> Iterator[pl.DataFrame]:
    """Yield the non-blank rows of each block, and append all its rows' cell counts to `widths`."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        check_available_memory(12 * (end - start))
        if (cells := _parse_regular_block(memoryview(data)[start:end], dialect)) is not None:
            widths.append(np.full(len(cells), cells.width, np.int32))
        else:
            rows, joiner, end = _parse_joined_rows(path, data, start, end, dialect)
            is_non_blank = rows.str.contains(rf"[^\s\x{{{ord(joiner):x}}}]")
            counts = (rows.str.count_matches(joiner, literal=True) + 1) * is_non_blank
            widths.append(counts.to_numpy().astype(np.int32))
            _check_widths(path, np.concatenate(widths))
            cells = _split_rows(rows.filter(is_non_blank), joiner, int(widths[-1].max(initial=1)))
        yield cells
        start = end
    _check_widths(path, np.concatenate(widths))


def _parse_regular_block(block: memoryview, dialect: _Dialect) -> pl.DataFrame | None:
    """Parse `block` with Polars, or return None if its result could differ from that of `csv`.

    Every row must be non-blank, have `dialect.width` cells, and use regular quoting.
    """
    separator = dialect.separator
    if dialect.has_space_before_quote or not separator.isascii() or dialect.width > _MAX_COLUMNS:
        return None
    header = separator.join(f"c{index}" for index in range(dialect.width)).encode()
    text = b"".join([header, b"\n", block, b"" if block[-1] == ord("\n") else b"\n"])
    if b"\r" in text and _BARE_CARRIAGE_RETURN.search(block):
        return None
    has_quotes = dialect.is_quoted and b'"' in text
    if has_quotes and not _has_regular_quoting(text, separator):
        return None
    quote = '"' if has_quotes else None
    try:
        cells = pl.read_csv(text, separator=separator, quote_char=quote, infer_schema=False)
    except pl.exceptions.ComputeError:  # A row has too many cells.
        return None
    surplus_separators = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(separator))
    surplus_separators -= len(cells) * (cells.width - 1)
    if has_quotes:
        surplus_separators -= sum(
            cells.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
        )
    if surplus_separators or _has_blank_row(cells):
        return None
    return cells.select(pl.when(pl.all() != "").then(pl.all())) if has_quotes else cells


def _has_regular_quoting(text: bytes, separator: str) -> bool:
    """Return True if every quotation mark is at an end of a cell, or is doubled inside one."""
    byte_values = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(byte_values == ord('"'))
    adjacent_bytes = (
        byte_values[quotes[::2] - 1].tobytes() + byte_values[quotes[1::2] + 1].tobytes()
    )
    return len(quotes) % 2 == 0 and not adjacent_bytes.translate(None, f'"\r\n{separator}'.encode())


def _has_blank_row(cells: pl.DataFrame) -> bool:
    blanks = (~column.str.contains(r"\S").fill_null(False) for column in cells)
    return all(is_blank_prefix.any() for is_blank_prefix in accumulate(blanks, operator.and_))


def _parse_joined_rows(
    path: Path, data: bytes, start: int, end: int, dialect: _Dialect
) -> tuple[pl.Series, str, int]:
    """Parse the rows that start in `data[start:end]`, each as one string of joined cells.

    Returns:
        The rows, the character that joins their cells, and the offset at which the last row ends.
    """
    if not dialect.is_quoted:  # The added newline stops Polars from detecting "x^" as zlib data.
        lines = pl.read_lines(b"\n" + _BARE_CARRIAGE_RETURN.sub(b"\n", data[start:end]))
        return lines.to_series()[1:], dialect.separator, end
    # Polars ingests rows much faster than cells, so join the cells with an unused character.
    joiner = next(chr(code) for code in range(0x110000) if chr(code).encode() not in data)
    rows, position = [], start

    def iter_lines_tracking_position() -> Iterator[str]:
        nonlocal position
        for line in _open_lines(data, position):
            position += len(line.encode())
            yield line

    reader_options: dict[str, Any] = {
        "delimiter": dialect.separator,
        "skipinitialspace": dialect.has_space_before_quote,
    }
    try:
        for record in csv.reader(iter_lines_tracking_position(), **reader_options, strict=True):
            rows.append(joiner.join(record))
            if (start := position) >= end:
                break
    except csv.Error as error:
        line = 1 + sum(1 for _ in _open_lines(data[:start]))
        raise ValueError(
            f"line {line} of {path} has a cell that starts with a quotation mark and does not end "
            f'with one ({error}). Double any inside it ("5"" disk"), or look for a file cut short'
        ) from None
    return pl.Series(rows, dtype=pl.String), joiner, position


def _check_widths(path: Path, widths: RowWidths) -> None:
    """Raise ValueError if a row is too wide, or padding to its width would waste much memory."""
    width = int(widths.max(initial=1))
    if width > _MAX_COLUMNS or width * np.count_nonzero(widths) > 20 * widths.sum() + 1_000_000:
        raise ValueError(f"row {widths.argmax() + 1} of {path} has too many cells: {width:,}")


def _split_rows(rows: pl.Series, joiner: str, width: int) -> pl.DataFrame:
    check_available_memory(2 * rows.estimated_size() + 32 * len(rows) * width)
    split = pl.all().str.split_exact(joiner, width - 1)  # A lazy frame runs this in parallel.
    cells = pl.LazyFrame([rows]).select(split).collect()[:, 0].struct.unnest()
    cells.columns = [f"c{index}" for index in range(width)]
    return cells.select(pl.when(pl.all() != "").then(pl.all()))


def _is_quoted_tsv(data: bytes) -> bool:
    """Return True if `data` uses CSV quoting, as spreadsheets' TSV files do and most others do not.

    The quoting must be valid, and must either join no lines or leave fewer rows of irregular width.
    """
    try:
        quoted = Counter(map(len, csv.reader(_open_lines(data), delimiter="\t", strict=True)))
    except csv.Error:
        return False
    unquoted = Counter(line.count("\t") for line in _open_lines(data))
    irregular_quoted, irregular_unquoted = (
        width_counts.total() - max(width_counts.values()) for width_counts in (quoted, unquoted)
    )
    return quoted.total() == unquoted.total() or irregular_quoted < irregular_unquoted


def _open_lines(data: bytes, start: int = 0) -> io.TextIOWrapper:
    stream = io.BytesIO(data)
    stream.seek(start)
    return io.TextIOWrapper(stream, "utf-8", newline="")
