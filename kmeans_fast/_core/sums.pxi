# Float64 sums per cluster, changed only for the rows that change cluster.

# Adding and removing rows loses digits in proportion to all that has passed through a sum.
# A cluster is summed afresh once that is this many times what it holds.
cdef double MOST_CHURN = 4096

cdef enum:
    MOST_REFRESHES = 64  # each gains 15 digits, and float64 spans 617


@cython.final
cdef class Sums(Shards):
    """Sums of each cluster's offsets from an anchor near its mean, which keeps them small."""

    cdef double *totals  # per cluster, as in a shard

    @staticmethod
    cdef Sums create(Rows rows, int32_t k, const int32_t *labels, const double *weights):
        cdef Sums self = Sums.__new__(Sums)
        self.rows, self.arena, self.k = rows, Arena(), k
        self.labels, self.weights = labels, weights
        self.width = round_up(rows.d, 4)
        self.record = TALLY_DOUBLES + self.width
        self.shard_stride = round_up(k * self.record, CACHE_LINE // sizeof(double))
        self.plan_shards()
        self.summed_labels = self.arena.ints(rows.n)
        self.anchors = <double *>self.arena.zeros(k * self.width, sizeof(double))
        if rows.is_sparse:
            self.anchor_columns = self.arena.ints(k * self.width)
            self.n_anchor_columns = <int32_t *>self.arena.zeros(k, sizeof(int32_t))
        self.totals = self.arena.doubles(k * self.record)
        self.shards = self.arena.doubles(self.n_shards * self.shard_stride)
        self.progress = <Shard *>self.arena.zeros(self.n_shards, sizeof(Shard))
        self.clusters = <Cluster *>self.arena.take(k, sizeof(Cluster))
        return self

    cdef void restart(self, const char *centers) noexcept nogil:
        cdef int64_t cluster, d = self.rows.d
        cdef double *anchor
        for cluster in range(self.k):
            anchor = self.anchors + cluster * self.width
            if not self.rows.is_sparse:
                load_values(
                    centers + cluster * self.rows.center_bytes, self.rows.center_item, d, anchor
                )
            elif self.n_anchor_columns[cluster]:
                memset(anchor, 0, d * sizeof(double))
                self.n_anchor_columns[cluster] = 0
        memset(self.totals, 0, self.k * self.record * sizeof(double))
        memset(self.clusters, 0, self.k * sizeof(Cluster))
        self.starting, self.refreshing = True, False

    cdef int64_t follow_labels(self) except -1 nogil:
        """Bring the sums up to date with the labels. Returns how many rows changed cluster."""
        self.move_shards()
        return self.finish_following()

    cdef int64_t finish_following(self) except -1 nogil:
        cdef int64_t n_changed = self.merge_shards()
        cdef int attempt
        if self.starting:  # a write would cost the other threads their copies of these fields
            self.starting = False
        for attempt in range(MOST_REFRESHES):
            if not self.drop_stale():
                break
            self.refreshing = True
            self.move_shards()
            self.merge_shards()
            self.refreshing = False
        return n_changed

    cdef int64_t merge_shards(self) except -1 nogil:
        cdef int64_t n_moved = 0, shard, d = self.rows.d
        for shard in range(self.n_shards):
            n_moved += self.progress[shard].n_moved
        if n_moved:
            self.rows.team.run(
                merge_task, <void *>self, ceil_div(self.k, self.merges_per_task()),
                self.rows.team.size_for(min(2 * n_moved, self.n_shards * self.k) * (d + 16)),
            )
        return n_moved

    cdef inline int64_t merges_per_task(self) noexcept nogil:
        return clamp(8192 // (self.record * self.n_shards), 1, 8)

    cdef void merge(self, int64_t task) noexcept nogil:
        cdef int64_t cluster, shard, j, record = self.record, step = self.merges_per_task()
        cdef double *total
        cdef double *part
        cdef bint touched
        for cluster in range(task * step, min((task + 1) * step, self.k)):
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
            tally.entered.rows = cluster.n_rows
            cluster.weight = cluster.mass = cluster.scatter = 0
            return
        cluster.weight = cluster.mass = tally.entered.weight - tally.left.weight
        if self.rows.measure == COSINE:
            cluster.mass *= sqrt(self.sq_distance_to_mean(index, self.rows.zero_point, 8))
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
        cdef int64_t index
        cdef bint any_stale = False
        for index in range(self.k):
            if self.clusters[index].stale:
                self.clusters[index].stale = self.move_anchor(index)
            if self.clusters[index].stale:
                memset(self.totals + index * self.record, 0, self.record * sizeof(double))
                any_stale = True
        return any_stale

    cdef bint move_anchor(self, int64_t index) noexcept nogil:
        """Returns whether summing afresh could gain digits.

        A sparse anchor takes only the features whose mean is large beside the scatter. All but 16
        of them are in most of the rows, so the anchor is about as sparse as a row.
        """
        cdef const kf_tally *tally = <kf_tally *>(self.totals + index * self.record)
        cdef double *anchor = self.anchors + index * self.width
        cdef double churn = tally.entered.squares + tally.left.squares, mean
        cdef double least = max(self.clusters[index].scatter, 1e-14 * churn) / 16
        cdef bint improvable = tally.left.rows > 0
        cdef int64_t j, count = 0
        for j in range(self.rows.d):
            mean = self.mean(index, j)
            if not isfinite(mean):
                mean = anchor[j]
            elif fabs(mean) < 1e-13 * fabs(anchor[j]):  # rounding, which would shrink for ever
                mean = 0
            if self.rows.is_sparse and self.clusters[index].weight * mean * mean <= least:
                mean = 0
            elif self.rows.is_sparse:
                self.anchor_columns[index * self.width + count] = j
                count += 1
            if mean != anchor[j]:
                anchor[j], improvable = mean, True
        if self.rows.is_sparse:
            self.n_anchor_columns[index] = count
        return improvable

    cdef inline double mean(self, int64_t cluster, int64_t j) noexcept nogil:
        return (self.anchors[cluster * self.width + j]
                + self.totals[cluster * self.record + TALLY_DOUBLES + j]
                / self.clusters[cluster].weight)

    cdef void write_mean(self, int64_t cluster, double *out) noexcept nogil:
        cdef const double *anchor = self.anchors + cluster * self.width
        cdef const double *offsets = self.totals + cluster * self.record + TALLY_DOUBLES
        cdef double weight = self.clusters[cluster].weight
        cdef int64_t j
        for j in range(self.rows.d):
            out[j] = anchor[j] + offsets[j] / weight

    cdef inline double sq_distance_to_mean(
        self, int64_t cluster, const void *point, int item_size
    ) noexcept nogil:
        cdef const double *anchor = self.anchors + cluster * self.width
        cdef const double *offsets = self.totals + cluster * self.record + TALLY_DOUBLES
        cdef double inverse = 1 / self.clusters[cluster].weight
        if item_size == 4:
            return sq_gap(<const float *>point, anchor, offsets, inverse, self.rows.d)
        return sq_gap(<const double *>point, anchor, offsets, inverse, self.rows.d)

    cdef double wcss_about(self, int64_t cluster, const void *point, int item_size) noexcept nogil:
        if self.clusters[cluster].n_weighted_rows == 0:
            return 0
        return (self.clusters[cluster].scatter
                + self.clusters[cluster].weight * self.sq_distance_to_mean(
                    cluster, point, item_size)
                )

    cdef double total_ss(self, bint about_direction) except? -1:
        """The weighted sum of squares about the mean of all rows, or about its direction."""
        cdef Arena arena = Arena()
        cdef int64_t cluster, j, d = self.rows.d
        cdef double *mean = <double *>arena.zeros(d, sizeof(double))
        cdef double *own = arena.doubles(d)
        cdef double weight = 0, share, total = 0
        for cluster in range(self.k):
            if self.clusters[cluster].n_weighted_rows:
                weight += self.clusters[cluster].weight
                share = self.clusters[cluster].weight / weight
                self.write_mean(cluster, own)
                for j in range(d):
                    mean[j] += share * (own[j] - mean[j])
        if about_direction and not make_unit(mean, d, self.rows.resolution):
            mean[0] = 1  # every direction is as good
        for cluster in range(self.k):
            total += self.wcss_about(cluster, mean, 8)
        if not isfinite(total):
            self.rows.team.raise_cause()
        return total


cdef inline double sq_gap(
    const real *point, const double *anchor, const double *offsets, double inverse, int64_t d
) noexcept nogil:
    """From a point to a mean. Measured from the anchor, so that a large offset costs no digits."""
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double gap
    cdef int64_t i, j
    for i in range(d // 8):
        for j in range(8):
            gap = (point[8 * i + j] - anchor[8 * i + j]) - offsets[8 * i + j] * inverse
            sums[j] += gap * gap
    for j in range(d - d % 8, d):
        gap = (point[j] - anchor[j]) - offsets[j] * inverse
        sums[0] += gap * gap
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))


cdef void merge_task(void *sums, int64_t task, int worker) noexcept nogil:
    (<Sums>sums).merge(task)
