"""Encodes what is known of each class by name, as a vector in the feature space of the rows."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .._utils.forking import fork_safe
from .._utils.formatting import format_list
from .._utils.typing import FloatMatrix
from .._utils.warnings import warn
from ..exceptions import DataWarning
from ..parsing.label_arrays import Label
from ..text.threads import use_embedding_threads
from .codebook import Codebook

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe

_MARKER_SEPARATOR = re.compile(r"\s*[,;|\n]\s*")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


def has_text_column(recipe: "ColumnRecipe | None") -> bool:
    """Return True if `recipe` embeds a text column, with which names can be compared."""
    return recipe is not None and any(encoder.kind == "text" for encoder in recipe.encoders)


def encode_classes(
    classes: list[Label],
    codebook: Codebook | None,
    recipe: "ColumnRecipe | None",
    column_names: list[str] | None,
    n_jobs: int | None,
) -> tuple[Codebook | None, FloatMatrix | None]:
    """Return `codebook` with its markers resolved, and the classes' descriptors or None."""
    if recipe is not None and has_text_column(recipe) and classes:
        with use_embedding_threads(n_jobs):
            return codebook, encode_names(classes, codebook, recipe)
    if codebook is None:
        return None, None
    feature_names = recipe.feature_names if recipe else column_names or []
    codebook = resolve_markers(codebook, feature_names)
    return codebook, encode_markers(classes, codebook, feature_names)


def encode_names(
    classes: list[Label], codebook: Codebook | None, recipe: "ColumnRecipe"
) -> FloatMatrix:
    """Return a row for each class: its name, encoded in the features of each text column."""
    names = [_to_words(name) for name in classes]
    details = {}
    if codebook is not None:
        entries = zip(codebook.names, codebook.descriptions, codebook.markers, strict=True)
        details = {
            name: description or ", ".join(markers) for name, description, markers in entries
        }
    described = [index for index, name in enumerate(classes) if details.get(name)]
    texts = [
        ": ".join(filter(None, [names[index], details[classes[index]]])) for index in described
    ]
    encoded = _encode_texts(names + texts, recipe)
    descriptors = encoded[: len(names)]
    # A description is narrower than its name, so the name keeps half of the weight.
    descriptors[described] = (descriptors[described] + encoded[len(names) :]) / 2
    return descriptors


@fork_safe
def _encode_texts(texts: list[str], recipe: "ColumnRecipe") -> FloatMatrix:
    import polars as pl

    from ..preprocessing.text_encoder import TextEncoder

    features = np.zeros((len(texts), len(recipe.feature_names)), np.float32)
    for encoder, columns in recipe.feature_slices:
        if isinstance(encoder, TextEncoder):
            encoder.write_features(pl.Series(texts), features[:, columns])
    return features


def resolve_markers(codebook: Codebook, column_names: list[str]) -> Codebook:
    """Return `codebook` with the markers that are in `column_names`, matched up to case.

    A description that lists such columns gives the markers of an entry that has none.
    """
    columns = {name.casefold(): name for name in column_names}
    columns |= {name: name for name in column_names}

    def find_column(marker: str) -> str | None:
        return columns.get(marker) or columns.get(marker.casefold())

    resolved = []
    missing: dict[str, None] = {}
    for description, markers in zip(codebook.descriptions, codebook.markers, strict=True):
        requested = markers or list(filter(None, _MARKER_SEPARATOR.split(description)))
        if not markers and not any(map(find_column, requested)):
            words = description.split()
            requested = words if 2 * sum(map(bool, map(find_column, words))) > len(words) else []
        resolved.append(sorted(set(filter(None, map(find_column, requested)))))
        missing |= {marker: None for marker in requested if not find_column(marker)}
    if not any(resolved):
        detail = f" ({format_list(missing)} are not among its numeric columns)" if missing else ""
        raise ValueError(
            "a codebook needs text to compare its names with, or marker columns, and the table has "
            f"neither{detail}; name a text column with `text=`, or list each entry's marker columns"
        )
    if missing:
        warn(
            f"the table has no numeric column for the codebook's markers {format_list(missing)}, "
            "so they are ignored",
            DataWarning,
        )
    return replace(codebook, markers=resolved)


def encode_markers(
    classes: list[Label], codebook: Codebook, feature_names: list[str]
) -> FloatMatrix:
    """Return a row for each class, which is 1 at its marker columns and 0 elsewhere."""
    indices = {name: index for index, name in enumerate(feature_names)}
    class_indices = {name: index for index, name in enumerate(classes)}
    descriptors = np.zeros((len(classes), len(feature_names)), np.float32)
    for name, markers in zip(codebook.names, codebook.markers, strict=True):
        descriptors[class_indices[name], [indices[marker] for marker in markers]] = 1
    return descriptors


def _to_words(name: Label) -> str:
    """Return an identifier such as "late_flight" or "LateFlight" as words. A number has none."""
    if not isinstance(name, str):
        return ""
    return _CAMEL_CASE_BOUNDARY.sub(" ", name).replace("_", " ")
