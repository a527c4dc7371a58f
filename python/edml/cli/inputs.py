"""Reading a command's input files into features and supervision."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._utils.memory import check_available_memory
from ..distributed.file_discovery import find_data_files
from ..explain.privacy import find_hidden_columns
from ..fitting.batches import REASON_BATCH, RowBatches, read_batches
from ..fitting.codebook import Codebook
from ..fitting.obs_columns import demote_obs_columns, make_display_frame
from ..io.parquet import PARQUET_SUFFIXES
from ..io.reading import open_table
from ..io.result_columns import find_previous_result_columns
from ..io.supervision_files import RowNames, read_codebook_table, read_pairs, read_row_labels
from ..io.table import Table
from ..parsing.frame_adapter import Frame
from ..parsing.label_markers import MarkerCounts
from ..parsing.labels import ParsedLabels, parse_label_column
from ..parsing.normalization import find_columns
from ..parsing.type_inference import ColumnParser, ParseOptions
from ..preprocessing.column_inference import REASON_LABELS
from ..preprocessing.label_leakage import REASON_ANNOTATION, find_annotation_columns
from ..preprocessing.recipe import ColumnRecipe, find_excluded_columns
from .annotated_data import check_fit_options, get_annotated_data
from .config import Config
from .vectors import VECTORS_COLUMN, append_vectors


@dataclass(frozen=True)
class ClusteringTask:
    """A parsed table and its supervision.

    Attributes:
        table: The unparsed table.
        X: Its data rows, with numbers and dates parsed.
        recipe: The encoder or exclusion reason of each column.
        excluded: The columns to omit from reports, reviews and question files.
        rows: The mapping between row indices and row numbers or ids.
        labels: Each row's label, or null.
        must_link: Pairs of row indices in the same cluster.
        cannot_link: Pairs of row indices in different clusters.
        warnings: Warnings from reading the files.
        column_warnings: Parsing warnings, by column name.
        annotated_data: The AnnData whose matrix holds the features, or None if `X` holds them.
            With it, `X` and `recipe` only describe the columns to display.
        batches: Each row's batch, or None without --batch.
        codebook: The groups of --codebook, or None.
    """

    table: Table
    X: pl.DataFrame
    recipe: ColumnRecipe
    excluded: set[str]
    rows: RowNames
    labels: pl.Series
    must_link: NDArray[np.int64]
    cannot_link: NDArray[np.int64]
    warnings: list[str]
    column_warnings: dict[str, list[str]]
    annotated_data: Any
    batches: RowBatches | None
    codebook: Codebook | None

    @property
    def learner_input(self) -> Any:
        """The data to fit."""
        return self.X if self.annotated_data is None else self.annotated_data

    @property
    def has_supervision(self) -> bool:
        """Whether there is any supervision."""
        return bool(self.labels.count() or len(self.must_link) or len(self.cannot_link))


def is_partitioned(config: Config) -> bool:
    """Return True if the table is read in blocks by Dask instead of loaded into memory."""
    if config.data.table.is_dir():
        find_data_files(config.data.table)  # Rejects a directory that has no Parquet files.
    is_parquet = config.data.table.suffix.lower() in PARQUET_SUFFIXES and config.data.table.exists()
    return bool(config.data.table.is_dir() or (config.scheduler and is_parquet))


def open_input_table(config: Config) -> Table:
    """Open the command's table."""
    return open_table(
        config.data.table,
        sheet=config.reading.sheet,
        header_row=config.reading.header_row,
        separator=config.reading.separator,
        encoding=config.reading.encoding,
    )


def get_parse_options(config: Config) -> ParseOptions:
    """Return the parse options set by --decimal and --dates."""
    return ParseOptions(
        config.reading.decimal,
        None if config.reading.dates is None else config.reading.dates == "day-first",
    )


