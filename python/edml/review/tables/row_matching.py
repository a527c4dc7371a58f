"""Finds the rows of a table that a review already has: by id, or else by their cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..._utils.typing import FloatMatrix, IndexArray
from ...io.table import Table
from ...parsing.frame_adapter import Frame
from ...parsing.normalization import as_text
from ..origin import Source
from ..state import State
from .batches import list_batch_rows

UNMATCHED = -1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MAX_EXACT_FLOAT = 2**53
_FINGERPRINT_BLOCK_ROWS = 1024
_CANONICAL_WORDS = {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false", "NaN": ""}

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class RowMatches:
    """The review's rows in a table.

    Attributes:
        rows: For each data row of the table, its index in the review, or `UNMATCHED`.
        is_trusted: False where the row is unmatched, or where the table may only be reusing ids.
        is_revision: Whether the table is a version of one that the review's rows came from.
    """

    rows: IndexArray
    is_trusted: Mask
    is_revision: bool


@dataclass(frozen=True, eq=False)
class _RowKeys:
    """Hashes of each row: of each compared cell, of them all, of its features, and of its id."""

    cells: Hashes
    content: Hashes
    features: Hashes
    ids: Hashes


def match_rows(
    state: State, table: Table, source: Source | None, features: FloatMatrix | None = None
) -> RowMatches:
    """Match the rows of `table`, whose columns have the review's names.

    Args:
        state: The review.
        table: The table.
        source: Its file, whose earlier rows take priority.
        features: The table's features, if rows with one id must also agree in them.
    """
    batches, row_count = state.space.batches, table.data_grid.n_rows
    old_rows_by_location: dict[object, list[IndexArray]] = {source and source.location: []}
    for batch, old_rows in zip(batches, list_batch_rows(batches), strict=True):
        if _is_same_file(batch.source, source) and batch.n_rows == row_count:
            return RowMatches(old_rows, np.ones(row_count, bool), True)
        old_rows_by_location.setdefault(batch.source and batch.source.location, []).append(old_rows)

    rows, is_trusted = np.full(row_count, UNMATCHED), np.zeros(row_count, bool)
    if not (names := list_compared_columns(state, table)):
        return RowMatches(rows, is_trusted, False)
    has_id, is_revision = state.origin.id_column in names, False
    old = _compute_keys(
        state, state.space.cells, names, None if features is None else state.space.features
    )
    new = _compute_keys(state, table.data, names, features)
    for parts in filter(None, old_rows_by_location.values()):
        old_rows, new_rows = np.concatenate(parts), np.flatnonzero(rows == UNMATCHED)
        match = _match_by_id if has_id else _match_by_cells
        pairs, is_version = match(old, new, old_rows, new_rows)
        rows[pairs[1]] = pairs[0]
        is_trusted[pairs[1]] = is_version | (old.features[pairs[0]] == new.features[pairs[1]])
        is_revision |= is_version
    return RowMatches(rows, is_trusted, is_revision)


def make_source_mask(state: State, source: Source | None) -> Mask:
    """Return the mask of the review's rows that came from any version of the file `source`."""
    batches, location = state.space.batches, source and source.location
    is_from_file = [bool(batch.source and batch.source.location == location) for batch in batches]
    return np.repeat(is_from_file, [batch.n_rows for batch in batches])


def list_compared_columns(state: State, table: Table) -> list[str]:
    """Return the stored columns of the first batch that `table` has, except that of labels."""
    names = {*table.names} - {state.origin.label_column}
    return [name for name in state.space.batches[0].cells.columns if name in names]


def list_feature_columns(state: State) -> list[str]:
    """Return the stored columns that determine the groups, or represent the vectors that do."""
    recipe, first = state.initial_fit.recipe, state.space.batches[0]
    stored_names = set(first.cells.columns)
    names = [encoder.name for encoder in (recipe.encoders if recipe else [])]
    names = [name for name in names if name in stored_names]
    return names if names or first.table_format.index_column else state.origin.display_columns


