"""ARI and confidence calibration of GuidedClustering with default parameters."""

import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from tasks import average_by_scenario, fit_guided, generate_tasks, make_parser


def evaluate_confidence(task, model):
    """Return the expected calibration error and the ROC AUC of confidence, on unlabelled rows.

    A labelled cluster predicts its label, and a discovered cluster predicts its majority class.
    """
    rows = task.y < 0
    truth, clusters = task.truth[rows], model.labels_[rows]
    confidence = model.predict_proba(task.X).max(axis=1)[rows]
    cluster_classes = [
        np.bincount(truth[clusters == cluster], minlength=1).argmax() if name is None else name
        for cluster, name in enumerate(model.cluster_names_)
    ]
    is_correct = np.array(cluster_classes)[clusters] == truth
    bin_errors = np.bincount((10 * confidence).astype(int).clip(max=9), confidence - is_correct)
    return {
        "calibration": np.abs(bin_errors).sum() / len(truth),
        "ranking": roc_auc_score(is_correct, confidence) if is_correct.std() else np.nan,
    }


def measure_task(task, options):
    start = time.perf_counter()
    model = fit_guided(task.X, task.y)
    row = {"seconds": time.perf_counter() - start, "edml": task.score(model.labels_)}
    row |= evaluate_confidence(task, model)
    if options.peers:
        from peers import run_peers

        row |= {name: task.score(clusters) for name, clusters in run_peers(task).items()}
    return {"scenario": task.scenario, "name": task.name, **row}


def main():
    parser = make_parser(__doc__)
    parser.add_argument("--peers", action="store_true", help="also run the baseline methods")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = pd.DataFrame(measure_task(task, options) for task in generate_tasks(options))
    print(runs.pivot_table("edml", "name", "scenario").round(3).to_string(na_rep="-"), end="\n\n")
    print(average_by_scenario(runs).to_string(na_rep="-"))


if __name__ == "__main__":
    main()
