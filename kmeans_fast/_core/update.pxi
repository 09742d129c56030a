# The update step: float64 sums per cluster, changed only for the rows that change cluster.

# Adding and removing rows loses digits in proportion to all that has passed through a sum.
# A cluster is summed afresh once that is this many times what it holds.
cdef double MOST_CHURN = 4096

cdef enum:
    TALLY_DOUBLES = 8  # sizeof(kf_tally) in doubles
    MOST_SHARDS = 128
    MERGE_CLUSTERS = 8  # per task
    MOST_REFRESHES = 64  # each gains 15 digits, and float64 spans 617


cdef struct Cluster:
    double weight
    double scatter  # weighted squared distances to the mean
    int64_t n_rows, n_weighted_rows
    bint changed, stale


@cython.final
cdef class Sums:
    """Sums of each cluster's offsets from an anchor near its mean, which keeps them small.

    Rows are cut into shards by the shape of the data alone and the shards are merged in order,
    so every thread count gives the same bits.
    """

    cdef Rows rows
    cdef Arena arena
    cdef int32_t k
    cdef int64_t width, record, n_shards
    cdef const double *weights
    cdef const int32_t *labels
    cdef int32_t *summed_labels
    cdef double *anchors
    cdef double *totals  # per cluster: a kf_tally, then the sum of offsets
    cdef double *shards  # the same per shard, for the rows that moved since the last merge
    cdef int64_t shard_stride
    cdef int64_t *n_moved  # per shard
    cdef Cluster *clusters
    cdef bint starting, refreshing

    @staticmethod
    cdef Sums create(Rows rows, int32_t k, const int32_t *labels, const double *weights):
        cdef Sums self = Sums.__new__(Sums)
        self.rows, self.arena, self.k = rows, Arena(), k
        self.labels, self.weights = labels, weights
        self.width = round_up(rows.d, 4)
        self.record = TALLY_DOUBLES + self.width
        self.shard_stride = round_up(k * self.record, CACHE_LINE // sizeof(double))
        cdef int64_t wanted = min(
            rows.n * (rows.d + 16) // 50_000, rows.n // (32 * <int64_t>k),
            max(2, (1 << 20) // self.shard_stride), MOST_SHARDS,
        )
        self.n_shards = 1 << <int>log2(max(wanted, 1))
        self.summed_labels = self.arena.ints(rows.n)
        self.anchors = <double *>self.arena.zeros(k * self.width, sizeof(double))
        self.totals = self.arena.doubles(k * self.record)
        self.shards = self.arena.doubles(self.n_shards * self.shard_stride)
        self.n_moved = <int64_t *>self.arena.take(self.n_shards, sizeof(int64_t))
        self.clusters = <Cluster *>self.arena.take(k, sizeof(Cluster))
        return self

    cdef void restart(self, const void *anchors, int item_size) noexcept nogil:
        cdef int64_t cluster, j, d = self.rows.d
        for cluster in range(self.k):
            for j in range(d):
                self.anchors[cluster * self.width + j] = value_at(
                    anchors, cluster * d + j, item_size
                )
        memset(self.totals, 0, self.k * self.record * sizeof(double))
        memset(self.clusters, 0, self.k * sizeof(Cluster))
        self.starting = True

    cdef int64_t follow_labels(self) except -1 nogil:
        """Bring the sums up to date with the labels. Returns how many rows changed cluster."""
        self.refreshing = False
        cdef int64_t n_changed = self.move_and_merge()
        cdef int attempt
        self.starting, self.refreshing = False, True
        for attempt in range(MOST_REFRESHES):
            if not self.drop_stale():
                break
            self.move_and_merge()
        return n_changed

    cdef int64_t move_and_merge(self) except -1 nogil:
        cdef int64_t n_moved = 0, shard, n = self.rows.n, d = self.rows.d
        self.rows.team.run(move_task, <void *>self, self.n_shards,
                           self.rows.team.size_for(n * (d + 16) / (1.0 if self.starting else 16.0)))
        for shard in range(self.n_shards):
            n_moved += self.n_moved[shard]
        if n_moved:
            self.rows.team.run(
                merge_task, <void *>self, ceil_div(self.k, MERGE_CLUSTERS),
                self.rows.team.size_for(min(2 * n_moved, self.n_shards * self.k) * (d + 16)),
            )
        return n_moved

    cdef void move_shard(self, int64_t shard) noexcept nogil:
        cdef int64_t first = self.rows.n * shard // self.n_shards, i
        cdef int64_t count = self.rows.n * (shard + 1) // self.n_shards - first
        cdef kf_rows view = self.rows.view(self.rows.row(first))
        cdef kf_sums sums = kf_sums(
            self.anchors, self.shards + shard * self.shard_stride, self.width,
            skip_weights(self.weights, first), self.labels + first, self.summed_labels + first,
        )
        if self.starting:
            memset(sums.tallies, 0, self.shard_stride * sizeof(double))
            memset(sums.summed_labels, 0xff, count * sizeof(int32_t))
        elif self.refreshing:
            for i in range(count):
                if self.clusters[sums.labels[i]].stale:
                    sums.summed_labels[i] = -1
        self.n_moved[shard] = self.rows.kernels.move_rows(&view, count, &sums)

    cdef void merge(self, int64_t task) noexcept nogil:
        cdef int64_t cluster, shard, j, record = self.record
        cdef double *total
        cdef double *part
        cdef bint touched
        for cluster in range(task * MERGE_CLUSTERS, min((task + 1) * MERGE_CLUSTERS, self.k)):
            total, touched = self.totals + cluster * record, False
            for shard in range(self.n_shards):
                part = self.shards + shard * self.shard_stride + cluster * record
                if (<kf_tally *>part).entered.rows + (<kf_tally *>part).left.rows:
                    touched = True
                    for j in range(record):
                        total[j] += part[j]
                        part[j] = 0
            if touched:
                self.summarize(cluster)

    cdef void summarize(self, int64_t index) noexcept nogil:
        cdef Cluster *cluster = self.clusters + index
        cdef kf_tally *tally = <kf_tally *>(self.totals + index * self.record)
        cdef double churn = tally.entered.squares + tally.left.squares
        if not isfinite(churn):
            self.rows.team.report_out_of_range()
        cluster.changed, cluster.stale = True, False
        cluster.n_rows = <int64_t>(tally.entered.rows - tally.left.rows)
        cluster.n_weighted_rows = <int64_t>(tally.entered.weighted_rows - tally.left.weighted_rows)
        if cluster.n_weighted_rows == 0:
            memset(tally, 0, self.record * sizeof(double))
            tally.entered.rows, cluster.weight, cluster.scatter = cluster.n_rows, 0, 0
            return
        cluster.weight = tally.entered.weight - tally.left.weight
        cluster.scatter = max(
            0, tally.entered.squares - tally.left.squares
            - cluster.weight * self.sq_distance_to_mean(index, self.anchors + index * self.width, 8)
        )
        cluster.stale = not (
            churn <= MOST_CHURN * cluster.scatter
            and tally.entered.weight + tally.left.weight <= MOST_CHURN * cluster.weight
        )

    cdef bint drop_stale(self) noexcept nogil:
        """Empty the sums that have lost too many digits, and anchor them at their means."""
        cdef int64_t index, j
        cdef double *anchor
        cdef double mean
        cdef bint any_stale = False, improvable
        for index in range(self.k):
            if not self.clusters[index].stale:
                continue
            anchor = self.anchors + index * self.width
            improvable = (<kf_tally *>(self.totals + index * self.record)).left.rows > 0
            for j in range(self.rows.d):
                mean = self.mean(index, j)
                if isfinite(mean) and mean != anchor[j]:
                    anchor[j], improvable = mean, True
            self.clusters[index].stale = improvable
            if improvable:
                memset(self.totals + index * self.record, 0, self.record * sizeof(double))
                any_stale = True
        return any_stale

    cdef inline double mean(self, int64_t cluster, int64_t j) noexcept nogil:
        return (self.anchors[cluster * self.width + j]
                + self.totals[cluster * self.record + TALLY_DOUBLES + j]
                / self.clusters[cluster].weight)

    cdef inline double sq_distance_to_mean(
        self, int64_t cluster, const void *point, int item_size
    ) noexcept nogil:
        """Measured from the anchor, so that a large offset costs no digits."""
        cdef const double *anchor = self.anchors + cluster * self.width
        cdef const double *offsets = self.totals + cluster * self.record + TALLY_DOUBLES
        cdef double inverse = 1 / self.clusters[cluster].weight, total = 0, gap
        cdef int64_t j
        for j in range(self.rows.d):
            gap = (value_at(point, j, item_size) - anchor[j]) - offsets[j] * inverse
            total += gap * gap
        return total

    cdef double wcss_about(self, int64_t cluster, const void *point, int item_size) noexcept nogil:
        if self.clusters[cluster].n_weighted_rows == 0:
            return 0
        return (self.clusters[cluster].scatter
                + self.clusters[cluster].weight * self.sq_distance_to_mean(
                    cluster, point, item_size)
                )

    cdef double total_ss(self) except? -1:
        """The weighted sum of squares about the mean of all rows."""
        cdef double *mean = self.arena.doubles(self.rows.d)
        cdef double weight = 0, share, total = 0
        cdef int64_t cluster, j
        memset(mean, 0, self.rows.d * sizeof(double))
        for cluster in range(self.k):
            if self.clusters[cluster].n_weighted_rows:
                weight += self.clusters[cluster].weight
                share = self.clusters[cluster].weight / weight
                for j in range(self.rows.d):
                    mean[j] += share * (self.mean(cluster, j) - mean[j])
        for cluster in range(self.k):
            total += self.wcss_about(cluster, mean, 8)
        if not isfinite(total):
            self.rows.team.raise_cause()
        return total


cdef void move_task(void *sums, int64_t shard, int worker) noexcept nogil:
    (<Sums>sums).move_shard(shard)


cdef void merge_task(void *sums, int64_t task, int worker) noexcept nogil:
    (<Sums>sums).merge(task)


def update(Rows rows, const int32_t[::1] labels, centers, double[::1] sizes):
    """Fill `centers` with each cluster's mean, NaN if it is empty, and `sizes` with its weight."""
    cdef int32_t k = len(centers)
    cdef char *out = <char *>address_of(centers)
    cdef Sums sums = Sums.create(rows, k, &labels[0], rows.weight_data)
    cdef int64_t i, j, d = rows.d
    with nogil:
        memset(out, 0, k * rows.center_bytes)
        sizes[:] = 0
        for i in range(min(rows.n, 64 * <int64_t>k)):  # a cluster that is missed costs a refresh
            if sizes[labels[i]] == 0:
                sizes[labels[i]] = 1
                memcpy(out + labels[i] * rows.center_bytes, rows.row(i), rows.center_bytes)
        sums.restart(out, rows.center_item)
        sums.follow_labels()
        for i in range(k):
            sizes[i] = sums.clusters[i].weight
            for j in range(d):
                set_value(out, i * d + j, rows.center_item, sums.mean(i, j) if sizes[i] else NAN)
