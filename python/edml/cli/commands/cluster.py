"""`edml cluster`: cluster the rows of a table."""

from typing import Any

from ...explain.run import Run
from ...explain.summary import summarize
from ...fitting.assignment import OutputOptions, assign_training_rows
from ...fitting.parameters import EvolutionaryParameters
from ...io.table import Table
from ...io.writing import check_output_format
from ..config import Config
from ..fitting import fit_task
from ..inputs import is_partitioned, open_input_table, prepare_task
from ..output.results import check_outputs, print_completion, write_model_and_report, write_rows
from ..output.summary import format_summary
from ..output.terminal import print_stderr
from ..parents import list_parent_names
from ..scheduler import connect_to_scheduler, require_dask


def run_command(config: Config) -> None:
    """Fit a learner and write each row's cluster."""
    if is_partitioned(config):
        require_dask()
        from .partitioned import cluster_dataset

        cluster_dataset(config)
        return
    check_outputs(config)
    _, summary = cluster_table(open_input_table(config), config)
    print_completion(config, summary)


def cluster_table(table: Table, config: Config) -> tuple[Run, dict[str, Any]]:
    """Fit, write the results and print the summary."""
    if config.results.output:
        check_output_format(config.results.output, table)
    task = prepare_task(table, config)
    with connect_to_scheduler(config.scheduler) as client:
        run, features = fit_task(task, config, config.results.validate, client)
    if client is not None and not isinstance(run.result.parameters, EvolutionaryParameters):
        print_stderr(
            f"edml: warning: --method {config.fit.method} uses --scheduler only for Parquet tables"
        )
    assignment = assign_training_rows(run.result, features)
    del features  # Free a table-sized array before the result columns are allocated.
    options = OutputOptions(parent_names=list_parent_names(run.result, config.results.parents))
    result_columns = assignment.to_columns(run.result.cluster_names, options)
    result_columns.columns = options.make_column_names(run.result, table.names)
    summary = summarize(run) | {"added_columns": result_columns.columns}
    write_model_and_report(config, run)
    write_rows(config, table, result_columns)
    print_stderr(*format_summary(summary))
    return run, summary
