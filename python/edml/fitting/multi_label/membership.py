"""Predicts each cluster's own probability of applying, and finds the passages that support it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._utils.forking import fork_safe
from ..._utils.typing import FloatArray, FloatMatrix, IntArray
from ...parsing.frame_adapter import Frame, is_frame
from ...parsing.label_lists import NO_GROUP
from ...text.threads import use_embedding_threads
from ..class_descriptors import has_text_column
from ..empty_rows import find_empty_rows
from ..encoding import encode_rows
from ..fit_result import FitResult
from .passages import encode_passage_arrays, encode_passages

if TYPE_CHECKING:
    import polars as pl

    from ...preprocessing.recipe import ColumnRecipe

#: A row is in each cluster whose membership is at least this.
MEMBERSHIP_THRESHOLD = _core.MEMBERSHIP_THRESHOLD
# Bounds the memory of the passages' features.
_BLOCK_ROWS = 2000


def predict_memberships(result: FitResult, X: Any, batch: Any = None) -> FloatArray:
    """Return rows x clusters, for the user's `X`."""
    return compute_memberships(result, X, encode_rows(result, X, batch))


def compute_memberships(result: FitResult, X: Any, features: FloatMatrix) -> FloatArray:
    """Return the memberships of the rows `X`, whose encoding is `features`."""
    if not (has_text_column(result.recipe) and is_frame(X)):
        return _core.predict_membership(result.model, features, None, result.make_context())
    table, blocks = Frame(X), []
    for start in range(0, len(features), _BLOCK_ROWS):
        block = features[start : start + _BLOCK_ROWS]
        rows = table.take(np.arange(start, start + len(block))).native
        passages = encode_passage_arrays(result.recipe, rows, block, result.parameters.n_jobs)
        blocks.append(
            _core.predict_membership(result.model, block, passages, result.make_context())
        )
    return clear_empty_texts(np.concatenate(blocks), features, result.recipe)


def clear_empty_texts(
    memberships: FloatArray, features: FloatMatrix, recipe: "ColumnRecipe | None"
) -> FloatArray:
    """Set to 0, in place, the memberships of each row that has no text and no other value."""
    if has_text_column(recipe):
        memberships[find_empty_rows(features, recipe)] = 0
    return memberships


def find_top_clusters(memberships: FloatArray) -> IntArray:
    """Return each row's most probable cluster, even if the row is in none."""
    clusters: IntArray = memberships.argmax(axis=1).astype(np.int32)
    return clusters


def normalize_memberships(memberships: FloatArray) -> FloatArray:
    """Divide each row by its sum. A row of zeros becomes uniform."""
    positive = np.maximum(memberships, np.finfo(float).tiny)
    probabilities: FloatArray = positive / positive.sum(axis=1, keepdims=True)
    return probabilities


def find_top_names(names: list[str], memberships: FloatArray) -> NDArray[np.object_]:
    """Return the name of each row's most probable cluster, or "(none)" if it is in none."""
    has_group = memberships.max(axis=1) >= MEMBERSHIP_THRESHOLD
    indices = np.where(has_group, memberships.argmax(axis=1), -1)
    return np.array([*names, NO_GROUP], object)[indices]


def list_names(names: list[str], memberships: FloatArray) -> NDArray[np.object_]:
    """Return for each row the list of its clusters' `names`, in the order of the clusters."""
    lists = (
        [names[index] for index in np.flatnonzero(row)]
        for row in memberships >= MEMBERSHIP_THRESHOLD
    )
    return np.fromiter(lists, object, len(memberships))


@fork_safe
def find_passages(result: FitResult, X: Any) -> "pl.DataFrame":
    """Return for each row and each of its clusters the passage with the highest membership.

    The columns are `row`, `cluster`, `group`, `membership` and `passage`.
    """
    import polars as pl

    from ...io.result_columns import make_group_names

    if not result.is_multi_label or result.recipe is None or not has_text_column(result.recipe):
        raise ValueError("passages need a fit with `multi_label=True` on a text column")
    features = encode_rows(result, X)
    memberships = compute_memberships(result, X, features)
    with use_embedding_threads(result.parameters.n_jobs):
        passages = encode_passages(result.recipe, X, features, include_whole_texts=True)
    # Each passage is scored as a row that has no passages.
    terms = None if passages.terms is None else passages.terms[len(features) :]
    arrays = passages.features[:0], passages.rows[:0], terms
    scores = memberships[:0]
    if passages.texts:
        scores = _core.predict_membership(
            result.model, passages.features, arrays, result.make_context()
        )
    starts = np.searchsorted(passages.rows, np.arange(len(features) + 1))
    rows, clusters = np.nonzero(memberships >= MEMBERSHIP_THRESHOLD)
    texts = [
        passages.texts[first + scores[first:end, cluster].argmax()] if first < end else ""
        for first, end, cluster in zip(starts[rows], starts[rows + 1], clusters, strict=True)
    ]
    return pl.DataFrame(
        {
            "row": rows,
            "cluster": clusters,
            "group": pl.Series(make_group_names(result.cluster_names)).gather(clusters),
            "membership": memberships[rows, clusters],
            "passage": pl.Series(texts, dtype=pl.String),
        }
    )
