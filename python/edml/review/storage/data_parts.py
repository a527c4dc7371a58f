"""Serialisation of a review's origin and batches. The string keys are the file format."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...fitting.batches import RowBatches
from ...io.table_format import TableFormat
from ..history import Step
from ..origin import Batch, Omissions, Origin, Source
from .packed_matrices import pack_matrix, unpack_matrix
from .version_1 import upgrade_details

_CONSTRAINT_PARTS = ("must_link", "cannot_link", "known_groups")

Parts = dict[str, bytes]


def serialize_array(array: Any) -> bytes:
    """Return `array` in the .npy format."""
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return buffer.getvalue()


def deserialize_array(data: bytes) -> Any:
    """Read the output of `serialize_array`."""
    return np.load(io.BytesIO(data), allow_pickle=False)


def serialize_data(step: Step, directory: Path) -> tuple[dict[str, Any], Parts]:
    """Return the details and the parts of the origin and the batch of `step`."""
    details, parts = _serialize_batch(step.batch, directory) if step.batch else ({}, {})
    if origin := step.origin:
        parts |= {name: serialize_array(array) for name, array in origin.constraints.items()}
        details["origin"] = {
            "title": origin.title,
            "shown": origin.display_columns,
            "id_column": origin.id_column,
            "label_column": origin.label_column,
        }
    return details, parts


def deserialize_data(step: Step, details: dict[str, Any], parts: Parts, directory: Path) -> Step:
    """Return `step` with the origin and the batch that `serialize_data` wrote."""
    if "cells" not in parts:
        return step
    cells, origin = pl.read_parquet(parts["cells"]), None
    if "format" not in details:
        details = upgrade_details(details, cells.columns, step.fit_result)
    batch = _deserialize_batch(cells, details, parts, directory)
    if stored := details.get("origin"):
        origin = Origin(
            title=stored["title"],
            display_columns=stored["shown"],
            id_column=stored["id_column"],
            source=batch.source,
            constraints={name: deserialize_array(parts[name]) for name in _CONSTRAINT_PARTS},
            label_column=stored["label_column"],
        )
    return replace(step, origin=origin, batch=batch)


def _serialize_batch(batch: Batch, directory: Path) -> tuple[dict[str, Any], Parts]:
    feature_metadata, arrays = pack_matrix(batch.features)
    table_format, omissions, source = batch.table_format, batch.omissions, batch.source
    details: dict[str, Any] = {
        "features": feature_metadata,
        "format": {
            "separator": table_format.separator,
            "bom": table_format.needs_bom,
            "index_column": table_format.index_column,
            "headers": table_format.headers,
        },
        "omitted": {
            "columns": omissions.columns,
            "rows": omissions.non_data_row_count,
            "elements": omissions.elements,
            "known": omissions.is_known,
        },
        "source": source
        and {
            "path": os.path.relpath(source.path, directory),
            "sha256": source.sha256,
            "reading": source.read_options,
            "options": source.options,
            "columns": source.column_mapping,
        },
    }
    if row_batches := batch.row_batches:
        details["row_batches"] = {"names": row_batches.names, "column": row_batches.column}
        arrays["row_batches"] = row_batches.indices
    parts = {name: serialize_array(array) for name, array in arrays.items()}
    parts["cells"] = _serialize_frame(batch.cells)
    if table_format.cell_details.width:
        parts["cell_details"] = _serialize_frame(table_format.cell_details)
    return details, parts


def _deserialize_batch(
    cells: pl.DataFrame, details: dict[str, Any], parts: Parts, directory: Path
) -> Batch:
    def load_array(name: str) -> Any:
        return deserialize_array(parts[name])

    row_batches = source = None
    if stored := details.get("row_batches"):
        row_batches = RowBatches(stored["names"], load_array("row_batches"), stored["column"])
    if stored := details["source"]:
        path = os.path.normpath(directory / stored["path"])
        source = Source(
            path, stored["sha256"], stored["reading"], stored["options"], stored["columns"]
        )
    stored, omitted = details["format"], details["omitted"]
    table_format = TableFormat(
        stored["separator"],
        stored["bom"],
        stored["index_column"],
        stored["headers"],
        pl.read_parquet(parts["cell_details"]) if "cell_details" in parts else pl.DataFrame(),
    )
    return Batch(
        cells,
        unpack_matrix(details["features"], parts.keys(), load_array),
        row_batches,
        table_format,
        Omissions(omitted["columns"], omitted["rows"], omitted["elements"], omitted["known"]),
        source,
    )


def _serialize_frame(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()
