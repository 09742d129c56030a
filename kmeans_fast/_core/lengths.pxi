# The first look at sparse rows and at rows compared by cosine: their columns and their lengths.

cdef enum:
    LENGTH_BLOCK = 512


class BadColumn(IndexError):
    """A sparse row names a column that does not exist."""


class RepeatedColumn(ValueError):
    """A sparse row names a column twice."""


@cython.final
cdef class Lengths:
    cdef Source rows
    cdef Arena arena
    cdef double *factors  # for cosine: what gives each row length 1, or 0 if it has none
    cdef double *sq_lengths  # of sparse rows, with their factors
    cdef int32_t *counting
    cdef int32_t *zeros
    cdef uint32_t *last_users  # per thread and column: the last row that named it, plus one
    cdef int64_t stride  # between threads, which must not share a cache line
    cdef atomic[bint] has_bad_column, has_repeat

    cdef int measure(self, Source rows, double *factors, double *sq_lengths) except -1:
        cdef int n_threads = rows.team.size_for(rows.n * (rows.work + 8) / 2)
        self.rows, self.arena, self.factors, self.sq_lengths = rows, Arena(), factors, sq_lengths
        if rows.is_sparse:
            self.stride = round_up(rows.d, CACHE_LINE)
            self.last_users = <uint32_t *>self.arena.zeros(n_threads * self.stride, sizeof(int32_t))
        else:
            self.counting = self.arena.counting(min(rows.n, LENGTH_BLOCK))
            self.zeros = <int32_t *>self.arena.zeros(min(rows.n, LENGTH_BLOCK), sizeof(int32_t))
        try:
            with nogil:
                rows.team.run(length_task, <void *>self, ceil_div(rows.n, LENGTH_BLOCK), n_threads)
        finally:
            if self.has_bad_column.load():
                raise BadColumn
        if self.has_repeat.load():
            raise RepeatedColumn
        return 0

    cdef void measure_block(self, int64_t first, int worker) noexcept nogil:
        cdef int64_t count = min(LENGTH_BLOCK, self.rows.n - first), row
        cdef kf_rows view = self.rows.block(first, worker)
        if not self.rows.is_sparse:
            self.rows.kernels.distances(
                &view, self.counting, kf_points(self.rows.zero_point, NULL), self.zeros, count,
                self.factors + first,
            )
            for row in range(first, first + count):
                self.factors[row] = self.factor_for(self.factors[row])
        elif self.rows.center_item == 4:
            measure_sparse(self, <const float *>view.data, first, count, worker)
        else:
            measure_sparse(self, <const double *>view.data, first, count, worker)

    cdef inline double factor_for(self, double square) noexcept nogil:
        if square == 0:
            return 0
        if not LEAST_SQUARE < square < INFINITY:
            self.rows.team.report_out_of_range()
        return 1 / sqrt(square)


cdef void measure_sparse(
    Lengths job, const real *values, int64_t first, int64_t count, int worker
) noexcept nogil:
    """In one loop with the check of the columns, as on short rows its exit is the main cost."""
    cdef kf_rows whole = job.rows.whole
    cdef const uint32_t *columns = <const uint32_t *>whole.columns
    cdef uint32_t *last_users = job.last_users + worker * job.stride
    cdef uint32_t d = whole.n_features, user, column
    cdef int64_t row, start, end, entry
    cdef bint repeats = False
    cdef double square
    for row in range(first, first + count):
        start, end, user, square = whole.starts[row], whole.ends[row], row + 1, 0
        for entry in range(start, end):
            column = columns[entry]
            if column >= d:
                job.has_bad_column.store(True)
                return
            repeats |= last_users[column] == user
            last_users[column] = user
            square += <double>values[entry] * values[entry]
        if square == 0:
            square = sum_of_squares(values + start, end - start, 1)
        if job.factors != NULL:
            job.factors[row] = job.factor_for(square)
            square = sum_of_squares(values + start, end - start, job.factors[row])
        if not square < INFINITY:
            job.rows.team.report_out_of_range()
        job.sq_lengths[row] = square
    if repeats:
        job.has_repeat.store(True)


cdef void length_task(void *lengths, int64_t block, int worker) noexcept nogil:
    (<Lengths>lengths).measure_block(block * LENGTH_BLOCK, worker)


cdef double sum_of_squares(const real *values, int64_t count, double factor) noexcept nogil:
    """Of the values times `factor`, rounded as the kernels round them. Zero only if all are."""
    cdef double value, total = 0
    cdef int64_t i
    for i in range(count):
        value = <real>(values[i] * factor)
        total += value * value
    for i in range(count if total == 0 else 0):
        if values[i] != 0:
            return DBL_MIN
    return total
