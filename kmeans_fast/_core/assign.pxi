# The assignment step: passes over blocks of rows, in which bounds pick the rows to label again.

ctypedef void (*Follower)(void *context, int64_t first, int64_t count, int worker) noexcept nogil


@cython.final
cdef class Assigner(Labeller):
    """Finds each row's nearest centre, once or (with `repeated`) as the centres move."""

    cdef Arena arena
    cdef Grouping grouping  # if there are centres enough for groups
    cdef Screen screen
    cdef int64_t block_size, n_blocks
    cdef int n_threads
    cdef int32_t *labels
    cdef double *costs  # if set, a pass also measures each row's cost
    cdef Follower follower  # if set, hears of each block that has its labels
    cdef void *follower_context
    cdef bint by_tiles
    cdef bint is_regrouping  # the upper bounds hold in this pass, but not the lower
    cdef double scanned_share  # of all pairs, in the last pass

    @staticmethod
    cdef Assigner create(
        Rows rows, int32_t k, int32_t *labels, bint repeated, double *costs=NULL
    ):
        cdef Assigner self = Assigner.__new__(Assigner)
        cdef Arena arena = Arena.__new__(Arena)
        self.rows, self.arena, self.k, self.labels, self.costs = rows, arena, k, labels, costs
        if not repeated:
            self.screen = rows.screen_for(k, k, 1, 2, costs != NULL)
        elif rows.prepare_tiles(k):
            self.screen, self.by_tiles = KF_LATTICE, True
        elif rows.suits_no_bounds(k):
            self.screen = PLAIN
        else:
            self.screen = rows.prepare(k, k, 10, min(k / 4.0, 4))
        self.is_repeated = repeated
        self.plan_blocks()
        self.panel = Panel.create(rows, arena, k, self.screen)
        self.counting = arena.counting(max(self.block_size, k))
        cdef int64_t capacity = min(8, k) * self.block_size + min(rows.n, 4) * k + 2 * KF_MAX_LANES
        self.searches = create_searches(
            self.panel, arena, self.n_threads, self.block_size, capacity
        )
        self.lanes = <Lane *>arena.zeros(self.n_threads, sizeof(Lane))
        cdef Lane *lane
        cdef int worker
        for worker in range(self.n_threads):
            lane = self.lanes + worker
            lane.upper = arena.floats(self.block_size)
            lane.unsettled = arena.ints(self.block_size)
        if repeated and not self.by_tiles:
            self.keep_bounds()
        return self

    cdef int keep_bounds(self) except -1 with gil:
        """From the next pass on."""
        cdef Rows rows = self.rows
        if self.by_tiles:
            self.screen = max(self.screen, rows.screen_for(self.k, self.k, 10, 4))
            self.by_tiles = False
        if self.screen == PLAIN or rows.group_size < 0 or self.bounds is not None:
            return 0
        cdef int32_t group_size = choose_group_size(rows, self.k)
        cdef int64_t n_groups = ceil_div(self.k, group_size)
        self.bounds = Bounds.create(rows, self.arena, self.k, group_size, self.block_size)
        if n_groups > 1:
            self.grouping = Grouping.create(self.bounds, self.arena)
        cdef Lane *lane
        cdef int worker
        for worker in range(self.n_threads):
            lane = self.lanes + worker
            if self.screen == KF_BYTES and n_groups > 1 and not rows.has_codes(KF_BYTES):
                lane.codes = <uint8_t *>self.arena.take(self.block_size, rows.code_size(KF_BYTES))
            lane.lists = self.arena.ints((n_groups + 1) * self.bounds.stride)
            lane.counts = self.arena.ints(n_groups + 1)
            lane.scratch = self.arena.ints(2 * self.bounds.stride)
        return 0

    cdef void plan_blocks(self) noexcept nogil:
        """Labels are exact, so unlike the sums, blocks may follow the number of threads."""
        cdef int64_t n = self.rows.n
        cdef double d = self.rows.work, row_cycles = 8 + d / 2.0 + self.k * (d + 3) / 16.0
        if self.screen == PLAIN and not self.rows.is_sparse:
            row_cycles = direct_cycles(d, self.rows.center_item, self.k)
        elif self.by_tiles and self.is_repeated:
            row_cycles = tiled_cycles(d, self.k)
        self.n_threads = self.rows.team.size_for(n * row_cycles)
        # A single pass rereads its block from the cache. Passes with bounds scan only some rows,
        # and need longer blocks to fill their tiles.
        cdef int64_t size = (1 << (22 if self.is_repeated else 18)) // self.rows.row_bytes, n_rounds
        size = min(size, 2048, <int64_t>(2e8 / row_cycles))
        size = max(size - size % KF_TILE_ROWS, KF_TILE_ROWS)
        if self.n_threads > 1:  # in equal shares, as a block that changes hands is slow to follow
            n_rounds = max(ceil_div(n, self.n_threads * size), 4)
            size = ceil_div(n, self.n_threads * n_rounds)
        self.block_size = round_up(clamp(size, 1, n), KF_TILE_ROWS)
        self.n_blocks = ceil_div(n, self.block_size)
        self.n_threads = min(self.n_threads, self.n_blocks)

    cdef void settle_screen(self, const void *centers) noexcept nogil:
        """For a single pass, once the frame is known."""
        if self.screen < N_CODED and self.rows.whole.radius == 0:
            self.rows.fit_lattice(centers, self.k, self.rows.screen == KF_LATTICE)
            self.screen = self.rows.screen_for(self.k, self.k, 1, 2, self.costs != NULL)
            self.screen = max(self.screen, self.panel.coarsest)
        self.by_tiles = (self.screen == KF_LATTICE and self.rows.whole.radius > 0
                         and suits_tiled_pass(self.rows.center_bytes, self.k))

    cdef void forget(self) noexcept nogil:
        """The next centres have nothing to do with the last."""
        if self.grouping is not None:
            self.grouping.forget()
        if self.bounds is not None:
            self.bounds.valid = False

    cdef int assign(
        self, const char *centers, const double *radii, double changed_share
    ) except -1 nogil:
        """Set the labels. `changed_share` of them changed in the last pass."""
        self.panel.load(centers, self.counting if self.bounds is None else self.bounds.ids)
        if self.by_tiles and not self.panel.supports(KF_LATTICE, self.searches.tile):
            if self.is_repeated:
                self.keep_bounds()
                return self.assign(centers, radii, changed_share)
            self.by_tiles = False
        if self.bounds is not None:
            if self.bounds.valid:
                self.bounds.follow(centers, radii)
            self.in_bounded_pass, self.is_regrouping = self.bounds.valid, False
            if self.in_bounded_pass and self.grouping is not None:
                self.is_regrouping = self.grouping.switches(
                    self.panel.centers, self.scanned_share, changed_share
                )
            if self.is_regrouping or not self.in_bounded_pass:
                self.bounds.restart(centers, self.grouping is not None and self.grouping.is_on)
            self.bounds.valid = True
        self.rows.team.run(assign_task, <void *>self, self.n_blocks, self.n_threads)
        cdef int worker
        self.scanned_share = 0
        self.rows.finish_codes()
        for worker in range(self.n_threads):
            self.scanned_share += self.lanes[worker].n_pairs / self.rows.n / self.k
            self.lanes[worker].n_pairs = 0
        if self.by_tiles and self.is_repeated:
            self.rows.has_tiles = self.rows.tiles != NULL
            if self.scanned_share > 0.05:  # the lattice is too coarse for these clusters
                self.keep_bounds()
        return 0

    cdef void relabel(self, int64_t row, int32_t label) noexcept nogil:
        """Put a row in a cluster by force, and void its bounds."""
        self.labels[row] = label
        if self.bounds is not None:
            self.bounds.upper[row] = INFINITY  # the next pass scans every group for it

    cdef Block block_at(self, int64_t index, int worker) noexcept nogil:
        cdef int64_t first = index * self.block_size
        cdef Block block = Block(
            self.rows.block(first, worker), min(self.block_size, self.rows.n - first),
            self.labels + first, self.lanes[worker].upper, NULL, 0, NULL,
        )
        if self.bounds is not None:
            block.upper, block.stride = self.bounds.upper + first, self.bounds.stride
            block.lower = self.bounds.lower + index * self.bounds.n_groups * block.stride
            block.slot_groups = self.bounds.slot_groups
        return block

    cdef void assign_block(self, int64_t index, int worker) noexcept nogil:
        cdef Block block = self.block_at(index, worker)
        cdef Lane *lane = self.lanes + worker
        cdef const int32_t *picks = self.counting
        cdef int32_t n_picks = block.n_rows, n_groups, i
        cdef int64_t first = index * self.block_size
        cdef kf_bounds filter
        cdef Screen screen = self.screen
        self.rows.fill_codes(&block.rows, first, picks, n_picks, self.searches[worker].tile)
        cdef bint is_direct = self.screen == PLAIN and self.rows.kernels.nearest != NULL
        if is_direct:
            picks, n_picks = lane.unsettled, self.rows.kernels.nearest(
                &block.rows, block.n_rows, self.panel.centers.data, self.k, block.labels,
                self.costs + first if self.costs else self.costs, lane.unsettled,
            )
        elif self.by_tiles:
            picks, n_picks = lane.unsettled, self.label_tiles(&block, first, worker)
            screen = PLAIN if n_picks * self.k <= 64 else KF_LATTICE + 1
        elif self.in_bounded_pass:
            n_groups = self.bounds.n_groups
            if self.is_regrouping:
                memset(block.lower, 0, n_groups * block.stride * sizeof(float))
            filter = kf_bounds(
                block.n_rows, n_groups, block.stride, block.labels, block.upper, block.lower,
                self.bounds.drifts, self.bounds.group_drifts,
                lane.lists, lane.counts, lane.scratch,
            )
            self.rows.kernels.loosen_bounds(&filter)
            picks, n_picks = lane.lists + n_groups * block.stride, lane.counts[n_groups]
        else:
            for i in range(block.n_rows):
                block.upper[i] = INFINITY
        if n_picks:
            self.label_picks(screen, &block, first, picks, n_picks, worker)
        if self.rows.team.stopped.load():  # some rows may have no label
            return
        if (is_direct or self.by_tiles) and self.rows.has_blanks:
            picks, n_picks = self.counting, block.n_rows
        for i in range(n_picks if self.rows.has_blanks else 0):
            if self.rows.is_blank(first + picks[i]):  # it ties with every centre, and always will
                block.labels[picks[i]], block.upper[picks[i]] = 0, -INFINITY
        if self.costs != NULL:
            self.measure_block(index, worker, is_direct and n_picks == 0)
        if self.follower != NULL and not self.rows.team.stopped.load():
            self.follower(self.follower_context, first, block.n_rows, worker)

    cdef int measure(self, double *out) except -1 nogil:
        """Each row's cost under the last assignment, in the metric's unit."""
        cdef double *standing = self.costs
        self.costs = out
        self.rows.team.run(measure_task, <void *>self, self.n_blocks, self.n_threads)
        self.costs = standing
        return 0

    cdef void measure_block(self, int64_t index, int worker, bint is_measured) noexcept nogil:
        cdef Block block = self.block_at(index, worker)
        cdef int64_t first = index * self.block_size, i
        cdef double *out = self.costs + first
        if not is_measured:
            self.rows.kernels.distances(
                &block.rows, self.counting, self.panel.centers, block.labels, block.n_rows, out
            )
            if not weighted_sum(out, NULL, block.n_rows) < INFINITY:
                self.rows.team.report_out_of_range()
        for i in range(block.n_rows if self.rows.measure == COSINE else 0):
            out[i] = 1 if self.rows.is_blank(first + i) else min(out[i] * self.rows.unit, 2)


