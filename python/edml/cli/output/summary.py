"""Formatting a fit's summary as text for a terminal."""

from collections.abc import Iterator
from typing import Any

from ..._utils.formatting import format_count, truncate_text
from ...explain.accuracy import format_accuracy
from ...explain.summary import has_two_levels
from ...preprocessing.column_inference import REASON_LABELS

_MAX_LINES = 20
_MAX_PARENT_LINES = 40
_MAX_QUOTED_CLUSTERS = 6
_NAME_WIDTH, _TITLE_WIDTH = 40, 96
_KIND_CAPTIONS = {
    "number": "Numbers",
    "date": "Dates",
    "scale": "Scales",
    "category": "Categories",
    "tags": "Tags",
    "vector": "Vectors",
    "text": "Text",
}


def format_summary(summary: dict[str, Any]) -> Iterator[str]:
    """Yield the lines of the text form of `summary`, which --json prints in full."""
    pair_count = summary["must_links"] + summary["cannot_links"]
    entry_count = summary["codebook_entries"]
    supervision_counts = [
        *([format_count(entry_count, "name")] if entry_count else []),
        format_count(summary["labelled_rows"], "label"),
        *([format_count(pair_count, "pair")] if pair_count else []),
    ]
    rows_text = format_count(summary["rows"], "row")
    yield f"{summary['table']}: {rows_text}, {', '.join(supervision_counts)}"
    yield from (f"  {note}" for note in summary["notes"])
    yield from _format_columns(summary["columns"])
    yield ""
    yield from _format_groups(summary)
    yield ""
    validation = summary["validation"]
    yield validation["message"] or f"{validation['headline']}."
    if validation["verdict"] == "unsupervised":
        yield "Give some with --label or --pairs; edml suggest picks rows to label."
    top_columns = sorted(summary["columns"], key=lambda column: -column["importance"])[:3]
    if 0.05 <= top_columns[0]["importance"] < 0.995 and validation["verdict"] != "unsupervised":
        importances = (
            f"{column['name']} {column['importance']:.0%}"
            for column in top_columns
            if column["importance"]
        )
        yield f"Columns that count most: {', '.join(importances)}"
    if summary["suspects"]:
        suspects = [_format_suspect(suspect) for suspect in summary["suspects"]]
        yield f"Examples to check: {_join_truncated(suspects, 3, '; ')}"
    yield from format_added_columns(summary["added_columns"])


def format_cluster_sizes(clusters: list[dict[str, Any]], new_note: str = "") -> Iterator[str]:
    """Yield the lines of each of the largest groups. `new_note` marks the discovered ones."""
    displayed = clusters[:_MAX_LINES]
    width = _measure_names(displayed)
    for cluster in displayed:
        yield from _format_cluster(cluster, width, new_note)
        if len(clusters) <= _MAX_QUOTED_CLUSTERS and cluster.get("quotes"):
            yield f'    "{truncate_text(cluster["quotes"][0]["text"], _TITLE_WIDTH - 2)}"'
    if len(clusters) > len(displayed):
        yield f"  and {len(clusters) - len(displayed):,} smaller"


def _format_groups(summary: dict[str, Any]) -> Iterator[str]:
    new_note = "matches no label" if summary["labelled_rows"] else ""
    new_note = "matches no name" if summary["codebook_entries"] else new_note
    group_count = format_count(len(summary["clusters"]), "group")
    if has_two_levels(summary):
        parent_count = format_count(len(summary["parents"]), "parent")
        yield f"{group_count} under {parent_count}, by {summary['method']}:"
        yield from _format_two_levels(summary, new_note)
    else:
        yield f"{group_count}, by {summary['method']}:"
        yield from format_cluster_sizes(summary["clusters"], new_note)
    if summary["multi_label"]:
        row_count = format_count(summary["rows_without_group"], "row")
        yield f"  A row may be in several groups. In none: {row_count}."


