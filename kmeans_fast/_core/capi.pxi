# The C interface, which include/kmeans_fast.h documents.

from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF

from kmeans_fast.capi cimport *

cdef double MOST_VALUES = 2.0 ** 56  # in one array, so that no size in bytes overflows
cdef object default_thread_count
cdef kmf_api api_table


@cython.final
cdef class Workspace:
    """The objects of `assign` and `update`, made once and then pointed at each call's arrays."""

    cdef Rows rows
    cdef Assigner assigner
    cdef Updater updater
    # What the buffers have room for.
    cdef int64_t max_rows, max_block_size
    cdef int max_threads

    def __cinit__(self, int item_size, int64_t max_rows, int64_t d, int32_t k, int n_threads):
        self.rows = Rows(np.zeros((1, d), f"f{item_size}"), n_threads)
        self.rows.fix_frame(NULL, 1)
        self.rows.team.silent, self.rows.team.next_check = True, INFINITY
        self.rows.n = self.max_rows = max_rows
        self.assigner = Assigner.create(self.rows, k, NULL, False)
        self.max_block_size, self.max_threads = self.assigner.block_size, self.assigner.n_threads
        self.updater = Updater.create(Sums.create(self.rows, k, NULL, NULL), NULL)

    cdef bint point_at(self, const void *X, int64_t n, const void *centers) noexcept nogil:
        """Returns whether the arguments are sound."""
        self.rows.whole.data, self.rows.n = X, n
        self.rows.team.stopped.store(False)
        return (
            0 <= n <= self.max_rows
            and is_array(X, n, self.rows.center_item)
            and is_array(centers, 1, self.rows.center_item)
        )

    cdef int status(self) noexcept nogil:
        return KMF_BAD_VALUE if self.rows.team.stopped.load() else KMF_OK

    cdef void plan_assignment(self) noexcept nogil:
        """As a Python call would for these rows, as far as the buffers allow."""
        cdef bint measured = self.assigner.costs != NULL
        self.rows.whole.radius = 0
        cdef Screen screen = self.rows.screen_for(self.assigner.k, self.assigner.k, 1, 2, measured)
        self.assigner.screen = max(screen, self.assigner.panel.coarsest)
        self.assigner.by_tiles = False
        self.assigner.plan_blocks()
        self.assigner.block_size = min(self.assigner.block_size, self.max_block_size)
        self.assigner.n_blocks = ceil_div(self.rows.n, self.assigner.block_size)
        self.assigner.n_threads = min(self.assigner.n_threads, self.max_threads)

    cdef int assign(
        self, const void *X, int64_t n, const void *centers, int32_t *labels, double *costs
    ) noexcept nogil:
        if not (self.point_at(X, n, centers) and is_array(labels, n, 4) and is_array(costs, 0, 8)):
            return KMF_BAD_ARGUMENT
        if n == 0:
            return KMF_OK
        self.assigner.labels, self.assigner.costs = labels, costs
        self.plan_assignment()
        if self.assigner.screen != PLAIN:
            if not are_finite(centers, self.assigner.k * self.rows.d, self.rows.center_item):
                return KMF_BAD_VALUE
            self.rows.fit_frame(centers, self.assigner.k)
            self.assigner.settle_screen(centers)
        self.assigner.assign(<const char *>centers, NULL, 1)
        return self.status()

    cdef int update(
        self, const void *X, int64_t n, const int32_t *labels, const double *weights,
        void *centers, double *sizes,
    ) noexcept nogil:
        if not (self.point_at(X, n, centers) and is_array(labels, n, 4)
                and is_array(weights, 0, 8) and is_array(sizes, 1, 8)):
            return KMF_BAD_ARGUMENT
        if not are_labels(labels, n, self.assigner.k):
            return KMF_BAD_LABEL
        if weights != NULL and n > 0 and not are_weights(weights, n):
            return KMF_BAD_WEIGHT
        self.updater.sums.labels, self.updater.sums.weights = labels, weights
        self.updater.sums.plan_shards()
        self.rows.weight_data, self.updater.centers = weights, <char *>centers
        update_afresh(self.updater, sizes)
        return self.status()


cdef bint are_weights(const double *weights, int64_t count) noexcept nogil:
    cdef bint any_large_enough = False
    cdef int64_t i
    for i in range(count):
        if not 0 <= weights[i] <= 1e100:
            return False
        any_large_enough |= weights[i] >= 1e-100
    return any_large_enough


cdef int api_create(
    int item_size, int64_t max_rows, int64_t d, int64_t k, int n_threads, kmf_workspace **out
) noexcept with gil:
    if out == NULL:
        return KMF_BAD_ARGUMENT
    out[0] = NULL
    if (item_size not in (KMF_FLOAT32, KMF_FLOAT64) or min(max_rows, d, k) < 1 or k > 1 << 27
            or max(max_rows, k) * <double>d > MOST_VALUES or n_threads < 0):
        return KMF_BAD_ARGUMENT
    try:
        workspace = Workspace(item_size, max_rows, d, k, n_threads or default_thread_count())
    except BaseException as error:
        return KMF_NO_MEMORY if isinstance(error, MemoryError) else KMF_BAD_ARGUMENT
    Py_INCREF(workspace)
    out[0] = <kmf_workspace *><void *>workspace
    return KMF_OK


cdef void api_destroy(kmf_workspace *work) noexcept with gil:
    if work != NULL:
        Py_DECREF(<object><void *>work)


cdef int api_assign(
    kmf_workspace *work, const void *X, int64_t n, const void *centers, int32_t *labels,
    double *costs,
) noexcept nogil:
    if work == NULL:
        return KMF_BAD_ARGUMENT
    return (<Workspace><void *>work).assign(X, n, centers, labels, costs)


cdef int api_update(
    kmf_workspace *work, const void *X, int64_t n, const int32_t *labels, const double *weights,
    void *centers, double *sizes,
) noexcept nogil:
    if work == NULL:
        return KMF_BAD_ARGUMENT
    return (<Workspace><void *>work).update(X, n, labels, weights, centers, sizes)


cdef const char *api_explain(int status) noexcept nogil:
    if status == KMF_OK:
        return "There was no error."
    if status == KMF_BAD_ARGUMENT:
        return "A pointer is null or misaligned, or a type, size or thread count is out of range."
    if status == KMF_BAD_LABEL:
        return "A label is outside 0 to n_clusters - 1."
    if status == KMF_BAD_WEIGHT:
        return "A weight is negative or NaN, or the largest is outside 1e-100 to 1e100."
    if status == KMF_BAD_VALUE:
        return "The data has NaN or infinity, or squared distances that overflow or underflow."
    if status == KMF_NO_MEMORY:
        return "There is not enough memory for the workspace."
    return "This is not a status of kmeans_fast."


def publish_api(count_threads):
    """The table as a capsule, and its address. `count_threads` gives the default for `create`."""
    global default_thread_count
    default_thread_count = count_threads
    api_table.version, api_table.explain = KMF_API_VERSION, api_explain
    api_table.create, api_table.destroy = api_create, api_destroy
    api_table.assign, api_table.update = api_assign, api_update
    return PyCapsule_New(&api_table, "kmeans_fast.capi._capsule", NULL), <uintptr_t>&api_table
