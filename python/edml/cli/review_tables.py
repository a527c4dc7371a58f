"""Adds the rows of `edml review`'s tables to an existing review."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..io.permissions import is_more_readable, restrict_permissions
from ..parsing.normalization import find_columns, match_columns
from ..review import Review
from ..review.origin import Source
from ..review.tables.addition import DifferentTableError, add_rows
from ..review.tables.columns import MissingColumnsError
from ..review.tables.table_files import DEFAULT_READ_OPTIONS, open_table_file, parse_table_file
from .config import Config
from .inputs import get_parse_options
from .output.terminal import print_stderr
from .vectors import VECTORS_COLUMN, append_vectors


def get_read_options(config: Config) -> dict[str, Any]:
    """Return the arguments of `open_table` that the user has set."""
    return {
        name: value
        for name, default in DEFAULT_READ_OPTIONS.items()
        if (value := getattr(config.reading, name)) != default
    }


def list_ignored_names(config: Config) -> list[str]:
    """Return every name that --ignore may mean, as a comma can be part of one."""
    return [name for argument in config.data.ignore for name in (argument, *argument.split(","))]


def has_read_file(review: Review, path: Path, read_options: dict[str, Any]) -> bool:
    """Return True if rows of the review came from the current contents of `path`."""
    sha256 = Source.from_path(path, read_options).sha256
    return any(
        source.sha256 == sha256 and read_options.items() <= source.read_options.items()
        for source in filter(None, (batch.source for batch in review._state.space.batches))
    )


def resume_table(review: Review, config: Config) -> None:
    """Add the new rows of the review's table, and apply its new labels."""
    path = config.data.table
    has_label_column = config.data.label is None or review._state.origin.label_column is not None
    if has_label_column and has_read_file(review, path, get_read_options(config)):
        source, vectors = review._state.origin.source, config.data.vectors
        if vectors and source and vectors.name != source.options.get("vectors"):
            print_stderr(f"edml: warning: {vectors} is not used, as {path} has no new rows")
        return
    review_name = path.with_suffix(".review")
    try:
        add_table(review, path, config, is_resumed=True)
    except (DifferentTableError, MissingColumnsError) as error:
        raise ValueError(
            f"{review_name} reviews another table, or an earlier version of {path}: {error}. "
            f"To carry on without {path}, run: edml review {review_name}. To add its rows as "
            f"those of another table, append --add {path}. To start afresh, move the review away."
        ) from None


def add_table(review: Review, path: Path, config: Config, is_resumed: bool = False) -> None:
    """Add the rows of the table at `path` that the review lacks."""
    state = review._store.synchronize()
    fit_result, recipe = state.initial_fit, state.initial_fit.recipe
    if (recipe is not None and VECTORS_COLUMN in recipe.columns) != bool(config.data.vectors):
        raise ValueError(
            f"to read {path}, give --vectors if and only if the review was started with it"
        )
    table, source = open_table_file(state, path, dict(config.renamed), get_read_options(config))
    data = replace(config.data, id=state.origin.id_column)
    columns = append_vectors(table, replace(config, data=data))
    new = parse_table_file(state, fit_result, table, source, get_parse_options(config), columns)
    label_column = None
    if config.data.label is not None and state.origin.label_column is None:
        [label_column] = find_columns([config.data.label], table.names)
    ignored = list(match_columns(list_ignored_names(config), table.names).values())
    new = replace(new, label_column=label_column, ignore=ignored, is_resumed=is_resumed)
    assert review.path is not None
    if is_more_readable(review.path, [path]):
        restrict_permissions(review.path, [path])
        print_stderr(f"{review.path.name} is now no more readable than {path}.")
    change = add_rows(review._store, fit_result, new, skips_empty_step=True)
    print_stderr(f"{path}: {change.summary}.")
