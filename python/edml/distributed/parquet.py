"""A Parquet dataset that Dask workers read and write in blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from .._utils.formatting import format_list
from .._utils.typing import IndexArray
from ..fitting.assignment import GroupCounts, OutputOptions, predict_columns
from ..fitting.fit_result import FitResult
from ..io.atomic import replace_atomically
from ..io.parquet import scan_parquet, translate_parquet_errors
from ..parsing.label_markers import MarkerCounts
from ..parsing.labels import compute_label_mask, count_cell_markers
from ..text.threads import use_embedding_threads
from .file_discovery import Partition, find_data_files
from .lazy import to_delayed_result
from .partitioned_output import get_part_path
from .sampling import gather_rows, select_training_rows

_CELLS_PER_BLOCK = 4_000_000

InputConverter = Callable[[FitResult, pl.DataFrame], Any]


@dataclass(frozen=True)
class Block:
    """A row range of one file. Each task reads its block, so workers exchange no rows."""

    path: Path
    start: int
    length: int
    partition: Partition

    def read_rows(self, column: str | None = None) -> pl.DataFrame:
        """Read the rows, with Hive partition columns (year=2024), or only `column` if set."""
        rows = scan_parquet(self.path).slice(self.start, self.length)
        names = rows.collect_schema().names()
        rows = rows.with_columns(
            pl.lit(value, pl.String).alias(name)
            for name, value in self.partition.items()
            if name not in names
        )
        if column is not None:
            rows = rows.select(pl.nth(rows.collect_schema().names().index(column)))
        return rows.collect()


@dataclass(frozen=True)
class ParquetDataset:
    """The blocks of a table, in the order of the files' names."""

    blocks: list[Block]
    columns: list[str]
    values_per_row: int

    @classmethod
    def open(cls, path: Path) -> "ParquetDataset":
        """Find the files under `path` (a directory or file), and check that their columns match."""
        files = find_data_files(path)
        blocks: list[Block] = []
        columns, values_per_row = list[str](), 0
        for file, partition in files.items():
            with translate_parquet_errors(file):
                n_rows = scan_parquet(file).select(pl.len()).collect().item()
                head = Block(file, 0, 0 if values_per_row else 1, partition).read_rows()
            columns, values_per_row = columns or head.columns, values_per_row or _count_values(head)
            if mismatched := set(columns) ^ set(head.columns):
                first_file = next(iter(files))
                raise ValueError(
                    f"{file} and {first_file.name} differ in the column "
                    f"{format_list(sorted(mismatched))}"
                )
            rows_per_block = max(1, _CELLS_PER_BLOCK // max(values_per_row, 1))
            blocks += [
                Block(file, start, min(rows_per_block, n_rows - start), partition)
                for start in range(0, n_rows, rows_per_block)
            ]
        if not blocks:
            raise ValueError(f"the files in {path} have no rows")
        return cls(blocks, columns, values_per_row)

    @property
    def n_rows(self) -> int:
        """The total number of rows."""
        return sum(block.length for block in self.blocks)

    def sample_rows(
        self, label: str | None, multi_label: bool = False
    ) -> tuple[pl.DataFrame, IndexArray, MarkerCounts]:
        """Return the labelled rows and a random sample, their indices, and `label`'s counts."""
        blocks = [delayed(block, traverse=False) for block in self.blocks]
        lengths = [block.length for block in self.blocks]
        label_masks, counts = [], MarkerCounts()
        if label is not None:
            first_rows = accumulate(lengths, initial=0)
            tasks = [
                delayed(_count_markers)(block, label, next(first_rows), multi_label)
                for block in blocks
            ]
            counts = sum(compute(*tasks), counts)
            shared_counts = delayed(counts, traverse=False)
            label_masks = [
                delayed(_compute_label_mask)(block, label, shared_counts, multi_label)
                for block in blocks
            ]
        rows = select_training_rows(self.n_rows, self.values_per_row, label_masks)
        cells = pl.concat(gather_rows(blocks, lengths, rows, _take_rows), how="diagonal_relaxed")
        return cells, rows, counts

    def assign_rows(
        self,
        result: FitResult,
        convert_block: InputConverter,
        parts_directory: Path | None,
        options: OutputOptions,
    ) -> GroupCounts:
        """Assign every row to a cluster, write one file per block, and return the cluster sizes.

        Args:
            result: A learner's fit.
            convert_block: Converts a block's cells to the model's input.
            parts_directory: A directory that every worker can write to, or None to only count.
            options: Selects the result columns.
        """
        delayed_result = to_delayed_result(result)
        tasks = [
            delayed(_assign_block)(
                delayed(block, traverse=False),
                delayed_result,
                convert_block,
                self.columns,
                None if parts_directory is None else get_part_path(parts_directory, index),
                delayed(options, traverse=False),
            )
            for index, block in enumerate(self.blocks)
        ]
        return sum(compute(*tasks), GroupCounts())


def _count_values(head: pl.DataFrame) -> int:
    return sum(len(cell) if isinstance(cell, list) else 1 for row in head.rows() for cell in row)


def _count_markers(block: Block, label: str, first_row: int, multi_label: bool) -> MarkerCounts:
    return count_cell_markers(block.read_rows(label).to_series(), first_row, multi_label)


def _compute_label_mask(
    block: Block, label: str, counts: MarkerCounts, multi_label: bool
) -> NDArray[np.bool_]:
    return compute_label_mask(block.read_rows(label).to_series(), counts, multi_label).to_numpy()


def _take_rows(block: Block, rows: IndexArray) -> pl.DataFrame:
    return block.read_rows()[rows]


def _assign_block(
    block: Block,
    result: FitResult,
    convert_block: InputConverter,
    columns: list[str],
    part_path: Path | None,
    options: OutputOptions,
) -> GroupCounts:
    cells = block.read_rows()
    try:
        with use_embedding_threads(1):
            result_columns = predict_columns(result, convert_block(result, cells), cells, options)
    except ValueError as error:
        raise ValueError(f"{block.path}, in the rows from {block.start + 1:,}: {error}") from None
    counts = GroupCounts.from_columns(result_columns)
    if part_path is not None:
        result_columns.columns = options.make_column_names(result, columns)
        # A fixed name and an atomic write make the task idempotent, so Dask can retry it.
        with replace_atomically(part_path) as temporary_path:
            pl.DataFrame([*map(cells.get_column, columns), *result_columns]).write_parquet(
                temporary_path
            )
    return counts
