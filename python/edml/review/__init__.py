"""Interactive correction of a clustering, with persistent edits. See docs/review.md."""

from .change import Change
from .review import Review
from .storage.database import ReviewFileError

__all__ = ["Change", "Review", "ReviewFileError"]
