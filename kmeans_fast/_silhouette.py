"""Exact silhouettes, in memory linear in the number of rows."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._columns import narrow_rows
from kmeans_fast._data import rows_to_fit, select
from kmeans_fast._random import open_stream
from kmeans_fast._types import Data, Labels, Metric, Seed, Vector
from kmeans_fast._validation import Guard, check_count, check_partition, check_seed


def silhouette_samples(
    X: Data, labels: ArrayLike, *, metric: Metric = "euclidean", n_threads: int | None = None
) -> Vector:
    """How much nearer each row is to its own cluster than to the next, from -1 to 1.

    With ``a`` the mean distance to the other rows of its cluster, and ``b`` the least
    mean distance to another cluster, a row scores ``(b - a) / max(a, b)``, or 0 if it is alone.
    Time grows with the square of the number of rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)
        Numbers or text, with 2 to ``n_samples - 1`` different values.
    metric : "euclidean", "cosine" or "manhattan"
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.

    Returns
    -------
    float64 array of shape (n_samples,)
    """
    rows = rows_to_fit(X, None, n_threads, metric)
    with Guard(rows.array):
        return silhouettes(rows, check_partition(labels, rows.n)[None]).ravel()


def silhouette_score(
    X: Data,
    labels: ArrayLike,
    *,
    metric: Metric = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
) -> float:
    """The mean of `silhouette_samples`.

    With `sample_size`, only that many rows are used: for a given `random_state`, the same rows
    as in scikit-learn.
    """
    check_seed(random_state)
    if sample_size is None:
        return float(silhouette_samples(X, labels, metric=metric, n_threads=n_threads).mean())
    size = check_count(sample_size, "sample_size", ", or None for all rows", least=3)
    rows = rows_to_fit(X, None, n_threads, metric)
    chosen = open_stream(random_state).permutation(rows.n)[:size]
    sampled = check_partition(labels, rows.n)[chosen]
    sampled = check_partition(sampled, len(chosen), "the sample of labels")
    with Guard(rows.array):
        sample = select(rows, chosen)
        return float(silhouettes(sample, sampled[None]).mean())


def silhouettes(rows: _core.Rows, labellings: Labels, repeats: bool = False) -> Vector:
    """Every row's silhouette under each labelling: (n_labellings, n_samples)."""
    values, k = np.empty(labellings.shape), int(labellings.max()) + 1
    _core.Silhouettes(narrow_rows(rows), labellings, k, repeats).fill(values)
    return values
