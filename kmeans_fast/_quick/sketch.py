"""Very wide rows folded into fewer features, in which a quick fit finds its clusters.

Features are added up with random signs (Charikar et al. 2002), which keeps distances on average.
The centres are then the means of the true rows.
"""

from __future__ import annotations

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import vary
from kmeans_fast._quick.subsets import MOST_VALUES
from kmeans_fast._validation.copying import in_parts

LEAST_WIDTH, LEAST_FOLDS, MOST_FOLDS = 1024, 4, 16


def sketch(rows: _core.Rows) -> _core.Rows:
    """The rows themselves, unless they are dense and wide and the memory can be spared."""
    X, width = rows.array, max(LEAST_WIDTH, rows.d // MOST_FOLDS)
    if rows.is_sparse or rows.metric != "euclidean" or rows.d < LEAST_FOLDS * width:
        return rows
    width -= 1 - width % 2  # odd, so that the pixels in one column of an image are kept apart
    is_slight = rows.cacheable and LEAST_FOLDS * width * rows.dtype.itemsize <= X[0].nbytes
    if not (is_slight or rows.n * width <= MOST_VALUES):
        return rows
    n_folds, n_left = divmod(rows.d, width)
    # Small enough that no sum overflows, and of unequal sizes, so that whole numbers do not cancel.
    signs = np.random.default_rng(0).uniform(-1e-3, 1e-3, rows.d)
    signs = ((np.sign(signs) + signs) / (2 * MOST_FOLDS)).astype(rows.dtype)
    folded, end = np.empty((rows.n, width), rows.dtype), rows.d - n_left

    def fold(part: slice) -> None:
        folds = X[part, :end].reshape(-1, n_folds, width)
        with np.errstate(all="ignore"):  # the fit refuses what is not finite
            np.einsum("ifj,fj->ij", folds, signs[:end].reshape(-1, width), out=folded[part])
            folded[part, :n_left] += X[part, end:] * signs[end:]

    in_parts(X, fold, rows.n_threads)
    return vary(rows, folded)
