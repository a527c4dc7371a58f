"""Data loading, search budgets, caching and output for the experiments."""

import pickle
import re
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# From the paper's Table 3: (diagonal population size, full-matrix population size, generations).
TABLE_3 = {
    "glass": (36, 90, 6000),
    "iris": (20, 30, 2000),
    "wine": (39, 182, 4000),
    "vehicle": (36, 171, 3000),
    "segment": (38, 190, 2000),
    "ionosphere": (None, 165, 2000),
    "pima": (None, 108, 2000),
    "musk": (None, 165, 2000),
    "balance": (None, 30, 2000),
    "yeast": (None, 108, 2000),
}
QUICK_EVALUATIONS = 1500
QUICK_MARK = "†"
WPFM_20_5 = {"n_micro_clusters": 20, "n_neighbors": 5, "sigma": 6.0}


@dataclass(frozen=True)
class Study:
    data_directory: Path
    output_directory: Path
    names: list[str]
    peer_python: Path | None
    quoted_path: Path | None
    page_path: Path | None = None
    full: bool = False

    def filter_names(self, *names):
        return [name for name in names if name in self.names]

    def load_dataset(self, name):
        table = pd.read_csv(self.data_directory / f"{name}.csv")
        return table.drop(columns="class").to_numpy(float), table["class"].to_numpy(str)

    def get_search_options(self, name, metric="dominant"):
        """Return the estimator parameters of the paper's search, which has no early stopping."""
        diagonal, dominant, generations = TABLE_3[name]
        population = diagonal if metric == "diagonal" else dominant
        evaluations = population * generations if self.full else QUICK_EVALUATIONS
        return {
            "metric": metric,
            "init": "random",
            "patience": None,
            "population_size": population if self.full else None,
            "max_evaluations": evaluations,
            "max_generations": evaluations,
        }

    def copy_with_budget(self, *, full):
        return replace(self, full=full)

    def get_cache_path(self, compute, *arguments):
        name = "-".join(map(str, [compute.__name__, *arguments]))
        return self.output_directory / ("full" if self.full else "quick") / f"{name}.pkl"

    def load_or_compute(self, compute, *arguments):
        """Return `compute(self, *arguments)`, cached on disk by function name and arguments."""
        path = self.get_cache_path(compute, *arguments)
        if not path.exists():
            pickled = pickle.dumps(compute(self, *arguments))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_bytes(pickled)
            path.with_suffix(".part").replace(path)
        return pickle.loads(path.read_bytes())

    def is_finished(self, jobs):
        """Return True if every job, a (function, *arguments) tuple, has a full-budget result."""
        return all(self.copy_with_budget(full=True).get_cache_path(*job).exists() for job in jobs)

    def get_results(self, jobs):
        """Return the results of `jobs`, all at one budget, and True if it is the full budget."""
        full = self.is_finished(jobs)
        return [self.copy_with_budget(full=full).load_or_compute(*job) for job in jobs], full

    def save_table(self, name, table):
        """Save and print `table`, and replace the page's `<!-- name -->` section with it."""
        table.to_csv(self.output_directory / f"{name}.csv")
        cells = table.map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell)
        header = [table.index.name or "", *table.columns]
        rows = [header, ["---"] * len(header), *cells.itertuples()]
        text = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
        print(f"\n{name}\n{text}", flush=True)
        if self.page_path:
            section_pattern = re.compile(f"(?<=<!-- {name} -->).*?(?=<!-- end -->)", re.DOTALL)
            page = section_pattern.sub(lambda _: f"\n\n{text}\n", self.page_path.read_text("utf-8"))
            self.page_path.write_text(page, "utf-8")

    def save_figure(self, name, figure):
        """Save `figure`, and replace the page's image called `name` if it exists."""
        figure.savefig(self.output_directory / f"{name}.png", dpi=90)
        if self.page_path and (image := self.page_path.parent / "images" / f"{name}.png").exists():
            figure.savefig(image, dpi=90)
        plt.close(figure)


def make_subplots(n_rows, n_columns, panel_size=(3.6, 3.0), **options):
    figure_size = (panel_size[0] * n_columns, panel_size[1] * n_rows)
    return plt.subplots(
        n_rows, n_columns, figsize=figure_size, layout="constrained", squeeze=False, **options
    )


def fit_preprocessor(X):
    """Fit the paper's standardisation and PCA, which edml's learners apply internally."""
    steps = [PCA(10, svd_solver="full")] if X.shape[1] > 10 else []
    return make_pipeline(StandardScaler(), *steps).fit(X)


def sample_labels(classes, labeled_fraction, seed):
    """Return class indices for `labeled_fraction` of each class (at least 2 rows), else -1."""
    rng, y = np.random.default_rng(seed), np.full(len(classes), -1)
    for class_index, name in enumerate(np.unique(classes)):
        rows = rng.permutation(np.flatnonzero(classes == name))
        y[rows[: max(2, round(labeled_fraction * len(rows)))]] = class_index
    return y


def generate_folds(classes, labeled_fraction):
    """Yield the training rows, test rows and partial training labels of each of five folds."""
    for seed, (train, test) in enumerate(KFold(5, shuffle=True, random_state=0).split(classes)):
        yield train, test, sample_labels(classes[train], labeled_fraction, seed)
