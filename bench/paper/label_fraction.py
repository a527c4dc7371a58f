"""Fig. 9: the test score as a function of the fraction of labelled rows."""

import numpy as np
import pandas as pd
from fits import fit_linear, make_linear_jobs
from sklearn.metrics import adjusted_rand_score
from study import QUICK_MARK, generate_folds, make_subplots

from edml.metrics import weighted_pairwise_f_measure

LABELED_FRACTIONS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)


def evaluate_label_fractions(study, name):
    X, classes = study.load_dataset(name)
    records = []
    for labeled_fraction in LABELED_FRACTIONS:
        for fold, (_, test, _) in enumerate(generate_folds(classes, labeled_fraction)):
            one_cluster = weighted_pairwise_f_measure(classes[test], [0] * len(test))
            record = {"fraction": labeled_fraction, "wPFM, one cluster": one_cluster}
            for metric in ("dominant", "diagonal"):
                model = study.load_or_compute(fit_linear, name, labeled_fraction, metric, fold)
                clusters = model.predict(X[test])
                record[f"wPFM, {metric}"] = model.score(X[test], classes[test])
                record[f"ARI, {metric}"] = adjusted_rand_score(classes[test], clusters)
            records.append(record)
    return pd.DataFrame(records).groupby("fraction").mean().sort_index(axis=1)


def measure_overfitting(study):
    """Return Glass's test wPFM with 50% and 100% labels. The paper reports a decrease."""
    X, classes = study.load_dataset("glass")
    test_sets = [test for _, test, _ in generate_folds(classes, 1)]
    row = {}
    for labeled_fraction in (0.5, 1.0):
        models, full = study.get_results(make_linear_jobs("glass", labeled_fraction))
        scores = [
            model.score(X[test], classes[test])
            for model, test in zip(models, test_sets, strict=True)
        ]
        row[f"{labeled_fraction:.0%} labelled"] = (
            f"{np.mean(scores):.3f}{'' if full else QUICK_MARK}"
        )
    return pd.DataFrame(row, ["Glass"]).rename_axis("Test wPFM")


def run_experiment(study):
    if study.filter_names("glass"):
        study.save_table("fig9_overfitting", measure_overfitting(study))
    tables = {
        name: study.load_or_compute(evaluate_label_fractions, name)
        for name in study.filter_names("iris", "wine", "glass")
    }
    if not tables:
        return
    figure, axes = make_subplots(2, len(tables), (3.4, 2.4), sharex=True)
    for column, (name, table) in zip(axes.T, tables.items(), strict=True):
        for ax, score in zip(column, ("wPFM", "ARI"), strict=True):
            lines = table.filter(like=score).rename(columns=lambda label: label.split(", ")[1])
            lines.plot(ax=ax, marker=".", ylabel=f"Test {score}", legend=False)
        column[0].set_title(name)
        column[1].set_xlabel("Fraction of rows labelled")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    study.save_figure("fig9_label_fraction", figure)
    study.save_table("fig9_label_fraction", pd.concat(tables))
