"""Export of the labelled table."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..._utils.formatting import format_count, format_list
from ..._utils.typing import FloatArray, IndexArray
from ..._utils.warnings import warn
from ...exceptions import DataWarning
from ...io.concatenation import append_columns, concatenate_tables
from ...io.h5ad import H5AD_SUFFIX, concatenate_annotated_data, make_annotated_data, make_obs_table
from ...io.table import Table
from ...io.table_operations import take_rows
from ...io.writing import check_output_format, save_table
from ..origin import Batch, Omissions
from ..state import State
from .batches import list_batch_rows
from .columns import rename_to_review_columns
from .result_columns import make_result_columns
from .row_matching import UNMATCHED, find_changed_cells, list_compared_columns, list_feature_columns
from .source_tables import SourceTable, find_source_path, load_source_tables
from .supplied_labels import format_row_names


@dataclass(frozen=True, eq=False)
class _Segment:
    """Some of the exported rows.

    Attributes:
        table: Their cells.
        rows: The review's index of each data row of `table`.
        is_original: Whether `table` is from their file or AnnData, and not from the review.
    """

    table: Table
    rows: IndexArray
    is_original: bool


def can_export_h5ad(state: State) -> bool:
    """Return True if the review started from an AnnData or an .h5ad file."""
    return state.space.batches[0].table_format.index_column is not None


def check_not_an_input(state: State, path: Path, review_path: Path | None) -> None:
    """Raise ValueError if `path` is the review file, or a file that its rows came from."""
    sources = (batch.source for batch in state.space.batches if batch.source)
    for input_path in (review_path, *(find_source_path(item, review_path) for item in sources)):
        if input_path and path.exists() and input_path.exists() and path.samefile(input_path):
            raise ValueError(f"{path} would overwrite the input {input_path}; choose another name")


def write_rows(state: State, path: Path, review_path: Path | None) -> None:
    """Write the table, with each row's group and confidence. Warn of what it leaves out."""
    suffix = path.suffix.lower()
    is_h5ad = suffix == H5AD_SUFFIX and can_export_h5ad(state)
    check_output_format(path, None if is_h5ad else Table(pl.DataFrame(), []))
    source_tables = load_source_tables(state, review_path)
    segments = _list_segments(state, source_tables, is_h5ad)
    table = concatenate_tables([segment.table for segment in segments], suffix)
    if is_h5ad:
        parts = [_get_annotated_data(state, segment) for segment in segments]
        table = replace(table, annotated_data=concatenate_annotated_data(parts, table))
    sort_keys = np.concatenate(list(map(_compute_sort_keys, segments)))
    table = take_rows(table, np.argsort(sort_keys, kind="stable"))
    check_output_format(path, table)
    save_table(path, table, make_result_columns(state, table.names))
    messages = _describe_omissions(state, segments, is_h5ad)
    for message in messages + _describe_sources(state, source_tables):
        warn(message, DataWarning)


def get_stored_cells(state: State) -> pl.DataFrame:
    """Return the stored cells, or a column of row numbers if there are none."""
    cells, row_count = state.space.cells, state.space.n_rows
    return cells if cells.width else pl.DataFrame({"row": np.arange(1, row_count + 1)})


def _list_segments(state: State, source_tables: list[SourceTable], is_h5ad: bool) -> list[_Segment]:
    """Take each row from its own file, else from one that has its omitted columns, else stored."""
    segments = []
    # A file's rows stay in one segment, so that an AnnData keeps the graphs between them.
    is_taken = np.zeros((len(source_tables), state.space.n_rows), bool)
    for batch, rows in zip(state.space.batches, list_batch_rows(state.space.batches), strict=True):
        first_row, location = rows[0], batch.source and batch.source.location
        omissions = _get_omissions(state, batch)
        is_own = [item.source.location == location for item in source_tables]
        for index in np.argsort(np.logical_not(is_own), kind="stable"):
            source_table = source_tables[index]
            if is_own[index]:
                is_found = np.isin(rows, source_table.rows)
            elif len(rows) and (omissions.columns or omissions.elements):
                is_found = np.isin(rows, _list_unchanged_rows(state, source_table))
            else:
                continue
            found_rows, rows = rows[is_found], rows[~is_found]
            if set(batch.cells.columns) <= set(source_table.table.names):
                is_taken[index, found_rows] = True
            elif len(found_rows):
                segment = _take_segment(source_table, found_rows, False)
                segments.append(_append_stored_columns(segment, batch, first_row))
        if len(rows):
            segments.append(_make_stored_segment(state, batch, rows, first_row, is_h5ad))
    for source_table, mask in zip(source_tables, is_taken, strict=True):
        if mask.any():
            segments.append(_take_segment(source_table, np.flatnonzero(mask), True))
    return sorted(segments, key=lambda segment: segment.rows.min())


