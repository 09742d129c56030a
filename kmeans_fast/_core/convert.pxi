# Copies a matrix of any layout into C-ordered floats. NumPy takes several times as long over
# column order, and on one thread.

ctypedef fused number:
    int32_t
    int64_t
    float
    double

cdef enum:
    CONVERT_ROWS = 512  # in column order: long runs to read, whose target stays in the cache


cdef struct Conversion:
    const char *source
    char *target
    int64_t n, d, rows_per_task
    int64_t down, across  # the source's strides, in values
    int item_size
    bint is_float


cdef void convert_values(
    const number *source, real *target, int64_t n, const Conversion *job
) noexcept nogil:
    cdef int64_t d = job.d, down = job.down, across = job.across, i, j, strip, first
    cdef real[8] values
    if across == 1:
        if down == d:
            n, d = 1, n * d
        for i in range(n):
            for j in range(d):
                target[i * d + j] = <real>source[i * down + j]
        return
    for strip in range(ceil_div(d, 8) if d >= 8 else 0):
        first = min(8 * strip, d - 8)  # the last strip overlaps the one before
        for i in range(n):
            for j in range(8):
                values[j] = <real>source[i * down + (first + j) * across]
            memcpy(target + i * d + first, values, sizeof(values))
    for j in range(d if d < 8 else 0):
        for i in range(n):
            target[i * d + j] = <real>source[i * down + j * across]


cdef void convert_task(void *context, int64_t index, int worker) noexcept nogil:
    cdef const Conversion *job = <Conversion *>context
    cdef int64_t first = index * job.rows_per_task, count
    cdef int64_t end = min(first + job.rows_per_task, job.n)
    cdef const char *source
    cdef double *doubles
    while first < end:
        source = job.source + first * job.down * job.item_size
        count = min(end - first, CONVERT_ROWS)
        doubles = <double *>job.target + first * job.d
        if job.is_float and job.item_size == 4:
            convert_values(<const float *>source, <float *>job.target + first * job.d, count, job)
        elif job.is_float:
            convert_values(<const double *>source, doubles, count, job)
        elif job.item_size == 4:
            convert_values(<const int32_t *>source, doubles, count, job)
        else:
            convert_values(<const int64_t *>source, doubles, count, job)
        first += count


def convert_rows(source, target, int n_threads):
    """From aligned, native floats to their own type, or from int32 or int64 to float64."""
    cdef Py_buffer view
    cdef Conversion job
    job.target, job.is_float = <char *>address_of(target), source.dtype.kind == "f"
    PyObject_GetBuffer(source, &view, PyBUF_STRIDES)
    job.source, job.item_size = <char *>view.buf, view.itemsize
    job.n, job.d = view.shape[0], view.shape[1]
    job.down, job.across = view.strides[0] // view.itemsize, view.strides[1] // view.itemsize
    PyBuffer_Release(&view)
    job.rows_per_task = max(min(ceil_div(job.n, 2 * n_threads), CONVERT_ROWS), 16384 // job.d)
    cdef Team team = Team.__new__(Team, n_threads)
    n_threads = team.size_for(job.n * job.d)
    with nogil:
        team.run(convert_task, &job, ceil_div(job.n, job.rows_per_task), n_threads)
