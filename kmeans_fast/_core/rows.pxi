# Which screen suits the rows, and the codes that are kept for it.

# A kf_screen, or PLAIN: the canonical cost of every pair, for few pairs and as the oracle.
ctypedef int Screen
cdef enum:
    AUTO = -1
    PLAIN = KF_N_SCREENS

cdef dict SCREENS = {
    "auto": AUTO, "bytes": KF_BYTES, "lattice": KF_LATTICE, "shorts": KF_SHORTS,
    "products": KF_PRODUCTS, "differences": KF_DIFFERENCES, "plain": PLAIN,
}

cdef enum:
    N_CODED = KF_SHORTS  # the screens before it can keep the rows as codes


@cython.final
cdef class Rows(Framed):
    """Rows to cluster, shared by the seeding, restarts and sweep of one call.

    `wide` asks for float64 centres whatever the rows' type. `cacheable` allows keeping codes
    and many bounds for each row. `trim` is the share of the weight that an engine sets aside.
    `screen` and `group_size` override the choice of method, for tests: they change no result.
    """

    cdef readonly double trim
    cdef readonly bint cacheable
    cdef Screen screen
    cdef int group_size
    cdef uint8_t *codes[<int>N_CODED]
    cdef bint[<int>N_CODED] codes_pending
    cdef uint8_t *tiles  # the lattice's codes again, as `label_tiles` keeps them
    cdef bint has_tiles
    cdef int64_t spare_bytes

    def __init__(self, array, int n_threads, weights=None, bint wide=False,
                 str metric="euclidean", double trim=0, bint cacheable=False, lengths=None,
                 *, str screen="auto", int group_size=0):
        self.lengths = lengths
        self.open(array, n_threads, weights, wide, metric)
        self.screen = <Screen><int>SCREENS[screen]
        if self.d > KF_MAX_SCREEN_FEATURES and not self.is_sparse:
            self.screen = PLAIN
        self.group_size, self.cacheable, self.trim = group_size, cacheable, trim
        # What the memory promise leaves for each row, once labels and sums are counted.
        self.spare_bytes = (32 << 20) // self.n + 24 + (self.row_bytes // 2 if cacheable else 0)
        self.set_margins()

    cdef inline int64_t tile_bytes(self, int64_t k) noexcept nogil:
        cdef int64_t size = KF_TILE_ROWS * (k + 64 if self.is_sparse else self.d + 16)
        return max(size, KF_TILE_VECTORS * KF_MAX_LANES) * sizeof(float)

    cdef inline int64_t code_size(self, Screen screen) noexcept nogil:
        return self.kernels.code_size(<kf_screen>screen, self.d)

    cdef inline bint has_codes(self, Screen screen) noexcept nogil:
        return screen < N_CODED and self.codes[screen] != NULL

    cdef inline const uint8_t *codes_from(self, Screen screen, int64_t row) noexcept nogil:
        return self.codes[screen] + row * self.code_size(screen) if self.has_codes(screen) else NULL

    cdef bint can_keep_codes(self, Screen screen, int64_t k, int64_t n_passes) noexcept nogil:
        """The lattice's codes save little, and so must leave room for the groups' bounds."""
        if not (self.cacheable and <Screen>self.kernels.coarsest_screen <= screen < N_CODED):
            return False
        cdef int64_t size = self.code_size(screen)
        if screen == KF_LATTICE and self.screen == AUTO:
            size += self.spare_bytes if 4 * size > 3 * self.center_bytes else k // 8
        return self.codes[screen] != NULL or size < self.spare_bytes and n_passes > 2

    cdef double saving(self, Screen screen, double n_centers, bint cached) noexcept nogil:
        """Rough cycles per row that a screen saves over the next that has no codes."""
        cdef double d = self.d, per_byte = 0.2 if self.n * d > 1 << 21 else 0.1
        if screen == KF_PRODUCTS:
            return n_centers * d * 0.02
        if screen == KF_SHORTS:
            return n_centers * (0.024 * d - 0.15) - (0.1 * d + 3)
        # Kept codes are less to read than rows, and fresh bytes are more to do.
        if screen == KF_LATTICE:
            return 0.2 * n_centers + 0.15 * d + 3 + cached * per_byte * (self.center_bytes - 2 * d)
        cdef double per_center = 0.019 * d / self.kernels.integer_speed - 0.1
        return n_centers * per_center + (per_byte * self.center_bytes if cached else -0.5 * d)

    cdef double net_saving(
        self, Screen screen, int64_t n_centers, int64_t k, int64_t n_passes
    ) noexcept nogil:
        cdef bint cached = n_passes > 1 and self.can_keep_codes(screen, k, n_passes)
        cdef double encoding = 1.5 * self.d / n_passes if cached and not self.codes[screen] else 0
        return self.saving(screen, n_centers, cached) - encoding

    cdef Screen screen_for(
        self, int64_t n_centers, int64_t k, int64_t n_passes, double rechecks, bint measured=False
    ) noexcept nogil:
        """The screen to try first, for passes over `n_centers` of `k` centres.

        Bytes would leave about `rechecks` pairs for each row. `measured` says that each row's exact
        cost is wanted too.
        """
        cdef Screen screen = KF_SHORTS if self.saving(KF_SHORTS, n_centers, 0) > 0 else KF_PRODUCTS
        cdef double to_beat = 0, per_recheck = max(30, (n_passes == 1) * self.center_bytes / 16.0)
        if self.screen != AUTO:
            screen = self.screen
        elif self.n < 8 or n_centers * n_passes <= 1 or self.n * n_passes * self.work < self.d:
            screen = PLAIN
        elif n_passes == 1 and not self.is_sparse and suits_direct_pass(
            self.n, self.d, self.center_item, n_centers, measured
        ):
            screen = PLAIN
        elif self.d < 4 or self.n * n_centers * n_passes < 4096 and self.d < 16:
            screen = KF_DIFFERENCES
        elif self.kernels.code_size != NULL:
            if self.whole.radius >= 0 and self.n * n_passes * n_centers >= 8192:
                screen, to_beat = KF_LATTICE, self.net_saving(KF_LATTICE, n_centers, k, n_passes)
            if self.d >= 12 and self.n * self.d >= 100_000 and (
                self.net_saving(KF_BYTES, n_centers, k, n_passes) > to_beat + per_recheck * rechecks
            ):
                screen = KF_BYTES
        return max(screen, <Screen>self.kernels.coarsest_screen)

    cdef Screen prepare(
        self, int64_t n_centers, int64_t k, int64_t n_passes, double rechecks
    ) except -2:
        """Choose a screen for many passes, and get ready for it. The first pass fills the codes."""
        self.fix_frame(NULL, self.n)
        if self.whole.radius == 0 and self.screen_for(n_centers, k, n_passes, rechecks) < N_CODED:
            self.fit_lattice(NULL, 0, self.screen == KF_LATTICE)
        cdef Screen screen = self.screen_for(n_centers, k, n_passes, rechecks)
        if self.can_keep_codes(screen, k, n_passes) and self.codes[screen] == NULL:
            self.codes[screen] = <uint8_t *>self.arena.take(self.n, self.code_size(screen))
            self.codes_pending[screen] = True
            self.spare_bytes -= self.code_size(screen)
        return screen

    cdef bint prepare_tiles(self, int64_t k) except -1:
        """Whether many passes should score every row on the lattice, in place of keeping bounds."""
        if self.kernels.label_tiles == NULL or k > KF_PANEL_CENTERS or self.trim:
            return False
        cdef bint is_forced = self.screen == KF_LATTICE and self.group_size < 0
        if not (is_forced or self.screen == AUTO and suits_tiles(
            self.n, self.d, self.center_item, k
        )):
            return False
        self.fix_frame(NULL, self.n)
        if self.whole.radius == 0:
            self.fit_lattice(NULL, 0, is_forced)
        if self.whole.radius < 0:
            return False
        if self.tiles == NULL and self.cacheable and self.tile_size() < self.spare_bytes:
            self.tiles = <uint8_t *>self.arena.take(self.n + KF_TILE_ROWS, self.tile_size())
            self.spare_bytes -= self.tile_size()
        return is_forced or self.tiles != NULL

    cdef inline int64_t tile_size(self) noexcept nogil:
        return (self.d + 3) // 2 * 4

    cdef inline bint suits_no_bounds(self, int64_t k) noexcept nogil:
        """Whether the direct kernel takes less than keeping bounds would."""
        return (self.screen == AUTO and not self.is_sparse
                and self.n * (direct_cycles(self.d, self.center_item, k) - 6) < 4000)

    cdef inline bint is_plain(self, int64_t k, bint measured) noexcept nogil:
        """Whether one pass needs no more than the direct kernel."""
        return (not self.is_sparse and self.measure != COSINE
                and self.screen_for(k, k, 1, 2, measured) == PLAIN)

    cdef void fill_codes(
        self, const kf_rows *block, int64_t first, const int32_t *picks, int32_t count, void *tile
    ) noexcept nogil:
        cdef Screen screen
        for screen in range(N_CODED):
            if self.codes_pending[screen]:
                self.kernels.encode_rows(
                    <kf_screen>screen, block, picks, count, tile,
                    <uint8_t *>self.codes_from(screen, first),
                )

    cdef inline void finish_codes(self) noexcept nogil:
        self.codes_pending[<int>KF_BYTES] = self.codes_pending[<int>KF_LATTICE] = False
