# Silhouettes (Rousseeuw 1987). A task puts a panel of rows in the lanes and streams the others
# past it, so X is neither sorted nor copied, and one set of distances serves many labellings.

cdef enum:
    WIDE_PANEL = 96
    TILE_PAIRS = 24 * WIDE_PANEL  # their distances stay in the first-level cache
    MOST_KEPT_SUMS = 6 << 20


@cython.final
cdef class Silhouettes:
    """`labels` has one row for each labelling, numbered below `k`; `out` has the same shape.

    With `repeats`, a weight is a number of copies, and a row's copies are among its neighbours.
    Many labellings are quickest if rows that agree in all of them are adjacent.

    If there is room for every row's sums, a panel meets only the rows from its own on, and adds
    each distance to both sides. It follows the panel before it, which fixes the order of the sums.
    """

    cdef Rows rows
    cdef Arena arena
    cdef const int32_t[:, ::1] labels
    cdef double[:, ::1] out
    cdef int64_t k, n_sums, width, n_panels, stride
    cdef bint repeats
    cdef const double *weights  # as given, for blank rows count here
    cdef double *sizes  # per labelling and cluster
    cdef char *joins_next  # per row: whether the next has the same label in every labelling
    cdef double *sums  # per thread, labelling, cluster and lane
    cdef double *kept  # per labelling, cluster and row: the sums over earlier panels; or NULL
    cdef atomic[int64_t] *progress  # per panel: the rows that it has finished with
    cdef int64_t lead  # rows between reports; any closer, two cores would fight over cache lines
    cdef atomic[int64_t] n_begun
    cdef char *scratch  # per thread: the rows of its panel, then their distances
    cdef int64_t copy_bytes, scratch_bytes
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
        cdef Rows rows = self.rows
        cdef int64_t n = rows.n
        # A wide panel shares the cost of reading each streamed row and its sums.
        cdef bint is_wide = not rows.is_sparse and rows.d <= 4096 and self.n_sums <= 512 < n // 2
        self.out, self.width = out, WIDE_PANEL if is_wide else KF_SLAB_CENTERS
        self.n_panels, self.stride = ceil_div(n, self.width), round_up(n, 16) + 8
        cdef int n_threads = min(rows.team.size_for(n * (rows.work + 8) * n / 8), self.n_panels)
        cdef int64_t room = (12 << 20) + n * rows.row_bytes // 2
        cdef int64_t own_bytes = self.width * (8 * self.n_sums + 2 * rows.center_bytes)
        n_threads = n_threads if rows.is_sparse else min(n_threads, max(room // own_bytes, 2))
        cdef int worker
        self.sums = self.arena.doubles(n_threads * self.n_sums * self.width)
        if n * self.n_sums <= MOST_KEPT_SUMS and 400 * self.n_sums < n * (rows.work + 24):
            self.kept = <double *>self.arena.zeros(self.n_sums * self.stride, sizeof(double))
            self.lead = min(n // (8 * n_threads), 1024)
            self.progress = <atomic[int64_t] *>self.arena.zeros(self.n_panels, sizeof(int64_t))
        self.copy_bytes = round_up((1 if rows.is_sparse else self.width) * rows.center_bytes, 64)
        self.scratch_bytes = self.copy_bytes + TILE_PAIRS * rows.center_item
        self.scratch = <char *>self.arena.take(n_threads, self.scratch_bytes)
        rows.fix_frame(NULL, n)
        self.slabs = <void **>self.arena.take(n_threads, sizeof(void *))
        self.held_slabs = []
        cdef Slabs slabs
        for worker in range(n_threads):
            slabs = Slabs.create(
                rows, self.scratch + worker * self.scratch_bytes, self.width, 1, False
            )
            memset(slabs.packed, 0, slabs.slab_bytes * rows.is_sparse)
            self.held_slabs.append(slabs)
            self.slabs[worker] = <void *>slabs
        with nogil:
            rows.team.run(silhouette_task, <void *>self, self.n_panels, n_threads)

    cdef void measure_panel(self, Slabs slabs, int worker) noexcept nogil:
        cdef int64_t panel = self.n_begun.fetch_add(1)  # so the one before is under way
        cdef int64_t n = self.rows.n, width = self.width, first = panel * width, lane, slab
        cdef char *copies = self.scratch + worker * self.scratch_bytes
        cdef double *sums = self.sums + worker * self.n_sums * width
        if self.rows.is_sparse:
            slabs.scatter(first, False, copies)
        else:
            for lane in range(width):
                self.rows.copy_row(min(first + lane, n - 1), copies + lane * self.rows.center_bytes)
            for slab in range(width // slabs.width):
                slabs.pack(slab)
        memset(sums, 0, self.n_sums * width * sizeof(double))
        if self.rows.center_item == 4:
            stream_past(self, slabs, panel, <float *>(copies + self.copy_bytes), sums, worker)
        else:
            stream_past(self, slabs, panel, <double *>(copies + self.copy_bytes), sums, worker)
        if self.rows.is_sparse:
            slabs.scatter(first, True, copies)
        self.finish(first, min(width, n - first), sums)

    cdef void finish(self, int64_t first, int64_t size, double *sums) noexcept nogil:
        cdef int64_t i, labelling, lane
        for i in range(self.n_sums if self.kept else 0):
            add_lanes(sums + i * self.width, self.kept + i * self.stride + first, 1, size, 1)
        for labelling in range(self.labels.shape[0]):
            for lane in range(size):
                self.out[labelling, first + lane] = self.silhouette(
                    labelling, first + lane, sums + labelling * self.k * self.width + lane
                )

    cdef double silhouette(self, int64_t labelling, int64_t row, const double *sums) noexcept nogil:
        cdef const double *sizes = self.sizes + labelling * self.k
        cdef int64_t own = self.labels[labelling, row], cluster
        cdef double others = sizes[own] - (1 if self.repeats else self.weight(row))
        cdef double within, between = INFINITY
        for cluster in range(self.k):
            if cluster != own and sizes[cluster] > 0:
                between = min(between, sums[cluster * self.width] / sizes[cluster])
        # A blank row is as far from its own cluster as from any other.
        if others <= 0 or between == INFINITY or self.rows.is_blank(row):
            return 0
        within = sums[own * self.width] / others
        if max(between, within) <= self.rows.resolution * self.rows.resolution:
            return 0
        return (between - within) / max(between, within) if between != within else 0


cdef void silhouette_task(void *job, int64_t index, int worker) noexcept nogil:
    (<Silhouettes>job).measure_panel(<Slabs>(<Silhouettes>job).slabs[worker], worker)


cdef void stream_past(
    Silhouettes job, Slabs slabs, int64_t panel, real *distances, double *sums, int worker
) noexcept nogil:
    cdef int64_t n = job.rows.n, width = job.width, first = panel * width
    cdef int64_t start = first if job.kept else 0, end, later, lane, row
    cdef int64_t n_free = 0 if panel else n, reported = first
    while start < n:
        end = min(start + TILE_PAIRS // width, n)
        slabs.measure(start, end - start, <char *>distances, worker, 0)
        for lane in range(min(width, n - first) if job.rows.has_blanks else 0):
            for row in range(end - start if job.rows.is_blank(first + lane) else 0):
                distances[row * width + lane] = 1
        add_by_label(job, distances, start, end - start, width, width, 1, sums, width)
        if job.kept:
            while n_free < end:
                n_free = job.progress[panel - 1].load()
                if n_free < end:
                    sched_yield()
            later = max(start, first + width)
            if later < end:
                add_by_label(job, distances + (later - start) * width, first, width, 1,
                             end - later, width, job.kept + later, job.stride)
            if end == n or end >= reported + job.lead:
                reported = end
                job.progress[panel].store(end)
        start = end


cdef inline void add_by_label(
    Silhouettes job, const real *distances, int64_t first, int64_t count, int64_t step,
    int64_t n_lanes, int64_t lane_step, double *sums, int64_t sum_step,
) noexcept nogil:
    """Add the distances of `count` rows from `first` on to each lane's sums for their clusters.

    Rows that agree in every labelling are summed once, and not once for each labelling.
    """
    cdef double[WIDE_PANEL] joined
    cdef int64_t row, labelling
    if job.labels.shape[0] == 1:
        for row in range(first, first + count):
            add_lanes(sums + job.labels[0, row] * sum_step, distances + (row - first) * step,
                      lane_step, n_lanes, job.weight(row))
        return
    memset(joined, 0, n_lanes * sizeof(double))
    for row in range(first, first + count):
        add_lanes(&joined[0], distances + (row - first) * step, lane_step, n_lanes, job.weight(row))
        if row + 1 == first + count or not job.joins_next[row]:
            for labelling in range(job.labels.shape[0]):
                add_lanes(sums + (labelling * job.k + job.labels[labelling, row]) * sum_step,
                          &joined[0], 1, n_lanes, 1)
            memset(joined, 0, n_lanes * sizeof(double))


cdef inline void add_lanes(
    double *total, const real *values, int64_t step, int64_t count, double weight
) noexcept nogil:
    cdef int64_t lane
    for lane in range(count // 4):  # in fours, which the compiler turns into vectors as they are
        total[4 * lane], total[4 * lane + 1], total[4 * lane + 2], total[4 * lane + 3] = (
            total[4 * lane] + weight * values[4 * lane * step],
            total[4 * lane + 1] + weight * values[(4 * lane + 1) * step],
            total[4 * lane + 2] + weight * values[(4 * lane + 2) * step],
            total[4 * lane + 3] + weight * values[(4 * lane + 3) * step],
        )
    for lane in range(count - count % 4, count):
        total[lane] += weight * values[lane * step]
