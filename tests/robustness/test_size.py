"""Peak memory on large inputs, and rejection of oversized inputs before they are copied."""

import sys

import numpy as np
import pytest

import edml
from samples import make_blobs, make_learner, make_partial_labels, parametrize_learners, run_python


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory in use from /proc")
@pytest.mark.parametrize(
    ("n_rows", "model_expression", "max_megabytes"),
    [
        (100_000, "edml.KernelKMeans(3, n_init=3, random_state=0)", 120),
        (60_000, "make_learner('KernelEDML', kernel='rbf')", 60),
        *(
            (700_000, f"make_learner({name!r})", 80)
            for name in ("GuidedClustering", "EDML", "DirectedKMeans")
        ),
    ],
)
def test_peak_memory_of_a_large_fit_is_bounded(n_rows, model_expression, max_megabytes):
    run_python(f"""
        from pathlib import Path
        import edml
        from samples import make_blobs, make_learner, make_partial_labels
        from sklearn.metrics import adjusted_rand_score

        def read_status_megabytes(name):
            status = Path("/proc/self/status").read_text()
            return int(status.split(name + ":")[1].split()[0]) / 1024

        X, truth = make_blobs({n_rows}, 16)
        model, y = {model_expression}, make_partial_labels(truth, 100)
        Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM, the peak RSS.
        initial_rss = read_status_megabytes("VmRSS")
        labels = model.fit_predict(X, y)
        peak_increase = read_status_megabytes("VmHWM") - initial_rss
        assert peak_increase < {max_megabytes}, peak_increase
        assert adjusted_rand_score(truth, labels) > 0.95
    """)


def make_broadcast_array(n_rows, n_columns):
    """Return a zero-stride array, which uses no memory unless it is copied."""
    return np.broadcast_to(np.int8(1), (n_rows, n_columns))


@parametrize_learners
@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        ({}, {"X": make_broadcast_array(2 * 10**9, 100)}),
        ({}, {"X": make_broadcast_array(10**7, 100_001)}),
        ({"n_clusters": 4097}, {"X": np.ones((5000, 1)), "must_link": [(0, 1)]}),
        ({"n_clusters": 10**12}, {"X": np.ones((5, 1)), "must_link": [(0, 1)]}),
        ({}, {"X": np.ones((5000, 1)), "y": np.arange(5000)}),
        ({}, {"X": np.ones((5, 1)), "must_link": make_broadcast_array(10**11, 2)}),
    ],
)
def test_exceeding_a_size_limit_raises_value_error(name, parameters, arguments):
    with pytest.raises(ValueError, match="limit"):
        make_learner(name, **parameters).fit(**arguments)


def test_exceeding_the_metric_dimension_limit_raises_value_error():
    X, truth = make_blobs(12, 17_000)
    with pytest.raises(ValueError, match="limit of 512"):
        edml.EDML(n_components=None).fit(X, truth)
    model = make_learner("EDML").fit(X, make_partial_labels(truth))
    assert model.components_.shape == (10, 17_000)
    with pytest.raises(ValueError, match="limit of 16384"):
        _ = model.metric_
