"""Adapts the variables and the normalisation of a query matrix to those of the training matrix."""

import math
from typing import Any

import numpy as np

from .._utils.matrices import is_sparse
from .._utils.typing import FloatMatrix
from .._utils.warnings import warn
from ..exceptions import DataWarning
from .fit_result import FitResult
from .matrix_state import (
    MAX_LOG_VALUE,
    TOTAL_RATIO_TOLERANCE,
    MatrixState,
    NonzeroRows,
    detect_state,
    has_constant_total,
    sample_nonzero_rows,
)

_MIN_PRESENT_IMPORTANCE = 0.5
#: Fewer rows may be atypical: their totals may be extreme, or their scale factors integers.
_MIN_REPRESENTATIVE_ROWS = 8
#: Row totals are on another scale if their median is this factor outside the training range.
_MAX_TOTAL_RATIO, _MAX_TOTAL_RATIO_FOR_FEW_ROWS = 3, 10


def check_missing_variables(result: FitResult, available: list[str]) -> str | None:
    """Return a warning message if `available` lacks variables of the model, and otherwise None.

    Raises:
        ValueError: If the variables that are present have at most half of the feature importance.
    """
    names, available_set = result.column_names or [], set(available)
    is_missing = np.array([name not in available_set for name in names])
    if not is_missing.any():
        return None
    importances = result.feature_importances
    has_importances = len(importances) == len(names) and importances.sum() > 0
    indices = np.flatnonzero(is_missing)
    example = names[indices[importances[indices].argmax() if has_importances else 0]]
    summary = (
        f"X lacks {len(indices):,} of the {len(names):,} variables that the model was fitted on, "
        f"such as {example!r}"
    )
    if has_importances:
        fraction = importances[~is_missing].sum() / importances.sum()
        summary += (
            f". Those present have {math.floor(100 * fraction + 1e-9)}% of its feature importance"
        )
        if fraction > _MIN_PRESENT_IMPORTANCE:
            return f"{summary}. The missing ones were set to 0, which can lower the accuracy."
        summary += f", and more than {_MIN_PRESENT_IMPORTANCE:.0%} is required"
    folded = {name.casefold() for name in available}
    if case_count := sum(names[index].casefold() in folded for index in indices):
        summary += f". {case_count:,} of the missing names are in X in another case"
    known = set(names)
    if unmatched := next((name for name in available if name not in known), None):
        summary += f". X has other names, such as {unmatched!r}"
    raise ValueError(
        f"{summary}. Likely causes are gene symbols against Ensembl ids, upper against lower case, "
        "or a subset of genes; rename var_names, or fit on the variables that both have"
    )


def adapt_normalization(result: FitResult, features: FloatMatrix) -> FloatMatrix:
    """Return `features` normalised as the training matrix was, with a warning if that changes it.

    Row totals are taken over the model's columns, as in the training matrix. So extra variables do
    not affect a conversion, and missing ones count as 0.

    Raises:
        ValueError: If the normalisations differ, and there is no exact conversion.
    """
    reference = result.matrix_state
    if reference is None:
        return features
    sample = sample_nonzero_rows(features)
    query = detect_state(sample)
    if query is None:
        maximum = sample.values.max(initial=0)
        if reference.log_base and MAX_LOG_VALUE < maximum < math.inf:
            description = f"values up to {maximum:,.0f}, such as counts without a log transform"
            raise _make_mismatch_error(reference, description)
        return features
    if _is_same_state(reference, query, sample):
        return features
    uses_proportions = reference.kind == "counts" and result.guided_diagnostics.used_profiles
    if query.kind == "scaled" or not (uses_proportions or reference.target_total):
        raise _make_mismatch_error(reference, _describe_state(query))
    rows = NonzeroRows(features)
    if not np.isfinite(rows.values).all():
        return features  # The core reports the position of the value.
    if not _is_homogeneous(rows, query):
        raise _make_mismatch_error(reference, f"a mixture of {_describe_state(query)} and others")
    action = _convert_rows(rows, query, reference)
    warn(
        f"X holds {_describe_state(query)}, but the model was fitted on "
        f"{_describe_state(reference)}. In a copy of X, {action}.",
        DataWarning,
    )
    converted: Any = rows.matrix.astype(features.dtype if features.dtype.kind == "f" else float)
    adapted: FloatMatrix = converted if is_sparse(features) else converted.toarray()
    return adapted


