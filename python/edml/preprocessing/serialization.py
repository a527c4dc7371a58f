"""JSON serialisation of encoders, as specified in docs/tables.md and docs/model-file.md."""

from typing import Any, get_args

from .._utils.formatting import format_list
from ..parsing.normalization import to_category_key
from ..parsing.tags import TAG_SEPARATORS
from ..parsing.type_inference import ColumnKind
from .drift import Distribution
from .encoders import Encoder
from .scale_encoder import ScaleEncoder
from .stored_fields import are_finite_floats, get_typed_field
from .text_encoder import TextEncoder
from .text_serialization import deserialize_text_encoder, serialize_text_encoder


def serialize_encoder(encoder: Encoder) -> dict[str, Any]:
    """Return the column's JSON entry, without the key "name"."""
    if isinstance(encoder, TextEncoder):
        return serialize_text_encoder(encoder)
    entry: dict[str, Any] = {"kind": encoder.kind}
    entry["levels" if encoder.levels else "fill"] = list(encoder.levels or encoder.fill_values)
    if isinstance(encoder, ScaleEncoder):
        entry["points"] = dict(encoder.points)
    optional_fields = {
        "separator": encoder.separator,
        "unit": encoder.unit,
        "distribution": list(encoder.distribution or ()),
        "mostly_missing": encoder.is_mostly_missing,
    }
    return entry | {key: value for key, value in optional_fields.items() if value}


def deserialize_encoder(name: str, entry: dict[str, Any]) -> Encoder:
    """Invert `serialize_encoder`; raise ValueError if `entry` is malformed."""
    kind = entry["kind"]
    is_mostly_missing = bool(get_typed_field(entry, "mostly_missing", bool | None))
    if kind in ("category", "tags"):
        separator = get_typed_field(entry, "separator", str) if kind == "tags" else ""
        levels = get_typed_field(entry, "levels", list)
        are_strings = levels and all(isinstance(level, str) for level in levels)
        are_unique = are_strings and len(set(map(to_category_key, levels))) == len(levels)
        if are_unique and (kind == "category" or separator in TAG_SEPARATORS):
            return Encoder(
                name,
                kind,
                levels=tuple(levels),
                separator=separator,
                is_mostly_missing=is_mostly_missing,
            )
    elif kind == "scale":
        fill_values = get_typed_field(entry, "fill", list)
        points = get_typed_field(entry, "points", dict)
        if len(fill_values) == 1 and points and are_finite_floats([*fill_values, *points.values()]):
            return ScaleEncoder(
                name,
                kind,
                tuple(fill_values),
                is_mostly_missing=is_mostly_missing,
                points=dict(points),
            )
    elif kind == "text":
        return deserialize_text_encoder(name, entry)
    elif kind in get_args(ColumnKind):
        fill_values = get_typed_field(entry, "fill", list)
        has_valid_length = len(fill_values) == 1 or (kind == "vector" and fill_values)
        if are_finite_floats(fill_values) and has_valid_length:
            unit = get_typed_field(entry, "unit", str | None) or ""
            return Encoder(
                name,
                kind,
                fill_values=tuple(fill_values),
                unit=unit,
                distribution=_read_distribution(entry) if kind == "number" else None,
                is_mostly_missing=is_mostly_missing,
            )
    raise ValueError(
        f"the column recipe is corrupt: the entry for {format_list([name])} is invalid"
    )


def _read_distribution(entry: dict[str, Any]) -> Distribution | None:
    values = get_typed_field(entry, "distribution", list | None)
    if values is None:
        return None
    if (
        len(values) != len(Distribution._fields)
        or not are_finite_floats(values)
        or min(values[1:]) <= 0
    ):
        raise ValueError("the column recipe is corrupt: 'distribution' is invalid")
    return Distribution(*values)
