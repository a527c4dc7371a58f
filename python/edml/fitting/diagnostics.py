"""The outputs that are particular to each algorithm.

A field `name` is the estimator's attribute `name_`, and is saved under that key in the model file.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from ..parsing.label_arrays import Label

SupervisionKind = Literal["label", "must_link", "cannot_link"]
_SUPERVISION_KINDS: tuple[SupervisionKind, ...] = ("label", "must_link", "cannot_link")


@dataclass(frozen=True)
class Suspect:
    """A label or pairwise constraint that is probably wrong, given the other supervision.

    Attributes:
        kind: "label", "must_link" or "cannot_link".
        rows: The index of the labelled row, or the two indices of the pair.
        probability: The posterior probability that it is wrong.
        given: The supplied label, or None for a pair.
        suggested: The most probable other label. None for a pair, or for a discovered cluster.
    """

    kind: SupervisionKind
    rows: tuple[int, ...]
    probability: float
    given: Label | None = None
    suggested: Label | None = None


@dataclass(frozen=True, eq=False)
class GuidedDiagnostics:
    """The outputs of a guided fit. A field is None if the model file does not have it.

    Attributes:
        cluster_accuracies: The estimated precision of each cluster.
        cluster_accuracy_intervals: A 90% interval for each, or NaN for a cluster without labels.
        cluster_nearest: The nearest class of each discovered cluster, and otherwise None.
        wild_rows: The indices of the rows with a clipped outlier.
        used_profiles: Whether counts were normalised by their row totals.
        suspect_table: One row per suspect: its kind, two row indices, error probability, supplied
            class and suggested class. There may be millions, so `Suspect`s are made on demand.
    """

    cluster_accuracies: FloatArray | None = None
    cluster_accuracy_intervals: FloatArray | None = None
    cluster_nearest: list[Label | None] | None = None
    wild_rows: NDArray[np.int64] | None = None
    used_profiles: bool | None = None
    suspect_table: FloatArray = field(default_factory=lambda: np.empty((0, 6)))

    def get_accuracy_interval(self, cluster: int) -> tuple[float, float] | None:
        """Return the interval of `cluster`'s accuracy, or None if no label has tested it."""
        intervals = self.cluster_accuracy_intervals
        if intervals is None or np.isnan(intervals[cluster, 0]):
            return None
        return float(intervals[cluster, 0]), float(intervals[cluster, 1])

    def list_suspects(self, classes: list[Label]) -> list[Suspect]:
        """Return the rows of `suspect_table`, with class numbers replaced by `classes`."""
        names = [*classes, None]
        return [
            Suspect(
                _SUPERVISION_KINDS[int(kind)],
                (int(first),) if first == second else (int(first), int(second)),
                probability,
                names[int(supplied)],
                names[int(suggested)],
            )
            for kind, first, second, probability, supplied, suggested in self.suspect_table.tolist()
        ]

    def reindex_rows(self, row_indices: NDArray[np.int64]) -> "GuidedDiagnostics":
        """Return a copy in which each row index i is `row_indices[i]`."""
        suspect_table = self.suspect_table.copy()
        suspect_table[:, 1:3] = row_indices[suspect_table[:, 1:3].astype(np.intp)]
        outlier_rows = None if self.wild_rows is None else row_indices[self.wild_rows]
        return replace(self, wild_rows=outlier_rows, suspect_table=suspect_table)


@dataclass(frozen=True, eq=False)
class SearchDiagnostics:
    """The outputs of an evolutionary search. `EDML` and `KernelEDML` document the fields."""

    micro_distances: FloatArray
    sigma: float
    fitness: float
    history: FloatArray
    evaluations: NDArray[np.int64]
    population: FloatArray
    seed: int
    micro_labels: IntArray | None = None
    kernel: str | None = None
    kernel_params: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class KMeansDiagnostics:
    """The outputs of k-means. `KMeans` documents the fields."""

    cluster_centers: FloatArray
    inertia: float


@dataclass(frozen=True, eq=False)
class KernelKMeansDiagnostics:
    """The outputs of kernel k-means. `KernelKMeans` documents the fields."""

    gamma: float
    center_distances: FloatArray
    inertia: float
    n_landmarks: int | None = None


@dataclass(frozen=True, eq=False)
class SomDiagnostics:
    """The outputs of a self-organising map. `SOM` documents the fields."""

    cluster_centers: FloatArray
    grid_distances: FloatArray
    inertia: float


Diagnostics = (
    GuidedDiagnostics
    | SearchDiagnostics
    | KMeansDiagnostics
    | KernelKMeansDiagnostics
    | SomDiagnostics
)
