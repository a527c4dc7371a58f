"""The base class of the estimators that learn from supervision."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metadata_routing import UNUSED

from .._utils.typing import FloatArray, IndexArray, IntArray, ProgressCallback
from .._utils.warnings import warn
from ..distributed import is_dask
from ..exceptions import NoSupervisionWarning, TimeLimitWarning
from ..explain.titles import add_titles
from ..fitting import linear_map
from ..fitting.encoding import check_label_order, encode_rows, encode_training_data
from ..fitting.fit_learner import TIME_LIMIT_MESSAGE, fit_learner, make_fit_context
from ..fitting.fit_result import FitResult
from ..fitting.parameters import LearnerParameters, get_time_limit
from ..fitting.scoring import compute_score
from ..fitting.supervision import Supervision
from ..parsing.label_arrays import Label, resolve_labels
from ..parsing.label_markers import MarkerCounts, to_unknown_key
from .attributes import HierarchyAttribute, ResultAttribute, WritableResultAttribute
from .base import Estimator

if TYPE_CHECKING:
    from ..preprocessing.recipe import ColumnRecipe


class Learner(Estimator):
    """The methods and attributes that all learners have.

    Attributes:
        labels_: Each row's cluster, from 0 up. Named clusters come first.
        n_clusters_: The number of clusters.
        classes_: The labelled classes, in order.
        cluster_names_: Each cluster's label, or None for a discovered cluster.
        cluster_titles_: The phrase, genes or column traits that distinguish each cluster.
        cluster_parents_: Each cluster's top-level group, from 0 up.
        parent_titles_: The title of each top-level group.
        cluster_linkage_: The tree over the clusters, as a SciPy linkage matrix.
        feature_importances_: Each input column's fraction of the learned distance.
        recipe_: The `ColumnRecipe` that encoded a frame, or None for an array.
        stop_reason_: Why the fit ended, such as "converged", "stalled" or "time_limit".
        sample_rows_: After a fit on a Dask table, the indices of the sampled training rows.
    """

    # These arguments of `fit` are not metadata for scikit-learn to route.
    __metadata_request__fit = dict.fromkeys(("recipe", "progress", "client"), UNUSED)

    n_clusters_ = ResultAttribute[int]("cluster_count")
    classes_ = ResultAttribute[NDArray[Any]]("class_array")
    cluster_names_ = WritableResultAttribute[list[Label | None]]("cluster_names")
    cluster_titles_ = WritableResultAttribute[list[str]]("cluster_titles")
    cluster_parents_ = HierarchyAttribute[IntArray]("parents")
    parent_titles_ = HierarchyAttribute[list[str]]("parent_titles")
    cluster_linkage_ = HierarchyAttribute[FloatArray]("linkage")
    feature_importances_ = ResultAttribute[FloatArray]("feature_importances")
    recipe_ = WritableResultAttribute["ColumnRecipe | None"]("recipe", nullable=True)
    sample_rows_ = ResultAttribute[IndexArray]("sample_rows")

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_groups: Any = None,
        codebook: Any = None,
        batch: Any = None,
        recipe: "ColumnRecipe | None" = None,
        progress: ProgressCallback = None,
        client: Any = None,
    ) -> Self:
        """Learn a distance from the supervision, in any mix, and cluster all rows with it.

        After Ctrl-C, the best result so far is stored before `KeyboardInterrupt` is raised.

        Args:
            X: An array of finite numbers, or a pandas, Polars or Arrow frame. A frame's categories,
                dates and missing values are encoded, and its id and free-text columns are left out,
                as is the column that `y` came from. A warning names them, and any cells filled in.
                An AnnData is taken as its matrix and gene names. Only `GuidedClustering` takes a
                sparse matrix.
            y: A label for each row. -1, None, NaN and "" mean unlabelled. So does "Unknown", if
                it is in most rows and none is blank. A label may be a list of one name, or [].
            must_link: Pairs of row indices that belong together.
            cannot_link: Pairs of row indices that belong apart.
            known_groups: Lists of row indices that belong together. In cross-validation, wrap
                pairs and groups in `edml.row_aligned`.
            codebook: Groups given by name: a list of names, a mapping from each name to a
                description or to a list of marker columns, or a frame with `name`, and optionally
                `description` and `parent`. Only `GuidedClustering` takes it.
            batch: A variable that must not drive the clusters, such as donor, site or language: the
                name of a column of the frame or of `obs`, or a value for each row. Only
                `GuidedClustering` takes it. Prediction finds the column again, or takes `batch`.
            recipe: A `ColumnRecipe` for the frame, in place of the automatic one.
            progress: Called periodically with the completed fraction of the work.
            client: A Dask client, whose workers read a Dask `X` and score the candidates of
                `EDML` and `KernelEDML`. A Dask `X` is learned from a sample.
        """
        parameters: LearnerParameters = self._copy_parameters()
        constraints = {
            "must_link": must_link,
            "cannot_link": cannot_link,
            "known_groups": known_groups,
        }
        if is_dask(X):
            from ..distributed.lazy import check_batch_column, extend_to_table, sample_training_rows

            column = None if batch is None else check_batch_column(batch)
            time_limit, multi_label = (
                get_time_limit(parameters),
                getattr(self, "multi_label", False),
            )
            sample = sample_training_rows(X, y, constraints, client, time_limit, multi_label)
            self.fit(
                sample.X,
                sample.y,
                codebook=codebook,
                batch=column,
                recipe=recipe,
                progress=progress,
                client=client,
            )
            self._result = extend_to_table(self._result, sample)
            return self
        data = encode_training_data(
            parameters, X, y, **constraints, codebook=codebook, batch=batch, recipe=recipe
        )
        if data.supervision.core.empty and not data.supervision.classes:
            warn(
                f"{type(self).__name__} got no labels, pairs or known groups, so this is a plain "
                "clustering, without supervision",
                NoSupervisionWarning,
            )
        context = make_fit_context(parameters, progress)
        previous = self._get_result() if self.__sklearn_is_fitted__() else None
        # Stored before the titles are computed, so that an interrupt there keeps the fit.
        self._result = fit_learner(parameters, data, context, previous, client)
        self._result = add_titles(self._result, data)
        context.rethrow()
        if self._result.stop_reason == "time_limit":
            warn(TIME_LIMIT_MESSAGE, TimeLimitWarning)
        return self

    def fit_transform(self, X: Any, y: Any = None, **arguments: Any) -> FloatArray:
        """Call `fit` with the same arguments, and return `transform` of the training rows."""
        return self.fit(X, y, **arguments).transform(X, batch=arguments.get("batch"))

    def predict(self, X: Any, *, batch: Any = None) -> IntArray:
        """Return each row's cluster. On the training rows, this equals `labels_`.

        Args:
            X: Rows with the columns of the fit.
            batch: After a fit with `batch`, a column name or a value for each row. The default is
                the fit's column. A known batch gets its stored correction. A new batch's is
                estimated from its rows in `X`, or omitted with a `BatchWarning` if too few.
        """
        clusters: IntArray = self._apply(FitResult.predict, X, np.int32, batch=batch)
        return clusters

    def predict_names(self, X: Any, *, batch: Any = None) -> NDArray[np.object_]:
        """Return each row's group as text, as the command line writes it.

        That is its cluster's label, or "group 1", "group 2"... for a discovered cluster.
        """
        return self._predict_names(X, batch)

    def predict_proba(self, X: Any, *, batch: Any = None) -> FloatArray:
        """Return each row's probability for each cluster. Its argmax equals `predict`."""
        row_shape = (self._get_result().cluster_count,)
        probabilities: FloatArray = self._apply(
            FitResult.predict_proba, X, np.float64, row_shape, batch
        )
        return probabilities

    def transform(self, X: Any, *, batch: Any = None) -> FloatArray:
        """Return the rows in a space whose Euclidean distance is the learned one."""
        row_shape = (self._get_result().model.dimensions,)
        coordinates: FloatArray = self._apply(FitResult.transform, X, np.float64, row_shape, batch)
        return coordinates

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_groups: Any = None,
        batch: Any = None,
    ) -> float:
        """Return how well these rows' clusters agree with their supervision; higher is better.

        For `EDML` and `KernelEDML` it is their index, on the fitted micro-clusters and graph. For
        the others it is the adjusted Rand index on the labelled rows or, given only pairs and
        groups, the pairwise F-measure.
        """
        check_label_order(X, y)
        result = self._get_result()
        features = encode_rows(result, X, batch)
        if y is not None and any(map(to_unknown_key, result.cluster_names)):
            # A class that the model learned stays a class, even if it is in most of these rows.
            y = resolve_labels(y, MarkerCounts())
        supervision = Supervision.read(features.shape[0], y, must_link, cannot_link, known_groups)
        return compute_score(result, features, supervision)

    @property
    def components_(self) -> FloatArray:
        """L, in the units of the input: `transform` is `X @ L.T` plus a constant.

        `GuidedClustering` also takes logarithms and angles, and L is its linear step. For a frame,
        its columns are `component_names_`.
        """
        return linear_map.compute_components(self._get_result())

    @property
    def metric_(self) -> FloatArray:
        """M = L.T @ L, so that the squared distance between rows is `(a - b) @ M @ (a - b)`."""
        return linear_map.compute_metric(self._get_result())

    @property
    def component_names_(self) -> list[str]:
        """The names of the columns of `components_` and `metric_`.

        They are the input's columns, in order. A category has one for each of its levels.
        """
        return linear_map.get_component_names(self._get_result())

    @property
    def _n_features_out(self) -> int:
        return self._result.model.dimensions
