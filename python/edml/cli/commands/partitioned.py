"""`edml cluster` and `edml predict` on a Parquet dataset, processed out of core with Dask."""

from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from ..._utils.formatting import format_count
from ...distributed.parquet import ParquetDataset
from ...distributed.partitioned_output import check_partitioned_output, collect_parts
from ...explain.summary import summarize
from ...fitting.assignment import OutputOptions
from ...fitting.fit_result import FitResult
from ...io.table import Table
from ...parsing.frame_adapter import Frame, LazyColumns
from ...parsing.type_inference import ParseOptions
from ..config import Config
from ..fitting import fit_task
from ..inputs import get_label_column, get_parse_options, prepare_task
from ..output.results import (
    check_outputs,
    print_completion,
    print_prediction_summary,
    write_model_and_report,
)
from ..output.summary import format_summary
from ..output.terminal import print_stderr
from ..parents import list_parent_names
from ..saved_model import load_learner, to_model_input
from ..scheduler import connect_to_scheduler


def cluster_dataset(config: Config) -> None:
    """Fit on the labelled rows and a random sample, then assign every row."""
    dataset = _open_dataset(config)
    with (
        connect_to_scheduler(config.scheduler, config.fit.time_limit) as client,
        collect_parts(config.results.output) as parts_directory,
    ):
        label = None if config.data.label is None else get_label_column(config, dataset.columns)
        cells, rows, label_counts = dataset.sample_rows(label, config.fit.multi_label)
        sample_warning = (
            f"Learned from {format_count(len(rows), 'row')}; counts of gaps refer to those."
        )
        warnings = [sample_warning] if len(rows) < dataset.n_rows else []
        task = prepare_task(Table(cells, cells.columns, warnings=warnings), config, label_counts)
        task = replace(task, rows=replace(task.rows, sample_indices=rows))
        run = fit_task(task, config, config.results.validate, client)[0]
        options = OutputOptions(parent_names=list_parent_names(run.result, config.results.parents))
        counts = dataset.assign_rows(
            run.result, partial(_convert_block, get_parse_options(config)), parts_directory, options
        )
    run = replace(run, full_cluster_sizes=counts.sizes, full_row_count=counts.row_count)
    added_columns = options.make_column_names(run.result, dataset.columns)
    summary = summarize(run) | {"added_columns": added_columns}
    write_model_and_report(config, run)
    print_stderr(*format_summary(summary))
    print_completion(config, summary)


def predict_dataset(config: Config) -> None:
    """Assign every row with a saved model."""
    dataset = _open_dataset(config)
    assert config.model is not None
    result = load_learner(config.model, config.data.encoder, config.data.batch)
    options = OutputOptions(True, list_parent_names(result, config.results.parents, is_saved=True))
    with (
        connect_to_scheduler(config.scheduler),
        collect_parts(config.results.output) as parts_directory,
    ):
        convert_block = partial(_convert_block, get_parse_options(config))
        counts = dataset.assign_rows(result, convert_block, parts_directory, options)
    print_prediction_summary(
        config,
        result,
        counts,
        [],
        options.make_column_names(result, dataset.columns),
    )


def _open_dataset(config: Config) -> ParquetDataset:
    data = config.data
    unsupported = {"--pairs": data.pairs, "--answers": data.answers, "--vectors": data.vectors}
    for flag, value in unsupported.items():
        if value:
            raise ValueError(
                f"{flag} cannot be used on a table that Dask reads; put labels and embeddings "
                f"in columns of the Parquet files"
            )
    check_outputs(config, check_partitioned_output)
    if config.results.output is None:
        print_stderr("Add -o DIRECTORY to keep the rows and their groups.")
    return ParquetDataset.open(config.data.table)


def _convert_block(parse_options: ParseOptions, result: FitResult, cells: pl.DataFrame) -> Any:
    return to_model_input(
        result, LazyColumns(cells.columns, Frame(cells).get_column), parse_options
    )[0]
