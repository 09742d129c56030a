# Estimates of where a centre is least needed, and of where another would gain most.

cdef enum:
    SPLIT_STEPS = 8


cdef struct Splitter:  # one thread's 2-means on one cluster's sample
    char *rows  # dense rows are copied
    int64_t *starts  # and sparse rows are pointed at
    int64_t *ends
    double *factors
    double *sq_lengths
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
    cdef int32_t *counting
    cdef int32_t *zeros
    cdef int32_t *twice  # 0, 0, 1, 1, 2, 2 and so on
    cdef int32_t *sides  # 0, 1, 0, 1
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
        if not rows.is_sparse:  # the sample is copied
            self.sample_size = min(self.sample_size, 8 + (24 << 20) // rows.center_bytes)
        self.capacity = min(rows.n, 2 * self.sample_size)
        cdef double n_pairs = 16.0 * min(rows.n, k * <int64_t>self.sample_size)
        self.n_threads = min(k, rows.team.size_for(n_pairs * (rows.d + 16) / 8))
        cdef int64_t n_dense = 0 if rows.is_sparse else self.capacity
        cdef int64_t room = (24 << 20) + (rows.n * rows.row_bytes // 4 if rows.cacheable else 0)
        self.n_threads = min(self.n_threads, max(room // (n_dense * rows.center_bytes + 1), 2))
        self.counting = arena.counting(self.capacity)
        self.zeros = <int32_t *>arena.zeros(self.capacity, sizeof(int32_t))
        self.twice, self.sides = arena.ints(2 * self.capacity), arena.ints(2 * self.capacity)
        cdef int32_t i
        for i in range(2 * self.capacity):
            self.twice[i], self.sides[i] = i // 2, i % 2
        self.strata = Strata.create(sums, arena)
        self.surveyed_scatter = <double *>arena.zeros(k, sizeof(double))
        self.samples = <int64_t *>arena.take(<int64_t>k * self.capacity, sizeof(int64_t))
        self.n_samples = arena.ints(k)
        self.splitters = <Splitter *>arena.take(self.n_threads, sizeof(Splitter))
        cdef int64_t n_sparse = self.capacity - n_dense
        cdef int worker
        for worker in range(self.n_threads):
            self.splitters[worker] = Splitter(
                <char *>arena.take(n_dense, rows.center_bytes),
                <int64_t *>arena.take(n_sparse, sizeof(int64_t)),
                <int64_t *>arena.take(n_sparse, sizeof(int64_t)),
                arena.doubles(n_sparse), arena.doubles(n_sparse), arena.doubles(self.capacity),
                arena.ints(self.capacity), arena.ints(self.capacity),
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

    cdef kf_rows gather(self, int32_t index, Splitter *work, int worker) noexcept nogil:
        """The cluster's sample, as a block of rows."""
        cdef kf_rows whole = self.rows.block(0, worker)
        cdef int64_t i, row
        for i in range(self.n_samples[index]):
            row = self.samples[<int64_t>index * self.capacity + i]
            work.weights[i] = self.strata.weight_of(row)
            work.summed_labels[i] = -1
            if self.rows.is_sparse:
                work.starts[i], work.ends[i] = whole.starts[row], whole.ends[row]
                work.factors[i] = whole.factors[row] if whole.factors else 1
                work.sq_lengths[i] = whole.sq_lengths[row]
            else:
                self.rows.copy_row(row, work.rows + i * self.rows.center_bytes)
        whole.starts, whole.ends = work.starts, work.ends
        whole.factors, whole.sq_lengths = work.factors, work.sq_lengths
        return whole if self.rows.is_sparse else self.rows.view(work.rows)

    cdef void split(self, int32_t index, Splitter *work, int worker) noexcept nogil:
        """A few steps of 2-means on the sample, from a cut across its farthest row."""
        cdef int64_t size = self.rows.center_bytes, d = self.rows.d, width = self.sums.width, j
        cdef int32_t count = self.n_samples[index], i, side, step, n_moved
        cdef int item = self.rows.center_item
        cdef const Cluster *cluster = self.sums.clusters + index
        cdef const char *center = self.centers + index * size
        cdef char *halves = self.halves + 2 * index * size
        cdef double gap, middle, inverse
        self.gains[index], self.surveyed_scatter[index] = 0, cluster.scatter
        memcpy(halves, center, size)
        memcpy(halves + size, center, size)
        if count < 2:
            return
        cdef kf_rows view = self.gather(index, work, worker)
        cdef double length = cluster.mass / cluster.weight  # of the mean, beside the centre
        cdef kf_norm[2] norms
        self.rows.kernels.distances(
            &view, self.counting, self.rows.points(center, 1, norms), self.zeros, count,
            work.squares,
        )
        i = index_of_max(work.squares, count)
        self.rows.kernels.copy_rows(&view, &i, 1, halves)
        for j in range(d):
            middle = value_at(center, j, item) * length
            gap = value_at(halves, j, item) - middle
            set_value(halves, j, item, middle - gap / 2)
            set_value(halves, d + j, item, middle + gap / 2)
            if not self.rows.is_sparse:
                work.anchors[j] = work.anchors[width + j] = middle
        memset(work.tallies, 0, 2 * self.sums.record * sizeof(double))

        cdef int32_t[2] unanchored = [0, 0]
        cdef kf_sums sums = kf_sums(work.anchors, work.tallies, width, work.weights, work.labels,
                                    work.summed_labels, NULL, &unanchored[0])
        cdef double[2] weights = [0, 0]
        cdef double *tally
        for step in range(SPLIT_STEPS):
            self.rows.kernels.distances(
                &view, self.twice, self.rows.points(halves, 2, norms), self.sides, 2 * count,
                work.squares,
            )
            for i in range(count):
                work.labels[i] = work.squares[2 * i + 1] < work.squares[2 * i]
            n_moved = self.rows.kernels.move_rows(&view, count, &sums)
            if n_moved == 0:
                break
            for side in range(2):
                tally = work.tallies + side * self.sums.record
                weights[side] = (<kf_tally *>tally).entered.weight - (<kf_tally *>tally).left.weight
                if not weights[side] > 1e-9 * (<kf_tally *>tally).entered.weight:
                    return
                inverse, tally = 1 / weights[side], tally + TALLY_DOUBLES
                for j in range(d):
                    set_value(halves + side * size, j, item, sums.anchors[j] + tally[j] * inverse)
            if n_moved <= count // 32:
                break
        self.rows.measure_centers(halves, self.zeros, halves + size, self.zeros, 1, &gap)
        middle = cluster.weight * (weights[0] / (weights[0] + weights[1]))
        self.gains[index] = price(self.rows, gap, middle, cluster.weight - middle)
        if self.rows.measure != MANHATTAN:
            self.gains[index] = min(self.gains[index] / max(length, 1e-3), cluster.scatter)

    cdef void survey_cluster(self, int32_t index, int worker) noexcept nogil:
        if self.strata.strides[index] != INFINITY:
            self.split(index, self.splitters + worker, worker)


cdef void survey_task(void *survey, int64_t cluster, int worker) noexcept nogil:
    (<Survey>survey).survey_cluster(cluster, worker)
