# One thread's candidates, and the exact recheck that decides between them.

cdef struct Search:
    kf_candidates found
    int32_t *ids  # per candidate: its centre
    double *sq_distances  # per candidate
    int32_t *n_candidates  # per row; zero between blocks
    double *least  # per row
    void *tile
    double[<int>KF_N_SCREENS] credit  # cycles that each screen has saved of late, less its waste
    char[CACHE_LINE] padding


cdef struct Block:
    kf_rows rows
    int32_t n_rows
    int32_t *labels
    float *upper
    float *lower  # per group, `stride` apart; NULL if no bounds are kept
    int64_t stride
    const int32_t *slot_groups


cdef Search *create_searches(
    Panel panel, Arena arena, int n_threads, int64_t block_size, int64_t capacity
) except NULL:
    cdef Search *searches = <Search *>arena.zeros(n_threads, sizeof(Search))
    cdef Search *search
    cdef int worker
    for worker in range(n_threads):
        search = searches + worker
        search.found = kf_candidates(
            arena.ints(capacity), arena.ints(capacity), arena.floats(capacity), 0, capacity
        )
        search.ids, search.sq_distances = arena.ints(capacity), arena.doubles(capacity)
        search.n_candidates = <int32_t *>arena.zeros(block_size, sizeof(int32_t))
        search.least = arena.doubles(block_size)
        if panel.rows.saving(KF_SHORTS, panel.count, False) <= 0:
            search.credit[<int>KF_SHORTS] = -INFINITY
        if panel.coarsest != PLAIN or panel.rows.codes_pending[<int>KF_BYTES]:
            search.tile = arena.take(1, panel.rows.tile_bytes(panel.count))
    return searches


cdef void list_all(
    Search *search, const int32_t *picks, int32_t n_picks, int32_t first, int32_t count
) noexcept nogil:
    """The plain path: every pair is a candidate."""
    cdef int32_t i, slot
    cdef int64_t n_found = 0
    for i in range(n_picks):
        for slot in range(first, first + count):
            search.found.rows[n_found], search.found.slots[n_found] = picks[i], slot
            n_found += 1
    search.found.count = n_found


cdef Screen next_screen(Search *search, Panel panel, Screen screen) noexcept nogil:
    """The first screen from `screen` on that can hold the centres and has been paying its way."""
    while screen != PLAIN and not (
        (search.credit[screen] >= 0 or screen == panel.rows.screen)
        and (screen != KF_LATTICE or panel.rows.whole.radius > 0)
        and panel.supports(screen, search.tile)
    ):
        screen += 1
    return screen


cdef void settle_account(
    Search *search, Screen used, Rows rows, double n_rows, double n_centers, double n_rechecks
) noexcept nogil:
    """Credit a screen with what it saves over the next, so that it rests where it does not pay.

    One feature on a large scale, for one, leaves bytes too coarse to separate the centres. While
    a screen rests it earns a little, and so is tried again now and then. `n_rechecks` is negative
    if the scan gave up.
    """
    cdef Screen screen
    cdef double saved, wasted
    for screen in range(min(used + 1, KF_DIFFERENCES)):
        saved = n_rows * max(rows.saving(screen, n_centers, rows.has_codes(screen)), 4)
        wasted = n_rechecks * (20 + rows.center_bytes / 12.0) if n_rechecks >= 0 else 3 * saved
        if screen < used:
            search.credit[screen] = min(search.credit[screen] + saved / 16, 0)
        else:
            search.credit[screen] = min(search.credit[screen] + saved - wasted, 4 * saved)


cdef inline float *group_bound(Block *block, int32_t row, int32_t slot) noexcept nogil:
    return block.lower + block.slot_groups[slot] * block.stride + row


