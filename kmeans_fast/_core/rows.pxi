# What the screens and bounds know of the data: its frame and its byte codes.

# A kf_screen, or PLAIN: the canonical cost of every pair, for few pairs and as the oracle.
ctypedef int Screen
cdef enum:
    AUTO = -1
    PLAIN = KF_N_SCREENS

cdef dict SCREENS = {
    "auto": AUTO, "bytes": KF_BYTES, "shorts": KF_SHORTS, "products": KF_PRODUCTS,
    "differences": KF_DIFFERENCES, "plain": PLAIN,
}

cdef enum:
    FRAME_SAMPLE = 64

cdef double DOMINANCE = 30  # times the spread of all other features
cdef double LEAST_DISTANCE = 1e-12  # in the frame; as in csrc/tile.hpp
cdef double GREATEST_DISTANCE = 1e18


@cython.final
cdef class Rows(Source):
    """Rows to cluster, shared by the seeding, restarts and sweep of one call.

    `wide` asks for float64 centres whatever the rows' type. `cacheable` allows keeping byte codes
    and many bounds for each row. `trim` is the share of the weight that an engine sets aside.
    `screen` and `group_size` override the choice of method, for tests: they change no result.
    """

    cdef readonly double trim
    cdef readonly bint cacheable
    cdef Screen screen
    cdef int group_size
    cdef double margin, center_margin
    cdef double *frame_sums  # per feature: the mean of the sample, its spread, and one row
    cdef int32_t[KF_MAX_DOMINANT] dominant
    cdef uint8_t *codes
    cdef int64_t code_size, spare_bytes
    cdef bint keeps_codes, codes_pending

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
        if self.kernels.code_size != NULL:
            self.code_size = self.kernels.code_size(self.d)
            self.keeps_codes = cacheable and self.code_size < self.spare_bytes
        # More than the relative error of a canonical distance and of one rounding to float32.
        self.center_margin = ldexp(self.d + 16, -23)
        self.margin = ldexp(32, -23) if self.is_sparse else self.center_margin

    cdef inline float above(self, double cost) noexcept nogil:
        """An upper bound in the frame, from the canonical cost of two centres."""
        return <float>(
            self.distance_of(cost) * (self.whole.scale * (1 + self.center_margin)) + LEAST_DISTANCE
        )

    cdef inline float below(self, double cost) noexcept nogil:
        cdef double distance = self.distance_of(min(cost, DBL_MAX)) * self.whole.scale
        return <float>min(distance * (1 - self.center_margin) - LEAST_DISTANCE, GREATEST_DISTANCE)

    cdef void all_above(self, const double *costs, int64_t count, float *out) noexcept nogil:
        """As `above`, for rows and in vectors. Infinite where a cost leaves float32."""
        cdef double scale = self.whole.scale
        cdef float more = 1 + self.margin, least = LEAST_DISTANCE
        cdef int64_t i
        if self.measure == MANHATTAN:
            for i in range(count):
                out[i] = <float>(costs[i] * scale) * more + least
        else:
            for i in range(count):
                out[i] = sqrtf(<float>(costs[i] * scale * scale)) * more + least

    cdef inline int64_t tile_bytes(self, int64_t k) noexcept nogil:
        return KF_TILE_ROWS * (k + 64 if self.is_sparse else self.d + 16) * sizeof(float)

    cdef double saving(self, Screen screen, double n_centers, bint cached) noexcept nogil:
        """Rough cycles per row that a screen saves over the next finer one, before rechecks."""
        cdef double d = self.d
        if screen == KF_PRODUCTS:
            return n_centers * d * 0.02
        if screen == KF_SHORTS:
            return n_centers * (0.024 * d - 0.15) - (0.1 * d + 3)
        # Kept codes are less to read than rows, and fresh ones are more to do.
        cdef double reading = self.row_bytes * (0.2 if self.n * d > 1 << 21 else 0.1)
        return n_centers * (0.019 * d - 0.1) + (reading if cached else -1.5 * d)

    cdef Screen screen_for(
        self, int64_t n_centers, int64_t n_passes, double rechecks, bint measured=False
    ) noexcept nogil:
        """The screen to try first, if bytes would leave about `rechecks` pairs for each row.

        `measured` says that each row's exact cost is wanted too.
        """
        cdef bint cached = self.keeps_codes and n_passes > 1
        cdef double encoding = 1.5 * self.d / n_passes if cached and self.codes == NULL else 0
        cdef Screen screen = KF_PRODUCTS
        if self.screen != AUTO:
            screen = self.screen
        elif self.n < 8 or n_centers * n_passes <= 1 or self.n * n_passes * self.work < self.d:
            screen = PLAIN
        elif n_passes == 1 and self.suits_direct_pass(n_centers, measured):
            screen = PLAIN
        elif self.d < 4 or self.n * n_centers * n_passes < 4096 and self.d < 16:
            screen = KF_DIFFERENCES
        elif self.d >= 12 and self.n * self.d >= 100_000 and (
            self.saving(KF_BYTES, n_centers, cached) > encoding + 30 * rechecks
        ):
            screen = KF_BYTES
        elif self.saving(KF_SHORTS, n_centers, False) > 0:
            screen = KF_SHORTS
        return max(screen, <Screen>self.kernels.coarsest_screen)

    cdef inline bint suits_direct_pass(self, double k, bint measured) noexcept nogil:
        """With few centres or few rows, a screen's transposing and packing do not pay."""
        cdef double even_k = min(0.8 + 0.6 * sqrt(self.d), 6.5) * (1.6 if measured else 1)
        cdef double excess = self.n * (k - even_k) * (self.center_bytes / 32.0 + 3)  # cycles
        return excess < 4000 + 25 * k * self.d and not self.is_sparse

    cdef int fix_frame(self, const void *points, int64_t n_points) except -1:
        """Fit the frame to `points`, or else to the rows, unless it is fixed already.

        The frame decides only how well the screens separate, never the result.
        """
        if self.whole.origin != NULL:
            return 0
        if self.is_sparse:
            self.fit_sparse_frame()
            return 0
        if points == NULL and self.whole.scratch != NULL:
            n_points = min(self.n, FRAME_SAMPLE)
            sample = self.take(np.arange(n_points) * self.n // n_points)
            points = address_of(sample)
        self.whole.origin = self.arena.zeros(self.d + 4, self.center_item)
        self.frame_sums = self.arena.doubles(3 * self.d)
        self.fit_frame(points if points else self.whole.data, n_points)
        return 0

    cdef void fit_frame(self, const void *points, int64_t n_points) noexcept nogil:
        """Centre and scale the frame on a sample of `points`, less its outliers."""
        cdef int64_t n_kept = min(n_points, FRAME_SAMPLE), n_before = 0, d = self.d, i, j
        cdef const char *sample[FRAME_SAMPLE]
        cdef double[FRAME_SAMPLE] squares
        cdef double *mean = self.frame_sums
        cdef double *spreads = mean + d
        cdef double *row = spreads + d
        cdef double spread = 0, total
        for i in range(n_kept):
            sample[i] = <const char *>points + i * n_points // n_kept * self.center_bytes
        while n_kept != n_before:
            memset(mean, 0, 2 * d * sizeof(double))
            for i in range(n_kept):
                for j in range(d):
                    mean[j] += value_at(sample[i], j, self.center_item) * (1.0 / n_kept)
            total = 0
            for i in range(n_kept):
                for j in range(d):
                    row[j] = value_at(sample[i], j, self.center_item) - mean[j]
                    spreads[j] += row[j] * row[j]
                squares[i] = weighted_sum(row, row, d)
                total += squares[i] / n_kept
            if not 0 < total < INFINITY or total < 1e-24 * spread:
                break
            spread, n_before, n_kept = total, n_kept, 0
            for i in range(n_before):
                sample[n_kept] = sample[i]
                n_kept += squares[i] <= 6 * total
        store_values(mean, d, <void *>self.whole.origin, self.center_item)
        self.scale_frame(spread)
        self.find_dominant(spreads)

    cdef void find_dominant(self, double *spreads) noexcept nogil:
        """The fewest features that hold nearly all of the spread, if a few of many do."""
        cdef double whole = weighted_sum(spreads, NULL, self.d), rest = whole
        cdef int32_t count, most = min(KF_MAX_DOMINANT, self.d // 8)
        self.whole.dominant, self.whole.n_dominant = self.dominant, 0
        for count in range(most):
            self.dominant[count] = index_of_max(spreads, self.d)
            spreads[self.dominant[count]] = 0
            rest = weighted_sum(spreads, NULL, self.d)
            if 0 < DOMINANCE * rest < whole:
                self.whole.n_dominant, whole = count + 1, rest
            elif rest > 0.9 * whole:
                break

    cdef void fit_sparse_frame(self) noexcept nogil:
        cdef double[FRAME_SAMPLE] squares
        cdef int64_t i, count = 0
        for i in range(FRAME_SAMPLE):
            squares[count] = self.whole.sq_lengths[i * self.n // FRAME_SAMPLE]
            count += squares[count] > 0
        sort(&squares[0], &squares[0] + count)
        self.whole.origin = self.zero_point
        self.scale_frame(squares[count // 2])

    cdef void scale_frame(self, double spread) noexcept nogil:
        cdef int exponent = 0
        frexp(sqrt(spread), &exponent)
        exponent = clamp(exponent, -100, 100) if self.center_item == 4 else exponent
        self.whole.scale = ldexp(1, -exponent)

    cdef int prepare(self, Screen screen) except -1:
        """Get ready for many passes with `screen`. The first of them fills the codes."""
        self.fix_frame(NULL, self.n)
        if screen == KF_BYTES and self.keeps_codes and self.codes == NULL:
            self.codes = <uint8_t *>self.arena.take(self.n, self.code_size)
            self.codes_pending, self.spare_bytes = True, self.spare_bytes - self.code_size
        return 0

    cdef void fill_codes(
        self, const kf_rows *block, int64_t first, const int32_t *picks, int32_t count, void *tile
    ) noexcept nogil:
        if self.codes_pending:
            self.kernels.encode_rows(block, picks, count, tile, self.codes + first * self.code_size)
