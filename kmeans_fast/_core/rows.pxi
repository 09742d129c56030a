# The data as the kernels see it: its type, its frame and its byte codes.

# A kf_screen, or PLAIN: the canonical distance of every pair, for a few rows and as the oracle.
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

cdef double LEAST_DISTANCE = 1e-12  # in the frame; as in csrc/tile.hpp
cdef double GREATEST_DISTANCE = 1e18
cdef double LEAST_SQUARE = 1e-290  # below this, a float64 square may have lost its digits


cdef inline double value_at(const void *values, int64_t index, int item_size) noexcept nogil:
    return (<const float *>values)[index] if item_size == 4 else (<const double *>values)[index]


cdef inline void set_value(void *values, int64_t index, int item_size, double value) noexcept nogil:
    if item_size == 4:
        (<float *>values)[index] = <float>value
    else:
        (<double *>values)[index] = value


cpdef bint all_finite(array) except -1:
    """Several times quicker than NumPy on the few values of a small model."""
    cdef const uint32_t *words = <const uint32_t *>address_of(array)
    cdef int64_t size = array.size, i
    cdef uint32_t carries = 0  # a full exponent carries into the sign bit
    if array.itemsize == 4:
        for i in range(size):
            carries |= (words[i] & 0x7f800000U) + 0x00800000U
    else:
        for i in range(size):
            carries |= <uint32_t>((<const uint64_t *>words)[i] >> 32 & 0x7ff00000U) + 0x00100000U
    return carries >> 31 == 0


cdef inline const double *skip_weights(const double *weights, int64_t count) noexcept nogil:
    return weights + count if weights else weights