cdef void drop_beaten(kf_candidates *found, Block *block) noexcept nogil:
    """Drop the candidates that a later panel has ruled out. They still bound their groups."""
    cdef int32_t *rows = found.rows
    cdef int32_t *slots = found.slots
    cdef float *lower = found.lower
    cdef int64_t i, n_kept = 0
    cdef int32_t row, slot
    cdef bint kept
    cdef float[2] bounds = [0, INFINITY]  # indexed, because a branch would be a coin toss
    cdef float *target
    for i in range(found.count):
        row, slot, bounds[0] = rows[i], slots[i], lower[i]
        kept = lower[i] <= block.upper[row]
        if block.lower != NULL:
            target = group_bound(block, row, slot)
            target[0] = min(target[0], bounds[kept])
        rows[n_kept], slots[n_kept], lower[n_kept] = row, slot, bounds[0]
        n_kept += kept
    found.count = n_kept


cdef void label_sole_candidates(Search *search, Block *block, const int32_t *ids) noexcept nogil:
    """Label the rows with one candidate left, and keep only the other rows' candidates."""
    cdef int32_t *rows = search.found.rows
    cdef int32_t *slots = search.found.slots
    cdef int32_t *n_candidates = search.n_candidates
    cdef int64_t i, n_open = 0
    cdef int32_t row, slot
    drop_beaten(&search.found, block)
    cdef int64_t n_kept = search.found.count
    for i in range(n_kept):
        n_candidates[rows[i]] += 1
    for i in range(n_kept):
        row, slot = rows[i], slots[i]
        block.labels[row] = ids[slot]
        rows[n_open], slots[n_open] = row, slot
        # With no finite bound the row may hold a NaN, which only the recheck reports.
        n_open += (n_candidates[row] > 1) | (block.upper[row] == INFINITY)
    memset(n_candidates, 0, block.n_rows * sizeof(int32_t))
    search.found.count = n_open


cdef void recheck(Search *search, Block *block, Rows rows, Panel panel) noexcept nogil:
    """Label each listed row by the canonical distance, with ties to the lowest index."""
    cdef const int32_t *listed = search.found.rows
    cdef const int32_t *slots = search.found.slots
    cdef const int32_t *slot_ids = panel.ids
    cdef int32_t *ids = search.ids
    cdef int32_t *labels = block.labels
    cdef double *squares = search.sq_distances
    cdef double *least = search.least
    cdef int64_t count = search.found.count, i
    cdef int32_t row
    cdef bint wins, extreme = False
    for i in range(count):
        ids[i], least[listed[i]], labels[listed[i]] = slot_ids[slots[i]], INFINITY, 0
    rows.kernels.distances(&block.rows, listed, panel.centers, ids, count, squares)
    for i in range(count):
        row = listed[i]
        wins = (squares[i] < least[row]) | ((squares[i] == least[row]) & (ids[i] < labels[row]))
        labels[row] += wins * (ids[i] - labels[row])  # a branch would be a coin toss
        least[row] = min(least[row], squares[i])
        extreme |= not LEAST_SQUARE <= squares[i] < INFINITY
    for i in range(count if extreme else 0):
        row = listed[i]
        if least[row] == INFINITY or isnan(squares[i]) or (
            squares[i] < LEAST_SQUARE and least[row] > 0 and ids[i] != labels[row]
        ):
            rows.team.report_out_of_range()
    if block.lower != NULL:
        tighten_bounds(search, block[0], rows)


cdef void tighten_bounds(Search *search, Block block, Rows rows) noexcept nogil:
    """Replace the screen's bounds by the distances just measured."""
    cdef kf_candidates found = search.found
    cdef const int32_t *ids = search.ids
    cdef float less = 1 - 3 * rows.margin, least = 2 * LEAST_DISTANCE, most = GREATEST_DISTANCE
    cdef float *above = found.lower
    cdef float *below = <float *>search.sq_distances
    cdef float *bounds[2]
    cdef float *targets[2]
    cdef int64_t i
    cdef int32_t row
    cdef bint wins
    rows.all_above(search.sq_distances, found.count, above)
    for i in range(found.count):
        below[i] = min(above[i] * less - least, most)
    bounds[0], bounds[1] = below, above
    for i in range(found.count):
        row = found.rows[i]
        wins = ids[i] == block.labels[row]
        targets[0], targets[1] = group_bound(&block, row, found.slots[i]), block.upper + row
        targets[wins][0] = min(targets[wins][0], bounds[wins][i])
