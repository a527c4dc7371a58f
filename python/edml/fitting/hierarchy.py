"""The tree over a fit's clusters, and its cut into top-level groups."""

from dataclasses import dataclass

from .._utils.typing import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class ClusterHierarchy:
    """A binary tree whose leaves are the clusters. A parent is a subtree at the top level.

    Attributes:
        linkage: The tree as a SciPy linkage matrix, of shape (cluster_count - 1, 4).
        parents: Each cluster's parent. Parents are numbered in descending order of size.
        parent_titles: Each parent's title, or its name in the codebook.
    """

    linkage: FloatArray
    parents: IntArray
    parent_titles: list[str]

    def make_parent_names(self) -> list[str]:
        """Return a unique, non-empty display name for each parent: its title, if that is both."""
        names: dict[str, None] = {}
        for number, title in enumerate(self.parent_titles, 1):
            name = title or f"parent {number}"
            while name in names:
                name = f"{name} ({number})"
            names[name] = None
        return list(names)
