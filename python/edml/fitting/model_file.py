"""Saves and loads a `FitResult`. docs/model-file.md specifies the format."""

import json
from dataclasses import asdict, fields, replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from .. import _core
from .._utils.warnings import warn
from ..exceptions import PrivacyWarning
from .batches import KnownBatches
from .codebook import Codebook
from .diagnostics import (
    Diagnostics,
    GuidedDiagnostics,
    KernelKMeansDiagnostics,
    KMeansDiagnostics,
    SearchDiagnostics,
    SomDiagnostics,
    Suspect,
)
from .fit_result import FitResult
from .hierarchy import ClusterHierarchy
from .linear_map import compute_component_importances
from .matrix_state import MatrixState
from .metadata_codec import MetadataEncoder, decode_metadata
from .parameters import MODEL_KINDS, to_keywords

_STATE_ENTRY = "python/state"
#: The `FitResult` field that each key of "attributes" stores.
_RESULT_FIELDS = {
    "labels_": "labels",
    "stop_reason_": "stop_reason",
    "n_iter_": "iteration_count",
    "sample_rows_": "sample_rows",
    "empty_row_probabilities_": "empty_row_probabilities",
    "entry_descriptors_": "entry_descriptors",
}
_LEARNER_FIELDS = {
    "cluster_names_": "cluster_names",
    "cluster_titles_": "cluster_titles",
    "feature_importances_": "feature_importances",
    "recipe_": "recipe",
}
#: The dataclass of each `FitResult` field that is stored as a dict, under its name and "_".
_RECORD_CLASSES = {"matrix_state": MatrixState, "codebook": Codebook, "hierarchy": ClusterHierarchy}
_DIAGNOSTICS_CLASSES: dict[str, type[Diagnostics]] = {
    "guided": GuidedDiagnostics,
    "edml": SearchDiagnostics,
    "kernel_edml": SearchDiagnostics,
    "kmeans": KMeansDiagnostics,
    "kernel_kmeans": KernelKMeansDiagnostics,
    "som": SomDiagnostics,
}


def save_result(result: FitResult, path: str | PathLike[str]) -> None:
    """Write a model file atomically, and warn if it contains training rows."""
    to_archive(result).write(path)
    if result.contains_training_rows:
        warn(
            f"this {result.estimator_name} model holds rows of the table, from which their "
            f"values can be recovered; share {fspath(path)} as you would the table",
            PrivacyWarning,
        )


def load_result(path: str | PathLike[str], encoder: Any = None) -> FitResult:
    """Read a model file. `encoder` replaces the text encoder that its recipe names."""
    result = from_archive(_core.Archive.read(path))
    if result.recipe is not None:
        return replace(result, recipe=result.recipe.bind_text_encoder(encoder))
    if encoder is not None:
        raise ValueError(f"{path} was fitted on an array, so it takes no encoder")
    return result


def to_archive(result: FitResult) -> _core.Archive:
    """Return the compiled model's archive, with the rest of `result` as metadata."""
    archive = result.model.to_archive()
    encoder = MetadataEncoder(archive)
    parameters = to_keywords(result.parameters).items()
    state = {
        "parameters": {name: encoder.encode(_remove_code(value)) for name, value in parameters},
        "attributes": {key: encoder.encode(value) for key, value in _to_attributes(result).items()},
    }
    archive[_STATE_ENTRY] = json.dumps(state).encode()
    return archive


def from_archive(archive: _core.Archive) -> FitResult:
    """Invert `to_archive`. An archive from C++ gets default parameters and numbered classes."""
    model = _core.load_model(archive)
    parameter_class = MODEL_KINDS[model.kind][1]
    numbered_classes: list[Any] = list(range(max(model.cluster_classes) + 1))
    result = FitResult.from_model(model, parameter_class(), numbered_classes)
    if _STATE_ENTRY not in archive:
        return result
    try:
        state = json.loads(archive[_STATE_ENTRY])
        parameters, attributes = (
            {key: decode_metadata(value, archive) for key, value in state[section].items()}
            for section in ("parameters", "attributes")
        )
        return _apply_attributes(
            replace(result, parameters=parameter_class(**parameters)), attributes
        )
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise _core.ModelFileError(
            f"the model file's Python metadata is corrupt ({error!r}); save the model again"
        ) from None


def _to_attributes(result: FitResult) -> dict[str, Any]:
    optional = {key: getattr(result, name) for key, name in _RESULT_FIELDS.items()}
    optional["feature_names_in_"] = result.column_name_array
    for name in _RECORD_CLASSES:
        if record := getattr(result, name):
            optional[f"{name}_"] = asdict(record)
    if result.known_batches:
        optional["batches_"] = asdict(result.known_batches)
    if diagnostics := result.diagnostics:
        optional |= {
            _to_key(item.name): getattr(diagnostics, item.name) for item in fields(diagnostics)
        }
    attributes = {key: value for key, value in optional.items() if value is not None}
    # `n_features_in_`, `n_clusters_` and `weights_` are part of the format, but are not read back.
    attributes["n_features_in_"] = result.column_count
    if result.is_learner:
        attributes |= {key: getattr(result, name) for key, name in _LEARNER_FIELDS.items()}
        attributes |= {"classes_": result.class_array, "n_clusters_": result.cluster_count}
    if result.model.kind == "directed":
        attributes["weights_"] = compute_component_importances(result)
    return attributes


def _apply_attributes(result: FitResult, attributes: dict[str, Any]) -> FitResult:
    for key in attributes:
        if key != "_suspects" and (key.startswith("_") or not key.endswith("_")):
            raise KeyError(key)
    stored_fields = (_RESULT_FIELDS | _LEARNER_FIELDS).items()
    values = {name: attributes[key] for key, name in stored_fields if key in attributes}
    for key, name in (("classes_", "classes"), ("feature_names_in_", "column_names")):
        if key in attributes:
            values[name] = attributes[key].tolist()
    for name, record_class in _RECORD_CLASSES.items():
        if f"{name}_" in attributes:
            values[name] = record_class(**attributes[f"{name}_"])
    if "batches_" in attributes:
        known_batches = values["known_batches"] = KnownBatches(**attributes["batches_"])
        if len(set(known_batches.names)) != len(result.get_known_batches().names):
            raise ValueError("batches_ does not match the entry batch_ids")
    if diagnostics_class := _DIAGNOSTICS_CLASSES.get(result.model.kind):
        keys = {item.name: _to_key(item.name) for item in fields(diagnostics_class)}
        if stored := {name: attributes[key] for name, key in keys.items() if key in attributes}:
            values["diagnostics"] = diagnostics_class(**stored)
    result = replace(result, **values)
    if attributes.get("suspects_"):
        result = _apply_suspect_rows(result, attributes["suspects_"])
    return result


def _apply_suspect_rows(result: FitResult, suspects: list[Suspect]) -> FitResult:
    """Take the row indices from `suspects_`, as beside it `_suspects` indexes a Dask sample."""
    table = result.guided_diagnostics.suspect_table.copy()
    table[:, 1:3] = [(suspect.rows[0], suspect.rows[-1]) for suspect in suspects]
    return replace(result, diagnostics=replace(result.guided_diagnostics, suspect_table=table))


def _to_key(diagnostics_field: str) -> str:
    return "_suspects" if diagnostics_field == "suspect_table" else f"{diagnostics_field}_"


def _remove_code(parameter: Any) -> Any:
    """Replace a parameter that cannot be stored as data."""
    if isinstance(parameter, np.random.RandomState | np.random.Generator):
        return None
    return "custom" if callable(parameter) else parameter
