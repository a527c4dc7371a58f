"""Fits EDML and kernelized EDML."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._utils.typing import FloatArray
from .._utils.validation import (
    check_integer_or_auto,
    check_integer_or_none,
    check_real,
    check_string,
    make_kernel,
    to_seed,
)
from .diagnostics import SearchDiagnostics
from .encoding import TrainingData, get_column_names
from .fit_result import FitResult
from .objective import make_objective_options
from .parameters import EdmlParameters, EvolutionaryParameters, KernelEdmlParameters
from .remote_fitness import make_remote_fitness

_AUTOMATIC_GENERATIONS = -1  # EdmlOptions::automatic in the core


def fit_edml(
    parameters: EvolutionaryParameters,
    data: TrainingData,
    context: _core.ExecutionContext,
    previous: FitResult | None = None,
    client: Any = None,
) -> FitResult:
    """Run the evolutionary search, continuing from the population of `previous` if it has one."""
    if check_string("init", parameters.init) not in ("informed", "random"):
        raise ValueError(f"unknown init {parameters.init!r}; choose from 'informed', 'random'")
    start = previous.diagnostics if previous else None
    if not isinstance(start, SearchDiagnostics) or not len(start.population):
        start = None
    # Reusing the seed keeps the fitness function, so the best fitness cannot decrease.
    seed = start.seed if start else to_seed(parameters.random_state)
    is_kernel = isinstance(parameters, KernelEdmlParameters)

    def make_fitness(objective: _core.Objective) -> Callable[[FloatArray], FloatArray]:
        return make_remote_fitness(client, objective, parameters)

    output = _core.fit_edml(
        data.features,
        data.supervision.core,
        n_clusters=check_integer_or_auto("n_clusters", parameters.n_clusters),
        objective=_make_objective_options(parameters, seed, start),
        choose_kernel=isinstance(parameters, KernelEdmlParameters)
        and parameters.kernel == "auto"
        and start is None,
        metric=check_string("metric", parameters.metric),
        n_components=check_integer_or_auto("n_components", parameters.n_components),
        search=_make_search_options(parameters, start),
        informed_start=parameters.init == "informed",
        sample_size=check_integer_or_auto("sample_size", parameters.sample_size),
        make_fitness=None if client is None else make_fitness,
        context=context,
    )
    result = FitResult.from_clustering(
        output, parameters, data.supervision.classes, data.recipe, get_column_names(data.X)
    )
    return replace(result, diagnostics=_make_diagnostics(output, seed, start, is_kernel))


def _make_objective_options(
    parameters: EvolutionaryParameters, seed: int, start: SearchDiagnostics | None
) -> _core.ObjectiveOptions:
    sigma = start.sigma if start and parameters.sigma == "auto" else parameters.sigma
    shared = parameters.n_micro_clusters, parameters.n_neighbors, parameters.index, sigma, seed
    if isinstance(parameters, EdmlParameters):
        return make_objective_options(
            *shared, structure=parameters.structure, som_shape=parameters.som_shape
        )
    return make_objective_options(
        *shared, kernel=_make_kernel(parameters, start), n_landmarks=parameters.n_landmarks
    )


def _make_kernel(parameters: KernelEdmlParameters, start: SearchDiagnostics | None) -> _core.Kernel:
    coefficients = parameters.gamma, parameters.degree, parameters.coef0
    if parameters.kernel != "auto":
        return make_kernel(parameters.kernel, *coefficients)
    if coefficients != (None, 3, 1.0):
        raise ValueError(
            "kernel='auto' chooses gamma, degree and coef0 too; name a kernel to set them"
        )
    if start and start.kernel_params:
        return make_kernel(start.kernel, **start.kernel_params)
    return make_kernel("rbf", *coefficients)


def _make_search_options(
    parameters: EvolutionaryParameters, start: SearchDiagnostics | None
) -> _core.OptimizeOptions:
    generations = check_integer_or_none("max_generations", parameters.max_generations, 0)
    return _core.OptimizeOptions(
        method=check_string("optimizer", parameters.optimizer),
        population_size=check_integer_or_auto("population_size", parameters.population_size),
        max_generations=_AUTOMATIC_GENERATIONS if generations is None else generations,
        max_evaluations=check_integer_or_none("max_evaluations", parameters.max_evaluations),
        patience=check_integer_or_none("patience", parameters.patience),
        tol=check_real("tol", parameters.tol),
        opposition_probability=check_real(
            "opposition_probability", parameters.opposition_probability
        ),
        start=start.population if start else None,
    )


def _make_diagnostics(
    output: _core.EdmlResult, seed: int, start: SearchDiagnostics | None, is_kernel: bool
) -> SearchDiagnostics:
    generations, kernel = output.history, output.kernel
    history = np.array([generation.best for generation in generations], float)
    evaluations = np.array([generation.evaluations for generation in generations], np.int64)
    if start:
        history = np.concatenate([start.history, history])
        evaluations = np.concatenate([start.evaluations, start.evaluations[-1] + evaluations])
    coefficients = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    return SearchDiagnostics(
        micro_labels=output.micro_labels,
        micro_distances=output.micro_distances,
        sigma=output.sigma,
        fitness=output.fitness,
        history=history,
        evaluations=evaluations,
        population=output.population,
        seed=seed,
        kernel=kernel.name if is_kernel else None,
        kernel_params=coefficients if is_kernel else None,
    )