def _is_same_state(reference: MatrixState, query: MatrixState, sample: NonzeroRows) -> bool:
    """Return True unless `sample`, whose state is `query`, is evidence against `reference`."""
    if reference.kind in ("counts", "scaled") or query.kind == "scaled":
        return query.kind == reference.kind
    if reference.log_base and sample.values.max() > MAX_LOG_VALUE:
        return False
    totals, target = sample.compute_totals(reference.log_base), reference.target_total
    if target and np.all(np.abs(np.log(totals / target)) <= math.log(TOTAL_RATIO_TOLERANCE)):
        return True
    is_representative = len(totals) >= _MIN_REPRESENTATIVE_ROWS
    if query.kind == "counts" and reference.kind == "normalized":
        if is_representative:
            return False
        if target:  # With a scale factor of 2 or more, a normalised row has no 1.
            return bool(sample.values.min() > 1.5)
    elif (query.kind, query.log_base) != (reference.kind, reference.log_base):
        return False
    if target:
        # Selecting columns after normalisation lowers the totals, and makes them vary.
        is_larger = totals.min() > target * TOTAL_RATIO_TOLERANCE
        return not is_larger and not has_constant_total(sample, reference.log_base)
    ratio = _MAX_TOTAL_RATIO if is_representative else _MAX_TOTAL_RATIO_FOR_FEW_ROWS
    return bool(reference.min_total / ratio <= np.median(totals) <= reference.max_total * ratio)


def _is_homogeneous(rows: NonzeroRows, state: MatrixState) -> bool:
    """Return True if all `rows` are consistent with `state`, which is that of a sample."""
    if rows.values.min() < 0:
        return False
    is_integer = rows.find_integer_rows(rows.values)
    if state.kind == "counts":
        return bool(is_integer.all())
    if state.log_base is None:
        return True
    has_counts = is_integer & (rows.reduce_rows(np.maximum, rows.values) > 1.5) & (rows.lengths > 4)
    return bool(rows.values.max() <= MAX_LOG_VALUE and not has_counts.any())


def _convert_rows(rows: NonzeroRows, query: MatrixState, reference: MatrixState) -> str:
    """Convert `rows` in place from `query` to `reference`, and return a description of that."""
    values = rows.invert_log(query.log_base)
    steps = ["the log transform was inverted"] if query.log_base else []
    if target := reference.target_total:
        values = values * rows.broadcast_rows(target / rows.reduce_rows(np.add, values))
        steps.append(f"each row was normalised to a total of {_format_total(target)}")
        if reference.log_base:
            values = np.log1p(values) / math.log(reference.log_base)
            steps.append(f"{_get_log_name(reference)} was applied")
    else:
        # The model divides by the row total, so any factor per row gives the same prediction. This
        # one restores the counts of a row that had a 1, which a review needs to fit again.
        values = rows.divide_by_minimum(values)
        is_integer = rows.broadcast_rows(rows.find_integer_rows(values))
        values = np.where(is_integer, np.rint(values), values)
        steps.append("each row was rescaled to counts, of which the model uses only proportions")
    rows.values[:] = values
    return ", then ".join(steps)


def _describe_state(state: MatrixState) -> str:
    if state.kind == "counts":
        return "raw counts"
    if state.kind == "scaled":
        return "scaled values, some of them negative"
    if state.target_total:
        totals = f"row total {_format_total(state.target_total)}"
    else:
        totals = f"row totals {_format_total(state.min_total)} to {_format_total(state.max_total)}"
    if state.log_base:
        return f"log-normalised counts ({totals}, then {_get_log_name(state)})"
    return f"normalised counts ({totals}, no log transform)"


def _format_total(total: float) -> str:
    return f"{float(f'{total:.5g}'):,.10g}"


def _get_log_name(state: MatrixState) -> str:
    return "log2(1 + x)" if state.log_base == 2 else "log1p"


def _make_mismatch_error(reference: MatrixState, query_description: str) -> ValueError:
    return ValueError(
        f"X holds {query_description}, but the model was fitted on {_describe_state(reference)}, "
        "and there is no exact conversion; pass X normalised and log-transformed exactly as the "
        "training matrix was, or use raw counts for both (see layers and raw of an AnnData)"
    )
