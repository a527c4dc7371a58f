"""The objective function of EDML: the fitness of a metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._utils.typing import FloatArray, IntArray, RandomStateLike
from .._utils.validation import (
    check_integer,
    check_integer_or_auto,
    check_positive_or_auto,
    check_som_shape,
    check_string,
    make_execution_context,
    make_kernel,
    to_float_matrix,
    to_seed,
)
from .parameters import ValidityIndex
from .supervision import Supervision


@dataclass(frozen=True)
class MicroClustering:
    """The micro-clusters under one metric.

    Attributes:
        labels: Each row's micro-cluster.
        distances: Graph distances between the micro-clusters, or distances on the SOM grid.
        n_iter: The number of iterations of the clustering.
        fitness: The validity index of the clustering.
    """

    labels: IntArray
    distances: FloatArray
    n_iter: int
    fitness: float


class Objective:
    """Scores a metric M: transforms `X` as given, clusters it, and takes the smoothed index.

    Every metric starts from the same rows, so the fitness is a pure function of M. An objective
    can be pickled, and used from several threads at once.

    Args:
        X: An array of shape (n_samples, n_features).
        y: Labels, as in `EDML.fit`.
        n_micro_clusters: The number of micro-clusters, at most that of distinct rows. None means
            20.
        n_neighbors: The number of neighbours of each centre in the graph. 0 gives the classical
            index.
        index: "wpfm", "wpur", "wfme", "went", or a function with the signature of those in
            `edml.metrics`, which receives the labelled rows.
        sigma: The smoothing radius, or "auto".
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.
        must_link: As in `EDML.fit`.
        cannot_link: As in `EDML.fit`.
        known_groups: As in `EDML.fit`.
        structure: "kmeans" or "som".
        som_shape: The map's rows and columns.
        kernel: A kernel's name, for kernel k-means in place of k-means.
        gamma: As in `KernelKMeans`.
        degree: As in `KernelKMeans`.
        coef0: As in `KernelKMeans`.
        n_landmarks: As in `KernelEDML`.
        random_state: The seed for the starting rows.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        n_micro_clusters: int | None = None,
        n_neighbors: int = 5,
        index: ValidityIndex = "wpfm",
        sigma: float | str = "auto",
        n_jobs: int | None = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_groups: Any = None,
        structure: str = "kmeans",
        som_shape: tuple[int, int] = (10, 10),
        kernel: str | None = None,
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | None = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        table = to_float_matrix(X)
        supervision = Supervision.read(len(table), y, must_link, cannot_link, known_groups)
        options = make_objective_options(
            n_micro_clusters,
            n_neighbors,
            index,
            sigma,
            to_seed(random_state),
            structure=structure,
            som_shape=som_shape,
            kernel=None if kernel is None else make_kernel(kernel, gamma, degree, coef0),
            n_landmarks=n_landmarks,
        )
        self.index = index
        self.n_jobs = n_jobs
        self._core = _core.Objective(
            table, supervision.core, options, make_execution_context(n_jobs)
        )

    @classmethod
    def _from_core(
        cls, core: _core.Objective, index: ValidityIndex, n_jobs: int | None
    ) -> "Objective":
        objective = cls.__new__(cls)
        objective._core, objective.index, objective.n_jobs = core, index, n_jobs
        return objective

    @property
    def start_rows(self) -> NDArray[np.int64]:
        """The indices of the rows at which k-means starts."""
        return self._core.start_rows

    @property
    def sigma(self) -> float:
        """The smoothing radius in use."""
        return self._core.sigma

    def evaluate(self, Ms: ArrayLike) -> FloatArray:
        """Return the fitness of each positive semi-definite matrix in a stack, in parallel."""
        stack = np.asarray(Ms, dtype=float)
        if stack.ndim not in (2, 3):
            raise ValueError(f"Ms must be a stack of square matrices, not of shape {stack.shape}")
        return self._core.evaluate(
            stack if stack.ndim == 3 else stack[None], make_execution_context(self.n_jobs)
        )

    def evaluate_genes(self, genes: ArrayLike, metric: str = "dominant") -> FloatArray:
        """Return the fitness of each row of genes of the search space `metric`."""
        return self._core.evaluate_genes(
            check_string("metric", metric), genes, make_execution_context(self.n_jobs)
        )

    def cluster(self, M: ArrayLike) -> MicroClustering:
        """Return the micro-clusters under one matrix."""
        output = self._core.cluster(M)
        return MicroClustering(output.labels, output.distances, output.iterations, output.fitness)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_core": self._core.to_archive().to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        archive = _core.Archive.from_bytes(state["_core"])
        vars(self).update(state, _core=_core.Objective.from_archive(archive, state["index"]))


def make_objective_options(
    n_micro_clusters: Any,
    n_neighbors: Any,
    index: Any,
    sigma: Any,
    seed: int,
    *,
    structure: Any = "kmeans",
    som_shape: Any = (10, 10),
    kernel: _core.Kernel | None = None,
    n_landmarks: Any = None,
) -> _core.ObjectiveOptions:
    """Return the core's options for the parameters that `Objective` and the learners share."""
    if check_string("structure", structure) not in ("kmeans", "som"):
        raise ValueError(f"unknown structure {structure!r}; choose from 'kmeans', 'som'")
    if kernel is not None and structure == "som":
        raise ValueError("structure='som' takes no kernel; omit kernel, or use structure='kmeans'")
    return _core.ObjectiveOptions(
        structure=structure if kernel is None else "kernel",
        n_micro_clusters=check_integer_or_auto("n_micro_clusters", n_micro_clusters),
        n_neighbors=check_integer("n_neighbors", n_neighbors, 0),
        index=index if callable(index) else check_string("index", index),
        sigma=check_positive_or_auto("sigma", sigma, "auto"),
        kernel=kernel,
        n_landmarks=check_integer_or_auto("n_landmarks", n_landmarks),
        som=_core.SomOptions(*check_som_shape("som_shape", som_shape)),
        seed=seed,
    )
