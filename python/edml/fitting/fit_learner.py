"""Dispatches a fit to the learner that its parameters select."""

from dataclasses import replace
from typing import Any

from .. import _core
from .._utils.typing import ProgressCallback
from .._utils.validation import make_execution_context
from .batches import KnownBatches, RowBatches, warn_about_uncorrected_rows
from .encoding import TrainingData
from .fit_directed import fit_directed
from .fit_edml import fit_edml
from .fit_guided import fit_guided
from .fit_result import FitResult
from .multi_label.fit import fit_multi_label
from .parameters import DirectedParameters, GuidedParameters, LearnerParameters, get_time_limit

TIME_LIMIT_MESSAGE = "The time limit ended the fit early, so a longer one may give better groups."


def make_fit_context(
    parameters: LearnerParameters, progress: ProgressCallback = None
) -> _core.ExecutionContext:
    """Return an execution context with the thread count and time limit of `parameters`."""
    return make_execution_context(parameters.n_jobs, get_time_limit(parameters), progress)


def fit_learner(
    parameters: LearnerParameters,
    data: TrainingData,
    context: _core.ExecutionContext | None = None,
    previous: FitResult | None = None,
    client: Any = None,
) -> FitResult:
    """Fit a learner. The result's titles are empty; `explain.titles.add_titles` computes them.

    Args:
        parameters: The learner's parameters.
        data: The encoded rows and supervision.
        context: If it is given, an interrupt returns the best result so far, and the caller must
            then call `context.rethrow`. Otherwise an interrupt is raised.
        previous: The fit to continue from, if `parameters.warm_start` is set.
        client: A Dask client, whose workers evaluate an evolutionary learner's population.
    """
    fit_context = context or make_fit_context(parameters)
    if isinstance(parameters, DirectedParameters):
        result = fit_directed(parameters, data, fit_context)
    elif isinstance(parameters, GuidedParameters) and parameters.multi_label:
        result = fit_multi_label(parameters, data, fit_context)
    else:
        previous = previous if parameters.warm_start else None
        if isinstance(parameters, GuidedParameters):
            result = fit_guided(parameters, data, fit_context, previous)
        else:
            result = fit_edml(parameters, data, fit_context, previous, client)
    if context is None:
        fit_context.rethrow()
    if data.batches is not None:
        result = _add_batch_names(result, data.batches)
    if data.codebook is not None and data.class_descriptors is not None:
        entry_descriptors = data.class_descriptors[: len(data.codebook.names)]
        result = replace(result, codebook=data.codebook, entry_descriptors=entry_descriptors)
    return replace(result, matrix_state=data.matrix_state)


def _add_batch_names(result: FitResult, batches: RowBatches) -> FitResult:
    """Name the corrected batches. The others' names are not kept, as they may identify rows."""
    names = [batches.names[index] for index in _core.get_known_batches(result.model)]
    warn_about_uncorrected_rows(batches, sorted({*batches.names} - {*names}))
    return replace(result, known_batches=KnownBatches(names, batches.column), row_batches=batches)
