"""Fitting and applying estimators on Dask arrays and frames."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import compute, get_scheduler
from dask.delayed import delayed
from numpy.typing import NDArray

from .._utils.dask_futures import wait_for_futures
from .._utils.typing import FloatArray, FloatMatrix, IndexArray
from ..fitting.diagnostics import GuidedDiagnostics, SearchDiagnostics
from ..fitting.encoding import encode_rows
from ..fitting.fit_result import FitResult
from ..fitting.multi_label.membership import find_top_clusters, predict_memberships
from ..parsing.label_arrays import (
    check_index_order,
    count_target_markers,
    is_labeled_target,
    resolve_labels,
    to_label_array,
)
from ..parsing.label_markers import MarkerCounts
from ..text.threads import use_embedding_threads
from . import is_dask
from .sampling import gather_rows, select_training_rows

_NO_WORKER_TIMEOUT_SECONDS = 60

Method = Callable[[FitResult, FloatMatrix], NDArray[Any]]
#: Like `Method`, for rows that are not encoded.
_BlockMethod = Callable[[FitResult, Any], NDArray[Any]]


@dataclass(frozen=True)
class _RowBlocks:
    """Delayed row blocks and their row counts, which are NaN where unknown."""

    blocks: list[Any]
    lengths: list[Any]

    @classmethod
    def from_collection(cls, rows: Any) -> "_RowBlocks":
        if not is_dask(rows):
            in_memory = rows if hasattr(rows, "iloc") else to_label_array(rows)
            return cls([delayed(in_memory)], [len(in_memory)])
        if not isinstance(rows, da.Array):
            blocks = rows.to_delayed()
            return cls(blocks, [np.nan] * len(blocks))
        if rows.ndim == 2 and rows.numblocks[1] > 1:
            rows = rows.rechunk({1: -1})
        return cls(rows.to_delayed().ravel().tolist(), list(rows.chunks[0]))

    def compute_lengths(self) -> "_RowBlocks":
        if not np.isnan(self.lengths).any():
            return self
        return _RowBlocks(self.blocks, list(compute(*map(delayed(len), self.blocks))))

    def take_rows(self, rows: IndexArray) -> Any:
        selections = gather_rows(self.blocks, self.lengths, rows, _take_rows)
        if isinstance(selections[0], np.ndarray):
            return np.concatenate(selections)
        import pandas as pd

        concatenated = pd.concat(selections)
        if concatenated.ndim == 1:
            return concatenated
        # Concatenating blocks with different categories drops the categorical dtype.
        categories = selections[0].select_dtypes("category").columns
        return concatenated.astype(dict.fromkeys(categories, "category"))


def use_client(client: Any, time_limit: float | None) -> AbstractContextManager[Any]:
    """Compute on `client` or the default scheduler, with a timeout if there are no workers."""
    client = client or getattr(get_scheduler(), "__self__", None)
    if not hasattr(client, "nthreads"):
        return nullcontext()
    timeout = (
        _NO_WORKER_TIMEOUT_SECONDS
        if time_limit is None
        else min(time_limit, _NO_WORKER_TIMEOUT_SECONDS)
    )

    def compute_graph(graph: Any, keys: Any, **options: Any) -> Any:
        futures = client.get(graph, keys, sync=False, **options)
        if not wait_for_futures(client, futures, timeout, None):
            raise TimeoutError("the Dask cluster has no worker left to read the table; start some")
        return client.gather(futures)

    return dask.config.set(scheduler=compute_graph)


@dataclass(frozen=True)
class TrainingSample:
    """The in-memory rows `X` and labels `y` at the indices `rows` of a Dask `table`."""

    X: Any
    y: Any
    rows: IndexArray
    table: _RowBlocks


def check_batch_column(batch: Any) -> str:
    """Return `batch`, which must be a column name, as a Dask table keeps no row positions."""
    if not isinstance(batch, str):
        raise ValueError(f"with a Dask X, batch must be a column name, got {type(batch).__name__}")
    return batch


def sample_training_rows(
    X: Any,
    y: Any,
    constraints: Mapping[str, Any],
    client: Any,
    time_limit: float | None,
    multi_label: bool = False,
) -> TrainingSample:
    """Gather the labelled rows of a Dask table, and a sample of the others."""
    constraint_names = [name for name, value in constraints.items() if value is not None]
    if constraint_names:
        raise ValueError(
            f"{constraint_names[0]} names rows by position, which a Dask table does not keep; "
            f"give the supervision as a column of labels"
        )
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but has {X.ndim} dimension(s)")
    if isinstance(y, str):
        if y not in getattr(X, "columns", ()):
            raise ValueError(f"X has no column {y!r} to take the labels from")
        X, y = X.drop(columns=[y]), X[y]
    if is_dask(y) and str(y.dtype) == "string":
        y = y.mask(y.isin(["-1"]))  # Dask casts a column of -1 and strings to strings.
    with use_client(client, time_limit):
        table = _RowBlocks.from_collection(X).compute_lengths()
        row_count, values_per_row = sum(table.lengths), _count_values_per_row(X, table)
        if y is None:
            rows = select_training_rows(row_count, values_per_row, [])
            return TrainingSample(table.take_rows(rows), None, rows, table)
        labels = _RowBlocks.from_collection(y).compute_lengths()
        counts = _count_label_markers(labels, multi_label)
        is_labeled = delayed(
            partial(is_labeled_target, column_counts=counts, multi_label=multi_label)
        )
        rows = select_training_rows(row_count, values_per_row, list(map(is_labeled, labels.blocks)))
        sample_X, sample_y = table.take_rows(rows), labels.take_rows(rows)
    check_index_order(sample_X, sample_y)
    return TrainingSample(sample_X, resolve_labels(sample_y, counts, multi_label), rows, table)


def extend_to_table(result: FitResult, sample: TrainingSample) -> FitResult:
    """Return a fit on `sample` with row indices, and lazy labels, for the full table."""
    diagnostics = result.diagnostics
    if isinstance(diagnostics, SearchDiagnostics):
        micro_labels = _map_blocks(
            result, partial(_apply_to_features, FitResult.predict_micro), sample.table, np.int32
        )
        diagnostics = replace(diagnostics, micro_labels=micro_labels)
    elif isinstance(diagnostics, GuidedDiagnostics):
        diagnostics = diagnostics.reindex_rows(sample.rows)
    predict = (
        partial(_apply_to_memberships, find_top_clusters)
        if result.is_multi_label
        else partial(_apply_to_features, FitResult.predict)
    )
    labels = _map_blocks(result, predict, sample.table, np.int32)
    return replace(
        result, labels=labels, memberships=None, diagnostics=diagnostics, sample_rows=sample.rows
    )


def apply_lazily(
    result: FitResult, method: Method, X: Any, dtype: type[np.generic], row_shape: tuple[int, ...]
) -> Any:
    """Return `method` of the encoded rows of `X`, as a Dask array with `row_shape` per row."""
    table = _RowBlocks.from_collection(X)
    return _map_blocks(result, partial(_apply_to_features, method), table, dtype, row_shape)


def map_memberships_lazily(
    result: FitResult,
    function: Callable[[FloatArray], NDArray[Any]],
    X: Any,
    dtype: type[np.generic],
    row_shape: tuple[int, ...],
) -> Any:
    """Like `apply_lazily`, for a `function` of the rows' memberships."""
    table = _RowBlocks.from_collection(X)
    return _map_blocks(result, partial(_apply_to_memberships, function), table, dtype, row_shape)


