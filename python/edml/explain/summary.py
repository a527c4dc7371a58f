"""The summary of a run as JSON values, for scripts, the terminal and the report."""

from dataclasses import replace
from importlib import metadata
from typing import Any

import numpy as np

from .._utils.formatting import format_count, format_list, truncate_text
from ..fitting.cross_validation import HEADLINES
from ..fitting.fit_learner import TIME_LIMIT_MESSAGE
from ..parsing.normalization import as_text
from ..preprocessing.encoders import Encoder
from .accuracy import MAX_ACCURACY
from .parents import should_display_parents
from .privacy import mask_emails
from .run import Run

_MAX_LISTED_ROWS = 10
_NAMES_ONLY_HEADLINE = "The groups follow your names alone, so their confidence is unchecked"


def summarize(run: Run) -> dict[str, Any]:
    """Return the summary that docs/command-line.md describes."""
    must_links, cannot_links, known_groups = run.pair_counts
    codebook = run.result.codebook
    return {
        "version": _get_version(),
        "table": run.source,
        "method": run.result.estimator_name,
        "rows": run.row_count,
        "multi_label": run.result.is_multi_label,
        "rows_without_group": run.ungrouped_count,
        "labelled_rows": run.labels.count(),
        "must_links": must_links,
        "cannot_links": cannot_links,
        "known_groups": known_groups,
        "codebook_entries": 0 if codebook is None else len(codebook.names),
        "validation": _summarize_validation(run),
        "clusters": _summarize_clusters(run),
        "parents": _summarize_parents(run),
        "columns": _summarize_columns(run),
        "suspects": _summarize_suspects(run),
        "wild_rows": run.rows.get_row_numbers(run.clipped_rows).tolist(),
        "used_profiles": bool(run.result.guided_diagnostics.used_profiles),
        "stop_reason": run.result.stop_reason,
        "notes": collect_run_warnings(run),
    }


def has_two_levels(summary: dict[str, Any]) -> bool:
    """Return True if the groups of `summary` should be displayed under their parents."""
    parents = summary["parents"]
    is_declared = any(parent["declared"] for parent in parents)
    return should_display_parents(len(summary["clusters"]), len(parents), is_declared)


def collect_run_warnings(run: Run) -> list[str]:
    """Return the warnings about the input, its preprocessing and the fit's stop reason."""
    warnings = [*_collect_prose_warning(run), *map(mask_emails, run.warnings)]
    warnings += _collect_empty_entry_warning(run)
    if run.result.guided_diagnostics.used_profiles:
        warnings.append(
            "The rows are counts with unequal totals, so they were compared by their proportions; "
            "`profiles=False` keeps the totals."
        )
    if len(run.clipped_rows):
        names = as_text(run.rows.get_names(run.clipped_rows[:_MAX_LISTED_ROWS])).fill_null("")
        suffix = ", and others" if len(run.clipped_rows) > _MAX_LISTED_ROWS else ""
        row_count = format_count(len(run.clipped_rows), "row")
        warnings.append(
            f"Values far beyond the rest of their columns were cut short in {row_count}: "
            f"{', '.join(map(truncate_text, names))}{suffix}."
        )
    if run.result.stop_reason == "time_limit":
        warnings.append(TIME_LIMIT_MESSAGE)
    return list(map(run.format_warning, warnings))


def _collect_prose_warning(run: Run) -> list[str]:
    """Return a warning about the prose that is not embedded, unless vectors represent it."""
    names = [name for name in run.text_columns if name not in run.values]
    if not names or any(encoder.kind == "vector" for encoder in run.recipe.encoders):
        return []
    return [
        f"The prose in {format_list(names)} is left out. To group by what it says, name it with "
        "`text=`."
    ]


def _collect_empty_entry_warning(run: Run) -> list[str]:
    entries = set(run.result.codebook.names) if run.result.codebook else set()
    clusters = zip(run.result.cluster_names, run.names, run.sizes, strict=True)
    if names := [name for label, name, size in clusters if label in entries and not size]:
        return [f"No row fits {format_list(names)} in the codebook."]
    return []


def _get_version() -> str:
    try:
        return metadata.version("edml")
    except metadata.PackageNotFoundError:
        return "unreleased"


def _summarize_clusters(run: Run) -> list[dict[str, Any]]:
    result, codebook = run.result, run.result.codebook
    is_labeled = run.labels.is_not_null().to_numpy()
    nearest = result.guided_diagnostics.cluster_nearest or [None] * len(run.names)
    label_names = dict(zip(result.cluster_names, run.names, strict=True)) | {None: None}
    descriptions: dict[object, str] = {}
    if codebook is not None:
        descriptions.update(zip(codebook.names, codebook.descriptions, strict=True))
    parent_names = _list_parent_names(run)
    return [
        {
            "name": run.names[cluster],
            "title": run.titles[cluster],
            "description": descriptions.get(result.cluster_names[cluster]) or None,
            "parent": run.hierarchy and parent_names[run.hierarchy.parents[cluster]],
            "size": int(run.sizes[cluster]),
            "labelled_rows": int(is_labeled[run.members[cluster]].sum()),
            "discovered": result.cluster_names[cluster] is None,
            **_summarize_accuracy(run, cluster),
            "nearest": label_names[nearest[cluster]],
            "quotes": [
                {"row": int(run.rows.get_row_numbers(np.array([row]))[0]), "text": text}
                for row, text in run.quotes[cluster]
            ],
        }
        for cluster in run.clusters_by_size
    ]


