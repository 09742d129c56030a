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
    cdef atomic[bint] has_bad_column, has_repeat, has_blank

    cdef int measure(self, Source rows, double *factors, double *sq_lengths) except -1:
        cdef int n_threads = rows.team.size_for(rows.n * (rows.work + 8) / 2)
        self.rows, self.arena, self.factors, self.sq_lengths = rows, Arena(), factors, sq_lengths
        if rows.is_sparse:
            self.last_users = <uint32_t *>self.arena.zeros(n_threads * rows.d, sizeof(uint32_t))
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
            return
        for row in range(first, first + count):
            self.check_columns(row, self.last_users + worker * self.rows.d)
            self.sq_lengths[row] = self.sq_length(row, 1)
            if self.factors != NULL:
                self.factors[row] = self.factor_for(self.sq_lengths[row])
                self.sq_lengths[row] = self.sq_length(row, self.factors[row])
            if not self.sq_lengths[row] < INFINITY:
                self.rows.team.report_out_of_range()

    cdef inline double factor_for(self, double square) noexcept nogil:
        if square == 0:
            self.has_blank.store(True)
            return 0
        if not LEAST_SQUARE < square < INFINITY:
            self.rows.team.report_out_of_range()
        return 1 / sqrt(square)

    cdef inline double sq_length(self, int64_t row, double factor) noexcept nogil:
        cdef const kf_rows *whole = &self.rows.whole
        cdef int64_t start = whole.starts[row], count = whole.ends[row] - start
        if self.rows.center_item == 4:
            return sum_of_squares(<const float *>whole.data + start, count, factor)
        return sum_of_squares(<const double *>whole.data + start, count, factor)

    cdef inline void check_columns(self, int64_t row, uint32_t *last_users) noexcept nogil:
        cdef const uint32_t *columns = <const uint32_t *>self.rows.whole.columns
        cdef uint32_t user = row + 1, d = self.rows.d, column
        cdef int64_t entry
        cdef bint repeats = False
        for entry in range(self.rows.whole.starts[row], self.rows.whole.ends[row]):
            column = columns[entry]
            if column >= d:
                self.has_bad_column.store(True)
                return
            repeats |= last_users[column] == user
            last_users[column] = user
        if repeats:
            self.has_repeat.store(True)


cdef void length_task(void *lengths, int64_t block, int worker) noexcept nogil:
    (<Lengths>lengths).measure_block(block * LENGTH_BLOCK, worker)


cdef double sum_of_squares(const real *values, int64_t count, double factor) noexcept nogil:
    """Of the values times `factor`, rounded as the kernels round them. Zero only if all are."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef double value
    cdef int64_t i, strand
    for i in range(count // 4):
        for strand in range(4):
            value = <real>(values[4 * i + strand] * factor)
            sums[strand] += value * value
    for i in range(count - count % 4, count):
        value = <real>(values[i] * factor)
        sums[0] += value * value
    value = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for i in range(count if value == 0 else 0):
        if values[i] != 0:
            return DBL_MIN
    return value
