"""Time of a default fit by the number of labelled classes and of constraints, on one thread."""

import numpy as np
from common import format_duration, make_mixture, measure_min_times
from sklearn.metrics import adjusted_rand_score

import edml


def measure_fit(task_name, X, classes, **supervision):
    model = edml.GuidedClustering(random_state=0, n_jobs=1)
    (seconds,) = measure_min_times(lambda: model.fit(X, **supervision))
    score = adjusted_rand_score(classes, model.labels_)
    return {"Work": task_name, "Time": format_duration(seconds), "ARI": f"{score:.2f}"}


def measure_rows(options):
    for n_rows, n_classes in (3000, 300), (30_000, 300), (30_000, 3000):
        X, classes = make_mixture(n_rows, 32, n_classes)
        labeled_rows = np.r_[np.unique(classes, return_index=True)[1], np.arange(n_rows // 5)]
        y = np.where(np.isin(np.arange(n_rows), labeled_rows), classes, -1)
        yield measure_fit(f"{n_classes:,} labelled classes in {n_rows:,} x 32", X, classes, y=y)
    X, classes = make_mixture(2000, 16, 10)
    all_pairs = np.random.default_rng(0).permutation(np.c_[np.triu_indices(len(X), 1)])
    for pairs in all_pairs[:20_000], all_pairs[:200_000], all_pairs:
        same_class = classes[pairs[:, 0]] == classes[pairs[:, 1]]
        constraints = {"must_link": pairs[same_class], "cannot_link": pairs[~same_class]}
        yield measure_fit(f"{len(pairs):,} pairs among 2,000 x 16", X, classes, **constraints)
