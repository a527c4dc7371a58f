"""Default GuidedClustering against metric learning and k-means baselines, on one thread."""

import os
import pickle
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
from common import make_comparison_row, make_mixture, measure_min_times, sample_labels
from sklearn.cluster import KMeans

import edml

SCRIPT_DIRECTORY = Path(__file__).parent


def compare_with_metric_learn(options):
    sys.path.append(str(SCRIPT_DIRECTORY.parent))
    from scenarios import generate_tasks

    seconds = []
    task_options = Namespace(data=options.data, names=None, seeds=[0])
    for task in generate_tasks(task_options, ["few_labels", "decoy", "new_classes"]):
        process = subprocess.run(
            [options.peer_python, SCRIPT_DIRECTORY / "peer_learners.py"],
            input=pickle.dumps((task.X.tolist(), task.y.tolist(), task.n_classes)),
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            check=True,
        )
        seconds.append(
            [*measure_min_times(task.fit, seconds=0), *map(float, process.stdout.split())]
        )
    edml_seconds, lmnn_seconds, itml_seconds = np.sum(seconds, axis=0)
    task_name = f"{len(seconds)} tasks with labels"
    yield make_comparison_row(task_name, edml_seconds, "LMNN, then k-means", lmnn_seconds)
    yield make_comparison_row(task_name, edml_seconds, "ITML, then k-means", itml_seconds)


def measure_rows(options):
    if options.data and options.peer_python:
        yield from compare_with_metric_learn(options)
    X, classes = make_mixture(1_000_000, 16, 10, float)
    y = sample_labels(classes, 1000)
    edml_seconds, peer_seconds = measure_min_times(
        lambda: edml.GuidedClustering(random_state=0, n_jobs=1).fit(X, y),
        lambda: KMeans(10, n_init=10, random_state=0).fit(X),
    )
    yield make_comparison_row(
        "1,000,000 x 16, 1,000 labels", edml_seconds, "`KMeans(n_init=10)`", peer_seconds
    )
