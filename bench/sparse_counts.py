"""Time and memory of a fit on a large sparse count matrix, against scanpy's standard pipeline.

    python bench/sparse_counts.py [--peer PYTHON] [--rows N] [--columns N] [--density 0.03]

PYTHON is an interpreter that has scanpy and igraph. Each method runs in a separate process.
scanpy's time excludes normalisation and JIT compilation. edml's time includes normalisation.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse

N_CELL_TYPES, LABELED_FRACTION = 20, 0.002


def simulate_counts(n_rows, n_columns, density):
    """Return counts and classes for cell types of unequal size, each with upregulated genes."""
    rng = np.random.default_rng(0)
    type_weights = 1 / np.arange(2, N_CELL_TYPES + 2)
    truth = rng.choice(N_CELL_TYPES, n_rows, p=type_weights / type_weights.sum())
    rates = rng.lognormal(0, 1.5, n_columns) * np.where(
        rng.random((N_CELL_TYPES, n_columns)) < 0.02, 4, 1
    )
    rates /= rates.sum(axis=1, keepdims=True)
    depths = rng.lognormal(0, 0.4, n_rows)
    scale = density * n_columns
    for _ in range(10):  # Fixed-point iteration for the sequencing depth that gives this density.
        scale *= density / -np.expm1(-scale * np.outer(depths[:300], rates[0])).mean()
    blocks = []
    for cell_type, rate in enumerate(rates):
        totals = rng.poisson(scale * depths[truth == cell_type])
        genes = rng.choice(n_columns, totals.sum(), p=rate).astype(np.int32)
        indptr = np.r_[0, totals.cumsum()].astype(np.int32)
        ones = np.ones(len(genes), np.float32)
        blocks.append(scipy.sparse.csr_matrix((ones, genes, indptr), (len(totals), n_columns)))
        blocks[-1].sum_duplicates()
    row_order = np.argsort(np.argsort(truth, kind="stable"))
    return scipy.sparse.vstack(blocks, "csr")[row_order], truth


def run_edml(X, y):
    import edml

    warnings.filterwarnings("ignore", ".* got no labels")
    model, start = edml.GuidedClustering(random_state=0), read_clocks()
    return model.fit(X, y).labels_, read_clocks() - start


def run_scanpy(X, _):
    import scanpy as sc

    def cluster_counts(counts):
        cells = sc.AnnData(counts)
        sc.pp.normalize_total(cells)
        sc.pp.log1p(cells)
        start = read_clocks()
        sc.pp.pca(cells, n_comps=50)
        sc.pp.neighbors(cells)
        sc.tl.leiden(cells, flavor="igraph", n_iterations=2, directed=False)
        return cells.obs["leiden"].cat.codes.to_numpy(), read_clocks() - start

    cluster_counts(X[:10_000].copy())  # Enough rows to JIT-compile the approximate k-NN search.
    return cluster_counts(X)


def read_clocks():
    return np.array([time.perf_counter(), time.process_time()])


def measure_method(method, directory):
    from sklearn.metrics import adjusted_rand_score

    X, truth = scipy.sparse.load_npz(directory / "X.npz"), np.load(directory / "truth.npy")
    y = np.where(np.random.default_rng(1).random(len(truth)) < LABELED_FRACTION, truth, -1)
    matrix_bytes = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    run = run_scanpy if method == "scanpy" else run_edml
    clusters, (seconds, cpu_seconds) = run(X, y if method == "edml" else None)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    results = {
        "seconds": seconds,
        "CPU seconds": cpu_seconds,
        "matrix MB": matrix_bytes / 1e6,
        "process peak / matrix": peak_bytes / matrix_bytes,
        "ARI": adjusted_rand_score(truth, clusters),
    }
    print(f"{method:16}", json.dumps({name: round(value, 2) for name, value in results.items()}))


def write_counts(options):
    X, truth = simulate_counts(options.rows, options.columns, options.density)
    scipy.sparse.save_npz(options.directory / "X.npz", X, compressed=False)
    np.save(options.directory / "truth.npy", truth)
    print(f"{X.shape[0]:,} x {X.shape[1]:,}, {X.nnz / np.prod(X.shape):.1%} non-zero")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=20_000)
    parser.add_argument("--density", type=float, default=0.03)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--directory", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step == "write":
        write_counts(options)
    elif options.step:
        measure_method(options.step, options.directory)
    else:
        # A child inherits its parent's peak RSS, so this process never loads the matrix.
        steps = dict.fromkeys(("write", "edml", "edml, no labels"), sys.executable)
        with tempfile.TemporaryDirectory() as directory:
            for step, python in (
                steps | ({"scanpy": options.peer} if options.peer else {})
            ).items():
                arguments = [*sys.argv[1:], "--step", step, "--directory", directory]
                subprocess.run([python, __file__, *arguments], check=True)


if __name__ == "__main__":
    main()
