"""A default fit and its validation on real data, against EVoC and Leiden, on two threads."""

import sys
from argparse import Namespace
from pathlib import Path

import evoc
import faiss
import igraph
import numba
import numpy as np
from common import format_duration, format_ratio, measure_min_times
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import edml

N_THREADS, N_NEIGHBORS = 2, 15
SCENARIOS = ("handful", "few_each", "half_known", "no_labels")


def reduce_dimensions(task):
    """Return the features, reduced to at most 50 dimensions by PCA unless they are text vectors."""
    if task.X.shape[1] <= 50 or task.name.startswith("text_"):
        return task.X
    return np.ascontiguousarray(PCA(50, random_state=0).fit_transform(task.X))


def run_leiden(X):
    neighbors = faiss.knn(X, X, N_NEIGHBORS)[1]
    edges = np.c_[np.repeat(np.arange(len(X)), N_NEIGHBORS), neighbors.ravel()]
    igraph.Graph(len(X), edges).simplify().community_leiden("modularity", n_iterations=2)


def measure_peer_times(task, n_threads):
    """Return the times of EVoC and Leiden."""
    numba.set_num_threads(n_threads)
    with threadpool_limits(n_threads):
        return measure_min_times(
            lambda: evoc.EVoC().fit(reduce_dimensions(task)),
            lambda: run_leiden(reduce_dimensions(task)),
        )


def measure_times(tasks):
    """Return the mean times of a fit, EVoC, Leiden, a labelled fit and its validation."""
    model, first_task = edml.GuidedClustering(random_state=0, n_jobs=N_THREADS), tasks[0]
    # The peers' thread pools can contend with each other, so one thread is also tried.
    peer_times = np.minimum(
        *(measure_peer_times(first_task, n_threads) for n_threads in (1, N_THREADS))
    )
    fit_times = [
        measure_min_times(lambda task=task: model.fit(task.X, task.y), seconds=0.5)[0]
        for task in tasks
    ]
    labeled_fits = [
        (seconds, task) for seconds, task in zip(fit_times, tasks, strict=True) if task.y.max() >= 0
    ]
    validation_times = []
    for _, task in labeled_fits:
        model.fit(task.X, task.y)  # `validate` reuses the folds of the last fit.
        validation_times += measure_min_times(lambda t=task: model.validate(t.X, t.y), seconds=0)
    return np.array(
        [
            np.mean(fit_times),
            *peer_times,
            np.mean([seconds for seconds, _ in labeled_fits]),
            np.mean(validation_times),
        ]
    )


def make_row(
    name, edml_seconds, evoc_seconds, leiden_seconds, labeled_fit_seconds, validation_seconds
):
    return {
        "Data": name,
        "edml": format_duration(edml_seconds),
        "EVoC": format_duration(evoc_seconds),
        "faiss and Leiden": format_duration(leiden_seconds),
        "Ratio": format_ratio(min(evoc_seconds, leiden_seconds), edml_seconds),
        "`validate`, in fits": f"{validation_seconds / labeled_fit_seconds:.1f}",
    }


def measure_rows(options):
    if not options.field:
        return
    sys.path.append(str(Path(__file__).parents[1] / "field"))
    from tasks import generate_tasks, load_datasets

    # Warm-up, for JIT compilation.
    evoc.EVoC().fit(np.random.default_rng(0).random((2000, 20), np.float32))
    task_options = Namespace(data=options.field, names=None, scenarios=SCENARIOS, seeds=[0])
    names = [name for name, _, _ in load_datasets(task_options) if not name.startswith("table_")]
    total_times = 0
    for name in names:
        task_options.names = [name]
        dataset_tasks = list(generate_tasks(task_options))
        mean_times = measure_times(dataset_tasks)
        total_times += mean_times
        yield make_row("{}, {:,} x {:,}".format(name, *dataset_tasks[0].X.shape), *mean_times)
    yield make_row("All", *total_times)
