"""Converts the user's `X` and supervision to the arrays that the core takes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._utils.forking import check_polars_usable
from .._utils.matrices import is_anndata, is_sparse, select_variables, unwrap_anndata
from .._utils.typing import FloatMatrix
from .._utils.validation import to_float_matrix
from .._utils.warnings import warn
from ..exceptions import DataWarning
from ..parsing.frame_adapter import is_frame
from ..parsing.label_arrays import check_index_order
from ..text.threads import use_embedding_threads
from .batches import (
    REASON_BATCH,
    RowBatches,
    check_batch_count,
    read_batches,
    warn_about_uncorrected_rows,
)
from .class_descriptors import (
    encode_classes,
    has_text_column,
)
from .codebook import Codebook
from .empty_rows import find_empty_rows, perturb_median_rows
from .fit_result import FitResult
from .matrix_state import MatrixState, describe_training_matrix
from .multi_label.leakage import find_multi_label_leaks
from .parameters import GuidedParameters, LearnerParameters
from .query_adaptation import adapt_normalization, check_missing_variables
from .supervision import Supervision

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe

_MAX_NOTES = 10


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The input of a learner.

    Attributes:
        X: The rows as the user supplied them.
        features: The encoded rows.
        supervision: The labels and constraints.
        recipe: The transformer from `X` to `features`, or None if `X` is an array.
        matrix_state: The normalisation of `X`, if it is a matrix in a recognised state.
        batches: Each row's batch, or None for a fit without batch correction.
        codebook: The groups that were given by name. They are the leading classes.
        class_descriptors: A row for each class, in the space of `features`: its encoded name, or
            indicators of its marker columns. None if the table has no text and no markers.
    """

    X: Any
    features: FloatMatrix
    supervision: Supervision
    recipe: "ColumnRecipe | None"
    matrix_state: MatrixState | None = None
    batches: RowBatches | None = None
    codebook: Codebook | None = None
    class_descriptors: FloatMatrix | None = None


def encode_training_data(
    parameters: LearnerParameters,
    X: Any,
    y: Any = None,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    known_groups: Any = None,
    codebook: Any = None,
    batch: Any = None,
    recipe: "ColumnRecipe | None" = None,
    keep_rare_levels: bool = False,
) -> TrainingData:
    """Encode the arguments of `fit`.

    All learners but the guided one scale each feature to unit variance, which inflates rare
    category levels. Unless `keep_rare_levels` is set, they get only those that predict `y`.
    """
    is_guided = isinstance(parameters, GuidedParameters)
    for name, value in (("`batch=`", batch), ("`codebook=`", codebook)):
        if value is not None and not is_guided:
            raise ValueError(f"only GuidedClustering takes {name}; use it, or leave {name} out")
    codebook = None if codebook is None else Codebook.read(codebook)
    check_label_order(X, y)
    batches = None if batch is None else read_batches(X, batch)
    constraints = must_link, cannot_link, known_groups, getattr(parameters, "multi_label", False)
    if recipe is None and not is_frame(X):
        features = to_float_matrix(X, is_guided)
        supervision = Supervision.read(features.shape[0], y, *constraints)
    else:
        check_polars_usable(X)
        supervision = Supervision.read(len(X), y, *constraints)
        with use_embedding_threads(parameters.n_jobs):
            features, recipe = _encode_frame(
                X, y, supervision, batches, recipe, keep_rare_levels or is_guided
            )
        if is_guided:
            features = perturb_median_rows(features, recipe, X)
    matrix_state = describe_training_matrix(X, features) if recipe is None else None
    if batches is not None:
        check_batch_count(batches, features.shape[0])
    data = TrainingData(X, features, supervision, recipe, matrix_state, batches)
    return describe_classes(data, codebook, parameters.n_jobs) if is_guided else data


