# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False, binding=False
"""The typed steps of k-means. One module, so that they share one thread pool and one import.

Callers pass checked, C-ordered arrays. Only the values are left unchecked: the passes find a bad
one for free and raise OutOfRange, which the caller explains.
"""
cimport cython
from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport DBL_EPSILON, DBL_MAX, DBL_MIN, FLT_EPSILON
from libc.math cimport INFINITY, fabs, frexp, isfinite, isnan, ldexp, log2, sqrt, sqrtf
from libc.stdint cimport (
    INT32_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t,
)
from libc.stdlib cimport free, getenv, malloc
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport make_heap, nth_element, pop_heap, sort
from libcpp.atomic cimport atomic
from libcpp.pair cimport pair

from kmeans_fast._core.csrc cimport *

import numpy as np

include "instruction_sets.pxi"
include "memory.pxi"
include "team.pxi"
include "values.pxi"
include "convert.pxi"
include "columns.pxi"
include "lengths.pxi"
include "source.pxi"
include "frame.pxi"
include "costs.pxi"
include "rows.pxi"
include "panel.pxi"
include "search.pxi"
include "bounds.pxi"
include "grouping.pxi"
include "ready.pxi"
include "brief.pxi"
include "labeller.pxi"
include "assign.pxi"
include "transform.pxi"
include "shards.pxi"
include "sums.pxi"
include "quantile.pxi"
include "medians.pxi"
include "update.pxi"
include "trim.pxi"
include "refill.pxi"
include "mergers.pxi"
include "strata.pxi"
include "survey.pxi"
include "hartigan.pxi"
include "momentum.pxi"
include "engine.pxi"
include "regroup.pxi"
include "seeding.pxi"
include "screened_seeding.pxi"
include "direct_seeding.pxi"
include "odds.pxi"
include "blend.pxi"
include "halving.pxi"
include "segments.pxi"
include "review.pxi"
include "valleys.pxi"
include "silhouette.pxi"
include "spread.pxi"
include "capi.pxi"
