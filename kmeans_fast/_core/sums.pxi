# Float64 sums per cluster, changed only for the rows that change cluster.

# Adding and removing rows loses digits in proportion to all that has passed through a sum.
# A cluster is summed afresh once that is this many times what it holds.
cdef double MOST_CHURN = 4096

cdef enum:
    TALLY_DOUBLES = 8  # sizeof(kf_tally) in doubles
    MOST_SHARDS = 128
    MOST_REFRESHES = 64  # each gains 15 digits, and float64 spans 617


cdef struct Cluster:
    double weight
    double mass  # for cosine, the weight times the length of the mean; otherwise the weight
    double scatter  # weighted squared distances to the mean
    int64_t n_rows, n_weighted_rows
    bint changed, stale


cdef struct Shard:
    int64_t n_moved
    atomic[int64_t] n_labelled  # of its rows, in the assignment that is under way
    char[CACHE_LINE - 16] padding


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
    cdef int32_t *anchor_columns  # for sparse rows, whose anchors are mostly zero
    cdef int32_t *n_anchor_columns
    cdef double *totals  # per cluster: a kf_tally, then the sum of offsets
    cdef double *shards  # the same per shard, for the rows that moved since the last merge
    cdef int64_t shard_stride
    cdef Shard *progress
    cdef Cluster *clusters
    cdef int32_t n_parts  # into which the clusters are dealt, in the pass that is under way
    cdef bint starting, refreshing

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

    cdef void plan_shards(self) noexcept nogil:
        cdef int64_t wanted = min(
            <int64_t>(self.rows.n * (self.rows.work + 16)) // 100_000 + 1,
            <int64_t>(self.rows.n * self.rows.work)
            // (clamp(<int64_t>self.rows.work, 32, 128) * self.rows.d * self.k),
            max(2, (1 << 20) // self.shard_stride), MOST_SHARDS,
        )
        self.n_shards = max(1 << <int>log2(max(wanted, 1)), ceil_div(self.rows.n, 1 << 30))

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

    cdef void follow_block(self, int64_t first, int64_t count, int worker) noexcept nogil:
        """The same in parts, as rows get their labels and while they are in this core's cache.

        Whoever labels the last of a shard's rows moves them. `finish_following` comes after.
        """
        cdef int64_t shard = first * self.n_shards // self.rows.n, start, size, share
        while (start := self.first_of(shard)) < first + count:
            size = self.first_of(shard + 1) - start
            share = min(start + size, first + count) - max(start, first)
            if share > 0 and self.progress[shard].n_labelled.fetch_add(share) + share == size:
                self.progress[shard].n_labelled.store(0)
                self.move_shard(shard, worker)
            shard += 1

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

    cdef inline int64_t first_of(self, int64_t shard) noexcept nogil:
        return self.rows.n * shard // self.n_shards

    cdef int move_shards(self) except -1 nogil:
        """With fewer shards than threads, they part the clusters too, which changes no sum."""
        cdef double cycles = self.rows.n * (self.rows.work + 16) / (1 if self.starting else 16)
        cdef int n_threads = self.rows.team.size_for(cycles)
        cdef double wanted = min(self.rows.team.size_for(cycles / 16), self.k, self.rows.work // 16)
        self.n_parts = 1
        while self.n_parts * self.n_shards < wanted:
            self.n_parts *= 2
        if self.n_parts == 1:
            return self.rows.team.run(move_task, <void *>self, self.n_shards, n_threads)
        if self.starting or self.refreshing:
            self.rows.team.run(open_task, <void *>self, self.n_shards, n_threads)
        self.rows.team.run(move_part_task, <void *>self, self.n_shards * self.n_parts, n_threads)
        return self.rows.team.run(
            close_task, <void *>self, self.n_shards, self.rows.team.size_for(self.rows.n / 2)
        )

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

    cdef void move_shard(self, int64_t shard, int worker) noexcept nogil:
        self.open_shard(shard)
        self.progress[shard].n_moved = self.move_part(shard, 0, 0, worker)

    cdef void open_shard(self, int64_t shard) noexcept nogil:
        """Mark the rows that are to be summed afresh."""
        cdef int64_t first = self.first_of(shard), end = self.first_of(shard + 1), row
        if self.starting:
            memset(self.shards + shard * self.shard_stride, 0, self.shard_stride * sizeof(double))
            memset(self.summed_labels + first, 0xff, (end - first) * sizeof(int32_t))
        elif self.refreshing:
            for row in range(first, end):
                if self.labels[row] >= 0 and self.clusters[self.labels[row]].stale:
                    self.summed_labels[row] = -1

    cdef int64_t move_part(self, int64_t shard, int mask, int part, int worker) noexcept nogil:
        cdef int64_t first = self.first_of(shard)
        cdef kf_rows view = self.rows.block(first, worker)
        cdef kf_sums sums = kf_sums(
            self.anchors, self.shards + shard * self.shard_stride, self.width,
            skip_weights(self.weights, first), self.labels + first, self.summed_labels + first,
            self.anchor_columns, self.n_anchor_columns, mask, part,
        )
        return self.rows.kernels.move_rows(&view, NULL, self.first_of(shard + 1) - first, &sums)

    cdef void close_shard(self, int64_t shard) noexcept nogil:
        """Once every part is done."""
        cdef const int32_t *labels = self.labels
        cdef int32_t *summed = self.summed_labels
        cdef int32_t n_moved = 0
        cdef int64_t row
        for row in range(self.first_of(shard), self.first_of(shard + 1)):
            n_moved += summed[row] != labels[row]
            summed[row] = labels[row]
        self.progress[shard].n_moved = n_moved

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


cdef void move_task(void *sums, int64_t shard, int worker) noexcept nogil:
    (<Sums>sums).move_shard(shard, worker)


cdef void open_task(void *sums, int64_t shard, int worker) noexcept nogil:
    (<Sums>sums).open_shard(shard)


cdef void move_part_task(void *sums, int64_t task, int worker) noexcept nogil:
    cdef int32_t n_parts = (<Sums>sums).n_parts
    (<Sums>sums).move_part(task // n_parts, n_parts - 1, task % n_parts, worker)


cdef void close_task(void *sums, int64_t shard, int worker) noexcept nogil:
    (<Sums>sums).close_shard(shard)


cdef void follow_block(void *sums, int64_t first, int64_t count, int worker) noexcept nogil:
    (<Sums>sums).follow_block(first, count, worker)


cdef void merge_task(void *sums, int64_t task, int worker) noexcept nogil:
    (<Sums>sums).merge(task)
