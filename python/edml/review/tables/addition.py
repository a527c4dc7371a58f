"""Adds a table's new rows to a review, and applies the new labels of the rows that it has."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.formatting import format_count, format_list
from ..._utils.typing import IndexArray
from ..._utils.warnings import warn
from ...exceptions import DataWarning
from ...fitting.batches import RowBatches, check_batch_count
from ...fitting.encoding import check_label_order, find_batches, warn_about_drift
from ...fitting.fit_result import FitResult
from ...parsing.frame_adapter import Frame
from ..change import Change
from ..fitting.insertion import insert_batch
from ..history import Step
from ..origin import Batch
from ..state import State
from ..storage.store import ReviewStore
from .batches import encode_owned_features, make_batch
from .columns import (
    check_required_columns,
    describe_possible_rename,
    find_omitted_columns,
    list_known_columns,
)
from .new_rows import NewRows
from .row_matching import (
    UNMATCHED,
    count_equal_rows,
    find_changed_cells,
    list_compared_columns,
    make_source_mask,
    match_rows,
    to_id_text,
)
from .supplied_labels import (
    RowLabels,
    format_row_names,
    pin_labels,
    read_label_cells,
    read_labels,
    resolve_former_names,
    select_pending_labels,
)

_EMPTY_SUMMARY = "Added 0 rows"


class DifferentTableError(ValueError):
    """A table is not a later version of one that the review has."""


def add_rows(
    store: ReviewStore, fit_result: FitResult, new: NewRows, skips_empty_step: bool = False
) -> Change:
    """Add the rows of `new` that the review lacks, and its new labels, in one step.

    Unless `skips_empty_step`, there is always a step, so that an undo reverts just this call.
    """
    before = store.synchronize()
    known_rows = _find_known_rows(before, new)
    is_repeat = _find_repeated_ids(before, new, known_rows)
    rows = np.flatnonzero((known_rows == UNMATCHED) & ~is_repeat)
    labels, label_warnings = _read_labels(before, new)
    omitted_columns = find_omitted_columns(before, new.table.names, new.ignore, bool(new.source))
    pending, messages = select_pending_labels(
        before, _select_changed_labels(before, new, labels, known_rows), new.name
    )
    messages += _describe_known_rows(before, new, known_rows, omitted_columns)
    messages += _describe_repeated_ids(before, new, is_repeat)
    batch = None
    if len(rows):
        messages += new.warnings + label_warnings + _describe_new_rows(before, new, rows)
        batch = _encode_batch(before, fit_result, new, rows, omitted_columns)

    def make_step(state: State) -> Step:
        if state.space.batches != before.space.batches:
            raise ValueError("another program has changed this review's rows; add these again")
        label_step = pin_labels(state, pending, new.name) if pending else None
        if batch is None:
            return label_step or Step(_EMPTY_SUMMARY)
        if label_step:
            state = State.replay([*state.steps, label_step], state)
        row_labels = [
            None if names is None else list(names) if state.is_multi_label else names[0]
            for names in map(resolve_former_names(state, labels).get, rows.tolist())
        ]
        step = insert_batch(state, batch, row_labels, fit_result)
        return _absorb_last_step(state, step) if label_step else step

    if skips_empty_step and not (batch or pending):
        change = Change.between(before, before, _EMPTY_SUMMARY)
    else:
        change = store.apply_edit(make_step)
    for message in messages:
        warn(message, DataWarning)
    return change


def _absorb_last_step(state: State, step: Step) -> Step:
    """Return one step with the effects of the last step of `state`, and then of `step`."""
    last, after = state.steps[-1], State.replay([*state.steps, step], state)
    rows, records = np.union1d(last.rows, step.rows), after.membership_records
    return replace(
        step,
        summary=f"{step.summary}. {last.summary}",
        groups=last.groups | step.groups,
        rows=rows,
        assignments=after.assignments[rows],
        memberships=None if records is None else records[rows],
    )


def _find_known_rows(state: State, new: NewRows) -> IndexArray:
    """Return each row's index in the review, or `UNMATCHED`."""
    id_column, names = state.origin.id_column, new.table.names
    if id_column and id_column not in names and {*names}.difference(list_known_columns(state)):
        check_required_columns(state, names, [id_column])
    if new.source is None and id_column not in names:
        return np.full(new.table.data_grid.n_rows, UNMATCHED)
    features = new.features if _has_cell_names_as_ids(state, new) else None
    matches = match_rows(state, new.table, new.source, features)
    if new.is_resumed and not matches.is_revision:
        raise DifferentTableError(f"{new.name} lacks most of the review's rows")
    return matches.rows


def _has_cell_names_as_ids(state: State, new: NewRows) -> bool:
    """Return True if ids are barcodes, which the different cells of two samples can share."""
    index_column = new.table.index_column
    return (
        new.features is not None and bool(index_column) and index_column == state.origin.id_column
    )


def _find_repeated_ids(state: State, new: NewRows, known_rows: IndexArray) -> Any:
    """Return the mask of the unmatched rows that would end the uniqueness of the review's ids."""
    is_repeat, name = np.zeros(len(known_rows), bool), state.origin.id_column
    if name not in new.table.names or _has_cell_names_as_ids(state, new):
        return is_repeat
    if to_id_text(state.space.cells.get_column(name)).drop_nulls().is_unique().all():
        order = np.argsort(known_rows == UNMATCHED, kind="stable")
        ids = to_id_text(new.table.data.get_column(name)).gather(order)
        is_repeat[order] = (~ids.is_first_distinct() & ids.is_not_null()).to_numpy()
    return is_repeat & (known_rows == UNMATCHED)


