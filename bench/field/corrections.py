"""Measure a review's stability, its gain in ARI and its followers, under ten additional labels."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from tasks import generate_tasks, make_parser, make_rng

import edml

N_EDITS = 10


def apply_labels(review, rows, labels, truth):
    """Label `rows` in turn, and return a record of each edit."""
    records = []
    for row, label in zip(rows, labels, strict=True):
        previous_groups, start = review.groups, time.process_time()
        followed = review.label([row], label).followed
        records.append(
            {
                "seconds": time.process_time() - start,
                "stability": adjusted_rand_score(previous_groups, review.groups),
                "followers": len(followed),
                "correct": np.sum(truth[followed] == label),
                "expected": review.confidence[followed].sum(),
            }
        )
    return pd.DataFrame(records)


def measure_corrections(task):
    """Return the change in test ARI from a wrong label, from correct ones, and from a regroup."""
    review = edml.Review(task.X, task.y, n_jobs=1)
    rng = make_rng(task.name, task.scenario, "corrections")
    edited_rows, test_rows = np.split(rng.permutation(np.flatnonzero(task.y < 0)), [N_EDITS])

    def compute_test_ari():
        return adjusted_rand_score(task.truth[test_rows], review.groups[test_rows])

    initial_ari, wrong_changes = compute_test_ari(), []
    for row in edited_rows:
        review.label([row], rng.choice(np.setdiff1d(task.truth, task.truth[row])))
        wrong_changes.append(compute_test_ari() - initial_ari)
        review.undo()
    edits = apply_labels(review, edited_rows, task.truth[edited_rows], task.truth)
    gain = compute_test_ari() - initial_ari
    review.regroup()
    return {
        "name": task.name,
        "stability": edits.stability.mean(),
        "gain": gain,
        "regrouped": compute_test_ari() - initial_ari,
        "wrong_label": np.mean(wrong_changes),
        **edits[["followers", "correct", "expected"]].sum(),
        "max_seconds": edits.seconds.max(),
    }


def main():
    parser = make_parser(__doc__)
    parser.set_defaults(scenarios=["handful"])
    warnings.simplefilter("ignore")
    dataset_means = (
        pd.DataFrame(map(measure_corrections, generate_tasks(parser.parse_args())))
        .groupby("name")
        .mean()
    )
    print(dataset_means.round(3).to_string(), dataset_means.mean().round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
