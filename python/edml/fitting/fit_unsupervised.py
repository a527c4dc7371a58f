"""Fits k-means, kernel k-means and the self-organising map."""

from dataclasses import replace
from typing import Any

from .. import _core
from .._utils.matrices import is_anndata
from .._utils.validation import (
    check_integer,
    check_integer_or_auto,
    check_positive_or_auto,
    check_real,
    check_som_shape,
    make_kernel,
    to_float_matrix,
    to_seed,
)
from .diagnostics import Diagnostics, KernelKMeansDiagnostics, KMeansDiagnostics, SomDiagnostics
from .encoding import get_column_names
from .fit_result import FitResult
from .matrix_state import describe_training_matrix
from .parameters import (
    KernelKMeansParameters,
    KMeansParameters,
    SomParameters,
    UnsupervisedParameters,
)


def fit_unsupervised(
    parameters: UnsupervisedParameters, X: Any, context: _core.ExecutionContext
) -> FitResult:
    """Cluster the rows of `X`. After an interrupt, the caller must call `context.rethrow`."""
    features = to_float_matrix(X)
    output: _core.KMeansResult | _core.KernelKMeansResult | _core.SomResult
    diagnostics: Diagnostics
    if isinstance(parameters, KMeansParameters):
        output = _core.kmeans(features, _make_kmeans_options(parameters), context)
        diagnostics = KMeansDiagnostics(output.centers, output.inertia)
    elif isinstance(parameters, KernelKMeansParameters):
        kernel = make_kernel(
            parameters.kernel, parameters.gamma, parameters.degree, parameters.coef0
        )
        landmark_count = check_integer_or_auto("n_landmarks", parameters.n_landmarks)
        options = _make_kmeans_options(parameters)
        output = _core.kernel_kmeans(features, options, kernel, landmark_count, context)
        diagnostics = KernelKMeansDiagnostics(
            output.kernel.gamma,
            output.center_distances,
            output.inertia,
            output.landmark_count or None,
        )
    else:
        output = _core.som(features, _make_som_options(parameters), context)
        diagnostics = SomDiagnostics(output.nodes, output.grid_distances, output.inertia)
    result = FitResult.from_clustering(output, parameters, [], column_names=get_column_names(X))
    matrix_state = describe_training_matrix(X, features) if is_anndata(X) else None
    return replace(result, diagnostics=diagnostics, matrix_state=matrix_state)


def _make_kmeans_options(
    parameters: KMeansParameters | KernelKMeansParameters,
) -> _core.KMeansOptions:
    init, n_init = parameters.init, parameters.n_init
    is_method_name = isinstance(init, str)
    default_run_count = 10 if is_method_name and init == "random" else 1
    return _core.KMeansOptions(
        n_clusters=check_integer("n_clusters", parameters.n_clusters),
        init=init if is_method_name else "k-means++",
        start=None if is_method_name else to_float_matrix(init),
        n_init=default_run_count if n_init == "auto" else check_integer("n_init", n_init),
        max_iter=check_integer("max_iter", parameters.max_iter),
        tol=check_real("tol", parameters.tol),
        seed=to_seed(parameters.random_state),
    )


def _make_som_options(parameters: SomParameters) -> _core.SomOptions:
    return _core.SomOptions(
        *check_som_shape("shape", parameters.shape),
        check_integer("max_iter", parameters.max_iter),
        check_positive_or_auto("radius", parameters.radius, None),
        check_real("final_radius", parameters.final_radius),
    )
