"""The estimators on scikit-learn's base classes.

They add `set_output`, metadata routing, HTML display, and scikit-learn's exception and warning
types. Their options and results are those of the classes that they are named after.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _estimator
from kmeans_fast._model import Model
from kmeans_fast._types import Labels, Matrix

try:
    from sklearn import base
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ModuleNotFoundError as error:
    if str(error.name).partition(".")[0] != "sklearn":
        raise
    raise ImportError(
        "kmeans_fast.sklearn needs scikit-learn. "
        "Install it with: pip install 'kmeans_fast[sklearn]'"
    ) from None

__all__ = ["KMeans"]

# Our own errors about values are kept, as they name the row.
FORM_ONLY = {"accept_sparse": "csr", "ensure_all_finite": False}


class _Adapter(
    base.ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    base.TransformerMixin,  # type: ignore[misc]
    base.ClusterMixin,  # type: ignore[misc]
    base.BaseEstimator,  # type: ignore[misc]
    Model,
):
    """scikit-learn's checks cost more than a small call, so they only reword a refusal."""

    _warning = ConvergenceWarning

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, of shape (n_samples, n_features). `y` is ignored."""
        with self._checking(X, reset=True):
            return self._fit(X, sample_weight)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Fit, and return `transform(X)`."""
        return self.fit(X, y, sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> Labels:
        """The index of each row's cluster."""
        with self._checking(X):
            return super().predict(X)

    def transform(self, X: ArrayLike) -> Matrix:
        """The distance from each row to each centre: (n_samples, n_clusters)."""
        with self._checking(X):
            return super().transform(X)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Minus the inertia of X about the fitted centres, so that higher is better."""
        with self._checking(X):
            return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        return Model.__sklearn_tags__(self)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @contextmanager
    def _checking(self, X: ArrayLike, reset: bool = False) -> Iterator[None]:
        try:
            yield
        except ValueError:
            if not reset:
                check_is_fitted(self)
            if hasattr(X, "__dask_graph__"):  # scikit-learn would load it whole
                raise
            if reset:
                check_array(X, estimator=self, input_name="X", **FORM_ONLY)
            else:
                validate_data(self, X, reset=False, **FORM_ONLY)
            raise
        if not reset and (hasattr(self, "feature_names_in_") or type(X) is not np.ndarray):
            validate_data(self, X, reset=False, skip_check_array=True)  # warns of missing names


class KMeans(_Adapter, _estimator.KMeans):
    __doc__ = _estimator.KMeans.__doc__
