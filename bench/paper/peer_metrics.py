"""Fit ITML and LMNN in metric-learn's environment. Reads and writes pickles on stdin and stdout."""

import pickle
import sys

import metric_learn
import numpy as np


def fit_factors(Z, y, max_iter):
    Z, y = np.array(Z), np.array(y)
    class_sizes = np.bincount(y)
    has_class_neighbor = class_sizes[y] > 1
    n_neighbors = int(min(3, class_sizes[class_sizes > 1].min() - 1))
    itml = metric_learn.ITML_Supervised(max_iter=max_iter, random_state=0)
    # LMNN converges too slowly at its default learn_rate of 1e-7, and halves an excessive rate.
    lmnn = metric_learn.LMNN(
        n_neighbors=n_neighbors, learn_rate=1e-3, max_iter=max_iter, random_state=0
    )
    # ITML rejects a pair of identical rows.
    distinct = np.unique(Z, axis=0, return_index=True)[1]
    return {
        "ITML": itml.fit(Z[distinct], y[distinct]).components_.tolist(),
        "LMNN": lmnn.fit(Z[has_class_neighbor], y[has_class_neighbor]).components_.tolist(),
    }


if __name__ == "__main__":
    pickle.dump(fit_factors(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
