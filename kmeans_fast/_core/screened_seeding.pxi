# k-means++ for wide or sparse rows. One pass bounds the gain of all of a step's trials, and only
# the trials that may win are then measured exactly.

cdef enum:
    TRIALS_AT_ONCE = 32  # the bits in a row's word


cdef struct Capture:  # the rows that a trial would take, and their squared distances to it
    int32_t count
    double gain
    int32_t *rows
    double *squares


cdef struct SeedBlock:
    int64_t first
    int32_t n_rows, n_picks
    const int32_t *picks  # the rows that were scanned: all, or those in `unpruned`
    int32_t *unpruned
    uint32_t *takers  # per pick
    Capture[2] captures  # of the best trial so far, and of the one being measured
    double summed_potential  # when it was last added up in full
    int64_t n_needless  # measured since the last scan, to no gain
    Screen screen
    kf_gains gains


@cython.final
cdef class ScreenedSeeder(Seeder):
    """A pair that a bound or screen skips would have added exactly zero."""

    cdef Panel panel
    cdef Screen screen
    cdef Search *searches
    cdef int32_t next_pruning
    cdef int32_t first_trial  # of the batch being scanned
    cdef int32_t measured, best_side
    cdef int64_t wave_start
    cdef SeedBlock *blocks
    cdef int32_t *counting
    cdef int32_t *zeros
    cdef char *chosen  # the centres so far, or for sparse rows the first
    cdef kf_points first_center
    cdef kf_norm first_norm
    cdef double *closest  # per row
    cdef float *upper  # the same, as a bound in the frame
    cdef float *rough_weights  # as shares of the largest, rounded up
    cdef int32_t *labels
    cdef bint pruning
    cdef float *limits  # per centre: rows nearer than this to it cannot be taken by any trial
    cdef double *squares

    def __init__(self, Rows rows, int32_t k, int32_t n_trials):
        cdef int64_t n = rows.n, index, side
        # Asked as for several passes, since the direct kernel of a single one bounds no gains.
        self.screen = rows.prepare(n_trials, k, k - 1 + (k == 2), rechecks=0.4)
        cdef int64_t size = round_up(
            clamp(min(n // 8, <int64_t>((1 << 20) / rows.work)), 128, 1024), KF_TILE_ROWS
        )
        cdef Arena arena = self.open(rows, k, n_trials, size, rows.work + 8)
        self.panel = Panel.create(rows, arena, n_trials, self.screen)
        self.searches = create_searches(self.panel, arena, self.n_threads, 0, 0)
        self.counting = arena.counting(max(size, k, n_trials))
        self.zeros = <int32_t *>arena.zeros(max(size, k), sizeof(int32_t))
        self.chosen = <char *>arena.take(1 if rows.is_sparse else k, rows.center_bytes)
        self.closest, self.upper, self.labels = arena.doubles(n), arena.floats(n), arena.ints(n)
        memset(self.labels + n, 0, KF_MAX_LANES * sizeof(int32_t))
        if rows.weight_data != NULL:
            self.rough_weights = arena.floats(n)
        self.limits, self.squares = arena.floats(k), arena.doubles(k)
        self.blocks = <SeedBlock *>arena.zeros(self.n_blocks, sizeof(SeedBlock))
        cdef int64_t stride = size + KF_MAX_LANES
        cdef int32_t *lists = arena.ints(8 * stride * self.n_blocks)
        cdef SeedBlock *block
        for index in range(self.n_blocks):
            block = self.blocks + index
            block.first, block.n_rows = index * size, min(size, n - index * size)
            block.unpruned = lists + 8 * stride * index
            block.takers = <uint32_t *>(block.unpruned + stride)
            for side in range(2):
                block.captures[side].rows = block.unpruned + (2 + 3 * side) * stride
                block.captures[side].squares = <double *>(block.captures[side].rows + stride)

    cdef int add_center(self, int64_t row) except -1 nogil:
        if self.n_chosen == 0 or not self.rows.is_sparse:
            self.rows.copy_row(row, self.chosen + self.n_chosen * self.rows.center_bytes)
        if self.n_chosen:
            return self.run(next_center_task)
        self.first_center = self.rows.points(self.chosen, 1, &self.first_norm)
        self.run(first_center_task)
        self.rows.finish_codes()
        return 0

    cdef int goes_on(self, double potential) except -1 nogil:
        if not isfinite(potential) or self.n_chosen == 1 and 0 < potential < LEAST_SQUARE:
            self.rows.team.raise_cause()
        return potential > 0

    cdef int64_t row_at(self, int64_t index, double target) noexcept nogil:
        cdef SeedBlock *block = self.blocks + index
        return block.first + find_mass(
            self.closest + block.first, self.weights_of(block), block.n_rows, &target
        )

    cdef int32_t find_winner(self) except -1 nogil:
        cdef double[TRIALS_AT_ONCE] most
        cdef double best = -1, gain
        cdef int32_t winner = 0, batch, count, trial
        self.set_limits()
        self.panel.load(self.trials, self.counting)
        for batch in range(ceil_div(self.n_trials, TRIALS_AT_ONCE)):
            count = self.bound_gains(batch * TRIALS_AT_ONCE, most)
            trial = index_of_max(most, count)
            while most[trial] >= best:
                most[trial], gain = -INFINITY, self.measure_gain(self.first_trial + trial, best)
                if gain > best or gain == best and self.measured < winner:
                    best, winner, self.best_side = gain, self.measured, 1 - self.best_side
                trial = index_of_max(most, count)
        return winner

    cdef void set_limits(self) noexcept nogil:
        """A row within half the way from its centre to a trial stays with it (Raff 2021)."""
        cdef int32_t trial, center
        self.pruning = self.next_pruning <= self.n_chosen < self.rows.n // 32
        self.pruning &= self.screen != PLAIN and not self.rows.is_sparse
        if not self.pruning:
            return
        for center in range(self.n_chosen):
            self.limits[center] = INFINITY
        for trial in range(self.n_trials):
            self.rows.measure_centers(
                self.trials + trial * self.rows.center_bytes, self.zeros, self.chosen,
                self.counting, self.n_chosen, self.squares,
            )
            for center in range(self.n_chosen):
                self.limits[center] = min(
                    self.limits[center], self.rows.below(self.squares[center]) / 2
                )

    cdef int32_t bound_gains(self, int32_t first_trial, double *most) except -1 nogil:
        """Bound the gains of a batch of trials from above. Returns its size."""
        cdef int32_t count = min(self.n_trials - first_trial, TRIALS_AT_ONCE), trial
        cdef int64_t block, n_scanned = 0
        self.first_trial = first_trial
        self.run(scan_task)
        memset(most, 0, count * sizeof(double))
        for block in range(self.n_blocks):
            n_scanned += self.blocks[block].n_picks
            for trial in range(count):
                most[trial] += self.blocks[block].gains.most[trial]
        for trial in range(count):
            most[trial] = self.unscale(most[trial])
        if self.pruning and n_scanned > 0.8 * self.rows.n:  # wait for denser centres
            self.next_pruning = self.n_chosen + self.n_chosen // 4 + 2
        return count

    cdef inline double unscale(self, double bound) noexcept nogil:
        """A bound on a gain in the data's units, with room for float32's rounding and underflow."""
        bound = (1.001 * bound + 1e-37 * self.rows.n) * self.most_weight
        if self.rows.measure != MANHATTAN:
            bound /= self.rows.whole.scale
        return INFINITY if isnan(bound) else bound / self.rows.whole.scale + DBL_MIN

    cdef double measure_gain(self, int32_t trial, double best) except? -1 nogil:
        """The trial's gain. It is measured in waves, and given up once it cannot reach `best`."""
        cdef int64_t wave = max(self.n_blocks // 8, 16 * self.n_threads), end = 0, block
        cdef double gain = 0, rest
        self.measured = trial
        while end < self.n_blocks:
            self.wave_start = end
            end = min(end + wave, self.n_blocks) if best > 0 else self.n_blocks
            self.rows.team.run(
                measure_trial_task, <void *>self, end - self.wave_start, self.n_threads, True
            )
            for block in range(self.wave_start, end):
                gain += self.blocks[block].captures[1 - self.best_side].gain
            rest = 0
            for block in range(end, self.n_blocks):
                rest += self.blocks[block].gains.most[trial - self.first_trial]
            if gain + self.unscale(rest) < best * (1 - 1e-9):
                break
        return gain

    cdef inline const double *weights_of(self, const SeedBlock *block) noexcept nogil:
        return skip_weights(self.rows.weight_data, block.first)

    cdef void scan_block(self, int64_t index, int worker) noexcept nogil:
        cdef SeedBlock *block = self.blocks + index
        cdef Search *search = self.searches + worker
        cdef kf_scan scan = kf_scan(
            self.rows.block(block.first, worker), NULL, NULL, 0,
            self.upper + block.first, NULL, NULL, search.tile,
        )
        if block.n_picks:
            settle_account(
                search, block.screen, self.rows, block.n_picks, self.n_trials, block.n_needless
            )
        block.screen, block.n_needless = next_screen(search, self.panel, self.screen), 0
        block.picks, block.n_picks = self.counting, block.n_rows
        if self.pruning:
            block.picks, block.n_picks = block.unpruned, self.rows.kernels.pick_beyond(
                scan.upper, self.labels + block.first, block.n_rows, self.limits, block.unpruned
            )
        if block.screen == PLAIN:  # every bit set, and every bound NaN
            memset(block.takers, 0xff, block.n_picks * sizeof(uint32_t))
            memset(block.gains.most, 0xff, sizeof(block.gains.most))
            return
        scan.codes = self.rows.codes_from(block.screen, block.first)
        cdef kf_panel part = self.panel.slots(block.screen, self.first_trial, TRIALS_AT_ONCE)
        scan.picks, scan.n_picks, block.gains.takers = block.picks, block.n_picks, block.takers
        self.rows.kernels.scan_gains(&scan, &part, &block.gains)

    cdef void measure_block(self, int64_t index, int worker) noexcept nogil:
        cdef SeedBlock *block = self.blocks + self.wave_start + index
        cdef kf_rows view = self.rows.block(block.first, worker)
        cdef const double *closest = self.closest + block.first
        cdef const double *weights = self.weights_of(block)
        cdef double gain = 0, fall
        cdef int32_t i, row, n_taken = 0
        cdef int32_t *taken = block.captures[1 - self.best_side].rows
        cdef double *squares = block.captures[1 - self.best_side].squares
        cdef int32_t count = self.rows.kernels.pick_flagged(
            block.picks, block.takers, block.n_picks,
            <uint32_t>1 << (self.measured - self.first_trial), taken,
        )
        self.rows.kernels.distances(
            &view, taken, self.rows.skip_points(self.panel.centers, self.measured), self.zeros,
            count, squares,
        )
        for i in range(count):
            row = taken[i]
            fall = closest[row] - squares[i]
            taken[n_taken], squares[n_taken] = row, squares[i]
            n_taken += fall > 0
            gain += max(fall, 0) * (weights[row] if weights else 1)
        block.captures[1 - self.best_side] = Capture(n_taken, gain, taken, squares)
        block.n_needless += count - n_taken

    cdef void apply_first(self, int64_t index, int worker) noexcept nogil:
        cdef SeedBlock *block = self.blocks + index
        cdef Search *search = self.searches + worker
        cdef kf_rows view = self.rows.block(block.first, worker)
        cdef int64_t row
        self.rows.fill_codes(&view, block.first, self.counting, block.n_rows, search.tile)
        self.rows.kernels.distances(
            &view, self.counting, self.first_center, self.zeros, block.n_rows,
            self.closest + block.first,
        )
        self.rows.all_above(self.closest + block.first, block.n_rows, self.upper + block.first)
        memset(self.labels + block.first, 0, block.n_rows * sizeof(int32_t))
        if self.rough_weights != NULL:
            block.gains.weights = self.rough_weights + block.first
            for row in range(block.first, block.first + block.n_rows):
                self.rough_weights[row] = self.rows.weight_data[row] / self.most_weight + 1e-30
        if not isfinite(self.sum_potential(index)):
            self.rows.team.report_out_of_range()

    cdef void apply_winner(self, int64_t index) noexcept nogil:
        cdef SeedBlock *block = self.blocks + index
        cdef float *bounds = <float *>block.takers  # free until the next scan
        cdef int64_t row
        cdef int32_t i, label = self.n_chosen
        cdef Capture taken = block.captures[self.best_side]
        if taken.count == 0:
            return
        self.rows.all_above(taken.squares, taken.count, bounds)
        for i in range(taken.count):
            row = block.first + taken.rows[i]
            self.closest[row], self.upper[row] = taken.squares[i], bounds[i]
            self.labels[row] = label
        self.potentials[index] -= taken.gain
        if self.potentials[index] < block.summed_potential / 4:  # before subtraction costs digits
            self.sum_potential(index)

    cdef double sum_potential(self, int64_t index) noexcept nogil:
        cdef SeedBlock *block = self.blocks + index
        block.summed_potential = self.potentials[index] = weighted_sum(
            self.closest + block.first, self.weights_of(block), block.n_rows
        )
        return block.summed_potential


cdef void first_center_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<ScreenedSeeder>seeder).apply_first(block, worker)


cdef void next_center_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<ScreenedSeeder>seeder).apply_winner(block)


cdef void scan_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<ScreenedSeeder>seeder).scan_block(block, worker)


cdef void measure_trial_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<ScreenedSeeder>seeder).measure_block(block, worker)
