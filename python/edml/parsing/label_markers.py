"""The values that mean "unlabelled". Importing this does not load Polars.

The rules differ by source. In the Python argument `y` (`label_arrays`), -1 is always unlabelled, as
in scikit-learn, and a placeholder such as "?" is a class. In a table's column (`labels`), a
placeholder is always unlabelled, and -1 is a label if the column also has blank cells. In both,
"Unknown" is unlabelled if it is in most rows and none is blank (`MarkerCounts`).
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from .missing_values import PLACEHOLDERS, WEAK_PLACEHOLDERS

MINUS_ONE_TEXT = "-1"
#: The unlabelled entries of `y`, after NaN and other missing values are converted to None.
UNLABELED_TARGETS: frozenset[object] = frozenset((None, "", -1))
#: Keys that mean unlabelled in a column with no blank cell, where a program probably wrote them.
#: In a column with blank cells, they were probably typed as labels.
CONDITIONAL_UNLABELED_KEYS = (MINUS_ONE_TEXT, *WEAK_PLACEHOLDERS)
#: Lower-case text that is treated as unlabelled when a column is compared with `y`.
UNLABELED_TEXTS = frozenset((*PLACEHOLDERS, MINUS_ONE_TEXT))
#: Keys that tools which allow no blank label, such as scANVI, write in the unlabelled rows.
UNKNOWN_KEYS = frozenset(
    (
        *("unknown", "unlabeled", "unlabelled", "unassigned", "unannotated", "unclassified"),
        *("uncategorized", "uncategorised", "notlabeled", "notlabelled", "notassigned"),
        *("notannotated", "nolabel"),
    )
)
_MAX_MARKER_LENGTH = 32


def to_unknown_key(label: object) -> str | None:
    """Return the member of `UNKNOWN_KEYS` that `label` is, up to case and punctuation, or None."""
    if not isinstance(label, str) or len(label) > _MAX_MARKER_LENGTH:
        return None
    key = "".join(filter(str.isalnum, label)).lower()
    return key if key in UNKNOWN_KEYS else None


@dataclass(frozen=True)
class MarkerCounts:
    """The counts that decide which values of a label column mean unlabelled.

    The counts of a column are the sum of those of its blocks.
    """

    row_count: int = 0
    blank_count: int = 0
    unknown_counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def from_value_counts(cls, value_counts: Iterable[tuple[object, int]]) -> "MarkerCounts":
        """Sum pairs of a value and its row count. A value in `UNLABELED_TARGETS` is blank."""
        row_count, blank_count, unknown_counts = 0, 0, Counter[str]()
        for value, count in value_counts:
            row_count += count
            if value in UNLABELED_TARGETS:
                blank_count += count
            elif key := to_unknown_key(value):
                unknown_counts[key] += count
        return cls(row_count, blank_count, unknown_counts)

    def __add__(self, other: "MarkerCounts") -> "MarkerCounts":
        return MarkerCounts(
            self.row_count + other.row_count,
            self.blank_count + other.blank_count,
            self.unknown_counts + other.unknown_counts,
        )

    def is_unknown_marker(self, label: object) -> bool:
        """Return True if `label` is a word such as "Unknown" that means unlabelled in this column.

        It must be in most rows, either alone or, if no such word is, together with the others.
        """
        if self.blank_count or 2 * self.unknown_counts.total() <= self.row_count:
            return False
        top_key, top_count = self.unknown_counts.most_common(1)[0]
        key = to_unknown_key(label)
        return key == top_key if 2 * top_count > self.row_count else key is not None


def check_not_plus_minus_one(labels: Iterable[object], source_name: str) -> None:
    """Raise ValueError if `labels` has exactly the values -1 and 1, as -1 is then ambiguous."""
    if set(labels) in ({-1, 1}, {MINUS_ONE_TEXT, "1"}):
        raise ValueError(
            f"{source_name} holds only -1 and 1, which is ambiguous, as -1 could be a label or "
            f"mean unlabelled. Write two classes as 0 and 1, or leave unlabelled rows blank (NaN)"
        )
