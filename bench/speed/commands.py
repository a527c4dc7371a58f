"""CLI commands against a Polars script that reads and writes the same file, on two threads."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import format_duration, format_ratio, make_mixture, measure_min_times, sample_labels

# (n_rows, n_columns, n_clusters, n_labels)
SMALL, LONG = (400, 8, 4, 40), (1_000_000, 16, 10, 1000)
WIDE, MANY_CLUSTERS = (5000, 1536, 20, 500), (50_000, 32, 500, 2500)
TEXT_ROWS, TEXT_COLUMNS = 2000, (300, 3000)
LARGE_BYTES = 1e9

CLUSTER_COMMAND = "cluster in.csv --label label -o out.csv"
PREDICT_COMMAND = "predict model in.csv -o out.csv"
IMPORT_BASELINE = "importing NumPy and Polars", "import numpy, polars"
COPY_BASELINE = (
    "Polars's read and write",
    "import polars; polars.read_csv('in.csv').write_csv('out.csv')",
)

# A child inherits its parent's peak RSS, so a small intermediate process starts the command.
PEAK_RSS_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_python(directory, *arguments):
    environment = {**os.environ, "OMP_NUM_THREADS": "2", "POLARS_MAX_THREADS": "2"}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, check=True
    ).stdout


def compare_command(directory, description, command, command_line, peer=COPY_BASELINE):
    functions = (
        partial(run_python, directory, "-m", "edml", *command_line.split()),
        partial(run_python, directory, "-c", peer[1]),
    )
    edml_seconds, peer_seconds = measure_min_times(*functions, seconds=10, max_rounds=5)
    return make_row(
        description,
        command,
        format_duration(edml_seconds),
        f"{format_duration(peer_seconds)}, {peer[0]}",
        format_ratio(edml_seconds, peer_seconds),
    )


def make_row(*cells):
    return dict(zip(("CSV", "Command", "edml", "Beside", "edml takes"), cells, strict=True))


def make_numeric_table(n_rows, n_columns, n_clusters, n_labels):
    X, classes = make_mixture(n_rows, n_columns, n_clusters, np.float64)
    labels = pl.Series("label", sample_labels(classes, n_labels)).replace(-1, None)
    return pl.from_numpy(X, orient="row").with_columns(labels)


def write_numeric_csv(directory, shape, **csv_options):
    make_numeric_table(*shape).write_csv(directory / "in.csv", float_precision=5, **csv_options)
    return f"{shape[0]:,} x {shape[1]:,}"


def measure_times(directory):
    for shape, peer in (SMALL, IMPORT_BASELINE), (LONG, COPY_BASELINE), (WIDE, COPY_BASELINE):
        description = write_numeric_csv(directory, shape)
        yield compare_command(
            directory, description, "`cluster`", f"{CLUSTER_COMMAND} --save model", peer
        )
        yield compare_command(directory, description, "`predict`", PREDICT_COMMAND, peer)
    description = write_numeric_csv(directory, LONG, quote_style="always")
    yield compare_command(directory, f"{description}, quoted", "`cluster`", CLUSTER_COMMAND)
    description, k_option = write_numeric_csv(directory, MANY_CLUSTERS), f"-k {MANY_CLUSTERS[2]}"
    for options in k_option, f"{k_option} --report page.html":
        yield compare_command(
            directory, description, f"`cluster {options}`", f"{CLUSTER_COMMAND} {options}"
        )
    for n_columns in TEXT_COLUMNS:
        codes = np.random.default_rng(0).integers(5, size=(n_columns, TEXT_ROWS))
        words = pl.Series(["red", "green", "blue", "amber", "teal"])
        columns = {
            f"q{index}": (words + f" {index}")[column_codes]
            for index, column_codes in enumerate(codes)
        }
        pl.DataFrame(columns).write_csv(directory / "in.csv")
        description = f"{TEXT_ROWS:,} x {n_columns:,}, words"
        yield compare_command(directory, description, "`cluster`", "cluster in.csv -o out.csv")


def measure_memory(directory):
    table, path = make_numeric_table(*LONG), directory / "in.csv"
    with path.open("wb") as file:
        while (file_bytes := file.tell()) < LARGE_BYTES:
            table.write_csv(file, float_precision=5, include_header=not file_bytes)
    max_rss = run_python(
        directory, "-c", PEAK_RSS_SCRIPT, sys.executable, "-m", "edml", *CLUSTER_COMMAND.split()
    )
    peak_bytes = int(max_rss) * (1 if sys.platform == "darwin" else 1024)
    peak_size, file_size = (f"{n_bytes / 1e9:.2f} GB" for n_bytes in (peak_bytes, file_bytes))
    ratio = format_ratio(peak_bytes, file_bytes)
    return make_row(file_size, "`cluster`, peak memory", peak_size, f"{file_size}, the file", ratio)


def measure_rows(options):
    with TemporaryDirectory() as name:
        yield from measure_times(Path(name))
        yield measure_memory(Path(name))
