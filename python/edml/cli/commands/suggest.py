"""`edml suggest`: write active-learning queries, in the format of --answers or --pairs."""

import shlex

import numpy as np
import polars as pl

from ..._utils.formatting import format_count
from ...explain.privacy import mask_column_emails
from ...explain.run import Run
from ...explain.summary import collect_run_warnings
from ...io.h5ad import H5AD_SUFFIX
from ...io.header_detection import make_unique_column_names
from ...io.json_records import JSON_LINES_SUFFIXES
from ...io.table import Table
from ...io.writing import escape_formulas
from ...parsing.label_lists import NO_GROUP
from ...report.sections import select_display_columns
from ..config import Config
from ..fitting import fit_task
from ..inputs import get_label_column, open_input_table, prepare_task
from ..output.results import check_outputs, print_completion, write_rows
from ..output.terminal import print_stderr

_MAX_CONTEXT_COLUMNS = 40

NamedColumns = list[tuple[str, pl.Series]]


def run_command(config: Config) -> None:
    """Fit a learner and write the most informative rows or pairs to annotate."""
    check_outputs(config)
    if config.results.output and config.results.output.suffix.lower() == H5AD_SUFFIX:
        raise ValueError(
            f"cannot write questions as an .h5ad file; end {config.results.output} in .csv or .xlsx"
        )
    if (
        config.results.output
        and config.results.output.is_file()
        and config.results.output.stat().st_size
    ):
        raise ValueError(
            f"{config.results.output} exists, and may hold answers; "
            "choose another name, or delete it"
        )
    task = prepare_task(open_input_table(config), config)
    run = fit_task(task, config, validate=False)[0]
    label_column = get_label_column(config, task.X.columns)
    if config.ask == "rows":
        row_indices = np.array(run.result.suggest_rows(config.count), dtype=np.intp)
        columns, noun = _make_row_questions(run, row_indices, label_column), "row"
        answer = f"labels joined by ';', or {NO_GROUP}," if config.fit.multi_label else "a label"
        instructions = f"Type {answer} under {label_column!r}, then add --answers"
    else:
        row_indices = np.array(run.result.suggest_pairs(config.count), dtype=np.intp).reshape(-1, 2)
        columns, noun = _make_pair_questions(run, row_indices, label_column), "pair"
        instructions = "Type yes or no under 'same', then add --pairs"
    if not len(row_indices):
        raise ValueError(f"there is no {noun} left to ask about")
    is_text_file = not config.results.output or config.results.output.suffix.lower() not in (
        ".xlsx",
        ".parquet",
        *JSON_LINES_SUFFIXES,
    )
    header = make_unique_column_names([name for name, _ in columns])
    cells = {
        name: escape_formulas(column) if is_text_file else column
        for name, (_, column) in zip(header, columns, strict=True)
    }
    header = escape_formulas(pl.Series(header)).to_list() if is_text_file else header
    questions = Table(
        pl.DataFrame(cells), header, separator=task.table.separator, needs_bom=task.table.needs_bom
    )
    write_rows(config, questions, pl.DataFrame())
    warnings = collect_run_warnings(run)
    print_stderr(
        *warnings,
        f"{format_count(len(row_indices), noun)} to answer; skip any that you are unsure of.",
    )
    print_stderr(
        f"{instructions} {shlex.quote(str(config.results.output or 'FILE'))} to cluster or suggest."
    )
    print_completion(config, {config.ask: (row_indices + 1).tolist(), "notes": warnings})


def _make_row_questions(run: Run, rows: np.ndarray, label_column: str) -> NamedColumns:
    selected_rows = run.display_table.take(rows)
    return [
        (run.rows.column_name, run.rows.get_names(rows)),
        (label_column, _make_null_column(len(rows))),
        *(
            (name, mask_column_emails(selected_rows.get_column(name)))
            for name in _select_context_columns(run, label_column)
        ),
    ]


def _make_pair_questions(run: Run, pairs: np.ndarray, label_column: str) -> NamedColumns:
    sides = {"a": run.display_table.take(pairs[:, 0]), "b": run.display_table.take(pairs[:, 1])}
    return [
        (f"{run.rows.column_name}_a", run.rows.get_names(pairs[:, 0])),
        (f"{run.rows.column_name}_b", run.rows.get_names(pairs[:, 1])),
        ("same", _make_null_column(len(pairs))),
        *(
            (f"{name}_{side}", mask_column_emails(rows.get_column(name)))
            for name in _select_context_columns(run, label_column)
            for side, rows in sides.items()
        ),
    ]


def _select_context_columns(run: Run, label_column: str) -> list[str]:
    """Return the names of the columns to display beside each question."""
    vector_columns = {encoder.name for encoder in run.recipe.encoders if encoder.kind == "vector"}
    names = [
        name
        for name in run.display_table.names
        if (name in run.values or name in run.text_columns)
        and name not in (label_column, run.rows.column_name)
        and name not in vector_columns
    ]
    return names if len(names) <= _MAX_CONTEXT_COLUMNS else select_display_columns(run)


def _make_null_column(length: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(length)