@cython.final
cdef class Rows:
    """Rows to cluster, shared by the seeding, restarts and sweep of one call.

    `wide` asks for float64 centres over float32 rows. `cacheable` allows keeping byte codes.
    `screen` and `group_size` override the choice of method, for tests: they change no result.
    """

    cdef readonly object array, weights
    cdef readonly int64_t n, d
    cdef const char *data
    cdef const double *weight_data
    cdef int row_item, center_item
    cdef int64_t center_bytes
    cdef const kf_kernels *kernels
    cdef const kf_kernels *center_kernels  # for distances between centres
    cdef Team team
    cdef Arena arena
    cdef Screen screen
    cdef int group_size
    cdef bint cacheable
    cdef void *origin
    cdef double scale, margin
    cdef uint8_t *codes
    cdef int64_t code_size
    cdef bint codes_pending

    def __init__(self, array, int n_threads, weights=None, *, bint wide=False,
                 bint cacheable=False, str screen="auto", int group_size=0):
        self.array, self.weights = array, weights
        self.n, self.d = array.shape
        self.data = <const char *>address_of(array)
        if weights is not None:
            self.weight_data = <const double *>address_of(weights)
        self.row_item = array.itemsize
        self.center_item = 8 if wide else self.row_item
        self.center_bytes = self.d * self.center_item
        self.center_kernels = &active_set.float32 if self.center_item == 4 else &active_set.float64
        self.kernels = self.center_kernels
        if self.row_item != self.center_item:
            self.kernels = &active_set.mixed
        self.team, self.arena = Team(n_threads), Arena()
        self.screen = PLAIN if self.d > KF_MAX_SCREEN_FEATURES else <Screen><int>SCREENS[screen]
        self.group_size, self.cacheable = group_size, cacheable
        if self.kernels.code_size != NULL:
            self.code_size = self.kernels.code_size(self.d)
        # More than the relative error of a canonical distance and of one rounding to float32.
        self.margin = ldexp(self.d + 16, -23)

    @property
    def n_threads(self):
        return self.team.n_threads

    cdef inline kf_rows view(self, const void *data) noexcept nogil:
        return kf_rows(data, self.d, self.origin, self.scale)

    cdef inline const char *row(self, int64_t index) noexcept nogil:
        return self.data + index * self.d * self.row_item

    cdef inline double weight(self, int64_t index) noexcept nogil:
        return 1.0 if self.weight_data == NULL else self.weight_data[index]

    cdef inline float above(self, double sq_distance) noexcept nogil:
        """An upper bound in the frame, from a canonical squared distance."""
        return <float>(sqrt(sq_distance) * (self.scale * (1 + self.margin)) + LEAST_DISTANCE)

    cdef inline float below(self, double sq_distance) noexcept nogil:
        return <float>min(
            sqrt(min(sq_distance, DBL_MAX)) * (self.scale * (1 - self.margin)) - LEAST_DISTANCE,
            GREATEST_DISTANCE,
        )

    cdef void all_above(self, const double *squares, int64_t count, float *out) noexcept nogil:
        """As `above`, in vectors. Infinite where a square leaves float32."""
        cdef double scale = self.scale
        cdef float more = 1 + self.margin, least = LEAST_DISTANCE
        cdef int64_t i
        for i in range(count):
            out[i] = sqrtf(<float>(squares[i] * scale * scale)) * more + least

    cdef inline int64_t tile_bytes(self) noexcept nogil:
        return KF_TILE_ROWS * (self.d + 16) * sizeof(float)

    cdef double saving(self, Screen screen, double n_centers, bint cached) noexcept nogil:
        """Rough cycles per row that a screen saves over the next finer one, before rechecks."""
        cdef double d = self.d
        if screen == KF_PRODUCTS:
            return n_centers * d * 0.02
        if screen == KF_SHORTS:
            return n_centers * (0.024 * d - 0.15) - (0.1 * d + 3)
        # Kept codes are less to read than rows, and fresh ones are more to do.
        cdef double reading = d * self.row_item * (0.2 if self.n * d > 1 << 21 else 0.1)
        return n_centers * (0.019 * d - 0.1) + (reading if cached else -1.5 * d)

    cdef Screen screen_for(self, int64_t n_centers, int64_t n_passes, double rechecks) noexcept:
        """The screen to try first, if bytes would leave about `rechecks` pairs for each row."""
        cdef bint cached = self.cacheable and n_passes > 1
        cdef double encoding = 1.5 * self.d / n_passes if cached and self.codes == NULL else 0
        cdef Screen screen = KF_PRODUCTS
        if self.screen != AUTO:
            screen = self.screen
        elif self.n < 8 or n_centers * n_passes <= 1:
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

    cdef int fix_frame(self, const void *points, int64_t n_points, int item_size) except -1:
        """Centre and scale the frame on a sample of `points`, less its outliers.

        The frame decides only how well the screens separate, never the result.
        """
        if self.origin != NULL:
            return 0
        cdef int64_t n_kept = min(n_points, FRAME_SAMPLE), n_before = 0, d = self.d, i, j
        cdef int64_t[FRAME_SAMPLE] starts
        cdef double[FRAME_SAMPLE] squares
        cdef double *mean = self.arena.doubles(d)
        cdef double spread = 0, total, gap
        cdef int exponent = 0
        for i in range(n_kept):
            starts[i] = i * n_points // n_kept * d
        while n_kept != n_before:
            memset(mean, 0, d * sizeof(double))
            for i in range(n_kept):
                for j in range(d):
                    mean[j] += value_at(points, starts[i] + j, item_size) * (1.0 / n_kept)
            total = 0
            for i in range(n_kept):
                squares[i] = 0
                for j in range(d):
                    gap = value_at(points, starts[i] + j, item_size) - mean[j]
                    squares[i] += gap * gap
                total += squares[i] / n_kept
            if not 0 < total < INFINITY or total < 1e-24 * spread:
                break
            spread, n_before, n_kept = total, n_kept, 0
            for i in range(n_before):
                starts[n_kept] = starts[i]
                n_kept += squares[i] <= 6 * total
        frexp(sqrt(spread), &exponent)
        self.scale = ldexp(1, -(clamp(exponent, -100, 100) if self.center_item == 4 else exponent))
        self.origin = self.arena.zeros(d + 4, self.center_item)
        for j in range(d):
            set_value(self.origin, j, self.center_item, mean[j])
        return 0

    cdef int prepare(self, Screen screen) except -1:
        """Get ready for many passes with `screen`. The first of them fills the codes."""
        self.fix_frame(self.data, self.n, self.row_item)
        if screen == KF_BYTES and self.cacheable and self.codes == NULL:
            self.codes = <uint8_t *>self.arena.take(self.n, self.code_size)
            self.codes_pending = True
        return 0

    cdef void fill_codes(
        self, int64_t first, const int32_t *counting, int32_t count, void *tile
    ) noexcept nogil:
        cdef kf_rows view = self.view(self.row(first))
        if self.codes_pending:
            self.kernels.encode_rows(
                &view, counting, count, tile, self.codes + first * self.code_size
            )
