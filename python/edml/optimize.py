"""Derivative-free minimisation of a function subject to box constraints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._utils.typing import FloatArray, RandomStateLike
from ._utils.validation import (
    check_integer_or_auto,
    check_integer_or_none,
    check_real,
    check_string,
    make_execution_context,
    to_seed,
)

__all__ = ["Generation", "OptimizeResult", "minimize"]


@dataclass(frozen=True)
class Generation:
    """The state of the optimiser after one generation, as passed to `callback`.

    Attributes:
        nit: The generation index, which is 0 for the initial population.
        nfev: The number of function evaluations so far.
        fun: The minimum function value so far.
    """

    nit: int
    nfev: int
    fun: float


@dataclass(frozen=True)
class OptimizeResult:
    """The result of `minimize`.

    Attributes:
        x: The best point, shape (n_variables,).
        fun: The function value at `x`.
        nfev: The number of function evaluations.
        nit: The number of generations after the initial population.
        stop_reason: "evaluation_limit", "iteration_limit", "stalled", "target_reached",
            "time_limit" or "callback".
        history: The minimum function value after each generation, shape (nit + 1,).
        evaluations: The cumulative number of evaluations at each entry of `history`.
        population: The final population, best first, with one point per row. Pass it as `x0`
            to resume.
    """

    x: FloatArray
    fun: float
    nfev: int
    nit: int
    stop_reason: str
    history: FloatArray
    evaluations: NDArray[np.int64]
    population: FloatArray


def minimize(
    f: Callable[[FloatArray], Any],
    bounds: ArrayLike,
    method: str = "gojde",
    max_evaluations: int | None = None,
    random_state: RandomStateLike = None,
    *,
    vectorized: bool = False,
    x0: ArrayLike | None = None,
    population_size: int | None = None,
    max_generations: int | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    target: float = -np.inf,
    opposition_probability: float = 0.05,
    time_limit: float | None = None,
    callback: Callable[[Generation], object] | None = None,
) -> OptimizeResult:
    """Minimise `f` within `bounds` by a population-based method. NaN ranks as the worst value.

    Args:
        f: The objective function, which maps a point of shape (n_variables,) to a number.
        bounds: A (lower, upper) pair per variable, shape (n_variables, 2).
        method: "gojde" (jDE with generalised opposition-based learning), "jde" (self-adaptive
            differential evolution), "de" (differential evolution), "pso" (particle swarm),
            "rga" (real-coded genetic algorithm) or "random" (random search).
        max_evaluations: The maximum number of function evaluations. If this, `max_generations`
            and `time_limit` are all None, it is 2,000 per variable.
        random_state: The random seed.
        vectorized: If True, `f` maps an array of shape (n_points, n_variables) to n_points values.
        x0: A point, or a matrix with one point per row, for the initial population.
        population_size: The number of individuals. None selects a size from 20 to 40.
        max_generations: The maximum number of generations after the initial population.
        patience: Stop when the total improvement over this many generations is at most `tol`.
        tol: The improvement threshold for `patience`.
        target: Stop when the function value is at most this.
        opposition_probability: The probability per generation of GOjDE's opposition step.
        time_limit: A limit in seconds, checked after each generation.
        callback: Called with a `Generation` after each generation. It returns True to stop.

    Returns:
        The best point, its value and the convergence history.
    """
    bounds_array = np.asarray(bounds, dtype=float)
    if bounds_array.ndim != 2 or bounds_array.shape[1] != 2:
        raise ValueError(
            f"bounds must hold a (lower, upper) pair per variable, got shape {bounds_array.shape}"
        )
    if max_evaluations is None and max_generations is None and time_limit is None:
        max_evaluations = 2000 * len(bounds_array)
    options = _core.OptimizeOptions(
        method=check_string("method", method),
        population_size=check_integer_or_auto("population_size", population_size),
        max_generations=check_integer_or_none("max_generations", max_generations, 0),
        max_evaluations=check_integer_or_none("max_evaluations", max_evaluations),
        patience=check_integer_or_none("patience", patience),
        tol=check_real("tol", tol),
        opposition_probability=check_real("opposition_probability", opposition_probability),
        start=None if x0 is None else np.atleast_2d(x0),
    )
    result = _core.minimize(
        f if vectorized else lambda points: [float(f(point)) for point in points],
        bounds_array[:, 0],
        bounds_array[:, 1],
        options,
        check_real("target", target),
        to_seed(random_state),
        None if callback is None else lambda *state: callback(Generation(*state)),
        make_execution_context(None, time_limit),
    )
    generations = result.history
    return OptimizeResult(
        x=result.x,
        fun=result.value,
        nfev=generations[-1].evaluations,
        nit=len(generations) - 1,
        history=np.array([generation.best for generation in generations]),
        evaluations=np.array([generation.evaluations for generation in generations], np.int64),
        population=result.population,
        stop_reason=result.stop_reason,
    )
