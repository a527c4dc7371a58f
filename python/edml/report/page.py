"""Rendering of the HTML report."""

import base64
import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import polars as pl

from .._utils.forking import require_polars
from .._utils.formatting import format_count, remove_control_characters
from .._utils.matrices import as_csr, is_sparse, unwrap_anndata
from ..distributed import is_dask
from ..explain.accuracy import format_accuracy
from ..explain.privacy import find_hidden_columns
from ..explain.run import Run
from ..explain.summary import has_two_levels, summarize
from ..fitting.cross_validation import encode_and_cross_validate
from ..fitting.encoding import encode_features, encode_rows, find_batches
from ..fitting.fit_result import FitResult
from ..fitting.multi_label.membership import predict_memberships
from ..fitting.parameters import LearnerParameters, to_keywords
from ..fitting.supervision import Supervision
from ..io.atomic import replace_atomically
from ..io.supervision_files import RowNames
from ..parsing.frame_adapter import Frame, is_frame
from ..parsing.label_arrays import check_index_order
from ..parsing.label_lists import NO_GROUP
from ..parsing.normalization import find_columns
from ..preprocessing.recipe import ColumnRecipe
from .sections import MAX_INTERPRETABLE_COLUMNS, build_sections

if TYPE_CHECKING:
    from ..estimators.base import Estimator


def write_report(
    path: str | os.PathLike[str],
    model: "Estimator",
    X: Any,
    y: Any = None,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    known_groups: Sequence[Sequence[int]] | None = None,
    table: Any = None,
    id_column: str | None = None,
    title: str = "",
    validate: bool = True,
) -> None:
    """Write one HTML page that explains a fitted learner's clusters, and works offline.

    Args:
        path: The file to write. It is replaced atomically.
        model: A fitted learner.
        X: The rows that it was fitted on.
        y: The labels that it was fitted with.
        must_link: The must-link pairs that it was fitted with.
        cannot_link: The cannot-link pairs that it was fitted with.
        known_groups: The known groups that it was fitted with.
        table: A frame with the same rows, to show in place of X: the texts behind embeddings.
        id_column: The column that names rows. By default they are numbered from 1.
        title: The page's heading.
        validate: Cross-validate the supervision, which takes about as long as two fits.
    """
    result = model._get_result()
    parameters = result.parameters
    if not isinstance(parameters, LearnerParameters):
        raise ValueError(f"model must be a learner, got a {result.estimator_name}")
    require_polars("write_report")
    check_index_order(X, y)
    if is_dask(X):
        raise ValueError(
            "write_report needs X in memory; `edml cluster` can report on a Parquet directory"
        )
    result = replace(result, row_batches=result.row_batches or find_batches(result, X))
    X = unwrap_anndata(X)
    X = X if is_frame(X) else as_csr(X) if is_sparse(X) else np.asarray(X)
    row_count = len(result.get_labels())
    for name, rows in (("X", X), ("y", y), ("table", table)):
        count = row_count if rows is None else rows.shape[0] if is_sparse(rows) else len(rows)
        if count != row_count:
            raise ValueError(
                f"{name} has {count:,} rows, but the model was fitted on {row_count:,}; "
                "pass the same rows as to fit"
            )
    recipe = result.recipe
    if recipe is not None and not is_frame(X):
        encode_features(result, X[:1])  # Validates the column count.
        X = pl.from_numpy(X, recipe.columns, orient="row")
    if result.is_multi_label and result.memberships is None:  # A model file has none.
        result = replace(result, memberships=predict_memberships(result, X))
    frame = X if is_frame(X) else matrix_to_frame(X, result)
    recipe = recipe or ColumnRecipe.learn(frame, columns=Frame(frame).names)
    values, column_warnings = recipe.display_recipe.parse_frame(frame)
    display_table = Frame(frame if table is None else table)
    ids = None
    if id_column is not None:
        [name] = find_columns([id_column], display_table.names)
        ids = display_table.get_column(name).alias(name)
    supervision = Supervision.read(
        row_count, y, must_link, cannot_link, known_groups, result.is_multi_label
    )
    labels = _format_labels(supervision, row_count)
    constraints = {"must_link": must_link, "cannot_link": cannot_link, "known_groups": known_groups}
    must_count, cannot_count, group_count = (
        len(getattr(supervision, name)) for name in constraints
    )
    is_supervised = labels.count() or must_count or cannot_count or group_count
    validation = None
    if validate and is_supervised:
        validation = encode_and_cross_validate(
            parameters,
            X,
            y,
            **constraints,
            codebook=result.codebook,
            batch=result.row_batches,
            recipe=result.recipe,
            folds=result.folds,
        )
    rows = RowNames(row_count, ids)
    run = Run(
        result,
        X,
        recipe,
        values,
        display_table,
        find_hidden_columns(recipe),
        rows,
        labels,
        (must_count, cannot_count, group_count),
        validation,
        title,
        column_warnings=column_warnings,
    )
    write_page(path, run)


def write_page(path: str | os.PathLike[str], run: Run, edits: Sequence[str] | None = None) -> None:
    """Write the report of `run` atomically. `edits` is the edit history of a review."""
    page = _render_html(run, edits)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")


def _format_labels(supervision: Supervision, row_count: int) -> pl.Series:
    """Return each row's label, or its labels joined by ";", or null."""
    if len(supervision.labels):
        names = pl.Series([*map(str, supervision.classes), None], dtype=pl.String)
        return names.gather(supervision.labels)
    labels = pl.Series(dtype=pl.String).extend_constant(None, row_count)
    if (label_sets := supervision.label_sets) and label_sets.names:
        texts = [";".join(sorted(map(str, names))) or NO_GROUP for names in label_sets.names]
        labels.scatter(label_sets.rows, texts)
    return labels


def _render_html(run: Run, edits: Sequence[str] | None) -> str:
    """Return the page's HTML."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("edml.report", "templates"),
        autoescape=True,
        finalize=_sanitize_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        format_accuracy=format_accuracy,
        format_count=format_count,
        format_percent=_format_percent,
        format_integer="{:,}".format,
    )
    summary = summarize(run)
    script = environment.get_template("report.js").render()
    return environment.get_template("report.html").render(
        **summary,
        **build_sections(run),
        has_two_levels=has_two_levels(summary),
        command=run.command,
        edits=edits,
        # The Content Security Policy allows only the script with this digest.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        parameters=to_keywords(run.result.parameters),
    )


def matrix_to_frame(X: Any, result: FitResult | None = None) -> pl.DataFrame:
    """Return matrix `X` as a frame. A wide or sparse matrix becomes a single vector column."""
    if is_sparse(X):
        assert result is not None
        coordinates = result.transform(encode_rows(result, X, result.row_batches))
        return pl.DataFrame({"vector": coordinates.astype(np.float32)})
    if X.shape[1] > MAX_INTERPRETABLE_COLUMNS:
        return pl.DataFrame({"vector": X})
    return pl.DataFrame({f"x{index}": column for index, column in enumerate(X.T)})


def _sanitize_value(value: object) -> object:
    """Remove control characters from a `str`. Macros return `Markup` of sanitised values."""
    return remove_control_characters(value) if type(value) is str else value


def _format_percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"
