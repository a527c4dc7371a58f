"""Applies what is new in the files of --answers, --pairs and --codebook to an existing review."""

from pathlib import Path

import numpy as np
import polars as pl

from .._utils.formatting import format_count, format_list
from .._utils.typing import IndexArray
from ..fitting.codebook import Codebook
from ..io.supervision_files import RowNames, read_pairs, read_row_labels
from ..parsing.normalization import normalize_key
from ..review import Review, ReviewFileError
from ..review.tables.former_names import find_groups
from ..review.tables.row_matching import UNMATCHED, make_source_mask, match_rows
from ..review.tables.supplied_labels import pin_labels, read_label_cells, select_pending_labels
from ..review.tables.table_files import open_table_file
from .config import Config
from .inputs import get_label_column, read_codebook
from .output.terminal import print_stderr
from .review_tables import get_read_options

#: Each pair is one edit, with its own propagation.
_MAX_NEW_PAIRS = 500


def apply_supervision_files(review: Review, config: Config, has_table: bool) -> None:
    """Apply each label, pair and description that the review has never had, or else warn."""
    data, edit_count, messages = config.data, len(review.history), []
    if data.answers or data.pairs:
        row_names, rows = _get_row_names(review, config, has_table)
        if rows is None:
            messages.append(
                f"Nothing is applied from {_format_paths(data.answers + data.pairs)}: without an "
                f"id, sorting or deleting rows of {data.table} has made row numbers ambiguous. To "
                "use the page's numbers, give the review instead of the table."
            )
        if data.answers and rows is not None:
            messages += _apply_answers(review, config, row_names, rows)
        if data.pairs and rows is not None:
            messages += _apply_pairs(review, config, row_names, rows)
    if (codebook := read_codebook(config)[0]) and data.codebook:
        messages += _apply_codebook(review, codebook, data.codebook)
    if summaries := review.history[edit_count:]:
        paths = [path.name for path in (*data.answers, *data.pairs, data.codebook) if path]
        print_stderr(
            f"Made {format_count(len(summaries), 'edit')} for what is new in {', '.join(paths)}."
        )
    print_stderr(*(f"edml: warning: {message}" for message in messages))


def _get_row_names(
    review: Review, config: Config, has_table: bool
) -> tuple[RowNames, IndexArray | None]:
    """Return the names that the files use, and each one's row index, or None if they changed."""
    state = review._state
    if state.origin.id_column or not has_table:
        return state.row_names, np.arange(state.space.n_rows)
    # Row numbers are those of the table, which lacks the rows that were added from elsewhere.
    table, source = open_table_file(
        state, config.data.table, dict(config.renamed), get_read_options(config)
    )
    rows = match_rows(state, table, source).rows
    is_in_order = (np.diff(rows, prepend=UNMATCHED) > 0).all()
    is_complete = np.isin(np.flatnonzero(make_source_mask(state, source)), rows).all()
    return RowNames(len(rows)), rows if is_in_order and is_complete else None


def _apply_answers(
    review: Review, config: Config, row_names: RowNames, rows: IndexArray
) -> list[str]:
    state = review._state
    name = config.data.label or state.origin.label_column
    name = name or get_label_column(config, state.space.batches[0].cells.columns)
    cells = pl.Series(name, dtype=pl.String).clear(row_names.n_rows)
    for path in config.data.answers:
        cells = cells.scatter(*read_row_labels(path, row_names, name, config.reading.encoding))
    labels = read_label_cells(cells, state.is_multi_label)[0]
    labels = {int(rows[row]): names for row, names in labels.items()}
    file_names = _format_paths(config.data.answers)
    pending, messages = select_pending_labels(state, labels, file_names)
    if pending:
        review._store.apply_edit(lambda current: pin_labels(current, pending, file_names))
    return messages


def _apply_pairs(
    review: Review, config: Config, row_names: RowNames, rows: IndexArray
) -> list[str]:
    state, names = review._state, _format_paths(config.data.pairs)
    files = [read_pairs(path, row_names, config.reading.encoding) for path in config.data.pairs]
    pairs = [
        pair for file in files for pair in _list_pairs(rows[file.must_link], rows[file.cannot_link])
    ]
    constraints = state.origin.constraints
    initial_pairs = set(_list_pairs(constraints["must_link"], constraints["cannot_link"]))
    known_pairs = initial_pairs | {step.constraint for step in state.steps}
    new_pairs = [pair for pair in dict.fromkeys(pairs) if pair not in known_pairs]
    messages = []
    first_names = state.origin.source.options.get("pairs", []) if state.origin.source else []
    removed = {pair[:2] for pair in initial_pairs} - {pair[:2] for pair in pairs}
    if removed and set(first_names) <= {path.name for path in config.data.pairs}:
        messages.append(
            f"{names} no longer has {format_count(len(removed), 'pair')}, which the review keeps."
        )
    if len(new_pairs) > _MAX_NEW_PAIRS:
        return [
            *messages,
            f"The {len(new_pairs):,} new pairs in {names} are not applied, as a review takes "
            f"{_MAX_NEW_PAIRS} at a time. To fit them all, move the review away.",
        ]
    for first, second, is_same in new_pairs:
        try:
            review.answer(first, second, is_same)
        except ReviewFileError:
            raise
        except ValueError as error:
            messages.append(f"A pair in {names} is not applied: {error}.")
    return list(dict.fromkeys(messages))


def _list_pairs(must_link: IndexArray, cannot_link: IndexArray) -> list[tuple[int, int, bool]]:
    return [
        (first, second, is_same)
        for pairs, is_same in ((must_link, True), (cannot_link, False))
        for first, second in np.sort(pairs).tolist()
    ]


def _apply_codebook(review: Review, codebook: Codebook, path: Path) -> list[str]:
    state, names = review._state, list(map(str, codebook.names))
    groups, unapplied_names = find_groups(state, names), []
    for name, description, parent in zip(
        names, codebook.descriptions, codebook.parents, strict=True
    ):
        if (group := groups.get(name)) is None:
            unapplied_names.append(name)
            continue
        # A merged entry's own group has its earlier values.
        versions = [
            version
            for step in state.steps
            for index, version in step.groups.items()
            if index == group or normalize_key(version.name) == normalize_key(name)
        ]
        is_described = description in {version.description for version in versions}
        has_parent = parent is None or normalize_key(parent) in {
            normalize_key(version.parent or "") for version in versions
        }
        if not (state.sizes[group] or (is_described and has_parent)):
            unapplied_names.append(name)
            continue
        if not is_described:
            review.set_description(state.names[group], description)
        if not has_parent:
            review.set_parent([state.names[group]], parent)
    messages = []
    if unapplied_names:
        messages.append(
            f"In {path.name}, {format_list(unapplied_names)} is not applied, as no row is in "
            "such a group. Create the group on the page."
        )
    first_names = state.initial_fit.codebook.names if state.initial_fit.codebook else []
    keys = set(map(normalize_key, names))
    if removed := [name for name in first_names if normalize_key(str(name)) not in keys]:
        messages.append(
            f"{path.name} no longer has {format_list(removed)}, which the review keeps."
        )
    return messages


def _format_paths(paths: tuple[Path, ...]) -> str:
    return ", ".join(path.name for path in paths)
