"""Supervised extension of an LSA projection with the directions of small classes.

The words of a small class have too little variance to reach the leading singular vectors, so the
features omit them. Its direction replaces a trailing component if the similarity of its supervised
texts lies mostly in the residual (the part of a TF-IDF row outside the components' span), and is
significant in a leave-one-out test. The direction is estimated from all the texts that are similar
to the class, so it favours no supervised text, and cross-validation on the features remains valid.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from .._utils.forking import fork_safe
from .._utils.typing import FloatArray, IndexArray
from ..parsing.frame_adapter import Frame
from ..parsing.normalization import find_columns
from ..text.cleaning import sample_unique_texts
from ..text.lsa import Vocabulary
from ..text.personal_data import remove_contact_details
from .recipe import ColumnRecipe
from .text_encoder import TextEncoder

# Each word of a direction occurs in this many different texts, so a model file reveals no one text.
_MIN_TEXT_COUNT = 3
_MIN_RESIDUAL_FRACTION = 0.5  # Of the mean inner product between a class's centred rows.
_MAX_CLASS_FRACTION = 0.05  # Of all texts. The leading components span a larger class.
_SIGNIFICANCE_LEVEL = 0.01  # The family-wise error rate over all classes.
_MAX_REPLACED_FRACTION = 0.25  # Of the components.
_MEMBER_SCORE_RATIO = 0.5  # Relative to the median score of the supervised texts.
_REFINEMENT_ITERATIONS = 3
_MIN_SIMILARITY = 0.01  # Smaller inner products may be rounding errors of the float16 projection.


@fork_safe
def add_class_directions(
    recipe: ColumnRecipe, frame: Any, groups: Sequence[IndexArray]
) -> ColumnRecipe:
    """Return `recipe` with its "tfidf" columns extended to span the classes that they omit.

    Args:
        recipe: Any recipe. It is returned as it is if no class needs a direction.
        frame: The training rows.
        groups: Sets of row indices that share a class.
    """
    groups = [rows for rows in groups if len(rows) >= _MIN_TEXT_COUNT]
    if not groups:
        return recipe
    encoders = list(recipe.encoders)
    for index, encoder in enumerate(encoders):
        if isinstance(encoder, TextEncoder) and encoder.vocabulary and not encoder.embedder:
            table = Frame(frame)
            cells = table.get_column(find_columns([encoder.name], table.names)[0])
            texts, text_groups = _collect_texts(encoder, cells, groups)
            vocabulary = _extend_vocabulary(encoder.vocabulary, texts, text_groups)
            encoders[index] = replace(encoder, vocabulary=vocabulary)
    return recipe if encoders == recipe.encoders else replace(recipe, encoders=encoders)


def _collect_texts(
    encoder: TextEncoder, cells: pl.Series, groups: Sequence[IndexArray]
) -> tuple[pl.Series, list[IndexArray]]:
    """Return the sorted, unique sampled and supervised texts, and each group's indices in them."""
    supervised = remove_contact_details(encoder.clean(cells.gather(np.concatenate(groups))))
    sampled = remove_contact_details(encoder.clean(sample_unique_texts(cells)))
    texts = pl.concat([sampled, supervised]).unique().sort()
    indices = texts.search_sorted(supervised).to_numpy().astype(np.int64)
    return texts, np.split(indices, np.cumsum([len(rows) for rows in groups[:-1]], dtype=np.intp))


def _extend_vocabulary(
    vocabulary: Vocabulary, texts: pl.Series, groups: Sequence[IndexArray]
) -> Vocabulary:
    from threadpoolctl import threadpool_limits

    tfidf, idf = vocabulary.compute_tfidf(texts)
    tfidf, classes = _deduplicate_rows(tfidf, groups)
    if not classes:
        return vocabulary
    components = vocabulary.projection / idf[:, None]
    with threadpool_limits(1, "blas"):  # BLAS rounding may depend on the thread count.
        # `components` is not orthonormal if the recipe was learned from another table.
        basis = np.linalg.qr(components)[0]
        coordinates = tfidf @ basis
        centered = coordinates - coordinates.mean(axis=0)
        tests = [(_compute_p_value(tfidf, basis, centered, rows), rows) for rows in classes]
        directions = [
            _estimate_direction(tfidf, basis, rows)
            for p_value, rows in sorted(tests, key=lambda test: test[0])
            if p_value * len(classes) <= _SIGNIFICANCE_LEVEL
        ]
        # Replace first the trailing components that the classes depend on least.
        start = basis.shape[1] - int(_MAX_REPLACED_FRACTION * basis.shape[1])
        loadings = np.abs([centered[rows, start:].mean(axis=0) for rows in classes]).max(axis=0)
        free_indices = list(start + np.argsort(loadings, kind="stable"))
        for direction in directions:
            if not free_indices:
                break
            others = np.delete(basis, free_indices[0], axis=1)
            residual = _compute_residual(direction, others)
            if residual @ residual > _MIN_SIMILARITY:  # Else it is empty, or already spanned.
                index = free_indices.pop(0)
                basis[:, index] = residual / np.linalg.norm(residual)
                vocabulary = vocabulary.replace_component(index, basis[:, index] * idf)
    return vocabulary


