"""Partial supervision, sampled from fully labelled tables, for the quality benchmarks.

A table is a CSV file with numeric features and the true classes in its last column.
"""

import argparse
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

import edml

IntArray = NDArray[np.int64]

SCENARIOS = {
    "few_labels": "10% of each class is labelled",
    "decoy": "few_labels, with a row-shuffled copy of every column appended",
    "new_classes": "30% of half the classes is labelled, and the rest must be discovered",
    "pairs": "up to 500 must-link and cannot-link constraints",
    "noisy_pairs": "pairs, with 10% of the constraints flipped",
}
NO_PAIRS: IntArray = np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Task:
    """One table with one sample of supervision. In `y`, -1 marks an unlabelled row."""

    table: str
    scenario: str
    seed: int
    X: NDArray[np.float64]
    truth: IntArray
    y: IntArray | None
    must_link: IntArray
    cannot_link: IntArray

    @property
    def n_classes(self) -> int:
        """The true number of classes."""
        return int(self.truth.max()) + 1

    @property
    def unsupervised_mask(self) -> NDArray[np.bool_]:
        """The mask of rows that have no label and occur in no constraint."""
        mask = np.ones(len(self.X), bool) if self.y is None else self.y < 0
        mask[self.must_link.ravel()] = mask[self.cannot_link.ravel()] = False
        return mask

    def fit(
        self, n_clusters: Any = None, learner: str = "GuidedClustering", **parameters: Any
    ) -> Any:
        """Fit on one thread. `n_clusters` defaults to `n_classes`."""
        model = getattr(edml, learner)(
            n_clusters or self.n_classes, random_state=0, n_jobs=1, **parameters
        )
        return model.fit(self.X, self.y, must_link=self.must_link, cannot_link=self.cannot_link)

    def score(self, clusters: Any) -> float:
        """Return the adjusted Rand index (ARI) on the rows without supervision."""
        return float(
            adjusted_rand_score(
                self.truth[self.unsupervised_mask], clusters[self.unsupervised_mask]
            )
        )


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the options that select tasks."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="a directory of CSV tables")
    parser.add_argument("--names", nargs="+", help="only these tables")
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=SCENARIOS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    return parser


def load_tables(options: argparse.Namespace) -> Iterator[tuple[str, NDArray[np.float64], IntArray]]:
    """Yield the name, features and classes of each table that `options` selects."""
    paths = [p for p in sorted(options.data.glob("*.csv")) if p.stem in (options.names or [p.stem])]
    if not paths:
        raise SystemExit(f"no matching CSV tables in {options.data}")
    for path in paths:
        table = pd.read_csv(path)
        truth = pd.factorize(table.iloc[:, -1], sort=True)[0]
        yield path.stem, table.iloc[:, :-1].to_numpy(float), truth


def generate_tasks(options: argparse.Namespace, scenarios: Sequence[str] = ()) -> Iterator[Task]:
    """Yield the tasks that `options` selects. `scenarios` overrides `options.scenarios`."""
    for name, X, truth in load_tables(options):
        for scenario in scenarios or options.scenarios:
            if scenario != "new_classes" or truth.max() >= 2:
                yield from (sample_task(name, scenario, seed, X, truth) for seed in options.seeds)


def average_by_scenario(runs: pd.DataFrame) -> pd.DataFrame:
    """Average over the seeds and then over the tables, so that tables have equal weight."""
    table_means = runs.groupby(["scenario", "table"], sort=False).mean()
    return table_means.groupby("scenario", sort=False).mean()


def sample_task(
    name: str, scenario: str, seed: int, X: NDArray[np.float64], truth: IntArray
) -> Task:
    # RandomState's stream is frozen across NumPy releases, so the tasks are reproducible.
    rng = np.random.RandomState(zlib.crc32(f"{name}/{scenario}/{seed}".encode()))
    if scenario.endswith("pairs"):
        constraints = _sample_constraints(truth, 0.1 if scenario == "noisy_pairs" else 0.0, rng)
        return Task(name, scenario, seed, X, truth, None, *constraints)
    classes, labeled_fraction = np.unique(truth), 0.1
    if scenario == "new_classes":
        classes, labeled_fraction = rng.permutation(classes)[: math.ceil(len(classes) / 2)], 0.3
    y = np.full(len(truth), -1)
    for label in classes:
        rows = np.flatnonzero(truth == label)
        n_labels = min(max(2, round(labeled_fraction * len(rows))), len(rows))
        y[rng.choice(rows, n_labels, replace=False)] = label
    if scenario == "decoy":
        with_decoys = np.hstack([X, X[rng.permutation(len(X))]])
        X = np.ascontiguousarray(with_decoys[:, rng.permutation(with_decoys.shape[1])])
    return Task(name, scenario, seed, X, truth, y, NO_PAIRS, NO_PAIRS)


def _sample_constraints(
    truth: IntArray, noise_fraction: float, rng: np.random.RandomState
) -> tuple[IntArray, IntArray]:
    """Return must-link and cannot-link pairs: one per four rows, at most 500, half within a class.

    The type of `noise_fraction` of the constraints is flipped.
    """
    n_pairs = min(len(truth) // 4, 500)
    pairs: dict[tuple[int, int], bool] = {}
    while len(pairs) < n_pairs:
        same_class = len(pairs) % 2 == 0
        i = rng.randint(len(truth))
        j = rng.choice(np.flatnonzero((truth == truth[i]) == same_class))
        if i != j:
            pairs.setdefault((min(i, j), max(i, j)), same_class)
    rows, is_must_link = np.array(list(pairs)), np.array(list(pairs.values()))
    is_must_link[rng.permutation(n_pairs)[: round(noise_fraction * n_pairs)]] ^= True
    return rows[is_must_link], rows[~is_must_link]
