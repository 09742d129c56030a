"""The package's own warning and error types."""


class ConvergenceWarning(UserWarning):
    """A fit reached `max_iter`, or the data has fewer distinct rows than clusters."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


def unsupported(option: str, reason: str) -> ValueError:
    return ValueError(
        f"{option} is not available for a Dask array, as {reason}. "
        "Leave it out, or pass X.compute() if X fits in memory."
    )
