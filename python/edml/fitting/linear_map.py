"""The learned linear map, with its columns in the order of the input columns."""

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray
from .fit_result import FitResult


def compute_components(result: FitResult) -> FloatArray:
    """Return the linear map L."""
    return _to_input_order(result, result.model.components())


def compute_metric(result: FitResult) -> FloatArray:
    """Return the Mahalanobis matrix L.T @ L."""
    return _to_input_order(result, _to_input_order(result, result.model.metric()).T)


def compute_component_importances(result: FitResult) -> FloatArray:
    """Return the fraction of the learned distance that each column of L contributes."""
    importances: FloatArray = _to_input_order(result, result.model.feature_importances()[None])[0]
    return importances


def get_component_names(result: FitResult) -> list[str]:
    """Return the name of each column of L."""
    if result.recipe is None:
        return list(result.column_names or (f"x{index}" for index in range(result.column_count)))
    names = [*result.recipe.feature_names, *result.recipe.left_out]
    return [names[index] for index in _compute_input_order(result)]


def _to_input_order(result: FitResult, matrix: FloatArray) -> FloatArray:
    """Insert a zero column into `matrix` for each input column that the recipe excludes."""
    if result.recipe is None or not result.recipe.left_out:
        return matrix
    padded = np.pad(matrix, ((0, 0), (0, len(result.recipe.left_out))))
    return padded[:, _compute_input_order(result)]


def _compute_input_order(result: FitResult) -> NDArray[np.intp]:
    """Return the permutation that sorts the features, then the excluded columns, by source."""
    recipe = result.recipe
    assert recipe is not None
    excluded = [index for index, name in enumerate(recipe.columns) if name in recipe.left_out]
    return np.argsort([*recipe.feature_sources, *excluded], kind="stable")
