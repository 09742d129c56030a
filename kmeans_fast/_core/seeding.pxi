# k-means++ (Arthur and Vassilvitskii 2007), with all of a step's trials scored in one pass.

cdef enum:
    TRIALS_AT_ONCE = 32  # the bits in a row's mask


@cython.final
cdef class Seeder:
    """Keeps each row's squared distance to the nearest centre so far.

    Blocks follow the shape of the data alone, and a pair that a bound or screen skips would have
    added exactly zero, so the choice of rows never depends on the method or on the threads.
    """

    cdef Rows rows
    cdef Arena arena
    cdef Panel panel
    cdef Screen screen
    cdef Search *searches
    cdef int n_threads
    cdef int32_t k, n_trials, n_chosen, winner, next_pruning
    cdef int64_t block_size, n_blocks
    cdef int32_t *counting
    cdef int32_t *zeros
    cdef char *chosen  # the centres so far
    cdef char *trials
    cdef int64_t *trial_rows
    cdef double *closest  # per row
    cdef float *upper  # the same, as a bound in the frame
    cdef int32_t *labels
    cdef uint32_t *improvers  # per row: a bit for each trial that is nearer than its centre
    cdef int32_t *picks  # per block: the rows that were scanned
    cdef int32_t *n_picks
    cdef double *potentials  # per block
    cdef double *gains  # per block and trial
    cdef bint pruning
    cdef float *limits  # per centre: rows nearer than this to it cannot be taken by any trial
    cdef double *squares

    def __init__(self, Rows rows, int32_t k, int32_t n_trials):
        cdef Arena arena = Arena()
        cdef int64_t n = rows.n
        self.rows, self.arena, self.k, self.n_trials = rows, arena, k, n_trials
        self.screen = rows.screen_for(n_trials, True)
        if self.screen == KF_BYTES and not rows.cacheable:
            self.screen = KF_PRODUCTS
        rows.prepare(self.screen)
        self.block_size = round_up(clamp(min(n // 16, (1 << 20) // rows.d), 128, 1024), KF_TILE_ROWS)
        self.n_blocks = ceil_div(n, self.block_size)
        self.n_threads = min(rows.team.size_for(n * (rows.d + 8.0)), self.n_blocks)
        self.searches = create_searches(
            rows, arena, self.n_threads, 0, self.block_size * min(n_trials, TRIALS_AT_ONCE) + 1,
            self.screen,
        )
        self.panel = Panel.create(rows, arena, n_trials, self.screen)
        self.counting = arena.counting(max(self.block_size, k, n_trials))
        self.zeros = <int32_t *>arena.zeros(max(self.block_size, k), sizeof(int32_t))
        self.chosen = <char *>arena.take(k, rows.center_bytes)
        self.trials = <char *>arena.take(n_trials, rows.center_bytes)
        self.trial_rows = <int64_t *>arena.take(n_trials, sizeof(int64_t))
        self.closest, self.upper, self.labels = arena.doubles(n), arena.floats(n), arena.ints(n)
        memset(self.labels + n, 0, KF_MAX_LANES * sizeof(int32_t))
        self.improvers = <uint32_t *>arena.ints(n)
        self.picks = arena.ints(self.n_blocks * (self.block_size + KF_MAX_LANES))
        self.n_picks, self.potentials = arena.ints(self.n_blocks), arena.doubles(self.n_blocks)
        self.gains = arena.doubles(self.n_blocks * n_trials)
        self.limits, self.squares = arena.floats(k), arena.doubles(max(k, n_trials))

    def choose(self, int64_t first_row, uniforms, indices):
        """Fill `indices` from `first_row` on, spending `n_trials` of the `uniforms` on each.

        Returns how many are distinct; once no other row is left, the first is repeated.
        """
        cdef int64_t *out = <int64_t *>address_of(indices)
        cdef const double *draws = <const double *>address_of(uniforms)
        cdef int32_t k = self.k, step
        cdef double potential
        with nogil:
            for step in range(k):
                out[step] = first_row
            self.n_chosen, self.next_pruning = 0, 1
            self.add_center(first_row, first_center_task)
            while self.n_chosen < k:
                potential = weighted_sum(self.potentials, NULL, self.n_blocks)
                if potential == 0:
                    break
                if not isfinite(potential) or self.n_chosen == 1 and potential < LEAST_SQUARE:
                    self.rows.team.raise_cause()
                self.draw_trials(draws + (self.n_chosen - 1) * <int64_t>self.n_trials, potential)
                self.score_trials()
                out[self.n_chosen] = self.trial_rows[self.winner]
                self.add_center(out[self.n_chosen], next_center_task)
        return self.n_chosen

    cdef int add_center(self, int64_t row, kf_task task) except -1 nogil:
        cdef int64_t size = self.rows.center_bytes
        memcpy(self.chosen + self.n_chosen * size, self.rows.row(row), size)
        if self.n_chosen < self.k - 1 or self.k == 1:  # nothing follows the last of several
            self.rows.team.run(task, <void *>self, self.n_blocks, self.n_threads)
        self.n_chosen += 1
        return 0

    cdef void draw_trials(self, const double *draws, double potential) noexcept nogil:
        cdef int64_t size = self.rows.center_bytes, block, first
        cdef int32_t trial
        cdef double target
        for trial in range(self.n_trials):
            target = draws[trial] * potential
            block = find_mass(self.potentials, NULL, self.n_blocks, &target)
            first = block * self.block_size
            self.trial_rows[trial] = first + find_mass(
                self.closest + first, self.weights_from(first), self.size_of(block), &target
            )
            memcpy(self.trials + trial * size, self.rows.row(self.trial_rows[trial]), size)

    cdef int score_trials(self) except -1 nogil:
        """Set `winner` to the trial that lowers the potential most."""
        cdef int64_t block, n_scanned = 0
        cdef int32_t trial
        self.pruning = self.screen != PLAIN and self.next_pruning <= self.n_chosen < self.rows.n // 32
        if self.pruning:
            self.set_limits()
        self.panel.load(self.trials, self.counting)
        self.rows.team.run(score_task, <void *>self, self.n_blocks, self.n_threads)
        memset(self.squares, 0, self.n_trials * sizeof(double))
        for block in range(self.n_blocks):
            n_scanned += self.n_picks[block]
            for trial in range(self.n_trials):
                self.squares[trial] += self.gains[block * self.n_trials + trial]
        self.winner = index_of_max(self.squares, self.n_trials)
        if self.pruning and n_scanned > 0.9 * self.rows.n:  # wait for denser centres
            self.next_pruning = self.n_chosen + self.n_chosen // 4
        return 0

    cdef void set_limits(self) noexcept nogil:
        """A row within half the way from its centre to a trial stays with it (Raff 2021)."""
        cdef kf_rows view
        cdef int32_t trial, center
        for center in range(self.n_chosen):
            self.limits[center] = INFINITY
        for trial in range(self.n_trials):
            view = self.rows.view(self.trials + trial * self.rows.center_bytes)
            self.rows.kernels.distances(
                &view, self.zeros, self.chosen, self.counting, self.n_chosen, self.squares
            )
            for center in range(self.n_chosen):
                self.limits[center] = min(
                    self.limits[center], self.rows.below(self.squares[center]) / 2
                )

    cdef inline int32_t size_of(self, int64_t block) noexcept nogil:
        return min(self.block_size, self.rows.n - block * self.block_size)

    cdef inline int32_t *picks_of(self, int64_t block) noexcept nogil:
        return self.picks + block * (self.block_size + KF_MAX_LANES)

    cdef inline const double *weights_from(self, int64_t first) noexcept nogil:
        return skip_weights(self.rows.weight_data, first)

    cdef void score_block(self, int64_t block, int worker) noexcept nogil:
        cdef int64_t first = block * self.block_size
        cdef Search *search = self.searches + worker
        cdef kf_scan scan = kf_scan(
            self.rows.view(self.rows.row(first)), NULL, self.counting, self.size_of(block),
            self.upper + first, NULL, NULL, search.tile,
        )
        cdef Screen screen = next_screen(search, self.panel, self.screen)
        if screen == KF_BYTES:
            scan.codes = self.rows.codes + first * self.rows.code_size
        if self.pruning:
            scan.picks = self.picks_of(block)
            scan.n_picks = self.rows.kernels.pick_beyond(
                scan.upper, self.labels + first, scan.n_picks, self.limits, self.picks_of(block)
            )
        self.n_picks[block] = scan.n_picks
        memset(self.gains + block * self.n_trials, 0, self.n_trials * sizeof(double))
        cdef kf_panel part
        cdef int64_t batch, n_needless = 0
        for batch in range(ceil_div(self.n_trials, TRIALS_AT_ONCE)):
            part = self.panel.slots(screen, batch * TRIALS_AT_ONCE, TRIALS_AT_ONCE)
            if screen == PLAIN:
                list_all(search, scan.picks, scan.n_picks, part.first, part.count)
            else:
                search.found.count = 0
                self.rows.kernels.scan_within(&scan, &part, &search.found)
            n_needless += self.add_gains(search, &scan.rows, block)
        settle_account(search, screen, self.rows.d, scan.n_picks * (self.n_trials + 8.0), n_needless)

    cdef int64_t add_gains(self, Search *search, const kf_rows *view, int64_t block) noexcept nogil:
        """Measure the candidates exactly. Returns how many brought no gain."""
        cdef int64_t first = block * self.block_size, i, n_needless = 0
        cdef const int32_t *listed = search.found.rows
        cdef const int32_t *trials = search.found.slots
        cdef const double *closest = self.closest + first
        cdef const double *weights = self.weights_from(first)
        cdef double *gains = self.gains + block * self.n_trials
        cdef uint32_t *improvers = self.improvers + first
        cdef double gain
        self.rows.kernels.distances(
            view, listed, self.trials, trials, search.found.count, search.sq_distances
        )
        for i in range(search.found.count):
            gain = closest[listed[i]] - search.sq_distances[i]
            if gain > 0:
                gains[trials[i]] += gain * weights[listed[i]] if weights else gain
                improvers[listed[i]] |= <uint32_t>1 << (trials[i] & (TRIALS_AT_ONCE - 1))
            else:
                n_needless += 1
        return n_needless

    cdef void apply_first(self, int64_t block) noexcept nogil:
        cdef int64_t first = block * self.block_size
        cdef kf_rows view = self.rows.view(self.rows.row(first))
        cdef int32_t count = self.size_of(block), i
        self.rows.kernels.distances(
            &view, self.counting, self.chosen, self.zeros, count, self.closest + first
        )
        for i in range(count):
            self.upper[first + i] = self.rows.above(self.closest[first + i])
        memset(self.labels + first, 0, count * sizeof(int32_t))
        memset(self.improvers + first, 0, count * sizeof(uint32_t))
        self.potentials[block] = weighted_sum(self.closest + first, self.weights_from(first), count)
        if not isfinite(self.potentials[block]):
            self.rows.team.report_out_of_range()

    cdef void apply_winner(self, int64_t block, int worker) noexcept nogil:
        cdef int64_t first = block * self.block_size, row
        cdef Search *search = self.searches + worker
        cdef kf_rows view = self.rows.view(self.rows.row(first))
        cdef const int32_t *picks = self.picks_of(block) if self.pruning else self.counting
        cdef uint32_t *improvers = self.improvers + first
        cdef int32_t *taken = search.found.rows
        cdef int32_t i, n_taken = 0, bit = self.winner & (TRIALS_AT_ONCE - 1)
        for i in range(self.n_picks[block]):
            taken[n_taken] = picks[i]
            n_taken += improvers[picks[i]] >> bit & 1
            improvers[picks[i]] = 0
        if n_taken == 0:
            return
        self.rows.kernels.distances(
            &view, taken, self.trials + self.winner * self.rows.center_bytes, self.zeros, n_taken,
            search.sq_distances,
        )
        for i in range(n_taken):
            row = first + taken[i]
            if search.sq_distances[i] < self.closest[row]:
                self.closest[row], self.labels[row] = search.sq_distances[i], self.n_chosen
                self.upper[row] = self.rows.above(search.sq_distances[i])
        self.potentials[block] = weighted_sum(
            self.closest + first, self.weights_from(first), self.size_of(block)
        )


cdef int64_t find_mass(
    const double *values, const double *weights, int64_t count, double *target
) noexcept nogil:
    """The first item with mass whose running total reaches `target`, which keeps the remainder."""
    cdef int64_t i, last = 0
    cdef double mass, left = target[0]
    for i in range(count):
        mass = values[i] * weights[i] if weights else values[i]
        if mass > 0:
            last, target[0] = i, left
            if mass >= left:
                break
            left -= mass
    return last


cdef void first_center_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<Seeder>seeder).apply_first(block)


cdef void next_center_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<Seeder>seeder).apply_winner(block, worker)


cdef void score_task(void *seeder, int64_t block, int worker) noexcept nogil:
    (<Seeder>seeder).score_block(block, worker)