def _get_omissions(state: State, batch: Batch) -> Omissions:
    return (batch if batch.omissions.is_known else state.space.batches[0]).omissions


def _list_unchanged_rows(state: State, source_table: SourceTable) -> IndexArray:
    table, rows = source_table.table, source_table.rows
    changed_rows, _ = find_changed_cells(state, table, rows, list_compared_columns(state, table))
    return np.setdiff1d(rows, changed_rows)


def _take_segment(
    source_table: SourceTable, rows: IndexArray, keeps_non_data_rows: bool
) -> _Segment:
    table, is_selected = source_table.table, np.isin(source_table.rows, rows)
    is_kept = np.full(len(table.is_data), keeps_non_data_rows)
    is_kept[table.is_data] = is_selected
    return _Segment(take_rows(table, np.flatnonzero(is_kept)), source_table.rows[is_selected], True)


def _append_stored_columns(segment: _Segment, batch: Batch, first_row: int) -> _Segment:
    """Add the columns of `batch` that have since been deleted from the file of `segment`."""
    stored = take_rows(batch.table_format.to_table(batch.cells), segment.rows - first_row)
    return replace(segment, table=append_columns(segment.table, stored))


def _make_stored_segment(
    state: State, batch: Batch, rows: IndexArray, first_row: int, is_h5ad: bool
) -> _Segment:
    if not batch.cells.width:
        return _Segment(Table(get_stored_cells(state)[rows, :1], []), rows, False)
    table, is_original = batch.table_format.to_table(batch.cells), False
    if is_h5ad and batch.annotated_data is not None:
        # The caller may have changed the AnnData since.
        names = table.cells.get_column(table.index_column or "").to_list()
        if is_original := batch.annotated_data.obs_names.tolist() == names:
            original = rename_to_review_columns(state, make_obs_table(batch.annotated_data), {})
            table = append_columns(original, table)
    return _Segment(take_rows(table, rows - first_row), rows, is_original)


def _get_annotated_data(state: State, segment: _Segment) -> object:
    """Return the segment's own AnnData, or else one whose X is its features."""
    if segment.table.annotated_data is not None:
        return segment.table.annotated_data
    genes = None if state.initial_fit.recipe else state.initial_fit.column_names
    return make_annotated_data(state.space.features[segment.rows], genes)


def _compute_sort_keys(segment: _Segment) -> FloatArray:
    """Return the review's index of each row. A non-data row sorts after the rows above it."""
    keys = np.full(len(segment.table.is_data), segment.rows.min() - 0.5)
    keys[segment.table.is_data] = segment.rows
    return np.where(segment.table.is_data, keys, np.maximum.accumulate(keys) + 0.25)


def _describe_omissions(state: State, segments: list[_Segment], is_h5ad: bool) -> list[str]:
    """Return a warning for each input of which the export lacks something."""
    messages, batches = [], state.space.batches
    for batch, rows in zip(batches, list_batch_rows(batches), strict=True):
        omissions, items, row_count = _get_omissions(state, batch), dict[str, None](), 0
        has_non_data_rows = False
        for segment in segments:
            if count := int(np.isin(segment.rows, rows).sum()):
                has_non_data_rows |= bool(segment.table.non_data_rows)
                missing = [name for name in omissions.columns if name not in segment.table.names]
                missing += omissions.elements if is_h5ad and not segment.is_original else []
                items |= dict.fromkeys(missing)
                row_count += count * bool(missing)
        losses = [f"{format_list(items, 12)} in {format_count(row_count, 'row')}"] if items else []
        if omissions.non_data_row_count and not has_non_data_rows:
            losses.append(f"{format_count(omissions.non_data_row_count, 'row')} of totals or notes")
        if losses:
            remedy = ""
            if batch.source:
                name = Path(batch.source.path).name
                remedy = f" Put {name}, with those rows, beside the review."
            messages.append(
                f"The export leaves out {' and '.join(losses)}, which the review does not "
                f"store.{remedy}"
            )
    return list(dict.fromkeys(messages))


def _describe_sources(state: State, source_tables: list[SourceTable]) -> list[str]:
    """Return warnings about the rows of the files that the review has not seen as they are."""
    messages = []
    for source_table in source_tables:
        table, rows = source_table.table, source_table.rows
        name = Path(source_table.source.path).name
        if unmatched_count := int(np.sum(rows == UNMATCHED)):
            messages.append(
                f"The export leaves out {format_count(unmatched_count, 'row')} of {name} that "
                "the review does not have."
            )
        if source_table.is_changed:
            names = filter(table.names.__contains__, list_feature_columns(state))
            changed_rows, changed_names = find_changed_cells(state, table, rows, names)
            if len(changed_rows):
                messages.append(
                    f"In {name}, {format_list(changed_names)} changed in "
                    f"{format_row_names(state, changed_rows)} after they were grouped."
                )
    return messages
