"""Validation of the fields of a stored column recipe."""

import math
from typing import Any


def get_typed_field(entry: Any, key: str, expected_type: Any) -> Any:
    """Return `entry.get(key)`; raise ValueError unless it is an instance of `expected_type`."""
    if not isinstance(entry, dict) or not isinstance(entry.get(key), expected_type):
        raise ValueError(f"the column recipe is corrupt: {key!r} is missing or of the wrong type")
    return entry.get(key)


def check_text_field(key: str, is_valid: object) -> None:
    """Raise ValueError that names `key`, unless `is_valid`."""
    if not is_valid:
        raise ValueError(f"the column recipe is corrupt: {key!r} of a text column is invalid")


def are_finite_floats(values: list[Any]) -> bool:
    """Return True if every value is a finite float."""
    return all(isinstance(value, float) and math.isfinite(value) for value in values)
