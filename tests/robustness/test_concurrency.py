"""Bit-identical results across runs, thread counts and processes; fork and thread safety."""

import os
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest

from samples import (
    SMALL_BUDGETS,
    make_blobs,
    make_learner,
    make_pair_constraints,
    make_partial_labels,
    parametrize_learners,
    run_python,
)


def hash_fit_outputs(name, n_jobs, n_rows=2600, n_columns=24):
    X, truth = make_blobs(n_rows, n_columns, 5, cluster_std=3)
    model = make_learner(name, n_jobs=n_jobs).fit(
        X, make_partial_labels(truth), **make_pair_constraints(truth)
    )
    outputs = model.labels_, model.metric_, model.predict_proba(X)
    return sha256(b"".join(output.tobytes() for output in outputs)).hexdigest()


@parametrize_learners
@pytest.mark.parametrize("shape", [(2600, 24), (300, 260)])
def test_fit_is_bit_identical_across_thread_counts(name, shape):
    assert len({hash_fit_outputs(name, n_jobs, *shape) for n_jobs in (1, 2, 3)}) == 1


def test_fit_is_bit_identical_in_a_subprocess_and_after_fork():
    process = run_python("""
        import os, signal
        from robustness.test_concurrency import SMALL_BUDGETS, hash_fit_outputs

        print(*(hash_fit_outputs(name, 2) for name in SMALL_BUDGETS), flush=True)
        if os.fork() == 0:
            signal.alarm(120)
            print(*(hash_fit_outputs(name, 2) for name in SMALL_BUDGETS), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert process.stdout.split() == 2 * [hash_fit_outputs(name, 1) for name in SMALL_BUDGETS]


@parametrize_learners
def test_fit_and_predict_are_thread_safe(name):
    X, truth = make_blobs(600, cluster_std=3)
    y, tiled_rows = make_partial_labels(truth), np.tile(X, (20, 1))
    shared_model = make_learner(name, n_jobs=2).fit(X, y)
    expected = shared_model.predict_proba(tiled_rows)
    with ThreadPoolExecutor(4) as pool:
        fit_futures = [pool.submit(make_learner(name, n_jobs=2).fit, X, y) for _ in range(3)]
        prediction_futures = [pool.submit(shared_model.predict_proba, tiled_rows) for _ in range(8)]
    assert all(
        np.array_equal(future.result().metric_, shared_model.metric_) for future in fit_futures
    )
    assert all(np.array_equal(future.result(), expected) for future in prediction_futures)


def get_worker_affinity_sizes(setup="pass", n_jobs=None, **environment):
    """Return the size of the CPU affinity mask of each thread that a fit starts.

    The fit bypasses the estimators, so that scikit-learn is not loaded.
    """
    script = f"""
        import os, sys, time
        import numpy as np, threadpoolctl
        from edml._utils.validation import make_execution_context
        from edml.fitting.fit_unsupervised import fit_unsupervised
        from edml.fitting.parameters import KMeansParameters

        {setup}
        initial_threads = set(os.listdir("/proc/self/task"))
        X = np.arange(2e5).reshape(-1, 2)
        fit_unsupervised(KMeansParameters(3, random_state=0), X, make_execution_context({n_jobs}))
        assert "sklearn" not in sys.modules
        time.sleep(0.2)
        for thread in set(os.listdir("/proc/self/task")) - initial_threads:
            print(len(os.sched_getaffinity(int(thread))))
    """
    return [int(size) for size in run_python(script, **environment).stdout.split()]


requires_affinity = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity"), reason="needs affinity masks"
)


@requires_affinity
@pytest.mark.parametrize(
    "limit_statement",
    [
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "threadpoolctl.threadpool_limits(1)",
    ],
)
def test_default_thread_count_respects_affinity_and_threadpoolctl(limit_statement):
    assert get_worker_affinity_sizes(limit_statement, OMP_NUM_THREADS="8") == []


@requires_affinity
def test_workers_do_not_inherit_the_openmp_affinity_of_the_caller():
    assert get_worker_affinity_sizes(n_jobs=3, OMP_PROC_BIND="true") == 2 * [
        len(os.sched_getaffinity(0))
    ]
