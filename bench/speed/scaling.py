"""Time and memory of each default fit by row count, and the speed-up from a second thread."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from common import format_duration, make_mixture, sample_labels

import edml

ESTIMATORS = (
    "GuidedClustering",
    "EDML",
    "KernelEDML",
    "DirectedKMeans",
    "KMeans",
    "KernelKMeans",
    "SOM",
)
ROW_COUNTS = (10_000, 100_000, 1_000_000)


def read_memory_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure_fit(name, n_rows, n_jobs):
    """Return the seconds of one fit, and the peak increase in resident memory in bytes."""
    X, classes = make_mixture(n_rows, 16, 10, float)
    y = sample_labels(classes, 1000)
    parameters = {} if name == "SOM" else {"random_state": 0}
    parameters |= {"n_clusters": 10} if name in ("KMeans", "KernelKMeans") else {}
    model = getattr(edml, name)(n_jobs=n_jobs, **parameters)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak RSS (VmHWM) on Linux.
    initial_rss, start = read_memory_bytes("VmRSS"), time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start, read_memory_bytes("VmHWM") - initial_rss


def measure_fit_in_subprocess(*arguments):
    """Run `measure_fit` in a new process, whose allocator retains no memory from other fits."""
    command = [sys.executable, __file__, json.dumps(arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def measure_rows(options):
    for name in ESTIMATORS:
        costs = [measure_fit_in_subprocess(name, n_rows, 1) for n_rows in ROW_COUNTS]
        two_thread_seconds = measure_fit_in_subprocess(name, ROW_COUNTS[-1], 2)[0]
        yield {
            "Estimator": f"`{name}`",
            **{
                f"{n_rows:,} rows": f"{format_duration(seconds)}, {peak_bytes / 1e6:.0f} MB"
                for n_rows, (seconds, peak_bytes) in zip(ROW_COUNTS, costs, strict=True)
            },
            "Two threads": f"{costs[-1][0] / two_thread_seconds:.2f}x",
        }


if __name__ == "__main__":
    print(json.dumps(measure_fit(*json.loads(sys.argv[1]))))
