# The frame in which screens and bounds measure: a typical row has length near 1 there.

cdef enum:
    FRAME_SAMPLE = 64

cdef double DOMINANCE = 30  # times the spread of all other features
cdef double LEAST_DISTANCE = 1e-12  # in the frame; as in csrc/tile.hpp
cdef double GREATEST_DISTANCE = 1e18


cdef class Framed(Source):
    cdef double margin, center_margin
    cdef double *frame_sums  # per feature: the mean of the sample, its spread, and one row
    cdef int32_t[KF_MAX_DOMINANT] dominant

    cdef void set_margins(self) noexcept:
        # More than the relative error of a canonical distance and of one rounding to float32.
        self.center_margin = ldexp(self.d + 16, -23)
        self.margin = ldexp(32, -23) if self.is_sparse else self.center_margin

    @cython.final
    cdef inline float above(self, double cost) noexcept nogil:
        """An upper bound in the frame, from the canonical cost of two centres."""
        return <float>(
            self.distance_of(cost) * (self.whole.scale * (1 + self.center_margin)) + LEAST_DISTANCE
        )

    @cython.final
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

    @cython.final
    cdef inline int64_t sample_size(self) noexcept nogil:
        return min(self.n, clamp(self.n // 16, 16, FRAME_SAMPLE))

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
            n_points = self.sample_size()
            sample = self.take(np.arange(n_points) * self.n // n_points)
            points = address_of(sample)
        self.whole.origin = self.arena.zeros(self.d + 8, self.center_item)
        self.frame_sums = self.arena.doubles(3 * self.d)
        self.fit_frame(points if points else self.whole.data, n_points)
        return 0

    cdef void fit_frame(self, const void *points, int64_t n_points) noexcept nogil:
        """Centre and scale the frame on a sample of `points`, less its outliers."""
        cdef int64_t n_before = 0, d = self.d, i, j
        # Not by the number of rows, so that `transform` gives a row the same bits in any batch.
        cdef int64_t n_kept = min(n_points, clamp((1 << 15) // d, 12, FRAME_SAMPLE))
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

    cdef void fit_lattice(self, const void *centers, int64_t k, bint is_forced) noexcept nogil:
        """A radius that holds the centres and nearly every row, or -1 if it would be too coarse.

        The longer a sample's tail, the farther the other rows are taken to reach beyond it.
        """
        cdef int32_t[FRAME_SAMPLE] picks, zeros
        cdef double[FRAME_SAMPLE] squares
        cdef int32_t count = self.sample_size(), i
        cdef kf_rows view = self.block(0, 0)
        for i in range(FRAME_SAMPLE):
            picks[i], zeros[i] = i * min(self.n, INT32_MAX) // count, 0
        self.kernels.distances(&view, picks, kf_points(view.origin, NULL), zeros, count, squares)
        for i in range(count):
            squares[i] = min(squares[i], DBL_MAX) if squares[i] >= 0 else DBL_MAX
        nth_element(&squares[0], &squares[count // 2], &squares[0] + count)
        cdef double median = sqrt(squares[count // 2])
        cdef double most = sqrt(squares[index_of_max(squares, count)])
        cdef double tail = most / median, radius = most * max(1.25, min(1.1 * tail * sqrt(tail), 4))
        count = min(k, FRAME_SAMPLE)
        for i in range(count):
            picks[i] = i * k // count
        if count:
            self.measure_centers(centers, picks, view.origin, zeros, count, squares)
            radius = max(radius, 1.25 * sqrt(squares[index_of_max(squares, count)]))
        cdef bint is_fine = radius * sqrt(self.d) < 100 * median and not view.n_dominant
        radius *= view.scale
        self.whole.radius = radius if (is_fine or is_forced) and 1e-3 < radius < 1e4 else -1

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
