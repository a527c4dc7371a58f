"""The genes that distinguish each group of an AnnData, and their values in given cells."""

import numpy as np

from ..._utils.typing import FloatArray, IndexArray
from ...explain.column_titles import count_title_features
from ...explain.term_ranking import StratifiedSample, rank_terms
from ...explain.terms import make_sparse_terms
from ..state import State
from .column_catalog import get_catalog, to_dense

#: Gene indices by group index, most discriminative first.
MarkerGenes = dict[int, list[int]]

_MARKERS_PER_GROUP, _MARKERS_PER_ROW = 6, 4


def find_marker_genes(state: State) -> MarkerGenes:
    """Return the markers of each group, ranked as for its title. Without genes there are none."""
    if not get_catalog(state).genes:
        return {}
    features = state.space.features
    sample = StratifiedSample(
        state.is_member if state.is_multi_label else state.group_indices,
        len(state.groups),
        count_title_features(features, None),
    )
    matrix = features[sample.rows]
    rows, genes = (matrix > 0).nonzero()
    if not len(rows):
        return {}
    offsets = np.searchsorted(rows, np.arange(len(sample.rows) + 1))
    # Gene names may repeat, so each term is named by its index.
    terms = make_sparse_terms(offsets, genes, np.ravel(matrix[rows, genes]), str)
    return {
        group: [int(term.subject) for term in ranking[:_MARKERS_PER_GROUP]]
        for group, ranking in enumerate(rank_terms(terms, sample))
    }


def get_expression(state: State, rows: IndexArray, genes: list[int]) -> FloatArray:
    """Return the input's values, as `rows` x `genes`."""
    return to_dense(state.space.features[rows][:, genes])


def format_expressed_markers(state: State, rows: IndexArray, markers: MarkerGenes) -> list[str]:
    """Return each row's top genes by TF-IDF, among the markers of all the groups."""
    catalog = get_catalog(state)
    genes = sorted({gene for group_genes in markers.values() for gene in group_genes})
    values = get_expression(state, rows, genes).clip(0)
    return [
        ", ".join(
            catalog.genes[genes[index]]
            for index in np.argsort(-scores, kind="stable")[:_MARKERS_PER_ROW]
            if scores[index] > 0
        )
        for scores in np.log1p(values) * catalog.gene_specificity[genes]
    ]