cdef void assign_task(void *assigner, int64_t block, int worker) noexcept nogil:
    (<Assigner>assigner).assign_block(block, worker)


cdef void measure_task(void *assigner, int64_t block, int worker) noexcept nogil:
    (<Assigner>assigner).measure_block(block, worker, False)


def assign(Rows rows, centers, labels, costs=None):
    """Fill `labels`, and `costs` if given, for centres of the rows' centre type."""
    cdef int32_t k = len(centers)
    centers = rows.as_centers(centers)
    cdef const char *center_data = <const char *>address_of(centers)
    cdef double *out = <double *>(NULL if costs is None else address_of(costs))
    cdef int32_t *label_data = <int32_t *>address_of(labels)
    cdef BriefPass job
    cdef double cycles = rows.n * (k + 8) * (rows.work + 8) / 8 + k * rows.d
    if cycles < 2 * WORK_PER_THREAD and rows.is_plain(k, out != NULL):
        job = BriefPass(rows.kernels, rows.whole, rows.n, center_data, k, label_data, out, 0)
        if label_briefly(&job, 1):
            return
    cdef Assigner assigner = Assigner.create(rows, k, label_data, False, out)
    if assigner.screen != PLAIN:  # which meets every centre, and so finds a bad one by itself
        if not are_finite(center_data, k * rows.d, rows.center_item):
            rows.team.raise_cause()
        rows.fix_frame(center_data, k)
        assigner.settle_screen(center_data)
    if cycles < BRIEF_WORK:
        assigner.assign(center_data, NULL, 1)
    else:
        with nogil:
            assigner.assign(center_data, NULL, 1)
