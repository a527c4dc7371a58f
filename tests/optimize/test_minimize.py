import numpy as np
import pytest

from edml.optimize import minimize

METHODS = ["gojde", "jde", "de", "pso", "rga", "random"]
BOUNDS = [(-5, 5)] * 4
OPTIMUM = np.array([3.1, -2.2, 0.7, 4.0])


def shifted_sphere(x):
    return ((x - OPTIMUM) ** 2).sum(-1)


@pytest.mark.parametrize("method", METHODS)
def test_uses_full_budget_within_bounds_and_returns_best_evaluated_point(method):
    evaluated = []
    result = minimize(lambda x: evaluated.append(x) or shifted_sphere(x), BOUNDS, method, 6007, 0)
    assert result.nfev == len(evaluated) == 6007
    assert np.abs(evaluated).max() <= 5
    assert result.fun == shifted_sphere(result.x) == shifted_sphere(np.array(evaluated)).min()
    assert result.fun < {"random": 3, "rga": 0.05}.get(method, 1e-8)
    assert (np.diff(result.history) <= 0).all()
    assert result.stop_reason == "evaluation_limit"
    assert np.array_equal(
        minimize(shifted_sphere, BOUNDS, method, 6007, 0, vectorized=True).x, result.x
    )


def test_gojde_solves_shifted_rastrigin():
    def rastrigin(x):
        return ((x - OPTIMUM) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - OPTIMUM))).sum(-1)

    assert minimize(rastrigin, BOUNDS, "gojde", 12_000, 0, vectorized=True).fun < 1e-6


def test_gojde_evaluates_initial_population_and_its_opposite():
    batches = []
    minimize(lambda x: batches.append(x) or x[:, 0], [(1, 4)], vectorized=True, max_generations=0)
    np.testing.assert_allclose(batches[0] + batches[1], 5)


def test_trial_vector_replaces_parent_on_equal_fitness():
    initial_population = np.random.default_rng(0).uniform(-5, 5, (20, 4))
    result = minimize(
        lambda x: 1, BOUNDS, "jde", random_state=0, x0=initial_population, max_generations=1
    )
    assert (result.population != initial_population).any(axis=1)[1:].sum() >= 18


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"max_generations": 3}, "iteration_limit"),
        ({"target": 1.0}, "target_reached"),
        ({"patience": 3, "tol": 100}, "stalled"),
        ({"time_limit": 0.01}, "time_limit"),
        ({"callback": lambda state: state.nit == 2}, "callback"),
    ],
)
def test_stop_reason_matches_stopping_criterion(options, reason):
    assert minimize(shifted_sphere, BOUNDS, random_state=0, **options).stop_reason == reason


def test_search_resumes_from_a_previous_population():
    first = minimize(shifted_sphere, BOUNDS, max_generations=30, random_state=0)
    second = minimize(
        shifted_sphere, BOUNDS, max_generations=30, random_state=1, x0=first.population
    )
    assert second.history[0] <= first.fun
    assert second.fun < first.fun / 10


@pytest.mark.parametrize("method", METHODS)
def test_nan_ranks_worst_and_equal_bounds_fix_a_variable(method):
    result = minimize(lambda x: np.nan if x[0] < 0 else x[0], [(-1, 1), (2, 2)], method, 500, 0)
    assert 0 <= result.fun < 0.1
    assert result.x[1] == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": [(1, 0)]}, "lower first"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [0, 1]}, "pair per variable"),
        ({"method": "adam"}, "unknown optimizer 'adam'; choose from 'gojde'"),
        ({"population_size": 3}, "at least 4"),
        ({"population_size": 10**9}, "limit"),
        ({"x0": [1, 2]}, "2 variables"),
        ({"f": lambda x: 0.0, "vectorized": True}, "one number for each"),
    ],
)
def test_invalid_input_raises_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        minimize(**{"f": shifted_sphere, "bounds": BOUNDS, **arguments})
