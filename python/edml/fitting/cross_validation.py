"""Cross-validation over the supervision, against a k-means baseline."""

import copy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

from .. import _core
from .._utils.typing import FloatMatrix, IndexArray, IntArray, ProgressCallback
from .._utils.validation import make_execution_context, to_seed
from .empty_row_plan import EmptyRowPlan
from .encoding import TrainingData, encode_training_data
from .fit_guided import make_guided_options
from .fit_learner import fit_learner, make_fit_context
from .multi_label.fit import validate_multi_label
from .parameters import GuidedParameters, LearnerParameters
from .supervision import Supervision
from .warm_start import WarmStart

Verdict = Literal["helped", "no_clear_gain", "hurt", "no_signal", "too_little"]

#: The sentence for each verdict. Summaries use the last two when nothing was validated.
HEADLINES = {
    "helped": "Your examples helped",
    "no_clear_gain": "Your examples made no clear difference",
    "hurt": "Your examples made the groups worse",
    "no_signal": "The groups match your examples no better than chance",
    "too_little": "Too few examples to tell whether they helped",
    "unsupervised": "No examples were given, so this is a plain clustering",
    "not_checked": "Whether your examples helped was not checked",
}
_SELECTION_BIAS_MESSAGE = (
    "The rows with examples are unlike the rest, so this test does not speak for the whole table; "
    "label some of the rows that edml suggests."
)


@dataclass(frozen=True)
class Validation:
    """How well a learner predicts held-out supervision, compared with k-means.

    Agreement is chance-adjusted balanced accuracy: 1 if every held-out label and constraint is
    satisfied, and 0 for a random clustering. The scores are None with too little supervision.

    Attributes:
        verdict: "helped", "no_clear_gain", "hurt", "no_signal" or "too_little".
        agreement: The learner's agreement.
        baseline: The agreement of k-means on z-scored columns, with as many clusters. For a sparse
            table, k-means runs on the principal components.
        interval: A 99% confidence interval for `agreement - baseline`.
        n_held_out: The number of labels and constraints that could be held out.
        message: The verdict as a sentence, after any caveat.
        representative: False if the supervised rows are distributed differently from the other
            rows, to which the scores then do not apply.
    """

    verdict: Verdict
    agreement: float | None
    baseline: float | None
    interval: tuple[float, float] | None
    n_held_out: int
    message: str
    representative: bool = True

    def __str__(self) -> str:
        return self.message


def encode_and_cross_validate(
    parameters: LearnerParameters,
    X: Any,
    y: Any = None,
    *,
    progress: ProgressCallback = None,
    folds: _core.FoldFits | None = None,
    **fit_arguments: Any,
) -> Validation:
    """Cross-validate a learner on the arguments of `fit`."""
    # Selecting rare levels would use the held-out labels, so all are kept.
    data = encode_training_data(parameters, X, y, keep_rare_levels=True, **fit_arguments)
    return cross_validate(parameters, data, progress, folds)


def cross_validate(
    parameters: LearnerParameters,
    data: TrainingData,
    progress: ProgressCallback = None,
    folds: _core.FoldFits | None = None,
) -> Validation:
    """Cross-validate a learner on encoded data, without advancing its `random_state`.

    `folds`, from a guided fit, are reused if that fit had the same data and parameters.
    """
    parameters = copy.deepcopy(parameters)
    if isinstance(parameters, GuidedParameters) and parameters.multi_label:
        scores = validate_multi_label(parameters, data, make_fit_context(parameters, progress))
    elif isinstance(parameters, GuidedParameters):
        scores = _cross_validate_guided(parameters, data, progress, folds or _core.FoldFits())
    else:
        scores = _cross_validate_by_refitting(parameters, data, progress)
    return _to_validation(scores)


def _cross_validate_guided(
    parameters: GuidedParameters,
    data: TrainingData,
    progress: ProgressCallback,
    folds: _core.FoldFits,
) -> _core.Validation:
    options = make_guided_options(EmptyRowPlan(parameters, data).parameters, data, WarmStart())
    if len(folds) and not isinstance(parameters.random_state, Integral):
        options.seed = folds.seed  # Any seed is valid, and only this one matches the folds.
    arguments = data.supervision.core, options, folds, make_fit_context(parameters, progress)
    if data.batches is None:
        return _core.validate_guided(data.features, *arguments)
    return _core.validate_batch_corrected(data.features, data.batches.indices, *arguments)


def _cross_validate_by_refitting(
    parameters: LearnerParameters, data: TrainingData, progress: ProgressCallback
) -> _core.Validation:
    def fit_fold(
        features: FloatMatrix,
        labels: IntArray,
        must_link: IndexArray,
        cannot_link: IndexArray,
        groups: list[IndexArray],
    ) -> IntArray:
        # A fold with only class 1 would be rejected as the ambiguous -1 and +1, so shift classes.
        y = labels + 2 * (labels >= 0) if len(labels) else None
        supervision = Supervision.read(len(features), y, must_link, cannot_link, groups)
        fold = replace(data, features=features, supervision=supervision)
        return fit_learner(copy.deepcopy(parameters), fold).get_labels()

    context = make_execution_context(parameters.n_jobs, None, progress)
    seed = to_seed(parameters.random_state)
    return _core.validate(data.features, data.supervision.core, fit_fold, seed, context)


def _to_validation(scores: _core.Validation) -> Validation:
    headline, count = HEADLINES[scores.verdict], scores.held_out
    if scores.verdict == "too_little":
        message = f"{headline}: only {count} labels or pairs can be held out."
        return Validation("too_little", None, None, None, count, message)
    caveat = "" if scores.representative else f"{_SELECTION_BIAS_MESSAGE} "
    message = (
        f"{caveat}{headline}: chance-adjusted balanced accuracy on {count:,} held-out answers is "
        f"{scores.agreement:.2f}, against {scores.baseline:.2f} for plain k-means (99% interval of "
        f"the gain: {scores.low:+.2f} to {scores.high:+.2f})."
    )
    return Validation(
        scores.verdict,
        scores.agreement,
        scores.baseline,
        (scores.low, scores.high),
        count,
        message,
        scores.representative,
    )
