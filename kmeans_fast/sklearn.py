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

from kmeans_fast import _bisecting, _estimator, _minibatch
from kmeans_fast._model import Model
from kmeans_fast._types import Data, Labels, Matrix, Vector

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

__all__ = ["BisectingKMeans", "KMeans", "MiniBatchKMeans"]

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

    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        with self._checking(X, reset=True):
            return self._fit(X, sample_weight)

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        self.fit(X, y, sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        return self.fit(X, y, sample_weight).transform(X)

    def predict(self, X: Data) -> Labels:
        with self._checking(X):
            return super().predict(X)

    def transform(self, X: Data) -> Matrix:
        with self._checking(X):
            return super().transform(X)

    def score(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        with self._checking(X):
            return super().score(X, y, sample_weight)

    def outlier_scores(self, X: Data) -> Vector:
        with self._checking(X):
            return super().outlier_scores(X)

    def __sklearn_tags__(self) -> Any:
        return Model.__sklearn_tags__(self)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @contextmanager
    def _checking(self, X: Data, reset: bool = False) -> Iterator[None]:
        try:
            yield
        except ValueError:
            # Our errors name a frame's column, and scikit-learn would load a Dask array whole.
            is_plain = not (hasattr(type(X), "columns") or hasattr(X, "__dask_graph__"))
            if not reset:
                check_is_fitted(self)
                validate_data(self, X, reset=False, skip_check_array=not is_plain, **FORM_ONLY)
            elif is_plain:
                check_array(X, estimator=self, input_name="X", **FORM_ONLY)
            raise
        if hasattr(self, "feature_names_in_") or type(X) is not np.ndarray:
            validate_data(self, X, reset=reset, skip_check_array=True)  # warns of missing names


class KMeans(_Adapter, _estimator.KMeans):
    __doc__ = _estimator.KMeans.__doc__


class BisectingKMeans(_Adapter, _bisecting.BisectingKMeans):
    __doc__ = _bisecting.BisectingKMeans.__doc__


class MiniBatchKMeans(_Adapter, _minibatch.MiniBatchKMeans):
    __doc__ = _minibatch.MiniBatchKMeans.__doc__

    def partial_fit(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        with self._checking(X, reset=not hasattr(self, "cluster_centers_")):
            return super().partial_fit(X, y, sample_weight)
