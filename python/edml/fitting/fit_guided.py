"""Fits the guided learner."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._utils.validation import check_integer, check_real, to_seed
from .class_descriptors import has_text_column
from .diagnostics import GuidedDiagnostics
from .empty_row_plan import EmptyRowPlan
from .encoding import TrainingData, get_column_names
from .fit_result import FitResult
from .parameters import GuidedParameters
from .warm_start import WarmStart, make_warm_start


def fit_guided(
    parameters: GuidedParameters,
    data: TrainingData,
    context: _core.ExecutionContext,
    previous: FitResult | None = None,
) -> FitResult:
    """Fit the guided learner, starting from the clusters of `previous` if it is given."""
    start = WarmStart() if previous is None else make_warm_start(previous, data)
    classes = [*data.supervision.classes, *start.kept_classes]
    data = replace(data, supervision=replace(data.supervision, classes=classes))
    plan = EmptyRowPlan(parameters, data)
    result = plan.apply(_fit_core(plan.parameters, data, context, start), previous)
    return replace(result, parameters=parameters)


def _fit_core(
    parameters: GuidedParameters,
    data: TrainingData,
    context: _core.ExecutionContext,
    start: WarmStart,
) -> FitResult:
    options = make_guided_options(parameters, data, start)
    if data.batches is None:
        output = _core.fit_guided(data.features, data.supervision.core, options, {}, context)
    else:
        output = _core.fit_batch_corrected(
            data.features, data.batches.indices, data.supervision.core, options, context
        )
    return make_guided_result(output, parameters, data)


def make_guided_result(
    output: _core.GuidedResult, parameters: GuidedParameters, data: TrainingData
) -> FitResult:
    """Convert the core's result."""
    classes = data.supervision.classes
    nearest = [classes[number] if number >= 0 else None for number in output.nearest_classes]
    return replace(
        FitResult.from_model(
            output.model, parameters, classes, data.recipe, get_column_names(data.X)
        ),
        labels=output.labels,
        stop_reason=output.stop_reason,
        diagnostics=GuidedDiagnostics(
            output.accuracies,
            np.array(output.accuracy_intervals),
            nearest,
            output.wild_rows,
            output.used_profiles,
            output.suspect_table,
        ),
        questions=output.questions,
        folds=output.folds,
    )


def make_guided_options(
    parameters: GuidedParameters, data: TrainingData, start: WarmStart
) -> _core.GuidedOptions:
    """Validate `parameters`, and convert them to the core's options."""
    n_clusters = parameters.n_clusters
    is_automatic = isinstance(n_clusters, str) and n_clusters == "auto"
    options = _core.GuidedOptions(
        n_clusters=0 if is_automatic else check_integer('n_clusters, unless "auto",', n_clusters),
        seed=to_seed(parameters.random_state),
        sample_size=parameters._sample_size,
        resolution=check_real("resolution", parameters.resolution),
        profiles=bool(parameters.profiles),
        start=start.clusters,
        start_classes=start.cluster_classes,
        embeddings=data.recipe.embedding_ranges if data.recipe else [],
    )
    entry_count = len(data.codebook.names) if data.codebook else 0
    if (descriptors := data.class_descriptors) is None:
        return options
    if has_text_column(data.recipe):
        options.set_names(data.features, descriptors, entry_count)
    else:
        markers = [np.flatnonzero(row).tolist() for row in descriptors]
        options.set_markers(data.features, markers, entry_count)
    return options
