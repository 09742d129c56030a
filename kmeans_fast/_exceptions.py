"""The package's own warning and error types."""


class ConvergenceWarning(UserWarning):
    """A fit reached `max_iter`, or the data has fewer distinct rows than clusters."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""
