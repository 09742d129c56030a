# k-means++ for narrow rows, in one pass a step.

@cython.final
cdef class DirectSeeder(Seeder):
    """A pass applies the last winner and prices the new trials, strip by strip.

    Only a strip that a trial is drawn from has to hear of the winner sooner. The costs are in the
    centres' type, so this seeder stops where they leave its range.
    """

    cdef int64_t n_strips, strips_per_block, record, scratch_bytes
    cdef int32_t count, winner  # of the last pass's centres, the first being the winner before
    cdef double *records  # per block, and then per strip of it: a potential for each centre
    cdef char *closest
    cdef char *scratch

    def __init__(self, Rows rows, int32_t k, int32_t n_trials):
        self.n_strips = ceil_div(rows.n, KF_STRIP_ROWS)
        self.strips_per_block = clamp(self.n_strips // 16, 1, 32)
        cdef Arena arena = self.open(
            rows, k, n_trials, self.strips_per_block * KF_STRIP_ROWS, trial_cycles(rows, n_trials)
        )
        self.record = round_up(
            (self.strips_per_block + 1) * (n_trials + 1), CACHE_LINE // sizeof(double)
        )
        self.records = arena.doubles(self.n_blocks * self.record)
        self.closest = <char *>arena.take(self.n_strips * KF_STRIP_ROWS, rows.center_item)
        self.scratch_bytes = 2 * KF_STRIP_ROWS * rows.center_bytes
        self.scratch = <char *>arena.take(self.n_threads, self.scratch_bytes)

    cdef int add_center(self, int64_t row) except -1 nogil:
        cdef int64_t block
        self.rows.copy_row(row, self.trials - self.rows.center_bytes)
        if self.n_chosen == 0:
            self.count = 1
            self.run(try_trials_task)
        for block in range(self.n_blocks):
            self.potentials[block] = self.records[block * self.record + self.winner]
        return 0

    cdef int goes_on(self, double potential) except -1 nogil:
        cdef double least = 1e-28 if self.rows.center_item == 4 else LEAST_SQUARE
        return least * self.rows.n * max(self.most_weight, 1) < potential < INFINITY

    cdef int64_t row_at(self, int64_t block, double target) noexcept nogil:
        cdef double[KF_STRIP_ROWS] masses
        cdef int64_t strip = block * self.strips_per_block, i, first
        cdef int64_t n_strips = min(self.strips_per_block, self.n_strips - strip)
        cdef int item = self.rows.center_item
        for i in range(n_strips):
            masses[i] = self.records[block * self.record + (i + 1) * self.count + self.winner]
        strip += find_mass(masses, NULL, n_strips, &target)
        first = strip * KF_STRIP_ROWS
        self.try_strip(strip, 1, masses, 0)
        load_values(self.closest + first * item, item, KF_STRIP_ROWS, masses)
        return first + find_mass(
            masses, skip_weights(self.rows.weight_data, first), self.rows_in(strip), &target
        )

    cdef int32_t find_winner(self) except -1 nogil:
        cdef double[KF_MAX_TRIALS] savings
        cdef int64_t block
        cdef int32_t trial
        cdef const double *record
        self.count = self.n_trials + 1
        self.run(try_trials_task)
        memset(savings, 0, sizeof(savings))
        for block in range(self.n_blocks):
            record = self.records + block * self.record
            for trial in range(self.n_trials):
                savings[trial] += record[0] - record[1 + trial]
        self.winner = 1 + index_of_max(savings, self.n_trials)
        return self.winner - 1

    cdef void try_block(self, int64_t block, int worker) noexcept nogil:
        cdef double *totals = self.records + block * self.record
        cdef double *record = totals
        cdef int64_t first = block * self.strips_per_block, strip
        cdef int32_t center
        memset(totals, 0, self.count * sizeof(double))
        for strip in range(first, min(first + self.strips_per_block, self.n_strips)):
            record += self.count
            if self.n_chosen == 0:
                self.open_strip(strip)
            self.try_strip(strip, self.count, record, worker)
            for center in range(self.count):
                totals[center] += record[center]

    cdef inline int32_t rows_in(self, int64_t strip) noexcept nogil:
        return min(KF_STRIP_ROWS, self.rows.n - strip * KF_STRIP_ROWS)

    cdef void open_strip(self, int64_t strip) noexcept nogil:
        cdef int32_t count = self.rows_in(strip), item = self.rows.center_item, i
        cdef char *closest = self.closest + strip * KF_STRIP_ROWS * item
        for i in range(count):
            set_value(closest, i, item, INFINITY)
        memset(closest + count * item, 0, (KF_STRIP_ROWS - count) * item)

    cdef void try_strip(self, int64_t strip, int32_t count, double *out, int worker) noexcept nogil:
        cdef int64_t first = strip * KF_STRIP_ROWS
        cdef kf_rows view = self.rows.block(first, worker)
        cdef kf_trials trials = kf_trials(
            self.trials - self.rows.center_bytes, count, skip_weights(self.rows.weight_data, first),
            self.closest + first * self.rows.center_item,
            self.scratch + worker * self.scratch_bytes,
        )
        self.rows.kernels.try_centers(&view, self.rows_in(strip), &trials, out)


cdef void try_trials_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<DirectSeeder>seeder).try_block(block, worker)


cdef inline double trial_cycles(Rows rows, int32_t n_trials) noexcept nogil:
    return 1 + (rows.center_bytes + rows.center_item) * (n_trials + 3) / 50.0


cdef bint suits_direct_seeding(Rows rows, int32_t k, int32_t n_trials) noexcept:
    """Screens pay on wider rows, and pruning once there are many centres."""
    if rows.screen != AUTO or rows.is_sparse or k == 1 or n_trials > KF_MAX_TRIALS:
        return False
    return (rows.center_bytes + 32) * sqrt(k) < 720


def choose_seeds(Rows rows, int32_t n_trials, int64_t first_row, uniforms, indices):
    """As `Seeder.choose`. Fewer than all are chosen only if no other distinct row is left."""
    cdef int32_t k = len(indices)
    if suits_direct_seeding(rows, k, n_trials):
        if DirectSeeder(rows, k, n_trials).choose(first_row, uniforms, indices) == k:
            return k
    return ScreenedSeeder(rows, k, n_trials).choose(first_row, uniforms, indices)
