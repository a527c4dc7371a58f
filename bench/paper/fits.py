"""The fits. Each runs once, and is cached for every table and figure that uses it."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
from study import WPFM_20_5, fit_preprocessor, generate_folds

import edml

LABELED_FRACTION = 0.3
SEARCHES = {
    "GOjDE": ("gojde", "dominant"),
    "GOjDE, diagonal": ("gojde", "diagonal"),
    "PSO": ("pso", "dominant"),
    "RGA": ("rga", "dominant"),
    "Random": ("random", "dominant"),
}


def load_training_rows(study, name, fold, labeled_fraction=LABELED_FRACTION):
    X, classes = study.load_dataset(name)
    train, _, y = list(generate_folds(classes, labeled_fraction))[fold]
    return X[train], y


def fit_linear(study, name, labeled_fraction, metric, fold):
    model = edml.EDML(**WPFM_20_5, **study.get_search_options(name, metric), random_state=fold)
    return model.fit(*load_training_rows(study, name, fold, labeled_fraction))


def generate_kernel_grid(dimensions):
    """Yield the middle of the paper's grid, whose extremes give constant or overflowing kernels."""
    for kernel in ("rbf", "laplacian"):
        yield from ({"kernel": kernel, "gamma": 10.0**power} for power in range(-3, 3))
    for degree in (2, 3, 5):
        yield from ({"kernel": "poly", "gamma": gamma, "degree": degree} for gamma in (0.1, 1))
    for coef0 in (0.01, 0.1, 1, 10):
        yield {"kernel": "sigmoid", "gamma": 1 / dimensions, "coef0": coef0}


def select_kernel(study, name, fold):
    """Return the kernel with the highest wPFM in five-fold cross-validation with short searches."""
    X, y = load_training_rows(study, name, fold)
    inner_folds = np.full(len(y), -1)
    inner_folds[y >= 0] = np.random.default_rng(fold).permutation(np.sum(y >= 0)) % 5

    def score_kernel(kernel):
        model = edml.KernelEDML(
            **WPFM_20_5, **kernel, init="random", max_evaluations=20, random_state=fold
        )
        return sum(
            model.fit(X, np.where(inner_folds == inner_fold, -1, y)).score(
                X[inner_folds == inner_fold], y[inner_folds == inner_fold]
            )
            for inner_fold in range(5)
        )

    return max(generate_kernel_grid(min(X.shape[1], 10)), key=score_kernel)


def get_kernel(study, name, fold):
    """Return the cached result of `select_kernel`, which does not depend on the budget."""
    return study.copy_with_budget(full=False).load_or_compute(select_kernel, name, fold)


def fit_kernelized(study, name, fold):
    options = WPFM_20_5 | study.get_search_options(name) | get_kernel(study, name, fold)
    return edml.KernelEDML(**options, random_state=fold).fit(*load_training_rows(study, name, fold))


def fit_peer_factors(study, name, fold):
    """Return the linear transforms that ITML and LMNN learn on the preprocessed rows."""
    X, y = load_training_rows(study, name, fold)
    Z = fit_preprocessor(X).transform(X)
    arguments = Z[y >= 0].tolist(), y[y >= 0].tolist(), 1000 if study.full else 50
    command = [study.peer_python, "-W", "ignore", Path(__file__).with_name("peer_metrics.py")]
    process = subprocess.run(
        command, input=pickle.dumps(arguments), stdout=subprocess.PIPE, check=True
    )
    return pickle.loads(process.stdout)


def load_full_dataset(study, name, index):
    """Return the preprocessed rows, their classes and the fitness options for Figs. 6 to 8."""
    X, classes = study.load_dataset(name)
    Z = fit_preprocessor(X).transform(X)
    fitness_options = {
        "n_micro_clusters": 50 if name in ("vehicle", "segment") else 20,
        "index": index,
    }
    return (
        Z,
        classes,
        fitness_options | {"sigma": edml.Objective(Z, classes, **fitness_options).sigma},
    )


def fit_full_dataset(study, name, index, optimizer, metric, trial):
    options = load_full_dataset(study, name, index)[2] | study.get_search_options(name, metric)
    return edml.EDML(**options, optimizer=optimizer, random_state=trial).fit(
        *study.load_dataset(name)
    )


def make_linear_jobs(name, labeled_fraction=LABELED_FRACTION, metric="dominant"):
    return [(fit_linear, name, labeled_fraction, metric, fold) for fold in range(5)]


def make_kernel_jobs(name):
    return [(fit_kernelized, name, fold) for fold in range(5)]


def make_peer_jobs(name):
    return [(fit_peer_factors, name, fold) for fold in range(5)]


def make_trial_jobs(name, index, trial):
    return [(fit_full_dataset, name, index, *search, trial) for search in SEARCHES.values()]
