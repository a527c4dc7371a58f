"""Matching of a new table's columns to those of a review."""

from collections.abc import Collection, Mapping, Sequence

from ..._utils.formatting import format_list
from ...io.result_columns import find_previous_result_columns
from ...io.table import Table
from ...io.table_operations import rename_columns
from ...parsing.normalization import match_columns
from ..state import State


class MissingColumnsError(ValueError):
    """A table lacks columns that the review needs."""


def list_known_columns(state: State) -> list[str]:
    """Return the names of all the columns that the review has seen, whether stored or not."""
    recipe = state.initial_fit.recipe
    names = [
        name
        for batch in state.space.batches
        for name in (*batch.cells.columns, *batch.omissions.columns)
    ]
    return list(dict.fromkeys(names + (recipe.columns if recipe else [])))


def rename_to_review_columns(
    state: State, table: Table, column_mapping: Mapping[str, str]
) -> Table:
    """Give the columns of `table` the review's names, from `column_mapping` or else up to case."""
    names, index_column = table.names, state.space.batches[0].table_format.index_column
    if table.index_column and index_column:
        column_mapping = {table.index_column: index_column, **column_mapping}
    mapping = {
        new: old
        for new, old in column_mapping.items()
        if new in names and (old not in names or old in column_mapping)
    }
    matches = match_columns(
        [name for name in list_known_columns(state) if name not in mapping.values()],
        [name for name in names if name not in mapping],
    )
    return rename_columns(table, mapping | {new: old for old, new in reversed(matches.items())})


def check_column_mapping(
    state: State, names: Sequence[str], column_mapping: Mapping[str, str]
) -> None:
    """Raise ValueError unless `column_mapping` maps some of `names` to the review's columns."""
    if not isinstance(column_mapping, Mapping):
        raise TypeError(f"columns must map new names to old ones, got {column_mapping!r}")
    known_names = list_known_columns(state)
    for new, old in column_mapping.items():
        for owner, name, available in (("table", new, names), ("review", old, known_names)):
            if name not in available:
                raise ValueError(
                    f"cannot match {new!r} to {old!r}: the {owner} has no column {name!r}; its "
                    f"columns are {format_list(available, 12)}"
                )
        if [column_mapping.get(name, name) for name in names].count(old) > 1:
            raise ValueError(f"cannot match {new!r} to {old!r}: two columns would have that name")


def check_required_columns(state: State, names: Sequence[str], required: Sequence[str]) -> None:
    """Raise `MissingColumnsError` unless `names` has a match for each of `required`."""
    matches = match_columns(required, names)
    if missing := [name for name in required if name not in matches]:
        known_names = {*list_known_columns(state), *matches.values()}
        message = f"the table has no column {format_list(missing)}"
        if unmatched := [name for name in names if name not in known_names]:
            message += (
                f"; it has {format_list(unmatched)}. If a column was renamed, match it with "
                "`columns={new: old}`"
            )
        raise MissingColumnsError(message)


def find_omitted_columns(
    state: State, names: Sequence[str], ignore: Collection[str], is_file: bool
) -> set[str]:
    """Return those of `names` that must not be stored. Of `ignore`, only new columns count."""
    recipe, source = state.initial_fit.recipe, state.origin.source
    stored_names = {*state.space.cells.columns}
    omitted = {*list_known_columns(state), *find_previous_result_columns(names), *ignore}
    # A selection of columns also excludes those that appear later.
    if source is None:
        has_selection = recipe is not None and "not chosen" in recipe.left_out.values()
    else:
        has_selection = "columns" in source.options
    # A new column may be an excluded one that was renamed, and an export can read a file's.
    first_omitted = {*state.space.batches[0].omissions.columns}
    may_be_renamed = is_file and not first_omitted.issubset(names)
    omits_all = has_selection or may_be_renamed
    return {name for name in names if omits_all or name in omitted} - stored_names


def describe_possible_rename(state: State, names: Sequence[str]) -> list[str]:
    """Return a warning if `names` lacks columns of the first table, and has new ones."""
    first, known_names = state.space.batches[0], set(list_known_columns(state))
    known_names.update(find_previous_result_columns(names))
    new_names = [name for name in names if name not in known_names]
    missing = sorted({*first.cells.columns, *first.omissions.columns}.difference(names))
    if not (missing and new_names):
        return []
    return [
        f"The added rows have no column {format_list(missing)}, and {format_list(new_names)} is "
        "new. If a column was renamed, undo, and match it with `columns={new: old}`."
    ]
