"""`EDML` and `KernelEDML`: evolutionary distance metric learning."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from ..fitting.fit_result import FitResult
from ..fitting.parameters import EdmlParameters, KernelEdmlParameters
from .attributes import DiagnosticsAttribute, ResultAttribute
from .learner import Learner


class EvolutionaryLearner(Learner):
    """The attributes and methods that `EDML` and `KernelEDML` share."""

    n_iter_ = ResultAttribute[int]("iteration_count")
    micro_labels_ = DiagnosticsAttribute[IntArray]("micro_labels")
    micro_distances_ = DiagnosticsAttribute[FloatArray]("micro_distances")
    sigma_ = DiagnosticsAttribute[float]("sigma")
    fitness_ = DiagnosticsAttribute[float]("fitness")
    history_ = DiagnosticsAttribute[FloatArray]("history")
    evaluations_ = DiagnosticsAttribute[NDArray[np.int64]]("evaluations")
    population_ = DiagnosticsAttribute[FloatArray]("population")
    seed_ = DiagnosticsAttribute[int]("seed")

    def predict_micro(self, X: Any) -> IntArray:
        """Return each row's micro-cluster."""
        micro_labels: IntArray = self._apply(FitResult.predict_micro, X, np.int32)
        return micro_labels


class EDML(EdmlParameters, EvolutionaryLearner):
    """Evolves the Mahalanobis metric under which micro-clusters best match the supervision.

    The micro-clusters are then merged into `n_clusters` clusters, which need not be convex.

    Args:
        n_clusters: None means one for each labelled class, and at least 2.
        n_micro_clusters: None means 20, or three for each cluster. An informed fit takes 50, or
            eight for each cluster, as far as there are five rows for each. Neither takes over 200
            more than the clusters, and there are never more than the distinct rows.
        n_neighbors: The number of neighbours of each centre in the graph. 0 gives the classical
            index.
        structure: "kmeans", or "som" for a self-organising map.
        index: The fitness: "wpfm", "wpur", "wfme", "went", or a function with the signature of
            those in `edml.metrics`. All but "wpfm" need labels.
        sigma: The index's smoothing radius, or "auto".
        metric: The search space: "dominant" (the paper's), "diagonal" or "full". It applies to
            the searched dimensions, which `init` chooses.
        n_components: The maximum number of dimensions to search. None keeps as many as there are
            columns.
        optimizer: "gojde", "jde", "de", "pso", "rga" or "random".
        population_size: None chooses from 20 to 40.
        max_generations: None means 100. Unless `max_evaluations` is given, an informed fit takes
            10, and any fit takes fewer where they would last more than a few seconds. That counts
            work and not time, so results still repeat.
        som_shape: The map's rows and columns.
        max_evaluations: The maximum number of fitness evaluations, or None.
        patience: Stop when this many generations together gain at most `tol`. None never does.
        tol: See `patience`.
        opposition_probability: GOjDE's probability of an opposition step in a generation.
        init: "informed" chooses the searched dimensions with the supervision, starts near their
            Euclidean metric, and keeps the search from mixing well-separated groups that have
            different labels. "random" is the paper's search, on principal components.
        sample_size: The fit uses every supervised row and at most this many others. None means
            4,000, or more where there are many micro-clusters.
        time_limit: Seconds after which the search ends with its best metric so far.
        warm_start: Continue from the last fit's population, with its seed and automatic choices.
        random_state: The seed.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        micro_labels_: Each row's micro-cluster.
        micro_distances_: The graph or grid distances between the micro-clusters.
        sigma_: The smoothing radius that was used.
        fitness_: The model's index on the supervision.
        history_: The best fitness after each generation.
        evaluations_: The cumulative number of evaluations after each generation.
        population_: The last population's genes, the best first.
        n_iter_: The number of generations of the last fit.
        seed_: The seed that was used.
    """

    _parameter_class = EdmlParameters


class KernelEDML(KernelEdmlParameters, EvolutionaryLearner):
    """`EDML` with kernel k-means, whose kernel is applied to the transformed rows.

    It takes `EDML`'s other parameters, except `structure` and `som_shape`, and has its attributes.

    Args:
        kernel: "linear", "poly", "rbf", "laplacian" or "sigmoid". "auto" chooses the kernel and
            its parameters by cross-validation on the supervision. It keeps the linear kernel, or
            with `init="random"` the RBF, unless another is clearly better.
        gamma: The coefficient of a named kernel, on the preprocessed rows. None derives it from
            their scale.
        degree: The polynomial's degree.
        coef0: The constant in the polynomial and sigmoid kernels.
        n_landmarks: The number of Nystrom landmarks. None is exact up to 512 rows and takes 64
            above that, or
            more for many micro-clusters. As many as there are rows is always exact.

    Attributes:
        kernel_: The kernel's name.
        kernel_params_: Its gamma, degree and coef0.
    """

    _parameter_class = KernelEdmlParameters

    kernel_ = DiagnosticsAttribute[str]("kernel")
    kernel_params_ = DiagnosticsAttribute[dict[str, Any]]("kernel_params")
