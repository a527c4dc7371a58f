"""The columns that an export adds to the table."""

import numpy as np
import polars as pl

from ...fitting.assignment import Assignment, OutputOptions
from ...io.result_columns import make_result_column_names
from ..history import EXCLUDED
from ..state import State


def make_result_columns(state: State, table_columns: list[str]) -> pl.DataFrame:
    """Return the command line's result columns, under names that are not in `table_columns`."""
    is_included = state.group_indices != EXCLUDED
    groups = np.where(is_included, state.group_indices, 0).astype(np.uint32)
    assignment = Assignment(groups, state.assignments["confidence"].astype(float).round(3))
    if state.is_multi_label:
        is_member = state.is_member.copy()
        is_member[:, state.no_group] = False
        confidence = state.memberships[np.arange(len(groups)), groups].astype(float).round(3)
        assignment = Assignment(groups, confidence, is_member=is_member)
    parents = list_parent_names(state) if state.settings.has_explicit_parents else None
    columns = assignment.to_columns(state.names[:-1].tolist(), OutputOptions(parent_names=parents))
    columns = columns.select(pl.when(pl.Series(is_included)).then(pl.all()).name.keep())
    columns.columns = make_result_column_names(table_columns, columns.columns[2:])
    return columns


def list_parent_names(state: State) -> list[str]:
    """Return each group's parent, or its own name if it is at the top level."""
    return [group.parent or group.name for group in state.groups]
