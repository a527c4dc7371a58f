"""Measure the stability and the novelty detection of a default fit."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from tasks import fit_guided, generate_tasks, load_datasets, make_parser, make_rng, select_rows


def measure_stability(task):
    """Return the ARI between a fit and refits with one extra label and with shuffled rows."""
    rng = make_rng(task.name, task.scenario, "steady")
    order, extended_labels = rng.permutation(len(task.y)), task.y.copy()
    row = rng.choice(np.flatnonzero(task.y < 0))
    extended_labels[row] = task.truth[row]
    baseline = fit_guided(task.X, task.y).labels_
    shuffled = fit_guided(select_rows(task.X, order), task.y[order]).labels_
    return {
        "extra label": adjusted_rand_score(baseline, fit_guided(task.X, extended_labels).labels_),
        "shuffled": adjusted_rand_score(baseline[order], shuffled),
    }


def measure_novelty_detection(name, X, truth):
    """Hold out a quarter of the classes. Return the novelty ROC AUC and the true negative rate."""
    rng, n_classes = make_rng(name, "novelty"), truth.max() + 1
    unseen = np.isin(truth, rng.permutation(n_classes)[: n_classes // 4])
    is_training = ~unseen & (rng.rand(len(truth)) < 0.7)
    y = np.full(is_training.sum(), -1)
    for label in np.unique(truth[is_training]):
        y[rng.permutation(np.flatnonzero(truth[is_training] == label))[:10]] = label
    model, X_test = fit_guided(select_rows(X, is_training), y), select_rows(X, ~is_training)
    return {
        "novelty AUC": roc_auc_score(unseen[~is_training], -model.score_samples(X_test)),
        "true negative rate": 1 - model.is_unfamiliar(X_test)[~unseen[~is_training]].mean(),
    }


def main():
    parser = make_parser(__doc__)
    parser.set_defaults(seeds=[0], scenarios=["handful", "half_known"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = [{"name": task.name, **measure_stability(task)} for task in generate_tasks(options)]
    for name, X, truth in load_datasets(options):
        if truth.max() >= 7:
            rows.append({"name": name, **measure_novelty_detection(name, X, truth)})
    runs = pd.DataFrame(rows).set_index("name")
    print(
        runs.groupby("name").mean().round(3).to_string(),
        runs.mean().round(3).to_string(),
        sep="\n\n",
    )


if __name__ == "__main__":
    main()
