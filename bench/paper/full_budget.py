"""The searches at Table 3's budgets, in priority order, so that a partial run is useful."""

import time

from fits import make_kernel_jobs, make_linear_jobs, make_peer_jobs, make_trial_jobs

DATASETS_BY_COST = (
    "iris",
    "balance",
    "ionosphere",
    "glass",
    "wine",
    "musk",
    "pima",
    "yeast",
    "vehicle",
    "segment",
)
FIG_7 = [("iris", index) for index in ("wpur", "wfme", "went", "wpfm")]
FIG_8 = [(name, "wfme") for name in ("wine", "glass", "vehicle", "segment")]
TRIALS = range(5)


def generate_batches(include_peers):
    yield from map(make_linear_jobs, DATASETS_BY_COST[:8])
    yield from (make_trial_jobs(*case, trial) for trial in TRIALS for case in FIG_7)
    yield make_kernel_jobs(DATASETS_BY_COST[0])
    yield from (make_trial_jobs(*case, 0) for case in FIG_8[:2])
    yield from map(make_linear_jobs, DATASETS_BY_COST[8:])
    if include_peers:
        yield from map(make_peer_jobs, DATASETS_BY_COST)
    yield from (make_trial_jobs(*case, 0) for case in FIG_8[2:])
    yield from map(make_kernel_jobs, DATASETS_BY_COST[1:5])
    yield from (make_linear_jobs("glass", labeled_fraction) for labeled_fraction in (0.5, 1.0))
    yield from (make_trial_jobs(*case, trial) for trial in TRIALS for case in FIG_8[:2])
    yield from map(make_kernel_jobs, DATASETS_BY_COST[5:])
    yield from (make_trial_jobs(*case, trial) for trial in TRIALS for case in FIG_8[2:])


def run_searches(study):
    study = study.copy_with_budget(full=True)
    for batch in generate_batches(study.peer_python is not None):
        for compute, name, *arguments in batch:
            if name in study.names and not study.is_finished([(compute, name, *arguments)]):
                start = time.process_time()
                study.load_or_compute(compute, name, *arguments)
                seconds = time.process_time() - start
                print(compute.__name__, name, *arguments, f"{seconds:.1f} s of CPU", flush=True)
