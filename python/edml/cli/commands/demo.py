"""`edml demo`: cluster a real data set from a few of its labels, and score the unlabelled rows."""

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from ...io.table import Table
from ..config import Config
from ..output.results import check_outputs, print_completion
from ..output.terminal import print_stderr
from .cluster import cluster_table

_LABELS_PER_DIGIT = 10


def run_command(config: Config) -> None:
    """Cluster the digits, and compare the held-out adjusted Rand index with that of k-means."""
    check_outputs(config)
    digits = load_digits()
    true_labels, rng = digits.target, np.random.default_rng(config.fit.seed)
    is_held_out = np.ones(len(true_labels), dtype=bool)
    for digit in digits.target_names:
        is_held_out[
            rng.choice(np.flatnonzero(true_labels == digit), _LABELS_PER_DIGIT, replace=False)
        ] = False
    labels = pl.Series(config.data.label, true_labels).scatter(np.flatnonzero(is_held_out), None)
    frame = pl.from_numpy(digits.data.astype(int), digits.feature_names).hstack([labels])
    print_stderr(
        f"Clustering {len(true_labels):,} handwritten digits "
        "(UCI data by E. Alpaydin and C. Kaynak), "
        f"with all but {(~is_held_out).sum()} labels hidden.",
        "",
    )
    run, summary = cluster_table(Table(frame, frame.columns), config)

    kmeans = KMeans(len(digits.target_names), n_init=10, random_state=config.fit.seed).fit(
        digits.data
    )
    edml_ari = adjusted_rand_score(true_labels[is_held_out], run.clusters[is_held_out])
    kmeans_ari = adjusted_rand_score(true_labels[is_held_out], kmeans.labels_[is_held_out])
    if not config.results.json:
        print(
            f"\nAdjusted Rand index (ARI) on the {is_held_out.sum():,} hidden rows; 1 is perfect:"
        )
        print(f"  edml           {edml_ari:.3f}\n  plain k-means  {kmeans_ari:.3f}", flush=True)
    print_completion(config, summary | {"ari": edml_ari, "kmeans_ari": kmeans_ari})
