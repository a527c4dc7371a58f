"""Converting the configuration to learner parameters, and fitting the learner."""

import shlex
from dataclasses import replace
from typing import Any

from .._utils.progress import progress_bar
from .._utils.typing import FloatMatrix
from ..explain.parents import recut_parents
from ..explain.run import Run
from ..explain.titles import add_titles
from ..fitting.cross_validation import cross_validate
from ..fitting.encoding import correct_batches, encode_training_data
from ..fitting.fit_learner import fit_learner, make_fit_context
from ..fitting.fit_result import FitResult
from ..fitting.parameters import (
    DirectedParameters,
    EdmlParameters,
    GuidedParameters,
    KernelEdmlParameters,
    LearnerParameters,
)
from ..parsing.label_arrays import ResolvedLabels
from .annotated_data import check_model_accepts_matrix
from .config import Config
from .flags import translate_parameters
from .inputs import ClusteringTask
from .saved_model import load_learner

_PARAMETER_CLASSES: dict[str, type[LearnerParameters]] = {
    "guided": GuidedParameters,
    "edml": EdmlParameters,
    "kernel": KernelEdmlParameters,
    "som": EdmlParameters,
    "directed": DirectedParameters,
}


def make_parameters(config: Config) -> LearnerParameters:
    """Return the parameters of the learner that `config.fit` selects."""
    keywords: dict[str, Any] = {"random_state": config.fit.seed, "n_jobs": config.fit.jobs}
    if config.fit.method == "som":
        keywords["structure"] = "som"
    if config.fit.clusters is not None:
        keywords["n_clusters"] = config.fit.clusters
    if config.fit.time_limit is not None:
        if config.fit.method == "directed":
            raise ValueError(f"--method {config.fit.method} takes no --time-limit; leave it out")
        keywords["time_limit"] = config.fit.time_limit
    guided_only_flags = {
        "--resolution": config.fit.resolution is not None,
        "--start-from": config.fit.start_from is not None,
        "--codebook": config.data.codebook is not None,
        "--multi-label": config.fit.multi_label,
        "--batch": config.data.batch is not None,
        "--no-profiles": not config.fit.profiles,
    }
    if config.fit.method == "guided":
        keywords["multi_label"] = config.fit.multi_label
        keywords["profiles"] = config.fit.profiles
        keywords["resolution"] = 1.0 if config.fit.resolution is None else config.fit.resolution
        keywords["warm_start"] = config.fit.start_from is not None
    elif unsupported_flags := [name for name, is_set in guided_only_flags.items() if is_set]:
        raise ValueError(
            f"--method {config.fit.method} takes no {unsupported_flags[0]}; leave it out"
        )
    return _PARAMETER_CLASSES[config.fit.method](**keywords)


def _load_warm_start(config: Config) -> FitResult | None:
    if config.fit.start_from is None:
        return None
    previous = load_learner(config.fit.start_from)
    if previous.model.kind != "guided":
        raise ValueError(
            f"--start-from needs a guided model, but {config.fit.start_from} is not one"
        )
    return replace(previous, parameters=replace(previous.parameters, n_jobs=config.fit.jobs))


def fit_task(
    task: ClusteringTask, config: Config, validate: bool, client: Any = None
) -> tuple[Run, FloatMatrix]:
    """Fit the learner, and cross-validate it if `validate` is set. Also return the features."""
    parameters, previous = make_parameters(config), _load_warm_start(config)
    has_matrix = task.annotated_data is not None
    if has_matrix and previous is not None:
        check_model_accepts_matrix(previous, task.annotated_data, config)
    data = encode_training_data(
        parameters,
        task.learner_input,
        ResolvedLabels(task.labels, task.labels.name) if task.labels.count() else None,
        must_link=task.must_link,
        cannot_link=task.cannot_link,
        codebook=task.codebook,
        batch=task.batches,
        recipe=None if has_matrix else task.recipe,
    )
    with progress_bar("Learning") as progress:
        context = make_fit_context(parameters, progress)
        result = fit_learner(parameters, data, context, previous, client)
        context.rethrow()
        result = add_titles(result, data)
        if config.results.parents:
            result = recut_parents(result, data, config.results.parents)
    validation = None
    if validate and task.has_supervision:
        with progress_bar("Checking") as progress:
            validation = cross_validate(parameters, data, progress, result.folds)
    # The fitted recipe omits label-leaking columns and uninformative rare levels.
    recipe = data.recipe or task.recipe
    run = Run(
        result=result,
        X=data.features if has_matrix else task.X,
        recipe=recipe,
        values={
            encoder.name: task.X.get_column(encoder.name).alias("")
            for encoder in recipe.display_recipe.encoders
        },
        display_table=task.table.data_grid,
        excluded_columns=task.excluded | (recipe.left_out.keys() - task.recipe.left_out.keys()),
        rows=task.rows,
        labels=task.labels,
        pair_counts=(len(task.must_link), len(task.cannot_link), 0),
        validation=validation,
        source=config.data.table.name,
        warnings=task.warnings,
        column_warnings=task.column_warnings,
        command=shlex.join(["edml", *config.argv]),
        format_warning=translate_parameters,
    )
    return run, correct_batches(result, data.features, data.batches, emit_warnings=False)
