# Turns a table's separate columns into scaled rows, in one pass on all the threads.

cdef enum:
    SCALE_ROWS = 64  # few, so that the rows being filled stay in the cache


cdef struct Scaling:
    const uintptr_t *columns
    const double *offsets
    const double *spreads
    void *target
    int64_t n, d
    bint is_wide


cdef void scale_tile(const Scaling *job, real *target, int64_t first) noexcept nogil:
    cdef int64_t d = job.d, count = min(job.n - first, SCALE_ROWS), i, j
    cdef double[SCALE_ROWS] scaled  # apart from the scattered writes, the divisions are vectorised
    cdef const double *values
    for j in range(d):
        values = <const double *>job.columns[j] + first
        for i in range(count):
            scaled[i] = (values[i] - job.offsets[j]) / job.spreads[j]
        for i in range(count):
            target[(first + i) * d + j] = <real>scaled[i]


cdef void scale_task(void *context, int64_t index, int worker) noexcept nogil:
    cdef const Scaling *job = <Scaling *>context
    if job.is_wide:
        scale_tile(job, <double *>job.target, index * SCALE_ROWS)
    else:
        scale_tile(job, <float *>job.target, index * SCALE_ROWS)


def scale_columns(
    list columns, const double[::1] offsets, const double[::1] spreads, target, int n_threads
):
    """(column - offset) / spread, from contiguous float64 into each column of the target."""
    cdef uintptr_t[::1] starts = np.array([<uintptr_t>address_of(c) for c in columns], np.uintp)
    cdef Scaling job
    job.columns, job.offsets, job.spreads = &starts[0], &offsets[0], &spreads[0]
    job.target, job.is_wide = <void *>address_of(target), target.itemsize == 8
    job.n, job.d = target.shape
    cdef Team team = Team.__new__(Team, n_threads)
    n_threads = team.size_for(3 * job.n * job.d)
    with nogil:
        team.run(scale_task, &job, ceil_div(job.n, SCALE_ROWS), n_threads, True)
