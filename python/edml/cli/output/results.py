"""Validating output paths, and writing a command's results."""

import io
import json
import sys
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl

from ..._utils.formatting import format_count, remove_control_characters
from ...explain.privacy import mask_emails
from ...explain.run import Run
from ...fitting.assignment import GroupCounts
from ...fitting.fit_result import FitResult
from ...fitting.model_file import save_result
from ...io.atomic import check_writable
from ...io.result_columns import make_group_names
from ...io.table import Table
from ...io.writing import check_output_format, save_table, write_table
from ...parsing.label_lists import NO_GROUP
from ..config import Config
from ..flags import translate_parameters
from .summary import format_added_columns, format_cluster_sizes, format_novel_count
from .terminal import print_stderr

_MAX_TERMINAL_ROWS = 100


def check_outputs(
    config: Config, check_table_path: Callable[[Path], None] = check_output_format
) -> None:
    """Raise an error if an output is not writable, or would overwrite an input or an output."""
    outputs = config.results.paths
    for output in outputs:
        for input_path in config.input_paths:
            if input_path.resolve() in output.resolve().parents and output == config.results.output:
                raise ValueError(f"{output} is inside the input {input_path}; choose another path")
            if (
                _is_same_file(output, input_path)
                or output.resolve() in input_path.resolve().parents
            ):
                raise ValueError(
                    f"{output} would overwrite the input {input_path}; choose another name"
                )
        if not output.resolve().parent.is_dir():
            raise ValueError(f"cannot write {output}: the directory {output.parent} does not exist")
        if output.is_dir() and (
            output != config.results.output or check_table_path is check_output_format
        ):
            raise ValueError(f"{output} is a directory; give the name of a file")
        if not output.is_dir():
            check_writable(output)
    warm_start_path = config.fit.start_from
    for output in outputs:  # Only --save may overwrite the --start-from model.
        if (
            warm_start_path
            and output != config.results.save
            and _is_same_file(output, warm_start_path)
        ):
            raise ValueError(
                f"{output} would overwrite the input {warm_start_path}; choose another name"
            )
    for first, second in combinations(outputs, 2):
        if _is_same_file(first, second) or first.resolve() in second.resolve().parents:
            raise ValueError(
                f"two results would both be written to {first}; give each its own name"
            )
    if config.results.output:
        check_table_path(config.results.output)


def write_rows(config: Config, table: Table, result_columns: pl.DataFrame) -> None:
    """Write the table and `result_columns` to --output, or to standard output if it is unused."""
    if config.results.output:
        save_table(config.results.output, table, result_columns)
    elif config.results.json or config.command == "demo":
        return
    elif sys.stdout.isatty() and len(result_columns) > _MAX_TERMINAL_ROWS:
        print_stderr("Add -o FILE to keep the rows and their groups.")
    elif sys.stdout.isatty():
        buffer = io.BytesIO()
        write_table(buffer, "", table, result_columns)
        for line in buffer.getvalue().decode().splitlines():
            print("\t".join(map(remove_control_characters, line.split("\t"))))
    else:
        write_table(sys.stdout.buffer, "", table, result_columns)


def write_model_and_report(config: Config, run: Run) -> None:
    """Write the --save and --report files, if requested."""
    if config.results.save:
        save_result(run.result, config.results.save)
    if config.results.report:
        from ...report.page import write_page  # Jinja is slow to import.

        write_page(config.results.report, run)


def print_completion(config: Config, summary: dict[str, Any]) -> None:
    """Print the paths that were written, and `summary` as JSON if --json is set."""
    written_paths = [str(path) for path in config.results.paths]
    if written_paths:
        print_stderr(f"Wrote {', '.join(written_paths)}")
    if config.results.json:
        print(json.dumps(summary, indent=2, allow_nan=False))


def print_prediction_summary(
    config: Config,
    result: FitResult,
    counts: GroupCounts,
    warnings: list[str],
    added_names: list[str],
) -> None:
    """Print the cluster sizes, the number of novel rows and the paths that were written."""
    sizes, warnings = (
        counts.sizes,
        [translate_parameters(mask_emails(warning)) for warning in warnings],
    )
    names = sorted(make_group_names(result.cluster_names), key=lambda name: -sizes[name])
    clusters = [{"name": name, "size": sizes[name]} for name in names]
    row_count = counts.row_count
    novel_count = counts.novel_count if result.detects_novelty else None
    print_stderr(
        f"{config.data.table.name}: {format_count(row_count, 'row')}",
        *(f"  {warning}" for warning in warnings),
    )
    print_stderr(
        *format_cluster_sizes(clusters),
        *(
            [f"In no group: {format_count(sizes[NO_GROUP], 'row')}"]
            if result.is_multi_label
            else []
        ),
        *format_novel_count(novel_count, row_count),
        *format_added_columns(added_names),
    )
    summary = {
        "rows": row_count,
        "clusters": clusters,
        "unfamiliar_rows": novel_count,
        "notes": warnings,
    }
    print_completion(config, summary | {"added_columns": added_names})


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return not first.is_char_device() and first.samefile(second)
    return first.resolve() == second.resolve()
