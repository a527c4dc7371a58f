"""Ranking of terms by how well they discriminate each cluster, on a stratified sample of rows."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IndexArray
from .terms import MIN_TERM_ROWS, Term, TermSet

#: The target number of matrix elements in a sample. The bounds on rows per cluster take precedence.
TARGET_SAMPLE_ELEMENTS = 500_000
_MIN_ROWS_PER_CLUSTER = 30
_MAX_ROWS_PER_CLUSTER = 300

# A term must match at least this fraction of its cluster's rows.
_MIN_SUPPORT = 0.07
# The family-wise error rate of one cluster's two-proportion z-tests, over all terms.
_SIGNIFICANCE_LEVEL = 0.01
# A larger difference of proportions always passes, as a small sample cannot reach significance.
_MAX_REQUIRED_DIFFERENCE = 0.8
# Added to both proportions in the score's ratio, so that it is finite for an exclusive term.
_SMOOTHING = 0.03
# A term must score more than this fraction of its cluster's best score.
_MIN_RELATIVE_SCORE = 0.15
# A term that is no rarer elsewhere still ranks by its frequency, as a cluster may have no other.
_MIN_LOG_RATIO = 0.02
_MAX_CANDIDATES = 80


class StratifiedSample:
    """A deterministic sample with the same maximum number of rows from each cluster.

    Attributes:
        rows: The sampled row indices, grouped by cluster. Rows of cluster -1 are never sampled.
        members: Each cluster's rows, sampled or not.
        clusters: The cluster of each of `rows`.
        sizes: Each cluster's number of sampled rows.
        slices: Each cluster's slice of `rows`.
    """

    def __init__(self, clusters: Any, cluster_count: int, elements_per_row: float = 1) -> None:
        """`clusters` has each row's cluster, or is a boolean matrix of rows by clusters."""
        max_rows = np.clip(
            TARGET_SAMPLE_ELEMENTS // max(cluster_count * elements_per_row, 1),
            _MIN_ROWS_PER_CLUSTER,
            _MAX_ROWS_PER_CLUSTER,
        )
        self.members = list_members(clusters, cluster_count)
        self.sizes = np.minimum([len(rows) for rows in self.members], int(max_rows))
        generator = np.random.default_rng(0)
        self.rows: IndexArray = np.concatenate(
            [
                rows[generator.choice(len(rows), size, replace=False)]
                for rows, size in zip(self.members, self.sizes, strict=True)
            ]
        )
        self.clusters: IndexArray = np.repeat(np.arange(cluster_count), self.sizes)
        ends = np.cumsum(self.sizes).tolist()
        self.slices = [slice(start, end) for start, end in pairwise([0, *ends])]


def list_members(clusters: Any, cluster_count: int) -> list[IndexArray]:
    """Return each cluster's rows, from a cluster for each row or a boolean matrix of members."""
    if np.ndim(clusters) == 2:
        return [np.flatnonzero(is_member) for is_member in clusters.T]
    # NumPy uses radix sort for integers of up to 16 bits.
    keys = np.asarray(clusters).astype(np.min_scalar_type(-cluster_count - 1))
    order = np.argsort(keys, kind="stable")
    bounds = np.searchsorted(keys, np.arange(cluster_count + 1, dtype=keys.dtype), sorter=order)
    return [order[start:end] for start, end in pairwise(bounds)]


class TermScores(NamedTuple):
    """A cluster's best terms, in descending order of score.

    Attributes:
        indices: The terms' indices in their `TermSet`.
        scores: Their scores, which are positive.
        fractions: The fraction of the cluster's sampled rows that each matches.
        is_significant: Whether each is frequent in the cluster, and significantly more so there.
    """

    indices: IndexArray
    scores: FloatArray
    fractions: FloatArray
    is_significant: NDArray[np.bool_]


def iter_term_scores(
    terms: TermSet, sample: StratifiedSample, max_count: int, weights: FloatArray | None = None
) -> Iterator[TermScores]:
    """Yield each cluster's `max_count` best terms, after multiplying the scores by `weights`.

    The score is the pointwise Kullback-Leibler divergence p log(p / q), with smoothing. Here p is
    the fraction of the cluster's rows that the term matches. q is the mean of that fraction over
    all other rows and its maximum in any one other cluster.
    """
    sizes, row_count = sample.sizes, len(sample.rows)
    # Two passes avoid storing a matrix of clusters by terms.
    totals, highest, runner_up = np.zeros((3, terms.size))
    for row_slice, size in zip(sample.slices, sizes, strict=True):
        totals += (counts := terms.count_matches(row_slice))
        fractions = np.where(counts >= MIN_TERM_ROWS, counts / max(size, 1), 0)
        runner_up = np.maximum(runner_up, np.minimum(highest, fractions))
        highest = np.maximum(highest, fractions)
    # The Gaussian tail bound, with a Bonferroni correction for the number of terms.
    min_z_score = np.sqrt(2 * np.log(max(terms.size, 1) / _SIGNIFICANCE_LEVEL))
    for row_slice, size in zip(sample.slices, sizes, strict=True):
        counts = terms.count_matches(row_slice)
        indices = np.flatnonzero(counts)
        counts, other_count = counts[indices], max(row_count - size, 1)
        inside, pooled = counts / max(size, 1), totals[indices] / max(row_count, 1)
        outside = (totals[indices] - counts) / other_count
        max_other = np.where(inside < highest[indices], highest[indices], runner_up[indices])
        ratios = (inside + _SMOOTHING) / ((outside + max_other) / 2 + _SMOOTHING)
        scores = inside * np.maximum(np.log(ratios), _MIN_LOG_RATIO)
        scores *= 1 if weights is None else weights[indices]
        variance = pooled * (1 - pooled) * (1 / max(size, 1) + 1 / other_count)
        required_difference = np.minimum(min_z_score * np.sqrt(variance), _MAX_REQUIRED_DIFFERENCE)
        is_significant = (inside - outside > required_difference) & (size < row_count)
        is_significant &= (counts >= max(MIN_TERM_ROWS, _MIN_SUPPORT * size)) & (ratios > 1)
        order = np.argsort(-scores, kind="stable")[:max_count]
        yield TermScores(indices[order], scores[order], inside[order], is_significant[order])


def rank_terms(
    terms: TermSet, sample: StratifiedSample, weights: FloatArray | None = None
) -> Iterator[list[Term]]:
    """Yield each cluster's discriminative terms, in descending order of score."""
    for indices, scores, _, is_significant in iter_term_scores(
        terms, sample, _MAX_CANDIDATES, weights
    ):
        min_score = _MIN_RELATIVE_SCORE * scores[is_significant].max(initial=0)
        yield list(map(terms.describe, indices[is_significant & (scores > min_score)].tolist()))


def deduplicate_by_subject(terms: Iterable[Term]) -> Iterator[Term]:
    """Yield the first term of each subject."""
    seen_subjects = set()
    for term in terms:
        if term.subject not in seen_subjects:
            seen_subjects.add(term.subject)
            yield term
