"""Latent semantic analysis (LSA): TF-IDF vectors projected onto their leading singular vectors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from .._utils.typing import FloatArray
from .cache import Vectors
from .personal_data import SENSITIVE_TOKEN_PATTERN
from .tokenizer import tokenize_for_tfidf

_MAX_VOCABULARY_SIZE = 8000
# Rarer words carry almost no co-occurrence information, and may be personal names.
_MIN_DOCUMENT_FREQUENCY = 3
_SMALL_CORPUS_MIN_DOCUMENT_FREQUENCY = 2
_SMALL_CORPUS_SIZE = 100
# Limits the rank: with one component per text, a model file would reveal each text's words.
_MIN_TEXTS_PER_COMPONENT = 4
_MIN_COMPONENTS = 2
_SUBSPACE_ITERATIONS = 6
_STORAGE_DTYPE = "<f2"


@dataclass(frozen=True)
class Vocabulary:
    """A fitted LSA model.

    Attributes:
        words: The tokens, in descending order of document frequency.
        projection_bytes: A row-major float16 matrix of shape (n_words, n_components). Each row is
            a word's loadings multiplied by its inverse document frequency (IDF).
    """

    words: tuple[str, ...]
    projection_bytes: bytes

    @classmethod
    def learn(cls, texts: pl.Series, max_components: int) -> "Vocabulary | None":
        """Fit to unique `texts`, independently of their order.

        Returns None if no word reaches the minimum document frequency.
        """
        from threadpoolctl import threadpool_limits

        texts = texts.sort()
        min_frequency = (
            _MIN_DOCUMENT_FREQUENCY
            if len(texts) > _SMALL_CORPUS_SIZE
            else _SMALL_CORPUS_MIN_DOCUMENT_FREQUENCY
        )
        term_counts = _count_terms(texts)
        is_sensitive = pl.col("word").str.contains(SENSITIVE_TOKEN_PATTERN)
        document_frequencies = (
            term_counts.group_by("word")
            .len()
            .filter(pl.col("len") >= min_frequency, ~is_sensitive)
            .sort("len", "word", descending=[True, False])
            .head(_MAX_VOCABULARY_SIZE)
        )
        if document_frequencies.is_empty():
            return None
        words = tuple(document_frequencies["word"])
        tfidf, idf = _apply_idf(_build_tf_matrix(term_counts, words, len(texts)))
        max_rank = max(len(texts) // _MIN_TEXTS_PER_COMPONENT, _MIN_COMPONENTS)
        n_components = min(max_components, len(words), max_rank)
        # Subspace iteration converges to the span of the leading right singular vectors.
        components = np.random.default_rng(0).normal(size=(len(words), n_components))
        with threadpool_limits(1, "blas"):  # BLAS rounding may depend on the thread count.
            for _ in range(_SUBSPACE_ITERATIONS):
                components = np.linalg.qr(tfidf.T @ (tfidf @ components))[0]
        return cls(words, (components * idf[:, None]).astype(_STORAGE_DTYPE).tobytes())

    @property
    def projection(self) -> Vectors:
        """`projection_bytes` as a float32 matrix of shape (n_words, n_components)."""
        entries = np.frombuffer(self.projection_bytes, _STORAGE_DTYPE)
        return entries.reshape(len(self.words), -1).astype(np.float32)

    def compute_tfidf(self, texts: pl.Series) -> tuple[Any, FloatArray]:
        """Return the unit TF-IDF rows of unique `texts` as CSR, and each word's IDF in `texts`."""
        return _apply_idf(_build_tf_matrix(_count_terms(texts), self.words, len(texts)))

    def replace_component(self, index: int, weights: FloatArray) -> "Vocabulary":
        """Return a copy in which column `index` of `projection` is `weights`."""
        projection = self.projection
        projection[:, index] = weights
        return Vocabulary(self.words, projection.astype(_STORAGE_DTYPE).tobytes())

    def embed(self, texts: pl.Series, width: int) -> Vectors:
        """Return a unit vector of dimension `width` per text; zero if it has no known word."""
        from scipy.fft import dct

        vectors = _build_tf_matrix(_count_terms(texts), self.words, len(texts)) @ self.projection
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        # The orthonormal DCT-IV preserves distances and evens out the features' ranges, so that a
        # learner gives them one common scale.
        return np.asarray(dct(vectors, type=4, n=width, norm="ortho"), np.float32)


def _count_terms(texts: pl.Series) -> pl.DataFrame:
    """Return the columns row, word and count, for each word that occurs in each text."""
    tokens = pl.DataFrame({"word": tokenize_for_tfidf(texts)}).with_row_index("row")
    return tokens.explode("word").drop_nulls().group_by("row", "word").len("count")


def _apply_idf(tf_matrix: Any) -> tuple[Any, FloatArray]:
    """Return the unit TF-IDF rows of `tf_matrix` as CSR, and each word's IDF."""
    n_texts, n_words = tf_matrix.shape
    idf = 1 + np.log((1 + n_texts) / (1 + np.bincount(tf_matrix.indices, minlength=n_words)))
    tfidf = tf_matrix.multiply(idf).tocsr()
    tfidf.data /= np.repeat(np.sqrt(tfidf.power(2).sum(axis=1)), np.diff(tfidf.indptr))
    return tfidf, idf


def _build_tf_matrix(term_counts: pl.DataFrame, words: tuple[str, ...], n_texts: int) -> Any:
    """Return the sublinear term frequencies, 1 + log(count), as CSR of shape (n_texts, n_words)."""
    from scipy.sparse import csr_array

    word_columns = pl.DataFrame({"word": words}).with_row_index("column")
    entries = term_counts.join(word_columns, on="word").sort("row", "column")
    rows, columns, counts = (entries[name].to_numpy() for name in ("row", "column", "count"))
    return csr_array((1 + np.log(counts), (rows, columns)), (n_texts, len(words)))
