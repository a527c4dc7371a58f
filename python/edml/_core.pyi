from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float64]
_Integers = NDArray[np.int32]
_Table = NDArray[np.floating[Any]]
_Index = str | Callable[..., float]

MAX_CLUSTERS: int
MAX_PAIRS: int

class ModelFileError(ValueError): ...

def simd_level() -> str: ...

# inputs.cpp

def check_shape(rows: int, columns: int, /) -> None: ...
def check_sparse_shape(rows: int, columns: int, /) -> None: ...

class Supervision:
    def __init__(
        self,
        labels: ArrayLike,
        must_link: ArrayLike,
        cannot_link: ArrayLike,
        known_groups: Sequence[ArrayLike],
    ) -> None: ...
    def check(self, rows: int, /) -> None: ...
    @property
    def empty(self) -> bool: ...

class ExecutionContext:
    def __init__(
        self,
        threads: int = 0,
        time_limit: float | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None: ...
    def rethrow(self) -> None: ...

# models.cpp

class AtomicFileWriter:
    def __init__(self, path: str | PathLike[str]) -> None: ...
    @property
    def temporary_path(self) -> Path: ...
    def commit(self) -> None: ...
    def discard(self) -> None: ...

class Archive:
    def __contains__(self, name: str, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Any: ...
    def __setitem__(self, name: str, value: bytes | NDArray[Any], /) -> None: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Archive: ...
    def write(self, path: str | PathLike[str], /) -> None: ...
    @staticmethod
    def read(path: str | PathLike[str], /) -> Archive: ...

class Model:
    @property
    def kind(self) -> str: ...
    @property
    def columns(self) -> int: ...
    @property
    def dimensions(self) -> int: ...
    @property
    def n_clusters(self) -> int: ...
    @property
    def cluster_classes(self) -> list[int]: ...
    def components(self) -> _Floats: ...
    def metric(self) -> _Floats: ...
    def feature_importances(self) -> _Floats: ...
    def predict(self, table: _Table, context: ExecutionContext, /) -> _Integers: ...
    def predict_proba(self, table: _Table, context: ExecutionContext, /) -> _Floats: ...
    def transform(self, table: _Table, context: ExecutionContext, /) -> _Floats: ...
    @property
    def familiar_score(self) -> float | None: ...
    def score_samples(self, table: _Table, context: ExecutionContext, /) -> _Floats: ...
    def to_archive(self) -> Archive: ...

class PrototypeModel(Model):
    @property
    def scale(self) -> _Floats: ...
    def predict_micro(self, table: _Table, context: ExecutionContext, /) -> _Integers: ...
    def distances(self, table: _Table, context: ExecutionContext, /) -> _Floats: ...

class Clustering:
    @property
    def model(self) -> PrototypeModel: ...
    @property
    def labels(self) -> _Integers: ...
    @property
    def iterations(self) -> int: ...
    @property
    def stop_reason(self) -> str: ...

def load_model(archive: Archive, /) -> Model: ...

# unsupervised.cpp

class KMeansOptions:
    def __init__(
        self,
        n_clusters: int,
        init: str,
        start: ArrayLike | None,
        n_init: int,
        max_iter: int,
        tol: float,
        seed: int,
    ) -> None: ...

class Kernel:
    def __init__(self, name: str, gamma: float, degree: int, coef0: float, /) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def gamma(self) -> float: ...
    @property
    def degree(self) -> int: ...
    @property
    def coef0(self) -> float: ...

class SomOptions:
    def __init__(
        self,
        rows: int,
        cols: int,
        epochs: int = ...,
        first_radius: float = ...,
        last_radius: float = ...,
    ) -> None: ...

class KMeansResult(Clustering):
    @property
    def centers(self) -> _Floats: ...
    @property
    def inertia(self) -> float: ...

class KernelKMeansResult(Clustering):
    @property
    def kernel(self) -> Kernel: ...
    @property
    def landmark_count(self) -> int: ...
    @property
    def center_distances(self) -> _Floats: ...
    @property
    def inertia(self) -> float: ...

class SomResult(Clustering):
    @property
    def nodes(self) -> _Floats: ...
    @property
    def grid_distances(self) -> _Floats: ...
    @property
    def inertia(self) -> float: ...

def kmeans(table: _Table, options: KMeansOptions, context: ExecutionContext, /) -> KMeansResult: ...
def kernel_kmeans(
    table: _Table,
    options: KMeansOptions,
    kernel: Kernel,
    landmarks: int,
    context: ExecutionContext,
    /,
) -> KernelKMeansResult: ...
def som(table: _Table, options: SomOptions, context: ExecutionContext, /) -> SomResult: ...
def compute_principal_axes(points: _Table, count: int, /) -> _Floats: ...
def find_representative_rows(
    points: _Table, clusters: ArrayLike, count: int, /
) -> list[list[int]]: ...
def build_hierarchy(
    points: _Table,
    clusters: ArrayLike,
    cluster_sizes: ArrayLike,
    declared_parents: ArrayLike,
    parent_count: int,
    context: ExecutionContext,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.int32]]: ...

# validity.cpp

def smoothed_index(
    index: str,
    supervision: Supervision,
    clusters: ArrayLike,
    distances: ArrayLike | None,
    sigma: float,
    /,
) -> float: ...
def select_sigma(
    index: str, supervision: Supervision, clusters: ArrayLike, distances: ArrayLike, seed: int, /
) -> float: ...
def knn_graph_distances(centers: _Table, n_neighbors: int, /) -> _Floats: ...
def hops_from_distances(distances: ArrayLike, n_neighbors: int, /) -> _Floats: ...

# optimizers.cpp

class OptimizeOptions:
    def __init__(
        self,
        method: str,
        population_size: int,
        max_generations: int | None,
        max_evaluations: int | None,
        patience: int | None,
        tol: float,
        opposition_probability: float,
        start: ArrayLike | None,
    ) -> None: ...

class Generation:
    @property
    def evaluations(self) -> int: ...
    @property
    def best(self) -> float: ...

class OptimizeResult:
    @property
    def x(self) -> _Floats: ...
    @property
    def value(self) -> float: ...
    @property
    def history(self) -> list[Generation]: ...
    @property
    def population(self) -> _Floats: ...
    @property
    def stop_reason(self) -> str: ...

def minimize(
    function: Callable[[_Floats], Any],
    lower: ArrayLike,
    upper: ArrayLike,
    options: OptimizeOptions,
    target: float,
    seed: int,
    callback: Callable[..., object] | None,
    context: ExecutionContext,
    /,
) -> OptimizeResult: ...

# learners.cpp

class ObjectiveOptions:
    def __init__(
        self,
        structure: str,
        n_micro_clusters: int,
        n_neighbors: int,
        index: _Index,
        sigma: float,
        kernel: Kernel | None,
        n_landmarks: int,
        som: SomOptions | None,
        seed: int,
    ) -> None: ...

class MicroClustering:
    @property
    def labels(self) -> _Integers: ...
    @property
    def distances(self) -> _Floats: ...
    @property
    def iterations(self) -> int: ...
    @property
    def fitness(self) -> float: ...

class Objective:
    def __init__(
        self,
        table: _Table,
        supervision: Supervision,
        options: ObjectiveOptions,
        context: ExecutionContext,
        /,
    ) -> None: ...
    @staticmethod
    def from_archive(archive: Archive, index: _Index, /) -> Objective: ...
    def to_archive(self) -> Archive: ...
    def evaluate(self, metrics: ArrayLike, context: ExecutionContext, /) -> _Floats: ...
    def evaluate_genes(
        self, metric: str, genes: ArrayLike, context: ExecutionContext, /
    ) -> _Floats: ...
    def cluster(self, metric: ArrayLike, /) -> MicroClustering: ...
    @property
    def dimensions(self) -> int: ...
    @property
    def start_rows(self) -> NDArray[np.int64]: ...
    @property
    def sigma(self) -> float: ...

class MetricSpace:
    def __init__(self, kind: str, dimensions: int, /) -> None: ...
    @property
    def lower(self) -> _Floats: ...
    @property
    def upper(self) -> _Floats: ...
    def repair(self, genes: ArrayLike, /) -> _Floats: ...
    def factor(self, genes: ArrayLike, /) -> _Floats: ...

class EdmlResult(Clustering):
    @property
    def micro_labels(self) -> _Integers: ...
    @property
    def micro_distances(self) -> _Floats: ...
    @property
    def sigma(self) -> float: ...
    @property
    def kernel(self) -> Kernel: ...
    @property
    def fitness(self) -> float: ...
    @property
    def history(self) -> list[Generation]: ...
    @property
    def population(self) -> _Floats: ...

def fit_edml(
    table: _Table,
    supervision: Supervision,
    n_clusters: int,
    objective: ObjectiveOptions,
    choose_kernel: bool,
    metric: str,
    n_components: int,
    search: OptimizeOptions,
    informed_start: bool,
    sample_size: int,
    make_fitness: Callable[[Objective], Callable[[_Floats], Any]] | None,
    context: ExecutionContext,
) -> EdmlResult: ...
def fit_directed(
    table: _Table,
    supervision: Supervision,
    n_clusters: int,
    spread: float,
    seed: int,
    context: ExecutionContext,
    /,
) -> Clustering: ...
def directed_loss(
    squared_differences: ArrayLike, spread: float, logits: ArrayLike, /
) -> tuple[float, _Floats]: ...

# guided.cpp

class FoldFits:
    def __init__(self) -> None: ...
    def __len__(self) -> int: ...
    @property
    def seed(self) -> int: ...

class GuidedOptions:
    seed: int
    embeddings: list[tuple[int, int]]
    def __init__(
        self,
        *,
        n_clusters: int,
        seed: int,
        sample_size: int,
        resolution: float,
        profiles: bool,
        start: list[int],
        start_classes: list[int],
        embeddings: Sequence[tuple[int, int]],
    ) -> None: ...
    def set_names(self, table: _Table, names: _Table, entry_count: int, /) -> None: ...
    def set_markers(self, table: Any, markers: list[list[int]], entry_count: int, /) -> None: ...

class OpenQuestions:
    def suggest_rows(self, count: int, /) -> NDArray[np.int64]: ...
    def suggest_pairs(self, count: int, /) -> NDArray[np.int64]: ...

class GuidedResult:
    @property
    def model(self) -> Model: ...
    @property
    def labels(self) -> _Integers: ...
    @property
    def stop_reason(self) -> str: ...
    @property
    def suspect_table(self) -> _Floats: ...
    @property
    def questions(self) -> OpenQuestions: ...
    @property
    def accuracies(self) -> _Floats: ...
    @property
    def accuracy_intervals(self) -> list[list[float]]: ...
    @property
    def folds(self) -> FoldFits: ...
    @property
    def nearest_classes(self) -> list[int]: ...
    @property
    def wild_rows(self) -> NDArray[np.int64]: ...
    @property
    def used_profiles(self) -> bool: ...

def fit_guided(
    table: _Table,
    supervision: Supervision,
    options: GuidedOptions,
    overrides: dict[str, float],
    context: ExecutionContext,
    /,
) -> GuidedResult: ...
def get_default_guided_parameters() -> dict[str, float]: ...
def match_clusters(
    labels: ArrayLike, previous_labels: ArrayLike, fixed_matches: ArrayLike, /
) -> _Integers: ...

# batch.cpp

min_batch_rows: int

def fit_batch_corrected(
    table: _Table,
    batches: ArrayLike,
    supervision: Supervision,
    options: GuidedOptions,
    context: ExecutionContext,
    /,
) -> GuidedResult: ...
def validate_batch_corrected(
    table: _Table,
    batches: ArrayLike,
    supervision: Supervision,
    options: GuidedOptions,
    fitted_folds: FoldFits,
    context: ExecutionContext,
    /,
) -> Validation: ...
def correct_batches(
    model: Model, table: _Table, batches: ArrayLike, context: ExecutionContext, /
) -> tuple[_Table, list[int]]: ...
def get_corrected_model(model: Model, /) -> Model: ...
def get_known_batches(model: Model, /) -> list[int]: ...

MEMBERSHIP_THRESHOLD: float

class MultiLabelSupervision:
    def __init__(
        self,
        class_count: int,
        rows: ArrayLike,
        classes: list[list[int]],
        descriptors: ArrayLike | None,
        constraints: Supervision,
        /,
    ) -> None: ...

def fit_multi_label(
    table: _Table,
    passages: tuple[_Table, ArrayLike, Any] | None,
    supervision: MultiLabelSupervision,
    options: GuidedOptions,
    context: ExecutionContext,
    /,
) -> tuple[GuidedResult, NDArray[np.float64]]: ...
def validate_multi_label(
    table: _Table,
    passages: tuple[_Table, ArrayLike, Any] | None,
    supervision: MultiLabelSupervision,
    options: GuidedOptions,
    context: ExecutionContext,
    /,
) -> Validation: ...
def predict_membership(
    model: Model,
    table: _Table,
    passages: tuple[_Table, ArrayLike, Any] | None,
    context: ExecutionContext,
    /,
) -> NDArray[np.float64]: ...
def is_multi_label(model: Model, /) -> bool: ...

# validation.cpp

class Validation:
    @property
    def verdict(self) -> Literal["helped", "no_clear_gain", "hurt", "no_signal", "too_little"]: ...
    @property
    def agreement(self) -> float: ...
    @property
    def baseline(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def held_out(self) -> int: ...
    @property
    def representative(self) -> bool: ...

def validate(
    table: _Table,
    supervision: Supervision,
    fit: Callable[..., ArrayLike],
    seed: int,
    context: ExecutionContext,
    /,
) -> Validation: ...
def validate_guided(
    table: Any,
    supervision: Supervision,
    options: GuidedOptions,
    fitted_folds: FoldFits,
    context: ExecutionContext,
    /,
) -> Validation: ...

# graph.cpp

def find_connected_components(edges: ArrayLike, node_count: int, /) -> _Integers: ...
def neighbor_layout(table: _Table, sample_size: int, context: ExecutionContext, /) -> _Floats: ...
def propagate_correction(
    points: _Table,
    roles: _Integers,
    confidence: NDArray[np.float32],
    is_representative: bool,
    context: ExecutionContext,
    /,
) -> tuple[NDArray[np.int64], NDArray[np.float32], float | None]: ...
def find_nearest_anchors(
    anchors: _Table, table: _Table, count: int, context: ExecutionContext, /
) -> _Integers: ...
