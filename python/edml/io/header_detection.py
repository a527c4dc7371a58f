"""Heuristics that locate a table's header, and the rows that are not data, in a grid of cells."""

import operator
import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.memory import check_available_memory
from ..parsing.missing_values import WEAK_PLACEHOLDERS
from ..parsing.normalization import as_text, stack_columns, to_category_keys
from ..parsing.numbers import infer_decimal_mark, parse_numbers
from .grid import Grid

HEAD_ROWS = 200
_MAX_FOOTNOTES = 50
_MAX_TOTALS = 10_000
_NUMBER_OR_DATE_PATTERN = r"^\W{0,4}[0-9][-+0-9.,:/\seE'TZ]*(\s[a-zA-Z]{1,3})?\W{0,3}$"
_TOTAL_PATTERN = r"(?i)total|totaal|\bsum\b|summe|somme|suma|gesamt|ergebnis|\x{5408}\x{8ba1}"


def find_header(head: pl.DataFrame) -> tuple[int, bool]:
    """Return the index of the table's first row in `head`, and whether that row is a header.

    `head` holds the first non-blank rows of the file.
    """
    is_filled, is_number, is_word = _classify_cells(head)
    widths = is_filled.sum(axis=1)
    median_width = np.median(widths[len(widths) // 2 :])
    is_comment = (
        head.to_series(0).str.contains(r"^(#\s*\S.*:|```|sep=)").fill_null(False).to_numpy()
    )
    is_wide = widths > median_width / 2
    start = int(np.argmax((widths >= min(2, widths.max())) & is_wide & ~is_comment))
    is_numeric_column = is_number[start + 1 :].sum(axis=0) > is_filled[start + 1 :].sum(axis=0) / 2
    if not is_numeric_column.any():
        return start, True
    # The header is a row of words above the numeric columns. A row like "Date: 2024" is a title.
    number_counts = is_number[:, is_numeric_column].sum(axis=1) * (np.arange(len(head)) > start)
    is_mostly_words = is_word[:, is_numeric_column].sum(axis=1) > number_counts
    first_data_row = start + int(np.argmax(~is_mostly_words[start:] & is_wide[start:]))
    if first_data_row > start:
        return start + int(np.argmax(widths[start:first_data_row])), True
    is_data = is_number[start].any() and not is_mostly_words[start]
    return start, not is_data or _is_numeric_header(head[start:], is_numeric_column)


def make_unique_column_names(header: Sequence[str]) -> list[str]:
    """Return a unique, normalised name for each column. A blank name becomes column_N."""
    names = [
        " ".join(unicodedata.normalize("NFC", name).split()) or f"column_{number}"
        for number, name in enumerate(header, 1)
    ]
    used_names, counts = set(names), dict.fromkeys(names, 0)
    for index, name in enumerate(names):
        counts[name] += 1
        if counts[name] > 1:
            while f"{name}_{counts[name]}" in used_names:
                counts[name] += 1
            names[index] = f"{name}_{counts[name]}"
    return names


def find_non_data_rows(
    cells: Grid, header: Sequence[str], file_rows: NDArray[np.intp]
) -> dict[int, str]:
    """Return the index of each row of repeated header, units, totals or footnote, with the reason.

    `file_rows` holds each row's index in the file, where blank rows count too.
    """
    head = cells.get_rows(0, HEAD_ROWS)
    repeated_rows = _find_repeated_headers(cells, header, head.dtypes)
    reasons = dict.fromkeys(repeated_rows, "repeats the header")
    if cells.n_rows < 4:
        return reasons
    is_filled, is_number, is_word = _classify_cells(head)
    is_numeric_column = is_number[1:].sum(axis=0) > 0.8 * is_filled[1:].sum(axis=0)
    tolerated_word_count = 1 if is_word[0, ~is_numeric_column].any() else 0
    has_units = is_word[0, is_numeric_column].sum() > tolerated_word_count
    is_dashes = all(re.fullmatch(r"[-\u2013\u2014\s]*", str(cell or "")) for cell in head.row(0))
    if not is_number[0].any() and (has_units or is_dashes):
        reasons.setdefault(0, "holds units or more of the header")
    half_row_count = cells.n_rows // 2
    tail_row_count = min(_MAX_FOOTNOTES + 1, half_row_count + 1)
    tail = cells.get_rows(cells.n_rows - tail_row_count, cells.n_rows)
    tail_masks = _classify_cells(tail)
    footnote_count = _count_footnotes(
        [mask[1:] for mask in tail_masks], file_rows, is_filled[:half_row_count], is_numeric_column
    )
    end = cells.n_rows - footnote_count
    reasons |= dict.fromkeys(range(end, cells.n_rows), "is a footnote")
    last_has_only_numbers = not tail_masks[0][-1 - footnote_count, ~is_numeric_column].any()
    total_rows = _find_totals(cells, end, is_numeric_column, last_has_only_numbers)
    return reasons | dict.fromkeys(total_rows, "holds totals")


def _count_footnotes(
    tail_masks: list[NDArray[np.bool_]],
    file_rows: NDArray[np.intp],
    body_is_filled: NDArray[np.bool_],
    is_numeric_column: NDArray[np.bool_],
) -> int:
    """Count the trailing sparse rows that are not records. A record may have missing numbers.

    `tail_masks` is `_classify_cells` of the last rows, and `body_is_filled` is its first mask for
    the leading rows.
    """
    is_filled, is_number, is_word = tail_masks
    lower_quartile_width = np.quantile(body_is_filled.sum(axis=1), 0.25)
    is_sparse = is_filled.sum(axis=1) <= max(1, np.median(body_is_filled.sum(axis=1)) / 2)
    is_misplaced = is_word[:, is_numeric_column].any(axis=1)
    if is_numeric_column.any() and lower_quartile_width >= 3:
        key_column = body_is_filled.all(axis=0).argmax()  # The first column with no blank cell.
        lacks_key = body_is_filled[:, key_column].all() & ~is_filled[:, key_column]
        is_misplaced |= ~is_filled[:, 1:].any(axis=1) | lacks_key
    is_footnote = np.array(is_misplaced & ~is_number[:, is_numeric_column].any(axis=1))
    # If all the table's blank rows are in the tail, a footnote under them may also hold a number.
    tail_start = len(file_rows) - len(is_filled)
    after_blank_rows = np.flatnonzero(np.diff(file_rows) > 1) + 1 - tail_start
    if (
        lower_quartile_width >= 3
        and len(after_blank_rows)
        and after_blank_rows[0] >= 0
        and is_sparse[after_blank_rows[0] :].all()
    ):
        is_footnote[after_blank_rows[0] :] = True
    is_footnote &= is_sparse & (lower_quartile_width >= 2)
    return int(np.logical_and.accumulate(is_footnote[::-1]).sum())


def _find_totals(
    cells: Grid, end: int, is_numeric_column: NDArray[np.bool_], last_has_only_numbers: bool
) -> list[int]:
    """Return the indices of totals and subtotals before the row `end`.

    A keyword is not sufficient, as a company may be called Total, so the sums must match too.
    """
    if not is_numeric_column.any():
        return []
    leading_columns = pl.DataFrame(
        {str(index): cells.get_column(name)[:end] for index, name in enumerate(cells.names[:3])}
    )
    matches = leading_columns.select(pl.col(pl.String).str.contains(_TOTAL_PATTERN))
    keyword_rows = {row for column in matches for row in column.arg_true()[:_MAX_TOTALS]}
    if not (keyword_rows or last_has_only_numbers):
        return []
    last_row, columns = end - 1, []
    for index in np.flatnonzero(is_numeric_column)[:4].tolist():
        check_available_memory(64 * end)
        text = as_text(cells.get_column(cells.names[index])[:end])
        values = parse_numbers(text, infer_decimal_mark(text.head(HEAD_ROWS)) or ".").to_numpy()
        columns.append(values := np.nan_to_num(values, posinf=0, neginf=0))
        if (
            not keyword_rows
            and values[last_row]
            and not np.isclose(values[last_row], values[:last_row].sum(), 1e-3, 0)
        ):
            return []  # With no keyword, the last row must be the sum in every column.
    numbers = np.column_stack(columns)
    running_sums = numbers.cumsum(axis=0) - numbers
    total_rows, previous_sum, subtotal_sum = [], 0.0, 0.0
    for row in sorted(keyword_rows | {last_row}):
        sum_above = running_sums[row] - subtotal_sum
        matches_sum = np.isclose(
            numbers[row], [sum_above, sum_above - previous_sum], rtol=1e-3, atol=0
        )
        required_matches = 1 if row in keyword_rows else max(2, np.count_nonzero(numbers[row]))
        if row > 1 and (matches_sum & (numbers[row] != 0)).sum(axis=1).max() >= required_matches:
            total_rows.append(row)
            previous_sum, subtotal_sum = sum_above, subtotal_sum + numbers[row]
    return total_rows


def _find_repeated_headers(
    cells: Grid, header: Sequence[str], dtypes: list[pl.DataType]
) -> list[int]:
    named_columns = [(index, name) for index, name in enumerate(header) if name.strip()]
    if len(named_columns) < 2 or any(dtypes[index] != pl.String for index, _ in named_columns):
        return []
    matches = (cells.get_column(cells.names[index]) == name for index, name in named_columns)
    for is_repeat in accumulate(matches, operator.and_):
        if not is_repeat.any():
            return []
    return list(is_repeat.arg_true())


def _is_numeric_header(head: pl.DataFrame, is_numeric_column: NDArray[np.bool_]) -> bool:
    """Return True if the first row holds column names such as years, wavelengths or 0, 1, 2."""
    first_row = stack_columns(head.head(1)).fill_null("")
    numbers = first_row.filter(is_numeric_column).cast(pl.Float64, strict=False).drop_nulls()
    differences = numbers.diff().drop_nulls()
    has_blank_corner = (
        not first_row[0] and head.to_series(0).null_count() == 1 and not is_numeric_column[0]
    )
    if (
        len(differences) > 0
        and (differences == 1).all()
        and (len(differences) > 2 or "0" in first_row or has_blank_corner)
    ):
        return True
    is_monotonic = len(differences) > 0 and ((differences > 0).all() or (differences < 0).all())
    for index in np.flatnonzero(~is_numeric_column).tolist():
        other_values = head.to_series(index)[1:].drop_nulls()
        is_value = first_row[index] in other_values or not re.fullmatch(r"\D+", first_row[index])
        could_be_identifier = (
            0 < other_values.n_unique() == len(other_values)
            and not other_values.str.contains("[0-9]").all()
        )
        if not is_value and (is_monotonic or not could_be_identifier):
            return True
    return False


def _classify_cells(frame: pl.DataFrame) -> list[NDArray[np.bool_]]:
    """Return three masks of the shape of `frame`: non-blank, number or date, and words."""
    cells = pl.concat(map(as_text, frame), rechunk=True).str.strip_chars().fill_null("")
    is_number = cells.str.contains(_NUMBER_OR_DATE_PATTERN)
    is_word = ~to_category_keys(cells.set(is_number, "")).is_in(["", *WEAK_PLACEHOLDERS])
    return [
        mask.to_numpy().reshape(frame.width, -1).T for mask in (cells != "", is_number, is_word)
    ]
