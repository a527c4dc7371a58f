"""Fig. 5: two concentric rings from 10% labels, with the informed initialisation."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from study import make_subplots, sample_labels

import edml


def fit_rings(study, seed):
    X, classes = make_circles(500, noise=0.05, factor=0.4, random_state=seed)
    y = sample_labels(classes, 0.1, seed)
    models = {
        "KernelKMeans": edml.KernelKMeans(2, random_state=seed),
        "EDML": edml.EDML(random_state=seed),
        "KernelEDML": edml.KernelEDML(random_state=seed),
        "KernelEDML, RBF": edml.KernelEDML(kernel="rbf", random_state=seed),
    }
    return X, classes, y, {name: model.fit(X, y).labels_ for name, model in models.items()}


def run_experiment(study):
    trials = [study.load_or_compute(fit_rings, seed) for seed in range(10)]
    scores = pd.DataFrame(
        {
            name: adjusted_rand_score(classes[y < 0], labels[y < 0])
            for name, labels in predictions.items()
        }
        for _, classes, y, predictions in trials
    )
    X, _, y, predictions = trials[0]
    figure, axes = make_subplots(1, 5, (2.1, 2.3))
    for ax, (title, labels) in zip(
        axes.flat, ({"Labels given": y} | predictions).items(), strict=True
    ):
        ax.scatter(*X.T, c=np.array(["C0", "C1", "0.85"])[labels], s=8, lw=0)
        ax.set(title=title, xticks=[], yticks=[], aspect="equal")
    study.save_figure("rings", figure)
    study.save_table("fig5_rings_ari", scores.agg(["min", "median", "mean"]).rename_axis("ARI"))
