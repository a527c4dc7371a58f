"""Assignment of added rows to groups."""

from typing import Any

import numpy as np

from ..._utils.formatting import format_count
from ..._utils.typing import IndexArray
from ...fitting.blocks import iterate_probabilities
from ...fitting.fit_result import FitResult
from ..builder import StateBuilder
from ..editing.arguments import check_new_name, to_group_name
from ..history import EXCLUDED, PinLevel, Step
from ..metric_space import MetricSpace, sample_rows
from ..multi_label.insertion import assign_new_memberships
from ..origin import Batch
from ..state import State
from .novelty import find_novel_clusters

_OLD_SAMPLE_SIZE, _MIN_OLD_ROWS_PER_GROUP, _NEW_SAMPLE_SIZE = 20_000, 50, 10_000
_NEIGHBORS = 10
#: The weight of the unedited neighbours' own groups, which decides if the model cannot.
_TIE_BREAK_WEIGHT = 1e-3


def insert_batch(
    state: State,
    batch: Batch,
    labels: list[Any],
    initial_fit: FitResult,
) -> Step:
    """Assign each row of `batch` to an existing or a new group. No existing row moves.

    Args:
        state: The review.
        batch: The new rows.
        labels: Each one's label (a list in a multi-label review), or None.
        initial_fit: The first fit with its text encoder, for a multi-label review's passages.
    """
    if not state.nonempty_groups:
        raise ValueError("every row is excluded, so there are no groups to add to")
    labeled = {
        state.space.n_rows + index: name for index, name in enumerate(labels) if name is not None
    }
    if state.is_multi_label:
        builder: StateBuilder = assign_new_memberships(state, batch, labeled, initial_fit)
    else:
        builder = _assign_new_rows(state, batch, labeled)
    suffix = ""
    if new_group_count := len(builder.groups) - len(state.groups):
        suffix = f", with {format_count(new_group_count, 'new group')}"
    return builder.build_step(f"Added {format_count(batch.n_rows, 'row')}{suffix}", batch=batch)


def _assign_new_rows(state: State, batch: Batch, labeled: dict[int, Any]) -> StateBuilder:
    space = MetricSpace((*state.space.batches, batch), state.space.fit_result)
    builder, new_rows = (
        StateBuilder(state, batch.n_rows),
        np.arange(state.space.n_rows, space.n_rows),
    )
    label_groups = {}
    for label in dict.fromkeys(labeled.values()):
        check_new_name(name := to_group_name(label))
        label_groups[label] = builder.find_or_create_group(name)
    labeled_rows = np.array(list(labeled), np.int64)
    builder.assign(labeled_rows, [*map(label_groups.get, labeled.values())], 1, PinLevel.LABELED)
    free_rows = np.setdiff1d(new_rows, labeled_rows)
    if not len(free_rows):
        return builder

    rate = min(1, _OLD_SAMPLE_SIZE / state.space.n_rows)
    samples = [
        sample_rows(
            state.get_members(group), max(int(rate * state.sizes[group]), _MIN_OLD_ROWS_PER_GROUP)
        )
        for group in [*state.nonempty_groups, EXCLUDED]
    ]
    old_rows = np.concatenate(samples)
    # Excluded rows count against novelty, but have no group to vote for.
    voters = np.r_[np.concatenate(samples[:-1]), sample_rows(labeled_rows, _NEW_SAMPLE_SIZE)]
    _classify_rows(builder, space, voters, free_rows)

    sample = sample_rows(new_rows, _NEW_SAMPLE_SIZE)
    nearest_groups = builder.group_indices[sample]
    seeds = []
    for cluster in find_novel_clusters(state, space, sample, old_rows, nearest_groups):
        rows = sample[cluster]
        is_labeled = builder.pin_level[rows] == PinLevel.LABELED
        if is_labeled.any():
            counts = np.bincount(builder.group_indices[rows[is_labeled]])
            group, confidence = int(counts.argmax()), (counts.max() + 1) / (counts.sum() + 2)
        elif state.is_exhaustive:
            continue
        else:
            group, confidence = builder.create_group(), 1
        builder.assign(rows[~is_labeled], group, confidence)
        seeds.append(rows[~is_labeled])
    if seeds:
        seed_rows = np.concatenate(seeds)
        seed_groups = builder.group_indices[seed_rows]
        _classify_rows(builder, space, np.r_[voters, seed_rows], free_rows)
        builder.group_indices[seed_rows] = seed_groups
    return builder


def _classify_rows(
    builder: StateBuilder, space: MetricSpace, voters: IndexArray, rows: IndexArray
) -> None:
    """Assign `rows` by the model's probabilities, mixed with a vote of their edited neighbours."""
    fit_result, group_count = space.fit_result, len(builder.groups)
    clusters, groups = fit_result.predict(space.model_input[voters]), builder.group_indices[voters]
    is_old = voters < builder.state.space.n_rows
    counts = np.zeros((fit_result.cluster_count, group_count), np.int64)
    np.add.at(counts, (clusters[is_old], groups[is_old]), 1)
    # A cluster represents the group that has most of its rows. Its other rows have been edited.
    cluster_groups = counts.argmax(axis=1)
    is_edited = (groups != cluster_groups[clusters]) | (counts.sum(axis=1)[clusters] == 0)
    transitions = (cluster_groups[:, None] == np.arange(group_count)) & (counts > 0)
    vote_weights = np.where(is_edited, builder.confidence[voters], _TIE_BREAK_WEIGHT)

    neighbors = space.find_nearest(space.get_points(voters), space.get_points(rows), _NEIGHBORS)
    rank_weights = 1 / np.arange(2, neighbors.shape[1] + 2)
    rank_weights /= rank_weights.sum()
    end = 0
    for probabilities in iterate_probabilities(fit_result, space.model_input[rows]):
        start, end = end, end + len(probabilities)
        nearest = neighbors[start:end]
        scores = probabilities @ transitions * (~is_edited[nearest] @ rank_weights)[:, None]
        cells = np.arange(len(nearest))[:, None], groups[nearest]
        np.add.at(scores, cells, vote_weights[nearest] * rank_weights)
        builder.assign(rows[start:end], scores.argmax(axis=1), scores.max(axis=1).clip(max=1))
