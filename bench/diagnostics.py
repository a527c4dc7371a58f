"""Evaluate GuidedClustering's cluster counts, suggestions, suspects, calibration and verdicts."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import edml
from scenarios import Task, average_by_scenario, generate_tasks, make_parser


def measure_auto_cluster_count(options: argparse.Namespace) -> None:
    """Compare the ARI with n_clusters="auto" to the ARI with the true number of classes."""
    runs = pd.DataFrame(
        {
            "scenario": task.scenario,
            "table": task.table,
            "known_k": task.score(task.fit().labels_),
            "auto": task.score(task.fit("auto").labels_),
        }
        for task in generate_tasks(options)
    )
    means = average_by_scenario(runs)
    means.loc["mean"] = means.mean()
    print(means.assign(loss=means.known_k - means.auto).round(3).to_string())


def measure_suggestions(options: argparse.Namespace) -> None:
    """Compare five rounds of active learning with random sampling, from 2 labels per class.

    Each round adds 2 rows per class, and at least 10. Only held-out rows are scored, so that
    querying the hard rows does not remove them from the test set.
    """
    runs = []
    for task in generate_tasks(options, ["few_labels"]):
        order = np.random.default_rng(task.seed).permutation(len(task.X))
        pool, test = np.split(order, [len(order) * 2 // 3])
        X, truth = task.X[pool], task.truth[pool]
        initial_rows = np.concatenate([np.flatnonzero(truth == c)[:2] for c in np.unique(truth)])
        queried_rows, batch_size = initial_rows, max(10, 2 * task.n_classes)
        for _ in range(5):
            queried_rows = np.append(
                queried_rows,
                _fit_with_labeled_rows(task, X, truth, queried_rows).suggest_rows(batch_size),
            )
        random_rows = np.append(initial_rows, np.setdiff1d(np.arange(len(X)), initial_rows))
        labeled_rows = {"suggested": queried_rows} | {
            f"random {factor}x": random_rows[: round(factor * len(queried_rows))]
            for factor in (1, 1.5, 2)
        }
        predictions = {
            name: _fit_with_labeled_rows(task, X, truth, rows).predict(task.X[test])
            for name, rows in labeled_rows.items()
        }
        scores = {
            name: adjusted_rand_score(task.truth[test], labels)
            for name, labels in predictions.items()
        }
        runs.append({"table": task.table, **scores})
    _print_table_means(pd.DataFrame(runs))


def measure_suspects(options: argparse.Namespace) -> None:
    """Measure the fraction of the top suspects that are flipped labels, with 10% flipped."""
    runs = []
    for task in generate_tasks(options, ["few_labels"]):
        assert task.y is not None
        rng, y = np.random.default_rng(task.seed), task.y.copy()
        flipped = rng.choice(np.flatnonzero(y >= 0), round(0.1 * (y >= 0).sum()), replace=False)
        y[flipped] = (y[flipped] + rng.integers(1, task.n_classes, len(flipped))) % task.n_classes
        noisy = replace(task, y=y).fit()
        top_suspects = [suspect.rows[0] for suspect in noisy.suspects_[: len(flipped)]]
        runs.append(
            {
                "table": task.table,
                "clean ARI": task.score(task.fit().labels_),
                "flipped ARI": task.score(noisy.labels_),
                "recall": np.isin(flipped, top_suspects).mean(),
            }
        )
    means = _print_table_means(pd.DataFrame(runs))
    recall = means.recall[means["clean ARI"] > 0.8]
    print(f"where clean ARI is above 0.8: mean {recall.mean():.2f}, minimum {recall.min():.2f}")


def measure_calibration(options: argparse.Namespace) -> None:
    """Measure confidence, accuracy and expected calibration error (10 bins) on unsupervised rows.

    Each cluster is mapped to its majority class.
    """
    runs = []
    for task in generate_tasks(options):
        probabilities = task.fit().predict_proba(task.X)[task.unsupervised_mask]
        clusters, truth = probabilities.argmax(1), task.truth[task.unsupervised_mask]
        majority = pd.crosstab(clusters, truth).idxmax(axis=1)
        is_correct, confidence = majority[clusters].to_numpy() == truth, probabilities.max(1)
        bin_errors = np.bincount(
            np.minimum(confidence * 10, 9).astype(int), confidence - is_correct
        )
        runs.append(
            {
                "scenario": task.scenario,
                "table": task.table,
                "confidence": confidence.mean(),
                "accuracy": is_correct.mean(),
                "error": np.abs(bin_errors).sum() / len(is_correct),
            }
        )
    print(average_by_scenario(pd.DataFrame(runs)).round(3).to_string())


def measure_verdicts(options: argparse.Namespace) -> None:
    """Count the verdicts of `validate` for true labels and for shuffled labels."""
    runs = []
    for task in generate_tasks(options, ["few_labels"]):
        assert task.y is not None
        shuffled = task.y.copy()
        shuffled[task.y >= 0] = np.random.default_rng(task.seed).permutation(task.y[task.y >= 0])
        model = edml.GuidedClustering(task.n_classes, random_state=task.seed)
        for labels, y in (("true", task.y), ("shuffled", shuffled)):
            runs.append((labels, model.validate(task.X, y).verdict))
    print(pd.DataFrame(runs, columns=["labels", "verdict"]).value_counts().unstack(fill_value=0))


def _fit_with_labeled_rows(
    task: Task, X: np.ndarray, truth: np.ndarray, rows: np.ndarray
) -> edml.GuidedClustering:
    y = np.full(len(X), -1)
    y[rows] = truth[rows]
    return replace(task, X=X, y=y).fit()


def _print_table_means(runs: pd.DataFrame) -> pd.DataFrame:
    means = runs.groupby("table").mean()
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(3).to_string())
    return means


def main() -> None:
    """Run the selected checks."""
    checks = {
        "auto": measure_auto_cluster_count,
        "suggestions": measure_suggestions,
        "suspects": measure_suspects,
        "calibration": measure_calibration,
        "verdicts": measure_verdicts,
    }
    parser = make_parser(__doc__)
    parser.add_argument("--checks", nargs="+", default=list(checks), choices=checks)
    options = parser.parse_args()
    for name in options.checks:
        print(f"\n{name}: {(checks[name].__doc__ or '').splitlines()[0]}", flush=True)
        checks[name](options)


if __name__ == "__main__":
    main()
