"""Converts Python values to JSON, with their numeric arrays stored as entries of an archive."""

from typing import Any

import numpy as np

from .. import _core
from .diagnostics import Suspect

_ARRAY_PREFIX = "python/array/"
_ARCHIVE_DTYPES = ("int32", "int64", "float32", "float64")


class MetadataEncoder:
    """Encodes values as JSON, and adds their numeric arrays to `archive`."""

    def __init__(self, archive: _core.Archive) -> None:
        self._archive = archive
        self._array_count = 0

    def encode(self, value: Any) -> Any:
        """Return the JSON form of `value`."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {"dict": {name: self.encode(item) for name, item in value.items()}}
        if type(value).__name__ == "ColumnRecipe":  # Importing the class would load Polars.
            return {"recipe": value.to_dict()}
        return self._encode_array(np.asarray(value))

    def _encode_array(self, array: Any) -> Any:
        if array.dtype.name not in _ARCHIVE_DTYPES:
            return {"items": self.encode(array.tolist()), "objects": array.dtype == object}
        self._array_count += 1
        self._archive[f"{_ARRAY_PREFIX}{self._array_count}"] = array.reshape(1, -1)
        return {"array": self._array_count, "shape": array.shape}


def decode_metadata(value: Any, archive: _core.Archive) -> Any:
    """Invert `MetadataEncoder.encode`."""
    if isinstance(value, list):
        return [decode_metadata(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "tuple" in value:
        return tuple(decode_metadata(value["tuple"], archive))
    if "dict" in value:
        return {name: decode_metadata(item, archive) for name, item in value["dict"].items()}
    if "recipe" in value:
        from ..preprocessing.recipe import ColumnRecipe

        return ColumnRecipe.from_dict(value["recipe"])
    if value.get("record") == "Suspect":  # Files from 0.2.0 and earlier may have these.
        return Suspect(**decode_metadata(value["fields"], archive))
    if "items" in value:
        items = decode_metadata(value["items"], archive)
        return np.array(items, object if value["objects"] else None)
    return archive[f"{_ARRAY_PREFIX}{value['array']}"].reshape(value["shape"])
