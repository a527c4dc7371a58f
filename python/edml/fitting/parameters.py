"""The parameters of each algorithm, with their defaults.

Each estimator inherits its constructor from one of these classes, and documents the fields. The
field names are keys of the model file. Values are validated when they are used, as scikit-learn
requires.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Literal

from .._utils.typing import FloatArray, IntArray, RandomStateLike

ValidityIndex = str | Callable[[IntArray, IntArray, FloatArray, float], float]


@dataclass(eq=False, repr=False)
class GuidedParameters:
    """The parameters of `GuidedClustering`."""

    n_clusters: int | Literal["auto"] = "auto"
    _: KW_ONLY
    resolution: float = 1.0
    multi_label: bool = False
    profiles: bool = True
    warm_start: bool = False
    time_limit: float | None = None
    random_state: RandomStateLike = None
    n_jobs: int | None = None
    # Benchmarks vary this. It is not saved.
    _sample_size: int = field(default=20_000, init=False)


@dataclass(eq=False, repr=False)
class EdmlParameters:
    """The parameters of `EDML`."""

    n_clusters: int | None = None
    n_micro_clusters: int | None = None
    n_neighbors: int = 5
    structure: str = "kmeans"
    index: ValidityIndex = "wpfm"
    sigma: float | str = "auto"
    metric: str = "dominant"
    n_components: int | None = 10
    optimizer: str = "gojde"
    population_size: int | None = None
    max_generations: int | None = None
    _: KW_ONLY
    som_shape: tuple[int, int] = (10, 10)
    max_evaluations: int | None = None
    patience: int | None = 20
    tol: float = 1e-3
    opposition_probability: float = 0.05
    init: str = "informed"
    sample_size: int | None = None
    time_limit: float | None = None
    warm_start: bool = False
    random_state: RandomStateLike = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class KernelEdmlParameters:
    """The parameters of `KernelEDML`."""

    n_clusters: int | None = None
    _: KW_ONLY
    kernel: str = "auto"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_landmarks: int | None = None
    n_micro_clusters: int | None = None
    n_neighbors: int = 5
    index: ValidityIndex = "wpfm"
    sigma: float | str = "auto"
    metric: str = "dominant"
    n_components: int | None = 10
    optimizer: str = "gojde"
    population_size: int | None = None
    max_generations: int | None = None
    max_evaluations: int | None = None
    patience: int | None = 20
    tol: float = 1e-3
    opposition_probability: float = 0.05
    init: str = "informed"
    sample_size: int | None = None
    time_limit: float | None = None
    warm_start: bool = False
    random_state: RandomStateLike = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class DirectedParameters:
    """The parameters of `DirectedKMeans`."""

    n_clusters: int | None = None
    spread: float = 1.0
    _: KW_ONLY
    random_state: RandomStateLike = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class KMeansParameters:
    """The parameters of `KMeans`."""

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: RandomStateLike = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class KernelKMeansParameters:
    """The parameters of `KernelKMeans`."""

    n_clusters: int = 8
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_landmarks: int | None = None
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: RandomStateLike = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class SomParameters:
    """The parameters of `SOM`."""

    shape: tuple[int, int] = (10, 10)
    _: KW_ONLY
    max_iter: int = 20
    radius: float | None = None
    final_radius: float = 0.5
    n_jobs: int | None = None


EvolutionaryParameters = EdmlParameters | KernelEdmlParameters
LearnerParameters = GuidedParameters | EvolutionaryParameters | DirectedParameters
UnsupervisedParameters = KMeansParameters | KernelKMeansParameters | SomParameters
Parameters = LearnerParameters | UnsupervisedParameters

#: The estimator name and parameter class for each value of `Model.kind`.
MODEL_KINDS: dict[str, tuple[str, type[Parameters]]] = {
    "guided": ("GuidedClustering", GuidedParameters),
    "edml": ("EDML", EdmlParameters),
    "kernel_edml": ("KernelEDML", KernelEdmlParameters),
    "directed": ("DirectedKMeans", DirectedParameters),
    "kmeans": ("KMeans", KMeansParameters),
    "kernel_kmeans": ("KernelKMeans", KernelKMeansParameters),
    "som": ("SOM", SomParameters),
}


def to_keywords(parameters: Parameters) -> dict[str, Any]:
    """Return the constructor arguments of `parameters`, by name."""
    return {item.name: getattr(parameters, item.name) for item in fields(parameters) if item.init}


def get_time_limit(parameters: Parameters) -> float | None:
    """Return `time_limit`, or None for an algorithm that has no such parameter."""
    if isinstance(parameters, GuidedParameters | EvolutionaryParameters):
        return parameters.time_limit
    return None
