"""Figs. 6 to 8: the fitness landscape and the optimisers' convergence, with all rows labelled."""

import numpy as np
import pandas as pd
from fits import SEARCHES, fit_full_dataset, load_full_dataset, make_trial_jobs
from full_budget import FIG_7, FIG_8, TRIALS
from study import QUICK_MARK, make_subplots

import edml
from edml._core import MetricSpace


def sample_landscape(study):
    model = study.load_or_compute(fit_full_dataset, "iris", "wfme", *SEARCHES["GOjDE"], 0)
    Z, classes, fitness_options = load_full_dataset(study, "iris", "wfme")
    objective = edml.Objective(Z, classes, **fitness_options, random_state=0)
    space, rng = MetricSpace("dominant", Z.shape[1]), np.random.default_rng(0)
    records = {}
    for distance in np.linspace(0, 1, 201):
        steps = rng.normal(size=(100, len(space.lower)))
        steps *= distance / np.linalg.norm(steps, axis=1, keepdims=True)
        samples = np.clip(model.population_[0] + steps, space.lower, space.upper)
        values = objective.evaluate_genes([space.repair(genes) for genes in samples])
        records[distance] = {"maximum": values.max(), "mean": values.mean()}
    return pd.DataFrame(records).T


def run_landscape(study):
    if not study.filter_names("iris"):
        return
    table = study.copy_with_budget(full=True).load_or_compute(sample_landscape)
    figure, axes = make_subplots(1, 1, (6, 3.5))
    labels = {"xlabel": "Step from the best metric, before repair", "ylabel": "wFME of 100 samples"}
    table.plot(ax=axes[0, 0], title="Iris", linewidth=1, **labels)
    study.save_figure("fig6_landscape", figure)
    study.save_table("fig6_landscape", table.iloc[[0, 1, 10, 50, 100, 200]])


def get_trial_fits(study, name, index):
    """Return a trial-by-search table of fits, and True if they are at the full budget.

    It holds the trials finished at the full budget if there are any, else all at the quick budget.
    """
    trials = {trial: make_trial_jobs(name, index, trial) for trial in TRIALS}
    finished = {trial: jobs for trial, jobs in trials.items() if study.is_finished(jobs)}
    fits = {trial: study.get_results(jobs)[0] for trial, jobs in (finished or trials).items()}
    return pd.DataFrame.from_dict(fits, "index", columns=list(SEARCHES)), bool(finished)


def plot_convergence(ax, fits, euclidean_fitness):
    for label, trials in fits.items():
        evaluations = np.linspace(0, trials.iloc[0].evaluations_[-1], 201)[1:]
        curves = [
            np.interp(evaluations, fit.evaluations_, fit.history_, left=np.nan) for fit in trials
        ]
        ax.plot(evaluations / 1000, np.mean(curves, axis=0), label=label)
    ax.axhline(euclidean_fitness, color="0.4", linestyle=":", label="Euclidean")


def run_optimizers(study):
    cases = [case for case in FIG_7 + FIG_8 if case[0] in study.names]
    if not cases:
        return
    figure, axes = make_subplots(2, 4, (3, 2.7))
    rows = {}
    for ax, (name, index) in zip(axes.flat, cases, strict=False):
        fits, full = get_trial_fits(study, name, index)
        Z, classes, fitness_options = load_full_dataset(study, name, index)
        objectives = [
            edml.Objective(Z, classes, **fitness_options, random_state=trial)
            for trial in fits.index
        ]
        euclidean_fitness = np.mean(
            [objective.evaluate(np.eye(Z.shape[1])) for objective in objectives]
        )
        title = f"{name.capitalize()}, w{index[1:].upper()}{'' if full else QUICK_MARK}"
        plot_convergence(ax, fits, euclidean_fitness)
        ax.set(title=title, xlabel="Thousands of evaluations", ylabel="Best fitness")
        evaluations = fits["GOjDE"].iloc[0].evaluations_[-1]
        best = fits.map(lambda fit: fit.fitness_).mean()
        rows[title] = {
            "Evaluations": f"{evaluations:,}",
            "Trials": len(fits),
            **best,
            "Euclidean": euclidean_fitness,
        }
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    study.save_figure("optimizers", figure)
    table = pd.DataFrame.from_dict(rows, "index").rename_axis("Data, index")
    study.save_table("fig7_fig8_optimizers", table)
