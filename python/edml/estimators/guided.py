"""`GuidedClustering`, the default learner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags

from .._utils.typing import FloatArray, IndexArray
from ..fitting.cross_validation import Validation, encode_and_cross_validate
from ..fitting.diagnostics import Suspect
from ..fitting.fit_result import FitResult
from ..fitting.parameters import GuidedParameters
from ..parsing.label_arrays import Label
from .attributes import DiagnosticsAttribute, ResultAttribute
from .multi_label import MultiLabelLearner


class GuidedClustering(GuidedParameters, MultiLabelLearner):
    """Semi-supervised clustering from a few labels or pairwise constraints, with no tuning.

    It learns a metric from the supervision, models each label and constraint as possibly wrong,
    and discovers the clusters that have no label. It also accepts a sparse matrix, and reduces a
    wide one to principal components in blocks.

    Args:
        n_clusters: The number of clusters. "auto" estimates it, as at least the number of
            labelled classes.
        resolution: With "auto": values above 1 give more and finer discovered clusters, and values
            below 1 give fewer. 0 gives none, so every row is assigned to a labelled class.
        multi_label: Let a row be in several clusters, or in none; see `predict_membership`. A cell
            of `y` is then a list of names, or None. [] is no group, if `y` also has None.
        profiles: Normalise rows of counts by their totals, if the totals vary and the data favour
            it.
        warm_start: Initialise from the fitted clusters, also on other rows or after `load`.
            Clusters that persist keep their numbers and names, so a cluster may be empty.
        time_limit: The seconds after which the fit stops iterating, and assigns the rows.
        random_state: The seed.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        labels_: Each row's cluster, from 0 up. Named clusters come first.
        n_clusters_: The number of clusters.
        cluster_names_: Each cluster's label, or None for a discovered cluster.
        cluster_titles_: The phrase, genes or column traits that distinguish each cluster.
        cluster_parents_: Each cluster's top-level group, from 0 up.
        parent_titles_: The title of each top-level group.
        cluster_linkage_: The tree over the clusters, as a SciPy linkage matrix.
        feature_importances_: Each input column's fraction of the between-cluster distance.
        cluster_accuracies_: The estimated fraction of each cluster's unlabelled rows that belong in
            it. For a cluster without labels, this is its cohesion, which nothing has tested.
        cluster_accuracy_intervals_: A 90% interval for each accuracy, as a row of two values. They
            are NaN for a cluster without labels.
        cluster_nearest_: The nearest label to each discovered cluster, and otherwise None.
        wild_rows_: The indices of the rows with an outlying value that was clipped.
        used_profiles_: Whether rows of counts were normalised by their totals.
        suspects_: The probable errors among the labels and constraints, as `Suspect`s in
            descending order of `probability`.
    """

    _parameter_class = GuidedParameters

    cluster_accuracies_ = DiagnosticsAttribute[FloatArray]("cluster_accuracies")
    cluster_accuracy_intervals_ = DiagnosticsAttribute[FloatArray]("cluster_accuracy_intervals")
    cluster_nearest_ = DiagnosticsAttribute[list[Label | None]]("cluster_nearest")
    wild_rows_ = DiagnosticsAttribute[IndexArray]("wild_rows")
    used_profiles_ = DiagnosticsAttribute[bool]("used_profiles")
    suspects_ = ResultAttribute[list[Suspect]]("suspects")

    def score_samples(self, X: Any, *, batch: Any = None) -> FloatArray:
        """Return each row's inlier score. It is higher for rows that resemble the training rows."""
        scores: FloatArray = self._apply(FitResult.score_samples, X, np.float64, batch=batch)
        return scores

    def is_unfamiliar(self, X: Any, *, batch: Any = None) -> NDArray[np.bool_]:
        """Return True for each novel row. The false positive rate is about 5%."""
        is_novel: NDArray[np.bool_] = self._apply(FitResult.is_novel, X, np.bool_, batch=batch)
        return is_novel

    def suggest_rows(self, n: int = 10) -> IndexArray:
        """Return the indices of up to `n` unlabelled rows to label next, the most useful first.

        The rows are uncertain and diverse. At most 8,000 candidates are considered.
        """
        return self._get_result().suggest_rows(n)

    def suggest_pairs(self, n: int = 10) -> IndexArray:
        """Return up to `n` pairs of row indices to annotate as must-link or cannot-link next.

        Each pair tests whether two clusters should merge, or whether a representative row belongs
        to a cluster. No pair is implied by the existing supervision.
        """
        return self._get_result().suggest_pairs(n)

    def validate(self, X: Any, y: Any = None, **supervision: Any) -> Validation:
        """Test by five-fold cross-validation whether the supervision improves the clustering.

        It takes the arguments of `fit`, and does not modify this estimator. Given the arguments of
        the last fit, it reuses that fit's folds.
        """
        folds = self._get_result().folds if self.__sklearn_is_fitted__() else None
        return encode_and_cross_validate(self._copy_parameters(), X, y, folds=folds, **supervision)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # scikit-learn's sparse checks read these tags on any estimator with `predict_proba`. The
        # estimator type is still "clusterer".
        tags.classifier_tags = ClassifierTags(multi_class=True)
        return tags
