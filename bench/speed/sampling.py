"""The ARI lost to subsampling: the default sample size against all rows."""

import numpy as np
from common import load_standardized_table, make_mixture, sample_labels
from sklearn.metrics import adjusted_rand_score

import edml

SEEDS = range(3)


def compare_sample_sizes(table_name, X, classes, learner_name):
    def compute_mean_ari(sample_size):
        scores = []
        for seed in SEEDS:
            y = sample_labels(classes, 500, seed)
            model = getattr(edml, learner_name)(classes.max() + 1, random_state=seed)
            if sample_size and learner_name == "GuidedClustering":
                model._sample_size = sample_size
            elif sample_size:
                model.sample_size = sample_size
            scores.append(adjusted_rand_score(classes[y < 0], model.fit_predict(X, y)[y < 0]))
        return np.mean(scores)

    sample_ari, full_ari = compute_mean_ari(None), compute_mean_ari(len(X))
    return {
        "Learner": f"`{learner_name}`",
        "Rows": f"{table_name}, {len(X):,} x {X.shape[1]}",
        "Sample": f"{sample_ari:.3f}",
        "All rows": f"{full_ari:.3f}",
        "Cost": f"{full_ari - sample_ari:+.3f}",
    }


def measure_rows(options):
    yield compare_sample_sizes("mixture", *make_mixture(100_000, 10, 6), "GuidedClustering")
    for learner_name in ("EDML", "KernelEDML"):
        yield compare_sample_sizes("mixture", *make_mixture(20_000, 10, 6), learner_name)
        if options.data:
            yield compare_sample_sizes(
                "pendigits", *load_standardized_table(options.data, "pendigits"), learner_name
            )
