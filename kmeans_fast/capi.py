"""Assignment and update as C functions, for Cython, C and numba.

include/kmeans_fast.h documents them. `create`, `destroy`, `assign`, `update` and `explain` are
ctypes functions, which numba can call in nopython mode, and `addresses` has their addresses by
name. `assign` and `update` never take the GIL; `create` and `destroy` take it themselves.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CFUNCTYPE, Structure, byref, c_char_p, c_int, c_int64, c_void_p, cast

import numpy as np
from numpy.typing import DTypeLike

from kmeans_fast._core._native import publish_api
from kmeans_fast._threads import thread_count
from kmeans_fast._validation import check_choice, check_count, check_n_clusters

FLOAT32, FLOAT64 = 4, 8
OK, BAD_ARGUMENT, BAD_LABEL, BAD_WEIGHT, BAD_VALUE, NO_MEMORY = range(6)

_PROTOTYPES = {
    "create": CFUNCTYPE(c_int, c_int, c_int64, c_int64, c_int64, c_int, c_void_p),
    "destroy": CFUNCTYPE(None, c_void_p),
    "assign": CFUNCTYPE(c_int, c_void_p, c_void_p, c_int64, *[c_void_p] * 3),
    "update": CFUNCTYPE(c_int, c_void_p, c_void_p, c_int64, *[c_void_p] * 4),
    "explain": CFUNCTYPE(c_char_p, c_int),
}


class _Table(Structure):
    _fields_ = (("version", c_int), *_PROTOTYPES.items())


_capsule, _address = publish_api(thread_count)
_table = _Table.from_address(_address)

VERSION: int = _table.version
create, destroy, explain = _table.create, _table.destroy, _table.explain
assign, update = _table.assign, _table.update
addresses = {name: cast(getattr(_table, name), c_void_p).value or 0 for name in _PROTOTYPES}


def check(status: int) -> None:
    """Raise MemoryError or ValueError for any status but `OK`."""
    if status != OK:
        raise (MemoryError if status == NO_MEMORY else ValueError)(explain(status).decode())


@contextmanager
def workspace(
    dtype: DTypeLike, max_rows: int, n_features: int, n_clusters: int, n_threads: int | None = None
) -> Iterator[int]:
    """The address of a workspace, which is destroyed at the end of the `with` block."""
    types = {"float32": FLOAT32, "float64": FLOAT64}
    check_choice(name := str(np.dtype(dtype)), "dtype", types)
    sizes = check_count(max_rows, "max_rows"), check_count(n_features, "n_features")
    shape = *(min(size, 2**63 - 1) for size in sizes), check_n_clusters(n_clusters)  # ctypes wraps
    handle = c_void_p()
    check(create(types[name], *shape, thread_count(n_threads), byref(handle)))
    try:
        yield handle.value or 0
    finally:
        destroy(handle)
