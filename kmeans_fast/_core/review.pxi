# One pass over a finished solution, for all that a sweep needs of each row's distance.

cdef enum:
    REVIEW_BLOCK = 512


@cython.final
cdef class Review:
    """Each cluster's mean distance to its centre, the farthest row, and a coreset.

    Of the coreset's `size` rows or so, half are spread evenly over the clusters and half follow
    the squared distance, so that it holds the small, far groups that a uniform sample misses.
    Each is weighted by the inverse of its chance.
    """

    cdef readonly object radii, picks, weights
    cdef readonly int64_t farthest_row
    cdef readonly double farthest_square
    cdef Engine engine
    cdef Rows rows
    cdef Arena arena
    cdef uint64_t seed
    cdef bint is_drawing
    cdef int64_t n_shards, stride
    cdef int32_t *counting
    cdef double *rates  # per cluster: a row's chance for each unit of weight
    cdef double far_rate  # the same for each unit of weighted squared distance
    cdef double *sums  # per shard, `stride` apart
    cdef Farness *farthest  # per shard
    cdef int64_t *n_picks  # per shard, whose picks start at the place of its first row
    cdef int64_t *pick_data
    cdef double *weight_data

    def __init__(self, Engine engine, int64_t size, uint64_t seed):
        cdef Arena arena = Arena()
        cdef int64_t n = engine.rows.n, k = engine.k, cluster
        cdef double wcss = engine.wcss(), weight
        self.engine, self.rows, self.arena, self.seed = engine, engine.rows, arena, seed
        self.is_drawing = size > 0
        # Cut by the shape alone, so that every thread count adds in the same order.
        self.n_shards = clamp(n // max(2 * REVIEW_BLOCK, k), 1, MOST_SHARDS)
        self.stride = round_up(k, CACHE_LINE // sizeof(double))
        self.counting, self.rates = arena.counting(REVIEW_BLOCK), arena.doubles(k)
        self.sums = <double *>arena.zeros(self.n_shards * self.stride, sizeof(double))
        self.farthest = <Farness *>arena.zeros(self.n_shards, sizeof(Farness))
        self.n_picks = <int64_t *>arena.take(self.n_shards, sizeof(int64_t))
        self.pick_data = <int64_t *>arena.take(n if size else 1, sizeof(int64_t))
        self.weight_data = arena.doubles(n if size else 1)
        self.far_rate = size * self.rows.unit / (2 * wcss) if wcss else 0
        for cluster in range(k):
            weight = engine.sums.clusters[cluster].weight
            self.rates[cluster] = size / (2 * k * weight) if weight else 0
        with nogil:
            self.rows.team.run(review_task, <void *>self, self.n_shards,
                               self.rows.team.size_for(n * (self.rows.work + 16) / 2))
        self.merge()
        self.engine = self.arena = None

    cdef void review_shard(self, int64_t shard, int worker) noexcept nogil:
        cdef int64_t start = self.rows.n * shard // self.n_shards, first = start, count, i
        cdef int64_t end = self.rows.n * (shard + 1) // self.n_shards, n_picks = 0
        cdef double *sums = self.sums + shard * self.stride
        cdef double[REVIEW_BLOCK] squares
        cdef double weight, chance
        cdef Farness farthest = self.farthest[shard]
        cdef const int32_t *labels
        cdef kf_rows view
        while first < end:
            count, labels = min(REVIEW_BLOCK, end - first), self.engine.assigner.labels + first
            view = self.rows.block(first, worker)
            self.rows.kernels.distances(
                &view, self.counting, self.engine.assigner.panel.centers, labels, count, squares
            )
            for i in range(count):
                weight = self.rows.weight(first + i) * (self.engine.labels[first + i] >= 0)
                sums[labels[i]] += weight * self.rows.distance_of(squares[i])
                if squares[i] > farthest.first and weight > 0:
                    farthest.first, farthest.second = squares[i], -(first + i)
                if not self.is_drawing:
                    continue
                chance = weight * (self.rates[labels[i]] + squares[i] * self.far_rate)
                if hashed_uniform(self.seed + first + i) < chance:
                    self.pick_data[start + n_picks] = first + i
                    self.weight_data[start + n_picks] = weight / min(chance, 1)
                    n_picks += 1
            first += count
        self.farthest[shard], self.n_picks[shard] = farthest, n_picks

    cdef int merge(self) except -1:
        cdef int64_t shard, cluster, start, done = 0
        for shard in range(self.n_shards):
            done += self.n_picks[shard]
        self.radii = np.zeros(self.engine.k)
        self.picks, self.weights = empty_array(done, "i8"), empty_array(done)
        cdef double *radii = <double *>address_of(self.radii)
        cdef int64_t *picks = <int64_t *>address_of(self.picks)
        cdef double *weights = <double *>address_of(self.weights)
        done = 0
        for shard in range(self.n_shards):
            start = self.rows.n * shard // self.n_shards
            memcpy(picks + done, self.pick_data + start, self.n_picks[shard] * sizeof(int64_t))
            memcpy(weights + done, self.weight_data + start, self.n_picks[shard] * sizeof(double))
            done += self.n_picks[shard]
            if self.farthest[shard].first > self.farthest_square:
                self.farthest_square = self.farthest[shard].first
                self.farthest_row = -self.farthest[shard].second
            for cluster in range(self.engine.k):
                radii[cluster] += self.sums[shard * self.stride + cluster]
        self.farthest_square *= self.rows.unit
        for cluster in range(self.engine.k):
            if radii[cluster]:
                radii[cluster] /= self.engine.sums.clusters[cluster].weight
        return 0


cdef void review_task(void *review, int64_t shard, int worker) noexcept nogil:
    (<Review>review).review_shard(shard, worker)


def may_cost(Engine engine, double cost):
    """Just after `update_once`: False if the bounds show that no row costs this much."""
    cdef Rows rows = engine.rows
    cdef const double *shifts = engine.updater.shifts
    if engine.assigner.bounds is None:
        return True
    cdef double shift = max(shifts[index_of_max(shifts, engine.k)], 0)
    shift = sqrt(shift * rows.d if rows.measure == MANHATTAN else shift) * rows.whole.scale
    cdef float limit = least_upper_bound(rows, cost) - 1.01 * shift
    cdef const float *upper = engine.assigner.bounds.upper
    cdef int64_t row, n = rows.n
    cdef int found = False
    for row in range(n):
        found |= not upper[row] < limit
    return bool(found)
