"""Latency of stopping a fit by Ctrl-C or its time limit, and thread speed-up under CPU load."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from common import format_duration, make_mixture, sample_labels
from scaling import ESTIMATORS

import edml

SHAPES = ((1_000, 20_000, 10), (1_000, 20_000, 200), (50_000, 32, 500), (8_000, 768, 300))
STOP_TIMES = (0.02, 0.1, 0.3, 0.8, 2, 5)


def make_estimator(name, k, **options):
    if name == "SOM":
        side = max(10, round(k**0.5))
        return edml.SOM((side, side), **options)
    return getattr(edml, name)(n_clusters=k, random_state=0, **options)


def make_task(n_rows, n_columns, k):
    X, classes = make_mixture(n_rows, n_columns, k)
    return X, sample_labels(classes, max(200, 4 * k))


def measure_interrupt_latency(model, X, y, stop_time):
    """Return the latency in CPU seconds, or None if the fit finished before `stop_time`."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, stop_time)
    try:
        model.fit(X, y)
        signal.setitimer(signal.ITIMER_PROF, 0)
    except KeyboardInterrupt:
        return max(time.process_time() - start - stop_time, 0)
    return None


def measure_time_limit_latency(model, X, y, stop_time):
    start = time.perf_counter()
    model.set_params(time_limit=stop_time).fit(X, y)
    return max(time.perf_counter() - start - stop_time, 0)


def measure_max_latency(name, k, X, y):
    latencies = []
    for stop_time in STOP_TIMES:
        model = make_estimator(name, k, n_jobs=1)
        latency = measure_interrupt_latency(model, X, y, stop_time)
        if latency is None:
            break
        latencies.append(latency)
        if "time_limit" in model.get_params():
            latencies.append(measure_time_limit_latency(model, X, y, stop_time))
    return format_duration(max(latencies)) if latencies else ""


@contextmanager
def occupy_cores(n_busy_cores):
    processes = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(n_busy_cores)
    ]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def measure_thread_speedup(name, X, y, n_cores):
    serial, parallel = (make_estimator(name, 10, n_jobs=n_jobs) for n_jobs in (1, n_cores))

    def measure_seconds_per_fit(model):
        # A short fit can run within one scheduler time slice, so many fits are timed together.
        start, n_fits = time.perf_counter(), 0
        while time.perf_counter() - start < 0.5:
            model.fit(X, y)
            n_fits += 1
        return (time.perf_counter() - start) / n_fits

    serial_times, parallel_times = zip(
        *((measure_seconds_per_fit(serial), measure_seconds_per_fit(parallel)) for _ in range(2)),
        strict=True,
    )
    return f"{sum(serial_times) / sum(parallel_times):.2f}x"


def measure_rows(options):
    tasks = [make_task(*shape) for shape in SHAPES]
    n_cores, small_task = os.cpu_count(), make_task(10_000, 16, 10)
    for name in ESTIMATORS:
        row = {"Estimator": f"`{name}`"}
        for (n_rows, n_columns, k), (X, y) in zip(SHAPES, tasks, strict=True):
            row[f"{n_rows:,} x {n_columns:,}, k = {k}"] = measure_max_latency(name, k, X, y)
        for title, n_busy_cores in (("quiet", 0), ("one core busy", 1), ("all busy", n_cores)):
            with occupy_cores(n_busy_cores):
                row[f"Threads, {title}"] = measure_thread_speedup(name, *small_task, n_cores)
        yield row
