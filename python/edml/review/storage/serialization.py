"""Serialisation of a step as named parts: JSON, .npy, Parquet and the model file, never code.

The string keys in this module are the file format, as are the field names of `MEMBERSHIP`.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ... import _core
from ...fitting.model_file import from_archive, to_archive
from ..history import ASSIGNMENT, MEMBERSHIP, Group, Settings, Step
from .data_parts import deserialize_array, deserialize_data, serialize_array, serialize_data

#: The layout of `ASSIGNMENT`, with the field names of the file format.
_STORED_ASSIGNMENT = np.dtype([("group", "<i4"), ("confidence", "<f4"), ("hold", "i1")])
_GROUP_KEYS = ("number", "label", "locked", "parent", "description", "is_reshaped")
#: For each part with a vector per group, the key of the details that lists those groups.
_DESCRIPTOR_KEYS = {"descriptors": "described", "name_descriptors": "named"}
_SETTING_KEYS = ("is_exhaustive", "has_explicit_parents")


def serialize_step(step: Step, directory: Path) -> dict[str, bytes]:
    """Return the parts of `step`. The source path is stored relative to `directory`."""
    details, parts = serialize_data(step, directory)
    details |= {
        "groups": {
            index: {key: getattr(group, key) for key in _GROUP_KEYS}
            for index, group in step.groups.items()
        },
        "answer": step.constraint,
        "settings": step.settings and {key: getattr(step.settings, key) for key in _SETTING_KEYS},
    }
    parts["rows"] = serialize_array(step.rows)
    parts["places"] = serialize_array(step.assignments.view(_STORED_ASSIGNMENT))
    if step.memberships is not None:
        parts["memberships"] = serialize_array(step.memberships)
    for name, key in _DESCRIPTOR_KEYS.items():
        if descriptors := getattr(step, name):
            details[key] = list(descriptors)
            parts[name] = serialize_array(np.array(list(descriptors.values())))
    if step.fit_result:
        parts["model"] = to_archive(step.fit_result).to_bytes()
    return parts | {"details": json.dumps(details | {"parts": sorted(parts)}).encode()}


def deserialize_step(summary: str, parts: dict[str, bytes], directory: Path) -> Step:
    """Rebuild a step from the output of `serialize_step`."""
    details = json.loads(parts["details"])
    if missing := set(details["parts"]) - parts.keys():
        raise ValueError(f"it lacks its {min(missing)}")
    assignments = deserialize_array(parts["places"]).astype(_STORED_ASSIGNMENT, casting="equiv")
    step = Step(
        summary,
        {int(index): Group(**group) for index, group in details["groups"].items()},
        deserialize_array(parts["rows"]),
        assignments.view(ASSIGNMENT),
        details["answer"] and tuple(details["answer"]),
    )
    if "model" in parts:
        # Unlike `load_result`, this needs no text encoder, as the vectors are stored.
        step = replace(step, fit_result=from_archive(_core.Archive.from_bytes(parts["model"])))
    if "memberships" in parts:
        memberships = deserialize_array(parts["memberships"]).astype(MEMBERSHIP, casting="equiv")
        step = replace(step, memberships=memberships)
    for name in parts.keys() & _DESCRIPTOR_KEYS:
        vectors = zip(details[_DESCRIPTOR_KEYS[name]], deserialize_array(parts[name]), strict=True)
        fields: dict[str, Any] = {name: dict(vectors)}
        step = replace(step, **fields)
    if settings := details.get("settings"):
        step = replace(step, settings=Settings(**settings))
    return deserialize_data(step, details, parts, directory)
