"""The rows' classes or clusters, and their colours."""

from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import NDArray

from .._utils.typing import FloatArray, IntArray
from ..estimators.learner import Learner
from ..explain.title_selection import is_descriptive
from ..parsing.label_arrays import Label, encode_labels
from ._canvas import add_legend, find_top_indices, format_labels

# tab20's saturated colours, then its light ones. Its greys are omitted, as grey is reserved below.
_PALETTE = plt.colormaps["tab20"]([*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19])
_OTHER_COLOR, _UNLABELED_COLOR = (0.45, 0.45, 0.45, 1.0), (0.83, 0.83, 0.83, 1.0)


@dataclass(frozen=True)
class Groups:
    """Each row's class or cluster, as an index into `names`, or -1 for none."""

    codes: IntArray
    names: list[Label]

    @classmethod
    def from_labels(cls, y: Any, X: Any) -> "Groups":
        codes, names = encode_labels(y)
        if len(codes) != count_rows(X):
            raise ValueError(f"y has {len(codes)} labels for {count_rows(X)} rows of X")
        return cls(codes, names)

    @classmethod
    def from_clusters(cls, model: Learner, X: Any) -> "Groups":
        titles = [
            title if is_descriptive(title) else f"cluster {cluster}"
            for cluster, title in enumerate(model.cluster_titles_)
        ]
        pairs = zip(model.cluster_names_, titles, strict=True)
        return cls(model.predict(X), [title if name is None else name for name, title in pairs])

    def find_modal_codes(self, bins: IntArray, bin_count: int) -> IntArray:
        """Return the most frequent code in each bin, or -1 for a bin without labelled rows."""
        is_labeled, code_count = self.codes >= 0, max(len(self.names), 1)
        pair_keys = bins[is_labeled].astype(np.int64) * code_count + self.codes[is_labeled]
        pair_keys, sizes = np.unique(pair_keys, return_counts=True)
        pair_keys = pair_keys[np.argsort(-sizes, kind="stable")]
        nonempty_bins, first_indices = np.unique(pair_keys // code_count, return_index=True)
        modes = np.full(bin_count, -1, np.int32)
        modes[nonempty_bins] = pair_keys[first_indices] % code_count
        return modes

    def get_colors(self, codes: IntArray) -> FloatArray:
        color_table = np.array([*[_OTHER_COLOR] * len(self.names), _UNLABELED_COLOR])
        colored_codes = self._get_colored_codes()
        color_table[colored_codes] = _PALETTE[: len(colored_codes)]
        return color_table[codes]

    def draw_legend(self, ax: Axes, codes: IntArray) -> None:
        visible_codes = set(np.unique(codes).tolist())
        legend_codes = np.array(
            [code for code in self._get_colored_codes() if code in visible_codes], np.int32
        )
        entries = list(
            zip(self.get_colors(legend_codes), format_labels(self.names, legend_codes), strict=True)
        )
        if other_codes := visible_codes - {-1, *legend_codes}:
            entries.append((_OTHER_COLOR, f"{len(other_codes)} smaller"))
        if -1 in visible_codes:
            entries.append((_UNLABELED_COLOR, "unlabelled"))
        add_legend(ax, [Patch(color=color) for color, _ in entries], [name for _, name in entries])

    def _get_colored_codes(self) -> NDArray[np.intp]:
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))
        return np.sort(find_top_indices(sizes, len(_PALETTE)))


def check_fitted_learner(model: object) -> None:
    if not isinstance(model, Learner):
        raise ValueError(
            f"{type(model).__name__} learns no metric; model must be a GuidedClustering, EDML, "
            "KernelEDML or DirectedKMeans"
        )
    model._get_result()


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)
