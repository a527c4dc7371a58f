"""Fits and cross-validates the multi-label learner."""

from dataclasses import replace

import numpy as np

from ... import _core
from ..._utils.memory import check_available_memory
from ..._utils.typing import FloatMatrix
from ..encoding import TrainingData
from ..fit_guided import make_guided_options, make_guided_result
from ..fit_result import FitResult
from ..parameters import GuidedParameters
from ..warm_start import WarmStart
from .membership import clear_empty_texts, find_top_clusters
from .passages import PassageArrays, encode_passage_arrays


def fit_multi_label(
    parameters: GuidedParameters, data: TrainingData, context: _core.ExecutionContext
) -> FitResult:
    """Fit a probability for each class, and for each cluster that no class explains."""
    if parameters.warm_start:
        raise ValueError("`multi_label=True` does not support `warm_start=True`; leave one out")
    check_available_memory(16 * data.features.shape[0] * len(data.supervision.classes))
    output, memberships = _core.fit_multi_label(*_make_arguments(parameters, data), context)
    memberships = clear_empty_texts(memberships, data.features, data.recipe)
    return replace(
        make_guided_result(output, parameters, data),
        labels=find_top_clusters(memberships),
        memberships=memberships,
    )


def validate_multi_label(
    parameters: GuidedParameters, data: TrainingData, context: _core.ExecutionContext
) -> _core.Validation:
    """Cross-validate the labelled rows."""
    return _core.validate_multi_label(*_make_arguments(parameters, data), context)


def _make_arguments(
    parameters: GuidedParameters, data: TrainingData
) -> tuple[
    FloatMatrix,
    PassageArrays | None,
    _core.MultiLabelSupervision,
    _core.GuidedOptions,
]:
    if data.batches is not None:
        raise ValueError("`multi_label=True` does not support `batch=`; leave one out")
    # The descriptors go in the supervision, so the options need no scores from them.
    unnamed_data = replace(data, codebook=None, class_descriptors=None)
    options = make_guided_options(parameters, unnamed_data, WarmStart())
    indices = {name: index for index, name in enumerate(data.supervision.classes)}
    label_sets = data.supervision.label_sets
    supervision = _core.MultiLabelSupervision(
        len(indices),
        label_sets.rows if label_sets else np.empty(0, np.int64),
        [[indices[name] for name in names] for names in label_sets.names] if label_sets else [],
        data.class_descriptors,
        data.supervision.core,
    )
    passages = encode_passage_arrays(data.recipe, data.X, data.features, parameters.n_jobs)
    return data.features, passages, supervision, options