def prepare_task(
    table: Table, config: Config, label_counts: MarkerCounts | None = None
) -> ClusteringTask:
    """Parse `table`, learn its column recipe, and read the labels and constraints.

    If `table` is a sample, `label_counts` describes the entire label column.
    """
    if (annotated_data := get_annotated_data(table, config)) is not None:
        check_fit_options(annotated_data, config)
    codebook, codebook_warnings = read_codebook(config)
    cells = append_vectors(table, config)
    names, raw_cells = list(cells), table.data_grid
    label_column = get_label_column(config, names)
    id_column, id_warnings = _select_id_column(table, config, names)
    selected, ignored = select_columns(config, names)
    for name in filter(None, (id_column, table.index_column)):
        ignored.setdefault(name, "an id")
    row_count = raw_cells.n_rows
    check_available_memory(64 * row_count)
    rows = RowNames(
        row_count, None if id_column is None else raw_cells.get_column(id_column).alias(id_column)
    )
    labels = _read_labels(raw_cells, rows, label_column, label_counts, config)
    text_columns = _resolve_column_names(config.data.text, names)
    if labels.values.count():
        for name in find_annotation_columns(raw_cells, labels.values.is_not_null().to_numpy()):
            if name not in (*text_columns, *(selected or ())):
                ignored.setdefault(name, REASON_ANNOTATION)
    parser = ColumnParser(cells, get_parse_options(config), table.default_parse_options)
    unparsed = {*find_excluded_columns(names, selected, ignored), *text_columns} - {VECTORS_COLUMN}
    if annotated_data is None:
        X = pl.DataFrame(
            {
                name: raw_cells.get_column(name) if name in unparsed else parser.parse(name)
                for name in names
            }
        )
    else:
        X = make_display_frame(table.data)
    recipe = ColumnRecipe.learn(
        X,
        columns=selected,
        ignore=ignored,
        text=text_columns,
        encoder=config.data.encoder,
        conventions=parser.options,
    ).assign_units(parser.units)
    if annotated_data is not None:
        recipe = demote_obs_columns(recipe)
    # Selecting only --vectors does not hide the text columns that the vectors represent.
    excluded = set(ignored) if selected == [VECTORS_COLUMN] else find_hidden_columns(recipe)

    pair_files = [read_pairs(path, rows, config.reading.encoding) for path in config.data.pairs]
    no_pairs = np.empty((0, 2), dtype=np.int64)
    return ClusteringTask(
        table,
        X,
        recipe,
        excluded,
        rows,
        labels.values,
        np.concatenate([no_pairs, *(pair_file.must_link for pair_file in pair_files)]),
        np.concatenate([no_pairs, *(pair_file.cannot_link for pair_file in pair_files)]),
        table.warnings
        + id_warnings
        + codebook_warnings
        + labels.warnings
        + [warning for pair_file in pair_files for warning in pair_file.warnings],
        parser.warnings,
        annotated_data,
        None if config.data.batch is None else read_batches(cells, config.data.batch),
        codebook,
    )


def read_codebook(config: Config) -> tuple[Codebook | None, list[str]]:
    """Return the codebook of --codebook, if there is one, and the warnings about its file."""
    if (path := config.data.codebook) is None:
        return None, []
    entries, warnings = read_codebook_table(path, config.reading.encoding)
    try:
        return Codebook.read(entries), warnings
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _select_id_column(
    table: Table, config: Config, names: list[str]
) -> tuple[str | None, list[str]]:
    """Return the column of --id, or else that of unique cell names, and warnings."""
    if config.data.id is not None:
        return find_columns([config.data.id], names)[0], []
    if table.index_column and table.data_grid.get_column(table.index_column).is_duplicated().any():
        return None, ["The cell names are not unique, so rows are named by number, from 1."]
    return table.index_column, []


def _read_labels(
    cells: Frame, rows: RowNames, label_column: str, counts: MarkerCounts | None, config: Config
) -> ParsedLabels:
    """Return the labels in `label_column`, overridden by those in the --answers files."""
    null_labels = pl.Series(label_column, dtype=pl.String).clear(cells.n_rows)
    file_labels = null_labels.clone()
    for path in config.data.answers:
        file_labels = file_labels.scatter(
            *read_row_labels(path, rows, label_column, config.reading.encoding)
        )
    has_column = label_column in cells.names
    column = cells.get_column(label_column).alias(label_column) if has_column else null_labels
    return parse_label_column(column, file_labels, counts, config.fit.multi_label)


def get_label_column(config: Config, names: list[str]) -> str:
    """Return the label column, or an unused column name if --label is not set."""
    if config.data.label is not None:
        return find_columns([config.data.label], names)[0]
    return next(
        name
        for suffix_length in range(len(names) + 1)
        if (name := "label" + "_" * suffix_length) not in names
    )


def select_columns(config: Config, names: list[str]) -> tuple[list[str] | None, dict[str, str]]:
    """Return the selected columns (None for automatic), and each ignored column's reason."""
    selected = _resolve_column_names(config.data.columns, names) + (
        [VECTORS_COLUMN] if config.data.vectors else []
    )
    ignored = {
        name: "an earlier result"
        for name in find_previous_result_columns(names)
        if name not in selected
    }
    ignored |= dict.fromkeys(_resolve_column_names(config.data.ignore, names), "ignored")
    if config.data.label is not None:
        ignored[get_label_column(config, names)] = REASON_LABELS
    if config.data.batch is not None:
        [batch_column] = find_columns([config.data.batch], names)
        if ignored.get(batch_column) == REASON_LABELS:
            raise ValueError(f"--batch and --label both name {batch_column!r}; they must differ")
        ignored[batch_column] = REASON_BATCH
    return selected or None, ignored


def _resolve_column_names(arguments: tuple[str, ...], names: list[str]) -> list[str]:
    """Split at commas, unless the comma is part of a column's name."""
    parts = ([argument] if argument in names else argument.split(",") for argument in arguments)
    return find_columns([name for part in parts for name in part if name], names)
