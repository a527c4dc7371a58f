"""GOjDE against pagmo's jDE, at equal evaluations. Needs `pip install pygmo pandas`.

    python bench/optimizers.py

The peer is `pygmo.sade(variant=7, variant_adptv=1)`: rand/1/bin with Brest's self-adaptation, the
scheme that GOjDE builds on. pagmo's default jDE, rand/1/exp (variant 2), runs too, and so does
edml's jDE, to isolate the effect of opposition. All use one population size, and none stops early.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pygmo
from scipy.stats import mannwhitneyu

from edml.optimize import minimize

ERROR_TOLERANCE = 1e-8
PAGMO_VARIANTS = {"pagmo bin": 7, "pagmo exp": 2}


def sphere(x):
    return (x * x).sum(-1)


def schwefel_1_2(x):
    return sphere(x.cumsum(-1))


def rosenbrock(x):
    x = x + 1
    return 100 * sphere(x[..., 1:] - x[..., :-1] ** 2) + sphere(x[..., :-1] - 1)


def rastrigin(x):
    return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(-1)


def ackley(x):
    mean_square, mean_cosine = sphere(x) / x.shape[-1], np.cos(2 * np.pi * x).sum(-1) / x.shape[-1]
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(mean_square)) - np.exp(mean_cosine)


def griewank(x):
    return 1 + sphere(x) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[-1] + 1))).prod(-1)


# Each function has its minimum, 0, at the origin. The bounds are [-half_range, half_range].
HALF_RANGES = {
    sphere: 100,
    schwefel_1_2: 100,
    rosenbrock: 30,
    rastrigin: 5.12,
    ackley: 32,
    griewank: 600,
}


class Problem:
    """A test function. pygmo requires the method names `fitness` and `get_bounds`."""

    def __init__(self, function, dimensions, shifted, seed):
        self.function, self.half_range = function, np.full(dimensions, HALF_RANGES[function])
        shift = np.random.default_rng([seed, 1]).uniform(-0.8, 0.8, dimensions) * self.half_range
        unshifted_optimum = 1.0 if function is rosenbrock else 0.0
        self.optimum = shift if shifted else unshifted_optimum

    def evaluate(self, points):
        return self.function(points - self.optimum)

    def fitness(self, point):
        return [self.evaluate(point)]

    def get_bounds(self):
        return -self.half_range, self.half_range


def run_edml(problem, method, population_size, evaluations, seed):
    bounds = np.transpose(problem.get_bounds())
    result = minimize(
        problem.evaluate,
        bounds,
        method,
        evaluations,
        seed,
        vectorized=True,
        population_size=population_size,
    )
    return result.fun, result.nfev


def run_pagmo(problem, variant, population_size, evaluations, seed):
    # The initial population and each generation take population_size evaluations.
    jde = pygmo.sade(
        evaluations // population_size - 1, variant, variant_adptv=1, ftol=0, xtol=0, seed=seed
    )
    population = pygmo.algorithm(jde).evolve(pygmo.population(problem, population_size, seed=seed))
    return population.champion_f[0], population.problem.get_fevals()


def run_benchmarks(dimensions, population_size, evaluations, n_seeds):
    for function in HALF_RANGES:
        for shifted in (False, True):
            for seed in range(n_seeds):
                problem = Problem(function, dimensions, shifted, seed)
                budget = population_size, evaluations, seed
                runs = {name: run_edml(problem, name.lower(), *budget) for name in ("GOjDE", "jDE")}
                runs |= {
                    name: run_pagmo(problem, variant, *budget)
                    for name, variant in PAGMO_VARIANTS.items()
                }
                case = function.__name__ + (", shifted" if shifted else "")
                yield from ((case, name, seed, *result) for name, result in runs.items())


def compare_errors(errors, peer_errors):
    if set(errors) == set(peer_errors) == {ERROR_TOLERANCE}:
        return "tie"
    test = mannwhitneyu(errors, peer_errors)
    if test.pvalue >= 0.05:
        return "tie"
    return "better" if test.statistic < len(errors) * len(peer_errors) / 2 else "worse"


def summarize_runs(runs):
    """Return the median errors, and GOjDE against each peer by a Mann-Whitney U test at 5%."""
    rows = {}
    for case, case_runs in runs.groupby("function", sort=False):
        errors = case_runs.pivot_table("error", "seed", "method", sort=False).clip(
            lower=ERROR_TOLERANCE
        )
        comparisons = {
            f"against {peer}": compare_errors(errors["GOjDE"], errors[peer])
            for peer in PAGMO_VARIANTS
        }
        rows[case] = errors.median().map("{:.1e}".format).to_dict() | comparisons
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dimensions", type=int, default=10)
    parser.add_argument("--population", type=int, default=30)
    parser.add_argument("--generations", type=int, default=400, help="the budget, in populations")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "results")
    args = parser.parse_args()

    evaluations = args.population * args.generations
    records = run_benchmarks(args.dimensions, args.population, evaluations, args.seeds)
    runs = pd.DataFrame(records, columns=["function", "method", "seed", "error", "evaluations"])
    if (runs.evaluations != evaluations).any():
        raise RuntimeError(f"unequal budgets:\n{runs[runs.evaluations != evaluations]}")
    args.output.mkdir(parents=True, exist_ok=True)
    runs.to_csv(args.output / f"optimizers_{args.dimensions}d.csv", index=False)
    print(
        f"pygmo {pygmo.__version__}, {evaluations:,} evaluations; "
        f"errors of at most {ERROR_TOLERANCE} count as ties"
    )
    print(summarize_runs(runs).to_string())


if __name__ == "__main__":
    main()