def _list_parent_names(run: Run) -> list[str]:
    """Return the parents' names as in the output column `parent`, but masked before numbering."""
    if run.hierarchy is None:
        return []
    titles = list(map(mask_emails, run.hierarchy.parent_titles))
    return replace(run.hierarchy, parent_titles=titles).make_parent_names()


def _summarize_parents(run: Run) -> list[dict[str, Any]]:
    if run.hierarchy is None:
        return []
    parents, declared_names = run.hierarchy.parents, run.result.list_declared_parents()
    summaries: list[dict[str, Any]] = []
    for parent, name in enumerate(_list_parent_names(run)):
        clusters = [cluster for cluster in run.clusters_by_size if parents[cluster] == parent]
        summaries.append(
            {
                "name": name,
                "title": run.parent_titles[parent] or name,
                "size": _count_parent_rows(run, clusters),
                "declared": any(declared_names[cluster] for cluster in clusters),
                "clusters": [run.names[cluster] for cluster in clusters],
            }
        )
    return sorted(summaries, key=lambda summary: -summary["size"])


def _count_parent_rows(run: Run, clusters: list[int]) -> int:
    """Count the rows in any of `clusters`. The overlap of a sampled table is that of its sample."""
    size = int(run.sizes[clusters].sum())
    if not run.result.is_multi_label:
        return size
    is_member = run.assignments[:, clusters]
    return round(size * int(is_member.any(axis=1).sum()) / max(int(is_member.sum()), 1))


def _summarize_accuracy(run: Run, cluster: int) -> dict[str, Any]:
    diagnostics = run.result.guided_diagnostics
    if diagnostics.cluster_accuracies is None or not run.sizes[cluster]:
        return {"accuracy": None, "accuracy_interval": None, "unchecked": False}
    values = (
        float(diagnostics.cluster_accuracies[cluster]),
        *(diagnostics.get_accuracy_interval(cluster) or ()),
    )
    accuracy, *interval = (round(min(value, MAX_ACCURACY), 3) for value in values)
    is_from_name = run.result.codebook is not None and run.result.cluster_names[cluster] is not None
    return {
        "accuracy": accuracy,
        "accuracy_interval": interval or None,
        "unchecked": is_from_name and not interval,
    }


def _summarize_validation(run: Run) -> dict[str, Any]:
    has_supervision = run.labels.count() or any(run.pair_counts)
    has_only_names = run.result.codebook is not None and not has_supervision
    validation = None if has_only_names else run.validation
    if validation is None:
        verdict = "not_checked" if has_supervision or has_only_names else "unsupervised"
    else:
        verdict = validation.verdict
    field_names = ("message", "agreement", "baseline", "interval", "n_held_out", "representative")
    return {
        "verdict": verdict,
        "headline": _NAMES_ONLY_HEADLINE if has_only_names else HEADLINES[verdict],
        **{name: getattr(validation, name, None) for name in field_names},
    }


def _summarize_columns(run: Run) -> list[dict[str, Any]]:
    encoders = {encoder.name: encoder for encoder in run.recipe.encoders}
    return [
        {
            "name": name,
            "kind": encoders[name].kind if name in encoders else "left_out",
            "reason": run.recipe.left_out.get(name),
            "importance": run.importances[name],
            # Warnings quote cells, so they are omitted for an excluded column.
            "notes": _collect_column_warnings(run, encoders[name]) if name in encoders else [],
        }
        for name in run.recipe.columns
    ]


def _collect_column_warnings(run: Run, encoder: Encoder) -> list[str]:
    warnings = run.column_warnings.get(encoder.name, []) + encoder.collect_warnings(
        run.values[encoder.name]
    )
    return [run.format_warning(mask_emails(warning)) for warning in warnings]


def _summarize_suspects(run: Run) -> list[dict[str, Any]] | None:
    if run.suspects is None:
        return None
    return [
        {
            "kind": suspect.kind,
            "rows": run.rows.get_row_numbers(np.array(suspect.rows)).tolist(),
            "names": as_text(run.rows.get_names(np.array(suspect.rows))).to_list(),
            "probability": float(suspect.probability),
            "given": None if suspect.given is None else str(suspect.given),
            "suggested": None if suspect.suggested is None else str(suspect.suggested),
        }
        for suspect in run.suspects
    ]