def find_changed_cells(
    state: State, table: Table, rows: IndexArray, names: Iterable[str]
) -> tuple[IndexArray, list[str]]:
    """Return the review's rows whose cells in `names` differ in `table`, and those columns.

    `rows` is as in `RowMatches`.
    """
    is_matched, changed_names = rows != UNMATCHED, []
    old_rows, is_changed = rows[is_matched], np.zeros(np.count_nonzero(is_matched), bool)
    old, new = Frame(state.space.cells), table.data_grid
    for name in names if len(old_rows) else ():
        new_cells = new.get_column(name).filter(is_matched)
        old_cells = (
            old.get_column(name)[old_rows] if name in old.names else new_cells.clear(len(old_rows))
        )
        if (differs := _hash_cells(old_cells) != _hash_cells(new_cells)).any():
            is_changed |= differs
            changed_names.append(name)
    return old_rows[is_changed], changed_names


def count_equal_rows(state: State, table: Table, rows: IndexArray) -> int:
    """Return how many of the data rows `rows` of `table` have the cells of a row of the review."""
    if not (names := list_compared_columns(state, table)):
        return 0
    old = _compute_keys(state, state.space.cells, names)
    return int(np.isin(_compute_keys(state, table.data[rows], names).content, old.content).sum())


def to_id_text(ids: pl.Series) -> pl.Series:
    """Return `ids` as text, with null for a blank id."""
    return as_text(ids).str.strip_chars().replace("", None)


def _is_same_file(first: Source | None, second: Source | None) -> bool:
    if first is None or second is None:
        return False
    return (first.sha256, first.read_options) == (second.sha256, second.read_options)


def _match_by_id(
    old: _RowKeys, new: _RowKeys, old_rows: IndexArray, new_rows: IndexArray
) -> tuple[IndexArray, bool]:
    """Return the pairs as two rows of indices, and True if most have the same features."""
    # Equal cells come first: they tell repeated ids apart, and match 007 with a spreadsheet's 7.
    pairs = _pair_equal_keys(old.content, new.content, old_rows, new_rows)
    old_rows, new_rows = _remove_rows(old_rows, pairs[0]), _remove_rows(new_rows, pairs[1])
    id_pairs = _pair_equal_keys(old.ids, new.ids, old_rows[old.ids[old_rows] != 0], new_rows)
    pairs = np.hstack([pairs, id_pairs])
    return pairs, 2 * int(np.sum(old.features[pairs[0]] == new.features[pairs[1]])) > pairs.shape[1]


def _match_by_cells(
    old: _RowKeys, new: _RowKeys, old_rows: IndexArray, new_rows: IndexArray
) -> tuple[IndexArray, bool]:
    """Like `_match_by_id`, but with no pair unless most of `old_rows` are certainly there."""
    pairs, certain_count = np.empty((2, 0), np.int64), 0
    for old_keys, new_keys in ((old.content, new.content), (old.features, new.features)):
        remaining = _remove_rows(old_rows, pairs[0]), _remove_rows(new_rows, pairs[1])
        new_pairs = _pair_equal_keys(old_keys, new_keys, *remaining)
        # In a table of a few categories, different rows often have the same cells.
        is_unique = _is_unique(old_keys)[new_pairs[0]] & _is_unique(new_keys)[new_pairs[1]]
        certain_count += int(
            np.sum(is_unique | (np.searchsorted(old_rows, new_pairs[0]) == new_pairs[1]))
        )
        pairs = np.hstack([pairs, new_pairs])
    if 2 * certain_count <= len(old_rows):
        return pairs[:, :0], False
    return np.hstack([pairs, _pair_edited_rows(old, new, old_rows, new_rows, pairs)]), True


def _pair_edited_rows(
    old: _RowKeys, new: _RowKeys, old_rows: IndexArray, new_rows: IndexArray, pairs: IndexArray
) -> IndexArray:
    """Pair the unmatched rows that are equally far after a pair, if most of their cells agree."""
    pairs = pairs[:, np.argsort(pairs[1])]
    offsets = np.r_[0, np.searchsorted(old_rows, pairs[0]) - pairs[1]]
    new_rows = _remove_rows(new_rows, pairs[1])
    indices = new_rows + offsets[np.searchsorted(pairs[1], new_rows)]
    new_pairs = np.stack([np.r_[old_rows, UNMATCHED][indices.clip(max=len(old_rows))], new_rows])
    new_pairs = new_pairs[:, np.isin(new_pairs[0], _remove_rows(old_rows, pairs[0]))]
    new_pairs = new_pairs[
        :, (old.cells[:, new_pairs[0]] == new.cells[:, new_pairs[1]]).mean(axis=0) > 0.5
    ]
    return new_pairs[:, np.unique(new_pairs[0], return_index=True)[1]]