def _deduplicate_rows(tfidf: Any, groups: Sequence[IndexArray]) -> tuple[Any, list[IndexArray]]:
    """Return a row per non-empty set of words, and the groups that retain `_MIN_TEXT_COUNT` rows.

    The groups are sorted, so that the result does not depend on the order of rows or classes.
    """
    word_sets = [columns.tobytes() for columns in np.split(tfidf.indices, tfidf.indptr[1:-1])]
    rows = {word_set: row for row, word_set in enumerate(word_sets) if word_set}
    indices = {word_set: index for index, word_set in enumerate(rows)}
    classes = {
        tuple(sorted({indices[word_sets[row]] for row in group if word_sets[row]}))
        for group in groups
    }
    return tfidf[np.fromiter(rows.values(), np.intp)], [
        np.array(members) for members in sorted(classes) if len(members) >= _MIN_TEXT_COUNT
    ]


def _compute_p_value(
    tfidf: Any, basis: FloatArray, centered: FloatArray, rows: IndexArray
) -> float:
    """Test whether the residuals of `rows` are similar; return 1 if `basis` suffices for them.

    `centered` holds the centred coordinates of `tfidf` in `basis`.
    """
    from scipy.special import bdtrc

    count, other_count = len(rows), tfidf.shape[0] - len(rows)
    residual_mean, scores = _score_leave_one_out(tfidf[rows], basis)
    spanned = centered[rows]
    spanned_similarity = np.sum(spanned * (spanned.sum(axis=0) - spanned)) / (count * (count - 1))
    if scores.mean() < _MIN_RESIDUAL_FRACTION * (scores.mean() + spanned_similarity):
        return 1.0
    majority_count = max(_MIN_TEXT_COUNT, count // 2 + 1)
    threshold = np.sort(scores)[-majority_count]
    outranking_count = np.count_nonzero(np.delete(tfidf @ residual_mean, rows) >= threshold)
    fraction = (outranking_count + 1) / (other_count + 1)
    if threshold < _MIN_SIMILARITY or fraction > _MAX_CLASS_FRACTION:
        return 1.0
    # Similarity is symmetric, so one of the texts is not an independent trial.
    return float(bdtrc(majority_count - 2, count - 1, fraction))


def _score_leave_one_out(tfidf: Any, basis: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the unit rows' mean residual, and each row's inner product with that of the others."""
    count = tfidf.shape[0]
    residual_mean = _compute_residual(tfidf.sum(axis=0) / count, basis)
    squared_norms = 1 - np.sum((tfidf @ basis) ** 2, axis=1)
    return residual_mean, (count * (tfidf @ residual_mean) - squared_norms) / (count - 1)


def _estimate_direction(tfidf: Any, basis: FloatArray, rows: IndexArray) -> FloatArray:
    """Return the mean of all the rows that are similar to `rows`, on the words that they share."""
    residual_mean, supervised_scores = _score_leave_one_out(tfidf[rows], basis)
    scores = tfidf @ residual_mean
    scores[rows] = supervised_scores
    for _ in range(_REFINEMENT_ITERATIONS):
        members = tfidf[np.flatnonzero(scores >= _MEMBER_SCORE_RATIO * np.median(scores[rows]))]
        is_shared = np.bincount(members.indices, minlength=tfidf.shape[1]) >= _MIN_TEXT_COUNT
        direction: FloatArray = is_shared * members.sum(axis=0) / max(members.shape[0], 1)
        if not direction.any():
            break
        scores = tfidf @ _compute_residual(direction, basis)
    return direction


def _compute_residual(vector: FloatArray, basis: FloatArray) -> FloatArray:
    return vector - basis @ (vector @ basis)
