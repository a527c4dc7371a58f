"""Fits Directed k-means."""

from .. import _core
from .._utils.validation import check_integer_or_auto, check_real, to_seed
from .encoding import TrainingData, get_column_names
from .fit_result import FitResult
from .parameters import DirectedParameters


def fit_directed(
    parameters: DirectedParameters, data: TrainingData, context: _core.ExecutionContext
) -> FitResult:
    """Learn the column weights, and run k-means with them."""
    clustering = _core.fit_directed(
        data.features,
        data.supervision.core,
        check_integer_or_auto("n_clusters", parameters.n_clusters),
        check_real("spread", parameters.spread),
        to_seed(parameters.random_state),
        context,
    )
    return FitResult.from_clustering(
        clustering, parameters, data.supervision.classes, data.recipe, get_column_names(data.X)
    )
