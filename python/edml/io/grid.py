"""Storage for a table's cells: in memory, or on disk, as text takes twice its file's size."""

import copy
import io
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.memory import check_available_memory
from ..parsing.frame_adapter import Frame

_BLOCK_CELLS = 4_000_000
_STRIPS = 32  # A block is stored as about this many strips: column ranges that load separately.


class Grid(Frame):
    """A table's cells, in memory."""

    def slice_body(self, names: list[str], first_row: int) -> "Grid":
        """Return the rows from `first_row` on, with the leading columns renamed to `names`."""
        return Grid(pl.DataFrame(dict(zip(names, self.native[first_row:], strict=False))))

    def filter_rows(self, is_kept: NDArray[np.bool_]) -> "Grid":
        """Return the rows where the mask `is_kept` is true."""
        check_available_memory(16 * self.n_rows * len(self.names))
        return Grid(self.native.filter(is_kept))

    def get_rows(self, start: int, stop: int) -> pl.DataFrame:
        """Return the rows from `start` up to, but not including, `stop`."""
        cells: pl.DataFrame = self.native[start:stop]
        return cells

    def iter_blocks(self) -> Iterator[pl.DataFrame]:
        """Yield all the rows, in order, in blocks of bounded size."""
        yield from self.native.iter_slices(1 + _BLOCK_CELLS // len(self.names))


class GridOnDisk(Grid):
    """A table's text cells, in an anonymous temporary file, which a crash cannot leave behind."""

    _is_pandas = False
    _cached_strip: dict[str, pl.Series]  # The unread columns of the strip that was loaded last.

    def __init__(self, blocks: Iterable[pl.DataFrame]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._strip_spans: list[list[tuple[int, int]]] = []  # (offset, size), by block and strip.
        self._strip_width, widths, heights = 0, [0], []
        for block in blocks:
            self._strip_width = self._strip_width or 1 + block.width // _STRIPS
            starts = range(0, block.width, self._strip_width)
            self._strip_spans.append(
                [self._write_strip(block[:, index : index + self._strip_width]) for index in starts]
            )
            widths.append(block.width)
            heights.append(block.height)
        self._block_ends = np.cumsum(heights)
        self._set_selection(
            [f"c{index}" for index in range(max(widths))], np.ones(sum(heights), bool)
        )

    def slice_body(self, names: list[str], first_row: int) -> Grid:  # noqa: D102
        return self._make_view(names, np.arange(self.n_rows) >= first_row)

    def filter_rows(self, is_kept: NDArray[np.bool_]) -> Grid:  # noqa: D102
        return self._make_view(self.names, is_kept)

    def get_rows(self, start: int, stop: int) -> pl.DataFrame:  # noqa: D102
        is_kept = np.zeros(self.n_rows, bool)
        is_kept[start:stop] = True
        cells: pl.DataFrame = self.filter_rows(is_kept).native
        return cells

    def iter_blocks(self) -> Iterator[pl.DataFrame]:  # noqa: D102
        return self._iter_column_range(0, len(self.names))

    def get_column(self, name: str) -> pl.Series:  # noqa: D102
        if name not in self._cached_strip:
            first = self._column_indices[name] // self._strip_width * self._strip_width
            self._cached_strip = {}
            self._cached_strip = self._read_column_range(first, first + self._strip_width).to_dict()
        return self._cached_strip.pop(name).alias("")

    def take(self, rows: NDArray[np.intp]) -> Frame:  # noqa: D102
        distinct, inverse = np.unique(rows, return_inverse=True)
        is_kept = np.zeros(self.n_rows, bool)
        is_kept[distinct] = True
        return Frame(self.filter_rows(is_kept).native[inverse])

    @property
    def native(self) -> pl.DataFrame:
        """All the cells, in memory."""
        return self._read_column_range(0, len(self.names))

    def _set_selection(self, names: list[str], is_kept: NDArray[np.bool_]) -> None:
        self.names, self._column_indices = names, {name: index for index, name in enumerate(names)}
        self._is_kept, self.n_rows = is_kept, int(is_kept.sum())
        self._cached_strip = {}

    def _make_view(self, names: list[str], is_kept: NDArray[np.bool_]) -> Grid:
        view, is_stored_row_kept = copy.copy(self), self._is_kept.copy()
        is_stored_row_kept[self._is_kept] = is_kept
        view._set_selection(names, is_stored_row_kept)
        vars(view)["_owner"] = self  # Keeps the file open.
        return view

    def _write_strip(self, strip: pl.DataFrame) -> tuple[int, int]:
        strip.write_ipc(buffer := io.BytesIO())
        try:
            return self._file.tell(), self._file.write(buffer.getbuffer())
        except OSError as error:
            reason = f"{error.strerror}; a large table needs free disk space there, or set TMPDIR"
            raise OSError(error.errno, reason, tempfile.gettempdir()) from None

    def _iter_column_range(self, first: int, stop: int) -> Iterator[pl.DataFrame]:
        """Yield the columns `first:stop` of each block, with nulls for any that a block lacks."""
        names = self.names[first:stop]
        strips = slice(first // self._strip_width, -(-stop // self._strip_width))
        block_masks = np.split(self._is_kept, self._block_ends)
        for spans, is_kept in zip(self._strip_spans, block_masks, strict=False):
            if is_kept.any():
                check_available_memory(3 * sum(size for _, size in spans[strips]))
                stored_columns = (
                    column for span in spans[strips] for column in self._read_strip(*span)
                )
                null_column = pl.Series(dtype=pl.String).clear(len(is_kept))
                cells = pl.DataFrame(
                    dict(zip(names, chain(stored_columns, repeat(null_column)), strict=False))
                )
                yield cells if is_kept.all() else cells[np.flatnonzero(is_kept)]

    def _read_column_range(self, first: int, stop: int) -> pl.DataFrame:
        empty = pl.DataFrame(schema=dict.fromkeys(self.names[first:stop], pl.String))
        return pl.concat([empty, *self._iter_column_range(first, stop)])

    def _read_strip(self, start: int, size: int) -> pl.DataFrame:
        self._file.seek(start)
        return pl.read_ipc(self._file.read(size))
