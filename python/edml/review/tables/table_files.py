"""Reads a table file as rows to add, for Python, the command line and the page."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ...fitting.fit_result import FitResult
from ...io.reading import open_table
from ...io.table import Table
from ...parsing.type_inference import ParseOptions
from ..origin import Source
from ..state import State
from .batches import encode_owned_features
from .columns import check_column_mapping, check_required_columns, rename_to_review_columns
from .new_rows import NewRows

DEFAULT_READ_OPTIONS: dict[str, Any] = {
    "sheet": None,
    "header_row": None,
    "separator": None,
    "encoding": "utf-8",
}


def can_add_table_file(state: State) -> bool:
    """Return True if a table file alone, without a file of vectors, has the model's input."""
    recipe, first = state.initial_fit.recipe, state.space.batches[0]
    if recipe is None:
        return first.table_format.index_column is not None
    names = {*first.cells.columns, *first.omissions.columns}
    return all(encoder.name in names for encoder in recipe.encoders)


def open_table_file(
    state: State, path: Path, column_mapping: Mapping[str, str], read_options: Mapping[str, Any]
) -> tuple[Table, Source]:
    """Return the table at `path` under the review's column names, and its source.

    `column_mapping` and `read_options`, the arguments of `open_table`, add to those with which the
    review last read that file.
    """
    first_source, previous = state.origin.source, _find_previous_source(state, path)
    defaults = {"encoding": first_source.read_options["encoding"]} if first_source else {}
    options = DEFAULT_READ_OPTIONS | (previous.read_options if previous else defaults)
    options |= read_options
    table = open_table(path, **options)
    check_column_mapping(state, table.names, column_mapping)
    column_mapping = {**(previous.column_mapping if previous else {}), **column_mapping}
    source = replace(Source.from_path(path, options), column_mapping=column_mapping)
    return rename_to_review_columns(state, table, column_mapping), source


def parse_table_file(
    state: State,
    fit_result: FitResult,
    table: Table,
    source: Source,
    parse_options: ParseOptions | None = None,
    columns: Mapping[str, pl.Series] | None = None,
) -> NewRows:
    """Return the result of `open_table_file` as rows to add.

    Args:
        state: The review.
        fit_result: Its first fit, with the text encoder.
        table: The table.
        source: Its file.
        parse_options: The decimal mark and the date order that the user has set.
        columns: The model's unparsed input, if it has more than the columns of `table`.
    """
    path = Path(source.path)
    messages = [f"{path.name}: {message}" for message in table.warnings]
    if (recipe := fit_result.recipe) is None:
        if table.annotated_data is None:
            raise ValueError(
                f"this review's features are a matrix, and {path.name} is a table; add an array, "
                "an AnnData or an .h5ad file"
            )
        features = encode_owned_features(fit_result, table.annotated_data)
        return NewRows(table.annotated_data, table, features, source=source, warnings=messages)
    columns = columns or table.parsable_columns
    check_required_columns(state, list(columns), [encoder.name for encoder in recipe.encoders])
    first = state.space.batches[0]
    if first.source and table.separator == first.table_format.separator:
        first_options = ParseOptions(first.source.options.get("decimal"))
        parse_options = (parse_options or ParseOptions()).apply_defaults(first_options)
    values, parse_warnings = recipe.parse_columns(
        columns, parse_options, table.default_parse_options
    )
    messages += [f"{path.name}: {line}" for line in recipe.format_warnings(values, parse_warnings)]
    return NewRows(pl.DataFrame(values), table, None, source=source, warnings=messages)


def _find_previous_source(state: State, path: Path) -> Source | None:
    sources = (batch.source for batch in reversed(state.space.batches))
    return next((item for item in sources if item and item.location[0] == path.resolve()), None)
