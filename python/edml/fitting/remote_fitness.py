"""Evaluates an evolutionary learner's population on Dask workers."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._utils.dask_futures import wait_for_futures
from .._utils.typing import FloatArray
from .objective import Objective
from .parameters import EvolutionaryParameters


def make_remote_fitness(
    client: Any, core_objective: _core.Objective, parameters: EvolutionaryParameters
) -> Callable[[FloatArray], FloatArray]:
    """Send the objective to the cluster once, and return a function that evaluates rows of genes.

    If no worker exists or responds before the time limit, it evaluates them locally, with the
    same result.
    """
    objective = Objective._from_core(core_objective, parameters.index, parameters.n_jobs)
    metric, time_limit = parameters.metric, parameters.time_limit
    deadline = None if time_limit is None else time.monotonic() + time_limit
    # Unlike scattered data, a task can be recomputed if the workers that hold its result die.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        remote_objective = client.submit(_make_single_threaded, objective, pure=False)

    def evaluate_population(genes: FloatArray) -> FloatArray:
        if thread_count := sum(client.nthreads().values()):
            batches = np.array_split(np.array(genes), min(thread_count, len(genes)))
            futures = client.map(
                _evaluate_genes, batches, objective=remote_objective, metric=metric, pure=False
            )
            if wait_for_futures(client, futures, 0, deadline):
                return np.concatenate(client.gather(futures))
        return _evaluate_genes(genes, objective, metric)

    return evaluate_population


def _make_single_threaded(objective: Objective) -> Objective:
    return Objective._from_core(objective._core, objective.index, n_jobs=1)


def _evaluate_genes(genes: FloatArray, objective: Objective, metric: str) -> FloatArray:
    return objective.evaluate_genes(genes, metric)
