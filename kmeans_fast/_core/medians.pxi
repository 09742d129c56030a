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
    cdef int64_t *starts  # per cluster
    cdef int64_t *cursors  # per part of the rows and cluster: where its next member goes
    cdef double *shard_costs  # per shard of the sums and cluster
    cdef const double *costs  # per row
    cdef int64_t n_parts, stride
    cdef double *pool  # per thread: a column for each feature of a strip, and one of weights
    cdef Arena pool_arena  # None until it is needed
    cdef int64_t pool_size, largest, width, n_strips

    @staticmethod
    cdef Medians create(Sums sums):
        cdef Medians self = Medians.__new__(Medians)
        cdef int64_t n = sums.rows.n, d = sums.rows.d
        self.rows, self.sums, self.arena = sums.rows, sums, Arena()
        self.values, self.members = self.arena.doubles(sums.k * d), self.arena.ints(n)
        self.starts = <int64_t *>self.arena.take(sums.k, sizeof(int64_t))
        self.stride = round_up(sums.k, CACHE_LINE // 8)
        self.n_parts = min(self.rows.team.size_for(n), ceil_div(n, 8 * sums.k))
        self.cursors = <int64_t *>self.arena.take(self.n_parts * self.stride, sizeof(int64_t))
        self.shard_costs = self.arena.doubles(sums.n_shards * self.stride)
        self.pool_size = min(
            self.rows.team.n_threads * n * (min(d, MEDIAN_FEATURES) + 1), (2 << 20) + 2 * n
        )
        return self

    cdef int open_pool(self) except -1:
        cdef Arena arena = Arena()
        self.pool, self.pool_arena = arena.doubles(self.pool_size), arena
        return 0

    cdef int run(self) except -1 nogil:
        """Find the medians of the clusters that changed."""
        cdef int64_t n_members = self.list_members(), d = self.rows.d
        if n_members == 0:
            return 0
        if self.pool_arena is None:
            with gil:
                self.open_pool()
        cdef int64_t n_columns = self.pool_size // self.largest
        cdef int n_threads = min(self.rows.team.size_for(8.0 * n_members * d), n_columns // 2)
        self.n_strips = ceil_div(d, min(n_columns // n_threads - 1, MEDIAN_FEATURES))
        self.width = ceil_div(d, self.n_strips)
        return self.rows.team.run(median_task, <void *>self, self.sums.k * self.n_strips, n_threads)

    cdef inline int64_t n_members(self, int64_t cluster) noexcept nogil:
        return self.sums.clusters[cluster].n_weighted_rows * self.sums.clusters[cluster].changed

    cdef int64_t list_members(self) except -1 nogil:
        """A counting sort, which keeps the rows in order however they are parted."""
        cdef int64_t cluster, part, count = 0
        self.largest = 0
        for cluster in range(self.sums.k):
            self.cursors[cluster] = self.starts[cluster] = count
            count += self.n_members(cluster)
            self.largest = max(self.largest, self.n_members(cluster))
        if count:
            self.rows.team.run(count_members_task, <void *>self, self.n_parts - 1, self.n_parts)
            for part in range(1, self.n_parts):
                for cluster in range(part * self.stride, part * self.stride + self.sums.k):
                    self.cursors[cluster] += self.cursors[cluster - self.stride]
            self.rows.team.run(place_members_task, <void *>self, self.n_parts, self.n_parts)
        return count

    cdef inline void walk_part(self, int64_t part, bint places) noexcept nogil:
        """Place a part's members, or count them for the next part's cursors."""
        cdef int64_t *cursors = self.cursors + (part + 1 - places) * self.stride
        cdef int64_t n = self.rows.n, cluster, row
        cdef const int32_t *labels = self.sums.labels
        cdef int32_t *members = self.members
        cdef const Cluster *clusters = self.sums.clusters
        cdef const double *weights = self.rows.weight_data
        if not places:
            memset(cursors, 0, self.stride * sizeof(int64_t))
        for row in range(n * part // self.n_parts, n * (part + 1) // self.n_parts):
            cluster = labels[row]
            if cluster >= 0 and (weights == NULL or weights[row] > 0):
                if not places:
                    cursors[cluster] += 1
                elif clusters[cluster].changed:
                    members[cursors[cluster]] = row
                    cursors[cluster] += 1

    cdef int add_up(self, const double *costs, double *totals) except -1 nogil:
        """Each cluster's weighted cost, from those of the rows."""
        cdef int64_t n_shards = self.sums.n_shards, shard, cluster
        self.costs = costs
        self.rows.team.run(
            add_costs_task, <void *>self, n_shards, self.rows.team.size_for(2.0 * self.rows.n)
        )
        memset(totals, 0, self.sums.k * sizeof(double))
        for shard in range(n_shards):
            for cluster in range(self.sums.k):
                totals[cluster] += self.shard_costs[shard * self.stride + cluster]
        return 0

    cdef void add_up_shard(self, int64_t shard) noexcept nogil:
        cdef int64_t row
        cdef double *totals = self.shard_costs + shard * self.stride
        memset(totals, 0, self.stride * sizeof(double))
        for row in range(self.sums.first_of(shard), self.sums.first_of(shard + 1)):
            if self.sums.labels[row] >= 0:
                totals[self.sums.labels[row]] += self.costs[row] * self.rows.weight(row)

    cdef void find_strip(self, int64_t task, int worker) noexcept nogil:
        cdef int64_t cluster = task // self.n_strips, count = self.n_members(cluster), i, j
        cdef int64_t first = task % self.n_strips * self.width
        cdef int64_t width = min(self.width, self.rows.d - first)
        if count == 0 or width <= 0:
            return
        cdef const int32_t *members = self.members + self.starts[cluster]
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


cdef void count_members_task(void *medians, int64_t part, int worker) noexcept nogil:
    (<Medians>medians).walk_part(part, False)


cdef void place_members_task(void *medians, int64_t part, int worker) noexcept nogil:
    (<Medians>medians).walk_part(part, True)


cdef void add_costs_task(void *medians, int64_t shard, int worker) noexcept nogil:
    (<Medians>medians).add_up_shard(shard)