def describe_classes(
    data: TrainingData, codebook: Codebook | None, n_jobs: int | None
) -> TrainingData:
    """Return `data` with the classes of `codebook`, and the descriptors of all its classes."""
    supervision = data.supervision
    if codebook is not None:
        codebook = codebook.match_classes(supervision.classes)
        supervision = supervision.add_classes(codebook.names)
    column_names = None if codebook is None or data.recipe else get_column_names(data.X)
    codebook, descriptors = encode_classes(
        supervision.classes, codebook, data.recipe, column_names, n_jobs
    )
    return replace(data, supervision=supervision, codebook=codebook, class_descriptors=descriptors)


def encode_rows(result: FitResult, X: Any, batch: Any = None) -> FloatMatrix:
    """Return the input of `result`'s prediction methods: the batch-corrected features of `X`."""
    batches = find_batches(result, X, batch)
    return correct_batches(result, encode_features(result, X), batches)


def find_batches(result: FitResult, X: Any, batch: Any = None) -> RowBatches | None:
    """Read `batch`, or else the fit's batch column. Return None if the model needs neither."""
    if batch is None and result.known_batches is None:
        return None
    column = result.get_known_batches().column
    if batch is None and column is None:
        raise ValueError(
            "the model was fitted with an array of batches, so it needs each row's batch; "
            "pass `batch=`"
        )
    return read_batches(X, column if batch is None else batch)


def correct_batches(
    result: FitResult, features: FloatMatrix, batches: RowBatches | None, emit_warnings: bool = True
) -> FloatMatrix:
    """Apply the batch correction, if there is one. New batches are estimated from `features`."""
    if batches is None:
        return features
    check_batch_count(batches, features.shape[0])
    ids = result.get_known_batches().to_core_ids(result.model, batches)
    corrected, small_ids = _core.correct_batches(
        result.model, features, np.append(ids, -1)[batches.indices], result.make_context()
    )
    if emit_warnings:
        small_batches = [batches.names[index] for index in np.flatnonzero(np.isin(ids, small_ids))]
        warn_about_uncorrected_rows(batches, small_batches)
    if result.empty_row_probabilities is not None:
        corrected[find_empty_rows(features, result.recipe)] = 0  # `FitResult` tests for zeros.
    return corrected


def encode_features(result: FitResult, X: Any) -> FloatMatrix:
    """Return the features of new rows, encoded as the training rows were."""
    check_polars_usable(X)
    if result.recipe is None:
        features = _select_columns(result, X)
    else:
        with use_embedding_threads(result.parameters.n_jobs):
            features = _apply_recipe(result, result.recipe, X)
        if result.empty_row_probabilities is not None:
            features = perturb_median_rows(features, result.recipe, X)
    _check_width(result, features, result.model.columns, "the columns that it was fitted on")
    return adapt_normalization(result, features)


def warn_about_drift(result: FitResult, X: Any) -> None:
    """Warn of the columns of a frame `X` that are empty or rescaled, unlike in the fit."""
    if result.recipe is not None and is_frame(X):
        from ..preprocessing.drift_check import collect_drift_warnings

        if notes := collect_drift_warnings(result.recipe, X):
            warn(f"In X, {_join_notes(notes)}.", DataWarning)


