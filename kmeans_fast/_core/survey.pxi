# Estimates of where a centre is least needed, and of where another would gain most.

cdef enum:
    SPLIT_STEPS = 8
    SPLIT_BYTES = 1 << 17  # of rows at a time, so that those which move are still in the cache


cdef struct Splitter:  # one thread's 2-means on one cluster's sample
    int32_t *picks  # counted from the first
    int32_t *picks_twice
    double *weights
    int32_t *labels
    int32_t *summed_labels
    double *anchors
    double *tallies
    double *squares  # two per row


@cython.final
cdef class Survey:
    cdef Rows rows
    cdef Sums sums
    cdef Strata strata
    cdef Mergers mergers
    cdef Arena arena
    cdef const char *centers
    cdef int32_t k, sample_size, capacity
    cdef int n_threads
    cdef int32_t *zeros
    cdef int32_t *sides  # 0, 1, 0, 1 and so on
    cdef double *surveyed_scatter  # per cluster, when it was last split
    cdef int64_t *samples  # per cluster
    cdef int32_t *n_samples
    cdef Splitter *splitters
    cdef tuple results
    cdef double *gains
    cdef char *halves

    @staticmethod
    cdef Survey create(Sums sums, const char *centers, Trimmer trimmer):
        cdef Survey self = Survey.__new__(Survey)
        cdef Rows rows = sums.rows
        cdef Arena arena = Arena()
        cdef int32_t k = sums.k
        self.rows, self.sums, self.arena, self.centers, self.k = rows, sums, arena, centers, k
        # More features need more rows, or noise passes for a direction to split along.
        self.sample_size = min(64 + 4 * rows.d, 256, 8 + 4 * rows.n // k)
        self.capacity = min(rows.n, 2 * self.sample_size)
        cdef double n_pairs = 16.0 * min(rows.n, k * <int64_t>self.sample_size)
        self.n_threads = min(k, rows.team.size_for(n_pairs * (rows.d + 16) / 8))
        self.zeros = <int32_t *>arena.zeros(self.capacity, sizeof(int32_t))
        self.sides = arena.ints(2 * self.capacity)
        cdef int32_t i
        for i in range(2 * self.capacity):
            self.sides[i] = i % 2
        self.strata = Strata.create(sums, arena)
        self.surveyed_scatter = <double *>arena.zeros(k, sizeof(double))
        self.samples = <int64_t *>arena.take(<int64_t>k * self.capacity, sizeof(int64_t))
        self.n_samples = arena.ints(k)
        self.splitters = <Splitter *>arena.take(self.n_threads, sizeof(Splitter))
        cdef int worker
        for worker in range(self.n_threads):
            self.splitters[worker] = Splitter(
                arena.ints(self.capacity), arena.ints(2 * self.capacity),
                arena.doubles(self.capacity), arena.ints(self.capacity), arena.ints(self.capacity),
                <double *>arena.zeros(2 * sums.width, sizeof(double)),
                arena.doubles(2 * sums.record), arena.doubles(2 * self.capacity),
            )
        self.results = (
            empty_array(k), empty_array(k), empty_array((k, 2, rows.d), rows.dtype),
            empty_array(k, "i4"),
        )
        self.gains = <double *>address_of(self.results[0])
        self.halves = <char *>address_of(self.results[2])
        self.mergers = Mergers.create(
            sums, trimmer, <double *>address_of(self.results[1]),
            <int32_t *>address_of(self.results[3]),
        )
        return self

    cdef int run(self) except -1 nogil:
        cdef int32_t index, n_new = self.k
        cdef double scatter
        self.strata.plan(self.sample_size)
        for index in range(self.k):
            scatter, self.n_samples[index] = self.sums.clusters[index].scatter, 0
            if scatter > 0 and scatter == self.surveyed_scatter[index]:
                self.strata.strides[index] = INFINITY  # the last split still stands
                n_new -= 1
        self.mergers.run(self.centers)
        if n_new:
            self.draw()
            self.rows.team.run(survey_task, <void *>self, self.k, self.n_threads)
        return 0

    cdef int draw(self) except -1 nogil:
        cdef int64_t block, i, row, index
        self.strata.draw()
        for block in range(self.strata.n_blocks):
            for i in range(self.strata.n_drawn[block]):
                row = self.strata.row_at(block, i)
                index = self.sums.labels[row]
                if self.n_samples[index] < self.capacity:
                    self.samples[index * self.capacity + self.n_samples[index]] = row
                    self.n_samples[index] += 1
        return 0

    cdef void split(self, int32_t index, Splitter *work, int worker) noexcept nogil:
        """A few steps of 2-means on the sample, from a cut across its farthest row."""
        cdef int64_t size = self.rows.center_bytes, j
        cdef int32_t count = self.n_samples[index], side, step, n_moved
        cdef int item = self.rows.center_item
        cdef const int64_t *sample = self.samples + <int64_t>index * self.capacity
        cdef const Cluster *cluster = self.sums.clusters + index
        cdef char *halves = self.halves + 2 * index * size
        self.gains[index], self.surveyed_scatter[index] = 0, cluster.scatter
        while count and sample[count - 1] - sample[0] > INT32_MAX:
            count -= 1
        if count < 2:
            for side in range(2):
                memcpy(halves + side * size, self.centers + index * size, size)
            return
        cdef double length = cluster.mass / cluster.weight  # of the mean, beside the centre
        self.cut(sample, count, self.centers + index * size, length, halves, work, worker)

        cdef double[2] weights = [0, 0]
        cdef const double *tally
        cdef const double *anchor = work.anchors
        cdef double inverse, gap
        for step in range(SPLIT_STEPS):
            n_moved = self.choose_sides(sample, count, halves, work, worker)
            for side in range(2 if n_moved else 0):
                tally = work.tallies + side * self.sums.record
                weights[side] = (<kf_tally *>tally).entered.weight - (<kf_tally *>tally).left.weight
                if not weights[side] > 1e-9 * (<kf_tally *>tally).entered.weight:
                    return
                inverse, tally = 1 / weights[side], tally + TALLY_DOUBLES
                for j in range(self.rows.d):
                    set_value(halves + side * size, j, item, anchor[j] + tally[j] * inverse)
            if n_moved <= count // 32:
                break
        self.rows.measure_centers(halves, self.zeros, halves + size, self.zeros, 1, &gap)
        cdef double part = cluster.weight * (weights[0] / (weights[0] + weights[1]))
        self.gains[index] = price(self.rows, gap, part, cluster.weight - part)
        if self.rows.measure != MANHATTAN:
            self.gains[index] = min(self.gains[index] / max(length, 1e-3), cluster.scatter)

    cdef void cut(
        self, const int64_t *sample, int32_t count, const char *center, double length,
        char *halves, Splitter *work, int worker,
    ) noexcept nogil:
        """Put the halves on either side of the mean, in line with the farthest row."""
        cdef kf_rows view = self.rows.block(sample[0], worker)
        cdef int64_t d = self.rows.d, j
        cdef int32_t i
        cdef int item = self.rows.center_item
        cdef kf_norm norm
        cdef double gap, middle
        for i in range(count):
            work.picks[i], work.summed_labels[i] = sample[i] - sample[0], -1
            work.picks_twice[2 * i] = work.picks_twice[2 * i + 1] = work.picks[i]
            work.weights[i] = self.strata.weight_of(sample[i])
        self.rows.kernels.distances(
            &view, work.picks, self.rows.points(center, 1, &norm), self.zeros, count, work.squares
        )
        self.rows.kernels.copy_rows(
            &view, work.picks + index_of_max(work.squares, count), 1, halves
        )
        for j in range(d):
            middle = value_at(center, j, item) * length
            gap = value_at(halves, j, item) - middle
            set_value(halves, j, item, middle - gap / 2)
            set_value(halves, d + j, item, middle + gap / 2)
            if not self.rows.is_sparse:
                work.anchors[j] = work.anchors[self.sums.width + j] = middle
        memset(work.tallies, 0, 2 * self.sums.record * sizeof(double))

    cdef int32_t choose_sides(
        self, const int64_t *sample, int32_t count, const char *halves, Splitter *work, int worker
    ) noexcept nogil:
        """Tally each row under its nearer half. Returns how many changed sides."""
        cdef kf_rows view = self.rows.block(sample[0], worker)
        cdef kf_norm[2] norms
        cdef kf_points points = self.rows.points(halves, 2, norms)
        cdef int32_t step = round_up(SPLIT_BYTES // self.rows.row_bytes + 1, 2), i
        cdef int32_t first = 0, n_moved = 0, n_rows
        cdef int32_t[2] unanchored = [0, 0]
        cdef kf_sums sums
        while first < count:
            n_rows = min(step, count - first)
            self.rows.kernels.distances(
                &view, work.picks_twice + 2 * first, points, self.sides, 2 * n_rows, work.squares
            )
            for i in range(n_rows):
                work.labels[i] = work.squares[2 * i + 1] < work.squares[2 * i]
            sums = kf_sums(work.anchors, work.tallies, self.sums.width, work.weights + first,
                           work.labels, work.summed_labels + first, NULL, &unanchored[0], 0, 0, 2)
            n_moved += self.rows.kernels.move_rows(&view, work.picks + first, n_rows, &sums)
            first += n_rows
        return n_moved

    cdef void survey_cluster(self, int32_t index, int worker) noexcept nogil:
        if self.strata.strides[index] != INFINITY:
            self.split(index, self.splitters + worker, worker)


cdef void survey_task(void *survey, int64_t cluster, int worker) noexcept nogil:
    (<Survey>survey).survey_cluster(cluster, worker)
