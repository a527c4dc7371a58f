"""The categories of edml's warnings, for `warnings.filterwarnings`."""


class EdmlWarning(UserWarning):
    """The base class of edml's warnings."""


class DataWarning(EdmlWarning):
    """A row, column or cell of the input was skipped, imputed or reinterpreted."""


class BatchWarning(EdmlWarning):
    """Some rows get no batch correction, because their batch is too small or is missing."""


class LabelWarning(EdmlWarning):
    """A value in `y` is ambiguous: it may be a class, or may mean unlabelled."""


class NoSupervisionWarning(EdmlWarning):
    """A learner received no labels or constraints, so its clustering is unsupervised."""


class TimeLimitWarning(EdmlWarning):
    """`time_limit` ended the fit before it converged."""


class PrivacyWarning(EdmlWarning):
    """A saved model contains training rows."""


class CacheWarning(EdmlWarning):
    """The embedding cache cannot be read or written."""
