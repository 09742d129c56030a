# The weighted median of each feature in each cluster.

cdef enum:
    MEDIAN_FEATURES = 16  # read together, as they share cache lines
    MEDIAN_BATCH = 192  # rows
    MEDIAN_SAMPLE = 1024


cdef struct Bracket:  # of one feature's values, only those from `low` to `high` are kept
    double low, high
    int64_t n_below, n_kept


@cython.final
cdef class Medians:
    cdef Rows rows
    cdef Sums sums
    cdef Arena arena
    cdef double *values  # per cluster and feature
    cdef int32_t *members  # of the clusters that changed, each cluster's together
    cdef int64_t *ends  # per cluster
    cdef double *pool  # per thread: a column for each feature of a strip, and one of weights
    cdef int64_t pool_size, largest, width, n_strips

    @staticmethod
    cdef Medians create(Sums sums):
        cdef Medians self = Medians.__new__(Medians)
        cdef int64_t n = sums.rows.n, d = sums.rows.d
        self.rows, self.sums, self.arena = sums.rows, sums, Arena()
        self.values, self.members = self.arena.doubles(sums.k * d), self.arena.ints(n)
        self.ends = <int64_t *>self.arena.take(sums.k, sizeof(int64_t))
        self.pool_size = min(
            self.rows.team.n_threads * n * (min(d, MEDIAN_FEATURES) + 1), (2 << 20) + 3 * n
        )
        self.pool = self.arena.doubles(self.pool_size)
        return self

    cdef int run(self) except -1 nogil:
        """Find the medians of the clusters that changed."""
        cdef int64_t n_members = self.list_members(), d = self.rows.d
        if n_members == 0:
            return 0
        cdef int64_t n_columns = self.pool_size // self.largest
        cdef int n_threads = min(self.rows.team.size_for(8.0 * n_members * d), n_columns // 2)
        self.n_strips = ceil_div(d, min(n_columns // n_threads - 1, MEDIAN_FEATURES))
        self.width = ceil_div(d, self.n_strips)
        return self.rows.team.run(median_task, <void *>self, self.sums.k * self.n_strips, n_threads)

    cdef inline int64_t n_members(self, int64_t cluster) noexcept nogil:
        return self.sums.clusters[cluster].n_weighted_rows * self.sums.clusters[cluster].changed

    cdef int64_t list_members(self) noexcept nogil:
        cdef int64_t cluster, row, count = 0
        self.largest = 0
        for cluster in range(self.sums.k):
            self.ends[cluster] = count
            count += self.n_members(cluster)
            self.largest = max(self.largest, self.n_members(cluster))
        for row in range(self.rows.n if count else 0):
            cluster = self.sums.labels[row]
            if cluster >= 0 and self.sums.clusters[cluster].changed and self.rows.weight(row) > 0:
                self.members[self.ends[cluster]] = row
                self.ends[cluster] += 1
        return count

    cdef void find_strip(self, int64_t task, int worker) noexcept nogil:
        cdef int64_t cluster = task // self.n_strips, count = self.n_members(cluster), i, j
        cdef int64_t first = task % self.n_strips * self.width
        cdef int64_t width = min(self.width, self.rows.d - first)
        if count == 0 or width <= 0:
            return
        cdef const int32_t *members = self.members + self.ends[cluster] - count
        cdef double *columns = self.pool + worker * (self.width + 1) * self.largest
        cdef double *weights = columns + width * count if self.rows.weight_data else NULL
        cdef double total = self.sums.clusters[cluster].weight
        cdef Bracket[MEDIAN_FEATURES] brackets
        cdef Quantile middle
        cdef kf_rows strip = self.rows.block(0, 0)
        strip.data = <const char *>strip.data + first * (strip.row_bytes // strip.n_features)
        strip.n_features = width
        if weights or not self.read_middles(&strip, members, count, brackets, columns):
            self.read_all(&strip, members, count, brackets, columns)
        for j in range(width):
            for i in range(count if weights else 0):
                weights[i] = self.rows.weight_data[members[i]]
            middle = find_quantile(
                columns + j * count, weights, brackets[j].n_kept,
                total if weights else brackets[j].n_kept, total / 2 - brackets[j].n_below,
            )
            self.values[cluster * self.rows.d + first + j] = (middle.value + middle.following) / 2

    cdef bint read_middles(
        self, const kf_rows *strip, const int32_t *members, int64_t count, Bracket *brackets,
        double *columns,
    ) noexcept nogil:
        """Keep only the values near a sample's median (Floyd and Rivest 1975), if that works."""
        cdef int32_t[MEDIAN_SAMPLE] sample
        cdef int64_t size = min(count // 12, MEDIAN_SAMPLE), i, j
        cdef int64_t low = size // 2 - <int64_t>(1.5 * sqrt(size)), high = size - low
        cdef double *column
        if size < 32:
            return False
        for i in range(size):
            sample[i] = members[<int64_t>((i + hashed_uniform(i)) * count / size)]
        self.read_all(strip, sample, size, brackets, columns)
        for j in range(strip.n_features):
            column = columns + j * size
            nth_element(column, column + high, column + size)
            nth_element(column, column + low, column + high)
            brackets[j] = Bracket(column[low], column[high], 0, 0)
        self.read(strip, members, count, brackets, columns)
        for j in range(strip.n_features):
            if not 0 < count - 2 * brackets[j].n_below < 2 * brackets[j].n_kept:
                return False
        return True

    cdef void read_all(
        self, const kf_rows *strip, const int32_t *members, int64_t count, Bracket *brackets,
        double *columns,
    ) noexcept nogil:
        cdef int64_t j
        for j in range(strip.n_features):
            brackets[j] = Bracket(-INFINITY, INFINITY, 0, 0)
        self.read(strip, members, count, brackets, columns)

    cdef void read(
        self, const kf_rows *strip, const int32_t *members, int64_t count, Bracket *brackets,
        double *columns,
    ) noexcept nogil:
        cdef double[MEDIAN_BATCH * MEDIAN_FEATURES] batch
        cdef int64_t done = 0, width = strip.n_features, size, j
        while done < count:
            size = min(MEDIAN_BATCH, count - done)
            self.rows.kernels.copy_rows(strip, members + done, size, batch)
            for j in range(width):
                if self.rows.center_item == 4:
                    sift(<float *>batch + j, width, size, brackets + j, columns + j * count)
                else:
                    sift(&batch[j], width, size, brackets + j, columns + j * count)
            done += size


cdef inline void sift(
    const real *values, int64_t stride, int64_t count, Bracket *bracket, double *kept
) noexcept nogil:
    cdef double low = bracket.low, high = bracket.high, value
    cdef int64_t n_below = bracket.n_below, n_through = n_below + bracket.n_kept, i
    for i in range(count):
        value = kept[n_through - n_below] = values[i * stride]
        n_below += low > value
        n_through += not value > high
    bracket.n_below, bracket.n_kept = n_below, n_through - n_below


cdef void median_task(void *medians, int64_t task, int worker) noexcept nogil:
    (<Medians>medians).find_strip(task, worker)
