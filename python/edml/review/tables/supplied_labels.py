"""The labels that tables and files supply after a review has started."""

from typing import Any

import numpy as np
import polars as pl

from ..._utils.formatting import format_count, format_list
from ..._utils.typing import IndexArray
from ...fitting.supervision import Supervision
from ...io.result_columns import make_group_names
from ...io.table import Table
from ...parsing.label_arrays import ResolvedLabels
from ...parsing.labels import count_cell_markers, parse_label_column
from ...parsing.normalization import normalize_key
from ...preprocessing.column_inference import REASON_LABELS
from ...preprocessing.recipe import ColumnRecipe
from ..builder import StateBuilder
from ..editing.arguments import check_new_name
from ..editing.constraints import enforce_constraints, get_connected_constraints
from ..history import EXCLUDED, PinLevel, Step
from ..multi_label.builder import MembershipBuilder
from ..multi_label.edits import find_or_create_groups, pin_groups
from ..state import State
from .former_names import find_groups, map_former_names

#: Below 1, because some labels may have been corrected after `y` was copied from its column.
_MIN_AGREEMENT = 0.9

#: The names of each labelled row, by index. Only in a multi-label review is there not exactly one.
RowLabels = dict[int, tuple[str, ...]]


def read_labels(y: Any, row_count: int, is_multi_label: bool) -> RowLabels:
    """Parse `y`, as `fit` does."""
    return _to_row_labels(Supervision.read(row_count, y, multi_label=is_multi_label))


def read_label_cells(
    cells: pl.Series, is_multi_label: bool, earlier_cells: pl.Series | None = None
) -> tuple[RowLabels, list[str]]:
    """Parse a label column, and return warnings. `earlier_cells` help to tell what is blank."""
    counts = count_cell_markers(cells, 0, is_multi_label)
    if earlier_cells is not None:
        counts += count_cell_markers(earlier_cells, 0, is_multi_label)
    parsed = parse_label_column(cells, None, counts, is_multi_label)
    y = ResolvedLabels(parsed.values) if parsed.values.count() else None
    return read_labels(y, len(cells), is_multi_label), parsed.warnings


def find_label_column(
    table: Table, recipe: ColumnRecipe | None, y: Any, supervision: Supervision
) -> str | None:
    """Return the column that `y` was copied from. One with labels that `y` withholds is not."""
    reasons = recipe.left_out if recipe else {}
    names = [str(getattr(y, "name", None))]
    names += [name for name, reason in reasons.items() if reason == REASON_LABELS]
    expected = _to_row_labels(supervision)
    for name in filter(table.names.__contains__, names):
        try:
            actual, _ = read_label_cells(table.data[name], supervision.label_sets is not None)
        except ValueError:  # It cannot be a label column.
            continue
        rows = expected.keys() | actual.keys()
        same_count = sum(_to_keys(expected.get(row)) == _to_keys(actual.get(row)) for row in rows)
        if same_count >= _MIN_AGREEMENT * len(rows):
            return name
    return None


def resolve_former_names(state: State, labels: RowLabels) -> RowLabels:
    """Replace the name of each group that was renamed or merged with its group's current name."""
    names = {name for row_names in labels.values() for name in row_names}
    current_names = {
        name: state.groups[group].name for name, group in find_groups(state, names).items()
    }
    return {
        row: tuple(dict.fromkeys(current_names.get(name, name) for name in row_names))
        for row, row_names in labels.items()
    }


def select_pending_labels(
    state: State, labels: RowLabels, source_name: str
) -> tuple[RowLabels, list[str]]:
    """Return those of the `labels` of existing rows that apply, and warnings about the others.

    A label that its row has had before is not applied again, so later edits keep priority.
    """
    if not labels:
        return {}, []
    current = resolve_former_names(state, labels)
    history, former_groups = _collect_pinned_groups(state, list(labels)), map_former_names(state)

    def was_applied(row: int, names: tuple[str, ...]) -> bool:
        candidates = [{*former_groups.get(normalize_key(name), ())} for name in names]
        return any(
            len(groups) == len(names) and all(groups & options for options in candidates)
            for groups in history[row]
        )

    pending, overridden_rows, fixed_rows = {}, [], []
    for row, groups in zip(labels, state.list_row_groups(np.array(list(labels))), strict=True):
        is_satisfied = _to_keys(tuple(state.names[groups])) == _to_keys(current[row])
        if was_applied(row, labels[row]) or was_applied(row, current[row]):
            overridden_rows += [row] * (not is_satisfied)
        elif state.group_indices[row] == EXCLUDED or (state.is_locked[row] and not is_satisfied):
            fixed_rows.append(row)
        else:
            pending[row] = current[row]
    return pending, [
        f"The label in {source_name} is not applied to {format_row_names(state, rows)}: {reason}."
        for rows, reason in (
            (overridden_rows, "later edits take priority"),
            (fixed_rows, "an excluded or locked row does not move"),
        )
        if rows
    ]


def pin_labels(state: State, labels: RowLabels, source_name: str) -> Step:
    """Pin existing rows to `labels`, without propagation."""
    summary = f"Applied {format_count(len(labels), 'label')} from {source_name}"
    rows_by_names: dict[tuple[str, ...], list[int]] = {}
    for row, names in labels.items():
        rows_by_names.setdefault(names, []).append(row)
    if state.is_multi_label:
        membership_builder = MembershipBuilder(state)
        for names, rows in rows_by_names.items():
            groups = find_or_create_groups(membership_builder, names)
            pin_groups(membership_builder, np.array(rows), groups)
        return membership_builder.build_step(summary)
    builder = StateBuilder(state)
    for [name], rows in rows_by_names.items():
        check_new_name(name)
        builder.assign(rows, builder.find_or_create_group(name), 1, PinLevel.LABELED)
    constraints = get_connected_constraints(np.array(list(labels)), state.constraints)
    enforce_constraints(builder, constraints)
    return builder.build_step(summary)


def format_row_names(state: State, rows: IndexArray | list[int]) -> str:
    """Return the number of `rows`, and the first of their names."""
    names = state.row_names.get_names(np.asarray(rows))
    return f"{format_count(len(rows), 'row')} ({format_list(names)})"


def _to_row_labels(supervision: Supervision) -> RowLabels:
    names = dict(zip(supervision.classes, make_group_names(supervision.classes), strict=True))
    if label_sets := supervision.label_sets:
        return {
            row: tuple(sorted(names[label] for label in labels))
            for row, labels in zip(label_sets.rows.tolist(), label_sets.names, strict=True)
        }
    rows = np.flatnonzero(supervision.labels >= 0).tolist()
    return {row: (names[supervision.classes[supervision.labels[row]]],) for row in rows}


def _to_keys(names: tuple[str, ...] | None) -> set[str] | None:
    return None if names is None else set(map(normalize_key, names))


def _collect_pinned_groups(state: State, rows: list[int]) -> dict[int, list[set[int]]]:
    """Return every set of groups with which each of `rows` has been labelled."""
    history: dict[int, list[set[int]]] = {row: [] for row in rows}
    is_requested = np.isin(np.arange(state.space.n_rows), rows)
    for step in state.steps:
        is_labeled = step.assignments["pin_level"] == PinLevel.LABELED
        for index in np.flatnonzero(is_labeled & is_requested[step.rows]):
            groups = [step.assignments["group"][index]]
            if step.memberships is not None:
                groups = [*np.flatnonzero(step.memberships["probability"][index] > 0.5)]
            history[step.rows[index]].append(set(map(int, groups)))
    return history
