"""Fits the guided learner's parameters, and scores the fit with each data set left out.

A round draws new tasks, and fits each twice, with all parameters perturbed in opposite random
directions (SPSA; Spall, 1992). A parameter moves only as far as its effect exceeds the noise. To
score the round, each data set gets the values that the other data sets alone select, on further
new tasks. The round is kept only if that score improves. Copy the printed values into the
parameter structs under cpp/src/learners/guided.

With --ablation, it instead reports the change in score without each component.
"""

import argparse
import json
import multiprocessing
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from edml import _core
from tuning.ablations import ABLATIONS
from tuning.datasets import load_datasets
from tuning.sampling import draw_task

# A perturbation, on a logarithmic scale, or a logistic one for the fractions.
STEP_SIZE = 0.25
FRACTION_SUFFIXES = ("_fraction", "_strength", "_shrinkage", "_excess", "smoothing_weight")
# Calibration changes no row's cluster, so its folds are skipped.
FIXED_VALUES = {"calibration.fold_count": 0}

_datasets = {}


def shift_values(values, steps):
    """Return `values` with each parameter in `steps` moved by that many perturbations."""
    shifted = dict(values)
    for name, step in steps.items():
        if name.endswith(FRACTION_SUFFIXES):
            shifted[name] = float(expit(logit(values[name]) + 2 * STEP_SIZE * step))
        else:
            shifted[name] = float(values[name] * np.exp(STEP_SIZE * step))
    return shifted


def estimate_steps(signs, differences):
    """Return each parameter's step: 0 up to a t-statistic of 2, and one perturbation from 4."""
    # A few tasks change completely, and would dominate the mean.
    limit = np.quantile(np.abs(differences), 0.98)
    effects = signs.mul(np.clip(differences, -limit, limit), axis=0)
    statistics = (effects.mean() / effects.sem()).fillna(0)
    return np.sign(statistics) * np.clip((statistics.abs() - 2) / 2, 0, 1)


def score_job(job):
    index, dataset, max_rows, candidates = job
    task = draw_task(dataset, *_datasets[dataset], index, max_rows)
    return task.scenario, dataset, *task.score([FIXED_VALUES | item for item in candidates])


def score_tasks(pool, options, task_count, columns, make_candidates):
    """Score `make_candidates(position, dataset)` on the next `task_count` tasks."""
    names = sorted(_datasets)
    jobs = []
    for position in range(task_count):
        dataset = names[position % len(names)]
        candidates = make_candidates(position, dataset)
        jobs.append((options.first_task + position, dataset, options.max_rows, candidates))
    options.first_task += task_count
    return pd.DataFrame(pool.map(score_job, jobs, 4), columns=["scenario", "dataset", *columns])


def run_round(pool, options, values, names):
    """Return the new values, and the left-out scores before and after."""
    rng = np.random.default_rng(options.first_task)
    signs = pd.DataFrame(rng.choice([-1, 1], (options.tasks, len(names))), columns=names)
    pairs = score_tasks(
        pool,
        options,
        options.tasks,
        ["plus", "minus"],
        lambda position, _: [shift_values(values, side * signs.loc[position]) for side in (1, -1)],
    )

    def fit_values(is_used):
        differences = (pairs.plus - pairs.minus)[is_used]
        return shift_values(values, estimate_steps(signs[is_used], differences))

    left_out_values = {name: fit_values(pairs.dataset != name) for name in _datasets}
    scores = score_tasks(
        pool,
        options,
        options.tasks // 3,
        ["before", "after"],
        lambda _, dataset: [values, left_out_values[dataset]],
    )
    return fit_values(pairs.dataset.notna()), scores


def print_changes(scores):
    """Print the first score, and each other's difference from it, by scenario."""
    changes = scores.iloc[:, 2:].sub(scores.iloc[:, 2], axis=0)
    changes.iloc[:, 0] = scores.iloc[:, 2]
    table = changes.groupby(scores.scenario).mean()
    table.loc["all"], table.loc["standard error"] = changes.mean(), changes.sem()
    print(table.round(4).to_string(), end="\n\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="see bench/tuning/datasets.py")
    parser.add_argument("--tasks", type=int, default=6000, help="tasks in a round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--first-task", type=int, default=0, help="change it to draw other tasks")
    parser.add_argument("--max-rows", type=int, default=6000)
    parser.add_argument("--names", nargs="+", default=[""], help="prefixes of the names to fit")
    parser.add_argument("--start", type=json.loads, default={}, help="values by name, as JSON")
    parser.add_argument("--ablation", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    _datasets.update(load_datasets(options.data))
    defaults = _core.get_default_guided_parameters()
    values = defaults | options.start | FIXED_VALUES
    names = [
        name
        for name in values
        if name.startswith(tuple(options.names)) and not name.startswith("calibration.")
    ]
    with multiprocessing.get_context("fork").Pool() as pool:
        if options.ablation:
            candidates = [values, *(values | changes for changes in ABLATIONS.values())]
            columns = ["default", *ABLATIONS]
            print_changes(score_tasks(pool, options, options.tasks, columns, lambda *_: candidates))
            return
        for _ in range(options.rounds):
            new_values, scores = run_round(pool, options, values, names)
            print_changes(scores)
            if scores.after.mean() > scores.before.mean():
                values = new_values
            changed = [name for name in names if not np.isclose(values[name], defaults[name])]
            print(json.dumps({name: float(f"{values[name]:.3g}") for name in changed}), flush=True)


if __name__ == "__main__":
    main()
