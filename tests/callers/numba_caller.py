from numba import njit

from kmeans_fast import capi
from kmeans_fast.capi import assign, update


@njit(nogil=True)
def iterate(work, X, centers, labels, sizes):
    status = assign(work, X.ctypes, len(X), centers.ctypes, labels.ctypes, 0)
    return status or update(work, X.ctypes, len(X), labels.ctypes, 0, centers.ctypes, sizes.ctypes)


def step(X, centers, labels, sizes):
    """One iteration of Lloyd's algorithm, in place."""
    with capi.workspace(X.dtype, *X.shape, len(centers)) as work:
        capi.check(iterate(work, X, centers, labels, sizes))
