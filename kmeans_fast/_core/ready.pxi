# Tells the arguments that need no other check, in less time than Python would take.

ctypedef fused label_type:
    int32_t
    int64_t

cdef object INT64 = np.dtype("i8")


cdef int view_matrix(array, kf_rows *rows, int64_t *n) except -1:
    """Returns the size of a value if the kernels can read `array` as it is, and otherwise 0."""
    cdef Py_buffer view
    if type(array) is not DENSE:
        return 0
    dtype = array.dtype  # once unpickled it is only equal to the usual one
    if not (dtype is FLOAT64 or dtype is FLOAT32 or dtype == FLOAT64 or dtype == FLOAT32):
        return 0
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef int item = 0
    if view.ndim == 2 and view.len and is_array(view.buf, 1, view.itemsize):
        item = view.itemsize * PyBuffer_IsContiguous(&view, b"C")
        memset(rows, 0, sizeof(kf_rows))
        n[0], rows.data, rows.n_features = view.shape[0], view.buf, view.shape[1]
        rows.row_bytes = view.shape[1] * item
    PyBuffer_Release(&view)
    return item


def is_ready(array):
    """Whether it is a C-ordered, aligned float32 or float64 matrix, and not empty."""
    cdef kf_rows rows
    cdef int64_t n
    return view_matrix(array, &rows, &n) != 0


cdef bint are_usual(metric, n_threads) except -1:
    return (type(metric) is str and metric == "euclidean"
            and (n_threads is None or type(n_threads) is int and n_threads > 0))


cdef inline bint is_array(const void *data, int64_t least_count, int item_size) noexcept nogil:
    return (data != NULL or least_count == 0) and <uintptr_t>data % item_size == 0


cdef bint are_labels(const label_type *labels, int64_t count, label_type k) noexcept nogil:
    """The sign bit gathers any label that is below 0 or above k - 1."""
    cdef uint64_t signs = 0
    cdef int64_t i
    for i in range(count):
        signs |= <uint64_t>labels[i] | (<uint64_t>k - 1 - <uint64_t>labels[i])
    return signs >> 63 == 0


cdef bint copy_labels(array, int64_t n, int32_t k, int32_t *out) except -1:
    """Returns whether `array` is a plain run of n labels, of 32 or 64 bits."""
    cdef Py_buffer view
    cdef int64_t i
    dtype = array.dtype
    if not (dtype is INT32 or dtype is INT64):
        return False
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef bint is_sound = (
        view.ndim == 1 and view.shape[0] == n and view.strides[0] == view.itemsize
        and is_array(view.buf, n, view.itemsize)
    )
    if is_sound and dtype is INT32:
        is_sound = are_labels(<const int32_t *>memcpy(out, view.buf, view.len), n, k)
    elif is_sound:
        is_sound = are_labels(<const int64_t *>view.buf, n, <int64_t>k)
        for i in range(n):
            out[i] = <int32_t>(<const int64_t *>view.buf)[i]
    PyBuffer_Release(&view)
    return is_sound
