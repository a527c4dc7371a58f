"""The reader for JSON Lines files and JSON arrays of records."""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._utils.formatting import format_list
from .._utils.memory import check_available_memory
from .header_detection import make_unique_column_names
from .result_columns import is_result_column_name
from .table import Table
from .text_files import get_format_suffix, read_as_utf8

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
_MAX_FLATTENED_DEPTH = 4
_EXPECTED_LAYOUT = (
    'A .json file must be an array of objects, as in [{"a": 1}, {"a": 2}], and a .jsonl file must '
    "have one object on each line"
)

Record = dict[str, Any]
Columns = list[tuple[str, list[Any]]]


def read_json_table(path: Path, encoding: str) -> Table:
    """Read a file of records. The keys of a nested object become columns such as data.text."""
    load_records = partial(_parse_records, path, read_as_utf8(path, encoding)[0])
    try:
        records = load_records()
        if not any(records):
            raise ValueError(f"{path} is empty")
        if _is_too_sparse(records):
            raise ValueError(f"{path} has too many distinct keys; its records must share keys")
        table = _build_table(list(_flatten_columns(_to_columns(records))), keep_lists=True)
    except RecursionError:
        raise ValueError(f"{path} has JSON values that are nested too deeply") from None
    return replace(table, load_records=load_records)


def build_unflattened_table(records: list[Record], keep_lists: bool) -> Table:
    """Return a table for output, with a column for each top-level key.

    Objects become JSON text. So do lists, unless `keep_lists` is true and they have one dtype.
    """
    return _build_table(_to_columns(records), keep_lists)


def encode_json(value: Any) -> bytes:
    """Return `value` as UTF-8 JSON. A lone surrogate, which UTF-8 lacks, stays an escape."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _parse_records(path: Path, data: bytes) -> list[Record]:
    # Polars's readers would coerce mixed types and big integers, and add keys to nested objects.
    check_available_memory(12 * len(data))
    if get_format_suffix(path) in JSON_LINES_SUFFIXES:
        lines = enumerate(io.TextIOWrapper(io.BytesIO(data), "utf-8"), 1)
        return [
            _require_record(path, _parse_json(path, line.rstrip(), number), "line", number)
            for number, line in lines
            if line.strip()
        ]
    document = _parse_json(path, data.decode(), 1) if data.strip() else []
    if not isinstance(document, list):
        is_object = isinstance(document, dict) and document
        content = f"one object, with the keys {format_list(document)}" if is_object else "one value"
        raise ValueError(f"{path} holds {content}. {_EXPECTED_LAYOUT}")
    return [_require_record(path, item, "item", number) for number, item in enumerate(document, 1)]


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {first_line + error.lineno - 1} of {path} is not valid JSON ({error.msg}, "
            f"column {error.colno}). {_EXPECTED_LAYOUT}"
        ) from None


def _require_record(path: Path, value: Any, unit: str, number: int) -> Record:
    if not isinstance(value, dict):
        raise ValueError(f"{unit} {number} of {path} is not a JSON object. {_EXPECTED_LAYOUT}")
    return value


def _is_too_sparse(records: list[Record]) -> bool:
    """Return True if a column for each key would take far more memory than `records` does."""
    cell_count = len(set(chain.from_iterable(records))) * len(records)
    return cell_count > 50 * (sum(map(len, records)) + len(records)) + 100_000


def _to_columns(records: list[Record], prefix: str = "") -> Columns:
    keys = dict.fromkeys(chain.from_iterable(records))
    check_available_memory(32 * len(keys) * len(records))
    return [(prefix + key, [record.get(key) for record in records]) for key in keys]


def _flatten_columns(columns: Columns, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    for name, values in columns:
        # An output has the top-level keys, so the result columns must see a name that they share.
        can_flatten = depth < _MAX_FLATTENED_DEPTH and not is_result_column_name(name)
        if can_flatten and _get_types(values) == {dict} and any(values):
            records = [value or {} for value in values]
            if not _is_too_sparse(records):
                yield from _flatten_columns(_to_columns(records, f"{name}."), depth + 1)
                continue
        yield name, values


def _build_table(columns: Columns, keep_lists: bool) -> Table:
    header = [_format_value(name) for name, _ in columns]
    cells, mixed_type_cells = {}, {}
    for name, (_, values) in zip(make_unique_column_names(header), columns, strict=True):
        dtype = _find_lossless_dtype(values)
        if keep_lists and _get_types(values) == {list}:
            items = list(chain.from_iterable(filter(None, values)))
            if (item_dtype := _find_lossless_dtype(items)) is not None:
                dtype = pl.List(item_dtype)
        if dtype is not None:
            cells[name] = pl.Series(values, dtype=dtype, strict=False)
            continue
        texts = [None if value is None else _format_value(value) for value in values]
        cells[name] = pl.Series(texts, dtype=pl.String)
        mixed_type_cells[name] = np.array(
            [
                value if isinstance(value, int | float) else text
                for value, text in zip(values, texts, strict=True)
            ],
            object,
        )
    return Table(pl.DataFrame(cells), header, mixed_type_cells=mixed_type_cells)


def _find_lossless_dtype(values: list[Any]) -> pl.DataType | None:
    """Return a scalar dtype that represents all of `values` exactly, or None."""
    types = _get_types(values)
    if types <= {str}:
        try:
            "".join(filter(None, values)).encode()
        except UnicodeEncodeError:  # A lone surrogate, as in a text truncated inside an emoji.
            return None
        return pl.String()
    if types == {bool}:
        return pl.Boolean()
    if not types <= {int, float}:
        return None
    magnitude = max(abs(value) for value in values if type(value) is int) if int in types else 0
    if types == {int}:
        return pl.Int64() if magnitude < 2**63 else None
    return pl.Float64() if magnitude <= 2**53 else None


def _get_types(values: list[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _format_value(value: Any) -> str:
    is_text = isinstance(value, str)
    return (value.encode(errors="backslashreplace") if is_text else encode_json(value)).decode()
