"""Real data sets with realistic labelling patterns. The number of classes is never supplied.

In the data directory, the name of a data set starts with its kind:

    table_NAME.csv.gz       any columns, and "class"
    text_NAME.npz           vectors "X", with their classes in "class" of text_NAME.csv.gz
    cells_NAME.npz          counts "X" and classes "y"
    any other KIND_NAME.npz features "X" and classes "y"
"""

import argparse
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import edml

SCENARIOS = ("handful", "few_each", "half_known", "searched", "long_tail", "no_labels")
MAX_ROWS = 9000


@dataclass(frozen=True)
class Task:
    name: str
    scenario: str
    X: Any
    y: np.ndarray
    truth: np.ndarray

    def score(self, clusters):
        """Return the adjusted Rand index (ARI) on the rows without a label."""
        return adjusted_rand_score(self.truth[self.y < 0], clusters[self.y < 0])


def fit_guided(X, y):
    return edml.GuidedClustering(random_state=0).fit(X, y)


def make_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="see bench/field/tasks.py")
    parser.add_argument("--names", nargs="+", help="only these data sets")
    parser.add_argument("--scenarios", nargs="+", default=SCENARIOS, choices=SCENARIOS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    return parser


def make_rng(*keys):
    # RandomState's stream is frozen across NumPy releases, so the tasks are reproducible.
    return np.random.RandomState(zlib.crc32("/".join(map(str, keys)).encode()))


def select_rows(X, rows):
    return X.iloc[rows].reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]


def to_numeric(X):
    """Return a data frame as z-scores and one-hot columns. An array is returned unchanged."""
    if not isinstance(X, pd.DataFrame):
        return X
    numeric = X.select_dtypes("number")
    parts = [((numeric - numeric.mean()) / numeric.std()).fillna(0)]
    if numeric.shape[1] < X.shape[1]:
        parts.append(pd.get_dummies(X.drop(columns=numeric.columns).astype(str), dummy_na=True))
    return pd.concat(parts, axis=1).to_numpy(np.float32)


def load_datasets(options):
    """Yield the name, features and classes of each data set, shuffled and limited to MAX_ROWS."""
    available_names = sorted({path.name.split(".")[0] for path in options.data.glob("*_*.*")})
    if not available_names:
        raise SystemExit(f"no data sets in {options.data}")
    for name in options.names or available_names:
        X, classes = read_dataset(options.data, name)
        rows = np.random.RandomState(0).permutation(len(X))[:MAX_ROWS]
        yield name, select_rows(X, rows), pd.factorize(np.asarray(classes)[rows], sort=True)[0]


def generate_tasks(options):
    for name, X, truth in load_datasets(options):
        for scenario in options.scenarios:
            if truth.max() < 4 and scenario in ("half_known", "long_tail", "no_labels"):
                continue
            for seed in options.seeds[: 1 if scenario == "no_labels" else None]:
                yield sample_task(name, scenario, X, truth, make_rng(name, scenario, seed))


def average_by_scenario(runs):
    """Average over the seeds and then over the data sets, so that data sets have equal weight."""
    means = runs.groupby(["scenario", "name"]).mean().groupby("scenario").mean()
    return pd.concat([means, means.mean().to_frame("all").T]).round(3)


def read_dataset(directory, name):
    """Return the features and classes of all rows of a data set, in file order."""
    stem, kind = directory / name, name.split("_")[0]
    if kind == "table":
        table = pd.read_csv(f"{stem}.csv.gz", keep_default_na=False, na_values=[""])
        return table.drop(columns="class"), table["class"]
    arrays = np.load(f"{stem}.npz")
    X = arrays["X"].astype(np.float32)
    if kind == "text":
        return X / np.linalg.norm(X, axis=1, keepdims=True), pd.read_csv(f"{stem}.csv.gz")["class"]
    if kind == "cells":
        totals = X.sum(axis=1, keepdims=True).clip(1)
        X = np.log1p(X / totals * np.median(totals))
    return X, arrays["y"]


def sample_task(name, scenario, X, truth, rng):
    if scenario == "long_tail":
        sizes = np.bincount(truth)
        classes_by_size = np.argsort(-sizes + rng.rand(len(sizes)))
        head_size = sizes.max() * np.clip(len(sizes) / 20, 1, 5)
        rows_by_class = [
            rng.permutation(np.flatnonzero(truth == label))[: max(10, int(head_size / rank))]
            for rank, label in enumerate(classes_by_size, 1)
        ]
        rows = rng.permutation(np.concatenate(rows_by_class))
        X, truth = select_rows(X, rows), truth[rows]
    labeled_rows = _sample_labeled_rows(scenario, X, truth, rng)
    # Labelled classes are numbered first, so that label values do not leak the class count.
    truth = pd.factorize(np.r_[truth[labeled_rows], truth])[0][len(labeled_rows) :]
    y = np.where(np.isin(np.arange(len(truth)), labeled_rows), truth, -1)
    return Task(name, scenario, X, y, truth)


def _sample_labeled_rows(scenario, X, truth, rng):
    rows_by_class = [np.flatnonzero(truth == label) for label in range(truth.max() + 1)]

    def sample_few_rows(rows):
        return rng.permutation(rows)[: min(rng.randint(2, 9), len(rows) // 2 or 1)]

    def find_similar_rows(rows):
        squared_distances = np.square(numeric[rows] - numeric[rng.choice(rows)]).sum(
            axis=1, dtype=float
        )
        return rows[
            np.argsort(squared_distances.round(4), kind="stable")[: max(20, len(rows) // 5)]
        ]

    match scenario:
        case "handful":
            return rng.permutation(len(truth))[
                : round(max(30, len(rows_by_class)) * rng.uniform(1, 1.5))
            ]
        case "long_tail":
            return rng.permutation(len(truth))[: max(30, round(0.03 * len(truth)))]
        case "few_each":
            return np.concatenate([sample_few_rows(rows) for rows in rows_by_class])
        case "half_known":
            known_classes = rng.permutation(len(rows_by_class))[: len(rows_by_class) // 2]
            return np.concatenate(
                [sample_few_rows(rows_by_class[label]) for label in known_classes]
            )
        case "searched":
            numeric = to_numeric(X)
            return np.concatenate(
                [sample_few_rows(find_similar_rows(rows)) for rows in rows_by_class]
            )
    return np.empty(0, int)
