"""Finds rows by meaning: those similar to a text, and those that a new group would take."""

from dataclasses import astuple, replace

import numpy as np

from ... import _core
from ..._utils.typing import FloatMatrix, IndexArray
from ..._utils.validation import check_integer
from ...fitting.blocks import predict_with_confidence
from ...fitting.class_descriptors import encode_classes, has_text_column
from ...fitting.codebook import Codebook
from ...fitting.empty_rows import find_empty_rows
from ...fitting.encoding import TrainingData
from ...fitting.fit_guided import make_guided_options, make_guided_result
from ...fitting.fit_result import FitResult
from ...fitting.parameters import GuidedParameters
from ...fitting.supervision import Supervision
from ...fitting.warm_start import WarmStart
from ..history import EXCLUDED, PinLevel
from ..metric_space import sample_rows
from ..state import State
from .training_data import make_codebook

_FIT_SAMPLE_SIZE, _MAX_LABELED_ROWS = 5000, 1000


def supports_semantic_search(state: State) -> bool:
    """Return True if the review embeds a text column, with which a query can be compared."""
    return has_text_column(state.initial_fit.recipe)


def search_rows(state: State, fit_result: FitResult, text: str, count: int) -> IndexArray:
    """Return up to `count` included rows, in descending cosine similarity to `text`.

    `fit_result` is the initial fit, with its text encoder.
    """
    count = check_integer("n", count)
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, got {type(text).__name__}")
    if not supports_semantic_search(state):
        raise ValueError("a search by meaning needs a text column; name one with `text=`")
    if not text.strip():
        return np.empty(0, np.int64)
    (query,) = _encode_entries(fit_result, Codebook([text], [""], [None], [[]]))
    features, text_columns = state.space.features, (query != 0).astype(np.float32)
    norms = np.sqrt(np.einsum("ij,ij,j->i", features, features, text_columns))
    similarities = np.einsum("ij,j->i", features, query) / np.maximum(norms, 1e-12)
    rows = np.flatnonzero((similarities > 0) & (state.group_indices != EXCLUDED))
    return rows[np.argsort(-similarities[rows], kind="stable")[:count]]


def propose_rows(state: State, fit_result: FitResult, name: str, description: str) -> IndexArray:
    """Return the movable rows that a codebook entry would take, in descending probability.

    `fit_result` is the initial fit, with its text encoder.
    """
    entry = Codebook.read({name: description})
    _encode_entries(fit_result, entry)  # Raises if there is neither text nor a marker column.
    is_included = state.group_indices != EXCLUDED
    is_labeled = state.assignments["pin_level"] == PinLevel.LABELED
    is_candidate = is_included & ~is_labeled & ~state.is_locked
    is_candidate &= ~find_empty_rows(state.space.features, fit_result.recipe)
    candidates = np.flatnonzero(is_candidate)
    if not len(candidates) or is_included.sum() < 2:
        return candidates[:0]
    rows = np.union1d(
        sample_rows(np.flatnonzero(is_included), _FIT_SAMPLE_SIZE),
        sample_rows(np.flatnonzero(is_included & is_labeled), _MAX_LABELED_ROWS),
    )
    model = _fit_entries(state, fit_result, rows, entry)
    clusters, confidence = predict_with_confidence(model, state.space.get_points(candidates))
    order = np.argsort(-confidence, kind="stable")
    proposed: IndexArray = candidates[order[clusters[order] == 0]]
    return proposed


def _fit_entries(
    state: State, fit_result: FitResult, rows: IndexArray, entry: Codebook
) -> FitResult:
    """Fit the points of `rows`, with `entry` as cluster 0 and the named groups competing."""
    codebook, labels = entry, None
    # In a multi-label review, a row can join the new group without leaving its others.
    if not fit_result.is_multi_label:
        codebook = _append_named_groups(entry, state)
        is_pinned = state.assignments["pin_level"][rows] != PinLevel.FREE
        labels = state.names[state.group_indices[rows]]
        labels[~(is_pinned & np.isin(labels, codebook.names))] = None
    features, points = state.space.features[rows], state.space.get_points(rows)
    data = TrainingData(
        features,
        features,
        Supervision.read(len(rows), labels).add_classes(codebook.names),
        fit_result.recipe,
        codebook=codebook,
        class_descriptors=_encode_entries(fit_result, codebook),
    )
    # Entries are compared with the features. The fit uses the points, which are batch-corrected.
    parameters = GuidedParameters(random_state=0, n_jobs=fit_result.parameters.n_jobs)
    options = make_guided_options(parameters, data, WarmStart())
    options.embeddings = [(0, points.shape[1])]
    context = fit_result.make_context()
    output = _core.fit_guided(points, data.supervision.core, options, {}, context)
    context.rethrow()
    return make_guided_result(output, parameters, replace(data, recipe=None))


def _append_named_groups(entry: Codebook, state: State) -> Codebook:
    """Return `entry`, and then an entry for each other group that has a name or markers to match.

    A group with neither is omitted, because the core would let it keep all of its rows.
    """
    groups = [group for group in state.nonempty_groups if state.groups[group].label is not None]
    others = make_codebook(state, groups, state.names[groups].tolist())
    entry = entry.match_classes(others.names)
    indices = [
        index
        for index, name in enumerate(others.names)
        if name != entry.names[0] and (others.markers[index] or supports_semantic_search(state))
    ]
    others = others.select_entries(indices, [others.names[index] for index in indices])
    return Codebook(
        *(first + rest for first, rest in zip(astuple(entry), astuple(others), strict=True))
    )


def _encode_entries(fit_result: FitResult, codebook: Codebook) -> FloatMatrix:
    """Return each entry's encoded text or, if there is no text column, its marker indicators."""
    descriptors = encode_classes(
        codebook.names,
        codebook,
        fit_result.recipe,
        fit_result.column_names,
        fit_result.parameters.n_jobs,
    )[1]
    assert descriptors is not None
    return descriptors
