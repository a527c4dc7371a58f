"""`KMeans`, `KernelKMeans` and `SOM`."""

from typing import Any, Self

import numpy as np

from .. import _core
from .._utils.typing import FloatArray
from .._utils.validation import check_integer, make_execution_context
from ..fitting.encoding import encode_rows
from ..fitting.fit_unsupervised import fit_unsupervised
from ..fitting.parameters import KernelKMeansParameters, KMeansParameters, SomParameters
from .attributes import DiagnosticsAttribute, ResultAttribute
from .base import Estimator


class UnsupervisedEstimator(Estimator):
    """The attributes and methods that the unsupervised estimators share."""

    inertia_ = DiagnosticsAttribute[float]("inertia")
    n_iter_ = ResultAttribute[int]("iteration_count")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of `X`, without preprocessing. `y` is ignored."""
        context = make_execution_context(self.n_jobs)
        self._result = fit_unsupervised(self._copy_parameters(), X, context)
        context.rethrow()
        return self

    def transform(self, X: Any) -> FloatArray:
        """Return each row's distance to each cluster's centre."""
        result = self._get_result()
        model = result.prototype_model
        distances = model.distances(encode_rows(result, X), result.make_context())
        distances /= model.scale[0]
        return distances

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the sum of the rows' squared distances to their nearest centres."""
        return -float(np.square(np.asarray(self.transform(X)).min(axis=1)).sum())

    @property
    def _n_features_out(self) -> int:
        return self._result.cluster_count


class KMeans(KMeansParameters, UnsupervisedEstimator):
    """k-means by Lloyd's iteration, with scikit-learn's parameters.

    Distances are taken in float32 around the table's median, and sums in float64.

    Args:
        n_clusters: The number of clusters.
        init: "k-means++", "random", or an array of starting centres.
        n_init: The best of this many runs is kept. "auto" is 10 for "random", and otherwise 1.
        max_iter: The maximum number of iterations in a run.
        tol: A run ends when its centres' squared moves sum to at most this times the mean variance.
        random_state: The seed.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        cluster_centers_: An array of shape (n_clusters, n_features).
        labels_: Each row's cluster.
        inertia_: The sum of squared distances from rows to their centres.
        n_iter_: The number of iterations of the best run.
    """

    _parameter_class = KMeansParameters

    cluster_centers_ = DiagnosticsAttribute[FloatArray]("cluster_centers")


class KernelKMeans(KernelKMeansParameters, UnsupervisedEstimator):
    """k-means in a kernel's feature space.

    Args:
        n_clusters: The number of clusters.
        kernel: "linear", "poly", "rbf", "laplacian" or "sigmoid", with scikit-learn's formulas.
        gamma: The kernel coefficient. None derives it from the data's scale.
        degree: The polynomial's degree.
        coef0: The constant in the polynomial and sigmoid kernels.
        n_landmarks: The number of Nystrom landmarks. None is exact up to 8,192 rows and takes 256
            above that,
            or more for many clusters. As many as there are rows is always exact. With landmarks, a
            table of over 50,000 rows is learned from a sample, which also estimates `inertia_`.
        init: "k-means++", "random", or an array with a starting point for each cluster.
        n_init: As in `KMeans`.
        max_iter: As in `KMeans`.
        tol: As in `KMeans`, with landmarks. An exact fit runs until no row moves.
        random_state: The seed.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        labels_: Each row's cluster.
        gamma_: The gamma that was used.
        n_landmarks_: The number of landmarks, or None for an exact fit.
        center_distances_: The distances between the clusters' centres in feature space.
        inertia_: The sum of squared feature-space distances from rows to their centres.
        n_iter_: The number of iterations of the best run.
    """

    _parameter_class = KernelKMeansParameters

    gamma_ = DiagnosticsAttribute[float]("gamma")
    n_landmarks_ = DiagnosticsAttribute[int | None]("n_landmarks", nullable=True)
    center_distances_ = DiagnosticsAttribute[FloatArray]("center_distances")

    def graph_distances(self, n_neighbors: int = 5) -> FloatArray:
        """Return the shortest-path lengths between clusters on the k-NN graph of their centres."""
        return _core.hops_from_distances(
            self.center_distances_, check_integer("n_neighbors", n_neighbors, 0)
        )


class SOM(SomParameters, UnsupervisedEstimator):
    """The batch self-organising map, with a Gaussian neighbourhood.

    The nodes start on the plane of the first two principal components, so no seed is needed.

    Args:
        shape: The grid's rows and columns. Node `r * columns + c` is at row r and column c.
        max_iter: The number of epochs.
        radius: The neighbourhood's initial standard deviation, in grid steps. None is a third of
            the
            longer side.
        final_radius: The final standard deviation. The radius decays geometrically.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        cluster_centers_: An array of shape (n_nodes, n_features).
        labels_: Each row's node.
        grid_distances_: The Euclidean distances between the nodes on the grid.
        inertia_: The sum of squared distances from rows to their nodes.
        n_iter_: The number of epochs that were run.
    """

    _parameter_class = SomParameters

    cluster_centers_ = DiagnosticsAttribute[FloatArray]("cluster_centers")
    grid_distances_ = DiagnosticsAttribute[FloatArray]("grid_distances")
