"""Time metric-learn followed by k-means. This script runs in metric-learn's environment."""

import pickle
import signal
import sys
import time
import warnings

import metric_learn
import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

TIMEOUT_SECONDS = 20


def raise_timeout(*_):
    raise TimeoutError


def time_learner(learner, Z, y, k):
    """Return the elapsed seconds, even after an error or a timeout, which favours the peer."""
    start = time.perf_counter()
    signal.alarm(TIMEOUT_SECONDS)
    try:
        Z = learner.fit(Z[y >= 0], y[y >= 0]).transform(Z)
        means = np.array([Z[y == label].mean(0) for label in np.unique(y[y >= 0])])
        (KMeans(k, init=means, n_init=1) if len(means) == k else KMeans(k, n_init=10)).fit(Z)
    except (TimeoutError, ValueError):
        pass
    signal.alarm(0)
    return time.perf_counter() - start


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, raise_timeout)
    X, y, k = pickle.load(sys.stdin.buffer)
    X, y = np.array(X), np.array(y)
    Z = scale(X[:, X.std(0) > 0])
    n_neighbors = int(min(3, np.unique(y[y >= 0], return_counts=True)[1].min() - 1))
    learners = (
        metric_learn.LMNN(n_neighbors=n_neighbors, random_state=0),
        metric_learn.ITML_Supervised(random_state=0),
    )
    print(*(time_learner(learner, Z, y, k) for learner in learners))
