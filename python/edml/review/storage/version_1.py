"""Infers the details of a batch that version 1 of the review file did not store."""

from pathlib import Path
from typing import Any

from ...fitting.fit_result import FitResult
from ...io.text_files import get_format_suffix
from ...io.writing import DELIMITED_SUFFIXES
from ...parsing.normalization import match_columns
from ...preprocessing.column_inference import REASON_LABELS

_VECTORS_COLUMN = "(vectors)"


def upgrade_details(
    details: dict[str, Any], stored_columns: list[str], fit_result: FitResult | None
) -> dict[str, Any]:
    """Return `details` with the keys of version 2. Only the first step has `fit_result`."""
    origin = details.get("origin", {})
    source, recipe = origin.get("source"), fit_result and fit_result.recipe
    suffix = source and get_format_suffix(Path(source["path"]))
    reasons, options = recipe.left_out if recipe else {}, source["options"] if source else {}
    names = recipe.columns if recipe else []
    labels = [name for name, reason in reasons.items() if reason == REASON_LABELS]
    if "label" in options:
        labels = list(match_columns([options["label"]], stored_columns).values())
    return details | {
        "origin": origin and origin | {"label_column": next(iter(labels), None)},
        "source": source and source | {"columns": {}},
        "features": {},
        "format": {
            "separator": "," if suffix in DELIMITED_SUFFIXES else None,
            "bom": False,
            "index_column": None,
            "headers": {},
        },
        "omitted": {
            "columns": [name for name in names if name not in (*stored_columns, _VECTORS_COLUMN)],
            "rows": 0,
            "elements": [],
            "known": bool(origin),
        },
    }
