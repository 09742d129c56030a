# Hartigan's single-row moves (Hartigan and Wong 1979), which count the shift of both means.
# They lower WCSS further where Lloyd's iteration has stopped, most of all in small clusters.

@cython.final
cdef class RowMover:
    cdef Rows rows
    cdef Assigner assigner
    cdef Sums sums
    cdef Arena arena
    cdef const char *centers
    cdef int32_t *targets  # per row: the cluster that it would move to, or -1
    cdef int32_t *zeros
    cdef double *squares  # per thread and centre
    cdef double *weights  # per cluster, kept up as rows move
    cdef double *shifts  # per cluster: its mean less its centre
    cdef double least_weight
    cdef void *row  # the one being moved

    @staticmethod
    cdef RowMover create(Assigner assigner, Sums sums, const char *centers):
        cdef RowMover self = RowMover.__new__(RowMover)
        cdef int64_t k = sums.k
        self.rows, self.assigner, self.sums, self.arena = sums.rows, assigner, sums, Arena()
        self.centers, self.targets = centers, self.arena.ints(self.rows.n)
        self.zeros = <int32_t *>self.arena.zeros(k, sizeof(int32_t))
        self.squares = self.arena.doubles(assigner.n_threads * (k + KF_MAX_LANES))
        self.weights, self.shifts = self.arena.doubles(k), self.arena.doubles(k * self.rows.d)
        self.row = self.arena.take(1, self.rows.center_bytes)
        return self

    cdef int run(self) except -1 nogil:
        """Move the rows that gain by it, given converged centres. Returns whether any did."""
        cdef int64_t row, n_moved = 0
        cdef int32_t cluster
        self.least_weight = INFINITY
        for cluster in range(self.sums.k):
            self.weights[cluster] = self.sums.clusters[cluster].weight
            self.least_weight = min(self.least_weight, self.weights[cluster])
        memset(self.shifts, 0, self.sums.k * self.rows.d * sizeof(double))
        self.rows.team.run(
            target_task, <void *>self, self.assigner.n_blocks, self.assigner.n_threads
        )
        for row in range(self.rows.n):
            if self.targets[row] >= 0:
                n_moved += self.move_if_lower(row, self.assigner.labels[row], self.targets[row])
        if n_moved:
            self.sums.follow_labels()
        return n_moved > 0

    cdef void find_targets(self, int64_t index, int worker) noexcept nogil:
        cdef Block block = self.assigner.block_at(index, worker)
        cdef int64_t first = index * self.assigner.block_size
        cdef double *squares = self.squares + worker * (self.sums.k + KF_MAX_LANES)
        cdef double weight, leaving, lower, least
        cdef int32_t i, label, other, group
        cdef kf_rows view
        for i in range(block.n_rows):
            self.targets[first + i], label = -1, block.labels[i]
            weight = self.rows.weight(first + i)
            if not 0 < weight < 0.999 * self.weights[label]:
                continue
            leaving = self.weights[label] / (self.weights[label] - weight)
            if block.lower != NULL:
                lower = INFINITY
                for group in range(self.assigner.bounds.n_groups):
                    lower = min(lower, block.lower[group * block.stride + i])
                if lower * lower * self.least_weight > (
                    1.001 * leaving * block.upper[i] * block.upper[i] * (self.least_weight + weight)
                ):
                    continue
            view = self.rows.block(first + i, worker)
            self.rows.kernels.distances(
                &view, self.zeros, self.assigner.panel.centers, self.assigner.counting,
                self.sums.k, squares,
            )
            least, squares[label] = leaving * squares[label], INFINITY
            for other in range(self.sums.k):
                if squares[other] * self.weights[other] < least * (self.weights[other] + weight):
                    least = squares[other] * self.weights[other] / (self.weights[other] + weight)
                    self.targets[first + i] = other

    cdef inline double gap(self, int32_t cluster, int64_t j) noexcept nogil:
        cdef int64_t at = cluster * self.rows.d + j
        cdef int item = self.rows.center_item
        return value_at(self.row, j, item) - value_at(self.centers, at, item) - self.shifts[at]

    cdef bint move_if_lower(self, int64_t row, int32_t source, int32_t target) noexcept nogil:
        """Earlier moves have shifted the means, so each is priced again as its turn comes."""
        cdef double weight = self.rows.weight(row), saved = 0, added = 0
        cdef double left = self.weights[source] - weight, joined = self.weights[target] + weight
        cdef int64_t j, d = self.rows.d
        self.rows.copy_row(row, self.row)
        for j in range(d):
            saved += self.gap(source, j) ** 2
            added += self.gap(target, j) ** 2
        # The margin stops rounding from moving a row back and forth.
        if not (left > 0.001 * weight and added * (self.weights[target] / joined)
                < (1 - 1e-6) * saved * (self.weights[source] / left)):
            return False
        for j in range(d):
            self.shifts[source * d + j] -= self.gap(source, j) * (weight / left)
            self.shifts[target * d + j] += self.gap(target, j) * (weight / joined)
        self.weights[source], self.weights[target] = left, joined
        self.assigner.relabel(row, target)
        return True


cdef void target_task(void *mover, int64_t block, int worker) noexcept nogil:
    (<RowMover>mover).find_targets(block, worker)
