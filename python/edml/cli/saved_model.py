"""Loading a saved learner, and converting a new table to its input."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from .._utils.formatting import format_count
from ..fitting.fit_result import FitResult
from ..fitting.model_file import load_result
from ..parsing.normalization import find_columns
from ..parsing.type_inference import ColumnParser, ParseOptions
from ..preprocessing.drift_check import collect_drift_warnings
from .vectors import VECTORS_COLUMN


def load_learner(path: Path, encoder: str | None = None, batch: str | None = None) -> FitResult:
    """Load the model file at `path`, and raise ValueError unless it contains a learner.

    `encoder` and `batch` replace its text encoder and the name of its batch column.
    """
    if not path.is_file():
        raise FileNotFoundError(f"there is no model file {path}")
    result = load_result(path, encoder)
    if not result.is_learner:
        raise ValueError(
            f"{path} holds a {result.estimator_name}, which is not a learner; use it from Python"
        )
    return result if batch is None else result.replace_batch_column(batch)


def to_model_input(
    result: FitResult,
    cells: Mapping[str, pl.Series],
    parse_options: ParseOptions,
    default_options: ParseOptions | None = None,
) -> tuple[Any, list[str]]:
    """Return the model's input parsed from `cells`, and warnings about imputed values."""
    recipe = result.recipe
    if recipe is None:
        return _to_matrix(result, cells, ColumnParser(cells, parse_options, default_options)), []
    if VECTORS_COLUMN in recipe.columns and VECTORS_COLUMN not in cells:
        raise ValueError("the model was fitted with --vectors; give the new rows' vectors likewise")
    if VECTORS_COLUMN in cells and VECTORS_COLUMN not in recipe.columns:
        raise ValueError("the model was not fitted with --vectors, so it takes none; leave it out")
    values, parse_warnings = recipe.parse_columns(cells, parse_options, default_options)
    frame = pl.DataFrame(values)
    warnings = recipe.format_warnings(values, parse_warnings)
    return frame, collect_drift_warnings(recipe, frame) + warnings


def _to_matrix(result: FitResult, cells: Mapping[str, pl.Series], parser: ColumnParser) -> Any:
    """Return the matrix for a model fitted on an array, which has no recipe for imputation."""
    if VECTORS_COLUMN in cells:
        return cells[VECTORS_COLUMN].to_numpy()
    batch_column = result.known_batches and result.known_batches.column
    names = [name for name in cells if name != batch_column]
    column_count, genes = result.column_count, result.column_names
    # A table of the right width that names no gene, such as a .npy file, is matched by position.
    if genes is not None and (len(names) != column_count or not set(genes).isdisjoint(names)):
        names = find_columns(genes, names)
    if len(names) != column_count:
        raise ValueError(
            f"the model was fitted on an array of {format_count(column_count, 'column')} "
            f"with no names, but the table has {len(names)}; give just those columns, "
            "in the same order"
        )
    return pl.DataFrame(
        {str(index): parser.parse(name, "number") for index, name in enumerate(names)}
    ).to_numpy()
