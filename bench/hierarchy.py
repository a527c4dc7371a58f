"""The adjusted mutual information (AMI) of the default parents with the true top level."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import edml
from edml.tables.columns import ColumnRecipe

# The number of parents, the number of columns, and the spread of children relative to parents.
SIMULATIONS = ((3, 10, 0.45), (6, 20, 0.5), (8, 50, 0.9), (12, 30, 0.6), (16, 50, 0.7))
ROW_COUNT = 4000


def simulate_hierarchy(parent_count, column_count, spread, rng):
    """Return Gaussian clusters of unequal sizes, one to seven per parent, and each row's parent."""
    parents = np.repeat(np.arange(parent_count), rng.integers(1, 8, parent_count))
    centers = rng.normal(size=(parent_count, column_count))[parents]
    centers += spread * rng.normal(size=centers.shape)
    clusters = rng.choice(len(parents), ROW_COUNT, p=rng.dirichlet(np.full(len(parents), 3)))
    return 2.5 * centers[clusters] + rng.normal(size=(ROW_COUNT, column_count)), parents[clusters]


def print_scores(name, X, truth, recipe=None):
    model = edml.GuidedClustering(random_state=0).fit(X, recipe=recipe)
    flat, top = (
        adjusted_mutual_info_score(truth, labels)
        for labels in (model.labels_, model.cluster_parents_[model.labels_])
    )
    counts = f"{len(set(truth))} | {model.n_clusters_} | {len(model.parent_titles_)}"
    print(f"| {name} | {counts} | {flat:.3f} | {top:.3f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables",
        nargs="*",
        type=Path,
        help="CSV files with the columns text, and true_parent or true_class",
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Data | True groups | Clusters | Parents | AMI of clusters | AMI of parents |")
    for path in options.tables:
        table = pd.read_csv(path)
        truth = table["true_parent" if "true_parent" in table else "true_class"]
        X = table[["text"]]
        print_scores(path.name.split(".")[0], X, truth, ColumnRecipe.learn(X, text="text"))
    for seed, simulation in enumerate(SIMULATIONS):
        X, truth = simulate_hierarchy(*simulation, np.random.default_rng(100 + seed))
        print_scores(f"Simulated, {simulation[1]} columns", X, truth)


if __name__ == "__main__":
    main()
