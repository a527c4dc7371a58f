"""`edml review`: correct a table's clusters interactively in a browser."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ..._utils.formatting import format_count
from ...distributed.file_discovery import find_data_files
from ...explain.summary import collect_run_warnings
from ...io.atomic import check_writable
from ...io.permissions import is_more_readable
from ...parsing.label_arrays import ResolvedLabels
from ...parsing.normalization import match_columns
from ...review import Review, ui
from ...review.initialization import make_initial_step
from ...review.origin import Source
from ...review.tables.table_files import DEFAULT_READ_OPTIONS
from ..config import Config
from ..fitting import fit_task
from ..inputs import get_label_column, open_input_table, prepare_task
from ..output.terminal import print_stderr
from ..review_supervision import apply_supervision_files
from ..review_tables import add_table, has_read_file, list_ignored_names, resume_table

_REVIEW_SUFFIX = ".review"
_UNSTORED_OPTIONS = ("table", "jobs")
#: The options that only the first fit uses.
_FIT_OPTIONS = (
    *("id", "columns", "text", "encoder", "batch", "clusters", "resolution", "multi_label"),
    *("start_from", "profiles", "seed", "time_limit"),
)


def run_command(config: Config) -> None:
    """Start or resume the table's review, and serve it until it is closed."""
    table = config.data.table
    if table.is_dir():
        find_data_files(config.data.table)  # Rejects a directory that has no Parquet files.
        raise ValueError(f"{table} is a directory, and a review needs a table that fits in memory")
    path = table if table.suffix.lower() == _REVIEW_SUFFIX else table.with_suffix(_REVIEW_SUFFIX)
    if config.add and path != table:
        raise ValueError(f"--add needs the review, not its table: edml review {path} --add FILE")
    is_resumed = path == table or path.exists()
    review = _resume_review(path, config) if is_resumed else _start_review(path, config)
    state = review._state
    print_stderr(
        f"{path}: {format_count(state.space.n_rows, 'row')} in "
        f"{format_count(len(state.nonempty_groups), 'group')}, "
        f"{format_count(len(review.history), 'edit')} so far. Every edit is saved at once."
    )
    review.show(port=config.port, browser=config.browser, wait=True)
    print_stderr(
        f"{format_count(len(review.history), 'edit')} saved. To carry on: edml review {path}"
    )


def _start_review(path: Path, config: Config) -> Review:
    check_writable(path)
    task = prepare_task(open_input_table(config), config)
    read_options = {name: getattr(config.reading, name) for name in DEFAULT_READ_OPTIONS}
    source = Source.from_path(config.data.table, read_options)
    # The core releases the GIL during the fit, so import the server concurrently.
    with ThreadPoolExecutor(1) as executor:
        executor.submit(import_module, ".server", ui.__name__)
        run = fit_task(task, config, validate=True)[0]
    print_stderr(*collect_run_warnings(run), *([run.validation.message] if run.validation else []))
    supervision = {
        "y": ResolvedLabels(task.labels) if task.labels.count() else None,
        "must_link": task.must_link,
        "cannot_link": task.cannot_link,
    }
    id_column = None if task.rows.ids is None else task.rows.column_name
    step = make_initial_step(
        run.result,
        task.learner_input,
        supervision,
        task.table,
        id_column,
        run.excluded_columns,
        run.source,
        replace(source, options=_get_stored_options(config)),
        run.recipe,
        config.data.label and get_label_column(config, task.table.names),
    )
    review = Review._from_initial_step(step)
    review._store.save(path, config.input_paths)
    return review


def _resume_review(path: Path, config: Config) -> Review:
    review = Review.open(path)
    _warn_about_options(review, path, config)
    table = config.data.table
    has_table = path != table and table.exists()
    if has_table:
        resume_table(review, config)
    elif (source := review._state.origin.source) and not config.add:
        source_path = Path(source.path)
        if source_path.is_file() and not has_read_file(review, source_path, {}):
            print_stderr(f"{source_path} has changed. To add any new rows, run edml review on it.")
    for added_path in config.add:
        add_table(review, added_path, config)
    apply_supervision_files(review, config, has_table)
    if has_table and is_more_readable(path, [table]):
        print_stderr(f"edml: warning: more users can read {path} than {table}, whose cells it has")
    return review


def _warn_about_options(review: Review, path: Path, config: Config) -> None:
    """Warn of the options that differ from the first run's, and that cannot take effect."""
    origin = review._state.origin
    first_options = origin.source.options if origin.source else {}
    options = _get_stored_options(config)
    names = [
        name for name in _FIT_OPTIONS if options.get(name) not in (None, first_options.get(name))
    ]
    label = config.data.label
    if label and origin.label_column and not match_columns([label], [origin.label_column]):
        names.append("label")
    stored_columns = review._state.space.cells.columns
    ignored = set(match_columns(list_ignored_names(config), stored_columns).values())
    if ignored - {origin.id_column, origin.label_column}:
        names.append("ignore")
    if names:
        flags = ", ".join("--no-profiles" if name == "profiles" else f"--{name}" for name in names)
        print_stderr(
            f"edml: warning: {path} keeps its first options; to use "
            f"{flags.replace('_', '-')}, move it away"
        )


def _get_stored_options(config: Config) -> dict[str, Any]:
    """Return the non-default options that affect the review, as JSON values."""
    options = {
        field.name: value
        for section in (config.data, config.fit, config.reading)
        for field in fields(section)
        if field.name not in _UNSTORED_OPTIONS
        and (value := getattr(section, field.name)) != field.default
    }
    json_values: dict[str, Any] = json.loads(json.dumps(options, default=lambda path: path.name))
    return json_values