def _read_labels(state: State, new: NewRows) -> tuple[RowLabels, list[str]]:
    name = new.label_column or state.origin.label_column
    check_label_order(new.X, new.y)
    if new.y is not None or name not in new.table.names:
        return read_labels(new.y, new.table.data_grid.n_rows, state.is_multi_label), []
    earlier_cells = state.space.batches[0].cells.get_column(name, default=None)
    return read_label_cells(new.table.data.get_column(name), state.is_multi_label, earlier_cells)


def _select_changed_labels(
    state: State, new: NewRows, labels: RowLabels, known_rows: IndexArray
) -> RowLabels:
    """Return, by the review's row indices, the labels that differ from the stored cells."""
    labels = {int(known_rows[row]): names for row, names in labels.items()}
    labels.pop(UNMATCHED, None)
    name = state.origin.label_column
    if not labels or new.label_column or name not in state.space.cells.columns:
        return labels
    stored_labels, _ = read_label_cells(state.space.cells.get_column(name), state.is_multi_label)
    return {row: names for row, names in labels.items() if stored_labels.get(row) != names}


def _encode_batch(
    state: State, fit_result: FitResult, new: NewRows, rows: IndexArray, omitted_columns: set[str]
) -> Batch:
    row_batches = _find_row_batches(state, fit_result, new)
    if new.features is None:
        X = Frame(new.X).take(rows).native
        features = encode_owned_features(fit_result, X)
        warn_about_drift(fit_result, X)
    else:
        features = new.features if len(rows) == new.features.shape[0] else new.features[rows]
    row_batches = row_batches and row_batches.take_rows(rows)
    return make_batch(new.table, omitted_columns, features, row_batches, new.source, rows)


def _find_row_batches(state: State, fit_result: FitResult, new: NewRows) -> RowBatches | None:
    X, column = new.X, new.batch
    if column is None and fit_result.known_batches:
        column = fit_result.known_batches.column
    if isinstance(column, str) and (column in new.table.names or new.source):
        check_required_columns(state, new.table.names, [column])
        X = new.table.data
    if (row_batches := find_batches(fit_result, X, new.batch)) is not None:
        check_batch_count(row_batches, new.table.data_grid.n_rows)
    return row_batches


def _describe_known_rows(
    state: State, new: NewRows, known_rows: IndexArray, omitted_columns: set[str]
) -> list[str]:
    """Return warnings about the rows that are skipped, changed, or deleted from their file."""
    rows, messages = known_rows[known_rows != UNMATCHED], []
    is_from_file = make_source_mask(state, new.source)
    if not new.is_resumed and len(rows):
        messages.append(f"Skipped {format_row_names(state, rows)} that the review already has.")
    if new.is_resumed and len(deleted_rows := np.setdiff1d(np.flatnonzero(is_from_file), rows)):
        deleted = format_row_names(state, deleted_rows)
        messages.append(f"{new.name} no longer has {deleted}, which the review keeps.")
    compared = list_compared_columns(state, new.table)
    skipped = {*compared, *omitted_columns, state.origin.label_column}
    later_columns = [name for name in new.table.names if name not in skipped]
    # An export reads a row's cells from the file that the row came from.
    unexported_rows = np.where(is_from_file[known_rows], UNMATCHED, known_rows)
    changed_rows, names = find_changed_cells(state, new.table, known_rows, compared)
    if len(changed_rows):
        outcome = ", and an exported table has the file's" * bool(is_from_file[changed_rows].all())
        messages.append(
            f"In {new.name}, {format_list(names)} changed in "
            f"{format_row_names(state, changed_rows)}. The review keeps the earlier cells{outcome}."
        )
    changed_rows, names = find_changed_cells(state, new.table, unexported_rows, later_columns)
    if len(changed_rows):
        messages.append(
            f"The cells of {format_list(names)} are not taken for "
            f"{format_row_names(state, changed_rows)} that the review already has."
        )
    return messages


def _describe_repeated_ids(state: State, new: NewRows, is_repeat: Any) -> list[str]:
    if not (state.origin.id_column and is_repeat.any()):
        return []
    ids = new.table.data_grid.get_column(state.origin.id_column).filter(is_repeat)
    return [
        f"Skipped {format_count(len(ids), 'row')} whose id is that of another row of {new.name} "
        f"({format_list(ids)}). To add such a row, give it its own id."
    ]


def _describe_new_rows(state: State, new: NewRows, rows: IndexArray) -> list[str]:
    """Return warnings about a possible rename, and about rows that may be duplicates."""
    messages, name = describe_possible_rename(state, new.table.names), state.origin.id_column
    if name in new.table.names:
        ids = to_id_text(new.table.data.get_column(name)).gather(rows)
        old_ids = to_id_text(state.space.cells.get_column(name)).drop_nulls()
        if len(shared := ids.filter(ids.is_in(old_ids.implode()))):
            messages.append(
                f"Added {format_count(len(shared), 'row')} whose id a different row of the review "
                f"has ({format_list(shared)})."
            )
    elif new.source and 2 * (equal_count := count_equal_rows(state, new.table, rows)) > len(rows):
        messages.append(
            f"The review has rows with the same cells as {equal_count:,} of the added ones. "
            "Without an id they count as new; if they are not, undo."
        )
    return messages