def to_delayed_result(result: FitResult) -> Any:
    """Return a delayed, single-threaded copy of `result` without its per-row outputs."""
    parameters = replace(result.parameters, n_jobs=1)
    result = replace(result.drop_row_outputs(), parameters=parameters, sample_rows=None)
    return delayed(replace(result, questions=None), traverse=False)


def _map_blocks(
    result: FitResult,
    method: _BlockMethod,
    table: _RowBlocks,
    dtype: type[np.generic],
    row_shape: tuple[int, ...] = (),
) -> Any:
    remote_result = to_delayed_result(result)
    parts = [
        da.from_delayed(
            delayed(_apply_to_block)(remote_result, method, block, dtype, row_shape),
            (length, *row_shape),
            dtype,
        )
        for block, length in zip(table.blocks, table.lengths, strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)


def _apply_to_block(
    result: FitResult,
    method: _BlockMethod,
    block: Any,
    dtype: type[np.generic],
    row_shape: tuple[int, ...],
) -> NDArray[Any]:
    if not len(block):
        return np.empty((0, *row_shape), dtype)
    with use_embedding_threads(1):
        return method(result, block)


def _apply_to_features(method: Method, result: FitResult, block: Any) -> NDArray[Any]:
    return method(result, encode_rows(result, block))


def _apply_to_memberships(
    function: Callable[[FloatArray], NDArray[Any]], result: FitResult, block: Any
) -> NDArray[Any]:
    return function(predict_memberships(result, block))


def _count_label_markers(labels: _RowBlocks, multi_label: bool) -> MarkerCounts:
    first_rows = accumulate(labels.lengths, initial=0)
    tasks = map(
        delayed(partial(count_target_markers, multi_label=multi_label)), labels.blocks, first_rows
    )
    return sum(compute(*tasks), MarkerCounts())


def _take_rows(block: Any, rows: IndexArray) -> Any:
    return block[rows] if isinstance(block, np.ndarray) else block.iloc[rows]


def _count_values_per_row(X: Any, table: _RowBlocks) -> int:
    """Count the scalar values per row. One cell of a frame can contain an embedding."""
    if isinstance(X, da.Array) or not any(table.lengths):
        return int(X.shape[1])
    return sum(map(_count_cell_values, table.take_rows(np.arange(1)).iloc[0]))


def _count_cell_values(cell: Any) -> int:
    is_stringified_vector = isinstance(cell, str) and cell.startswith("[")
    return len(cell.split()) if is_stringified_vector else int(np.size(cell))
