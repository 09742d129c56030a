# The distance from every row to every centre.

@cython.final
cdef class Slabs:
    """Points transposed for the kernels, `width` to a slab, and each thread's scratch."""

    cdef Rows rows
    cdef Arena arena
    cdef const char *points
    cdef int64_t count, width, slab_bytes
    cdef bint by_products
    cdef bint by_pairs  # for a few rows, which would not repay transposing the points
    cdef int32_t *ids  # for those: 0, 1, 2 and so on, then as many zeros
    cdef char *packed
    cdef kf_norm *norms
    cdef char *scratch

    @staticmethod
    cdef Slabs create(Rows rows, const char *points, int64_t count, int n_threads, bint by_pairs):
        cdef Slabs self = Slabs.__new__(Slabs)
        self.rows, self.points, self.count, self.by_pairs = rows, points, count, by_pairs
        self.arena = Arena.__new__(Arena)
        # Products pay once a row's work hides its shifting. Its batch has no say in the choice.
        self.by_products = not by_pairs and rows.kernels.transform_by_products != NULL and (
            rows.d >= 24 and count * rows.center_item >= 96
        )
        if self.by_products:
            rows.fix_frame(points, count)
            self.by_products = not rows.whole.n_dominant  # most pairs would be measured again
        self.width = rows.kernels.product_lanes if self.by_products else KF_SLAB_CENTERS
        self.slab_bytes = self.width * (rows.d + self.by_products) * rows.center_item
        self.norms = rows.room_for_norms(self.arena, count)
        if self.by_pairs:
            self.ids = self.arena.counting(2 * count)
            memset(self.ids + count, 0, count * sizeof(int32_t))
            self.scratch = <char *>self.arena.doubles(n_threads * count)
            return self
        self.packed = <char *>self.arena.take(ceil_div(count, self.width), self.slab_bytes)
        if self.by_products:
            self.scratch = <char *>self.arena.take(n_threads * KF_PRODUCT_ROWS, rows.center_bytes)
        return self

    cdef int pack_all(self, Team team, int n_threads) except -1 nogil:
        return team.run(slab_task, <void *>self, ceil_div(self.count, self.width), n_threads)

    cdef void pack(self, int64_t slab) noexcept nogil:
        cdef int64_t first = slab * self.width, d = self.rows.d, width = self.width
        cdef int64_t count = min(width, self.count - first)
        cdef const char *points = self.points + first * self.rows.center_bytes
        cdef const void *origin = self.rows.whole.origin if self.by_products else NULL
        cdef char *out = self.packed + slab * self.slab_bytes
        self.rows.points(points, count, self.norms + first * self.rows.is_sparse)
        if self.by_pairs:
            return
        if self.rows.center_item == 4:
            transpose_slab(<float *>points, count, d, <float *>origin, width, <float *>out)
        else:
            transpose_slab(<double *>points, count, d, <double *>origin, width, <double *>out)

    cdef void scatter(self, int64_t first, bint erase, char *room) noexcept nogil:
        """Sparse rows as the one slab's points, in time that follows their entries.

        The slab must be clear, as `erase` leaves it. `room` holds one row's values.
        """
        cdef const kf_rows *whole = &self.rows.whole
        cdef int item = self.rows.center_item
        cdef int64_t lane, row, start, count, i
        cdef double factor, value
        for lane in range(KF_SLAB_CENTERS):
            row = min(first + lane, self.rows.n - 1)
            start, count = whole.starts[row], whole.ends[row] - whole.starts[row]
            factor = 0 if erase else whole.factors[row] if whole.factors else 1
            for i in range(count):
                value = value_at(whole.data, start + i, item) * factor
                set_value(room, i, item, value)
                set_value(self.packed, whole.columns[start + i] * <int64_t>KF_SLAB_CENTERS + lane,
                          item, value)
            if not erase:
                self.rows.kernels.measure_norm(room, count, self.norms + lane)

    cdef void measure(
        self, int64_t first, int64_t n_rows, char *out, int worker, int scratch_index
    ) noexcept nogil:
        """The distances from some of the rows to every point."""
        cdef kf_rows view = self.rows.block(first, worker)
        cdef int64_t k = self.count, i
        cdef bint finite
        if self.by_pairs:
            finite = self.measure_pairs(first, n_rows, out, worker, scratch_index)
        elif self.by_products:
            finite = self.rows.kernels.transform_by_products(
                &view, n_rows, self.packed, kf_points(self.points, NULL), k,
                self.scratch + scratch_index * KF_PRODUCT_ROWS * self.rows.center_bytes, out,
            )
        else:
            finite = self.rows.kernels.transform(
                &view, n_rows, kf_points(self.packed, self.norms), k, out
            )
        if not finite:
            self.rows.team.report_out_of_range()
        for i in range(n_rows if self.rows.measure == COSINE else 0):
            if self.rows.center_item == 4:
                chords_to_cosines(<float *>out + i * k, k, self.rows.is_blank(first + i))
            else:
                chords_to_cosines(<double *>out + i * k, k, self.rows.is_blank(first + i))

    cdef bint measure_pairs(
        self, int64_t first, int64_t n_rows, char *out, int worker, int scratch_index
    ) noexcept nogil:
        cdef int64_t k = self.count, i, j
        cdef double *squares = <double *>self.scratch + scratch_index * k
        cdef bint in_range = True
        cdef kf_rows view
        for i in range(n_rows):
            view = self.rows.block(first + i, worker)
            self.rows.kernels.distances(
                &view, self.ids + k, kf_points(self.points, self.norms), self.ids, k, squares
            )
            for j in range(k):
                set_value(out, i * k + j, self.rows.center_item, self.rows.distance_of(squares[j]))
                in_range &= squares[j] != DBL_MIN
        return in_range and are_finite(out, n_rows * k, self.rows.center_item)


