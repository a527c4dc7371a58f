"""`edml predict`: assign new rows to a saved model's clusters."""

from ...fitting.assignment import GroupCounts, OutputOptions, assign_rows, predict_columns
from ...io.writing import check_output_format
from ..annotated_data import check_model_accepts_matrix, encode_matrix, get_annotated_data
from ..config import Config
from ..inputs import get_parse_options, is_partitioned, open_input_table
from ..output.results import check_outputs, print_prediction_summary, write_rows
from ..output.terminal import print_stderr
from ..parents import list_parent_names
from ..saved_model import load_learner, to_model_input
from ..scheduler import require_dask
from ..vectors import append_vectors


def run_command(config: Config) -> None:
    """Load the model and write each row's cluster."""
    if is_partitioned(config):
        require_dask()
        from .partitioned import predict_dataset

        predict_dataset(config)
        return
    check_outputs(config)
    if config.scheduler:
        print_stderr(
            "edml: warning: --scheduler is not used, as only Parquet tables are read in parts"
        )
    assert config.model is not None
    result = load_learner(config.model, config.data.encoder, config.data.batch)
    options = OutputOptions(True, list_parent_names(result, config.results.parents, is_saved=True))
    table = open_input_table(config)
    if config.results.output:
        check_output_format(config.results.output, table)
    if (annotated_data := get_annotated_data(table, config)) is not None:
        check_model_accepts_matrix(result, annotated_data, config)
        features, warnings = encode_matrix(result, annotated_data)
        assignment = assign_rows(result, features, is_new=True)
        result_columns = assignment.to_columns(result.cluster_names, options)
    else:
        cells = append_vectors(table, config)
        X, warnings = to_model_input(
            result, cells, get_parse_options(config), table.default_parse_options
        )
        result_columns = predict_columns(result, X, cells, options)
    counts = GroupCounts.from_columns(result_columns)
    result_columns.columns = options.make_column_names(result, table.names)
    write_rows(config, table, result_columns)
    print_prediction_summary(
        config, result, counts, table.warnings + warnings, result_columns.columns
    )
