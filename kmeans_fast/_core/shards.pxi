# Tallies of the rows that have changed cluster since the sums were last brought up to date.

cdef enum:
    TALLY_DOUBLES = 8  # sizeof(kf_tally) in doubles
    MOST_SHARDS = 128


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


cdef class Shards:
    """Rows are cut into shards by the shape of the data alone, and the shards are merged in order,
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
    cdef double *shards  # per shard and cluster: a kf_tally, then the sum of offsets
    cdef int64_t shard_stride
    cdef Shard *progress
    cdef Cluster *clusters
    cdef int32_t n_parts  # into which the clusters are dealt, in the pass that is under way
    cdef bint starting, refreshing

    cdef void plan_shards(self) noexcept nogil:
        cdef int64_t wanted = min(
            <int64_t>(self.rows.n * (self.rows.work + 16)) // 100_000 + 1,
            <int64_t>(self.rows.n * self.rows.work)
            // (clamp(<int64_t>self.rows.work, 32, 128) * self.rows.d * self.k),
            max(2, (1 << 20) // self.shard_stride), MOST_SHARDS,
        )
        self.n_shards = max(1 << <int>log2(max(wanted, 1)), ceil_div(self.rows.n, 1 << 30))

    @cython.final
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

    cdef void follow_block(self, int64_t first, int64_t count, int worker) noexcept nogil:
        """The same as rows get their labels, while they are still in this core's cache.

        Whoever labels the last of a shard's rows moves them.
        """
        cdef int64_t shard = first * self.n_shards // self.rows.n, start, size, share
        while (start := self.first_of(shard)) < first + count:
            size = self.first_of(shard + 1) - start
            share = min(start + size, first + count) - max(start, first)
            if share > 0 and self.progress[shard].n_labelled.fetch_add(share) + share == size:
                self.progress[shard].n_labelled.store(0)
                self.move_shard(shard, worker)
            shard += 1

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
            self.anchor_columns, self.n_anchor_columns, mask, part, self.k,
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


cdef void move_task(void *shards, int64_t shard, int worker) noexcept nogil:
    (<Shards>shards).move_shard(shard, worker)


cdef void open_task(void *shards, int64_t shard, int worker) noexcept nogil:
    (<Shards>shards).open_shard(shard)


cdef void move_part_task(void *shards, int64_t task, int worker) noexcept nogil:
    cdef int32_t n_parts = (<Shards>shards).n_parts
    (<Shards>shards).move_part(task // n_parts, n_parts - 1, task % n_parts, worker)


cdef void close_task(void *shards, int64_t shard, int worker) noexcept nogil:
    (<Shards>shards).close_shard(shard)


cdef void follow_block(void *shards, int64_t first, int64_t count, int worker) noexcept nogil:
    (<Shards>shards).follow_block(first, count, worker)