def _format_two_levels(summary: dict[str, Any], new_note: str) -> Iterator[str]:
    """Yield a line for each parent, followed by those of the largest groups that it has."""
    displayed, parents = summary["clusters"][:_MAX_LINES], summary["parents"]
    width = _measure_names(displayed)
    for parent in parents[:_MAX_PARENT_LINES]:
        title, size = truncate_text(parent["title"], _TITLE_WIDTH), parent["size"]
        group_count = format_count(len(parent["clusters"]), "group")
        yield f"  {title} ({format_count(size, 'row')} in {group_count})"
        heading = parent["title"] if len(parent["clusters"]) == 1 else ""
        for cluster in displayed:
            if cluster["parent"] == parent["name"]:
                lines = _format_cluster(cluster, width, new_note, heading)
                yield from (f"  {line}" for line in lines)
    if len(parents) > _MAX_PARENT_LINES:
        yield f"  and {format_count(len(parents) - _MAX_PARENT_LINES, 'smaller parent')}"
    elif len(summary["clusters"]) > len(displayed):
        yield f"  These are the {len(displayed)} largest groups; --json and --report have them all."


def _format_cluster(
    cluster: dict[str, Any], name_width: int, new_note: str, heading: str = ""
) -> Iterator[str]:
    line = f"  {truncate_text(cluster['name'], _NAME_WIDTH):{name_width}}  {cluster['size']:>7,}"
    if cluster.get("accuracy") is not None:
        keys = ("accuracy", "accuracy_interval", "labelled_rows", "unchecked")
        line += "  " + format_accuracy(*(cluster[key] for key in keys))
    if new_note and cluster["discovered"]:
        nearest = (
            cluster["nearest"] and f"; nearest to {truncate_text(cluster['nearest'], _NAME_WIDTH)}"
        )
        line += f"  (new: {new_note}{nearest or ''})"
    yield line
    if cluster["size"] and cluster.get("title", "") not in ("", heading, cluster["name"]):
        yield f"    {truncate_text(cluster['title'], _TITLE_WIDTH)}"


def _measure_names(clusters: list[dict[str, Any]]) -> int:
    return max(len(truncate_text(cluster["name"], _NAME_WIDTH)) for cluster in clusters)


def format_novel_count(novel_count: int | None, row_count: int) -> Iterator[str]:
    """Yield the number of novel rows. `novel_count` is None if the model cannot detect them."""
    if novel_count is not None:
        yield (
            f"Unfamiliar: {format_count(novel_count, 'row')} "
            f"({novel_count / max(row_count, 1):.0%}). "
            "Among rows like the fitted ones, about 5% are."
        )


def format_added_columns(added_names: list[str]) -> Iterator[str]:
    """Yield a line if the result columns were renamed to avoid a name collision."""
    if added_names[0] != "cluster":
        names = f"{', '.join(added_names[:-1])} and {added_names[-1]}"
        yield f"The results are in {names}, as the usual names were taken."


def _format_columns(columns: list[dict[str, Any]]) -> Iterator[str]:
    label_column_count = sum(column["reason"] == REASON_LABELS for column in columns)
    names_by_caption: dict[str, list[str]] = {}
    for column in sorted(columns, key=lambda column: column["kind"] == "left_out"):
        if column["reason"] != REASON_LABELS or label_column_count > 1:
            caption = _KIND_CAPTIONS.get(column["kind"]) or f"Left out ({column['reason']})"
            names_by_caption.setdefault(caption, []).append(column["name"])
    for caption, names in names_by_caption.items():
        yield f"  {caption}: {_join_truncated(names, 12)}"
    columns_with_warnings = [column for column in columns if column["notes"]]
    for column in columns_with_warnings[:_MAX_LINES]:
        yield f"  {column['name']}: {'; '.join(column['notes'])}"
    if len(columns_with_warnings) > _MAX_LINES:
        omitted_count = len(columns_with_warnings) - _MAX_LINES
        yield f"  Notes on {omitted_count:,} more columns are in --json and --report."


def _format_suspect(suspect: dict[str, Any]) -> str:
    rows = " and ".join(map(str, suspect["names"]))
    if suspect["kind"] == "label":
        return f"{rows} looks like {suspect['suggested'] or 'a new group'}, not {suspect['given']}"
    return f"{rows} look {'different' if suspect['kind'] == 'must_link' else 'the same'}"


def _join_truncated(items: list[str], limit: int, separator: str = ", ") -> str:
    suffix = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + suffix
