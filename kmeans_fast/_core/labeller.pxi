# Labels some rows of a block: a screen rules out centres, and a recheck decides.

cdef struct Lane:  # one thread's buffers beside its Search
    float *upper  # when no bounds are kept
    uint8_t *codes  # for groups, when the rows' bytes are not kept
    int32_t *unsettled  # by the direct kernel or the tiles
    int32_t *lists
    int32_t *counts
    int32_t *scratch
    double n_pairs  # scanned in this pass
    char[CACHE_LINE] padding


cdef class Labeller:
    cdef Rows rows
    cdef Panel panel
    cdef Bounds bounds
    cdef int32_t k
    cdef Search *searches  # per thread, like the lanes
    cdef Lane *lanes
    cdef int32_t *counting
    cdef bint is_repeated, in_bounded_pass

    cdef int32_t label_tiles(self, Block *block, int64_t first, int worker) noexcept nogil:
        """Label what the lattice alone can. Returns how many rows it lists as unsettled."""
        cdef kf_scan scan = kf_scan(
            block.rows, NULL, self.counting, block.n_rows, NULL, NULL, block.labels,
            self.searches[worker].tile,
        )
        cdef kf_panel centers = self.panel.slots(KF_LATTICE, 0, self.k)
        cdef uint8_t *kept = self.rows.tiles if self.is_repeated else NULL
        return self.rows.kernels.label_tiles(
            &scan, &centers, kept + first * self.rows.tile_size() if kept else kept,
            kept != NULL and self.rows.has_tiles, self.lanes[worker].unsettled,
        )

    cdef void label_picks(
        self, Screen coarsest, Block *block, int64_t first_row, const int32_t *picks,
        int32_t n_picks, int worker,
    ) noexcept nogil:
        """Try the screens from coarse to fine, until one leaves few enough candidates."""
        cdef Search *search = self.searches + worker
        cdef Lane *lane = self.lanes + worker
        cdef kf_scan scan = kf_scan(
            block.rows, NULL, picks, n_picks, block.upper, NULL, NULL, search.tile
        )
        cdef bint by_lists = self.in_bounded_pass and self.bounds.n_groups > 1
        cdef Screen screen = next_screen(search, self.panel, coarsest)
        while screen != PLAIN:
            scan.codes = self.rows.codes_from(screen, first_row)
            if screen == KF_BYTES and lane.codes != NULL and self.bounds.n_groups > 1:
                self.rows.kernels.encode_rows(
                    KF_BYTES, &block.rows, picks, n_picks, search.tile, lane.codes
                )
                scan.codes = lane.codes
            if self.screen_groups(screen, scan, block, by_lists, worker):
                return
            screen = next_screen(search, self.panel, screen + 1)
        # So few rows at a time that the list has room even if nothing is ruled out.
        cdef int32_t step = (search.found.capacity - 2 * KF_MAX_LANES) // self.k, done = 0
        while done < n_picks and not self.rows.team.poll(worker):
            scan.picks, scan.n_picks = picks + done, min(step, n_picks - done)
            done += scan.n_picks
            if coarsest == PLAIN:
                list_all(search, scan.picks, scan.n_picks, 0, self.k)
                recheck(search, block, self.rows, self.panel)
            else:
                self.screen_groups(KF_DIFFERENCES, scan, block, False, worker)

    cdef bint screen_groups(
        self, Screen screen, kf_scan scan, Block *block, bint by_lists, int worker
    ) noexcept nogil:
        """Label the scan's rows, or return False if the screen leaves too many candidates."""
        cdef Search *search = self.searches + worker
        cdef Lane *lane = self.lanes + worker
        cdef int32_t size = self.k if self.bounds is None else self.bounds.group_size, group
        cdef kf_panel part
        cdef double n_listed = 0
        if size == self.k <= KF_PANEL_CENTERS:
            scan.labels = block.labels
        search.found.count = 0
        for group in range(ceil_div(self.k, size)):
            if by_lists:
                scan.picks, scan.n_picks = lane.lists + group * block.stride, lane.counts[group]
            if self.bounds is not None:
                scan.lower = block.lower + group * block.stride
            if 3 * search.found.capacity < 4 * search.found.count < 4 * search.found.capacity:
                drop_beaten(&search.found, block)
            part = self.panel.slots(screen, group * size, size)
            self.rows.kernels.scan_nearest(&scan, &part, &search.found)
            n_listed += scan.n_picks
        cdef bint fits = search.found.count < search.found.capacity
        if fits and search.found.count:
            if scan.labels == NULL:
                label_sole_candidates(search, block, self.panel.ids)
            recheck(search, block, self.rows, self.panel)
        lane.n_pairs += n_listed * size * fits
        cdef int64_t n_rechecks = search.found.count if fits else -1
        settle_account(search, screen, self.rows, n_listed, size, n_rechecks)
        return fits
