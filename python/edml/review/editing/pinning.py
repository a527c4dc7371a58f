"""The confidence of the user's labels, and the exemplars that represent groups in refits."""

from typing import Any

import numpy as np

from ..._utils.typing import IndexArray
from ..builder import StateBuilder
from ..history import PinLevel
from ..metric_space import sample_rows

_EXEMPLARS_PER_GROUP = 8
#: More rows than this in one edit are a bulk move: a selection that the user has not read in full.
MAX_INDIVIDUAL_ROWS = 20
#: The prior probability that a row of a bulk move, such as a search hit, belongs in its new group.
_BULK_CONFIDENCE = 0.8


def compute_label_confidence(previous_probabilities: Any) -> Any:
    """Return the confidence of an edit's rows, given each one's probability before the edit."""
    if len(previous_probabilities) <= MAX_INDIVIDUAL_ROWS:
        return np.ones_like(previous_probabilities)
    return np.maximum(previous_probabilities, _BULK_CONFIDENCE)


def pin_exemplars(builder: StateBuilder, rows: IndexArray) -> None:
    """Pin a sample of the more confident half of `rows`, to represent their group in refits."""
    missing_count = _EXEMPLARS_PER_GROUP - np.count_nonzero(
        builder.pin_level[rows] == PinLevel.EXEMPLAR
    )
    free = rows[builder.pin_level[rows] == PinLevel.FREE]
    if missing_count > 0 and len(free):
        confident_rows = free[builder.confidence[free] >= np.median(builder.confidence[free])]
        builder.pin_level[
            sample_rows(confident_rows, min(int(missing_count), 1 + len(free) // 10))
        ] = PinLevel.EXEMPLAR
