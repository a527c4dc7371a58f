"""Divides the texts of rows into passages, and encodes each as if it were its row's text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._utils.forking import fork_safe
from ..._utils.memory import check_available_memory
from ..._utils.typing import FloatMatrix, IndexArray
from ...parsing.frame_adapter import Frame, is_frame
from ...text.threads import use_embedding_threads
from ..class_descriptors import has_text_column

if TYPE_CHECKING:
    from ...preprocessing.recipe import ColumnRecipe

#: The core's argument for `Passages`: the features, the rows and the terms.
PassageArrays = tuple[FloatMatrix, IndexArray, Any]


@dataclass(frozen=True, eq=False)
class Passages:
    """The passages of some rows, in reading order.

    Attributes:
        rows: The index of each passage's row.
        texts: The cleaned text of each.
        features: Its row's features, with those of its text column replaced by its own.
        terms: A sparse matrix of the words in each whole row and then in each passage, or None if
            no column has a vocabulary.
    """

    rows: IndexArray
    texts: list[str]
    features: FloatMatrix
    terms: Any


def encode_passage_arrays(
    recipe: "ColumnRecipe | None", X: Any, features: FloatMatrix, n_jobs: int | None
) -> PassageArrays | None:
    """Return the core's argument for the passages of `X`, or None if it has no text column."""
    if recipe is None or not has_text_column(recipe) or not is_frame(X):
        return None
    with use_embedding_threads(n_jobs):
        passages = encode_passages(recipe, X, features)
    return passages.features, passages.rows, passages.terms


@fork_safe
def encode_passages(
    recipe: "ColumnRecipe", X: Any, features: FloatMatrix, include_whole_texts: bool = False
) -> Passages:
    """Return the passages of each text that has several, or of all with `include_whole_texts`."""
    import polars as pl
    from scipy import sparse

    from ...parsing.normalization import find_columns
    from ...preprocessing.text_encoder import TextEncoder
    from ...text.passages import split_sentences

    table = Frame(X)
    rows: list[int] = []
    texts: list[str] = []
    blocks, row_terms, passage_terms = [], [], []
    for encoder, columns in recipe.feature_slices:
        if not isinstance(encoder, TextEncoder):
            continue
        first = len(rows)
        cleaned = encoder.clean(table.get_column(find_columns([encoder.name], table.names)[0]))
        for row, sentences in enumerate(map(split_sentences, cleaned)):
            if len(sentences) > 1 or include_whole_texts:
                rows += [row] * len(sentences)
                texts += sentences
        check_available_memory(4 * (len(rows) - first) * features.shape[1] * features.itemsize)
        blocks.append(features[rows[first:]])
        column_texts = pl.Series(texts[first:], dtype=pl.String)
        if len(column_texts):
            encoder.write_features(column_texts, blocks[-1][:, columns])
        terms = sparse.csr_array((len(cleaned) + len(column_texts), 0))
        if encoder.vocabulary:
            terms = encoder.vocabulary.compute_tfidf(pl.concat([cleaned, column_texts]))[0]
        row_terms.append(terms[: len(cleaned)])
        passage_terms.append(terms[len(cleaned) :])
    order = np.argsort(rows, kind="stable")
    terms = sparse.vstack(
        [sparse.hstack(row_terms), sparse.block_diag(passage_terms, "csr")[order]], "csr"
    )
    return Passages(
        np.array(rows, np.int64)[order],
        [texts[index] for index in order],
        np.concatenate(blocks)[order],
        terms if terms.shape[1] else None,
    )
