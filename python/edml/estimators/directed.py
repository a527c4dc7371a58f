"""`DirectedKMeans`."""

from .._utils.typing import FloatArray
from ..fitting.linear_map import compute_component_importances
from ..fitting.parameters import DirectedParameters
from .attributes import ResultAttribute
from .learner import Learner


class DirectedKMeans(DirectedParameters, Learner):
    """Learns the column weights that make the known groups compact, then runs k-means with them.

    It learns from known groups, must-links and rows that share a label, but not from cannot-links.

    Args:
        n_clusters: None means one for each labelled class, and at least 2.
        spread: The strength of the penalty on concentrating the weights on one column. 0 is the
            source's objective.
        random_state: The seed.
        n_jobs: The thread count. None uses all available processors. Results do not depend on it.

    Attributes:
        weights_: The weights of the z-scored columns, summing to 1, in the order of
            `component_names_`. A constant column has 0.
        n_iter_: The number of iterations of the best k-means run.
    """

    _parameter_class = DirectedParameters

    n_iter_ = ResultAttribute[int]("iteration_count")

    @property
    def weights_(self) -> FloatArray:
        """The column weights. The metric is diagonal, so they equal the importances."""
        return compute_component_importances(self._get_result())
