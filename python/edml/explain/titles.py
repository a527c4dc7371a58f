"""The step that follows every learner's fit: titles for its clusters, and their hierarchy."""

from dataclasses import replace

from ..fitting.encoding import TrainingData
from ..fitting.fit_result import FitResult
from .parents import get_assignments, recut_parents
from .title_selection import compute_fit_titles


def add_titles(result: FitResult, data: TrainingData) -> FitResult:
    """Return `result` with `cluster_titles` and `hierarchy`, from the training rows in `data`."""
    titles = compute_fit_titles(result, data, get_assignments(result), result.cluster_count)
    cluster = result.empty_row_cluster
    if cluster is not None and result.cluster_names[cluster] is None and len(titles) > 1:
        kinds = {encoder.kind for encoder in result.recipe.encoders} if result.recipe else set()
        titles[cluster] = "no text" if kinds == {"text"} else "no data"
    return recut_parents(replace(result, cluster_titles=titles), data, None)
