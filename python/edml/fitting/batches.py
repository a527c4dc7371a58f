"""Reads the batch variable, such as donor or site, that a fit corrects for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .. import _core
from .._utils.formatting import format_count, format_list
from .._utils.matrices import is_anndata
from .._utils.typing import IndexArray, IntArray
from .._utils.warnings import warn
from ..exceptions import BatchWarning
from ..parsing.frame_adapter import Frame, is_frame
from ..parsing.label_arrays import check_index_order

#: The recipe's reason for excluding the batch column. Model files store it.
REASON_BATCH = "the batch"
_MISSING_TEXTS = {"", "nan", "NaT", "<NA>"}
# File formats write the same integer as 1 or 1.0, and the same date with or without a time.
_REDUNDANT_SUFFIX = re.compile(r"(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?")


@dataclass(frozen=True, eq=False)
class RowBatches:
    """Each row's batch.

    Attributes:
        names: The distinct batches, as sorted text.
        indices: Each row's index in `names`, or -1 if its batch is missing.
        column: The column of the table that they are from, if any.
    """

    names: list[str]
    indices: IntArray
    column: str | None = None

    def take_rows(self, rows: IndexArray) -> Self:
        """Return the batches of the rows at the indices `rows`."""
        return replace(self, indices=self.indices[rows])


@dataclass(frozen=True)
class KnownBatches:
    """The batches for which a model stores a correction.

    Attributes:
        names: Their names, in the order of `_core.get_known_batches`.
        column: The column in which prediction finds the batches, or None after a fit on an array.
    """

    names: list[str]
    column: str | None = None

    def to_core_ids(self, model: _core.Model, batches: RowBatches) -> IntArray:
        """Return the core's id for each of `batches.names`. New batches get unused ids."""
        known_ids = dict(zip(self.names, _core.get_known_batches(model), strict=True))
        first_new_id = max(known_ids.values()) + 1
        ids = [
            known_ids.get(name, new_id) for new_id, name in enumerate(batches.names, first_new_id)
        ]
        return np.array(ids, np.int32)


def read_batches(X: Any, batch: Any) -> RowBatches:
    """Read the argument `batch`: a column of the frame `X` or of its `obs`, or an array."""
    if isinstance(batch, RowBatches):
        return batch
    table = X.obs if is_anndata(X) else X
    if isinstance(batch, str):
        return _read_column(table, batch)
    try:
        check_index_order(table, batch)
    except ValueError as error:
        raise ValueError(re.sub(r"\by\b", "batch", str(error))) from None
    batches = _factorize(batch)
    name = getattr(batch, "name", None)
    if is_frame(table) and name is not None and str(name) in Frame(table).names:
        column = _read_column(table, str(name))
        if column.names == batches.names and np.array_equal(column.indices, batches.indices):
            return column
    return batches


def concatenate_batches(parts: list[RowBatches]) -> RowBatches:
    """Return the batches of the rows of all `parts`, with the column of the first."""
    names = sorted({name for part in parts for name in part.names})
    positions = {name: index for index, name in enumerate(names)}
    indices = [
        np.array([*map(positions.get, part.names), -1], np.int32)[part.indices] for part in parts
    ]
    return RowBatches(names, np.concatenate(indices), parts[0].column)


def check_batch_count(batches: RowBatches, row_count: int) -> None:
    """Raise ValueError unless `batches` has `row_count` rows."""
    if len(batches.indices) != row_count:
        raise ValueError(f"batch has {len(batches.indices):,} rows, but X has {row_count:,}")


def warn_about_uncorrected_rows(batches: RowBatches, small_batches: list[str]) -> None:
    """Warn of the rows that have no batch, or are in one of `small_batches`."""
    if missing_count := int(np.sum(batches.indices < 0)):
        warn(
            f"The batch is missing in {format_count(missing_count, 'row')}, which get no "
            "batch correction.",
            BatchWarning,
        )
    if small_batches:
        warn(
            f"No batch correction is applied to {format_list(small_batches)}, as estimating one "
            f"needs {_core.min_batch_rows} distinct rows of the batch.",
            BatchWarning,
        )


def _read_column(table: Any, name: str) -> RowBatches:
    from ..parsing.normalization import find_columns

    if not (is_frame(table) or isinstance(table, Mapping)):
        raise ValueError(
            f"the batch is the column {name!r}, but X has no named columns; pass a frame or an "
            "AnnData, or pass each row's batch as `batch=`"
        )
    names = list(table) if isinstance(table, Mapping) else Frame(table).names
    try:
        [column] = find_columns([name], names)
    except ValueError as error:
        raise ValueError(f"cannot read the batch: {error}") from None
    if isinstance(table, Mapping):
        values = table[column]
    elif hasattr(table, "iloc"):
        values = table.iloc[:, names.index(column)]
    else:
        values = Frame(table).get_column(column)
    return replace(_factorize(values), column=column)


def _factorize(values: Any) -> RowBatches:
    is_sequence = isinstance(values, list | tuple)
    array = np.array(values, object) if is_sequence else np.asarray(values)
    if array.ndim != 1:
        raise ValueError(
            "batch must be one column name, or a 1-D array with a value for each row, got "
            f"{type(values).__name__} of shape {array.shape}"
        )
    if array.dtype == object:
        codes_by_value: dict[Any, int] = {}
        try:
            codes = np.array(
                [codes_by_value.setdefault(item, len(codes_by_value)) for item in array]
            )
        except TypeError as error:
            raise ValueError(f"batch must have one name or number in each row ({error})") from None
        distinct_values: Any = list(codes_by_value)
    else:
        distinct_values, codes = np.unique(array, return_inverse=True)
    texts = [_format_batch_name(value) for value in distinct_values]
    names = sorted(set(texts) - _MISSING_TEXTS)
    indices = {name: index for index, name in enumerate(names)}
    code_indices = np.array([indices.get(text, -1) for text in texts], np.int32)
    return RowBatches(names, code_indices[codes.astype(np.intp)])


def _format_batch_name(value: object) -> str:
    if value is None:
        return ""
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    match = _REDUNDANT_SUFFIX.fullmatch(text)
    return match[1] or match[2] if match else text