def _pair_equal_keys(
    old_keys: Hashes, new_keys: Hashes, old_rows: IndexArray, new_rows: IndexArray
) -> IndexArray:
    """Pair the n-th of `old_rows` that has a key with the n-th of `new_rows` that has it."""
    keys = _add_occurrences(old_keys[old_rows]), _add_occurrences(new_keys[new_rows])
    _, old_indices, new_indices = np.intersect1d(*keys, assume_unique=True, return_indices=True)
    return np.stack([old_rows[old_indices], new_rows[new_indices]])


def _add_occurrences(keys: Hashes) -> Hashes:
    """Make equal hashes distinct, by adding the number of earlier ones to each."""
    order, distinct_keys = np.argsort(keys, kind="stable"), np.empty_like(keys)
    occurrences = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    distinct_keys[order] = keys[order] + occurrences.astype(np.uint64)
    return distinct_keys


def _remove_rows(rows: IndexArray, removed_rows: IndexArray) -> IndexArray:
    return rows[~np.isin(rows, removed_rows)]


def _is_unique(keys: Hashes) -> Mask:
    return pl.Series(keys).is_unique().to_numpy()


def _compute_keys(
    state: State, cells: pl.DataFrame, names: Sequence[str], features: FloatMatrix | None = None
) -> _RowKeys:
    hashes = np.stack([_hash_cells(cells.get_column(name).alias("")) for name in names])
    fingerprints = np.zeros(len(cells), np.uint64) if features is None else _hash_signs(features)
    ids = np.zeros(len(cells), np.uint64)
    if (id_column := state.origin.id_column) is not None and id_column in names:
        text = to_id_text(cells.get_column(id_column))
        ids = (text.hash().to_numpy() + fingerprints) * text.is_not_null().to_numpy()
    feature_hashes = hashes[np.isin(names, list_feature_columns(state))]
    if not len(feature_hashes) and id_column not in names:
        feature_hashes = hashes
    content = _combine_hashes(hashes) + fingerprints
    return _RowKeys(hashes, content, _combine_hashes(feature_hashes), ids)


def _combine_hashes(hashes: Hashes) -> Hashes:
    combined = np.zeros(hashes.shape[1], np.uint64)
    for column_hashes in hashes:
        combined = combined * _HASH_MULTIPLIER + column_hashes
    return combined


def _hash_signs(features: FloatMatrix) -> Hashes:
    """Hash which features of each row are positive, as normalising counts does not change that."""
    weights = np.random.default_rng(0).integers(2**32, size=features.shape[1], dtype=np.uint64)
    starts = range(0, features.shape[0], _FINGERPRINT_BLOCK_ROWS)
    return np.concatenate(
        [(features[start : start + _FINGERPRINT_BLOCK_ROWS] > 0) @ weights for start in starts]
    )


def _hash_cells(cells: pl.Series) -> Hashes:
    """Hash each cell so that its spellings in different file formats agree, as 1.50 and 1,5 do."""
    is_exact = cells.dtype.is_integer() or cells.dtype == pl.Float64
    numbers = (cells if is_exact else as_text(cells)).cast(pl.Float64, strict=False)
    hashes = numbers.hash().to_numpy(writable=True)
    if len(rows := _is_inexact(numbers).arg_true()):
        text = as_text(cells.gather(rows)).fill_null("").str.strip_chars()
        text = text.str.replace(r"^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.0+)?$", "$1 $2")
        text = text.str.strip_suffix(" 00:00:00").str.replace_all("\r\n", "\n", literal=True)
        text = text.replace(_CANONICAL_WORDS)
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        hashes[rows] = text.hash().zip_with(_is_inexact(numbers), numbers.hash()).to_numpy()
    return hashes


def _is_inexact(numbers: pl.Series) -> pl.Series:
    """Return the mask of the nulls, and of the numbers that a float may have rounded."""
    return ~(numbers.abs() < _MAX_EXACT_FLOAT).fill_null(False)