def get_column_names(X: Any) -> list[str] | None:
    """Return the column names of `X` if all are strings, as scikit-learn requires."""
    if is_anndata(X):
        return [str(name) for name in X.var_names]
    names = list(getattr(X, "column_names" if hasattr(X, "num_rows") else "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_label_order(X: Any, y: Any) -> None:
    """Raise `ValueError` if the pandas index of `y` is a permutation of that of `X`."""
    check_index_order(X.obs if is_anndata(X) else X, y)


def _encode_frame(
    X: Any,
    y: Any,
    supervision: Supervision,
    batches: RowBatches | None,
    recipe: "ColumnRecipe | None",
    keep_rare_levels: bool,
) -> tuple[FloatMatrix, "ColumnRecipe"]:
    from ..preprocessing.class_directions import add_class_directions
    from ..preprocessing.column_inference import REASON_LABELS
    from ..preprocessing.column_selection import select_candidate_columns
    from ..preprocessing.label_leakage import (
        REASON_ANNOTATION,
        find_annotation_columns,
        find_label_columns,
    )
    from ..preprocessing.rare_levels import drop_uninformative_levels
    from ..preprocessing.recipe import ColumnRecipe

    is_automatic, leaked_columns = recipe is None, {}
    if supervision.label_sets:
        leaked_columns = find_multi_label_leaks(X, supervision.label_sets)
    elif supervision.classes:
        annotation_columns = find_annotation_columns(X, supervision.labels >= 0)
        leaked_columns = dict.fromkeys(annotation_columns, REASON_ANNOTATION)
        leaked_columns |= dict.fromkeys(find_label_columns(X, y), REASON_LABELS)
    if batches is not None and batches.column is not None:
        leaked_columns[batches.column] = REASON_BATCH
    if recipe is None:
        recipe = ColumnRecipe.learn(X, ignore=leaked_columns)
    else:
        encoders = recipe.display_recipe.encoders
        if used := [encoder.name for encoder in encoders if encoder.name in leaked_columns]:
            recipe = recipe.exclude_columns({name: leaked_columns[name] for name in used})
    if recipe.candidates:
        same_class_sets = supervision.list_same_class_sets()
        recipe = select_candidate_columns(recipe, X, same_class_sets, supervision.cannot_link)
    if has_text_column(recipe):
        recipe = add_class_directions(recipe, X, supervision.list_same_class_sets())
    if not keep_rare_levels and any(encoder.n_rare for encoder in recipe.encoders):
        recipe = drop_uninformative_levels(recipe, X, supervision.labels)
    matrix, notes = recipe.encode_with_warnings(X, include_warnings=is_automatic)
    if is_automatic:
        expected = (str(getattr(y, "name", None)), REASON_LABELS)
        excluded = [
            item for item in recipe.left_out.items() if item != expected and item[1] != REASON_BATCH
        ]
        _warn_about_columns([f"{name}: left out ({reason})" for name, reason in excluded] + notes)
    return to_float_matrix(matrix), recipe


def _warn_about_columns(notes: list[str]) -> None:
    if notes:
        warn(f"In X, {_join_notes(notes)}. Pass a recipe to choose the columns.", DataWarning)


def _join_notes(notes: list[str]) -> str:
    remainder = [f"And {len(notes) - _MAX_NOTES:,} more columns"] if notes[_MAX_NOTES:] else []
    return ". ".join(notes[:_MAX_NOTES] + remainder)


def _select_columns(result: FitResult, X: Any) -> FloatMatrix:
    """Return `X` as a matrix, with named columns reordered to match the training columns."""
    expected, actual = result.column_names, get_column_names(X)
    allow_sparse = isinstance(result.parameters, GuidedParameters)
    if expected is None or actual is None or actual == expected:
        return to_float_matrix(X, allow_sparse)
    if is_anndata(X):
        message = check_missing_variables(result, actual)
        features = to_float_matrix(select_variables(X, expected), allow_sparse)
        if message:
            warn(message, DataWarning)
        return features
    from ..parsing.normalization import find_columns

    ordered = find_columns(expected, actual)
    return to_float_matrix(X.select(ordered) if hasattr(X, "num_rows") else X[ordered])


def _apply_recipe(result: FitResult, recipe: "ColumnRecipe", X: Any) -> FloatMatrix:
    if is_sparse(unwrap_anndata(X)):
        raise TypeError("this model was fitted on a frame, so X cannot be sparse; pass a frame")
    if is_frame(X):
        return to_float_matrix(recipe.encode(X))
    X = to_float_matrix(X)
    _check_width(result, X, result.column_count, "a frame with named columns")
    return to_float_matrix(recipe.encode_array(X))


def _check_width(result: FitResult, X: FloatMatrix, expected: int, remedy: str) -> None:
    if X.shape[1] != expected:
        raise ValueError(
            f"X has {X.shape[1]} features, but {result.estimator_name} is expecting {expected} "
            f"features as input; pass {remedy}"
        )
