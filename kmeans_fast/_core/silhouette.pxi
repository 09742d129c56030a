# Silhouettes (Rousseeuw 1987). A task puts a slab of rows in the lanes and streams all rows past
# it, so X is neither sorted nor copied, and one set of distances serves many labellings.

cdef enum:
    SLAB = 32  # KF_SLAB_CENTERS, as a constant that the compiler can unroll by
    STREAM_ROWS = 72  # their distances to a slab stay in the first-level cache


@cython.final
cdef class Silhouettes:
    """`labels` has one row for each labelling, numbered below `k`; `out` has the same shape.

    With `repeats`, a weight is a number of copies, and a row's copies are among its neighbours.
    Many labellings are quickest if rows that agree in all of them are adjacent.
    """

    cdef Rows rows
    cdef Arena arena
    cdef const int32_t[:, ::1] labels
    cdef double[:, ::1] out
    cdef int64_t k, n_sums
    cdef bint repeats
    cdef const double *weights  # as given, for blank rows count here
    cdef double *sizes  # per labelling and cluster
    cdef char *joins_next  # per row: whether the next has the same label in every labelling
    cdef double *sums  # per thread, labelling, cluster and lane
    cdef char *scratch  # per thread: the rows of its slab, then their distances
    cdef int64_t scratch_bytes
    cdef list held_slabs
    cdef void **slabs  # per thread

    def __init__(self, Rows rows, labels, int64_t k, bint repeats):
        self.rows, self.arena, self.labels = rows, Arena(), labels
        self.k, self.n_sums, self.repeats = k, len(labels) * k, repeats
        if rows.given_weights is not None:
            self.weights = <const double *>address_of(rows.given_weights)
        self.sizes = <double *>self.arena.zeros(self.n_sums, sizeof(double))
        cdef int64_t labelling, i
        for labelling in range(self.labels.shape[0]):
            for i in range(rows.n):
                self.sizes[labelling * k + self.labels[labelling, i]] += self.weight(i)
        self.joins_next = <char *>self.arena.zeros(rows.n, 1)
        if len(labels) > 1:
            for i in np.flatnonzero(~np.diff(labels).any(axis=0)):
                self.joins_next[i] = True

    cdef inline double weight(self, int64_t row) noexcept nogil:
        return 1.0 if self.weights == NULL else self.weights[row]

    def fill(self, out):
        cdef int64_t n = self.rows.n, d = self.rows.d
        cdef int n_threads = self.rows.team.size_for(n * (self.rows.work + 8) * n / 8)
        cdef int worker
        self.out = out
        self.sums = self.arena.doubles(n_threads * self.n_sums * SLAB)
        self.scratch_bytes = (d + STREAM_ROWS) * SLAB * self.rows.center_item
        self.scratch = <char *>self.arena.take(n_threads, self.scratch_bytes)
        self.rows.fix_frame(NULL, n)
        self.slabs = <void **>self.arena.take(n_threads, sizeof(void *))
        self.held_slabs = [
            Slabs.create(self.rows, self.scratch + worker * self.scratch_bytes, SLAB, 1, False)
            for worker in range(n_threads)
        ]
        for worker in range(n_threads):
            self.slabs[worker] = <void *>self.held_slabs[worker]
        with nogil:
            self.rows.team.run(silhouette_task, <void *>self, ceil_div(n, SLAB), n_threads)

    cdef void measure_slab(self, int64_t first, int worker) noexcept nogil:
        cdef int64_t n = self.rows.n, start = 0, size = min(SLAB, n - first), count, labelling, lane
        cdef int item = self.rows.center_item
        cdef char *copies = self.scratch + worker * self.scratch_bytes
        cdef char *distances = copies + SLAB * self.rows.center_bytes
        cdef double *sums = self.sums + worker * self.n_sums * SLAB
        for lane in range(SLAB):
            self.rows.copy_row(min(first + lane, n - 1), copies + lane * self.rows.center_bytes)
        (<Slabs>self.slabs[worker]).pack(0)
        memset(sums, 0, self.n_sums * SLAB * sizeof(double))
        while start < n:
            count = min(STREAM_ROWS, n - start)
            (<Slabs>self.slabs[worker]).measure(start, count, distances, worker, 0)
            if item == 4:
                add_by_label(self, <float *>distances, start, count, sums)
            else:
                add_by_label(self, <double *>distances, start, count, sums)
            start += count
        for labelling in range(self.labels.shape[0]):
            for lane in range(size):
                self.out[labelling, first + lane] = self.silhouette(
                    labelling, first + lane, sums + labelling * self.k * SLAB + lane
                )

    cdef double silhouette(self, int64_t labelling, int64_t row, const double *sums) noexcept nogil:
        cdef const double *sizes = self.sizes + labelling * self.k
        cdef int64_t own = self.labels[labelling, row], cluster
        cdef double others = sizes[own] - (1 if self.repeats else self.weight(row))
        cdef double within, between = INFINITY
        for cluster in range(self.k):
            if cluster != own and sizes[cluster] > 0:
                between = min(between, sums[cluster * SLAB] / sizes[cluster])
        # A blank row is as far from its own cluster as from any other.
        if others <= 0 or between == INFINITY or self.rows.is_blank(row):
            return 0
        within = sums[own * SLAB] / others
        return (between - within) / max(between, within) if between != within else 0


cdef void silhouette_task(void *job, int64_t slab, int worker) noexcept nogil:
    (<Silhouettes>job).measure_slab(slab * SLAB, worker)


cdef inline void add_by_label(
    Silhouettes job, const real *distances, int64_t start, int64_t count, double *sums
) noexcept nogil:
    """Rows that agree in every labelling are summed once, and not once for each labelling."""
    cdef double[SLAB] joined
    cdef int64_t i, labelling
    if job.labels.shape[0] == 1:
        for i in range(count):
            add_lanes(sums + job.labels[0, start + i] * <int64_t>SLAB, distances + i * SLAB,
                      job.weight(start + i))
        return
    memset(joined, 0, sizeof(joined))
    for i in range(count):
        add_lanes(&joined[0], distances + i * SLAB, job.weight(start + i))
        if i + 1 == count or not job.joins_next[start + i]:
            for labelling in range(job.labels.shape[0]):
                add_lanes(sums + (labelling * job.k + job.labels[labelling, start + i]) * SLAB,
                          &joined[0], 1)
            memset(joined, 0, sizeof(joined))


cdef inline void add_lanes(double *total, const real *values, double weight) noexcept nogil:
    cdef int64_t lane
    for lane in range(SLAB):
        total[lane] += weight * values[lane]
