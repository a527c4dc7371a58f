"""Label cells that are lists of names, or joined names. Importing this does not load Polars."""

import ast
import json
import re
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from .._utils.formatting import format_list

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
#: The text of a multi-label cell whose row is in no group.
NO_GROUP = "(none)"

_SEPARATOR = re.compile(r"[;|]")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"{_QUOTED}|-?[0-9]+(?:\.[0-9]+)?|None|null|[Tt]rue|[Ff]alse")
# NumPy prints no commas between items.
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*\]")
_NUMBER_SEQUENCE = re.compile(r"\[\s*-?[0-9.]+[,\s]+-?[0-9]")


def parse_label_list(cell: Any, allow_intervals: bool = True) -> list[Any] | None:
    """Return the items of a list or of its printed form, or None if `cell` is neither.

    If `allow_intervals` is true, text such as "[0, 5]" is not a list, as it can name a class.
    """
    if not isinstance(cell, str):
        return list(cell) if isinstance(cell, LIST_TYPES) else None
    text = cell.strip()
    if (allow_intervals and _NUMBER_SEQUENCE.match(text)) or not _PRINTED_LIST.fullmatch(text):
        return None
    return [_parse_item(item) for item in _ITEM.findall(text)]


def unwrap_label_lists(
    distinct_values: list[Any], codes: Any, source_name: str, first_row: int
) -> list[Any]:
    """Replace each list among `distinct_values` with its item, or with None if it is empty.

    Args:
        distinct_values: The distinct cells of a label column.
        codes: Each row's index into `distinct_values`.
        source_name: The column's name in an error message.
        first_row: The number of the first row in an error message.

    Raises:
        ValueError: A list has several items.
    """
    allow_intervals = "[]" not in distinct_values
    lists = [parse_label_list(value, allow_intervals) for value in distinct_values]
    has_several = np.array([len(items or ()) > 1 for items in lists], bool)
    if has_several.any():
        row = int(has_several[codes].argmax())
        raise_several_labels(lists[codes[row]] or [], source_name, first_row + row)
    return [
        value if items is None else next(iter(items), None)
        for value, items in zip(distinct_values, lists, strict=True)
    ]


def raise_several_labels(labels: list[Any], source_name: str, row: int) -> NoReturn:
    """Raise the ValueError for a `row` whose list has more than one label."""
    raise ValueError(
        f"{source_name} must hold at most one label for each row, but row {row} has "
        f"{format_list(list(map(str, labels)))}; keep one of them, or set `multi_label=True`"
    )


def split_label_cell(cell: Any) -> list[Any]:
    """Return the names in a multi-label cell: a list, its printed form, or joined names."""
    names = parse_label_list(cell, allow_intervals=False)
    if names is None:
        names = list(map(str.strip, _SEPARATOR.split(cell))) if isinstance(cell, str) else [cell]
    return [
        name for name in names if not isinstance(name, str) or name.lower() not in ("", NO_GROUP)
    ]


def join_names(names: list[str]) -> str:
    """Invert `split_label_cell`. The text is a JSON list if a name contains a separator."""
    text = ";".join(names) or NO_GROUP
    return text if split_label_cell(text) == names else json.dumps(names, ensure_ascii=False)


def describe_joined_labels(labels: Iterable[object]) -> list[str]:
    """Return a warning if one of a single-label fit's `labels` looks like several names."""
    for label in labels:
        if isinstance(label, str) and _SEPARATOR.search(label) and split_label_cell(label)[1:]:
            return [
                f"The label {format_list([label])} counts as one group. If it lists several, set "
                "`multi_label=True`."
            ]
    return []


def _parse_item(text: str) -> Any:
    """Decode a JSON or Python literal. Text with an invalid escape sequence is kept as it is."""
    try:
        return json.loads(text)
    except ValueError:
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError):
            return text.strip("'\"")
