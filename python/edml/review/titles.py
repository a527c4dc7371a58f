"""The adapter from a review's state to `explain`'s titles and parents."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.typing import IndexArray
from ..explain.parents import build_tree, compute_parent_titles
from ..explain.title_selection import compute_table_titles, compute_text_titles
from ..fitting.class_descriptors import has_text_column
from ..fitting.fit_result import FitResult
from ..fitting.hierarchy import ClusterHierarchy
from .fitting.training_data import list_entry_groups, make_codebook
from .history import EXCLUDED
from .state import State

# A group keeps its fitted phrase while its Jaccard index with that cluster exceeds this.
_MIN_OVERLAP = 0.7


def compute_group_titles(state: State) -> list[str]:
    """Return each group's title."""
    titles = _compute_titles(
        state, state.is_member if state.is_multi_label else state.group_indices, len(state.groups)
    )
    if state.no_group is not None:
        titles[state.no_group] = ""
    recipe = state.initial_fit.recipe
    return _restore_fitted_phrases(state, titles) if has_text_column(recipe) else titles


def add_group_hierarchy(
    state: State, result: FitResult, groups: list[int], rows: IndexArray | slice = slice(None)
) -> FitResult:
    """Return `result` with the review's codebook and tree.

    The clusters of `result` are `groups`, and its labels are those of `rows`. If no group has a
    parent, the tree is cut as after a fit.
    """

    def compute_titles(row_parents: Any, parent_count: int, part_titles: list[str]) -> list[str]:
        shape = state.space.n_rows, *row_parents.shape[1:]
        parents = np.full(shape, False if state.is_multi_label else EXCLUDED)
        parents[rows] = row_parents
        return _compute_titles(state, parents, parent_count, part_titles)

    declared = make_codebook(state, groups, state.names[groups].tolist())
    # The groups need not be in the order of the model's clusters, which this field refers to.
    linkage, parents = build_tree(
        replace(result, codebook=declared, empty_row_probabilities=None),
        state.space.features[rows],
        result.row_batches,
    )
    titles = compute_parent_titles(replace(result, codebook=declared), parents, compute_titles)
    entries = list_entry_groups(state)
    codebook = make_codebook(state, entries, state.names[entries].tolist()) if entries else None
    return replace(result, codebook=codebook, hierarchy=ClusterHierarchy(linkage, parents, titles))


def _compute_titles(
    state: State, groups: Any, group_count: int, part_titles: Sequence[str] = ()
) -> list[str]:
    """Return the titles of `groups`. Embeddings are titled from the displayed text column."""
    fit_result, cells = state.initial_fit, state.space.cells
    recipe, names = fit_result.recipe, fit_result.column_names
    kinds = {encoder.name: encoder.kind for encoder in recipe.encoders} if recipe else {}
    has_gene_names = recipe is None and names is not None
    for name in [] if has_gene_names else state.origin.display_columns[:1]:
        if name not in kinds and not cells.schema[name].is_numeric():
            return compute_text_titles(cells.get_column(name), groups, group_count, part_titles)
    if any(kind == "text" and name not in cells.columns for name, kind in kinds.items()):
        return [""] * group_count
    # Loading the text encoder would delay the edits, and a saved review may have no access to it.
    return compute_table_titles(
        state.space.features,
        groups,
        group_count,
        names,
        recipe,
        cells,
        use_encoder=False,
        part_titles=part_titles,
    )


def _restore_fitted_phrases(state: State, titles: list[str]) -> list[str]:
    """Return `titles`, with the encoder's choice for each group that has changed little."""
    fit_result = state.initial_fit
    count, initial = fit_result.cluster_count, state.initial_state
    row_count = initial.space.n_rows
    if state.is_multi_label:
        shared = (initial.is_member[:, :count] & state.is_member[:row_count, :count]).sum(axis=0)
    else:
        is_unmoved = initial.group_indices == state.group_indices[:row_count]
        shared = np.bincount(initial.group_indices[is_unmoved], minlength=count)[:count]
    unions = initial.sizes[:count] + state.sizes[:count] - shared
    # A percentage in a title would be out of date.
    kept = {
        group: title
        for group, title in enumerate(fit_result.cluster_titles)
        if title and "%" not in title and shared[group] > _MIN_OVERLAP * unions[group]
    }
    new_titles = {title for group, title in enumerate(titles) if group not in kept}
    return [
        kept[group] if group in kept and kept[group] not in new_titles else title
        for group, title in enumerate(titles)
    ]
