# k-means++ (Arthur and Vassilvitskii 2007): each step draws a few rows in proportion to their cost,
# and keeps the one that lowers the total most.

cdef class Seeder:
    """Blocks follow the shape of the data alone, so the threads change no choice."""

    cdef Rows rows
    cdef Arena arena
    cdef int n_threads
    cdef int32_t k, n_trials, n_chosen
    cdef int64_t n_blocks
    cdef double most_weight
    cdef double *potentials  # per block: the weighted cost of its rows to their nearest centres
    cdef char *trials  # with room for one more point before them
    cdef int64_t *trial_rows

    cdef Arena open(
        self, Rows rows, int32_t k, int32_t n_trials, int64_t block_size, double row_cycles
    ):
        self.rows, self.arena, self.k, self.n_trials = rows, Arena(), k, n_trials
        self.n_blocks = ceil_div(rows.n, block_size)
        self.n_threads = min(rows.team.size_for(rows.n * row_cycles), self.n_blocks)
        self.most_weight = 1 if rows.weights is None else rows.weights.max()
        self.potentials = self.arena.doubles(self.n_blocks)
        self.trials = <char *>self.arena.take(n_trials + 1, rows.center_bytes) + rows.center_bytes
        self.trial_rows = <int64_t *>self.arena.take(n_trials, sizeof(int64_t))
        return self.arena

    def choose(self, int64_t first_row, uniforms, indices):
        """Fill `indices` from `first_row` on, spending `n_trials` of the `uniforms` on each.

        Returns how many it chose. The rest repeat the first.
        """
        cdef int64_t *out = <int64_t *>address_of(indices)
        cdef const double *draws = <const double *>address_of(uniforms)
        cdef int32_t step
        cdef double potential
        with nogil:
            for step in range(self.k):
                out[step] = first_row
            self.add_center(first_row)
            self.n_chosen = 1
            while self.n_chosen < self.k:
                potential = weighted_sum(self.potentials, NULL, self.n_blocks)
                if not self.goes_on(potential):
                    break
                self.draw_trials(draws + (self.n_chosen - 1) * <int64_t>self.n_trials, potential)
                out[self.n_chosen] = self.trial_rows[self.find_winner()]
                if self.n_chosen < self.k - 1:
                    self.add_center(out[self.n_chosen])
                self.n_chosen += 1
        return self.n_chosen

    cdef void draw_trials(self, const double *draws, double potential) noexcept nogil:
        cdef int64_t block
        cdef int32_t trial
        cdef double target
        for trial in range(self.n_trials):
            target = draws[trial] * potential
            block = find_mass(self.potentials, NULL, self.n_blocks, &target)
            self.trial_rows[trial] = self.row_at(block, target)
            self.rows.copy_row(self.trial_rows[trial], self.trials + trial * self.rows.center_bytes)

    @cython.final
    cdef inline int run(self, kf_task task) except -1 nogil:
        return self.rows.team.run(task, <void *>self, self.n_blocks, self.n_threads, True)

    cdef int add_center(self, int64_t row) except -1 nogil:
        """Bring `potentials` up to date with the first row, or with the last winner."""
        return 0

    cdef int goes_on(self, double potential) except -1 nogil:
        """Whether another centre can be drawn."""
        return 0

    cdef int64_t row_at(self, int64_t block, double target) noexcept nogil:
        """Where the running total of a block's weighted costs reaches `target`."""
        return 0

    cdef int32_t find_winner(self) except -1 nogil:
        """The first of the trials that lower the potential most."""
        return 0


cdef int64_t find_mass(
    const double *values, const double *weights, int64_t count, double *target
) noexcept nogil:
    """The first item with mass whose running total reaches `target`, which keeps the remainder."""
    cdef int64_t first = 0, last = 0, i
    cdef double mass, left = target[0]
    while first + 128 < count:  # whole strides first, as they add up in vectors
        mass = weighted_sum(values + first, skip_weights(weights, first), 64)
        if mass >= left - 1e-9 * target[0]:
            break
        first, left = first + 64, left - mass
    for i in range(first, count):
        mass = values[i] * weights[i] if weights else values[i]
        if mass > 0:
            last, target[0] = i, left
            if mass >= left:
                break
            left -= mass
    return last
