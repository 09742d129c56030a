# A sample with about as many rows from each cluster, drawn without reading any row.

cdef enum:
    STRATA_BLOCK = 8192


@cython.final
cdef class Strata:
    """Rows are taken in proportion to their weight, by a hash, so that no seed is needed."""

    cdef Sums sums
    cdef Arena arena
    cdef int64_t n_blocks
    cdef double *strides  # per cluster: the weight that one sampled row stands for
    cdef uint32_t cutoff  # no row with a greater hash is drawn
    cdef uint16_t *drawn  # per block: the places of its sampled rows
    cdef int32_t *n_drawn

    @staticmethod
    cdef Strata create(Sums sums, Arena arena):
        cdef Strata self = Strata.__new__(Strata)
        self.sums, self.arena, self.n_blocks = sums, arena, ceil_div(sums.rows.n, STRATA_BLOCK)
        self.strides, self.n_drawn = arena.doubles(sums.k), arena.ints(self.n_blocks)
        self.drawn = <uint16_t *>arena.take(sums.rows.n, sizeof(uint16_t))
        return self

    cdef void plan(self, int64_t size) noexcept nogil:
        """About `size` rows of each cluster, or all of a smaller one."""
        cdef int32_t index
        cdef const Cluster *cluster
        for index in range(self.sums.k):
            cluster = self.sums.clusters + index
            self.strides[index] = 0 if cluster.n_weighted_rows <= size else cluster.weight / size

    cdef int draw(self) except -1 nogil:
        cdef double least = INFINITY if self.sums.rows.weight_data == NULL else 0
        cdef int32_t index
        for index in range(self.sums.k):
            least = min(least, self.strides[index])
        # A cutoff that many rows pass would cost more in wrong guesses at the branch than it saves.
        self.cutoff = <uint32_t>((2.0 ** 32 - 1) / (least if least > 8 else 1))
        return self.sums.rows.team.run(
            strata_task, <void *>self, self.n_blocks, self.sums.rows.team.size_for(self.sums.rows.n)
        )

    cdef void draw_block(self, int64_t block) noexcept nogil:
        cdef int64_t first = block * STRATA_BLOCK
        cdef const int32_t *labels = self.sums.labels + first
        cdef const double *weights = skip_weights(self.sums.rows.weight_data, first)
        cdef const double *strides = self.strides
        cdef uint16_t *drawn = self.drawn + first
        cdef int32_t count = 0, i
        cdef uint32_t mixed, cutoff = self.cutoff
        for i in range(<int32_t>min(STRATA_BLOCK, self.sums.rows.n - first)):
            mixed = <uint32_t>(first + i) * 0x9e3779b1U
            mixed = (mixed ^ mixed >> 15) * 0x85ebca6bU
            if mixed <= cutoff and labels[i] >= 0:
                drawn[count] = i
                count += (mixed + 0.5) * 2.0 ** -32 * strides[labels[i]] < (
                    weights[i] if weights else 1
                )
        self.n_drawn[block] = count

    cdef inline int64_t row_at(self, int64_t block, int64_t i) noexcept nogil:
        return block * STRATA_BLOCK + self.drawn[block * STRATA_BLOCK + i]

    cdef inline double weight_of(self, int64_t row) noexcept nogil:
        return max(self.sums.rows.weight(row), self.strides[self.sums.labels[row]])

    cdef tuple picks_and_weights(self):
        """The weights of each cluster's picks add up to exactly its own."""
        cdef int64_t block, i, count = 0
        for block in range(self.n_blocks):
            count += self.n_drawn[block]
        picks, weights = empty_array(count, "i8"), empty_array(count)
        cdef int64_t *pick_data = <int64_t *>address_of(picks)
        cdef double *weight_data = <double *>address_of(weights)
        cdef double *totals = <double *>self.arena.zeros(self.sums.k, sizeof(double))
        cdef int32_t label
        count = 0
        for block in range(self.n_blocks):
            for i in range(self.n_drawn[block]):
                pick_data[count] = self.row_at(block, i)
                weight_data[count] = self.weight_of(pick_data[count])
                totals[self.sums.labels[pick_data[count]]] += weight_data[count]
                count += 1
        for i in range(count):
            label = self.sums.labels[pick_data[i]]
            weight_data[i] *= self.sums.clusters[label].weight / totals[label]
        return picks, weights


cdef void strata_task(void *strata, int64_t block, int worker) noexcept nogil:
    (<Strata>strata).draw_block(block)


def stratified_sample(Engine engine, int64_t rows_per_cluster):
    """Row numbers, and weights with which those rows stand for all that the engine keeps."""
    cdef Strata strata = Strata.create(engine.sums, Arena())
    with nogil:
        strata.plan(rows_per_cluster)
        strata.draw()
    return strata.picks_and_weights()
