"""The methods of a learner that may put a row in several clusters."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from ..distributed import is_dask
from ..fitting.encoding import check_label_order, warn_about_drift
from ..fitting.multi_label import membership
from ..fitting.scoring import compute_micro_f1
from .learner import Learner

if TYPE_CHECKING:
    import polars as pl


class MultiLabelLearner(Learner):
    """After a multi-label fit, derives every prediction from the memberships."""

    def predict_membership(self, X: Any, *, batch: Any = None) -> FloatArray:
        """Return rows x clusters: each cluster's own probability of applying.

        A row is in each cluster that has at least 0.5. Without `multi_label`, this is
        `predict_proba`.
        """
        result = self._get_result()
        if not result.is_multi_label:
            return super().predict_proba(X, batch=batch)
        memberships: FloatArray = self._map_memberships(
            np.asarray, X, batch, np.float64, (result.cluster_count,)
        )
        return memberships

    def predict(self, X: Any, *, batch: Any = None) -> IntArray:
        """Return each row's most probable cluster. On the training rows, this equals `labels_`.

        Args:
            X: Rows with the columns of the fit.
            batch: After a fit with `batch`, a column name or a value for each row. The default is
                the fit's column. A known batch gets its stored correction. A new batch's is
                estimated from its rows in `X`, or omitted with a `BatchWarning` if too few.
        """
        if not self._get_result().is_multi_label:
            return super().predict(X, batch=batch)
        clusters: IntArray = self._map_memberships(membership.find_top_clusters, X, batch, np.int32)
        return clusters

    def predict_proba(self, X: Any, *, batch: Any = None) -> FloatArray:
        """Return each row's probability for each cluster. Its argmax equals `predict`.

        With `multi_label`, these are the memberships divided by their sum.
        """
        result = self._get_result()
        if not result.is_multi_label:
            return super().predict_proba(X, batch=batch)
        probabilities: FloatArray = self._map_memberships(
            membership.normalize_memberships, X, batch, np.float64, (result.cluster_count,)
        )
        return probabilities

    def predict_names(self, X: Any, *, batch: Any = None) -> NDArray[np.object_]:
        """Return each row's group as text, as in the command line's column `cluster`.

        That is its cluster's label, or "group 1", "group 2"... for a discovered cluster. With
        `multi_label`, it is the most probable group, or "(none)" for a row in no group.
        """
        if not self._get_result().is_multi_label:
            return super().predict_names(X, batch=batch)
        return self._map_to_names(membership.find_top_names, X, batch)

    def predict_name_lists(self, X: Any) -> NDArray[np.object_]:
        """Return an array with the list of each row's groups. It needs `multi_label`."""
        if not self._get_result().is_multi_label:
            raise ValueError("predict_name_lists needs `multi_label=True`; use predict_names")
        return self._map_to_names(membership.list_names, X, None)

    def find_passages(self, X: Any) -> "pl.DataFrame":
        """Return the passage that most supports each group of each row. It needs `multi_label`.

        The frame has the columns `row`, `cluster`, `group`, `membership` and `passage`.
        """
        if is_dask(X):
            raise TypeError("find_passages needs X in memory; pass the rows to show")
        return membership.find_passages(self._get_result(), X)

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

        It is the adjusted Rand index on the labelled rows or, given only pairs and groups, the
        pairwise F-measure. With `multi_label`, it is the micro-averaged F1 on the labelled rows.
        """
        result = self._get_result()
        if not result.is_multi_label:
            return super().score(
                X,
                y,
                must_link=must_link,
                cannot_link=cannot_link,
                known_groups=known_groups,
                batch=batch,
            )
        check_label_order(X, y)
        return compute_micro_f1(result, np.asarray(self.predict_membership(X, batch=batch)), y)

    def _map_to_names(
        self, function: Callable[[list[str], FloatArray], Any], X: Any, batch: Any
    ) -> NDArray[np.object_]:
        from ..fitting.assignment import make_name_array  # It imports Polars.

        names = make_name_array(self._get_result().cluster_names).tolist()
        output: NDArray[np.object_] = self._map_memberships(
            partial(function, names), X, batch, np.object_
        )
        return output

    def _map_memberships(
        self,
        function: Callable[[FloatArray], NDArray[Any]],
        X: Any,
        batch: Any,
        dtype: type[np.generic],
        row_shape: tuple[int, ...] = (),
    ) -> Any:
        """Apply `function` to the memberships. `dtype` and `row_shape` describe a Dask result."""
        result = self._get_result()
        if is_dask(X):
            from ..distributed.lazy import map_memberships_lazily

            if batch is not None:
                result.get_known_batches()  # It raises, as a multi-label fit has no batches.
            return map_memberships_lazily(result, function, X, dtype, row_shape)
        memberships = membership.predict_memberships(result, X, batch)
        warn_about_drift(result, X)
        return function(memberships)
