"""What a file's table has besides its cells, in a form that can be stored."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import Any, Self

import numpy as np
import polars as pl

from .json_records import encode_json
from .table import Table
from .table_operations import Column, replace_columns, split_columns

_RECORD_COLUMN = "record"
_DECODERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "bool": "True".__eq__,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda text: timedelta(seconds=float(text)),
}


@dataclass(frozen=True, eq=False)
class TableFormat:
    """The properties that `to_table` gives back to a table's cells.

    Attributes:
        separator: As in `Table`.
        needs_bom: As in `Table`.
        index_column: As in `Table`.
        headers: By column name, its `header` and `header_cells`, if they differ from the name.
        cell_details: Text columns, with a row for each row. "format:NAME" has JSON number formats,
            "value:NAME" the type and value of non-text cells, and "record" the JSON records.
    """

    separator: str | None = None
    needs_bom: bool = False
    index_column: str | None = None
    headers: dict[str, list[str]] = field(default_factory=dict)
    cell_details: pl.DataFrame = field(default_factory=pl.DataFrame)

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Return the format of `table`, which must have only data rows."""
        headers, details = {}, dict[str, Any]()
        for name, column in split_columns(table).items():
            if (header := [column.header, *column.header_cells]) != [name, name]:
                headers[name] = header
            if column.number_formats is not None:
                details[f"format:{name}"] = list(map(json.dumps, column.number_formats))
            if column.typed_cells is not None and any(
                values := list(map(_encode_value, column.typed_cells))
            ):
                details[f"value:{name}"] = values
        if table.load_records:
            details[_RECORD_COLUMN] = [encode_json(item).decode() for item in table.load_records()]
        cell_details = pl.DataFrame(details, dict.fromkeys(details, pl.String))
        return cls(table.separator, table.needs_bom, table.index_column, headers, cell_details)

    def to_table(self, cells: pl.DataFrame) -> Table:
        """Return `cells` as a table of this format."""
        details, columns = self.cell_details.to_dict(), {}
        for name, column in cells.to_dict().items():
            header, *header_cells = self.headers.get(name, [name, name])
            typed_cells = number_formats = None
            if (values := details.get(f"value:{name}")) is not None:
                typed_cells = np.array(list(map(_decode_value, values, column)), object)
            if (formats := details.get(f"format:{name}")) is not None:
                number_formats = np.array(list(map(json.loads, formats)), object)
            columns[name] = Column(column, header, (*header_cells,), typed_cells, number_formats)
        table = Table(
            cells,
            [],
            separator=self.separator,
            needs_bom=self.needs_bom,
            index_column=self.index_column,
        )
        records = details.get(_RECORD_COLUMN)
        return replace(
            replace_columns(table, columns),
            load_records=None if records is None else lambda: list(map(json.loads, records)),
        )


def _encode_value(value: Any) -> str | None:
    if (type_name := type(value).__name__) not in _DECODERS:
        return None
    return f"{type_name} {value.total_seconds() if isinstance(value, timedelta) else value}"


def _decode_value(encoded: str | None, text: str | None) -> Any:
    if encoded is None:
        return text
    type_name, _, value = encoded.partition(" ")
    return _DECODERS[type_name](value)