cdef void transpose_slab(
    const real *points, int64_t count, int64_t d, const real *origin, int64_t width, real *slab
) noexcept nogil:
    """Spare lanes repeat the last point, so that they hold ordinary numbers."""
    cdef int64_t run, lane, j
    cdef double[KF_SLAB_CENTERS] squares
    for run in range(ceil_div(d, 64)):  # short enough to stay in the first-level cache
        for lane in range(width):
            for j in range(64 * run, min(64 * run + 64, d)):
                slab[j * width + lane] = points[min(lane, count - 1) * d + j]
    if origin == NULL:
        return
    memset(squares, 0, sizeof(squares))
    for j in range(d):
        for lane in range(width):
            slab[j * width + lane] -= origin[j]
            squares[lane] += <double>slab[j * width + lane] ** 2
    store_values(squares, width, slab + d * width, sizeof(real))


cdef inline void chords_to_cosines(real *values, int64_t count, bint is_blank) noexcept nogil:
    cdef int64_t i
    cdef real half = 0.5, most = 2
    for i in range(count):
        values[i] = 1 if is_blank else min(half * values[i] * values[i], most)


cdef struct Transform:
    void *slabs
    char *out
    int64_t n_rows, block_size, row_bytes


def transform(Rows rows, centers, out):
    """Fill `out`, which has the centres' type and shape (n_samples, n_clusters)."""
    cdef int64_t k = len(centers)
    cdef double cycles = rows.n * (k + 4) * (rows.work + 8) / 8
    cdef int n_threads = rows.team.size_for(cycles)
    cdef int64_t size = (1 << 17) // (max(<int64_t>rows.work, k) * rows.center_item)
    centers = rows.as_centers(centers)
    cdef bint by_pairs = rows.is_sparse and rows.n * rows.work < 4 * rows.d
    by_pairs |= k <= 8 and rows.center_bytes > 1 << 19  # a slab would be many times the centres
    cdef Slabs slabs = Slabs.create(rows, <char *>address_of(centers), k, n_threads, by_pairs)
    cdef Transform job = Transform(
        <void *>slabs, <char *>address_of(out), rows.n,
        round_up(clamp(min(size, rows.n // n_threads), 1, 1024), KF_PRODUCT_ROWS),
        k * rows.center_item,
    )
    if cycles + 2 * KF_SLAB_CENTERS * rows.d < BRIEF_WORK:
        run_transform(slabs, &job, n_threads)
    else:
        with nogil:
            run_transform(slabs, &job, n_threads)


cdef int run_transform(Slabs slabs, Transform *job, int n_threads) except -1 nogil:
    slabs.pack_all(slabs.rows.team, slabs.rows.team.size_for(2.0 * slabs.count * slabs.rows.d))
    return slabs.rows.team.run(transform_task, job, ceil_div(job.n_rows, job.block_size), n_threads)


cdef void slab_task(void *slabs, int64_t slab, int worker) noexcept nogil:
    (<Slabs>slabs).pack(slab)


cdef void transform_task(void *given, int64_t block, int worker) noexcept nogil:
    cdef const Transform *job = <Transform *>given
    cdef int64_t first = block * job.block_size
    (<Slabs>job.slabs).measure(first, min(job.block_size, job.n_rows - first),
                               job.out + first * job.row_bytes, worker, worker)
