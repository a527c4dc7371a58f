"""The matrix X of an .h5ad file as a command's features, with `obs` for display only."""

import warnings
from typing import Any

from .._utils.matrices import is_sparse
from .._utils.typing import FloatMatrix
from ..exceptions import EdmlWarning
from ..fitting.encoding import encode_rows
from ..fitting.fit_result import FitResult
from ..io.table import Table
from .config import Config


def get_annotated_data(table: Table, config: Config) -> Any:
    """Return the AnnData whose X holds the features, or None if columns or --vectors hold them."""
    annotated_data, path = table.annotated_data, config.data.table
    if annotated_data is None or config.data.vectors:
        return None
    if annotated_data.X is None or not annotated_data.n_vars:
        raise ValueError(
            f"{path} has no matrix X; save it with the counts as X, or give an embedding of its "
            "cells with --vectors"
        )
    return annotated_data


def check_fit_options(annotated_data: Any, config: Config) -> None:
    """Raise ValueError for an option that does not apply to a fit on `annotated_data.X`."""
    data = config.data
    column_options = {"--columns": data.columns, "--text": data.text, "--encoder": data.encoder}
    for flag, value in column_options.items():
        if value:
            raise ValueError(
                f"{flag} does not apply to {data.table}, as its features are the matrix X and not "
                "the columns of obs; leave it out"
            )
    if config.fit.method != "guided" and is_sparse(annotated_data.X):
        raise ValueError(
            f"--method {config.fit.method} needs dense features, and X in {data.table} is sparse; "
            "leave out --method, or give an embedding of the cells with --vectors"
        )


def check_model_accepts_matrix(result: FitResult, annotated_data: Any, config: Config) -> None:
    """Raise ValueError unless the saved model `result` can encode `annotated_data.X`."""
    if result.recipe is not None:
        raise ValueError(
            f"the model was fitted on a table's columns or on --vectors, so it cannot take the "
            f"matrix X of {config.data.table}; give it the same kind of input, or fit it on an "
            ".h5ad file"
        )
    if result.model.kind != "guided" and is_sparse(annotated_data.X):
        raise ValueError(
            f"a {result.estimator_name} model needs dense features, and X in {config.data.table} "
            "is sparse; save it with a dense X, or fit a guided model"
        )


def encode_matrix(result: FitResult, annotated_data: Any) -> tuple[FloatMatrix, list[str]]:
    """Return the features of all the cells, and the warnings from matching their genes."""
    with warnings.catch_warnings(record=True, action="always", category=EdmlWarning) as caught:
        features = encode_rows(result, annotated_data)
    return features, [str(warning.message) for warning in caught]
