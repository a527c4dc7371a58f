"""The meaning of a negative `n_jobs`."""


def resolve_n_jobs(n_jobs: int) -> int:
    """Return `n_jobs` if it is not negative; -1 means all CPUs, -2 all but one, and so on."""
    if n_jobs >= 0:
        return n_jobs
    from joblib import cpu_count  # effective_n_jobs would depend on joblib's active backend.

    return max(int(cpu_count()) + 1 + n_jobs, 1)
